//! `toolchains/release.toml`: what a release says about itself.

use super::{Catalog, Document, License, Name, RelPath};
use crate::refuse;
use anyhow::Result;
use regex::Regex;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub const FILE: &str = "toolchains/release.toml";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Facts {
    /// `X.Y.Z`. dpkg and rpm agree on the order only of versions with equally many numbers.
    pub version: String,
    date: toml::value::Datetime,
    /// `Name <address>`
    pub maintainer: String,
    /// One line about each part.
    #[serde(default)]
    summaries: BTreeMap<Name, String>,
    /// By the name of the toolchain's package.
    #[serde(default)]
    pub linked: BTreeMap<Name, Linked>,
    /// The Debian dependency that provides each shared library.
    #[serde(default)]
    pub debian: BTreeMap<String, String>,
    /// The release's date in seconds. rpm has 32 bits for it.
    #[serde(skip)]
    pub epoch: u32,
}

/// A package of the toolchain whose code ends up in what it builds.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Linked {
    pub license: License,
    /// In the root that holds the package.
    pub copyright: RelPath,
}

impl Facts {
    /// Reads the file, with `SOURCE_DATE_EPOCH` in place of its date if that is set.
    pub fn read(catalog: &Catalog) -> Result<Self> {
        if !catalog.dir().join(FILE).exists() {
            refuse!("the catalog has no {FILE}"; "write one with `version`, `date` and `maintainer`; `oxcart init DIR` gives an example");
        }
        let document = Document::read(catalog.dir(), FILE)?;
        let mut facts: Self = document.parse()?;
        let require = |keys: &[&str], text: &str, pattern: &str, example: &str| {
            if Regex::new(pattern)?.is_match(text) {
                return Ok(());
            }
            let message = format!("{text:?} does not have the form that packages need");
            Err(document.error(keys, &message, format!("write it as in \"{example}\"")))
        };
        let version = r"^(0|[1-9][0-9]{0,8})(\.(0|[1-9][0-9]{0,8})){2}$";
        require(&["version"], &facts.version, version, "1.4.0")?;
        let maintainer = r"^[^<>\x00-\x1f]+ <[^<>@\x00- ]+@[^<>@\x00- ]+>$";
        require(&["maintainer"], &facts.maintainer, maintainer, "Name <name@example.org>")?;
        for (key, text) in
            (facts.summaries.iter().map(|(part, text)| (["summaries", part.as_str()], text))).chain(
                facts.debian.iter().map(|(library, text)| (["debian", library.as_str()], text)),
            )
        {
            require(&key, text, r"^[^\x00-\x1f]+$", "one line of text")?;
        }
        let hint = "write a day from 1970 to 2105, as in 2027-01-31, or a time in UTC";
        facts.epoch = match std::env::var("SOURCE_DATE_EPOCH").ok().filter(|set| !set.is_empty()) {
            Some(text) => match text.parse() {
                Ok(epoch) => epoch,
                Err(_) => {
                    refuse!("SOURCE_DATE_EPOCH is {text:?}, which is not a count of seconds from 1970 to 2105"; "set it as in `git log -1 --format=%ct`, or unset it")
                }
            },
            None => seconds(&facts.date).ok_or_else(|| {
                document.error(&["date"], "this cannot be a release's date", hint)
            })?,
        };
        Ok(facts)
    }

    pub fn time(&self) -> SystemTime {
        UNIX_EPOCH + Duration::from_secs(self.epoch.into())
    }

    /// `2027-01-31T00:00:00Z`
    pub fn date(&self) -> String {
        humantime::format_rfc3339_seconds(self.time()).to_string()
    }

    pub fn summary(&self, part: &Name) -> String {
        let plain = || format!("{part} programs and libraries, cross-built for one board");
        self.summaries.get(part).cloned().unwrap_or_else(plain)
    }
}

fn seconds(date: &toml::value::Datetime) -> Option<u32> {
    let midnight = if date.time.is_none() { "T00:00:00Z" } else { "" };
    let time = humantime::parse_rfc3339_weak(&format!("{date}{midnight}")).ok()?;
    time.duration_since(UNIX_EPOCH).ok()?.as_secs().try_into().ok()
}
