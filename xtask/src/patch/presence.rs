//! The one test of whether a source has a patch's change already.
//!
//! "It applies backwards" is not enough. A removal without context applies backwards anywhere,
//! and a change that is in one function may also apply forwards to a twin of that function. So
//! each hunk is looked for both as it expects the text and as it leaves it, and [`weigh`] decides
//! between the two matches.

use super::diff::{Diff, FileDiff, Hunk};
use super::pattern::pattern;
use super::tree::{Cause, Changes, Draft, Failure, Tree};
use super::{lines, place};
use anyhow::Result;
use bstr::ByteSlice;
use sha1::{Digest as _, Sha1};
use std::ops::Range;

/// What a source has of a whole patch.
#[derive(Clone, Debug)]
pub enum Presence {
    /// Nothing: the patch applies exactly, and makes these changes.
    Absent(Changes),
    /// All of it.
    Present,
    /// Some hunks, and each of the others applies exactly. The changes are those of the others.
    Partly(Changes),
    /// The patch applies, but the hunk that the failure names may be there already, or would land
    /// on a twin of its function. A person must look.
    Unclear(Failure),
    /// The patch does not apply, and the source does not clearly have it.
    Misfit(Failure),
}

/// What a file has of one hunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Absent,
    Present,
    /// The text fits both answers equally well, so the patch's other hunks decide.
    Either,
    /// The hunk fits only outside its own function.
    Twin,
    /// The file has neither the lines that the hunk expects nor those that it leaves.
    Misfit,
}

/// Where a file has one side of a hunk.
#[derive(Clone, Copy, Debug)]
pub struct Match<'a> {
    /// The side's lines, with their context.
    pub lines: &'a [&'a [u8]],
    /// The index in the file of the first of them.
    pub at: usize,
}

/// What `tree` has of `diff`. Nothing is changed.
pub fn of(tree: &Tree, diff: &Diff) -> Result<Presence> {
    let attempt = tree.attempt(diff)?;
    let (states, rest) = survey(tree, diff, false)?;
    let has = |state| states.iter().any(|(_, _, other)| *other == state);
    let is_sure = !has(State::Twin) && !has(State::Misfit);
    // A patch that changes nothing, such as a mode that the file has, harms nothing either.
    if let Ok(changes) = &attempt
        && is_sure
        && !has(State::Present)
        && (has(State::Absent) || changes.is_empty())
    {
        return Ok(Presence::Absent(changes.clone()));
    }
    // A later commit of the patch may change an earlier one's lines, so the last is undone first.
    let undone: Vec<_> = survey(tree, diff, true)?.0.into_iter().map(|(.., it)| it).collect();
    if undone.contains(&State::Present)
        && undone.iter().all(|state| matches!(state, State::Present | State::Either))
    {
        return Ok(Presence::Present);
    }
    if is_sure && has(State::Present) && has(State::Absent) && !has(State::Either) {
        return Ok(Presence::Partly(rest.finish()?));
    }
    if let Err(failure) = attempt {
        return Ok(Presence::Misfit(failure));
    }
    let doubtful = states.iter().find(|(.., state)| *state != State::Absent);
    let (file, hunk, state) = doubtful.copied().unwrap_or((0, 0, State::Either));
    let why = match state {
        State::Twin => format!("has a place for hunk {}, but not in its function", hunk + 1),
        _ => format!("may have hunk {} already: it fits both forwards and backwards", hunk + 1),
    };
    let path = diff.files[file].path().to_owned();
    Ok(Presence::Unclear(Failure { file, path, cause: Cause::Other(why) }))
}

/// The changes that `diff` makes, if it is [`Presence::Absent`].
pub fn applies(tree: &Tree, diff: &Diff) -> Result<Option<Changes>> {
    Ok(if let Presence::Absent(changes) = of(tree, diff)? { Some(changes) } else { None })
}

/// The index of a file's diff, the index of a hunk in it, and that hunk's state.
type Finding = (usize, usize, State);

/// The state of each hunk, and the tree with the absent ones applied. If `undoing`, the files are
/// taken from the last, and the present hunks are reverted instead.
fn survey<'a>(tree: &'a Tree, diff: &Diff, undoing: bool) -> Result<(Vec<Finding>, Draft<'a>)> {
    let steps = if undoing { &diff.reversed() } else { diff };
    let (mut draft, mut found) = (tree.draft_of(&steps.files), Vec::new());
    let mut files: Vec<_> = diff.files.iter().enumerate().collect();
    if undoing {
        files.reverse();
    }
    for ((index, file), step) in files.into_iter().zip(&steps.files) {
        let (from, content) = draft.subject(step)?;
        let edits_in_place = file.old.is_some() && file.new.is_some() && file.head.moved.is_none();
        let Some(content) = content.clone().filter(|_| edits_in_place && !file.hunks.is_empty())
        else {
            // A file that is created, deleted, renamed or binary counts as one hunk.
            let opposite = Diff { files: vec![step.reversed()], ..Diff::default() };
            let [done, to_do] = match undoing {
                true => [State::Absent, State::Present],
                false => [State::Present, State::Absent],
            };
            let state = match draft.apply(step)? {
                Ok(()) if edits_in_place && draft.get(from)? == content => continue,
                Ok(()) if file.head.moved.is_some() && !file.hunks.is_empty() && !undoing => {
                    // The file is still to be renamed, but its hunks may be there, or on a twin.
                    let states = hunks(&content.unwrap_or_default().bytes, file);
                    let doubt = states.contains(&State::Twin) || states.contains(&State::Present);
                    if doubt { State::Twin } else { State::Absent }
                }
                Ok(()) => to_do,
                Err(_) if tree.attempt(&opposite)?.is_ok() => done,
                Err(_) => State::Misfit,
            };
            found.push((index, 0, state));
            continue;
        };
        let mut states = hunks(&content.bytes, file);
        let passed_over = if undoing { State::Absent } else { State::Present };
        let to_apply = step.hunks.iter().zip(&states).filter(|(_, state)| **state != passed_over);
        let hunks = to_apply.map(|(hunk, _)| hunk.clone()).collect();
        if draft.apply(&FileDiff { hunks, ..step.clone() })?.is_err() {
            states.fill(State::Misfit);
        }
        found.extend(states.into_iter().enumerate().map(|(hunk, state)| (index, hunk, state)));
        // The text may be there while the mode is not.
        let sets_mode = file.head.new_mode.filter(|_| file.head.old_mode != file.head.new_mode);
        if sets_mode.is_some_and(|mode| mode != content.mode) {
            found.push((index, 0, State::Absent));
        }
    }
    Ok((found, draft))
}

/// Whether git's name for `content` starts with `id`.
pub fn is_blob(content: &[u8], id: &str) -> bool {
    let digest =
        Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content);
    hex::encode(digest.finalize()).starts_with(id)
        || content.is_empty() && id.trim_matches('0').is_empty()
}

/// The state of each of a file's hunks in `content`.
pub fn hunks(content: &[u8], file: &FileDiff) -> Vec<State> {
    let text = lines::of(content);
    let undoing: Vec<_> = file.hunks.iter().map(Hunk::reversed).collect();
    // git's `index` line names the whole file before and after, which leaves nothing to weigh.
    if let Some((old, new)) = &file.head.blobs {
        for (id, hunks, state) in
            [(old, &file.hunks, State::Absent), (new, &undoing, State::Present)]
        {
            if is_blob(content, id) && place::all(&text, hunks).is_ok() {
                return vec![state; hunks.len()];
            }
        }
    }
    // As in GNU patch, a hunk is expected as far from its line number as the one before it was.
    let (mut states, mut offset, mut settled) = (Vec::new(), 0, 0);
    for (hunk, undo) in file.hunks.iter().zip(&undoing) {
        let expected = hunk.old.index().saturating_add_signed(offset);
        let sides = [hunk.before(), hunk.after()];
        let [before, after] = [(hunk, &sides[0]), (undo, &sides[1])].map(|(hunk, lines)| {
            place::one(&text, hunk, expected, settled).map(|at| Match { lines, at })
        });
        let after = after.filter(|after| before.is_some() || !survives(&text, hunk, *after));
        let state = weigh(&text, [before, after], expected, heading(file, hunk));
        if let Some(Match { lines, at }) = if state == State::Present { after } else { before } {
            offset = (at + lines.len()) as isize - (hunk.old.index() + sides[0].len()) as isize;
            settled = at + lines.len() - hunk.context().1;
        }
        states.push(state);
    }
    states
}

/// Whether a block that `hunk` removes is still beside its result, in another form. Context of
/// braces and blank lines alone also matches the end of the block itself, as of a function.
fn survives(text: &[&[u8]], hunk: &Hunk, result: Match) -> bool {
    let (before, (leading, trailing)) = (hunk.before(), hunk.context());
    let is_bare =
        |context: &[&[u8]]| !context.is_empty() && !context.iter().any(|it| has_word(&it));
    let above = &text[result.at.saturating_sub(before.len())..result.at];
    let below = &text[result.range().end..text.len().min(result.range().end + before.len())];
    let mut removed = before.iter().filter(has_word).filter(|line| !result.lines.contains(line));
    removed.any(|line| {
        is_bare(&before[..leading]) && above.contains(line)
            || is_bare(&before[before.len() - trailing..]) && below.contains(line)
    })
}

/// The text after a hunk's second `@@`, where `git diff` and `diff -p` name its function.
pub fn heading<'a>(file: &'a FileDiff, hunk: &Hunk) -> &'a [u8] {
    let line = hunk.line.checked_sub(file.line).and_then(|index| file.text.lines().nth(index));
    line.and_then(|line| line.splitn_str(3, "@@").nth(2)).unwrap_or_default().trim_ascii()
}

/// Decides one hunk from the nearest matches in `text` of the lines that it expects (`before`)
/// and of those that it leaves (`after`). `expected` is the index at which the patch puts it, and
/// `heading` is the first line of its function, or empty if that is not known.
pub fn weigh(
    text: &[&[u8]],
    [before, after]: [Option<Match>; 2],
    expected: usize,
    heading: &[u8],
) -> State {
    let after = after.filter(|after| after.is_evidence(text, expected, before.is_some()));
    let function = function(text, heading);
    let is_home = |it: Match| function.as_ref().is_some_and(|lines| lines.contains(&it.at));
    let is_twin = |it: Match| function.as_ref().is_some_and(|lines| it.is_twin_of(text, lines));
    // At its very line number, the hunk is in its own function, which upstream has renamed.
    let is_astray = |it: Match| is_twin(it) || it.at != expected && it.is_foreign(text, heading);
    let (before, after) = match (before, after) {
        (None, None) => return State::Misfit,
        (Some(only), None) => return if is_astray(only) { State::Twin } else { State::Absent },
        (None, Some(only)) => return if is_twin(only) { State::Misfit } else { State::Present },
        (Some(before), Some(after)) => (before, after),
    };
    // At one place, the longer side is the one that is there: new lines that start as their
    // context goes on still match the old side. In a run of equal lines, that shows nothing.
    if after.covers(before) && after.lines.iter().any(|line| !before.lines.contains(line)) {
        return State::Present;
    }
    if after.covers(before) || before.covers(after) {
        return State::Absent;
    }
    // An insertion without context fits anywhere, so its line number proves nothing.
    if before.lines.is_empty() {
        return State::Either;
    }
    // Two places: the function's name outranks the line number, which any edit above it shifts.
    let rank = |it: Match| (is_home(it), it.at == expected);
    match rank(before).cmp(&rank(after)) {
        std::cmp::Ordering::Greater if is_astray(before) => State::Twin,
        std::cmp::Ordering::Greater => State::Absent,
        std::cmp::Ordering::Less => State::Present,
        std::cmp::Ordering::Equal => State::Either,
    }
}

/// The lines under `heading`, if just one line of `text` starts with it. As git and diff see it,
/// a function ends at the next line that starts with a letter, `_` or `$`.
fn function(text: &[&[u8]], heading: &[u8]) -> Option<Range<usize>> {
    let mut starts = (0..text.len()).filter(|&at| text[at].starts_with(heading));
    let start = starts.next().filter(|_| !heading.is_empty() && starts.next().is_none())? + 1;
    // A hunk that starts on the next function's first line still has this heading.
    Some(start..text[start..].iter().position(is_heading).map_or(text.len(), |at| start + at + 1))
}

/// Whether git and diff take a line for the start of a function.
fn is_heading(line: &&[u8]) -> bool {
    line.first().is_some_and(|first| first.is_ascii_alphabetic() || matches!(first, b'_' | b'$'))
}

/// The words with which a heading names its function, class, table or make target: `arm` and
/// `init` in `void arm::init(Device *d) {`. Types and parameters change while a function stays.
/// None, if the line opens no body: it is indented, or only declares.
pub fn defined_names(heading: &[u8]) -> Option<Vec<&[u8]>> {
    if !is_heading(&heading) || heading.trim_ascii_end().ends_with(b";") {
        return None;
    }
    // Go's methods, CMake's functions and macros such as `TEST(a, b)` have theirs in brackets.
    let in_brackets = pattern!(r"\A(?:func|function|macro|[A-Z_]+) ?\(([^(]*)");
    let before_brackets = pattern!(r"\A[^(=]*?([\w$:~]+) ?\(");
    let before_body = pattern!(r"\A([^=:{(]*)");
    let found =
        [in_brackets, before_brackets, before_body].iter().find_map(|it| it.captures(heading));
    let part = found.and_then(|it| it.get(1)).map_or(&b""[..], |it| it.as_bytes());
    Some(pattern!(r"\w+").find_iter(part).map(|it| it.as_bytes()).collect())
}

fn has_word(line: &&&[u8]) -> bool {
    line.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

impl Match<'_> {
    fn range(self) -> Range<usize> {
        self.at..self.at + self.lines.len()
    }

    fn covers(self, other: Match) -> bool {
        self.at <= other.at && other.range().end <= self.range().end
    }

    /// Whether finding a hunk's result here shows anything. No lines at all, which is what a
    /// removal without context leaves, are found everywhere, and so are braces, blank lines and a
    /// lone `return 0;`.
    fn is_evidence(self, text: &[&[u8]], expected: usize, also_applies: bool) -> bool {
        match self.lines.iter().filter(has_word).count() {
            _ if self.lines.len() == text.len() => true,
            0 => !self.lines.is_empty() && self.at == expected && !also_applies,
            1 if self.at != expected => {
                text.windows(self.lines.len()).filter(|lines| *lines == self.lines).count() == 1
            }
            _ => true,
        }
    }

    /// Whether this match is in the body of a function, while the file has none that `heading`
    /// names. The hunk was then made for a twin that this version lacks.
    fn is_foreign(self, text: &[&[u8]], heading: &[u8]) -> bool {
        let Some(names) = defined_names(heading) else { return false };
        let is_inside = |line: &&[u8]| line[0].is_ascii_whitespace() || line[0] == b'{';
        let own = text[..self.at].iter().copied().rfind(is_heading);
        if own.and_then(defined_names).is_none() || !self.lines.iter().take(3).all(is_inside) {
            return false;
        }
        // git and diff cut a long heading short, so a name may be the start of a word.
        let has = |line: &[u8], name: &&[u8]| {
            line.find_iter(name).any(|at| at == 0 || !line[at - 1].is_ascii_alphanumeric())
        };
        // Some of git's diff drivers take an indented line, such as a method's, for a heading.
        !text.iter().any(|line| {
            line.trim_ascii_start().starts_with(heading)
                || is_heading(line) && names.iter().all(|name| has(line, name))
        })
    }

    /// Whether this match lies outside `function`, which has most of the same lines.
    fn is_twin_of(self, text: &[&[u8]], function: &Range<usize>) -> bool {
        let own = function.clone().filter(|at| !self.range().contains(at));
        let own: Vec<_> = own.map(|at| text[at]).collect();
        let worded = || self.lines.iter().filter(has_word);
        let shared = worded().filter(|line| own.contains(line)).count();
        !function.contains(&self.at) && shared >= 2 && 2 * shared > worded().count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each word of `source` is a line of the file `f`, indented unless it ends in `()`. In
    /// `hunks`, `|` ends a line.
    fn answer(source: &str, hunks: &str) -> &'static str {
        let line = |word: &str| format!("{}{word}\n", if word.ends_with("()") { "" } else { "\t" });
        let dir = tempfile::tempdir().unwrap();
        std::fs::write(dir.path().join("f"), String::from_iter(source.split(' ').map(line)))
            .unwrap();
        let row = |row: &str| match row.split_at(1) {
            (mark @ ("-" | "+" | " "), word) if !word.contains(' ') => {
                mark.to_owned() + &line(word)
            }
            _ => format!("{row}\n"),
        };
        let patch = format!("--- a/f\n+++ b/f\n{}", String::from_iter(hunks.split('|').map(row)));
        match of(&Tree::new(dir.path()), &Diff::parse(patch.as_bytes(), 1).unwrap()).unwrap() {
            Presence::Absent(_) => "absent",
            Presence::Present => "present",
            Presence::Partly(_) => "partly",
            Presence::Unclear(_) => "unclear",
            Presence::Misfit(_) => "misfit",
        }
    }

    #[test]
    fn a_heading_tells_a_twin_from_a_changed_signature_in_any_language() {
        let cases = [
            ("void arm::init(D *d) {", "void x86::init(D *d) {", "bool arm::init(Device &d) {"),
            (
                "const struct ops arm = {",
                "const struct ops x86 = {",
                "static const struct ops arm = {",
            ),
            ("impl Init for Arm {", "impl Init for X86 {", "impl<T> Init for Arm<T> {"),
            ("func (d *Arm) Init() {", "func (d *X86) Init() {", "func (d *Arm) Init(n int) {"),
            ("function(setup_arm)", "function(setup_x86)", "function(setup_arm NAME)"),
            ("install-arm: all", "install-x86: all", "install-arm: libs"),
            ("class Arm(object):", "class X86(object):", "class Arm:"),
            ("def Arm : Proc {", "def X86 : Proc {", "def Arm : Cpu {"),
            ("int a_name_that_was_cu", "int other(void) {", "int a_name_that_was_cut(void) {"),
        ];
        for (heading, twin, changed) in cases {
            for (own, expected) in [(twin, State::Twin), (changed, State::Absent)] {
                let text = format!("{own}\n\tone\n\ttwo\n");
                let text = lines::of(text.as_bytes());
                let before = Some(Match { lines: &text[1..], at: 1 });
                assert_eq!(weigh(&text, [before, None], 9, heading.as_bytes()), expected, "{own}");
            }
        }
    }

    #[test]
    fn each_source_gets_one_answer() {
        let change = "@@ -2,3 +2,3 @@| a|-old|+new| b";
        let named = "@@ -2,3 +2,3 @@ one()| a|-old|+new| b";
        let two = "@@ -1,3 +1,3 @@| a|-old|+new| b|@@ -4,2 +4,3 @@| c|+more| d";
        let chain = "@@ -1 +1 @@|-a|+b|--- a/f|+++ b/f|@@ -1 +1 @@|-b|+c";
        let (removal, insertion) = ("@@ -2 +1,0 @@|-old", "@@ -1,0 +2 @@|+new");
        let cases = [
            ("x a old b", change, "absent"),
            ("x y z a old b", change, "absent"),
            ("x y z a new b", change, "present"),
            ("x a other b", change, "misfit"),
            // Without context.
            ("x y z old b", removal, "absent"),
            ("x other b", removal, "misfit"),
            ("x b", insertion, "absent"),
            ("x new b", insertion, "present"),
            ("x y z new b", insertion, "unclear"),
            ("x other new new", "@@ -2 +2 @@|-old|+new", "misfit"),
            // A block is removed, or only changed. Its end looks like the context above it.
            ("a } c", "@@ -2,5 +2,2 @@| }|-head|-body|-}| c", "present"),
            ("a } head other } c", "@@ -2,5 +2,2 @@| }|-head|-body|-}| c", "misfit"),
            // Twins, told apart by the line number, or else not at all.
            ("one() a new b two() a old b", change, "present"),
            ("one() a old b two() a new b", change, "absent"),
            ("x one() a new b two() a old b", change, "unclear"),
            // Twins, told apart by the function's name, even against the line number.
            ("x one() a new b two() a old b", named, "present"),
            ("two() a old b one() a new b", named, "present"),
            ("two() a new b one() a old b", named, "absent"),
            ("two() a old b one() a old b", named, "unclear"),
            ("one() a other b two() a old b", named, "unclear"),
            ("one() a other b two() a new b", named, "misfit"),
            ("one() x two() a old b", named, "absent"),
            // The hunk's own function is not there, or has another name.
            ("x two() a old b", named, "unclear"),
            ("two() a old b", named, "absent"),
            // The new lines start as the context goes on, or are one more of a run.
            ("a b new b", "@@ -1,2 +1,4 @@| a|+b|+new| b", "present"),
            ("a a a a", "@@ -1,2 +1,3 @@| a|+a| a", "absent"),
            // Several hunks, and several commits.
            ("a old b c d", two, "absent"),
            ("a new b c more d", two, "present"),
            ("a new b c d", two, "partly"),
            ("a old b c more d", two, "partly"),
            ("a new b c other d", two, "misfit"),
            ("a", chain, "absent"),
            ("b", chain, "partly"),
            ("c", chain, "present"),
        ];
        for (source, hunks, expected) in cases {
            assert_eq!(answer(source, hunks), expected, "{source} with {hunks}");
        }
    }
}
