//! Adds Debian packages that a user names on the command line to a root. No catalog pins them.
//!
//! apt resolves each list of names once. The store keeps its answer, so the next run is the same,
//! and needs no network.

use super::apt::Index;
use super::{Fetcher, alternatives, resolve};
use crate::catalog::toolchain::LockedPackage;
use crate::catalog::{Name, Pin, RelPath, Root};
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::progress;
use anyhow::{Context, Result};
use fs_err as fs;
use std::collections::{BTreeMap, BTreeSet};

const KIND: &str = "named-packages";
const FILE: &str = "resolved.json";

/// Tells apt that the board has an OpenCL driver. Otherwise a package such as python3-pyopencl
/// brings PoCL along, and a program could run on that in place of the release's driver.
const INSTALLED_DRIVER: &str = "Package: oxcart-driver\nStatus: install ok installed\n\
                                Architecture: arm64\nVersion: 1\nProvides: opencl-icd\n";

#[derive(serde::Serialize, serde::Deserialize)]
struct Resolved {
    /// By `suite/name:arch`.
    packages: BTreeMap<String, LockedPackage>,
    links: BTreeMap<RelPath, String>,
}

impl Resolved {
    fn pins(&self) -> Result<Vec<Pin>> {
        let pin = |(id, package): (&String, &LockedPackage)| {
            package.pin(id, "--packages").with_context(|| format!("apt names a package `{id}`"))
        };
        self.packages.iter().map(pin).collect()
    }
}

/// `root` with the arm64 packages `names` of `suite`, and all that they depend on. These replace
/// any other version that `root` has.
pub fn add(
    fetcher: &Fetcher,
    mut root: Root,
    suite: &Name,
    names: &BTreeSet<Name>,
) -> Result<Root> {
    if names.is_empty() {
        return Ok(root);
    }
    let entry = fetcher.store.ensure(KIND, Digest::of_value(&(suite, names)), |dir| {
        Ok(fs::write(dir.join(FILE), serde_json::to_vec(&ask_apt(fetcher, suite, names)?)?)?)
    })?;
    let resolved: Resolved = serde_json::from_slice(&fs::read(entry.files.join(FILE))?)?;
    let pins = resolved.pins()?;
    let name = |pin: &Pin| Some(pin.debian.as_ref()?.package().package.clone());
    root.packages.retain(|old| pins.iter().all(|new| name(new) != name(old)));
    root.packages.extend(pins);
    root.links.extend(resolved.links);
    root.label.extend(names.iter().map(|name| format!("+{name}")));
    Ok(root)
}

fn ask_apt(fetcher: &Fetcher, suite: &Name, names: &BTreeSet<Name>) -> Result<Resolved> {
    let names = Vec::from_iter(names.iter().map(Name::to_string));
    progress::status("Resolving", format!("{} ({suite} arm64)", names.join(", ")));
    let packages = {
        let arm64 = "arm64".parse().expect("it is a name");
        let apt = fetcher.signed_apt(suite, &Index::Packages(vec![arm64]))?;
        apt.update()?;
        let debs = apt
            .would_install_beside(INSTALLED_DRIVER, &names)
            .with_context(|| format!("apt cannot install {} from {suite}", names.join(", ")))
            .hint("give names of Debian packages, or of arm64 sets in toolchains/packages.toml")?;
        // apt would also take `python3.` for a pattern, and `python3-` for a removal.
        if let Some(name) = names.iter().find(|name| debs.iter().all(|deb| deb.name != **name)) {
            refuse!("{suite} has no package called `{name}`"; "give a package's own, whole name");
        }
        resolve::pins(&apt, suite, &Vec::from_iter(debs.iter().map(|deb| deb.operand())))?
    };
    let mut resolved = Resolved { packages, links: BTreeMap::new() };
    resolved.links = alternatives::links(fetcher, &resolved.pins()?)?;
    Ok(resolved)
}
