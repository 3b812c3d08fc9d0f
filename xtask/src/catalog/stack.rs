//! `patches/<name>/<version>/`: a quilt series and its patches.

use super::{Recipe, RelPath, Selection};
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use anyhow::{Context, Result};
use bstr::ByteSlice;
use fs_err as fs;
use std::collections::BTreeMap;
use std::path::Path;

/// The largest patch that oxcart reads.
pub const MAX_PATCH_BYTES: u64 = 64 << 20;

/// The most that the patches of one stack may add up to.
pub const MAX_STACK_BYTES: u64 = 256 << 20;

/// One line of a series that names a patch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub name: RelPath,
    /// `-pN`: how many leading folders are dropped from the patch's paths.
    pub strip: u32,
    /// `-R`.
    pub reverse: bool,
    /// Counted from 1.
    pub line: usize,
}

#[derive(Clone, Debug)]
pub struct Patch {
    pub entry: Entry,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug, Default)]
pub struct Stack {
    /// The series file's path, as messages show it.
    pub path: String,
    /// The series file's text, comments and all.
    pub series: String,
    pub patches: Vec<Patch>,
    /// One for each recipe that is built from this stack, its owner first.
    pub scopes: Vec<Scope>,
}

/// The part of a source in which a patch can change one recipe's build.
#[derive(Clone, Debug)]
pub struct Scope {
    /// The recipe's file, as messages show it.
    pub recipe: String,
    pub selection: Selection,
    prebuilt: Vec<RelPath>,
}

impl Scope {
    pub(super) fn of(recipe: &Recipe) -> Self {
        Self {
            recipe: recipe.document.path.clone(),
            selection: recipe.selection(),
            prebuilt: recipe.source.prebuilt.clone(),
        }
    }

    pub fn is_prebuilt(&self, path: &Path) -> bool {
        self.prebuilt.iter().any(|root| path.starts_with(root))
    }

    pub fn uses(&self, path: &Path) -> bool {
        self.selection.contains(path) && !self.is_prebuilt(path)
    }
}

/// A patch as it was before a checkout with `autocrlf` gave every line a CR. A patch for a CRLF
/// file stays as it is, since its `---` and `@@` lines have none.
pub fn unconverted(bytes: Vec<u8>) -> Vec<u8> {
    let is_converted = bytes.find_iter("\n").all(|at| bytes[..at].ends_with(b"\r"));
    if is_converted { bytes.replace("\r\n", "\n") } else { bytes }
}

/// The entries of a series. `path` is for messages.
pub fn parse_series(path: &str, text: &str) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    let mut seen = BTreeMap::new();
    for (text, line) in text.lines().zip(1..) {
        // Left alone, such a break would join the next patch's name to a comment.
        let is_break = |c: char| "\r\u{b}\u{c}\u{85}\u{2028}\u{2029}".contains(c);
        // Two series that were joined may have a byte-order mark on any line.
        let is_space = |c: char| c.is_whitespace() || c == '\u{feff}';
        if text.trim_matches(is_space).contains(is_break) {
            refuse!("{path}:{line}: lines are parted by a lone CR, or by another break that is no LF"; "save the series with LF line endings");
        }
        let words = text.split(is_space);
        let mut words =
            words.filter(|word| !word.is_empty()).take_while(|word| !word.starts_with('#'));
        let Some(name) = words.next() else { continue };
        let Ok(name) = name.trim_start_matches("./").parse::<RelPath>() else {
            refuse!("{path}:{line}: {name:?} is not a path inside the series' folder"; "name a patch that lies beside or below the series");
        };
        if let Some(first) = seen.insert(name.clone(), line) {
            refuse!("{path}:{line}: `{name}` is already on line {first}"; "remove one of the two lines");
        }
        let mut entry = Entry { name, strip: 1, reverse: false, line };
        for word in words {
            match word.strip_prefix("-p").map(str::parse) {
                Some(Ok(strip)) => entry.strip = strip,
                _ if word == "-R" => entry.reverse = true,
                _ => {
                    refuse!("{path}:{line}: unknown option `{word}`"; "a line is a file name with no spaces, then `-pN`, `-R` or a `#` comment")
                }
            }
        }
        entries.push(entry);
    }
    Ok(entries)
}

impl Stack {
    /// Reads the series file `series` and the patches beside it. Messages call it `path`.
    pub fn read(series: &Path, path: String) -> Result<Self> {
        let text = fs::read_to_string(series).hint("a series is a text file in UTF-8")?;
        let entries = parse_series(&path, &text)?;
        let file = |entry: &Entry| series.with_file_name(entry.name.as_str());
        let mut total = 0;
        for entry in &entries {
            let size = file(entry).metadata().map_or(0, |file| file.len());
            total += size;
            if size > MAX_PATCH_BYTES || total > MAX_STACK_BYTES {
                refuse!("{path}:{}: `{}` passes the limit of {} MiB a patch or {} MiB a stack", entry.line, entry.name, MAX_PATCH_BYTES >> 20, MAX_STACK_BYTES >> 20; "split the patch");
            }
        }
        let read = |entry: Entry| {
            let bytes = fs::read(file(&entry)).with_context(|| format!("{path}:{}", entry.line));
            let bytes = bytes.hint("restore the patch, or remove its line")?;
            Ok(Patch { bytes: unconverted(bytes), entry })
        };
        let patches = entries.into_iter().map(read).collect::<Result<_>>()?;
        Ok(Self { path, series: text, patches, scopes: Vec::new() })
    }

    /// Stands for what the stack does to a source: names and descriptions are left out.
    pub fn digest(&self) -> Digest {
        let effect =
            |patch: &Patch| (patch.entry.strip, patch.entry.reverse, Digest::of(patch.body()));
        Digest::of_value(&self.patches.iter().map(effect).collect::<Vec<_>>())
    }
}

impl Patch {
    /// The patch from its first line that could open a diff.
    pub fn body(&self) -> &[u8] {
        let opens = |line: &[u8]| {
            ["diff ", "--- ", "Index: ", "*** "]
                .iter()
                .any(|mark| line.starts_with(mark.as_bytes()))
        };
        let bytes = self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes);
        let header = bytes.split_inclusive(|&byte| byte == b'\n').take_while(|line| !opens(line));
        &bytes[header.map(<[u8]>::len).sum()..]
    }
}
