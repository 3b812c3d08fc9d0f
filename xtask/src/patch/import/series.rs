//! Imports a quilt series whole. Each entry keeps its name, its options and, if it can, its bytes.

use super::fit::{Fit, Parsed};
use super::input::Series;
use super::paths::{self, Mapping};
use super::piece::Piece;
use super::{Importer, Outcome, explain};
use crate::catalog::stack::Entry;
use crate::patch::diff::{Diff, FileDiff};
use crate::patch::series;
use crate::patch::tree::{Changes, Tree};
use crate::refuse;
use crate::support::error::Hint;
use anyhow::{Context, Result};

impl Importer<'_> {
    pub(super) fn add_series(&mut self, place: &str, series: Series) -> Result<()> {
        let mut lines: Vec<_> = series.text.lines().map(|line| Some(line.to_owned())).collect();
        let reported = self.reports.len();
        for (entry, piece) in series.entries {
            let line = &mut lines[entry.line - 1];
            let added = self.add_entry(&entry, piece, line);
            added.with_context(|| format!("{place}:{}: {}", entry.line, entry.name))?;
        }
        let reports = &self.reports[reported..];
        if !reports.is_empty() && reports.iter().all(|it| it.outcome == Outcome::Present) {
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
            self.report(name, &piece, Outcome::Present);
            return Ok(());
        }
        if self.series.is_taken(name) && !self.series.holds(name, &piece.text) {
            refuse!("the stack has another file of this name"; "rename one of the two, or remove the stack's with `oxcart patch drop`");
        }
        let as_plain = line.as_ref().map(|line| series::line(&series::plain(entry), line));
        let parsed = Diff::parse(&piece.text, entry.strip).ok();
        let parsed = parsed.filter(|diff| !diff.files.is_empty() || piece.text.is_empty());
        let is_readable = parsed.is_some();
        if let Some(diff) = parsed.map(|diff| if entry.reverse { diff.reversed() } else { diff }) {
            let settled = match self.tree.attempt(&diff)? {
                Ok(changes) if diff.files.iter().any(|file| file.head.binary) => {
                    *line = as_plain;
                    self.report(name, &piece, Outcome::Imported);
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
                    self.report(name, &piece, outcome);
                    self.series.put(name, piece.text);
                    return Ok(());
                }
                Err(failure) if entry.reverse => return Err(explain::failure(&failure)),
                Err(_) => {}
            }
        }
        if self.mend_entry(entry, piece.clone())? {
            *line = as_plain;
            return Ok(());
        }
        // With a file in it that is no patch, even `bump` could not read the stack.
        self.report(name, &piece, Outcome::Upstream).stored = is_readable;
        match is_readable {
            true => self.series.put(name, piece.text),
            false => *line = None,
        }
        Ok(())
    }

    /// Adds an entry that quilt could not push as it is, written for `-p1`, unless upstream has it all.
    /// Says whether it did.
    fn mend_entry(&mut self, entry: &Entry, piece: Piece) -> Result<bool> {
        if entry.reverse {
            refuse!("it is damaged, and is to be applied backwards"; "{}", explain::WHOLE);
        }
        let reported = self.reports.len();
        let (mut notes, pieces) = (Vec::new(), piece.peel().hint(explain::WHOLE)?);
        for piece in pieces {
            let parsed = Parsed::new(piece)?;
            let (files, said) = (&parsed.sketches.files, Mapping::plain(entry.strip));
            let as_said =
                paths::require_inside(files).and_then(|()| parsed.fit_as(&said, &self.tree));
            match as_said.or_else(|_| parsed.fit(&mut self.source, &self.tree))? {
                Fit::Exact(it) | Fit::Rewritten(it) => {
                    self.add_rewritten(&entry.name, &parsed, it)?
                }
                Fit::Upstream => {
                    notes.push("a commit in it is already applied, and is left out".into())
                }
            }
        }
        let mut commits = self.reports.split_off(reported).into_iter();
        let Some(mut first) = commits.next() else { return Ok(false) };
        first.notes.extend(commits.flat_map(|commit| commit.notes).chain(notes));
        self.reports.push(first);
        Ok(true)
    }
}

/// What is left of `diff` to do, if each of its hunks either applies or is in `tree` already.
fn remainder(tree: &Tree, diff: &Diff) -> Result<Option<Changes>> {
    let (mut tree, mut all, mut is_partly_there) = (tree.clone(), Changes::new(), false);
    let alone = |file: &FileDiff| -> Vec<FileDiff> {
        if file.hunks.len() < 2 || file.head.moved.is_some() {
            return vec![file.clone()];
        }
        let bare =
            FileDiff { lead: Vec::new(), text: Vec::new(), hunks: Vec::new(), ..file.clone() };
        file.hunks.iter().map(|it| FileDiff { hunks: vec![it.clone()], ..bare.clone() }).collect()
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
