//! `patch import`: turns patches, in whatever form they arrive, into ones that quilt can push.
//!
//! ```text
//! input -> piece (text, mail) -> fit (paths) -> recover (sketch, align, rebuild, indent)
//! ```
//!
//! Nothing is written until every patch has its place.

mod align;
mod describe;
mod explain;
mod fit;
mod indent;
mod input;
mod mail;
mod paths;
mod piece;
mod rebuild;
mod recover;
mod series;
mod sketch;
mod text;

pub use input::Place;

use super::apply::{self, Fate};
use super::header::Header;
use super::series::{Session, Writer};
use super::source::Source;
use super::tree::{Changes, Tree};
use super::{repo, worktree};
use crate::catalog::{Catalog, RelPath};
use crate::refuse;
use crate::support::error::{Hint, Status, hinted};
use crate::support::files;
use anyhow::{Context, Result, anyhow};
use describe::description;
use fit::{Fit, Parsed};
use input::Input;
use piece::Piece;
use recover::Recovered;
use serde::Serialize;

/// A regular expression on bytes, compiled once, in which `^` and `$` match at each line.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::OnceLock<regex::bytes::Regex> = std::sync::OnceLock::new();
        PATTERN.get_or_init(|| $crate::patch::import::compile($source))
    }};
}
use pattern;

fn compile(source: &str) -> regex::bytes::Regex {
    let mut builder = regex::bytes::RegexBuilder::new(source);
    builder.unicode(false).multi_line(true).build().expect("the pattern is valid")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Imported,
    /// The source has the change. Only an entry of a series is stored all the same.
    Upstream,
    /// The source has some of its hunks. Only an entry of a series ends so.
    PartlyUpstream,
    /// The stack has this very entry.
    Present,
}

#[derive(Debug, Serialize)]
pub struct Imported {
    pub name: RelPath,
    pub outcome: Outcome,
    /// Whether the patch is in the stack.
    pub stored: bool,
    /// What it arrived wrapped in.
    pub layers: Vec<&'static str>,
    pub notes: Vec<String>,
}

/// A patch whose diff git is to write.
struct Rewrite {
    name: RelPath,
    header: Vec<u8>,
    before: Changes,
    after: Changes,
}

struct Importer<'a> {
    catalog: &'a Catalog,
    source: Source<'a>,
    /// The source under the stack and the patches so far.
    tree: Tree,
    series: Writer,
    rewrites: Vec<Rewrite>,
    reports: Vec<Imported>,
}

enum Work {
    Patches(Vec<Parsed>),
    Series(input::Series),
}

/// Appends the patches at `places` to the stack, all of them or none.
pub fn import(session: &Session, places: &[Place]) -> Result<Vec<Imported>> {
    let Session { fetcher, catalog, recipe, stack, .. } = session;
    worktree::require_saved(catalog, &recipe.source.owner)?;
    let diffs = apply::diffs(stack)?;
    let (mut wanted, mut work) = (apply::touched(&diffs), Vec::new());
    for place in places {
        work.push(match place.read(fetcher)? {
            Input::Text(piece) => {
                let patches = parse(piece).with_context(|| place.to_string())?;
                wanted.extend(patches.iter().flat_map(Parsed::candidates));
                Work::Patches(patches)
            }
            Input::Series(series) => {
                for patch in
                    series.entries.iter().flat_map(|(_, piece)| parse(piece.clone())).flatten()
                {
                    wanted.extend(patch.candidates());
                }
                let sound = series
                    .entries
                    .iter()
                    .flat_map(|(it, piece)| super::diff::Diff::parse(&piece.text, it.strip));
                wanted.extend(sound.flat_map(|diff| diff.paths()));
                Work::Series(series)
            }
        });
    }
    let mut source = Source::new(fetcher, catalog, recipe)?;
    source.load(&wanted)?;
    let mut tree = source.tree();
    for (patch, diff) in stack.patches.iter().zip(&diffs) {
        if let failed @ Fate::Failed(_) = apply::push(&mut tree, diff)? {
            failed.require(stack, patch)?;
        }
    }
    let mut importer = Importer {
        catalog,
        source,
        tree,
        series: session.writer(),
        rewrites: Vec::new(),
        reports: Vec::new(),
    };
    for (place, work) in places.iter().zip(work) {
        match work {
            Work::Patches(patches) => {
                importer.add_patches(patches).with_context(|| place.to_string())?
            }
            Work::Series(series) => importer.add_series(&place.to_string(), series)?,
        }
    }
    importer.finish()
}

fn parse(piece: Piece) -> Result<Vec<Parsed>> {
    let pieces = piece.peel().hint(explain::WHOLE)?;
    let count = pieces.len();
    pieces
        .into_iter()
        .zip(1..)
        .map(|(piece, number)| one_of(Parsed::new(piece), number, count))
        .collect()
}

/// Says which patch of several an error is about.
fn one_of<T>(result: Result<T>, number: usize, count: usize) -> Result<T> {
    if count == 1 { result } else { result.with_context(|| format!("patch {number} of {count}")) }
}

impl Importer<'_> {
    fn add_patches(&mut self, patches: Vec<Parsed>) -> Result<()> {
        let count = patches.len();
        patches
            .into_iter()
            .zip(1..)
            .try_for_each(|(patch, number)| one_of(self.add(patch), number, count))
    }

    /// A source may have patch files of its own, so a patch that adds one need not be packaging.
    fn is_packaging(&mut self, patch: &Parsed) -> bool {
        if patch.carried.is_empty() {
            return false;
        }
        !paths::is_at_home(&patch.sketches.files, &self.source)
            || patch.fit(&mut self.source, &self.tree).is_err()
    }

    fn add(&mut self, patch: Parsed) -> Result<()> {
        if self.is_packaging(&patch) {
            let (source, tree) = (&self.source, &self.tree);
            let is_ours = |it: &Parsed| paths::changes_source(&it.sketches.files, source, tree);
            let carried = patch.carried.into_iter().collect::<Result<Vec<_>>>();
            let mut carried = carried.context("the patch inside this packaging commit")?;
            for bare in carried.iter_mut().filter(|it| it.sketches.header.is_empty()) {
                bare.sketches.header.clone_from(&patch.sketches.header);
            }
            let has_ours = carried.iter().any(is_ours);
            let is_foreign = |it: &Parsed| {
                has_ours && !is_ours(it) && it.sketches.files.iter().any(|it| it.head.old.is_some())
            };
            let (foreign, ours): (Vec<_>, _) = carried.into_iter().partition(is_foreign);
            for name in foreign.iter().filter_map(|it| it.piece.name.as_ref()) {
                crate::support::progress::warn(format!(
                    "{name} is for another project, and is left out"
                ));
            }
            return self.add_patches(ours);
        }
        let subject = Header::parse(&description(&patch)).subject;
        let name = self.series.free_name(patch.piece.name.as_deref(), &subject);
        match patch.fit(&mut self.source, &self.tree)? {
            Fit::Upstream => {
                let name = patch.piece.name.as_ref().and_then(|it| it.parse().ok()).unwrap_or(name);
                self.report(&name, &patch.piece, Outcome::Upstream, Vec::new());
                return Ok(());
            }
            Fit::Exact(changes, _) | Fit::Rewritten(Recovered { changes, .. })
                if changes.is_empty() =>
            {
                refuse!("it changes nothing, or only whitespace that it has lost"; "{}", explain::WHOLE)
            }
            Fit::Exact(changes, notes) => {
                self.tree.record(&changes);
                self.report(&name, &patch.piece, Outcome::Imported, notes);
                self.series.put(&name, patch.piece.text);
            }
            Fit::Rewritten(recovered) => self.add_rewritten(&name, &patch, recovered)?,
        }
        self.series.push_line(name.as_str());
        Ok(())
    }

    fn add_rewritten(
        &mut self,
        name: &RelPath,
        patch: &Parsed,
        recovered: Recovered,
    ) -> Result<()> {
        self.rewrite_later(name, description(patch), recovered.changes)?;
        if recovered.doubts.is_empty() {
            self.report(name, &patch.piece, Outcome::Imported, recovered.notes);
            return Ok(());
        }
        let (owner, draft) =
            (&self.source.recipe.source.owner, self.rewrites.split_off(self.rewrites.len() - 1));
        // The person may have begun on an earlier draft.
        let folder = self.catalog.target_dir()?.join("import");
        let text = render(&draft)?.concat();
        let paths = (1..).map(|copy| {
            if copy == 1 { folder.join(name) } else { folder.join(copy.to_string()).join(name) }
        });
        let path = { paths }
            .find(|path| std::fs::read(path).map_or(true, |old| old == text))
            .unwrap_or_default();
        files::write_atomic(&path, text)?;
        let hint = format!(
            "the change is laid out in {0}; put its `+` lines right, then run `oxcart patch import {owner} {0}`",
            path.display()
        );
        Err(hinted(
            Status::Conflict,
            anyhow!("a person must check it\n  {}", recovered.doubts.join("\n  ")),
            hint,
        ))
    }

    fn rewrite_later(&mut self, name: &RelPath, header: Vec<u8>, after: Changes) -> Result<()> {
        let before = after
            .keys()
            .map(|path| Ok((path.clone(), self.tree.get(path)?)))
            .collect::<Result<_>>()?;
        self.tree.record(&after);
        self.series.put(name, Vec::new());
        self.rewrites.push(Rewrite { name: name.clone(), header, before, after });
        Ok(())
    }

    fn report(&mut self, name: &RelPath, piece: &Piece, outcome: Outcome, notes: Vec<String>) {
        let mut layers = piece.layers.clone();
        layers.retain(|layer| *layer != piece::SEVERAL);
        layers.dedup();
        self.reports.push(Imported { name: name.clone(), outcome, stored: false, layers, notes });
    }

    fn finish(mut self) -> Result<Vec<Imported>> {
        let rendered: Vec<_> = self.rewrites.iter().zip(render(&self.rewrites)?).collect();
        // The commits of one entry of a series stay apart in its one file.
        for commits in rendered.chunk_by(|one, other| one.0.name == other.0.name) {
            self.series
                .put(&commits[0].0.name, commits.iter().flat_map(|it| it.1.clone()).collect());
        }
        let mut reports = self.reports;
        reports.iter_mut().for_each(|it| {
            it.stored = it.outcome != Outcome::Upstream || self.series.is_new(&it.name)
        });
        if !reports.is_empty() && reports.iter().all(|report| !report.stored) {
            let names: Vec<_> = reports.iter().map(|report| report.name.as_str()).collect();
            refuse!("{} is already applied: upstream or the stack has this change in {}", names.join(", "), self.source.label(); "there is nothing to import; if the patch was made backwards, swap its two sides");
        }
        self.series.commit()?;
        Ok(reports)
    }
}

fn render(rewrites: &[Rewrite]) -> Result<Vec<Vec<u8>>> {
    if rewrites.is_empty() {
        return Ok(Vec::new());
    }
    let steps: Vec<_> = rewrites.iter().flat_map(|it| [&it.before, &it.after]).collect();
    let diffs = repo::render(&Changes::new(), &steps)?.into_iter().skip(1).step_by(2);
    Ok(rewrites.iter().zip(diffs).map(|(it, diff)| repo::with_header(&it.header, &diff)).collect())
}
