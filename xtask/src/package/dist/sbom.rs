//! The release's bill of materials, in SPDX 2.3 JSON.

use super::{Set, bundle, system};
use crate::catalog::{DebianFile, Machine, Pin};
use crate::package::Part;
use crate::package::contents::Ingredients;
use crate::plan::{Source, Step};
use crate::support::digest::Digest;
use crate::support::error::redact;
use anyhow::Result;
use serde_json::{Value, json};
use sha1::{Digest as _, Sha1};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

pub const EXTENSION: &str = "spdx.json";
const DOCUMENT: &str = "SPDXRef-DOCUMENT";
const UNKNOWN: &str = "NOASSERTION";

/// Elements by their ids, and how they are related.
#[derive(Default)]
struct Bill {
    packages: BTreeMap<String, Value>,
    files: BTreeMap<String, Value>,
    relationships: BTreeSet<(String, &'static str, String)>,
}

/// An id has only letters, digits, `.` and `-`; the digest keeps apart names that differ otherwise.
fn id(kind: &str, name: &str) -> String {
    let plain = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    format!("SPDXRef-{kind}-{plain}-{}", &Digest::of(name).short()[..6])
}

fn sha256(digest: Digest) -> Value {
    json!({ "algorithm": "SHA256", "checksumValue": digest })
}

impl Bill {
    fn package(&mut self, id: &str, name: &str, version: &str, license: &str) -> &mut Value {
        let package = json!({
            "SPDXID": id, "name": name, "versionInfo": version, "licenseDeclared": license,
            "downloadLocation": UNKNOWN, "filesAnalyzed": false,
        });
        self.packages.entry(id.to_owned()).or_insert(package)
    }

    fn relate(&mut self, from: &str, how: &'static str, to: &str) {
        self.relationships.insert((from.to_owned(), how, to.to_owned()));
    }

    fn add_part(&mut self, set: &Set, part: &Part) {
        let (manifest, ours) = (&part.manifest, id("part", part.manifest.part.as_str()));
        let package = self.package(
            &ours,
            &system::name(manifest),
            &manifest.version,
            &system::license(manifest),
        );
        package["packageFileName"] = json!(format!("{}.tar.gz", manifest.stem()));
        package["checksums"] = json!([sha256(part.sha256)]);
        package["supplier"] = json!(format!("Organization: {}", contact(set)));
        self.relate(DOCUMENT, "DESCRIBES", &ours);
        let ingredients = Ingredients::of(set.plan, set.facts, &manifest.part);
        for step in ingredients.steps.values() {
            let linked =
                step.machine() != Machine::Host && !step.build.ship.contains_key(&manifest.part);
            let recipe = self.add_recipe(step);
            self.relate(&ours, if linked { "STATIC_LINK" } else { "GENERATED_FROM" }, &recipe);
        }
        for (linked, pin, _) in ingredients.packages.values() {
            let package = self.add_debian(pin);
            self.packages
                .entry(package.clone())
                .and_modify(|it| it["licenseDeclared"] = json!(linked.license));
            self.relate(&ours, "STATIC_LINK", &package);
        }
    }

    fn add_recipe(&mut self, step: &Step) -> String {
        let (recipe, ours) = (&step.recipe, id("recipe", step.name().as_str()));
        let package = self.package(
            &ours,
            recipe.name.as_str(),
            recipe.version.as_str(),
            recipe.license.as_str(),
        );
        if let Source::Archive { pin, stack } = &step.source {
            describe_download(package, pin);
            for patch in &stack.patches {
                let path = Path::new(bundle::CATALOG)
                    .join(&stack.path)
                    .with_file_name(patch.entry.name.as_str());
                let (path, sha1) =
                    (format!("./{}", path.display()), hex::encode(Sha1::digest(&patch.bytes)));
                let checksums = [
                    json!({ "algorithm": "SHA1", "checksumValue": sha1 }),
                    sha256(Digest::of(&patch.bytes)),
                ];
                let file = id("patch", &path);
                self.relate(&file, "PATCH_APPLIED", &ours);
                self.files.insert(
                    file.clone(),
                    json!({ "SPDXID": file, "fileName": path, "checksums": checksums }),
                );
            }
        }
        for pin in step.tools.packages.iter().chain(&step.sysroot.packages) {
            let package = self.add_debian(pin);
            self.relate(&package, "BUILD_DEPENDENCY_OF", &ours);
        }
        ours
    }

    fn add_debian(&mut self, pin: &Pin) -> String {
        let ours = id("debian", pin.file.as_str());
        if let Some(debian) = pin.debian.as_ref().map(DebianFile::package) {
            describe_download(
                self.package(&ours, debian.package.as_str(), debian.version.as_str(), UNKNOWN),
                pin,
            );
        }
        ours
    }
}

fn describe_download(package: &mut Value, pin: &Pin) {
    package["packageFileName"] = json!(pin.file);
    package["checksums"] = json!([sha256(pin.sha256)]);
    if let Some(url) = &pin.url {
        package["downloadLocation"] = json!(redact(url));
    }
    if let Some(file) = &pin.debian {
        let arch = match file {
            DebianFile::Source(_) => "source",
            DebianFile::Binary { arch, .. } => arch.as_str(),
        };
        let debian = file.package();
        let purl = format!(
            "pkg:deb/debian/{}@{}?arch={arch}&distro={}",
            debian.package, debian.version, debian.suite
        );
        package["externalRefs"] = json!([{
            "referenceCategory": "PACKAGE-MANAGER", "referenceType": "purl", "referenceLocator": purl.replace('+', "%2B"),
        }]);
    }
}

/// `Name (address)`
fn contact(set: &Set) -> String {
    set.facts.maintainer.replace('<', "(").replace('>', ")")
}

pub(super) fn write(set: &Set, to: &Path) -> Result<()> {
    let mut bill = Bill::default();
    set.release.parts.iter().for_each(|part| bill.add_part(set, part));
    let relationship = |(from, how, to)| json!({ "spdxElementId": from, "relationshipType": how, "relatedSpdxElement": to });
    let creators = [
        concat!("Tool: oxcart-", env!("CARGO_PKG_VERSION")).to_owned(),
        format!("Organization: {}", contact(set)),
    ];
    let document = json!({
        "spdxVersion": "SPDX-2.3",
        "dataLicense": "CC0-1.0",
        "SPDXID": DOCUMENT,
        "name": set.stem(),
        "documentNamespace": format!("https://spdx.org/spdxdocs/oxcart-{}", Digest::of_value(&set.release.edition)),
        "creationInfo": { "created": set.facts.date(), "creators": creators },
        "packages": Vec::from_iter(bill.packages.into_values()),
        "files": Vec::from_iter(bill.files.into_values()),
        "relationships": Vec::from_iter(bill.relationships.into_iter().map(relationship)),
    });
    Ok(fs_err::write(to, serde_json::to_string_pretty(&document)? + "\n")?)
}
