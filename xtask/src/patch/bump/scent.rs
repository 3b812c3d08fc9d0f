//! Recognises the patched code in other files of the new archive, while that goes by.

use super::text;
use crate::fetch::excerpt::{Excerpt, Sieve};
use crate::patch::diff::Diff;
use crate::patch::lines;
use crate::patch::tree::File;
use crate::support::digest::Digest;
use anyhow::Result;
use bstr::ByteSlice;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::Path;
use std::sync::Mutex;

/// Raise this with any change to what is kept, since the store remembers the choice.
const RULES: u32 = 2;
const LINES_OF_A_FILE: usize = 24;
const SHORTEST_TELLING_LINE: usize = 12;
/// How many files one trail may lead to; twice as many, if they have nearly all of its lines.
const FILES_OF_A_TRAIL: usize = 16;

/// Lines of a patched file, of one hunk, or that a hunk removes.
struct Trail<'a> {
    from: &'a Path,
    lines: usize,
    /// How many of them a file must have.
    enough: usize,
}

pub struct Scent<'a> {
    old: &'a Excerpt,
    key: Digest,
    trails: Vec<Trail<'a>>,
    /// The trails that each line belongs to.
    lines: HashMap<Vec<u8>, Vec<usize>>,
    /// By [`glance`]: rules most lines out faster than hashing them would.
    possible: Vec<bool>,
    /// The folders, stems and extensions of the patched files.
    parts: [HashSet<Option<&'a OsStr>>; 3],
    /// How many files each trail has led to.
    found: Mutex<Vec<usize>>,
}

fn glance(line: &[u8]) -> usize {
    let byte = |at: usize| usize::from(line.get(at).copied().unwrap_or(0));
    let length = line.len();
    (length * 7919 + byte(length / 4) * 509 + byte(length / 2) * 4099 + byte(length * 3 / 4))
        & 0xffff
}

fn parts(path: &Path) -> [Option<&OsStr>; 3] {
    [path.parent().map(Path::as_os_str), path.file_stem(), path.extension()]
}

/// Those of the `removed` lines that another file would not have by chance, without their margins.
pub fn telling<'a>(removed: &[&'a [u8]]) -> BTreeSet<&'a [u8]> {
    let tells = |line: &&[u8]| {
        line.len() >= SHORTEST_TELLING_LINE
            && text::is_code(line)
            && !text::is_import(line)
            && !text::is_jump(line)
    };
    removed.iter().map(|line| line.trim_ascii()).filter(tells).collect()
}

impl<'a> Scent<'a> {
    /// For the files that `diffs` change in the archive `old`, whose digest is `sha256`.
    pub fn new(old: &'a Excerpt, sha256: Digest, diffs: &[Diff]) -> Result<Self> {
        let mut texts = BTreeMap::new();
        for (path, stored) in old.files() {
            texts.insert(path.as_path(), File::read(stored)?.unwrap_or_default().bytes);
        }
        // A line that several files have, as of a licence, tells nothing.
        let mut owners: HashMap<&[u8], (&Path, bool)> = HashMap::new();
        let mut samples = Vec::new();
        for (&path, text) in &texts {
            let mut lines = lines::of(text);
            lines.retain(|line| line.len() > SHORTEST_TELLING_LINE || text.len() < 4096);
            // Boilerplate stands at the top, and a sample of the rest will do.
            let step = lines.len() / (2 * LINES_OF_A_FILE) + 1;
            for line in lines.iter().take(LINES_OF_A_FILE) {
                let owner = owners.entry(line.trim_ascii()).or_insert((path, true));
                owner.1 &= owner.0 == path;
            }
            samples.push((path, lines.into_iter().step_by(step).collect::<Vec<_>>(), 3));
        }
        for file in diffs.iter().flat_map(|diff| &diff.files) {
            let Some((&path, _)) = file.paths().find_map(|path| texts.get_key_value(path)) else {
                continue;
            };
            samples.extend(file.hunks.iter().map(|hunk| (path, hunk.before(), 2)));
            // What a hunk only removes may go to another file without its context.
            for (before, after) in file.hunks.iter().map(|hunk| (hunk.before(), hunk.after())) {
                let mut edits = text::edits(&before, &after);
                edits.retain(|edit| !after[edit.new.clone()].iter().any(|it| text::is_code(it)));
                let removed = edits.into_iter().map(|edit| telling(&before[edit.old]));
                samples.extend(removed.map(|lines| (path, Vec::from_iter(lines), 2)));
            }
        }
        let (mut trails, mut all) = (Vec::new(), BTreeMap::<Vec<u8>, Vec<usize>>::new());
        for (from, lines, share) in samples {
            let lines = lines.iter().map(|line| line.trim_ascii());
            let any: BTreeSet<_> = lines.filter(|line| text::is_substantive(line)).collect();
            let mut lines = any.clone();
            lines.retain(|line| {
                line.len() >= SHORTEST_TELLING_LINE && owners.get(line).is_none_or(|owner| owner.1)
            });
            let lines = if lines.len() < 2 { any } else { lines };
            lines.iter().for_each(|line| all.entry(line.to_vec()).or_default().push(trails.len()));
            let enough = lines.len().div_ceil(share).max(2).min(lines.len());
            trails.push(Trail { from, lines: lines.len(), enough });
        }
        let mut possible = vec![false; 0x10000];
        all.keys().for_each(|line| possible[glance(line)] = true);
        let paths = Vec::from_iter(texts.keys().map(|path| path.to_string_lossy()));
        Ok(Self {
            old,
            key: Digest::of_value(&(RULES, sha256, paths, Vec::from_iter(&all))),
            found: Mutex::new(vec![0; trails.len()]),
            trails,
            lines: all.into_iter().collect(),
            possible,
            parts: [0, 1, 2].map(|part| texts.keys().map(|path| parts(path)[part]).collect()),
        })
    }

    /// The trails that lead to `content`, each with how many of its lines are there.
    fn follow(&self, content: &[u8]) -> Vec<(usize, usize)> {
        let lines = content.split_str("\n").map(<[u8]>::trim_ascii);
        let known = lines.filter(|line| self.possible[glance(line)]);
        let seen: BTreeMap<_, _> =
            known.filter_map(|line| self.lines.get_key_value(line)).collect();
        let mut counts = BTreeMap::new();
        seen.into_values().flatten().for_each(|&trail| *counts.entry(trail).or_default() += 1);
        counts.into_iter().filter(|&(trail, count)| count >= self.trails[trail].enough).collect()
    }

    /// The patched files whose code `content` may hold.
    pub fn origins(&self, content: &[u8]) -> BTreeSet<&'a Path> {
        self.follow(content).into_iter().map(|(trail, _)| self.trails[trail].from).collect()
    }
}

impl Sieve for Scent<'_> {
    fn key(&self) -> Digest {
        self.key
    }

    /// New files, and changed files that are next of kin to a patched one.
    fn looks_at(&self, path: &Path, size: u64) -> bool {
        let shares = |part: usize| self.parts[part].contains(&parts(path)[part]);
        match self.old.size(path) {
            None => true,
            Some(old) => old != size && (shares(1) || shares(0) && shares(2)),
        }
    }

    fn keeps(&self, _: &Path, content: &[u8]) -> bool {
        let (mut found, mut keeps) = (self.found.lock().unwrap(), false);
        for (trail, count) in self.follow(content) {
            let nearly_all = 4 * count >= 3 * self.trails[trail].lines;
            if found[trail] < FILES_OF_A_TRAIL << usize::from(nearly_all) {
                found[trail] += 1;
                keeps = true;
            }
        }
        keeps
    }
}
