//! A part as a Debian package, after deb(5), deb-control(5) and the Debian Policy Manual.

use super::{Set, system};
use crate::catalog::release;
use crate::package::Part;
use crate::package::contents::LICENSES;
use crate::package::manifest::Manifest;
use crate::package::tree::{Node, Tree};
use crate::refuse;
use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;
use fs_err as fs;
use md5::{Digest as _, Md5};
use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::Write as _;
use std::path::Path;

pub fn write(set: &Set, part: &Part, to: &Path) -> Result<()> {
    let (manifest, epoch) = (&part.manifest, set.facts.epoch);
    let doc = Path::new("usr/share/doc").join(system::name(manifest));
    let mut docs = Tree::default();
    docs.add_text(doc.join("copyright"), copyright(set, manifest));
    docs.add_text(doc.join("changelog.gz"), changelog(set, manifest)?);
    if !system::links(manifest).0.is_empty() {
        let overrides =
            "# The programs are upstream's, under another name, and have --help.\nno-manual-page\n";
        docs.add_text(
            Path::new("usr/share/lintian/overrides").join(system::name(manifest)),
            overrides,
        );
    }
    let data = system::tree(part, docs)?;

    let (mut control, icd) = (Tree::default(), system::icd(manifest));
    control.add_text("control", fields(set, manifest, &data)?);
    control.add_text("md5sums", md5sums(&data)?);
    icd.into_iter().for_each(|path| control.add_text("conffiles", format!("/{path}\n")));

    let temp = set.fetcher.store.temp_dir()?;
    fs::write(temp.path().join("debian-binary"), "2.0\n")?;
    control.write_gzipped(&temp.path().join("control.tar.gz"), epoch)?;
    data.write_gzipped(&temp.path().join("data.tar.gz"), epoch)?;
    let mut deb = ar::Builder::new(fs::File::create(to)?);
    for name in ["debian-binary", "control.tar.gz", "data.tar.gz"] {
        let file = fs::File::open(temp.path().join(name))?;
        let mut header = ar::Header::new(name.into(), file.metadata()?.len());
        header.set_mtime(epoch.into());
        header.set_mode(0o100644);
        deb.append(&header, file)?;
    }
    Ok(())
}

fn fields(set: &Set, manifest: &Manifest, data: &Tree) -> Result<String> {
    let mut depends = BTreeSet::new();
    for library in manifest.libraries.keys() {
        let Some(package) = set.facts.debian.get(library) else {
            refuse!("the part `{}` loads {library}, and no Debian package is named for that", manifest.part; "add `\"{library}\" = \"PACKAGE\"` under `[debian]` in {}", release::FILE);
        };
        depends.insert(package.as_str());
    }
    let sizes = data.0.values().map(|node| Ok(node.size()?.div_ceil(1024).max(1)));
    let size = sizes.sum::<Result<u64>>()? + data.folders().len() as u64;
    let (family, driver) = (system::family(manifest), manifest.icd.is_some());
    let description =
        [set.facts.summary(&manifest.part)].into_iter().chain(system::description(set, manifest));
    let fields = [
        ("Package", system::name(manifest)),
        ("Version", manifest.version.clone()),
        ("Architecture", "arm64".to_owned()),
        ("Maintainer", set.facts.maintainer.clone()),
        ("Installed-Size", size.to_string()),
        ("Depends", Vec::from_iter(depends).join(", ")),
        ("Recommends", if driver { "ocl-icd-libopencl1 | libopencl1" } else { "" }.to_owned()),
        ("Conflicts", family.clone()),
        ("Replaces", family.clone()),
        ("Provides", if driver { format!("opencl-icd, {family}") } else { family }),
        ("Section", if driver { "libs" } else { "devel" }.to_owned()),
        ("Priority", "optional".to_owned()),
        ("Description", Vec::from_iter(description).join("\n ")),
    ];
    let given = fields.iter().filter(|(_, value)| !value.is_empty());
    Ok(given.map(|(name, value)| format!("{name}: {value}\n")).collect())
}

/// dpkg keeps the digests of configuration files by itself.
fn md5sums(data: &Tree) -> Result<String> {
    let mut text = String::new();
    for (path, node) in data.0.iter().filter(|(path, _)| !path.starts_with("etc")) {
        if !matches!(node, Node::Link(_)) {
            writeln!(text, "{}  {}", hex::encode(Md5::digest(node.bytes()?)), path.display())?;
        }
    }
    Ok(text)
}

fn copyright(set: &Set, manifest: &Manifest) -> String {
    let components = manifest
        .components
        .iter()
        .map(|(name, one)| format!("  {name} {}: {}\n", one.version, one.license));
    format!(
        "The packaging is Copyright (C) {} {}.\n\n\
         The package is made of these works, under these licences:\n\n{}\n\
         Each work's copyright notices and licence are in its folder in\n/{}/{LICENSES}.\n\n\
         Debian systems also have the texts /usr/share/common-licenses/Apache-2.0,\n\
         /usr/share/common-licenses/GPL-3 and /usr/share/common-licenses/LGPL-2.1.\n",
        &set.facts.date()[..4],
        set.facts.maintainer,
        String::from_iter(components),
        system::home(manifest),
    )
}

fn changelog(set: &Set, manifest: &Manifest) -> Result<Vec<u8>> {
    let date = httpdate::fmt_http_date(set.facts.time()).replace("GMT", "+0000");
    let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
    write!(
        gzip,
        "{} ({}) stable; urgency=medium\n\n  * Build the components that the package's description lists.\n\n -- {}  {date}\n",
        system::name(manifest),
        manifest.version,
        set.facts.maintainer
    )?;
    Ok(gzip.finish()?)
}
