//! The links that packages' scripts would make with `update-alternatives`, such as `libblas.so.3`.
//!
//! The scripts are read and never run, so a command that takes its paths from variables is missed.

use super::archive::{self, Member};
use super::{Fetcher, root};
use crate::catalog::{Pin, RelPath};
use anyhow::{Context, Result};
use fs_err as fs;
use std::collections::BTreeMap;
use std::path::Path;

/// Each link, and the target with the highest priority.
pub fn links(fetcher: &Fetcher, pins: &[Pin]) -> Result<BTreeMap<RelPath, String>> {
    fetcher.fetch(pins)?;
    let mut found = Vec::new();
    for pin in pins {
        let script = postinst(&fetcher.file(pin)?)
            .with_context(|| format!("{}: cannot read {}", pin.label, pin.file))?;
        found.extend(script.replace("\\\n", " ").lines().filter_map(installed).flatten());
    }
    found.sort();
    let link = |(_, link, target): (i64, String, String)| {
        let link = root::merged(Path::new(link.strip_prefix('/')?));
        Some((link.to_str()?.parse().ok()?, target))
    };
    Ok(found.into_iter().filter_map(link).collect())
}

/// The priority, link and target of each pair in a line of the form
/// `update-alternatives --install LINK NAME TARGET PRIORITY [--slave LINK NAME TARGET]...`.
fn installed(line: &str) -> Option<Vec<(i64, String, String)>> {
    let (before, arguments) = line.split_once("update-alternatives ")?;
    let words = shlex::split(arguments).filter(|_| !before.contains('#'))?;
    let start = words.iter().position(|word| word == "--install")?;
    let priority = words.get(start + 4)?.trim_end_matches(';').parse().ok()?;
    let is_literal = |path: &String| path.starts_with('/') && !path.contains(['$', '`']);
    let pair = |words: &[String]| match words {
        [option, link, _, target] if option == "--install" || option == "--slave" => {
            (is_literal(link) && is_literal(target))
                .then(|| (priority, link.clone(), target.clone()))
        }
        _ => None,
    };
    Some(words.windows(4).filter_map(pair).collect())
}

/// The script that runs after a package is unpacked; empty, if it has none.
fn postinst(deb: &Path) -> Result<String> {
    let (mut members, mut script) = (ar::Archive::new(fs::File::open(deb)?), Vec::new());
    while let Some(member) = members.next_entry() {
        let member = member?;
        if member.header().identifier().starts_with(b"control.tar") {
            archive::visit(member, |path, member| match member {
                Member::File { content, .. } if path == Path::new("postinst") => {
                    Ok(content.read_to_end(&mut script).map(drop)?)
                }
                _ => Ok(()),
            })?;
            break;
        }
    }
    Ok(String::from_utf8_lossy(&script).into_owned())
}
