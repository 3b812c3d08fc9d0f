//! The lines that open a file's diff: its names, and git's modes, renames and binary data.

use super::{Cursor, Range, without_ending};
use crate::patch::pattern::pattern;
use anyhow::{Context, Result, anyhow, bail};
use bstr::{ByteSlice, ByteVec};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub const EMPTY_BLOB: &str = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391";

/// Half of what Linux takes, which leaves room for the folder that holds the source.
pub const MAX_PATH_BYTES: usize = 2048;
const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Regular = 0o100644,
    Executable = 0o100755,
    Symlink = 0o120000,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Rename,
    Copy,
}

#[derive(Clone, Debug, Default)]
pub struct Head {
    /// The two names with their prefixes; none, for a side on which there is no file.
    pub old: Option<Vec<u8>>,
    pub new: Option<Vec<u8>>,
    pub old_mode: Option<Mode>,
    pub new_mode: Option<Mode>,
    pub moved: Option<Move>,
    /// The start of git's names for the old content and the new.
    pub blobs: Option<(String, String)>,
    /// Whether there is a `diff --git` line.
    pub git: bool,
    /// Whether the change is a `GIT binary patch`, and so has no hunks.
    pub binary: bool,
    /// Whether the diff says only that binary files differ.
    pub opaque: bool,
    /// Whether these lines end in CRLF, which shows that the whole patch was converted.
    pub crlf: bool,
}

impl Mode {
    pub fn parse(text: &[u8]) -> Result<Self> {
        match u32::from_str_radix(text.to_str_lossy().trim(), 8).map(|mode| (mode >> 12, mode)) {
            Ok((0o10, mode)) if mode & 0o100 != 0 => Ok(Self::Executable),
            Ok((0o10, _)) => Ok(Self::Regular),
            Ok((0o12, _)) => Ok(Self::Symlink),
            _ => bail!("mode {} is not that of a file or a link", text.as_bstr()),
        }
    }
}

impl Head {
    /// Reads the head that starts at the cursor. If there is none, the cursor may have moved.
    pub fn parse(cursor: &mut Cursor) -> Result<Option<Self>> {
        let mut head = Self::default();
        let first = cursor.at + 1;
        cursor.take("Index: ");
        cursor.take("=====");
        for cvs in ["RCS file: ", "retrieving revision ", "retrieving revision "] {
            cursor.take(cvs);
        }
        if let Some(names) = cursor.take("diff --git ") {
            head.git_lines(names, cursor).with_context(|| format!("line {}", cursor.at))?;
        } else {
            cursor.take("diff ");
        }
        let (one, two, three) = (cursor.peek(0), cursor.peek(1), cursor.peek(2));
        let unified = one.starts_with(b"--- ") && two.starts_with(b"+++ ");
        let context = one.starts_with(b"*** ") && two.starts_with(b"--- ");
        let ranges = Range::pair(three);
        if unified && ranges.is_some() || context && three.starts_with(b"********") {
            let is_empty =
                ranges.map_or([true; 2], |(old, new)| [old, new].map(|it| it.start == 0));
            let (old, new) = (name(&one[4..], is_empty[0]), name(&two[4..], is_empty[1]));
            let (created, deleted) =
                (head.git && head.old.is_none(), head.git && head.new.is_none());
            (head.old, head.new) = (old.filter(|_| !created), new.filter(|_| !deleted));
            head.crlf = two.ends_with(b"\r\n");
            cursor.at += 2;
        } else if unified && (head.git || matches!(three, [] | [b'@' | b'+' | b'-' | b' ', ..])) {
            bail!(
                "line {}: the patch is truncated or damaged: a hunk should start here",
                cursor.at + 3
            );
        } else if let Some(names) = binary_names(one) {
            if !head.git {
                (head.old, head.new) = (name(names.0, true), name(names.1, true));
            }
            head.opaque = true;
            cursor.at += 1;
        } else if head.git && cursor.take("GIT binary patch").is_some() {
            head.binary = true;
            while cursor.take("literal ").or_else(|| cursor.take("delta ")).is_some() {
                while !without_ending(cursor.peek(0)).is_empty() {
                    cursor.at += 1;
                }
                cursor.at = cursor.lines.len().min(cursor.at + 1);
            }
        } else if !head.git {
            return Ok(None);
        } else if head.moved.is_none() && head.old_mode == head.new_mode {
            // Quilt leaves a stale `diff --git` line above the `Index:` of a file that it refreshed.
            if one.is_empty() || one.starts_with(b"--") && two.is_empty() {
                bail!("line {first}: the patch is truncated: this file has no hunk");
            }
            return Ok(None);
        } else if head
            .blobs
            .as_ref()
            .is_some_and(|(old, new)| old != new && !(is_empty(old) && is_empty(new)))
        {
            bail!("line {first}: the patch is truncated: this file has no hunk");
        }
        Ok(Some(head))
    }

    fn git_lines(&mut self, names: &[u8], cursor: &mut Cursor) -> Result<()> {
        let (mut created, mut deleted, mut target) = (false, false, None);
        loop {
            if let Some(mode) = cursor.take("old mode ") {
                self.old_mode = Some(Mode::parse(mode)?);
            } else if let Some(mode) = cursor.take("new mode ") {
                self.new_mode = Some(Mode::parse(mode)?);
            } else if let Some(mode) = cursor.take("deleted file mode ") {
                (deleted, self.old_mode) = (true, Some(Mode::parse(mode)?));
            } else if let Some(mode) = cursor.take("new file mode ") {
                (created, self.new_mode) = (true, Some(Mode::parse(mode)?));
            } else if let Some(to) = cursor.take("rename to ") {
                (self.moved, target) = (Some(Move::Rename), Some(to));
            } else if let Some(to) = cursor.take("copy to ") {
                (self.moved, target) = (Some(Move::Copy), Some(to));
            } else if let Some(ids) = cursor.take("index ") {
                let ids = ids.to_str_lossy();
                let ids = ids.split(' ').next().and_then(|ids| ids.split_once(".."));
                let ids = ids.filter(|(old, new)| old.len().min(new.len()) >= 7);
                self.blobs = ids.map(|(old, new)| (old.into(), new.into()));
            } else if ["similarity ", "dissimilarity ", "rename from ", "copy from "]
                .iter()
                .all(|other| cursor.take(other).is_none())
            {
                break;
            }
        }
        let (old, new) = split_names(names, target);
        (self.old, self.new) = (Some(old).filter(|_| !created), Some(new).filter(|_| !deleted));
        self.git = true;
        Ok(())
    }

    pub fn reverse(&mut self) {
        std::mem::swap(&mut self.old, &mut self.new);
        self.blobs = self.blobs.take().map(|(old, new)| (new, old));
        std::mem::swap(&mut self.old_mode, &mut self.new_mode);
    }

    /// The old and the new path in the source, less `strip` leading folders.
    pub fn paths(&self, strip: u32) -> Result<(Option<PathBuf>, Option<PathBuf>)> {
        let [old, new] = [&self.old, &self.new]
            .map(|name| name.as_ref().map(|name| path_of(name, strip)).transpose());
        match (old, new) {
            (Ok(None), Ok(None)) => bail!("the diff names no file"),
            // In `diff /tmp/copy.c src/x.c`, one name says nothing about the source.
            (Ok(Some(path)), Err(_)) | (Err(_), Ok(Some(path))) if !self.git => {
                Ok((Some(path.clone()), Some(path)))
            }
            (old, new) => Ok((old?, new?)),
        }
    }
}

/// `name` less `strip` leading folders, if that lies in the source.
pub fn path_of(name: &[u8], strip: u32) -> Result<PathBuf> {
    let parts = name.split_str("/").enumerate().filter(|(at, part)| *at == 0 || !part.is_empty());
    let parts: Vec<_> = parts.map(|(_, part)| part).skip(strip as usize).collect();
    let outside = |part: &&[u8]| {
        matches!(*part, b"" | b"..") || part.eq_ignore_ascii_case(b".git") || part.contains(&0)
    };
    if parts.iter().any(outside) {
        bail!("the path `{}` lies outside the source tree", bstr::join("/", &parts).as_bstr());
    }
    if name.len() > MAX_PATH_BYTES || parts.iter().any(|part| part.len() > MAX_NAME_BYTES) {
        bail!("a path passes the limit of {MAX_PATH_BYTES} bytes, or of {MAX_NAME_BYTES} a name");
    }
    let path: PathBuf =
        parts.into_iter().filter(|part| part != b".").map(OsStr::from_bytes).collect();
    let short = || anyhow!("`{}` has too few folders for -p{strip}", name.as_bstr());
    Some(path).filter(|path| !path.as_os_str().is_empty()).ok_or_else(short)
}

/// The name on a `---` or `+++` line, unless it says that there is no file. So does a date at the
/// epoch, but only on a side that `is_empty`: some archives give every file that date.
fn name(line: &[u8], is_empty: bool) -> Option<Vec<u8>> {
    let day = r"\d{4}-\d\d-\d\d |(Mon|Tue|Wed|Thu|Fri|Sat|Sun) [A-Z][a-z]{2} ";
    let stamp = pattern!(&format!(r" +({day}|\((revision |working copy|nonexistent|date ))"));
    let iso = r"(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)? [-+]\d";
    let epoch = pattern!(&format!(
        r"{iso}|Jan +1 \d\d:\d\d:00 1970|Dec 31 \d\d:\d\d:00 1969|\((nonexistent|revision 0)\)"
    ));
    let line = line.trim_ascii();
    let end = line.find_byte(b'\t').or_else(|| Some(stamp.find(line)?.start()));
    let (name, date) = line.split_at(end.unwrap_or(line.len()));
    let name = name.trim_ascii_end();
    (name != b"/dev/null" && !(is_empty && epoch.is_match(date))).then(|| unquote(name))
}

/// Whether the start of git's name for some content says that there is none.
fn is_empty(blob: &str) -> bool {
    blob.starts_with("0000000") || EMPTY_BLOB.starts_with(blob)
}

fn binary_names(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let names = without_ending(line).strip_prefix(b"Binary files ")?.strip_suffix(b" differ")?;
    names.split_once_str(" and ")
}

/// The two names of a `diff --git` line, either of which may hold spaces.
fn split_names(names: &[u8], target: Option<&[u8]>) -> (Vec<u8>, Vec<u8>) {
    let spaces: Vec<_> = names.find_iter(" ").collect();
    let middle = match target {
        Some(target) => spaces.len().checked_sub(target.find_iter(" ").count() + 1),
        None => Some(spaces.len() / 2),
    };
    match middle.and_then(|middle| spaces.get(middle)) {
        Some(&at) => (unquote(&names[..at]), unquote(&names[at + 1..])),
        None => (unquote(names), unquote(names)),
    }
}

/// Undoes the C-style quotes that git and diff put round an unusual name.
fn unquote(name: &[u8]) -> Vec<u8> {
    let Some(inner) = name.strip_prefix(b"\"").and_then(|name| name.strip_suffix(b"\"")) else {
        return name.to_vec();
    };
    let byte = |escape: &regex::bytes::Captures| match &escape[1] {
        &[letter] => [b"abtnvfr".find_byte(letter).map_or(letter, |at| at as u8 + 7)],
        octal => [octal.iter().fold(0, |byte, digit| byte * 8 + (digit - b'0'))],
    };
    pattern!(r"\\([0-3][0-7]{2}|.)").replace_all(inner, byte).into_owned()
}

/// A path in C-style quotes, as git reads it.
pub fn quote(path: &Path) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in path.as_os_str().as_bytes() {
        match byte {
            b'"' | b'\\' | ..b' ' => quoted.push_str(format!("\\{byte:03o}")),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}
