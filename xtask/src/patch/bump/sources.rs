//! The two versions of a source, as far as a stack touches them, and where code went between them.

use super::file::Subject;
use super::scent::{self, Scent};
use super::text;
use crate::catalog::Pin;
use crate::fetch::Fetcher;
use crate::fetch::excerpt::Excerpt;
use crate::patch::diff::Diff;
use crate::patch::tree::{File, Tree};
use crate::patch::{apply, lines};
use crate::support::files;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

pub struct Sources {
    pub old: Tree,
    pub new: Tree,
    pub old_excerpt: Excerpt,
    pub new_excerpt: Excerpt,
    /// For each patched file, the others in the new version that have some of its lines.
    leads: BTreeMap<PathBuf, Vec<(PathBuf, File)>>,
    _temp: tempfile::TempDir,
}

impl Sources {
    /// Reads what `diffs` touch from both archives, and `more` besides: from both, and from the
    /// new one alone.
    pub fn read(
        fetcher: &Fetcher,
        [old, new]: [&Pin; 2],
        diffs: &[Diff],
        more: [BTreeSet<PathBuf>; 2],
    ) -> Result<Self> {
        let wanted = &apply::touched(diffs) | &more[0];
        let old_excerpt = Excerpt::take(fetcher, old, &wanted)?;
        let scent = Scent::new(&old_excerpt, old.sha256, diffs)?;
        let sieve = (old.sha256 != new.sha256).then_some(&scent as _);
        let wanted = &wanted | &more[1];
        let new_excerpt = Excerpt::sift(fetcher, new, &wanted, sieve)?;
        let mut leads: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (path, stored) in new_excerpt.files() {
            let file = File::read(stored)?.unwrap_or_default();
            for origin in scent.origins(&file.bytes).into_iter().filter(|origin| origin != path) {
                leads.entry(origin.to_owned()).or_default().push((path.clone(), file.clone()));
            }
        }
        let temp = fetcher.store.temp_dir()?;
        let tree = |name: &str, excerpt: &Excerpt| {
            let dir = temp.path().join(name);
            let link = |(path, stored): (&PathBuf, &PathBuf)| files::link(stored, &dir.join(path));
            excerpt.files().iter().try_for_each(link)?;
            // A file that no patch touches matters only by being there.
            for path in excerpt.in_the_way(&wanted) {
                if !excerpt.files().contains_key(&path) {
                    File::default().write(&dir.join(path))?;
                }
            }
            Ok::<_, anyhow::Error>(Tree::new(&dir))
        };
        let (old, new) = (tree("old", &old_excerpt)?, tree("new", &new_excerpt)?);
        Ok(Self { old, new, old_excerpt, new_excerpt, leads, _temp: temp })
    }

    fn leads(&self, path: &Path) -> impl Iterator<Item = &(PathBuf, File)> {
        self.leads.get(path).into_iter().flatten()
    }

    fn is_new(&self, path: &Path) -> bool {
        self.old_excerpt.size(path).is_none()
    }

    /// The one new file that is clearly the old file `path` under another name.
    pub fn renamed(&self, path: &Path) -> Result<Option<&Path>> {
        let (Some(old), None) = (self.old.get(path)?, self.new_excerpt.size(path)) else {
            return Ok(None);
        };
        let saying = |file: &File| {
            let lines = lines::of(&file.bytes).into_iter().filter(|line| !text::is_blank(line));
            lines.map(text::key).collect::<Vec<_>>()
        };
        let mut ranked = Vec::new();
        for (other, file) in self.leads(path).filter(|(other, _)| self.is_new(other)) {
            let shared = path.iter().rev().zip(other.iter().rev()).take_while(|(a, b)| a == b);
            let shared = shared.count();
            let likeness = text::likeness(saying(&old), saying(file));
            // Small files are alike by chance, so another name needs more likeness.
            if likeness >= if shared > 0 { 0.5 } else { 0.7 } {
                ranked.push((likeness + 0.1 * shared as f64, other.as_path()));
            }
        }
        ranked.sort_by(|one, other| other.0.total_cmp(&one.0));
        Ok(match ranked[..] {
            [(best, _), (second, _), ..] if best - second < 0.05 => None,
            _ => ranked.first().map(|(_, other)| *other),
        })
    }

    /// Where in another file than `path` most of these `lines` of it stand now.
    pub fn whereabouts(&self, path: &Path, lines: &[&[u8]]) -> Option<String> {
        let found = self.leads(path).filter_map(|(other, file)| {
            let (count, line) = densest(&lines::of(&file.bytes), lines)?;
            // An old file may always have had a few of them.
            let is_new = self.is_new(other);
            (is_new || count > 3).then_some((count, is_new, other, line))
        });
        found.max().map(|(_, _, other, line)| format!("{}:{}", other.display(), line + 1))
    }

    /// Where a new file has most of the `removed` lines of a patched file.
    pub fn new_home(&self, subject: &Subject, removed: &[&[u8]]) -> Option<String> {
        let wanted = scent::telling(removed);
        // Any file of a large source may have a line or two by chance. For so few, it must be in or
        // below the patched file's folder, or be named there, as by `include(flags.cmake)`.
        let is_related = |other: &Path| {
            let stem = other.file_stem().unwrap_or_default().as_encoded_bytes();
            subject.path.parent().is_some_and(|folder| other.starts_with(folder))
                || subject.upstream.as_ref().is_some_and(|file| text::has_word(&file.bytes, stem))
        };
        let mut others = self.leads(subject.old_path).filter(|(other, _)| {
            other != subject.path && self.is_new(other) && (wanted.len() > 2 || is_related(other))
        });
        others.find_map(|(other, file)| {
            let lines = Vec::from_iter(lines::of(&file.bytes).into_iter().map(<[u8]>::trim_ascii));
            let first = lines.iter().position(|line| wanted.contains(line))?;
            let count = wanted.iter().filter(|line| lines.contains(line)).count();
            (2 * count > wanted.len()).then(|| format!("{}:{}", other.display(), first + 1))
        })
    }

    /// The new file that is named most like `path`, if one has its stem.
    pub fn namesake(&self, path: &Path) -> Option<String> {
        let namesakes = self.new_excerpt.paths().filter(|other| {
            let stem = path.file_stem().unwrap_or_default().as_encoded_bytes();
            bstr::ByteSlice::contains_str(other.as_os_str().as_encoded_bytes(), stem)
                && other.file_stem() == path.file_stem()
                && self.is_new(other)
        });
        let ranked = namesakes.map(|other| (text::likeness(path, other), other));
        let best = ranked.max_by(|one, other| one.0.total_cmp(&other.0));
        best.filter(|(likeness, _)| *likeness >= 0.5).map(|(_, other)| other.display().to_string())
    }

    /// Whether the old version had files in `folder`, and the new one has none.
    pub fn lost_folder(&self, folder: &Path) -> bool {
        self.old_excerpt.below(folder).next().is_some()
            && self.new_excerpt.below(folder).next().is_none()
    }
}

/// Where in `text` the most of `lines` stand together, and how many, if that is half of them.
pub fn densest(text: &[&[u8]], lines: &[&[u8]]) -> Option<(usize, usize)> {
    let saying = lines.iter().filter(|line| text::is_substantive(line));
    let wanted: HashSet<_> = saying.map(|line| line.trim_ascii()).collect();
    let hits: Vec<_> =
        (0..text.len()).filter(|&at| wanted.contains(text[at].trim_ascii())).collect();
    let count = |(index, &start): (usize, &usize)| {
        let near = hits[index..].iter().take_while(|&&at| at < start + 2 * lines.len());
        (HashSet::<&[u8]>::from_iter(near.map(|&at| text[at].trim_ascii())).len(), start)
    };
    let best = hits.iter().enumerate().rev().map(count).max_by_key(|(count, _)| *count);
    best.filter(|(count, _)| *count >= wanted.len().div_ceil(2).max(2))
}
