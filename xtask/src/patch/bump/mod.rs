//! Moves a recipe and its patch stack to another version.
//!
//! The stack is carried in memory, on only the files that it touches. The catalog changes once,
//! after the last conflict is settled, and can be restored until the bump has ended.

mod carry;
mod chain;
mod commit;
mod desk;
mod file;
mod fuzz;
mod memory;
mod merge;
mod nesting;
mod origins;
mod output;
mod recipe;
mod report;
mod review;
mod scent;
mod sources;
mod stale;
mod state;
mod text;

pub use carry::EXACT;
pub use fuzz::{Fuzzed, place_with_fuzz};
pub use memory::EARLIER_RECIPES;
pub use report::{Outcome, PatchReport, Problem, Report};

use super::diff::Diff;
use super::{import, rewrite, under_way, unused};
use crate::catalog::{Catalog, Name, Recipe, Version};
use crate::fetch::Fetcher;
use crate::refuse;
use crate::store::Lock;
use crate::support::digest::Digest;
use crate::support::error::{Status, hinted};
use crate::support::files;
use anyhow::{Result, anyhow};
use chain::{Parsed, Step};
use desk::Desk;
use memory::Memory;
use recipe::Pinned;
use sources::Sources;
use state::{Decisions, Journal, State};
use std::path::PathBuf;

/// How a person settles the conflict that a bump stopped at.
pub enum Answer {
    /// As the work tree has it.
    Resolved,
    Fix,
    Skip,
}

pub struct Bumper<'a> {
    pub fetcher: &'a Fetcher,
    pub catalog: &'a Catalog,
}

/// The stack, carried as far as the decisions so far allow.
struct Attempt<'a> {
    recipe: &'a Recipe,
    /// The old version's stack, and the one that the new version has already.
    stacks: [&'a Parsed; 2],
    sources: &'a Sources,
    steps: Vec<Step<'a>>,
    /// The rewritten recipe.
    text: String,
    report: Report,
}

impl Bumper<'_> {
    pub fn dry_run(&self, name: &str, version: Version, source: Option<&str>) -> Result<Report> {
        let state = self.plan(name, version, source, false)?;
        self.attempt(&state, &Decisions::default(), |attempt| Ok(attempt.report))
    }

    pub fn start(&self, name: &str, version: Version, source: Option<&str>) -> Result<Report> {
        let owner = &self.catalog.recipe(name)?.source.owner;
        let (_lock, catalog) = self.lock(owner)?;
        let this = Bumper { catalog: &catalog, ..*self };
        under_way::forbid(&catalog, owner)?;
        super::worktree::require_saved(&catalog, owner)?;
        let state = this.plan(name, version, source, true)?;
        // This is what a bump that was killed as it ended has left.
        Desk::require_no_work_aside(&state)?;
        files::remove(&state.dir)?;
        this.advance(state)
    }

    pub fn resume(&self, name: Option<&str>, answer: Answer) -> Result<Report> {
        let (_lock, mut state) = self.reopen(name)?;
        let catalog = Catalog::load(self.catalog.dir())?;
        let this = Bumper { catalog: &catalog, ..*self };
        let desk = Desk::of(&catalog, &state)?;
        Desk::require_no_work_aside(&state)?;
        // After a kill, no conflict may be on show; an answer must not go to one that nobody saw.
        if let Some(waiting) =
            state.waiting.as_ref().filter(|_| desk.repo.dir.join(".git").exists())
        {
            let diff = match answer {
                Answer::Skip => Vec::new(),
                Answer::Resolved => this.vet(&state, waiting.key, desk.resolution(waiting)?)?,
                Answer::Fix if desk.is_untouched(waiting)? => this.fix(&state, waiting.key)?,
                Answer::Fix => {
                    refuse!("{} has changes that --fix would lose", desk.repo.dir.display(); "finish there, and run `oxcart bump --continue`")
                }
            };
            desk.require_no_other_work(&state)?;
            if matches!(answer, Answer::Skip) {
                desk.save_draft(&catalog, &state)?;
            }
            state.decide(waiting.key, &diff)?;
        } else {
            desk.require_no_other_work(&state)?;
            desk.keep_commits(&catalog, &state)?;
            desk.clear(&mut state)?;
        }
        this.advance(state)
    }

    /// Returns the recipe whose bump it was.
    pub fn abort(&self, name: Option<&str>) -> Result<Name> {
        let (_lock, mut state) = self.reopen(name)?;
        let desk = Desk::of(self.catalog, &state)?;
        desk.require_no_other_work(&state)?;
        desk.save_draft(self.catalog, &state)?;
        desk.keep_commits(self.catalog, &state)?;
        state.keep_decisions(self.catalog, &[])?;
        desk.hand_back(&mut state)?;
        state.end()?;
        Ok(state.recipe)
    }

    /// Keeps other commands off the stack, and reads the catalog as the last of them left it.
    fn lock(&self, owner: &Name) -> Result<(Lock, Catalog)> {
        let lock =
            rewrite::lock(&self.fetcher.store, self.catalog, self.catalog.recipe(owner.as_str())?)?;
        Ok((lock, Catalog::load(self.catalog.dir())?))
    }

    /// The bump that is under way, with the catalog as it was before.
    fn reopen(&self, name: Option<&str>) -> Result<(Lock, State)> {
        let mut names = under_way::recipes(self.catalog)?;
        names.retain(|other| name.is_none_or(|name| name == other.as_str()));
        let owner = match &names[..] {
            [owner] => owner,
            [] => refuse!("no bump is under way"; "start one with `oxcart bump RECIPE VERSION`"),
            several => {
                let names = several.iter().map(Name::as_str).collect::<Vec<_>>().join(", ");
                refuse!("several bumps are under way: {names}"; "name the recipe too, as in `oxcart bump {} --continue`", several[0])
            }
        };
        let (lock, catalog) = self.lock(owner)?;
        let mut state = State::load(&catalog, owner)?;
        commit::undo(&catalog, &mut state)?;
        Ok((lock, state))
    }

    fn memory(&self, name: &Name, version: &Version) -> PathBuf {
        Memory::file(&self.fetcher.store, self.catalog, name, version)
    }

    fn plan(&self, name: &str, to: Version, source: Option<&str>, thorough: bool) -> Result<State> {
        let recipe = self.catalog.recipe(name)?;
        let owner = &recipe.source.owner;
        if *owner != recipe.name {
            refuse!("{name} is built from the source of {owner}"; "run `oxcart bump {owner} {to}`");
        }
        if recipe.pin().is_none() {
            refuse!("the source of {name} is a folder of the catalog"; "edit that folder, and `version` in {}", recipe.document.path);
        }
        let known = match to == recipe.version {
            true => Some(recipe.document.text.clone()),
            false => Memory::load(self.memory(owner, &to)).recipe,
        };
        let finder = origins::Finder { fetcher: self.fetcher, recipe, version: &to };
        let found = finder.find(source, known.and_then(|text| Pinned::of(&text).ok()), thorough)?;
        State::new(self.catalog, owner.clone(), [recipe.version.clone(), to], found)
    }

    /// Carries the stack, and shows `then` the result.
    fn attempt<T>(
        &self,
        state: &State,
        decisions: &Decisions,
        then: impl FnOnce(Attempt) -> Result<T>,
    ) -> Result<T> {
        let (catalog, name) = (self.catalog, &state.recipe);
        let recipe = catalog.recipe(name.as_str())?;
        let Some(old) = recipe.pin().filter(|_| recipe.version == state.from) else {
            refuse!("{} no longer has the version {} that the bump started from", recipe.document.path, state.from; "undo that edit, or run `oxcart bump --abort`");
        };
        let stack = Parsed::new(catalog.stack(recipe)?)?;
        let existing = Parsed::new(
            catalog.listed_stack(&Recipe { version: state.to.clone(), ..recipe.clone() })?,
        )?;
        let licenses =
            review::license_files(catalog, state).into_iter().map(|file| file.as_str().into());
        let in_both = licenses.chain(existing.diffs.iter().flat_map(Diff::paths));
        let in_new = decisions.diffs().flat_map(Diff::paths);
        let pins = [old, &state.pinned.pin(name, &state.to)];
        let sources =
            Sources::read(self.fetcher, pins, &stack.diffs, [in_both.collect(), in_new.collect()])?;
        for patch in &stack.stack.patches {
            import::require_complete(&stack.stack, patch, |path| sources.new_excerpt.has(path))?;
        }
        let rules = carry::Rules {
            sources: Some(&sources),
            versions: stale::Versions::new(name, &state.from, &state.to),
        };
        let memory = Memory::load(self.memory(name, &state.to));
        let steps = chain::run(&rules, &sources, [&stack, &existing], &memory, decisions)?;
        let text = recipe::rewrite(&recipe.document.text, &state.to, &state.pinned, memory.recipe)?;
        let report = Report {
            recipe: name.clone(),
            from: state.from.clone(),
            to: state.to.clone(),
            pin: state.pinned.redacted(),
            origin: state.origin.clone(),
            patches: steps.iter().map(Step::report).collect(),
            licenses: review::licenses(catalog, state, &sources)?,
            notes: review::notes(catalog, state, &sources, &rules.versions, &text),
            stop: None,
        };
        then(Attempt {
            recipe,
            stacks: [&stack, &existing],
            sources: &sources,
            steps,
            text,
            report,
        })
    }

    /// The diff of the fix that was offered for the patch with this `key`.
    fn fix(&self, state: &State, key: Digest) -> Result<Vec<u8>> {
        self.attempt(state, &state.decisions()?, |attempt| {
            let step = attempt.steps.iter().find(|step| Decisions::key(step.patch) == key);
            let Some(step) = step.filter(|step| step.carried.fixable) else {
                refuse!("there is no fix for all of this conflict"; "resolve it by hand, and run `oxcart bump --continue`");
            };
            output::diff_of(&step.before, &step.carried.changes.fixed)
        })
    }

    /// Refuses a resolution that breaks what nests, that no build would use, or that no patch can
    /// hold. The conflict would be laid out again over the last.
    fn vet(&self, state: &State, key: Digest, resolution: Vec<u8>) -> Result<Vec<u8>> {
        let unfit = |why: anyhow::Error| {
            let hint = "your work is still in the tree; undo that part of it, and run `oxcart bump --continue`";
            hinted(Status::Conflict, why.context("a patch cannot hold this resolution"), hint)
        };
        let diff = Diff::parse(&resolution, 1).map_err(unfit)?;
        self.attempt(state, &state.decisions()?.with(key, diff.clone()), |attempt| {
            for step in attempt.steps.iter().filter(|step| Decisions::key(step.patch) == key) {
                let changes = step.before.attempt(&diff)?;
                step.require_nesting(&changes.map_err(|failure| unfit(anyhow!("{failure}")))?)?;
                // A resolution that changes nothing drops the patch.
                let unused = unused::of(&diff, &attempt.stacks[0].stack.scopes);
                if let Some(unused) = unused.filter(|_| !diff.files.is_empty()) {
                    let (name, skip) = (&step.patch.entry.name, "run `oxcart bump --skip`");
                    return Err(unused.error(Status::Conflict, name.as_str(), skip));
                }
            }
            Ok(resolution)
        })
    }

    /// Goes on to the next conflict, or to the end.
    fn advance(&self, mut state: State) -> Result<Report> {
        self.attempt(&state.clone(), &state.decisions()?, |mut attempt| {
            let desk = Desk::of(self.catalog, &state)?;
            state.save()?;
            desk.take_over(self.catalog, &mut state)?;
            let Some(index) = attempt.steps.iter().position(Step::is_open) else {
                return self.finish(state, &desk, attempt);
            };
            if !state.tree_is_filled {
                let pin = state.pinned.pin(&state.recipe, &state.to);
                desk.fill(self.fetcher, &pin, attempt.sources, &attempt.recipe.source.selection)?;
            }
            let step = &attempt.steps[index];
            state.waiting = Some(desk.show(&attempt.steps[..index], step)?);
            state.tree_is_filled = true;
            state.save()?;
            attempt.report.stop =
                Some(report::Stop { patch: step.patch.entry.name.clone(), tree: desk.repo.dir });
            Ok(attempt.report)
        })
    }

    fn finish(&self, mut state: State, desk: &Desk, attempt: Attempt) -> Result<Report> {
        let Attempt { recipe, stacks, steps, text, mut report, .. } = attempt;
        let dirs =
            [&state.from, &state.to].map(|version| Catalog::stack_dir(&state.recipe, version));
        let [from, to] = [0, 1].map(|which| self.catalog.dir().join(&dirs[which]));
        let mut edits = output::edits(&steps, stacks, [&from, &to])?;
        if from.exists() && !to.join("series").exists() {
            // Even an empty series shows that the old stack was not left behind by mistake.
            edits.entry("series".into()).or_insert(Some(Vec::new()));
        }
        super::quilt::make_pushable(&mut edits, &to, &attempt.sources.new)?;
        let backup = commit::backup_for(self.catalog, &dirs[1], &edits);
        report.notes.extend(
            backup.iter().map(|backup| format!("what {} held before is in {backup}", dirs[1])),
        );
        let Pinned { file, debian, url, .. } = &state.pinned;
        if debian.is_none() && url.is_none() {
            report.notes.push(format!("no origin is known to hold {file}; on another machine, give --mirror a folder that has it"));
        }
        let recipe_before = recipe.document.text.clone();
        let heir = |step: &Step| {
            let bytes = edits.get::<std::path::Path>(step.patch.entry.name.as_ref())?.as_ref()?;
            Some((Digest::of(&step.patch.bytes), Digest::of(bytes)))
        };
        let left_behind = steps.iter().filter(|step| !step.is_kept());
        let memory = Memory {
            recipe: Some(recipe_before.clone()),
            heirs: steps.iter().filter_map(heir).collect(),
            left_behind: left_behind.map(|step| Digest::of(&step.patch.bytes)).collect(),
        };
        memory.save(self.memory(&state.recipe, &state.from))?;
        desk.keep_commits(self.catalog, &state)?;
        Desk::keep_commits_aside(self.catalog, &state)?;
        // A patch that was edited in the middle of the bump has left its resolution behind.
        let keys = Vec::from_iter(steps.iter().map(|step| Decisions::key(step.patch)));
        state.keep_decisions(self.catalog, &keys)?;
        commit::write(
            self.catalog,
            &mut state,
            &edits,
            Journal { recipe_before, recipe_after: text, backup },
        )?;
        desk.clear(&mut state)?;
        state.end()?;
        Ok(report)
    }
}
