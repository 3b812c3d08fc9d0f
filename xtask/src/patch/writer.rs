//! Names new patches, and gathers the changes to a stack until they can all be made.

use super::diff::Diff;
use super::quilt;
use super::rewrite::{self, Edits};
use super::tree::Tree;
use super::unused::{self, Unused};
use crate::catalog::stack::{
    Entry, MAX_PATCH_BYTES, MAX_STACK_BYTES, Patch, parse_series, unconverted,
};
use crate::catalog::{Catalog, RelPath, Stack};
use crate::refuse;
use crate::support::error::Status;
use anyhow::Result;
use std::path::{Path, PathBuf};

/// How much of a subject goes into a file name, as with `git format-patch`.
const MAX_SLUG: usize = 52;

/// The 7 of `0007-fix.patch`.
fn number_of(name: &RelPath) -> usize {
    let digits = name.as_str().split('-').next().filter(|digits| digits.len() == 4);
    digits.and_then(|digits| digits.parse().ok()).unwrap_or(0)
}

/// `text` in the characters that are safe in a series, a spec and a shell.
pub fn slug(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_.".contains(c));
    let words: Vec<_> =
        words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty()).collect();
    let slug: String = words.join("-").chars().take(MAX_SLUG).collect();
    Some(slug.trim_end_matches(['-', '.']))
        .filter(|slug| !slug.is_empty())
        .unwrap_or("change")
        .into()
}

/// Changes to a stack's folder, none of which is made before [`Self::commit`].
pub struct Writer {
    dir: PathBuf,
    /// The series.
    pub text: String,
    /// The stack as it was.
    old: Stack,
    /// That of the last patch.
    number: usize,
    edits: Edits,
}

impl Writer {
    pub fn new(catalog: &Catalog, stack: &Stack) -> Self {
        let names = stack.patches.iter().map(|patch| patch.entry.name.clone());
        Self {
            dir: catalog.dir().join(&stack.path).with_file_name(""),
            text: stack.series.clone(),
            number: names.clone().map(|name| number_of(&name)).max().unwrap_or(0).max(names.len()),
            old: stack.clone(),
            edits: Edits::new(),
        }
    }

    pub fn push_line(&mut self, line: &str) {
        let unended = !self.text.is_empty() && !self.text.ends_with('\n');
        self.text.extend([if unended { "\n" } else { "" }, line, "\n"]);
    }

    pub fn put(&mut self, name: &RelPath, bytes: Vec<u8>) {
        self.number += usize::from(!self.is_new(name) && !self.lists(name));
        // A file that a checkout gave CRLF endings need not be touched for that.
        let same =
            std::fs::read(self.dir.join(name)).ok().filter(|it| unconverted(it.clone()) == bytes);
        self.edits.insert(name.as_str().into(), same.or(Some(bytes)));
    }

    pub fn remove(&mut self, name: &RelPath) {
        self.edits.insert(name.as_str().into(), None);
    }

    /// Whether the series had this entry.
    pub fn lists(&self, name: &RelPath) -> bool {
        self.old_patch(name).is_some()
    }

    fn old_patch(&self, name: &RelPath) -> Option<&Patch> {
        self.old.patches.iter().find(|patch| patch.entry.name == *name)
    }

    /// Whether a file of this name is to be written.
    fn is_new(&self, name: &RelPath) -> bool {
        self.edits.contains_key(Path::new(name.as_str()))
    }

    pub fn is_taken(&self, name: &RelPath) -> bool {
        name.as_str() == "series"
            || self.is_new(name)
            || self.dir.join(name).symlink_metadata().is_ok()
    }

    /// Whether the folder has a file of this name with these bytes.
    pub fn holds(&self, name: &RelPath, bytes: &[u8]) -> bool {
        !self.is_new(name) && std::fs::read(self.dir.join(name)).is_ok_and(|old| old == bytes)
    }

    /// A name that no file has: the `wanted` one if a series can hold it, else one from the subject.
    pub fn free_name(&self, wanted: Option<&str>, subject: &str) -> RelPath {
        let is_unfit = |c: char| c.is_whitespace() || c.is_control() || "/\\*?[]".contains(c);
        let wanted = wanted.map(|name| {
            name.replace(is_unfit, "-").trim_start_matches(['#', '.', '-', '\u{feff}']).to_owned()
        });
        let numbered = || format!("{:04}-{}.patch", self.number + 1, slug(subject));
        let name = wanted.filter(|name| (1..200).contains(&name.len())).unwrap_or_else(numbered);
        let (stem, ending) = name.split_at(name.rfind('.').unwrap_or(name.len()));
        let copies = (2..).map(|copy| format!("{stem}-{copy}{ending}"));
        let mut names =
            [name.clone()].into_iter().chain(copies).filter_map(|name| name.parse().ok());
        names.find(|name| !self.is_taken(name)).expect("there is no end to the names")
    }

    /// Whether committing would leave every byte as it is.
    pub fn changes_nothing(&self) -> bool {
        let same = |(path, bytes): (&PathBuf, &Option<Vec<u8>>)| {
            std::fs::read(self.dir.join(path)).ok() == *bytes
        };
        self.edits.iter().all(same)
            && std::fs::read(self.dir.join("series")).unwrap_or_default() == self.text.as_bytes()
    }

    /// Each patch that is new or changed, and why a build would refuse it, if one would.
    pub fn effects(&self) -> Result<Vec<(Entry, Option<Unused>)>> {
        let mut written = Vec::new();
        for entry in parse_series("the new series", &self.text)? {
            let Some(Some(bytes)) = self.edits.get(entry.name.as_ref()) else { continue };
            let patch = Patch { bytes: unconverted(bytes.clone()), entry };
            if self.old_patch(&patch.entry.name).is_none_or(|old| old.bytes != patch.bytes) {
                let unused = Diff::of(&patch).ok().and_then(|it| unused::of(&it, &self.old.scopes));
                written.push((patch.entry, unused));
            }
        }
        Ok(written)
    }

    /// Refuses to write a patch that a build would refuse.
    pub fn require_effect(&self) -> Result<()> {
        let otherwise = "leave it out; nothing was written";
        let refusal = |(entry, unused): (Entry, Option<Unused>)| {
            Some(unused?.error(Status::Failed, entry.name.as_str(), otherwise))
        };
        self.effects()?.into_iter().find_map(refusal).map_or(Ok(()), Err)
    }

    /// Writes the changes. `pristine` is the source, with the files that the stack touches.
    pub fn commit(mut self, pristine: &Tree) -> Result<()> {
        if self.text.is_empty() && self.changes_nothing() {
            return Ok(());
        }
        self.require_effect()?;
        if !self.changes_nothing() {
            // quilt would take a byte order mark or a CR for a part of a name.
            self.text = self.text.replace('\u{feff}', "").replace("\r\n", "\n");
        }
        self.edits.insert("series".into(), Some(self.text.clone().into_bytes()));
        quilt::make_pushable(&mut self.edits, &self.dir, pristine)?;
        // What is written must be read again.
        let mut total = 0;
        for entry in parse_series("the new series", &self.text)? {
            let size = match self.edits.get(Path::new(entry.name.as_str())) {
                Some(bytes) => bytes.as_ref().map_or(0, |bytes| bytes.len() as u64),
                None => fs_err::metadata(self.dir.join(&entry.name))?.len(),
            };
            total += size;
            if size > MAX_PATCH_BYTES || total > MAX_STACK_BYTES {
                refuse!("{} passes the limit of {} MiB a patch or {} MiB a stack", entry.name, MAX_PATCH_BYTES >> 20, MAX_STACK_BYTES >> 20; "nothing was written; make the change smaller");
            }
        }
        rewrite::folder(&self.dir, &self.edits)
    }
}
