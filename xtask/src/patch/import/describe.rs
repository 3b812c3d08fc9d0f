//! The description that is stored with a patch whose diff is written anew.

use super::fit::Parsed;
use super::{mail, pattern, recover};
use crate::patch::header::{Header, without_diffstat};
use bstr::ByteSlice;

pub fn description(patch: &Parsed) -> Vec<u8> {
    // GNU patch would act on what is left of a damaged or stale `diff --git` block.
    let header = &patch.sketches.header;
    let end = pattern!(r"^diff --git ").find(header).map_or(header.len(), |it| it.start());
    let header = without_diffstat(&header[..end]);
    let is_mail = pattern!(r"^Subject: |\Acommit [0-9a-f]{40}").is_match(&header);
    if patch.piece.is_intact() && !recover::is_flat(&patch.sketches) && !is_mail {
        return without_fences(&header);
    }
    let text = mail::restore_addresses(&without_fences(without_furniture(&header)).to_str_lossy());
    let trailers = patch.piece.trailers.iter().map(|trailer| mail::restore_addresses(trailer));
    if !is_mail && pattern!(r"^Description: ").is_match(text.as_bytes()) {
        let text = text.trim_end().trim_end_matches("\n---").trim_end().to_owned();
        return (trailers.fold(text, append) + "\n\n").into_bytes();
    }
    let header = Header::parse(text.as_bytes());
    let header = Header { body: trailers.fold(header.body, append), ..header };
    // This line says which commit the patch was.
    let commit = pattern!(r"\A(?:From|commit) ([0-9a-f]{40})").captures(&patch.sketches.header);
    let commit = commit.map(|it| format!("From {} Mon Sep 17 00:00:00 2001\n", it[1].as_bstr()));
    (commit.unwrap_or_default() + &header.to_mail()).into_bytes()
}

/// What a page has above a patch's first field is the page's own.
fn without_furniture(header: &[u8]) -> &[u8] {
    let has_fields = pattern!(r"^(Subject|Description): ").is_match(header);
    let first = mail::field().find(header).filter(|_| has_fields);
    &header[first.map_or(0, |field| field.start())..]
}

fn without_fences(header: &[u8]) -> Vec<u8> {
    pattern!(r"^```\w*\n\z").replace(header, b"").into_owned()
}

/// `text` with a trailer, unless it has that one.
fn append(text: String, trailer: String) -> String {
    match text.lines().last() {
        _ if text.contains(&trailer) => text,
        None => trailer,
        Some(last) if mail::field().is_match(last.as_bytes()) => format!("{text}\n{trailer}"),
        Some(_) => format!("{text}\n\n{trailer}"),
    }
}
