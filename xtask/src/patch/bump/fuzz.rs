//! Places a patch whose context has changed, with all of a bump's checks.
//!
//! There is no older source to merge from, so one is made up: the present source, with each hunk's
//! own lines put back where GNU patch would apply it with fuzz.

use super::carry::Rules;
use super::report::{Outcome, Problem};
use super::stale::Versions;
use super::text;
use crate::patch::diff::{Diff, FileDiff, Hunk, Range};
use crate::patch::lines::{self, append};
use crate::patch::presence::{self, Match, State};
use crate::patch::tree::{Changes, File, Tree};
use anyhow::Result;

/// How many lines of context at each end of a hunk may differ, as in GNU patch.
const MAX_FUZZ: usize = 2;

#[derive(Debug)]
pub enum Fuzzed {
    /// The patch makes these changes. The text says what had changed around it.
    Placed(Changes, String),
    /// The source has the change.
    Upstream,
    /// A person must decide. There is at least one problem.
    Conflict(Vec<Problem>),
}

/// What `diff` does to `tree`, where it does not apply exactly.
pub fn place_with_fuzz(diff: &Diff, tree: &Tree) -> Result<Fuzzed> {
    // `old` is the made-up source, and `exact` the patch with its line numbers in that.
    let (mut old, mut exact) = (tree.clone(), diff.clone());
    for file in exact.files.iter_mut().filter(|file| file.old.is_some()) {
        let (path, content) = old.draft().subject(file).map(|(at, it)| (at.to_owned(), it))?;
        // A second diff of one file builds on the first, so the source cannot show its place.
        let is_again = old.changes.get(&path) != tree.changes.get(&path);
        let Some(content) = content.filter(|_| !is_again) else { continue };
        match restore_context(&content.bytes, file) {
            Ok(bytes) => old.changes.insert(path, Some(File { bytes: bytes.into(), ..content })),
            Err(cause) => return Ok(Fuzzed::Conflict(vec![Problem::new(&path, None, cause)])),
        };
    }
    if let Err(failure) = old.attempt(&exact)? {
        let problem = Problem::new(&failure.path, None, format!("does not apply: {failure}"));
        return Ok(Fuzzed::Conflict(vec![problem]));
    }
    let rules = Rules { sources: None, versions: Versions::default() };
    let carried = rules.commit(&exact, &old, tree)?;
    Ok(match carried.outcome {
        Outcome::Clean | Outcome::Merged => Fuzzed::Placed(carried.changes.merged, carried.reason),
        Outcome::Upstream => Fuzzed::Upstream,
        Outcome::Conflict => Fuzzed::Conflict(carried.problems),
    })
}

/// `content` with the lines that each hunk expects. The hunks get their line numbers in it.
fn restore_context(content: &[u8], file: &mut FileDiff) -> Result<Vec<u8>, String> {
    let now = lines::of(content);
    let (mut restored, mut done) = (Vec::new(), 0);
    for number in 1..=file.hunks.len() {
        let at = locate(&now, file, &file.hunks[number - 1])
            .and_then(|at| if at.start < done { Err("overlaps the one before") } else { Ok(at) })
            .map_err(|why| format!("hunk {number} {why}"))?;
        let hunk = &mut file.hunks[number - 1];
        append(&mut restored, &now[done..at.start].concat());
        let start = lines::of(&restored).len() + usize::from(hunk.old.count > 0);
        hunk.old = Range { start, ..hunk.old };
        append(&mut restored, &hunk.before().concat());
        done = at.end;
    }
    append(&mut restored, &now[done..].concat());
    Ok(restored)
}

/// The lines of `now` that stand where the hunk's lines once did.
fn locate(
    now: &[&[u8]],
    file: &FileDiff,
    hunk: &Hunk,
) -> Result<std::ops::Range<usize>, &'static str> {
    let (sides, (leading, trailing)) = ([hunk.before(), hunk.after()], hunk.context());
    let (before, heading) = (&sides[0], presence::heading(file, hunk));
    for fuzz in 0..=MAX_FUZZ {
        let (top, bottom) = (fuzz.min(leading), fuzz.min(trailing));
        let cores =
            sides.each_ref().map(|side| side.get(top..side.len() - bottom).unwrap_or_default());
        let expected = hunk.old.index() + top;
        let found = cores.map(|core| text::occurrences(now, core));
        let nearest = |side: usize| {
            let at = found[side].iter().min_by_key(|at| at.abs_diff(expected));
            at.map(|&at| Match { lines: cores[side], at })
        };
        let (side, at) =
            match (presence::weigh(now, [0, 1].map(nearest), expected, heading), &found) {
                (State::Misfit, _) => continue,
                (State::Absent, [places, _]) if places.len() == 1 => (0, places[0]),
                (State::Absent, [places, _]) if fuzz == 0 && places.contains(&expected) => {
                    (0, expected)
                }
                (State::Present, [_, places]) if places.len() == 1 => (1, places[0]),
                _ => return Err("fits several places, or a twin of its function"),
            };
        if fuzz > 0 && !cores[side].iter().any(|line| text::is_substantive(line)) {
            return Err("has only braces and blank lines left to show its place");
        }
        let end = at + cores[side].len();
        let above = Vec::from_iter(now[..at].iter().rev().take(2 * top).copied());
        let ours = Vec::from_iter(before[..top].iter().rev().copied());
        let below = &now[end..now.len().min(end + 2 * bottom)];
        return Ok(at - reach(&ours, &above)..end + reach(&before[before.len() - bottom..], below));
    }
    Err("has no place, even with fuzz")
}

/// How many of the source's `lines` stand for `context`. Both are listed outwards from the hunk.
/// Past the last line that they share, lines count as changed one for one.
fn reach(context: &[&[u8]], lines: &[&[u8]]) -> usize {
    let map = text::align(context, lines);
    let last = (0..context.len()).rev().find_map(|index| Some((index, map[index]?)));
    last.map_or(context.len(), |(index, at)| at + context.len() - index).min(lines.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word of `source` is a line. The patch changes `old`, between `a b c` and `d e f`.
    fn result(source: &str) -> String {
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("f"), source.replace(' ', "\n") + "\n").unwrap();
        let patch = "--- a/f\n+++ b/f\n@@ -2,7 +2,7 @@\n a\n b\n c\n-old\n+new\n d\n e\n f\n";
        let diff = Diff::parse(patch.as_bytes(), 1).unwrap();
        match place_with_fuzz(&diff, &Tree::new(dir.path())).unwrap() {
            Fuzzed::Placed(changes, _) => {
                let file = changes.into_values().next().flatten().unwrap();
                String::from_utf8_lossy(&file.bytes).trim().replace('\n', " ")
            }
            Fuzzed::Upstream => "upstream".to_owned(),
            Fuzzed::Conflict(_) => "conflict".to_owned(),
        }
    }

    #[test]
    fn a_hunk_goes_to_its_one_place_or_nowhere() {
        let cases = [
            ("x A b c old d e f", "x A b c new d e f"),
            ("x a b X c old d f y", "x a b X c new d f y"),
            ("c old d", "c new d"),
            ("x A b c new d e f", "upstream"),
            ("x a b C old d e f", "conflict"),
            ("x A b c old d e f B b c old d e f", "conflict"),
        ];
        for (source, expected) in cases {
            assert_eq!(result(source), expected, "{source}");
        }
    }
}
