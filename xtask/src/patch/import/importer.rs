//! Adds patches to a stack in memory, one after another, and at last stores them all.

use super::describe::description;
use super::fit::{Fit, Parsed};
use super::piece::{self, Piece};
use super::recover::Recovered;
use super::{Imported, Outcome, explain, one_of, paths};
use crate::catalog::{Catalog, RelPath};
use crate::patch::header::{Header, quote_diffs, without_diffstat};
use crate::patch::repo;
use crate::patch::session::Session;
use crate::patch::source::Source;
use crate::patch::tree::{Changes, Tree};
use crate::patch::writer::Writer;
use crate::refuse;
use crate::support::error::{Status, hinted};
use crate::support::{files, progress};
use anyhow::{Context, Result, anyhow};
use std::path::PathBuf;

/// A patch whose diff git is to write.
struct Rewrite {
    name: RelPath,
    header: Vec<u8>,
    before: Changes,
    after: Changes,
}

pub struct Importer<'a> {
    catalog: &'a Catalog,
    pub(super) source: Source<'a>,
    /// The source under the stack and the patches so far.
    pub(super) tree: Tree,
    pub(super) series: Writer,
    rewrites: Vec<Rewrite>,
    pub(super) reports: Vec<Imported>,
}

impl<'a> Importer<'a> {
    pub(super) fn new(session: &'a Session, source: Source<'a>, tree: Tree) -> Self {
        let (catalog, series) = (session.catalog, Writer::new(session.catalog, &session.stack));
        Self { catalog, source, tree, series, rewrites: Vec::new(), reports: Vec::new() }
    }

    pub(super) fn add_patches(&mut self, patches: Vec<Parsed>) -> Result<()> {
        let count = patches.len();
        let add = |(patch, number)| one_of(self.add(patch), number, count);
        patches.into_iter().zip(1..).try_for_each(add)
    }

    fn add(&mut self, patch: Parsed) -> Result<()> {
        if self.is_packaging(&patch) {
            return self.add_carried(patch);
        }
        let subject = Header::parse(&description(&patch)).subject;
        let name = self.series.free_name(patch.piece.name.as_deref(), &subject);
        match patch.fit(&mut self.source, &self.tree)? {
            Fit::Upstream => {
                let name = patch.piece.name.as_ref().and_then(|it| it.parse().ok()).unwrap_or(name);
                self.report(&name, &patch.piece, Outcome::Upstream).stored = false;
                return Ok(());
            }
            Fit::Exact(Recovered { changes, notes, .. }) => {
                self.record(&changes)?;
                self.report(&name, &patch.piece, Outcome::Imported).notes = notes;
                self.series.put(&name, patch.piece.text);
            }
            Fit::Rewritten(recovered) => self.add_rewritten(&name, &patch, recovered)?,
        }
        self.series.push_line(name.as_str());
        Ok(())
    }

    /// A source may have patch files of its own, so a patch that adds one need not be packaging.
    fn is_packaging(&mut self, patch: &Parsed) -> bool {
        !patch.carried.is_empty()
            && (!paths::is_at_home(&patch.sketches.files, &self.source)
                || patch.fit(&mut self.source, &self.tree).is_err())
    }

    /// Adds the patches that a packaging commit holds for this source.
    fn add_carried(&mut self, commit: Parsed) -> Result<()> {
        let is_ours =
            |it: &Parsed| paths::changes_source(&it.sketches.files, &self.source, &self.tree);
        let carried = commit.carried.into_iter().collect::<Result<Vec<_>>>();
        let mut carried = carried.context("the patch inside this packaging commit")?;
        for bare in carried.iter_mut().filter(|it| it.sketches.header.is_empty()) {
            bare.sketches.header.clone_from(&commit.sketches.header);
        }
        let has_ours = carried.iter().any(is_ours);
        let is_foreign = |it: &Parsed| {
            has_ours && !is_ours(it) && it.sketches.files.iter().any(|it| it.head.old.is_some())
        };
        let (foreign, ours): (Vec<_>, _) = carried.into_iter().partition(is_foreign);
        for name in foreign.iter().filter_map(|it| it.piece.name.as_ref()) {
            progress::warn(format!("{name} is for another project, and is left out"));
        }
        self.add_patches(ours)
    }

    pub(super) fn add_rewritten(
        &mut self,
        name: &RelPath,
        patch: &Parsed,
        recovered: Recovered,
    ) -> Result<()> {
        self.rewrite_later(name, description(patch), recovered.changes)?;
        if recovered.doubts.is_empty() {
            self.report(name, &patch.piece, Outcome::Imported).notes = recovered.notes;
            return Ok(());
        }
        let (owner, draft) = (&self.source.recipe.source.owner, self.write_draft(name)?);
        let error = anyhow!("a person must check it\n  {}", recovered.doubts.join("\n  "));
        let hint = format!(
            "the change is laid out in {0}; put its `+` lines right, then run `oxcart patch import {owner} {0}`",
            draft.display()
        );
        Err(hinted(Status::Conflict, error, hint))
    }

    /// Lays the last patch out for a person, beside any earlier draft that they may have begun on.
    fn write_draft(&self, name: &RelPath) -> Result<PathBuf> {
        let text = render(&self.rewrites[self.rewrites.len() - 1..])?.concat();
        let folder = self.catalog.target_dir()?.join("import");
        let (mut path, mut copy) = (folder.join(name), 1);
        while std::fs::read(&path).is_ok_and(|old| old != text) {
            copy += 1;
            path = folder.join(copy.to_string()).join(name);
        }
        files::write_atomic(&path, text).map(|()| path)
    }

    pub(super) fn rewrite_later(
        &mut self,
        name: &RelPath,
        header: Vec<u8>,
        after: Changes,
    ) -> Result<()> {
        let before = self.tree.before(&after)?;
        self.record(&after)?;
        self.series.put(name, Vec::new());
        self.rewrites.push(Rewrite { name: name.clone(), header, before, after });
        Ok(())
    }

    fn record(&mut self, changes: &Changes) -> Result<()> {
        if changes.is_empty() {
            refuse!("it changes nothing, or only whitespace that it has lost"; "{}", explain::WHOLE);
        }
        self.tree.record(changes);
        Ok(())
    }

    /// Reports a patch as stored, with no notes.
    pub(super) fn report(
        &mut self,
        name: &RelPath,
        piece: &Piece,
        outcome: Outcome,
    ) -> &mut Imported {
        let (name, mut layers) = (name.clone(), piece.layers.clone());
        layers.retain(|layer| *layer != piece::SEVERAL);
        layers.dedup();
        self.reports.push(Imported { name, outcome, stored: true, layers, notes: Vec::new() });
        self.reports.last_mut().expect("one was just added")
    }

    /// Appends the patches to the stack, all of them or none.
    pub fn store(mut self) -> Result<Vec<Imported>> {
        if !self.reports.is_empty() && self.reports.iter().all(|report| !report.stored) {
            let names: Vec<_> = self.reports.iter().map(|report| report.name.as_str()).collect();
            refuse!("{} is already applied: upstream or the stack has this change in {}", names.join(", "), self.source.label(); "there is nothing to import; if the patch was made backwards, swap its two sides");
        }
        let rendered: Vec<_> = self.rewrites.iter().zip(render(&self.rewrites)?).collect();
        // The commits of one entry of a series stay apart in its one file.
        for commits in rendered.chunk_by(|one, other| one.0.name == other.0.name) {
            let text = commits.iter().flat_map(|it| it.1.clone()).collect();
            self.series.put(&commits[0].0.name, text);
        }
        self.series.commit(&self.source.tree())?;
        Ok(self.reports)
    }
}

fn render(rewrites: &[Rewrite]) -> Result<Vec<Vec<u8>>> {
    if rewrites.is_empty() {
        return Ok(Vec::new());
    }
    let steps: Vec<_> = rewrites.iter().flat_map(|it| [&it.before, &it.after]).collect();
    let diffs = repo::render(&Changes::new(), &steps)?.into_iter().skip(1).step_by(2);
    let patch = |(it, diff): (&Rewrite, _)| {
        [quote_diffs(&without_diffstat(&it.header)).into_owned(), diff].concat()
    };
    Ok(rewrites.iter().zip(diffs).map(patch).collect())
}
