//! Adds patches to a stack in memory, one after another, and at last stores them all.

use super::describe::description;
use super::fit::{Fit, Parsed};
use super::packaging::Wanted;
use super::paths::Mapping;
use super::piece::{self, Piece};
use super::recover::Recovered;
use super::{Imported, Outcome, explain, layout, one_of, thread};
use crate::catalog::{Catalog, RelPath};
use crate::patch::header::{Header, quote_diffs, without_diffstat};
use crate::patch::repo;
use crate::patch::session::Session;
use crate::patch::source::Source;
use crate::patch::tree::{Changes, Tree};
use crate::patch::writer::Writer;
use crate::refuse;
use crate::support::error::{Status, hinted};
use anyhow::{Result, anyhow};
use std::collections::BTreeMap;

/// A patch whose diff git is to write.
struct Rewrite {
    name: RelPath,
    header: Vec<u8>,
    before: Changes,
    after: Changes,
    is_doubtful: bool,
}

pub struct Importer<'a> {
    catalog: &'a Catalog,
    pub(super) source: Source<'a>,
    /// The source under the stack and the patches so far.
    pub(super) tree: Tree,
    pub(super) series: Writer,
    /// The length of the series before this import.
    old_length: usize,
    /// The files that the import adds to the stack's folder.
    added: BTreeMap<RelPath, Vec<u8>>,
    rewrites: Vec<Rewrite>,
    /// Why a person must check the import, if one must.
    doubts: Vec<String>,
    pub(super) reports: Vec<Imported>,
}

impl<'a> Importer<'a> {
    pub(super) fn new(session: &'a Session, source: Source<'a>, tree: Tree) -> Self {
        let (catalog, series) = (session.catalog, Writer::new(session.catalog, &session.stack));
        let (old_length, (added, rewrites, doubts, reports)) =
            (series.text.len(), Default::default());
        Self { catalog, source, tree, series, old_length, added, rewrites, doubts, reports }
    }

    pub(super) fn put(&mut self, name: &RelPath, bytes: Vec<u8>) {
        self.series.put(name, bytes.clone());
        self.added.insert(name.clone(), bytes);
    }

    pub(super) fn add_patches(&mut self, patches: Vec<Parsed>) -> Result<()> {
        let count = patches.len();
        let names = |patch: &Parsed| -> Vec<_> {
            let files = patch.sketches.files.iter().filter(|_| thread::is_logged(&patch.piece));
            files.flat_map(|file| Mapping::plain(1).paths(file)).collect()
        };
        let mut commits_to = BTreeMap::<_, usize>::new();
        patches.iter().flat_map(names).for_each(|path| *commits_to.entry(path).or_default() += 1);
        for (patch, number) in patches.into_iter().zip(1..) {
            let shares_file = names(&patch).iter().any(|path| commits_to[path] > 1);
            one_of(self.add(patch), number, count)?;
            // Taken in the wrong order, a revert looks applied, and what it reverts is stored.
            let report = self.reports.last().filter(|it| it.outcome == Outcome::Upstream);
            self.doubts.extend(report.filter(|_| shares_file).map(|Imported { name, .. }| {
                format!(
                    "{name} is left out as already applied, but the log may run the other way \
                     (`git format-patch` keeps the order)"
                )
            }));
        }
        Ok(())
    }

    fn add(&mut self, patch: Parsed) -> Result<()> {
        let wanted = self.wanted_of(&patch);
        if wanted == Wanted::Unclear {
            self.doubts.push(
                "the commit adds a patch file that fits this source, and is taken for a package's: \
                 that patch is laid out (to add the file itself, list the commit in a series)"
                    .into(),
            );
        }
        if wanted != Wanted::Commit {
            return self.add_carried(patch);
        }
        let subject = Header::parse(&description(&patch)).subject;
        let name = self.series.free_name(patch.piece.name.as_deref(), &subject);
        match patch.fit(&mut self.source, &self.tree)? {
            left_out @ (Fit::Upstream | Fit::Empty) => {
                let name = patch.piece.name.as_ref().and_then(|it| it.parse().ok()).unwrap_or(name);
                let outcome =
                    if let Fit::Empty = left_out { Outcome::Empty } else { Outcome::Upstream };
                self.report(&name, &patch.piece, outcome).stored = false;
                return Ok(());
            }
            Fit::Exact(Recovered { changes, notes, .. }) => {
                self.record(&changes)?;
                self.report(&name, &patch.piece, Outcome::Imported).notes = notes;
                self.put(&name, patch.piece.text);
            }
            Fit::Rewritten(recovered) => self.add_rewritten(&name, &patch, recovered)?,
        }
        self.series.push_line(name.as_str());
        Ok(())
    }

    pub(super) fn add_rewritten(
        &mut self,
        name: &RelPath,
        patch: &Parsed,
        recovered: Recovered,
    ) -> Result<()> {
        self.rewrite_later(name, description(patch), recovered.changes)?;
        self.report(name, &patch.piece, Outcome::Imported).notes = recovered.notes;
        self.rewrites.last_mut().expect("one was just added").is_doubtful =
            !recovered.doubts.is_empty();
        self.doubts.extend(recovered.doubts.iter().map(|doubt| format!("{name}: {doubt}")));
        Ok(())
    }

    pub(super) fn rewrite_later(
        &mut self,
        name: &RelPath,
        header: Vec<u8>,
        after: Changes,
    ) -> Result<()> {
        let before = self.tree.before(&after)?;
        self.record(&after)?;
        self.put(name, Vec::new());
        self.rewrites.push(Rewrite {
            name: name.clone(),
            header,
            before,
            after,
            is_doubtful: false,
        });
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
            if self.reports.iter().all(|report| report.outcome == Outcome::Empty) {
                refuse!("{} changes no file of {}", names.join(", "), self.source.label(); "there is nothing to import");
            }
            refuse!("{} is already applied: upstream or the stack has this change in {}", names.join(", "), self.source.label(); "there is nothing to import; if the patch was made backwards, swap its two sides");
        }
        let rewrites = std::mem::take(&mut self.rewrites);
        let rendered: Vec<_> = rewrites.iter().zip(render(&rewrites)?).collect();
        // The commits of one entry of a series stay apart in its one file.
        for commits in rendered.chunk_by(|one, other| one.0.name == other.0.name) {
            let text = commits.iter().flat_map(|it| it.1.clone()).collect();
            self.put(&commits[0].0.name, text);
        }
        self.disable_unused()?;
        if !self.doubts.is_empty() {
            return Err(self.lay_out()?);
        }
        self.series.commit(&self.source.tree())?;
        Ok(self.reports)
    }

    /// Puts `#` before each new patch that a build would refuse, with a doubt, so that a person
    /// can accept the others. If there are no others, the import is refused.
    fn disable_unused(&mut self) -> Result<()> {
        let effects = self.series.effects()?;
        if effects.iter().all(|(_, unused)| unused.is_some()) {
            return self.series.require_effect();
        }
        let mut lines: Vec<_> = self.series.text.split_inclusive('\n').map(String::from).collect();
        for (entry, unused) in effects {
            let Some(unused) = unused else { continue };
            lines[entry.line - 1].insert(0, '#');
            let (cause, remedy) = (unused.describe(entry.name.as_str()), unused.remedy);
            self.doubts.push(format!("{cause}; it is laid out disabled (to keep it: {remedy})"));
        }
        self.series.text = lines.concat();
        Ok(())
    }

    /// Writes the whole import where a person can correct it, and returns the error that says so.
    fn lay_out(&self) -> Result<anyhow::Error> {
        let (owner, folder) = (&self.source.recipe.source.owner, self.catalog.target_dir()?);
        let series = &self.series.text[self.old_length..];
        let path = layout::write(&folder.join("import"), owner.as_str(), series, &self.added)?;
        let error = anyhow!("a person must check this import\n  {}", self.doubts.join("\n  "));
        let hint = format!(
            "nothing was stored; check or correct what is laid out, then accept it with \
             `oxcart patch import {owner} {}`",
            shlex::try_quote(&path.to_string_lossy())?
        );
        Ok(hinted(Status::Conflict, error, hint))
    }
}

fn render(rewrites: &[Rewrite]) -> Result<Vec<Vec<u8>>> {
    if rewrites.is_empty() {
        return Ok(Vec::new());
    }
    let steps: Vec<_> = rewrites.iter().flat_map(|it| [&it.before, &it.after]).collect();
    let diffs = repo::render(&Changes::new(), &steps)?.into_iter().skip(1).step_by(2);
    let patch = |(it, diff): (&Rewrite, _)| {
        let signature = if it.is_doubtful { layout::SIGNATURE.into() } else { Vec::new() };
        [quote_diffs(&without_diffstat(&it.header)).into_owned(), diff, signature].concat()
    };
    Ok(rewrites.iter().zip(diffs).map(patch).collect())
}
