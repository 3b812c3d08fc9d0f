//! Imports a quilt series whole. Each entry keeps its name, its options and, if it can, its bytes.

use super::fit::{Fit, Parsed};
use super::input::Series;
use super::paths::{self, Mapping};
use super::piece::Piece;
use super::recover::Recovered;
use super::{Importer, Outcome, explain};
use crate::catalog::stack::Entry;
use crate::patch::diff::{Diff, FileDiff};
use crate::patch::series::without_options;
use crate::patch::tree::{Changes, Tree};
use crate::refuse;
use crate::support::error::Hint;
use anyhow::{Context, Result};

impl Importer<'_> {
    pub(super) fn add_series(&mut self, place: &str, series: Series) -> Result<()> {
        let mut lines: Vec<_> = series.text.lines().map(|line| Some(line.to_owned())).collect();
        let count = series.entries.len();
        for (entry, piece) in series.entries {
            let line = &mut lines[entry.line - 1];
            let added = self.add_entry(&entry, piece, line);
            added.with_context(|| format!("{place}:{}: {}", entry.line, entry.name))?;
        }
        if count > 0 && lines.iter().filter(|line| line.is_none()).count() == count {
            return Ok(());
        }
        lines.iter().flatten().for_each(|line| self.series.push_line(line));
        for (name, bytes) in series.disabled {
            if !self.series.is_taken(&name) {
                self.series.put(&name, bytes);
            }
        }
        Ok(())
    }

    /// Adds one entry, and changes its `line` of the series if that no longer holds.
    fn add_entry(&mut self, entry: &Entry, piece: Piece, line: &mut Option<String>) -> Result<()> {
        let name = &entry.name;
        if self.series.lists(name) && self.series.holds(name, &piece.text) {
            *line = None;
            self.report(name, &piece, Outcome::Present, Vec::new());
            return Ok(());
        }
        if self.series.is_taken(name) && !self.series.holds(name, &piece.text) {
            refuse!("the stack has another file of this name"; "rename one of the two, or remove the stack's with `oxcart patch drop`");
        }
        let parsed = Diff::parse(&piece.text, entry.strip).ok();
        let parsed = parsed.filter(|diff| !diff.files.is_empty() || piece.text.is_empty());
        if let Some(diff) = parsed.map(|diff| if entry.reverse { diff.reversed() } else { diff }) {
            let settled = match self.tree.attempt(&diff)? {
                Ok(changes) if diff.files.iter().any(|file| file.head.binary) => {
                    *line = line.as_ref().map(|line| without_options(entry, line));
                    self.report(name, &piece, Outcome::Imported, Vec::new());
                    self.rewrite_later(name, diff.header, changes)?;
                    return Ok(());
                }
                Ok(changes) => Ok((Outcome::Imported, changes)),
                Err(_) if self.tree.has(&diff)? => Ok((Outcome::Upstream, Changes::new())),
                Err(failure) => remainder(&self.tree, &diff)?
                    .map(|it| (Outcome::PartlyUpstream, it))
                    .ok_or(failure),
            };
            match settled {
                Ok((outcome, changes)) => {
                    self.tree.record(&changes);
                    self.report(name, &piece, outcome, Vec::new());
                    self.series.put(name, piece.text);
                    return Ok(());
                }
                Err(failure) if entry.reverse => return Err(explain::failure(&failure)),
                Err(_) => {}
            }
        }
        if self.mend_entry(entry, piece)? {
            *line = line.as_ref().map(|line| without_options(entry, line));
        }
        Ok(())
    }

    /// Adds an entry that quilt could not push as it is, and says whether it was rewritten for `-p1`.
    fn mend_entry(&mut self, entry: &Entry, piece: Piece) -> Result<bool> {
        if entry.reverse {
            refuse!("it is damaged, and is to be applied backwards"; "{}", explain::WHOLE);
        }
        let (bytes, reported) = (piece.text.clone(), self.reports.len());
        let (mut notes, pieces) = (Vec::new(), piece.peel().hint(explain::WHOLE)?);
        for piece in pieces {
            let parsed = Parsed::new(piece)?;
            let (files, said) = (&parsed.sketches.files, Mapping::plain(entry.strip));
            let as_said =
                paths::require_inside(files).and_then(|()| parsed.fit_as(&said, &self.tree));
            match as_said.or_else(|_| parsed.fit(&mut self.source, &self.tree))? {
                Fit::Exact(changes, notes) => {
                    self.add_rewritten(
                        &entry.name,
                        &parsed,
                        Recovered { changes, notes, ..Recovered::default() },
                    )?;
                }
                Fit::Rewritten(recovered) => self.add_rewritten(&entry.name, &parsed, recovered)?,
                Fit::Upstream => {
                    notes.push("a commit in it is already applied, and is left out".into())
                }
            }
        }
        let mut commits = self.reports.split_off(reported).into_iter();
        if let Some(mut first) = commits.next() {
            first.notes.extend(commits.flat_map(|commit| commit.notes).chain(notes));
            self.reports.push(first);
            return Ok(true);
        }
        self.report(&entry.name, &Piece::default(), Outcome::Upstream, Vec::new());
        self.series.put(&entry.name, bytes);
        Ok(false)
    }
}

/// What is left of `diff` to do, if each of its hunks either applies or is in `tree` already.
fn remainder(tree: &Tree, diff: &Diff) -> Result<Option<Changes>> {
    let (mut tree, mut all, mut is_partly_there) = (tree.clone(), Changes::new(), false);
    let alone = |file: &FileDiff| -> Vec<FileDiff> {
        match file.hunks.len() {
            2.. if file.head.moved.is_none() => file
                .hunks
                .iter()
                .map(|it| FileDiff { hunks: vec![it.clone()], ..file.clone() })
                .collect(),
            _ => vec![file.clone()],
        }
    };
    for file in diff.files.iter().flat_map(alone) {
        let part = Diff { files: vec![file], ..Diff::default() };
        match tree.attempt(&part)? {
            Ok(changes) => {
                tree.record(&changes);
                all.extend(changes);
            }
            Err(_) if tree.has(&part)? => is_partly_there = true,
            Err(_) => return Ok(None),
        }
    }
    Ok(is_partly_there.then_some(all))
}
