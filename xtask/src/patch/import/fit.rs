//! Settles one patch against the source: as it is, recovered, already there, or refused.

use super::diffstat::{self, Extent};
use super::explain::{self, WHOLE};
use super::omitted::{self, Omission};
use super::paths::{self, Mapping};
use super::piece::Piece;
use super::portable::is_portable;
use super::recover::{self, Recovered};
use super::sketch::{self, Sketches};
use super::{choose, indent, layout, pattern, text, twins};
use crate::patch::bump::{Fuzzed, place_with_fuzz};
use crate::patch::diff::Diff;
use crate::patch::presence::{self, Presence, is_blob};
use crate::patch::source::Source;
use crate::patch::tree::{Cause, Changes, Tree};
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
    /// The commit changes no file of the source.
    Empty,
}

impl Fit {
    fn with_doubts(self, doubts: Vec<String>) -> Result<Self> {
        match self {
            fit if doubts.is_empty() => Ok(fit),
            Self::Exact(mut it) | Self::Rewritten(mut it) => {
                it.doubts.splice(..0, doubts);
                Ok(Self::Rewritten(it))
            }
            Self::Upstream => {
                refuse!("what it holds is already applied, but that may not be all\n  {}", doubts.join("\n  "); "{WHOLE}")
            }
            Self::Empty => {
                refuse!("{}", doubts.join("\n  "); "get a patch that holds the change, or make it with `oxcart patch edit`")
            }
        }
    }
}

/// A piece, read both as a sound patch and as a damaged one.
pub struct Parsed {
    pub piece: Piece,
    pub sketches: Sketches,
    sound: Option<Diff>,
    extent: Extent,
    pub omissions: Vec<Omission>,
    pub carried: Vec<Result<Parsed>>,
}

impl Parsed {
    pub fn new(piece: Piece) -> Result<Self> {
        let extent = diffstat::extent(&piece);
        let (mut piece, omissions) = omitted::take(piece);
        let sketches = Sketches::parse(&piece.text).map_err(|it| piece.recount(it)).hint(WHOLE)?;
        if sketches.files.is_empty() && omissions.is_empty() && !piece.is_empty_commit {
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
        Ok(Self { piece, sketches, sound, extent, omissions, carried })
    }

    /// Every path that this patch, or one that it carries, could mean.
    pub fn candidates(&self) -> Vec<std::path::PathBuf> {
        let carried = self.carried.iter().flatten().flat_map(Self::candidates);
        paths::candidates(&self.sketches.files).chain(carried).collect()
    }

    /// What the patch does to `tree`.
    pub fn fit(&self, source: &mut Source, tree: &Tree) -> Result<Fit> {
        let files = &self.sketches.files;
        if files.is_empty() {
            return self.with_reservations(Fit::Empty, &Mapping::plain(1), source, tree);
        }
        paths::require_inside(files).map_err(|error| self.piece.recount(error))?;
        let usual = paths::usual(files, source);
        let mappings = paths::mappings(files, source, tree);
        let in_subfolders = mappings.iter().filter(|it| !it.folder.as_os_str().is_empty());
        let wanted: Vec<_> =
            in_subfolders.flat_map(|it| files.iter().flat_map(|file| it.paths(file))).collect();
        if !wanted.is_empty() {
            source.load(&wanted.into_iter().collect())?;
        }
        let tried = mappings.iter().map(|mapping| (mapping, self.fit_as(mapping, source, tree)));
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
            Some((mapping, fit)) => {
                fit?.with_doubts(Vec::from_iter(paths::doubt(files, mapping, source)))
            }
            None => paths::foreign(files, source),
        }
    }

    /// What the patch does to `tree`, if its names mean what `mapping` says.
    pub fn fit_as(&self, mapping: &Mapping, source: &Source, tree: &Tree) -> Result<Fit> {
        let fit = self.place(mapping, tree).map_err(|error| self.piece.recount(error))?;
        self.with_reservations(fit, mapping, source, tree)
    }

    /// `fit`, with a doubt for each thing that the text lacks of its author's change.
    fn with_reservations(
        &self,
        fit: Fit,
        mapping: &Mapping,
        source: &Source,
        tree: &Tree,
    ) -> Result<Fit> {
        let omissions = self.omissions.iter().filter(|it| it.matters(mapping, source, tree));
        let mut doubts: Vec<_> = omissions.map(|it| it.description.clone()).collect();
        if let Extent::Cut(shortfall) = &self.extent {
            doubts
                .push(format!("it is truncated, or its end was taken off on purpose: {shortfall}"));
        }
        doubts.extend(self.piece.doubts.clone());
        if let Fit::Exact(it) | Fit::Rewritten(it) = &fit {
            doubts.extend(self.lost_tabs(tree, &it.changes)?);
        }
        fit.with_doubts(doubts)
    }

    /// A doubt for each Makefile that gains a command with no tab. Added lines have no copy in the
    /// source that would show that a terminal turned their tabs into spaces.
    fn lost_tabs(&self, tree: &Tree, changes: &Changes) -> Result<Vec<String>> {
        let mut doubts = Vec::new();
        let is_accepted = self.piece.text.ends_with(layout::SIGNATURE);
        for (path, after) in changes.iter().filter(|_| !is_accepted) {
            let [before, after] = [tree.get(path)?, after.clone()]
                .map(|file| indent::commands_without_tab(path, &file.unwrap_or_default().bytes));
            let why = "gains a command that is indented with spaces, where make needs a tab";
            doubts.extend((after > before).then(|| format!("{} {why}", path.display())));
        }
        Ok(doubts)
    }

    /// Tries the text as it is, then with its white space taken from the source, then with fuzz.
    fn place(&self, mapping: &Mapping, tree: &Tree) -> Result<Fit> {
        let (mut sketches, mut sound) = (self.sketches.clone(), self.sound.clone());
        mapping.name(&mut sketches.files).hint("give every file of the patch the same prefix")?;
        if let Some(diff) = &mut sound {
            mapping.name(&mut diff.files)?;
            if let Some(fit) = self.place_exactly(diff, *mapping == Mapping::plain(1), tree)? {
                return Ok(fit);
            }
        }
        if recover::is_present(&sketches, tree)? {
            return Ok(Fit::Upstream);
        }
        // Fuzz helps a hunk that has no place, and not a file that is missing.
        if let Some(diff) = &sound
            && tree.attempt(diff)?.is_err_and(|failure| !matches!(failure.cause, Cause::Hunk(..)))
        {
            sound = None;
        }
        match (recover::recover(&sketches, tree), sound) {
            (Ok(mut recovered), _) => {
                recovered.notes.insert(0, "its context was recovered from the source".into());
                Ok(Fit::Rewritten(recovered))
            }
            (Err(error), None) => Err(error),
            (Err(error), Some(diff)) => match place_with_fuzz(&diff, tree)? {
                Fuzzed::Placed(changes, why) => {
                    let notes = vec![format!("it needed fuzz, and is stored exact: {why}")];
                    let doubts = self.disproved(&diff, tree, &changes)?;
                    Ok(Fit::Rewritten(Recovered { changes, notes, doubts }))
                }
                Fuzzed::Upstream => Ok(Fit::Upstream),
                Fuzzed::Conflict(problems) => Err(explain::with_fuzz(&error, &problems)),
            },
        }
    }

    /// The fit of a sound patch; none, if the source lacks the very lines of a hunk.
    fn place_exactly(&self, diff: &Diff, is_p1: bool, tree: &Tree) -> Result<Option<Fit>> {
        let twins::Placed { diff, is_moved, mut doubts } = twins::check(diff, tree)?;
        let changes = match presence::of(tree, &diff)? {
            Presence::Present => return Ok(Some(Fit::Upstream)),
            Presence::Absent(changes) => changes,
            Presence::Partly(rest) => {
                doubts.push("some of its hunks are already applied, and are left out".into());
                rest
            }
            Presence::Unclear(failure) => {
                doubts.push(failure.to_string());
                tree.attempt(&diff)?.map_err(|failure| explain::failure(&failure))?
            }
            Presence::Misfit(failure) if matches!(failure.cause, Cause::Other(_)) => {
                return Err(explain::failure(&failure));
            }
            Presence::Misfit(_) => return Ok(None),
        };
        doubts.extend(self.disproved(&diff, tree, &changes)?);
        let moved = "a hunk fits several places; it went to the function that it names";
        let notes = Vec::from_iter(is_moved.then(|| moved.to_owned()));
        let keeps_bytes =
            is_p1 && !is_moved && doubts.is_empty() && self.piece.is_intact() && is_portable(&diff);
        let fit = if keeps_bytes { Fit::Exact } else { Fit::Rewritten };
        Ok(Some(fit(Recovered { changes, notes, doubts })))
    }

    /// A doubt for each file that starts as its `index` line says, and ends otherwise.
    fn disproved(&self, diff: &Diff, tree: &Tree, changes: &Changes) -> Result<Vec<String>> {
        // In a whole patch whose spaces survived, that shows only that someone edited it.
        let has_spaces = pattern!(r"^(-- $| \d+ files? changed)").is_match(&self.piece.text);
        if self.extent == Extent::Whole && self.piece.is_lossless() && has_spaces {
            return Ok(Vec::new());
        }
        let mut doubts = Vec::new();
        for file in &diff.files {
            let content = tree.draft().subject(file)?.1.unwrap_or_default().bytes;
            // Of several diffs of one file, the last gives the result.
            let last = diff.files.iter().rfind(|other| other.path() == file.path()).unwrap_or(file);
            if let (Some((old, _)), Some((_, new))) = (&file.head.blobs, &last.head.blobs)
                && let Some(Some(result)) = changes.get(file.path())
                && is_blob(&content, old)
                && !is_blob(&result.bytes, new)
            {
                doubts.push(choose::differs_from_index(file));
            }
        }
        Ok(doubts)
    }
}
