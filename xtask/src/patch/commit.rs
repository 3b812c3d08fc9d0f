//! A patch as a git commit, and back.

use super::diff::quote_names;
use super::header::Header;
use crate::catalog::RelPath;
use crate::catalog::stack::Patch;
use anyhow::{Context, Result};
use bstr::ByteSlice;

/// Ties a commit to its patch file, through any rebase.
const TRAILER: &str = "Patch-File: ";
/// Stands in for an author whom the patch does not name.
const UNKNOWN_AUTHOR: &str = "Unknown <unknown@invalid>";
/// Times below this stand in for a date that the patch does not give.
const FIRST_REAL_TIME: i64 = 1 << 24;

/// What a commit says about itself.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// The patch file that it stands for.
    pub name: Option<RelPath>,
    pub header: Header,
}

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: String,
    pub message: Message,
    /// The author and the time, which stay the same through an amendment or a rebase.
    pub stamp: String,
    /// The change, for `-p1`.
    pub diff: Vec<u8>,
}

impl Message {
    /// The message of the commit for `patch`, whose description is `header`.
    pub fn of(patch: &Patch, header: &[u8]) -> Self {
        let mut header = Header::parse(header);
        // A patch that `git format-patch` took from a work tree has the trailer of its old file.
        header.body = without_trailers(&header.body);
        Self { name: Some(patch.entry.name.clone()), header }
    }

    /// The subject; the file's name, for a patch that has none.
    pub fn subject(&self) -> &str {
        let name = self.name.as_ref().filter(|_| self.header.subject.is_empty());
        name.map_or(&self.header.subject, RelPath::as_str)
    }

    /// The text that `git commit` takes.
    pub fn text(&self) -> String {
        let trailer = self.name.as_ref().map_or(String::new(), |name| format!("{TRAILER}{name}"));
        let parts = [self.subject(), &self.header.body, &trailer];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n") + "\n"
    }

    /// `Name <address>`, in the form that git insists on.
    pub fn author(&self) -> String {
        let author = self.header.author.as_deref().unwrap_or(UNKNOWN_AUTHOR);
        let (name, rest) = author.split_once('<').unwrap_or((author, ""));
        let address = rest.split(['<', '>']).next().unwrap_or_default();
        let name = name.replace(['>', '"'], "");
        let name = [name.trim(), address, "Unknown"].into_iter().find(|name| !name.is_empty());
        format!("{} <{address}>", name.unwrap_or_default())
    }

    /// The author and the time of the commit at this `position` in the stack.
    pub fn stamp(&self, position: usize) -> String {
        let (seconds, zone) = self.header.time().unwrap_or((position as i64 + 1, "+0000"));
        format!("{} {seconds} {zone}", self.author())
    }
}

impl Commit {
    /// A record of the log that [`super::repo::Repo::commits`] asks for.
    pub(super) fn parse(record: &[u8]) -> Result<Self> {
        let mut fields = record.splitn_str(6, "\0");
        let [id, author, time, date, text] =
            [(); 5].map(|()| fields.next().unwrap_or_default().to_str_lossy().into_owned());
        let diff = fields.next().context("git's log is cut short")?.trim_ascii_start();
        let (subject, body) = text.split_once('\n').unwrap_or((&text, ""));
        let name = body.lines().find_map(|line| line.strip_prefix(TRAILER)?.trim().parse().ok());
        let seconds = time.split(' ').next().and_then(|seconds| seconds.parse().ok());
        let header = Header {
            subject: subject.to_owned(),
            body: without_trailers(body),
            author: (author != UNKNOWN_AUTHOR).then(|| author.trim_end_matches(" <>").to_owned()),
            date: Some(date).filter(|_| seconds >= Some(FIRST_REAL_TIME)),
        };
        Ok(Self {
            id,
            message: Message { name, header },
            stamp: format!("{author} {time}"),
            diff: quote_names(diff),
        })
    }
}

fn without_trailers(body: &str) -> String {
    let lines: Vec<_> = body.lines().filter(|line| !line.starts_with(TRAILER)).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}
