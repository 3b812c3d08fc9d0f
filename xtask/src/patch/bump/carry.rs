//! Carries one patch from the old tree to the new one, and gives its outcome.

use super::file::{Carrier, Findings, Forms, Originals, Subject, Unmerged};
use super::report::{Outcome, Problem, shown};
use super::sources::Sources;
use super::stale::Versions;
use crate::patch::diff::{Diff, FileDiff, Move};
use crate::patch::lines;
use crate::patch::presence::{self, Presence};
use crate::patch::tree::{Cause, Changes, Tree};
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::Path;

/// The usual reason for `clean`.
pub const EXACT: &str = "applies exactly";
const PRESENT: &str = "the new version has this change; dropped";
/// A patch that shrinks to less than one part in this many is a remnant.
const REMNANT: usize = 4;

#[derive(Clone)]
pub struct Carried {
    pub outcome: Outcome,
    pub reason: String,
    pub problems: Vec<Problem>,
    pub changes: Forms<Changes>,
    /// Whether `changes.fixed` settles every problem.
    pub fixable: bool,
    /// For a file of several commits that were merged one by one, what each does now.
    pub commits: Vec<Changes>,
    pub unmerged: Unmerged,
    pub originals: Originals,
}

impl Carried {
    pub fn settled(outcome: Outcome, reason: impl Into<String>, merged: Changes) -> Self {
        let changes = Forms { merged, ..Forms::default() };
        let (problems, commits, unmerged, originals) = Default::default();
        Self {
            outcome,
            reason: reason.into(),
            problems,
            changes,
            fixable: false,
            commits,
            unmerged,
            originals,
        }
    }

    pub fn conflict(problems: Vec<Problem>, changes: Forms<Changes>, fixable: bool) -> Self {
        let more = match problems.len() - 1 {
            0 => String::new(),
            more => format!(" (and {more} more)"),
        };
        let reason = format!("{}: {}{more}", problems[0].place, problems[0].cause);
        Self {
            problems,
            changes,
            fixable,
            ..Self::settled(Outcome::Conflict, reason, Changes::new())
        }
    }
}

pub struct Rules<'a> {
    /// The two archives, in which moved code is looked for. An import has none.
    pub sources: Option<&'a Sources>,
    pub versions: Versions,
}

/// The commits of a patch file, each with its description.
pub fn commits(diff: &Diff) -> Vec<Diff> {
    let groups = diff.files.chunk_by(|_, next| {
        !lines::of(&next.lead).into_iter().any(crate::patch::header::opens_commit)
    });
    let commit = |(index, files): (usize, &[FileDiff])| Diff {
        header: if index == 0 { diff.header.clone() } else { files[0].lead.clone() },
        files: files.to_vec(),
        trailer: Vec::new(),
    };
    groups.enumerate().map(commit).collect()
}

impl Rules<'_> {
    /// Pushes `diff` on `old`, and finds what it would do to `new`.
    pub fn carry(&self, diff: &Diff, old: &mut Tree, new: &Tree) -> Result<Carried> {
        let mut before = old.clone();
        let undone = match presence::of(old, diff)? {
            // If the old version has the change already, undoing it gives the base.
            Presence::Present => old.attempt(&diff.reversed())?.ok(),
            Presence::Absent(changes) => {
                old.record(&changes);
                Some(Changes::new())
            }
            Presence::Partly(rest) => {
                old.record(&rest);
                None
            }
            Presence::Unclear(_) => {
                // The patches after it expect the text as quilt would leave it.
                old.record(&old.attempt(diff)?.unwrap_or_default());
                None
            }
            Presence::Misfit(_) => None,
        };
        let Some(undone) = undone else {
            return without_base(diff, new, "fits the new version, unlike the old");
        };
        before.record(&undone);
        let whole = self.commit(diff, &before, new)?;
        let commits = commits(diff);
        if commits.len() < 2 || matches!(whole.outcome, Outcome::Clean | Outcome::Upstream) {
            return Ok(whole);
        }
        Ok(self.one_by_one(&commits, before, new)?.unwrap_or(whole))
    }

    /// Carries each commit alone, unless one of them conflicts.
    fn one_by_one(&self, commits: &[Diff], mut old: Tree, new: &Tree) -> Result<Option<Carried>> {
        let (mut new, mut parts) = (new.clone(), Vec::new());
        for commit in commits {
            let carried = self.carry(commit, &mut old, &new)?;
            if carried.outcome == Outcome::Conflict {
                return Ok(None);
            }
            new.record(&carried.changes.merged);
            parts.push(carried.changes.merged);
        }
        let dropped = parts.iter().filter(|part| part.is_empty()).count();
        let outcome = if dropped == parts.len() { Outcome::Upstream } else { Outcome::Merged };
        let reason = format!("upstream has {dropped} of its {} commits", parts.len());
        let all = parts.iter().flat_map(Changes::clone).collect();
        Ok(Some(Carried { commits: parts, ..Carried::settled(outcome, reason, all) }))
    }

    /// Merges what `diff` does to `old` into `new`. Neither tree is changed.
    pub fn commit(&self, diff: &Diff, old: &Tree, new: &Tree) -> Result<Carried> {
        let Ok(effect) = old.attempt(diff)? else {
            return without_base(diff, new, EXACT);
        };
        let (changes, mut found) = self.files(diff, &effect, old, new)?;
        let originals = std::mem::take(&mut found.originals);
        Ok(Carried { originals, ..Self::conclude(diff, changes, found, new)? })
    }

    /// The outcome of a commit, from what was found in its files.
    fn conclude(
        diff: &Diff,
        changes: Forms<Changes>,
        mut found: Findings,
        new: &Tree,
    ) -> Result<Carried> {
        let only_upstream = found.upstream > 0 && found.rest.is_empty();
        if found.problems.is_empty() && only_upstream {
            return Ok(Carried::settled(Outcome::Upstream, PRESENT, Changes::new()));
        }
        found.problems.append(&mut found.gone);
        let is_remnant = found.upstream > 0 && found.left * REMNANT < found.left + found.upstream;
        let share = format!("{} of its {} lines", found.upstream, found.left + found.upstream);
        if !found.problems.is_empty() {
            let mut carried = Carried::conflict(found.problems, changes, !found.unfixable);
            if found.upstream > found.left && found.left > 0 {
                carried.reason +=
                    &format!("; upstream has {share}, and may have the rest in another form");
            }
            return Ok(Carried { unmerged: found.unmerged, ..carried });
        }
        if is_remnant {
            found.rest.truncate(3);
            for problem in &mut found.rest {
                problem.cause = format!("only a remnant is left: upstream has {share}");
                problem.fix = vec!["(drop the patch)".to_owned()];
            }
            return Ok(Carried::conflict(
                found.rest,
                Forms { fixed: Changes::new(), ..changes },
                true,
            ));
        }
        // A patch's edits belong together. The rest of it is sure to fit a part that upstream took
        // letter for letter, but not one that upstream wrote in its own way.
        if !found.reworked.is_empty() {
            for problem in &mut found.reworked {
                problem.cause = format!("upstream has {share}, but these in another form");
                problem.fix = vec!["(leave these lines out, and keep the rest)".to_owned()];
            }
            return Ok(Carried::conflict(found.reworked, changes, true));
        }
        if presence::applies(new, diff)?.is_some_and(|exact| exact == changes.merged) {
            return Ok(Carried::settled(Outcome::Clean, EXACT, changes.merged));
        }
        if changes.merged.is_empty() {
            let problem = Problem::new(diff.files[0].path(), None, "its blank lines have no place");
            return Ok(Carried::conflict(vec![problem], changes, true));
        }
        let partly = (found.upstream > 0).then(|| format!("upstream has {share}"));
        let notes: Vec<_> = partly.into_iter().chain(found.notes).take(2).collect();
        let reason =
            if notes.is_empty() { "only its context changed".to_owned() } else { notes.join("; ") };
        Ok(Carried::settled(Outcome::Merged, reason, changes.merged))
    }

    /// Carries `effect`, which `diff` has on `old`, file by file.
    fn files(
        &self,
        diff: &Diff,
        effect: &Changes,
        old: &Tree,
        new: &Tree,
    ) -> Result<(Forms<Changes>, Findings)> {
        let found = Findings::default();
        let mut carrier = Carrier { sources: self.sources, versions: &self.versions, found };
        let renames = diff.files.iter().filter(|file| file.head.moved == Some(Move::Rename));
        let renames: Vec<(&Path, &Path)> = renames
            .filter_map(|file| file.old.as_deref().zip(file.new.as_deref()))
            .filter(|(from, to)| effect.get(*from) == Some(&None) && effect.contains_key(*to))
            // In a chain of renames, a name that is taken again only gets other content.
            .filter(|(_, to)| old.get(to).is_ok_and(|file| file.is_none()))
            .collect();
        let left: BTreeSet<_> = renames.iter().map(|(from, _)| *from).collect();
        let mut changes = Forms::<Changes>::default();
        let mut set = |path: &Path, file: Forms<_>| {
            let now = new.get(path)?;
            let Forms { merged, marked, fixed } = &mut changes;
            for (changes, file) in
                [(merged, file.merged), (marked, file.marked), (fixed, file.fixed)]
            {
                changes.extend((file != now).then(|| (path.to_owned(), file)));
            }
            Ok::<_, anyhow::Error>(())
        };
        for (written, patched) in effect.iter().filter(|(path, _)| !left.contains(path.as_path())) {
            let renamed_from = renames.iter().find(|(_, to)| to == written).map(|(from, _)| *from);
            let old_path = renamed_from.unwrap_or(written);
            let mut path = old_path;
            if new.get(path)?.is_none() {
                let moved = self.sources.map(|it| it.renamed(path)).transpose()?.flatten();
                path = match moved {
                    _ if new.get(written)?.is_some() => written,
                    Some(moved) => {
                        let note = format!("{} moved to {}", path.display(), moved.display());
                        carrier.found.notes.insert(note);
                        moved
                    }
                    None => path,
                };
            }
            let (base, upstream) = (old.get(old_path)?, new.get(path)?);
            let subject = Subject { old_path, path, base, patched: patched.clone(), upstream };
            let file = carrier.carry(&subject);
            if renamed_from.is_some() && path != written {
                let found = &mut carrier.found;
                found.left += 1;
                found.rest.push(Problem::new(path, None, "is renamed"));
                if new.get(written)?.is_some() {
                    found.problems.push(Problem::new(
                        written,
                        None,
                        "upstream has another file of this name",
                    ));
                    found.unfixable = true;
                }
                let sides = found.unmerged.remove(path);
                found.unmerged.extend(sides.map(|sides| (written.clone(), sides)));
                set(path, Forms::default())?;
                path = written;
            }
            set(path, file)?;
        }
        leave_out_blocked(new, &mut changes, &mut carrier.found)?;
        Ok((changes, carrier.found))
    }
}

/// Makes a problem of each file that `changes` would put where `new` has no room for one.
fn leave_out_blocked(new: &Tree, changes: &mut Forms<Changes>, found: &mut Findings) -> Result<()> {
    let mut after = new.clone();
    after.record(&changes.merged);
    for (path, _) in changes.merged.clone().into_iter().filter(|(_, file)| file.is_some()) {
        let Some(why) = after.draft().obstacle(&path)? else { continue };
        found.problems.push(Problem::new(&path, None, format!("in the new version, it {why}")));
        found.unfixable = true;
        for form in [&mut changes.merged, &mut changes.marked, &mut changes.fixed] {
            form.remove(&path);
        }
    }
    Ok(())
}

/// The fate of a patch for which there is no old text to merge from.
pub fn without_base(diff: &Diff, new: &Tree, if_it_applies: &str) -> Result<Carried> {
    let (mut draft, mut problems) = (new.draft(), Vec::new());
    match presence::of(new, diff)? {
        Presence::Absent(changes) => {
            return Ok(Carried::settled(Outcome::Clean, if_it_applies, changes));
        }
        Presence::Present => {
            return Ok(Carried::settled(Outcome::Upstream, PRESENT, Changes::new()));
        }
        Presence::Partly(rest) => {
            let mut problem = Problem::new(diff.files[0].path(), None, "upstream has some hunks");
            problem.fix = vec!["(keep the other hunks)".to_owned()];
            let forms = Forms { merged: rest.clone(), marked: rest.clone(), fixed: rest };
            return Ok(Carried::conflict(vec![problem], forms, true));
        }
        Presence::Unclear(failure) => {
            problems.push(Problem::new(&failure.path, None, failure.to_string()));
        }
        Presence::Misfit(_) => {}
    }
    for file in &diff.files {
        let Err(cause) = draft.apply(file)? else { continue };
        let why = "the patch does not apply here, and has no older text to be merged from";
        let mut problem = Problem::new(file.path(), None, why);
        if let Cause::Hunk(index, _) = cause {
            let hunk = &file.hunks[index];
            problem.patch = [shown("-", &hunk.before()), shown("+", &hunk.after())].concat();
        }
        problems.push(problem);
    }
    let merged = draft.finish()?;
    Ok(Carried::conflict(
        problems,
        Forms { marked: merged.clone(), merged, fixed: Changes::new() },
        false,
    ))
}
