//! `patch export`: a stack in another packaging system's conventions.
//!
//! Every diff is written anew for `-p1`, with no offset, since that is all that each of them takes.

pub mod folder;

use super::apply;
use super::commit::Message;
use super::diff::Diff;
use super::header::Header;
use super::quilt::{self, Pushable};
use super::repo;
use super::source::Source;
use super::writer::slug;
use super::{import, unused};
use crate::catalog::{Recipe, RelPath, Stack};
use crate::fetch::Fetcher;
use crate::support::error::Status;
use crate::support::{files, progress};
use anyhow::Result;
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Debian,
    Rpm,
    Void,
    Buildroot,
    Yocto,
    Mbox,
}

impl std::fmt::Display for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// The first line of each patch that is written as a mail.
const MAIL_START: &str = "From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001\n";

/// Each file of an export, by its path.
pub type Files = Vec<(PathBuf, Vec<u8>)>;

struct Patch {
    name: RelPath,
    /// `0003-name.patch`, for the systems that apply a folder's files in the order of their names.
    numbered: String,
    header: Header,
    diff: Vec<u8>,
}

pub fn export(fetcher: &Fetcher, recipe: &Recipe, stack: &Stack, format: Format) -> Result<Files> {
    let owner = &recipe.source.owner;
    let diffs = apply::diffs(stack)?;
    let source = Source::under(fetcher, recipe, &diffs)?;
    let (pristine, mut tree, mut steps) = (source.tree(), source.tree(), Vec::new());
    for (patch, diff) in stack.patches.iter().zip(&diffs) {
        if let Some(empty) = unused::empty(diff) {
            let (name, drop) = (patch.entry.name.as_str(), "remove it with `oxcart patch drop`");
            return Err(empty.error(Status::Failed, name, drop));
        }
        steps.push(apply::push(&mut tree, diff)?.require(stack, patch)?);
        import::require_complete(stack, patch, |path| source.has(path))?;
    }
    let texts = repo::render(&pristine.before(&tree.changes)?, &Vec::from_iter(&steps))?;
    let (mut tree, mut patches) = (pristine, Vec::<Patch>::new());
    for (((patch, diff), text), changes) in stack.patches.iter().zip(&diffs).zip(texts).zip(&steps)
    {
        if text.is_empty() {
            continue;
        }
        let message = Message::of(patch, &diff.header);
        let header = Header { subject: message.subject().to_owned(), ..message.header };
        let Pushable { removals, rest } = quilt::pushable(&Diff::parse(&text, 1)?, &tree, changes)?
            .unwrap_or(Pushable { removals: None, rest: text });
        tree.record(changes);
        if let Some(removals) = removals {
            let is_taken = |name: &RelPath| stack.patches.iter().any(|it| it.entry.name == *name);
            let name = quilt::removals_name(&patch.entry.name, is_taken);
            patches.push(Patch::new(
                name,
                patches.len(),
                quilt::removals_header(&header),
                removals,
            ));
        }
        patches.push(Patch::new(patch.entry.name.clone(), patches.len(), header, rest));
    }
    let each = |folder: &str, text: fn(&Patch) -> Vec<u8>| -> Files {
        patches.iter().map(|patch| (Path::new(folder).join(&patch.numbered), text(patch))).collect()
    };
    let index = |name: String, text: String| vec![(PathBuf::from(name), text.into_bytes())];
    Ok(match format {
        Format::Debian => debian(&patches),
        Format::Rpm => [
            each("", |it| it.mail("PATCH", None)),
            index(format!("{owner}-patches.inc"), spec(&patches)),
        ]
        .concat(),
        Format::Void => each("patches", |it| it.mail("PATCH", None)),
        Format::Buildroot => each("", buildroot),
        Format::Yocto => {
            [each("files", yocto), index(format!("{owner}-patches.inc"), source_list(&patches))]
                .concat()
        }
        Format::Mbox => {
            let mails = patches
                .iter()
                .zip(1..)
                .map(|(it, at)| it.mail(&format!("PATCH {at}/{}", patches.len()), None));
            vec![(format!("{owner}-{}.mbox", recipe.version).into(), mails.flatten().collect())]
        }
    })
}

/// Writes an export below `dir`, over whatever is there.
pub fn write(export: &Files, dir: &Path) -> Result<()> {
    export.iter().try_for_each(|(path, bytes)| files::write_atomic(&dir.join(path), bytes))
}

impl Patch {
    /// The patch that follows `earlier` others.
    fn new(name: RelPath, earlier: usize, header: Header, diff: Vec<u8>) -> Self {
        let stem = Path::new(name.as_str()).file_stem().unwrap_or_default().to_string_lossy();
        let unnumbered =
            stem.split_once('-').filter(|(it, _)| it.len() == 4 && it.parse::<u16>().is_ok());
        let numbered =
            format!("{:04}-{}.patch", earlier + 1, slug(unnumbered.map_or(&stem, |it| it.1)));
        Self { name, numbered, header, diff }
    }

    /// The description, with the field `extra` unless it has one of that name.
    fn body(&self, extra: Option<(&str, String)>) -> String {
        let extra = extra.filter(|(name, _)| self.header.field(name).is_none());
        let field = extra.map(|(name, value)| format!("{name}: {value}\n"));
        let parts = [Some(self.header.safe_body()).filter(|body| !body.is_empty()), field];
        // `git am` takes a line of dashes for the end of the description.
        parts.into_iter().flatten().collect::<Vec<_>>().join("\n").replace("\n---\n", "\n\n")
    }

    /// The patch as `git format-patch` writes one.
    fn mail(&self, tag: &str, extra: Option<(&str, String)>) -> Vec<u8> {
        let Header { subject, author, date, .. } = &self.header;
        let author = author.as_deref().filter(|it| it.contains('@')).map_or_else(
            || format!("{} <unknown@invalid>", author.as_deref().unwrap_or("Unknown")),
            str::to_owned,
        );
        let date = date.as_ref().filter(|it| it.contains(':') && self.header.time().is_some());
        let date = date.map_or(String::new(), |date| format!("Date: {date}\n"));
        let body = self.body(extra);
        let mime = "MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8\nContent-Transfer-Encoding: 8bit\n";
        let mime =
            if author.is_ascii() && subject.is_ascii() && body.is_ascii() { "" } else { mime };
        let head = format!(
            "{MAIL_START}From: {author}\n{date}Subject: [{tag}] {subject}\n{mime}\n{body}---\n"
        );
        [head.as_bytes(), &self.diff, b"\n"].concat()
    }

    fn upstream_status(&self) -> String {
        self.header.upstream_status().unwrap_or("Pending".into())
    }

    /// The upstream status, as its word and what follows it.
    fn status(&self) -> (String, String) {
        let status = self.upstream_status();
        let (word, detail) = status.split_once([' ', '[']).unwrap_or((&status, ""));
        (word.to_owned(), detail.trim_matches(['[', ']', ' ']).to_owned())
    }
}

/// `debian/patches`, for the source format 3.0 (quilt), with DEP-3 headers.
fn debian(patches: &[Patch]) -> Files {
    let dep3 = |patch: &Patch| {
        let (word, detail) = patch.status();
        let (name, value) = match word.as_str() {
            "Backport" | "Accepted" if detail.is_empty() => ("Origin", "backport".into()),
            "Backport" | "Accepted" => ("Origin", format!("backport, {detail}")),
            "Submitted" | "Denied" if detail.is_empty() => ("Forwarded", "yes".into()),
            "Submitted" | "Denied" => ("Forwarded", detail),
            "Pending" => ("Forwarded", "no".into()),
            _ => ("Forwarded", "not-needed".into()),
        };
        let header = Header { body: patch.body(Some((name, value))), ..patch.header.clone() };
        let text = header.to_mail().replacen("Subject: [PATCH] ", "Subject: ", 1);
        (Path::new("debian/patches").join(&patch.name), [text.as_bytes(), &patch.diff].concat())
    };
    let series =
        patches.iter().flat_map(|patch| format!("{}\n", patch.name).into_bytes()).collect();
    let others = [
        ("debian/patches/series".into(), series),
        ("debian/source/format".into(), "3.0 (quilt)\n".into()),
    ];
    patches.iter().map(dep3).chain(others).collect()
}

/// A spec's `Patch` tags, each under a comment on its upstream status, as Fedora asks.
fn spec(patches: &[Patch]) -> String {
    let tag = |(patch, number): (&Patch, usize)| {
        let status = patch.upstream_status();
        // rpm expands macros in comments too, and joins a line that ends in a backslash to the next.
        let comment = format!("{} ({status})", patch.header.subject).replace('%', "%%");
        format!("# {comment}\nPatch{number:04}: {}\n", patch.numbered)
    };
    let tags: String = patches.iter().zip(1..).map(tag).collect();
    format!("# For the preamble of a spec whose %%prep runs %%autosetup -p1.\n{tags}")
}

fn buildroot(patch: &Patch) -> Vec<u8> {
    if patch.header.field("Signed-off-by").is_none() {
        progress::warn(format!(
            "{} needs your Signed-off-by line before Buildroot takes it",
            patch.numbered
        ));
    }
    let upstream = match patch.status() {
        (_, place) if place.contains("://") => place,
        (word, detail) => format!("N/A {} {detail}", word.to_lowercase()).trim_end().to_owned(),
    };
    patch.mail("PATCH", Some(("Upstream", upstream)))
}

fn yocto(patch: &Patch) -> Vec<u8> {
    patch.mail("PATCH", Some(("Upstream-Status", patch.upstream_status())))
}

fn source_list(patches: &[Patch]) -> String {
    let lines: String =
        patches.iter().map(|patch| format!("    file://{} \\\n", patch.numbered)).collect();
    format!("SRC_URI += \" \\\n{lines}\"\n")
}
