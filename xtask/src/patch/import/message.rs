//! Tells a commit's own diff from one that its message quotes, or that follows its signature.

use super::piece::{Piece, SEVERAL};
use super::{diffstat, pattern, text};
use crate::patch::diff::Diff;
use crate::patch::header::quote_diffs;

pub const QUOTED_DIFF: &str = "a diff in its message";

/// The commit with `>` before the lines of any diff that its message shows. `git am` and GNU patch
/// would apply that diff too.
pub fn without_quoted_diff(piece: &Piece) -> Option<Piece> {
    let opens_diff = pattern!(&format!("^({}|Binary files .* differ$)", text::STRUCTURE));
    let first = opens_diff.find(&piece.text)?.start();
    let counted = end_by_diffstat(&piece.text, first);
    let (end, is_certain) = counted.or_else(|| Some((end_by_form(&piece.text, first)?, false)))?;
    let (message, diff) = piece.text.split_at(end);
    let quoted = quote_diffs(message);
    let quoted = pattern!(r"^\*{15}").replace_all(&quoted, b"> $0");
    let mut commit = piece.without(QUOTED_DIFF, [&quoted, diff].concat());
    if !is_certain {
        let line = piece.line_name(text::line_at(&piece.text, first));
        commit
            .doubts
            .push(format!("{line}: this diff seems to be part of the message, and is left out"));
    }
    Some(commit)
}

/// Where a diffstat ends that stands below the diff at `first`, and whether it is the only one
/// and counts just the files that follow it.
fn end_by_diffstat(text: &[u8], first: usize) -> Option<(usize, bool)> {
    let summaries: Vec<_> = diffstat::summary().captures_iter(text).collect();
    // Patches that were joined have a diffstat each. One of git's mails has two only by quoting one.
    let is_mail = pattern!(r"\AFrom [0-9a-f]{40} ").is_match(text);
    let summary = summaries.last().filter(|_| summaries.len() == 1 || is_mail)?;
    let end = summary.get(0)?.end();
    let diff_follows =
        pattern!(r"\A.*\n( ?(create|delete|rename|copy|mode) .*\n|\n)*(diff |Index: |--- )");
    let files = pattern!(r"^diff --git ").find_iter(&text[end..]).count();
    (end > first && diff_follows.is_match(&text[end..]))
        .then(|| (end, summaries.len() == 1 && summary[1] == *files.to_string().as_bytes()))
}

/// Where the message seems to end, if there is no diffstat and the diff at `first` lies above that.
fn end_by_form(text: &[u8], first: usize) -> Option<usize> {
    let (above, below) = text.split_at(first);
    if pattern!(r"^---$").is_match(above) {
        return None;
    }
    // In a hunk, `---` would be a removed line of two dashes, and no hunk is in the way here.
    let is_whole = |end: &usize| Diff::parse_unnamed(&text[..*end]).is_ok();
    let rule = pattern!(r"^---\n\n*(diff |Index: |--- .*\n\+\+\+ )").find(below);
    let rule = rule.map(|rule| first + rule.start()).filter(is_whole);
    if rule.is_some() && pattern!(r"^(Subject|Description): ").is_match(above) {
        return rule;
    }
    // git and Mercurial open each file with a `diff` line, and write nothing between two files.
    if !pattern!(r"\A(From [0-9a-f]{40} |# HG changeset patch)").is_match(text) {
        return None;
    }
    let own = pattern!(r"^diff (--git|-r [0-9a-f]{12}) ").find(text)?.start();
    if own > first {
        return Some(own);
    }
    let diff = Diff::parse_unnamed(text).ok().filter(|_| text.starts_with(b"From "))?;
    let is_prose = |lead: &[u8]| pattern!(r"^[A-Za-z].*\n\n\z").is_match(lead);
    let real = diff.files.iter().rposition(|file| is_prose(&file.lead))?;
    // A signature ends the commit, so the diffs above it are no part of the message.
    let is_signed = diff.files.iter().any(|file| pattern!(r"^-- ?$").is_match(&file.lead));
    (!is_signed).then(|| diff.start_of(real))
}

/// Why a diff in `piece` may be no part of its commit, though quilt and `git am` would apply it.
pub fn stray_diff(piece: &Piece) -> Option<String> {
    let (at, why) = match after_signature(&piece.text) {
        Some(at) => (at, "comes after the mail's signature"),
        None => (in_empty_commit(piece)?, "seems to be quoted in the message of an empty commit"),
    };
    let line = piece.line_name(text::line_at(&piece.text, at));
    Some(format!("{line}: this diff {why}; it is laid out, so take it out if it is not wanted"))
}

fn first_diff(text: &[u8], from: usize) -> Option<usize> {
    Some(pattern!(&format!("^{}", text::STRUCTURE)).find_at(text, from)?.start())
}

/// Where a diff starts below the `-- ` line that ends a commit.
fn after_signature(text: &[u8]) -> Option<usize> {
    // A person may sign a mail and then paste the patch, so above the first diff only git's
    // signature counts, and not if it is a part of a message that `---` ends.
    let first = first_diff(text, 0)?;
    let gits = pattern!(r"^-- ?\n\d+\.\d").find(&text[..first]);
    if gits.is_some_and(|it| !pattern!(r"^---$").is_match(&text[it.end()..first])) {
        return Some(first);
    }
    // In a hunk, `-- ` removes a line of one dash, so the hunks' counts decide if they can.
    let Ok(diff) = Diff::parse_unnamed(text) else {
        return first_diff(text, pattern!(r"^-- ?\n\w.*\n\n").find_at(text, first)?.end());
    };
    let signed = diff.files.iter().position(|it| pattern!(r"^-- ?$").is_match(&it.lead))?;
    Some(diff.start_of(signed))
}

/// Where the diff starts, if it has no `---` line above it, and a form that the tool which wrote
/// the commit does not write. A mail that quilt refreshed has plain diffs too, but ends with them.
fn in_empty_commit(piece: &Piece) -> Option<usize> {
    let text = &piece.text;
    pattern!(r"\A(From [0-9a-f]{40} |# HG changeset patch)").find(text)?;
    let diff = Diff::parse_unnamed(text).ok().filter(|it| !it.files.is_empty())?;
    let is_plain = !pattern!(r"^diff (--git|-r [0-9a-f]{12}) ").is_match(text);
    let is_from_tool =
        diffstat::is_signed(text) || piece.layers.contains(&SEVERAL) || text.starts_with(b"#");
    let end = pattern!(r"\A(\n|(base-commit|prerequisite-patch-id): .*\n)*(-- ?$|\z)");
    // Under other layers, what follows the diff may be a page's or a list's footer.
    let message_goes_on =
        !end.is_match(&diff.trailer) && (piece.is_intact() || diffstat::is_signed(text));
    let is_quoted = is_plain && is_from_tool || message_goes_on;
    (is_quoted && !pattern!(r"^---$").is_match(&diff.header)).then_some(diff.header.len())
}

/// Whether `text` is a commit that changes nothing, and not one that lost its diff. Unless it is
/// known to be `whole`, it must end with git's signature.
pub fn is_empty_commit(text: &[u8], whole: bool) -> bool {
    let is_logged = pattern!(r"\Acommit [0-9a-f]{40}.*\n([A-Z]\w+: .*\n)+( {4}.*\n|\n)*\z");
    is_logged.is_match(text)
        || pattern!(r"\AFrom [0-9a-f]{40} ").is_match(text)
            && !text::mentions_diff(text)
            && !diffstat::summary().is_match(text)
            && (whole || diffstat::is_signed(text))
}
