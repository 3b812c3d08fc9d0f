//! Decides what of an earlier build may stay in its tree, so that the result is a fresh build's.
//!
//! A tree's record holds what configuring and each of Ninja's jobs used, and the state of every
//! file. Before a build, the files of each job that a change reaches are removed, and Ninja runs
//! those jobs again. After it, the new trace must show that no other job was reached; any that was
//! runs in another round. In any other doubt the build folder is emptied, and the compiler cache
//! saves most of the work.

mod snapshot;
mod stale;

use super::gate::TURNED_AWAY;
use super::trace::accesses::{Access, Accesses, Job, PathId, PathTable, Trace};
use crate::catalog::{Build, System};
use crate::plan::layout::{Area, BUILD, OUT, TREE};
use crate::support::files;
use anyhow::Result;
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};
use snapshot::{NINJA_FILES, Snapshot, on_host};
use stale::{Changes, Graph};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

const RECORD: &str = "record.json";
/// Lists the inputs that were replaced since the record was saved.
const REPLACED: &str = "replaced.json";

/// The words by which each language learns a file's size or time.
const CMAKE_STAT: &str = r#"(?i)\bfile[\s("]+(SIZE|TIMESTAMP)\b|IS_NEWER_THAN"#;
const MESON_STAT: &str = r"\.\s*size\s*\(";
const SHELL_STAT: &str = r#"[\s'"]-[no]t[\s'"]"#;

/// A value, or the reason why the build folder must be emptied.
pub type Reusable<T> = Result<T, String>;

/// The tree as it was after configuring, or after its last build that succeeded.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    targets: Vec<String>,
    pub table: PathTable,
    configuring: Accesses,
    /// What configuring left in the build folder.
    configured: BTreeSet<String>,
    /// In the order of a fresh build; none before the first.
    jobs: Vec<Job>,
    snapshot: Snapshot,
    /// The places in `jobs` of those whose files were removed for this build.
    #[serde(skip)]
    removed: BTreeSet<usize>,
    /// The same for those that may have left something else than a fresh build would.
    #[serde(skip)]
    doubtful: BTreeSet<usize>,
}

impl Record {
    /// For the tree in `dir`, which has just been configured.
    pub fn of_configuring(
        dir: &Path,
        build: &Build,
        table: PathTable,
        trace: Trace,
    ) -> Result<Self> {
        let (mut configuring, mut children) = (trace.own, Accesses::default());
        trace.jobs.iter().for_each(|job| children.extend(&job.accesses));
        let has_read = |accesses: &Accesses, words: &str| {
            let words = Regex::new(words).expect("it is valid");
            (accesses.with(Access::Read).map(|id| &table.paths()[id]))
                .filter(|path| matches!(Area::of(path), Area::Input | Area::Build))
                .map(|path| on_host(dir, path))
                .filter(|path| path.symlink_metadata().is_ok_and(|file| file.is_file()))
                .filter_map(|path| std::fs::read(path).ok())
                .any(|text| !text.contains(&0) && words.is_match(&text))
        };
        // CMake, Meson and the shell call `stat` to learn that a file is there, and do so for every
        // source. Were that a use of its size and time, every edit would have them run again.
        let own_words = if build.system == Some(System::Meson) { MESON_STAT } else { CMAKE_STAT };
        let uses_stat = has_read(&configuring, own_words);
        configuring.extend(&children);
        let uses_stat = uses_stat || has_read(&configuring, SHELL_STAT);
        let snapshot = Snapshot::take(dir)?.with_digests(dir, &Snapshot::default());
        let in_build = snapshot.0.keys().filter(|path| Area::of(path) == Area::Build);
        let configured = BTreeSet::from_iter(in_build.cloned());
        // `file(COPY)` passes over a file that has the time of its namesake in the build folder.
        let names = BTreeSet::from_iter(configured.iter().map(|path| Path::new(path).file_name()));
        for (&id, access) in &mut configuring.paths {
            let has_namesake = || names.contains(&Path::new(&table.paths()[id]).file_name());
            if *access == Access::Stat && !uses_stat && !has_namesake() {
                *access = Access::Lookup;
            }
        }
        configuring.paths.retain(|&id, _| Area::of(&table.paths()[id]) == Area::Input);
        let targets = build.targets.clone();
        Ok(Self { targets, table, configuring, configured, snapshot, ..Self::default() })
    }

    /// The tree's record, if it has one. It is reusable if configuring would give what it gave.
    pub fn load(dir: &Path, targets: &[String]) -> Result<Option<Reusable<Self>>> {
        let bytes = std::fs::read(dir.join(RECORD)).unwrap_or_default();
        let Ok(mut record) = serde_json::from_slice::<Self>(&bytes) else { return Ok(None) };
        replaced(dir)?.iter().for_each(|path| record.snapshot.distrust(path));
        let changes = record.changes(&Snapshot::take(dir)?, |path| Area::of(path) == Area::Input);
        let incomplete =
            record.configuring.incomplete || record.jobs.iter().any(|job| job.accesses.incomplete);
        Ok(Some(match changes.seen_by(&record.configuring) {
            Some(path) => Err(format!("configuring used {}", record.table.paths()[path])),
            None if record.targets != targets => Err("its targets have changed".to_owned()),
            None if incomplete => Err("one of its commands cannot be traced".to_owned()),
            None => Ok(record),
        }))
    }

    pub fn save(&self, dir: &Path) -> Result<()> {
        files::write_atomic(&dir.join(RECORD), serde_json::to_vec(self)?)?;
        files::remove(&dir.join(REPLACED))
    }

    /// Call this before inputs are replaced. Their paths count from `dir`.
    pub fn note_changes(dir: &Path, paths: impl Iterator<Item = PathBuf>) -> Result<()> {
        let mut all = replaced(dir)?;
        all.extend(paths.map(|path| format!("{TREE}/{}", path.display())));
        files::write_atomic(&dir.join(REPLACED), serde_json::to_vec(&all)?)
    }

    pub fn forget(dir: &Path) -> Result<()> {
        files::remove(&dir.join(RECORD))
    }

    fn changes(&self, now: &Snapshot, counts: impl Fn(&str) -> bool) -> Changes {
        let mut changes = Changes::default();
        changes.add_between(&self.table, &self.snapshot, now, counts);
        changes
    }

    fn written_by<'a>(&'a self, jobs: impl Iterator<Item = &'a Job>) -> BTreeSet<&'a str> {
        let written = jobs.flat_map(|job| job.accesses.with(Access::Write));
        written.map(|id| self.table.paths()[id].as_str()).collect()
    }

    /// Removes from the build folder all that a fresh build might make differently. What a failed
    /// or killed build, or a person in a shell, has left there counts as a change like any other.
    pub fn remove_stale_files(&mut self, dir: &Path) -> Result<Reusable<()>> {
        let now = Snapshot::take(dir)?;
        let is_left_over =
            |path: &str| Area::of(path) == Area::Build && !self.snapshot.0.contains_key(path);
        let changes = self.changes(&now, |path| !is_left_over(path));
        // The install folder starts empty.
        let installs = |&place: &usize| {
            let written = self.written_by([&self.jobs[place]].into_iter());
            written.iter().any(|path| Path::new(path).starts_with(OUT))
        };
        let installing = (0..self.jobs.len()).filter(installs);
        let graph = Graph::new(&self.table, &self.jobs);
        let removed =
            graph.reach(graph.affected_by(&changes).chain(installing).chain(self.doubtful.clone()));
        let stale = self.written_by(removed.iter().map(|&place| &self.jobs[place]));
        let altered = now.changes_since(&self.snapshot).map(|(path, _)| path);
        // A name that is not UTF-8 is spelled otherwise in a snapshot, so it cannot be removed.
        let is_removable = |path: &str| {
            (is_left_over(path) || stale.contains(path))
                && !self.configured.contains(path)
                && !path.contains(char::REPLACEMENT_CHARACTER)
        };
        let mut in_build =
            altered.chain(stale.iter().copied()).filter(|path| Area::of(path) == Area::Build);
        if let Some(path) = in_build.find(|path| !is_removable(path)) {
            return Ok(Err(format!("Ninja cannot make {path} anew")));
        }
        // In this order, a folder's files go before the folder.
        let in_build = now.0.iter().rev().filter(|(path, _)| Area::of(path) == Area::Build);
        for (path, _) in in_build.filter(|(path, _)| is_removable(path)) {
            files::remove(&on_host(dir, path))?;
        }
        if self.jobs.is_empty() {
            NINJA_FILES
                .iter()
                .try_for_each(|name| files::remove(&on_host(dir, BUILD).join(name)))?;
        }
        files::reset_dir(&on_host(dir, OUT))?;
        (self.removed, self.doubtful) = (removed, BTreeSet::new());
        Ok(Ok(()))
    }

    /// Takes in the jobs that Ninja has run since [`Self::remove_stale_files`]. Only if it
    /// `succeeded`, and the record [`Self::is_settled`], is the record fit to save.
    pub fn take_in(&mut self, dir: &Path, ran: Vec<Job>, succeeded: bool) -> Result<Reusable<()>> {
        let is_first = self.jobs.is_empty();
        let mut places: HashMap<_, _> = self.jobs.iter().map(|job| job.command).zip(0..).collect();
        let mut ran_again = BTreeSet::new();
        for mut job in ran.into_iter().filter(|job| job.exit_code != Some(TURNED_AWAY)) {
            let may_change = |id: PathId| Area::of(&self.table.paths()[id]) != Area::Toolchain;
            job.accesses.paths.retain(|&id, _| may_change(id));
            let place = *places.entry(job.command).or_insert(self.jobs.len());
            if !is_first && (place == self.jobs.len() || job.accesses.incomplete) {
                return Ok(Err("a command ran that is new, or cannot be traced".to_owned()));
            }
            // Ninja runs some jobs for reasons of its own. Those find their old files, so they may
            // do less than at first, or fail, as `mkdir` would.
            let found_old_files = !is_first && !self.removed.contains(&place);
            if found_old_files && job.exit_code != Some(0) {
                self.doubtful.insert(place);
            }
            match (self.jobs.get_mut(place), ran_again.insert(place) && !found_old_files) {
                (None, _) => self.jobs.push(job),
                (Some(earlier), true) => *earlier = job,
                (Some(earlier), false) => earlier.accesses.extend(&job.accesses),
            }
        }
        if succeeded && !self.removed.is_subset(&ran_again) {
            return Ok(Err("Ninja did not repeat a command that the change reached".to_owned()));
        }
        let now = Snapshot::take(dir)?.with_digests(dir, &self.snapshot);
        if !is_first {
            // After a failure, the files of the jobs that were not started are missing.
            let changes = self.changes(&now, |path| succeeded || now.0.contains_key(path));
            let (graph, removed) = (Graph::new(&self.table, &self.jobs), &self.removed);
            let dependents = removed.iter().flat_map(|&place| graph.dependents(place));
            let reached = graph.affected_by(&changes).chain(dependents);
            self.doubtful.extend(reached.filter(|place| !removed.contains(place)));
            let ran_alone =
                |&&place: &&usize| graph.companions(place).any(|other| !removed.contains(&other));
            self.doubtful.extend(removed.iter().filter(ran_alone));
            if !succeeded && !self.is_settled() {
                self.doubtful.extend(&self.removed);
            }
        }
        self.snapshot = now;
        Ok(Ok(()))
    }

    /// Whether the last run of Ninja ended as a fresh build would have.
    pub fn is_settled(&self) -> bool {
        self.doubtful.is_empty()
    }
}

fn replaced(dir: &Path) -> Result<BTreeSet<String>> {
    let path = dir.join(REPLACED);
    Ok(if path.exists() { serde_json::from_slice(&fs_err::read(path)?)? } else { BTreeSet::new() })
}
