//! Settles one patch against the source: as it is, recovered, already there, or refused.

use super::explain::{self, WHOLE};
use super::paths::{self, Mapping};
use super::piece::Piece;
use super::portable::is_portable;
use super::recover::{self, Fits, Recovered};
use super::sketch::{self, Sketches};
use super::{mail, pattern, text};
use crate::patch::diff::{Diff, Kind};
use crate::patch::source::Source;
use crate::patch::tree::{Cause, Changes, Tree};
use crate::patch::{lines, place};
use crate::refuse;
use crate::support::error::Hint;
use anyhow::Result;
use bstr::ByteSlice;

#[derive(Debug)]
pub enum Fit {
    /// The text is a patch to store as it is.
    Exact(Recovered),
    /// The diff is to be written anew.
    Rewritten(Recovered),
    /// The source has the change already.
    Upstream,
}

/// A piece, read both as a sound patch and as a damaged one.
pub struct Parsed {
    pub piece: Piece,
    pub sketches: Sketches,
    sound: Option<Diff>,
    pub carried: Vec<Result<Parsed>>,
}

impl Parsed {
    pub fn new(mut piece: Piece) -> Result<Self> {
        let sketches = Sketches::parse(&piece.text).hint(WHOLE)?;
        if sketches.files.is_empty() {
            if pattern!(r"^@@@ |^diff --(cc|combined) ").is_match(&piece.text) {
                refuse!("it is a merge's combined diff, which no tool applies"; "take the diff against one parent: `git show --first-parent`");
            }
            if text::mentions_diff(&piece.text) {
                refuse!("its diff is too damaged to read"; "{WHOLE}");
            }
            refuse!("it holds no diff"; "give a unified or context diff, a mail that holds one, or a quilt series");
        }
        let is_whole = |diff: &Diff| {
            let between = diff.files.iter().map(|file| &file.lead).chain([&diff.trailer]);
            !between.into_iter().any(|text| sketch::overflows(text.lines()))
                && diff.files.len() == sketches.files.len()
                && !recover::looks_collapsed(&sketches)
        };
        let sound = Diff::parse_unnamed(&piece.text).ok().filter(is_whole);
        let carried = std::mem::take(&mut piece.carried).into_iter().map(Self::new).collect();
        Ok(Self { piece, sketches, sound, carried })
    }

    /// Every path that this patch, or one that it carries, could mean.
    pub fn candidates(&self) -> Vec<std::path::PathBuf> {
        let carried = self.carried.iter().flatten().flat_map(Self::candidates);
        paths::candidates(&self.sketches.files).chain(carried).collect()
    }

    /// What the patch does to `tree`.
    pub fn fit(&self, source: &mut Source, tree: &Tree) -> Result<Fit> {
        let files = &self.sketches.files;
        paths::require_inside(files)?;
        let usual = paths::usual(files, source);
        let mappings = paths::mappings(files, source, tree);
        let in_subfolders = mappings.iter().filter(|it| !it.folder.as_os_str().is_empty());
        let wanted: Vec<_> =
            in_subfolders.flat_map(|it| files.iter().flat_map(|file| it.paths(file))).collect();
        if !wanted.is_empty() {
            source.load(&wanted.into_iter().collect())?;
        }
        let tried = mappings.iter().map(|mapping| (mapping, self.fit_as(mapping, tree)));
        let (mut fitting, failed): (Vec<_>, Vec<_>) = tried.partition(|(_, fit)| fit.is_ok());
        if let [(one, _), (other, _), ..] = fitting[..]
            && *one != usual
        {
            let [one, other] = [one, other].map(|it| it.paths(&files[0]).pop().unwrap_or_default());
            refuse!("it is ambiguous: it fits both {} and {}", one.display(), other.display(); "write the whole path in its `---` and `+++` lines");
        }
        fitting.truncate(1);
        // Under an unusual mapping, a `meson.build` of another project would seem to be ours.
        let is_credible = |it: &Mapping| {
            *it == usual
                || it.paths(&files[0]).iter().any(|path| path.iter().count() > 1)
                    && mappings.len() == 1
        };
        match fitting.pop().or(failed.into_iter().find(|(mapping, _)| is_credible(mapping))) {
            Some((_, fit)) => fit,
            None => paths::foreign(files, source),
        }
    }

    /// What the patch does to `tree`, if its names mean what `mapping` says.
    pub fn fit_as(&self, mapping: &Mapping, tree: &Tree) -> Result<Fit> {
        let mut sketches = self.sketches.clone();
        mapping.name(&mut sketches.files).hint("give every file of the patch the same prefix")?;
        let mut notes = Vec::from_iter(self.shortfall()?);
        if let Some(mut diff) = self.sound.clone() {
            mapping.name(&mut diff.files)?;
            let undoing = diff.reversed();
            match (tree.attempt(&diff)?, tree.attempt(&undoing)?) {
                // A change that is there may fit a second place that looks the same.
                (Ok(_), Ok(_)) if drift(&undoing, tree)? < drift(&diff, tree)? => {
                    return Ok(Fit::Upstream);
                }
                (Ok(changes), _) => {
                    notes.extend(cautions(&diff, tree, &changes)?);
                    let is_exact = self.piece.is_intact()
                        && *mapping == Mapping::plain(1)
                        && is_portable(&diff);
                    let recovered = Recovered { changes, notes, doubts: Vec::new() };
                    return Ok(if is_exact {
                        Fit::Exact(recovered)
                    } else {
                        Fit::Rewritten(recovered)
                    });
                }
                (Err(_), Ok(_)) => return Ok(Fit::Upstream),
                (Err(failure), _) if matches!(failure.cause, Cause::Other(_)) => {
                    return Err(explain::failure(&failure));
                }
                _ => {}
            }
        }
        let (forwards, backwards) =
            (loose_drift(&sketches, tree, false)?, loose_drift(&sketches, tree, true)?);
        if backwards.is_some_and(|backwards| forwards.is_none_or(|forwards| backwards < forwards)) {
            return Ok(Fit::Upstream);
        }
        let mut recovered = recover::recover(&sketches, tree)?;
        notes.push("its context was recovered from the source".into());
        recovered.notes.splice(..0, notes);
        Ok(Fit::Rewritten(recovered))
    }

    /// Refuses a patch that was cut between two hunks. One that still has git's signature was
    /// trimmed on purpose, and gets a note.
    fn shortfall(&self) -> Result<Option<String>> {
        let Some(shortfall) = explain::shortfall(&self.sketches) else { return Ok(None) };
        let is_signed = pattern!(r"^-- ?\n\S").is_match(&self.piece.text);
        if !is_signed || self.piece.layers.contains(&mail::QUOTES) {
            refuse!("it is truncated: {shortfall}"; "{WHOLE}; if it was trimmed on purpose, delete its diffstat");
        }
        Ok(Some(shortfall))
    }
}

/// How many lines, in all, the hunks of a sound patch lie from where they say.
fn drift(diff: &Diff, tree: &Tree) -> Result<usize> {
    let mut total = 0;
    for file in &diff.files {
        let content = tree.draft().subject(file)?.1.unwrap_or_default().bytes;
        let places = place::all(&lines::of(&content), &file.hunks).unwrap_or_default();
        total += file
            .hunks
            .iter()
            .zip(places)
            .map(|(hunk, at)| hunk.old.index().abs_diff(at))
            .sum::<usize>();
    }
    Ok(total)
}

/// The same for a damaged patch, or for its undoing; none, if a hunk fits nowhere.
fn loose_drift(patch: &Sketches, tree: &Tree, backwards: bool) -> Result<Option<usize>> {
    let mut total = 0;
    for (file, hunks) in patch.files.iter().zip(&patch.hunks) {
        let file = if backwards { &file.reversed() } else { file };
        let content = tree.draft().subject(file)?.1;
        if content.is_some() != file.old.is_some() || file.head.opaque {
            return Ok(None);
        }
        let content = content.unwrap_or_default().bytes;
        for (hunk, found) in hunks.iter().zip(Fits::find(&content, hunks, backwards).readings) {
            let said = if backwards { hunk.new } else { hunk.old }.index();
            let Some(nearest) = found.all.iter().map(|it| it.at.abs_diff(said)).min() else {
                return Ok(None);
            };
            total += nearest;
        }
    }
    Ok(Some(total))
}

/// What may be wrong with a patch that applies.
fn cautions(diff: &Diff, tree: &Tree, changes: &Changes) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    for file in &diff.files {
        let content = tree.draft().subject(file)?.1.unwrap_or_default().bytes;
        if let (Some((old, new)), Some(Some(result))) = (&file.head.blobs, changes.get(file.path()))
            && recover::is_blob(&content, old)
            && !recover::is_blob(&result.bytes, new)
        {
            notes.push(recover::differs_from_index(file));
        }
        let lines = lines::of(&content);
        let places = place::all(&lines, &file.hunks).unwrap_or_default();
        for ((hunk, at), number) in file.hunks.iter().zip(places).zip(1..) {
            let before = hunk.before();
            let is_anchored = hunk.lines.iter().any(|line| line.kind != Kind::Added);
            if at != hunk.old.index()
                && is_anchored
                && lines.windows(before.len()).filter(|it| *it == before).count() > 1
            {
                let path = file.path().display();
                notes.push(format!(
                    "hunk {number} of {path} fits several places; it went to the nearest, line {}",
                    at + 1
                ));
            }
        }
    }
    Ok(notes)
}
