//! Imports a quilt series whole. Each entry keeps its name, its options and, if it can, its bytes.

use super::fit::{Fit, Parsed};
use super::input::Series;
use super::paths::{self, Mapping};
use super::piece::Piece;
use super::{Importer, Outcome, explain, parse, svn, twins};
use crate::catalog::stack::Entry;
use crate::patch::diff::Diff;
use crate::patch::presence::{self, Presence};
use crate::patch::series;
use crate::patch::tree::Changes;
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
                self.put(&name, bytes);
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
            let placed = twins::check(&diff, &self.tree)?;
            let is_plain = !placed.is_moved
                && placed.doubts.is_empty()
                && !self.is_misread(entry, &piece, &diff);
            let settled = match presence::of(&self.tree, &diff)? {
                Presence::Present => Some((Outcome::Upstream, Changes::new())),
                Presence::Absent(changes) if is_plain => Some((Outcome::Imported, changes)),
                Presence::Partly(rest) if is_plain => Some((Outcome::PartlyUpstream, rest)),
                Presence::Unclear(failure) | Presence::Misfit(failure) if entry.reverse => {
                    return Err(explain::failure(&failure));
                }
                _ => None,
            };
            if let Some((outcome, changes)) = settled {
                self.report(name, &piece, outcome);
                if outcome == Outcome::Imported && diff.files.iter().any(|file| file.head.binary) {
                    *line = as_plain;
                    return self.rewrite_later(name, diff.header, changes);
                }
                self.tree.record(&changes);
                self.put(name, piece.text);
                return Ok(());
            }
        }
        let outcome = self.mend_entry(entry, piece.clone())?;
        if outcome == Outcome::Imported {
            *line = as_plain;
            return Ok(());
        }
        // With a file in it that is no patch, even `bump` could not read the stack.
        self.report(name, &piece, outcome).stored = is_readable;
        match is_readable {
            true => self.put(name, piece.text),
            false => *line = None,
        }
        Ok(())
    }

    /// Whether quilt would pass over a change that the entry names, or apply a diff that it quotes.
    fn is_misread(&self, entry: &Entry, piece: &Piece, as_quilt_reads: &Diff) -> bool {
        let Ok(commits) = parse(piece.clone()) else { return false };
        let mapping = Mapping::plain(entry.strip);
        let mut omissions = commits.iter().flat_map(|commit| &commit.omissions);
        let files = commits.iter().map(|commit| commit.sketches.files.len());
        files.sum::<usize>() != as_quilt_reads.files.len()
            || commits.iter().any(|commit| !commit.piece.doubts.is_empty())
            || commits.iter().any(|commit| commit.piece.layers.contains(&svn::PROPERTIES))
            || omissions.any(|omission| omission.matters(&mapping, &self.source, &self.tree))
    }

    /// Adds an entry that quilt could not push as it is, written for `-p1`, unless it has nothing to
    /// do: it is then upstream, or empty.
    fn mend_entry(&mut self, entry: &Entry, piece: Piece) -> Result<Outcome> {
        if entry.reverse {
            refuse!("it is to be applied backwards, and is damaged, incomplete or fits several places"; "{}", explain::WHOLE);
        }
        let (reported, mut idle) = (self.reports.len(), Outcome::Empty);
        let (mut notes, pieces) = (Vec::new(), piece.peel().hint(explain::WHOLE)?);
        for piece in pieces {
            let parsed = Parsed::new(piece)?;
            let (files, said) = (&parsed.sketches.files, Mapping::plain(entry.strip));
            let as_said = paths::require_inside(files)
                .and_then(|()| parsed.fit_as(&said, &self.source, &self.tree));
            match as_said.or_else(|_| parsed.fit(&mut self.source, &self.tree))? {
                Fit::Exact(it) | Fit::Rewritten(it) => {
                    self.add_rewritten(&entry.name, &parsed, it)?
                }
                Fit::Upstream => {
                    idle = Outcome::Upstream;
                    notes.push("a commit in it is already applied, and is left out".into())
                }
                Fit::Empty => notes.push("a commit in it changes no file, and is left out".into()),
            }
        }
        let mut commits = self.reports.split_off(reported).into_iter();
        let Some(mut first) = commits.next() else { return Ok(idle) };
        first.notes.extend(commits.flat_map(|commit| commit.notes).chain(notes));
        self.reports.push(first);
        Ok(Outcome::Imported)
    }
}
