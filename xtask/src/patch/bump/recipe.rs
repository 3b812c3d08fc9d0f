//! Rewrites a recipe's version and pin, and leaves the rest of its text alone.

use crate::catalog::{DebianFile, DebianPackage, FileName, Name, Pin, Version, VersionTemplate};
use crate::support::digest::Digest;
use crate::support::error::redact;
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, InlineTable, Item, RawString, TableLike, Value};

/// The keys of `[source]` that pin an archive.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pinned {
    pub file: FileName,
    pub size: u64,
    pub sha256: Digest,
    pub debian: Option<DebianPackage>,
    /// A template.
    pub url: Option<String>,
}

#[derive(Deserialize)]
struct Written {
    version: Version,
    source: Pinned,
}

impl Pinned {
    /// What the recipe `text` pins.
    pub fn of(text: &str) -> Result<Self> {
        Ok(toml::from_str::<Written>(text)?.source)
    }

    /// For output: without any password in its URL.
    pub fn redacted(&self) -> Self {
        Self { url: self.url.as_deref().map(|url| redact(url).into_owned()), ..self.clone() }
    }

    pub fn pin(&self, name: &Name, version: &Version) -> Pin {
        Pin {
            label: format!("{name} {version}"),
            place: "the bump".to_owned(),
            file: self.file.clone(),
            size: self.size,
            sha256: self.sha256,
            debian: self.debian.clone().map(DebianFile::Source),
            url: self.url.as_ref().and_then(|url| expand(url, version)),
        }
    }
}

pub fn expand(template: &str, version: &Version) -> Option<String> {
    Some(VersionTemplate::try_from(template.to_owned()).ok()?.expand(version))
}

/// `text` for another version. `earlier` is the recipe as it was when it last had that version:
/// if nothing else has changed since, it comes back to the byte.
pub fn rewrite(
    text: &str,
    version: &Version,
    pinned: &Pinned,
    earlier: Option<String>,
) -> Result<String> {
    let now: Written = toml::from_str(text)?;
    let fits = |earlier: &String| {
        Pinned::of(earlier).is_ok_and(|then| Digest::of_value(&then) == Digest::of_value(pinned))
            && set(earlier, &now.version, &now.source).is_ok_and(|since| since == text)
    };
    earlier.filter(fits).map_or_else(|| set(text, version, pinned), Ok)
}

fn set(text: &str, version: &Version, pinned: &Pinned) -> Result<String> {
    let plain = text.trim_start_matches('\u{feff}');
    let mut document: DocumentMut = plain.replace("\r\n", "\n").parse()?;
    put(document.as_table_mut(), "version", version.as_str().into());
    let source = document["source"].as_table_like_mut().context("[source] is not a table")?;
    put(source, "file", pinned.file.as_str().into());
    put(source, "size", (pinned.size as i64).into());
    put(source, "sha256", pinned.sha256.to_string().into());
    match &pinned.debian {
        Some(DebianPackage { package, version, suite }) => {
            let table = source.entry("debian").or_insert(InlineTable::new().into());
            let table = table.as_table_like_mut().context("`debian` is not a table")?;
            put(table, "package", package.as_str().into());
            put(table, "version", version.as_str().into());
            put(table, "suite", suite.as_str().into());
        }
        None => drop(remove(source, "debian")),
    }
    let dropped = match &pinned.url {
        Some(url) => {
            put(source, "url", url.into());
            None
        }
        None => remove(source, "url"),
    };
    // The next bump still needs the template.
    if let Some(url) =
        dropped.as_ref().and_then(Item::as_str).filter(|url| url.contains("{version}"))
    {
        let upstream = document.entry("upstream").or_insert(toml_edit::table());
        let upstream = upstream.as_table_like_mut().context("[upstream] is not a table")?;
        upstream.entry("url").or_insert(url.into());
    }
    let ending = if text.contains("\r\n") { "\r\n" } else { "\n" };
    Ok(text[..text.len() - plain.len()].to_owned() + &document.to_string().replace('\n', ending))
}

/// Sets a value, and keeps the space and the comment around the old one.
fn put(table: &mut dyn TableLike, key: &str, mut value: Value) {
    match table.get_mut(key).and_then(Item::as_value_mut) {
        Some(old) if old.is_str() && old.as_str() == value.as_str() => {}
        Some(old) => {
            *value.decor_mut() = old.decor().clone();
            *old = value;
        }
        None => drop(table.insert(key, value.into())),
    }
}

/// Removes a key. Its comments stay, after the value before it.
fn remove(table: &mut dyn TableLike, key: &str) -> Option<Item> {
    let text =
        |raw: Option<&RawString>| raw.and_then(RawString::as_str).unwrap_or_default().to_owned();
    let above = text(table.key(key)?.leaf_decor().prefix());
    let values =
        table.iter().take_while(|(other, _)| *other != key).filter(|(_, item)| item.is_value());
    let neighbour = values.last().map_or("file", |(other, _)| other).to_owned();
    let item = table.remove(key)?;
    let beside = text(item.as_value().and_then(|value| value.decor().suffix()));
    let decor = table.get_mut(&neighbour)?.as_value_mut()?.decor_mut();
    let comments = above.lines().chain([beside.trim()]).filter(|line| line.contains('#'));
    decor.set_suffix(comments.fold(text(decor.suffix()), |all, line| all + "\n" + line));
    Some(item)
}
