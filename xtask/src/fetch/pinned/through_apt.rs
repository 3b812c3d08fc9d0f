//! Asks apt for the pins that are Debian's files, a suite at a time.

use super::{Batch, CONNECTIONS, Cause};
use crate::catalog::{DebianFile, Name, Pin};
use crate::fetch::apt::{Apt, Deb, Index, Trust};
use crate::support::parallel;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

impl Batch<'_> {
    pub(super) fn try_apt(&self, mirror: &str) -> Result<()> {
        let mut groups: BTreeMap<(&Name, bool), Vec<&Pin>> = BTreeMap::new();
        for pin in self.missing() {
            if let Some(file) = &pin.debian {
                let is_source = matches!(file, DebianFile::Source(_));
                groups.entry((&file.package().suite, is_source)).or_default().push(pin);
            }
        }
        let fetch_group = |((suite, is_source), pins): &((&Name, bool), Vec<&Pin>)| {
            let index = if *is_source { Index::Sources } else { Index::Packages(arches(pins)) };
            let apt = Apt::open(&self.fetcher.store, mirror, suite, &index, Trust::Pins)?;
            // Lists from an earlier run are good for as long as they know the versions.
            if apt.has_lists() && self.apt_download(&apt, pins)?.is_none() {
                return Ok(());
            }
            match apt.update() {
                Ok(()) => self.apt_bisect(&apt, pins),
                Err(error) => {
                    pins.iter().for_each(|pin| self.apt_miss(pin, &error));
                    Ok(())
                }
            }
        };
        parallel::map(&Vec::from_iter(groups), CONNECTIONS, fetch_group).into_iter().collect()
    }

    /// apt gives nothing if it lacks one of the versions asked for, so the rest are asked for apart.
    fn apt_bisect(&self, apt: &Apt, pins: &[&Pin]) -> Result<()> {
        match (self.apt_download(apt, pins)?, pins) {
            (None, _) => {}
            (Some(error), [pin]) => self.apt_miss(pin, &error),
            (Some(_), _) => pins
                .chunks(pins.len().div_ceil(2))
                .try_for_each(|half| self.apt_bisect(apt, half))?,
        }
        Ok(())
    }

    /// Returns apt's error, if it had one.
    fn apt_download(&self, apt: &Apt, pins: &[&Pin]) -> Result<Option<anyhow::Error>> {
        let dir = tempfile::tempdir_in(self.temp.path())?;
        let mut names: Vec<_> = pins.iter().map(|pin| apt_name(pin)).collect();
        names.sort();
        names.dedup();
        let downloaded = match pins[0].debian {
            Some(DebianFile::Source(_)) => apt.download_sources(&names, dir.path()),
            _ => apt.download(&names, dir.path()),
        };
        if let Err(error) = downloaded {
            return Ok(Some(error));
        }
        for pin in pins {
            let path = dir.path().join(deb(pin).map_or(pin.file.to_string(), |deb| deb.file()));
            let origin = format!("Debian package {}", apt_name(pin));
            match path.exists() {
                true => self.admit(pin, &path, origin)?,
                false => {
                    self.miss(pin, origin, Cause::Failed(format!("it has no file {}", pin.file)))
                }
            }
        }
        Ok(None)
    }

    fn apt_miss(&self, pin: &Pin, error: &anyhow::Error) {
        let text = format!("{error:#}");
        let cause = text.lines().find_map(|line| line.trim().strip_prefix("E: ")).unwrap_or(&text);
        self.miss(
            pin,
            format!("Debian package {}", apt_name(pin)),
            Cause::Failed(cause.to_owned()),
        );
    }
}

fn deb(pin: &Pin) -> Option<Deb> {
    let Some(DebianFile::Binary { package, arch, .. }) = &pin.debian else { return None };
    let (name, version) = (package.package.to_string(), package.version.to_string());
    Some(Deb { name, version, arch: arch.to_string() })
}

/// What apt is asked for.
fn apt_name(pin: &Pin) -> String {
    let debian = pin.debian.as_ref().expect("only Debian's files are asked of apt").package();
    deb(pin).map_or(format!("{}={}", debian.package, debian.version), |deb| deb.operand())
}

/// The architectures whose indexes list these `.deb` files. Each index lists those for `all`.
fn arches(pins: &[&Pin]) -> Vec<Name> {
    let arches: BTreeSet<_> = pins
        .iter()
        .filter_map(|pin| match &pin.debian {
            Some(DebianFile::Binary { arch, .. }) if arch.as_str() != "all" => Some(arch.clone()),
            _ => None,
        })
        .collect();
    if arches.is_empty() {
        vec!["amd64".parse().expect("a valid name")]
    } else {
        Vec::from_iter(arches)
    }
}
