//! Picks the commits out of an mbox or a log, and puts them in the order in which they apply.

use super::piece::{Piece, SEVERAL, peel_all};
use super::{diffstat, mail, message, pattern, text};
use crate::patch::header::Header;
use anyhow::Result;
use bstr::ByteSlice;
use std::collections::{BTreeMap, BTreeSet};

/// The patches in the `messages` of `whole`. A cover letter is left out, and replies give their
/// trailers.
pub fn patches(whole: &Piece, messages: &[&[u8]]) -> Result<Vec<Piece>> {
    let (replies, posts): (Vec<&[u8]>, _) = messages.iter().partition(|text| is_reply(text));
    let piece = |text: &&[u8]| {
        // A file that was cut short has lost the end of its last message only.
        let is_whole = messages.last().is_some_and(|last| !std::ptr::eq(*last, *text));
        let is_empty_commit = message::is_empty_commit(text, is_whole);
        Piece { is_empty_commit, ..whole.without(SEVERAL, text.to_vec()) }
    };
    let peel = |texts: &[&[u8]]| peel_all(texts.iter().map(piece));
    let mut patches = peel(&posts)?;
    patches.retain(is_commit);
    let doubts = doubts(&patches, &posts, &replies);
    if let Some(last) = patches.iter_mut().rfind(|it| !it.is_empty_commit) {
        last.doubts.extend(doubts);
    } else if patches.is_empty() {
        patches = peel(&replies)?;
        patches.retain(|piece| text::mentions_diff(&piece.text));
    }
    let subjects = Vec::from_iter(patches.iter().map(|it| Header::parse(&it.text).subject));
    for reply in replies {
        let subject = Header::parse(reply).subject;
        let answered = patches.iter_mut().zip(&subjects).filter(|(_, own)| **own == subject);
        answered.for_each(|(patch, _)| patch.trailers.extend(mail::trailers(reply)));
    }
    let numbers: Option<Vec<_>> = patches.iter().map(|piece| number(&piece.text)).collect();
    if numbers.is_some_and(|all| all.iter().all(|(_, total)| *total == all.len())) {
        patches.sort_by_cached_key(|piece| number(&piece.text));
    } else if patches.iter().all(is_logged) && !is_oldest_first(&patches) {
        patches.reverse();
    }
    if patches.len() > 1 {
        patches.iter_mut().filter(|it| it.name == whole.name).for_each(|it| it.name = None);
    }
    patches.extend(patches.is_empty().then(|| whole.clone()));
    Ok(patches)
}

/// The start of a message's own subject. Its body may quote others.
fn subject(text: &[u8]) -> &[u8] {
    pattern!(r"(?i)^Subject: *").find(text).map_or(b"", |field| &text[field.end()..])
}

/// A list may put its name before `Re:`. After `[PATCH]`, or in a mail that git wrote, `re:` names
/// a part of the program.
fn is_reply(text: &[u8]) -> bool {
    let start = pattern!(r"(?i)\A(\[[^\]]*\] *)?re:").find(subject(text));
    start.is_some_and(|start| !pattern!(r"(?i)\bpatch").is_match(start.as_bytes()))
        && !pattern!(r"\AFrom [0-9a-f]{40} Mon Sep 17 ").is_match(text)
}

/// The 2 and the 5 of `[PATCH 2/5]`.
fn number(text: &[u8]) -> Option<(usize, usize)> {
    let tags = pattern!(r"(?i)\A(?:\[[^\]]*\] *|(?:re|fwd?): *)*?\[[^\]]*\b(\d+)/(\d+)\]");
    let found = tags.captures(subject(text))?;
    found[1].to_str_lossy().parse().ok().zip(found[2].to_str_lossy().parse().ok())
}

/// A cover letter is no commit, though it may show a diff between two versions. A commit whose diff
/// was cut off must not be passed over.
fn is_commit(piece: &Piece) -> bool {
    let text = &piece.text;
    let has_diffstat = || pattern!(r"^---$").is_match(text) && diffstat::summary().is_match(text);
    match number(text) {
        Some((number, _)) => number > 0,
        None => piece.is_empty_commit || text::mentions_diff(text) || has_diffstat(),
    }
}

/// A doubt for each change that the thread has or announces and that `patches` lack, and for each
/// that they hold in two versions.
fn doubts(patches: &[Piece], posts: &[&[u8]], replies: &[&[u8]]) -> Vec<String> {
    let title = |text: &[u8]| Header::parse(text).subject;
    let own_diffs = replies.iter().filter(|it| text::structure(it).is_some()).map(|reply| {
        format!("a reply to `{}` has a diff of its own, which is left out", title(reply))
    });
    let announced = posts.iter().filter_map(|post| number(post).filter(|it| it.0 == 0));
    let missing = announced.filter(|(_, total)| patches.len() < *total).map(|(_, total)| {
        format!("the cover letter counts {total} patches, and the file holds {}", patches.len())
    });
    let is_merge =
        |it: &&Piece| it.is_empty_commit && pattern!(r"\Acommit .*\nMerge: ").is_match(&it.text);
    let merges = patches.iter().filter(is_merge).map(|merge| {
        format!("`{}` is a merge, and the log does not show its own changes", title(&merge.text))
    });
    let mut versions = BTreeMap::<_, BTreeSet<_>>::new();
    for patch in patches {
        let tag = pattern!(r"(?i)\A(?:\[[^\]]*\] *)*?\[[^\]]*(?:\b|patch)v(\d+)\b");
        let version = tag.captures(subject(&patch.text)).map(|it| it[1].to_vec());
        versions.entry(title(&patch.text)).or_default().insert(version);
    }
    let repeated = versions.iter().filter(|(_, versions)| versions.len() > 1);
    let repeated = repeated.map(|(title, _)| format!("`{title}` is here in several versions"));
    own_diffs.chain(missing).chain(merges).chain(repeated).collect()
}

/// Whether this is a commit as `git log` shows it.
pub fn is_logged(piece: &Piece) -> bool {
    piece.text.starts_with(b"commit ")
}

/// Whether a log was made with `--reverse`. A commit starts from the files that an earlier one
/// left, as their `index` lines show. Dates count only after that, since a cherry-pick keeps its.
fn is_oldest_first(log: &[Piece]) -> bool {
    let (mut olds, mut news, mut links) = (BTreeSet::new(), BTreeSet::new(), 0);
    for piece in log {
        for ids in pattern!(r"^index (\w+)\.\.(\w+)").captures_iter(&piece.text) {
            let [old, new] = [1, 2].map(|side| ids[side].to_vec());
            links += i32::from(news.contains(&old)) - i32::from(olds.contains(&new));
            // Zeros stand for no file.
            let is_file = |id: &Vec<u8>| !id.starts_with(b"0000000");
            olds.extend(Some(old).filter(is_file));
            news.extend(Some(new).filter(is_file));
        }
    }
    let times = log.iter().filter_map(|piece| Some(Header::parse(&piece.text).time()?.0));
    let rises: i64 = Vec::from_iter(times).windows(2).map(|it| (it[1] - it[0]).signum()).sum();
    (links, rises) > (0, 0)
}
