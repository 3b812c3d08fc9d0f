//! Carries a whole stack, in memory. Nothing here writes a file.

use super::carry::{self, Carried, Rules};
use super::file::Forms;
use super::memory::Memory;
use super::nesting;
use super::report::{Outcome, PatchReport, Problem};
use super::sources::Sources;
use super::state::Decisions;
use crate::catalog::Stack;
use crate::catalog::stack::Patch;
use crate::patch::diff::Diff;
use crate::patch::header::without_diffstat;
use crate::patch::presence::{self, Presence};
use crate::patch::tree::{Changes, Tree};
use crate::patch::{apply, unused};
use crate::support::digest::Digest;
use crate::support::error::{Status, hinted};
use anyhow::{Result, anyhow};

/// A stack with its patches parsed.
#[derive(Default)]
pub struct Parsed {
    pub stack: Stack,
    pub diffs: Vec<Diff>,
}

impl Parsed {
    pub fn new(stack: Stack) -> Result<Self> {
        Ok(Self { diffs: apply::diffs(&stack)?, stack })
    }

    fn patches(&self) -> impl Iterator<Item = (&Patch, &Diff)> {
        self.stack.patches.iter().zip(&self.diffs)
    }

    pub fn find(&self, patch: &Patch) -> Option<(&Patch, &Diff)> {
        self.patches().find(|(other, _)| other.entry.name == patch.entry.name)
    }
}

pub struct Step<'a> {
    pub patch: &'a Patch,
    pub diff: &'a Diff,
    /// The new version, with the patches before this one.
    pub before: Tree,
    pub carried: Carried,
    pub skipped: bool,
    /// A patch whose bytes do just what this one must do now.
    pub verbatim: Option<&'a Patch>,
}

impl Step<'_> {
    pub fn is_open(&self) -> bool {
        self.carried.outcome == Outcome::Conflict && !self.skipped
    }

    pub fn is_kept(&self) -> bool {
        matches!(self.carried.outcome, Outcome::Clean | Outcome::Merged)
    }

    /// Refuses `changes` that a person made in place of this patch's, if they leave half of a pair.
    pub fn require_nesting(&self, changes: &Changes) -> Result<()> {
        for (path, result) in changes {
            // A file that the patch creates has no earlier text to show how it should be read.
            let (Some(upstream), Some(result)) = (self.before.get(path)?, result) else { continue };
            let [base, patched] = self.carried.originals.get(path).cloned().unwrap_or_default();
            let texts = [&base, &patched, &upstream, result].map(|file| &file.bytes[..]);
            if let Some(broken) = nesting::check(path, texts).filter(|_| !result.bytes.contains(&0))
            {
                let place = Problem::new(path, Some(broken.line), "").place;
                let hint = "mend it in the tree, and run `oxcart bump --continue`; if the text is \
                    right as it is, --skip saves it as a file for `oxcart patch import`";
                return Err(hinted(Status::Conflict, anyhow!("{place}: {}", broken.cause), hint));
            }
        }
        Ok(())
    }

    pub fn report(&self) -> PatchReport {
        PatchReport {
            name: self.patch.entry.name.clone(),
            outcome: self.carried.outcome,
            reason: self.carried.reason.clone(),
            skipped: self.skipped,
            fixable: self.carried.fixable,
            conflicts: self.carried.problems.clone(),
        }
    }
}

/// The fate of each patch of `stack`. Past an open conflict, it is a forecast.
///
/// `existing` is the stack that the new version has already, if it was the recipe's before. Its
/// patches that `stack` lacks keep their places, if a bump left them behind.
pub fn run<'a>(
    rules: &Rules,
    sources: &Sources,
    stacks @ [stack, existing]: [&'a Parsed; 2],
    memory: &Memory,
    decisions: &Decisions,
) -> Result<Vec<Step<'a>>> {
    let mut order: Vec<_> = stack.patches().collect();
    let mut next = 0;
    for (patch, diff) in existing.patches() {
        let known = order.iter().position(|(other, _)| other.entry.name == patch.entry.name);
        if known.is_none() {
            order.insert(next, (patch, diff));
        }
        next = known.unwrap_or(next) + 1;
    }
    let (mut old, mut new) = (sources.old.clone(), sources.new.clone());
    let (mut steps, kept) = (Vec::new(), format!("kept from {}", existing.stack.path));
    for (patch, diff) in order {
        let carried = match stack.find(patch) {
            Some(_) => rules.carry(diff, &mut old, &new)?,
            None => {
                let carried = carry::without_base(diff, &new, &kept)?;
                let was_left_behind = memory.left_behind.contains(&Digest::of(&patch.bytes))
                    || matches!(presence::of(&old, diff)?, Presence::Present);
                match carried.outcome {
                    Outcome::Clean if !was_left_behind => dropped_since(patch, carried, stacks),
                    _ => carried,
                }
            }
        };
        let carried = if_used(carried, (patch, diff), &stack.stack);
        let verbatim = (carried.outcome == Outcome::Clean).then_some(patch);
        let mut step = Step { patch, diff, before: new.clone(), carried, skipped: false, verbatim };
        decide(&mut step, decisions)?;
        if let Some((twin, twin_diff)) = stack.find(patch).and(existing.find(patch))
            && unused::of(twin_diff, &stack.stack.scopes).is_none()
            && let Some(changes) = presence::applies(&new, twin_diff)?
        {
            if twin.bytes != patch.bytes && memory.descends(patch, twin) {
                // Merging it back would lose what the other version had no place for.
                step.carried = Carried::settled(Outcome::Clean, &kept, changes);
                (step.verbatim, step.skipped) = (Some(twin), false);
            } else {
                compare(&mut step, (twin, twin_diff), changes, &existing.stack);
            }
        }
        new.record(&step.carried.changes.merged);
        steps.push(step);
    }
    Ok(steps)
}

/// `carried`, unless a build would refuse the result: that is a conflict. Nor is a fix offered
/// whose result a build would refuse.
fn if_used(mut carried: Carried, (patch, diff): (&Patch, &Diff), stack: &Stack) -> Carried {
    if carried.fixable && unused::of_changes(&carried.changes.fixed, &stack.scopes).is_some() {
        carried.fixable = false;
        carried.problems.iter_mut().for_each(|problem| problem.fix.clear());
    }
    let unused = match carried.outcome {
        Outcome::Clean => unused::of(diff, &stack.scopes),
        Outcome::Merged => unused::of_changes(&carried.changes.merged, &stack.scopes),
        Outcome::Upstream | Outcome::Conflict => None,
    };
    let Some(unused) = unused else { return carried };
    let cause = format!("{}; {}, or drop it with --skip", unused.describe("it"), unused.remedy);
    for_review(carried, patch.entry.name.to_string(), cause)
}

/// A conflict that leaves the patch applied in the work tree.
fn for_review(carried: Carried, place: String, cause: String) -> Carried {
    let changes = Forms { marked: carried.changes.merged.clone(), ..carried.changes };
    let problems = vec![Problem { place, cause, ..Problem::default() }];
    Carried { originals: carried.originals, ..Carried::conflict(problems, changes, false) }
}

/// The conflict for a patch that only the new version's stack has, and that no bump is known to
/// have left behind. The user may have dropped it, or may keep it for this version alone.
fn dropped_since(patch: &Patch, carried: Carried, [stack, existing]: [&Parsed; 2]) -> Carried {
    let cause = format!(
        "{} lacks this patch, so it may have been dropped: --skip drops it here too, and \
         --continue keeps it",
        stack.stack.path
    );
    for_review(carried, apply::place(&existing.stack, patch), cause)
}

/// Settles a conflict as a person did, if one has, and that still applies.
fn decide(step: &mut Step, decisions: &Decisions) -> Result<()> {
    let Some(diff) = decisions.of(step.patch) else { return Ok(()) };
    if diff.files.is_empty() {
        step.carried = Carried::settled(Outcome::Conflict, "skipped; dropped", Changes::new());
        step.skipped = true;
    } else if let Ok(changes) = step.before.attempt(diff)? {
        let as_it_was =
            presence::applies(&step.before, step.diff)?.is_some_and(|exact| exact == changes);
        step.verbatim = as_it_was.then_some(step.patch);
        let originals = std::mem::take(&mut step.carried.originals);
        step.carried =
            Carried { originals, ..Carried::settled(Outcome::Merged, "resolved by hand", changes) };
    }
    Ok(())
}

/// Makes use of the patch of the same name in the new version's `existing` stack.
fn compare<'a>(step: &mut Step<'a>, twin: (&'a Patch, &Diff), changes: Changes, existing: &Stack) {
    let carried = &mut step.carried;
    if carried.outcome == Outcome::Conflict && !step.skipped {
        // It may lack what was added since, so a person must choose it.
        carried.problems.iter_mut().for_each(|problem| problem.fix.clear());
        let place = format!("{}:{}", existing.path, twin.0.entry.line);
        carried.problems[0].fix = vec![format!("(take this version's earlier patch, of {place})")];
        (carried.changes.fixed, carried.fixable) = (changes, true);
    } else if changes == carried.changes.merged
        && without_diffstat(&twin.1.header) == without_diffstat(&step.diff.header)
    {
        step.verbatim = Some(twin.0);
    } else if changes != carried.changes.merged {
        carried.reason += "; it replaces this version's earlier patch, which differs";
    }
}
