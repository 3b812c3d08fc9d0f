//! Which of a build's jobs would do something else if they ran now. It does no I/O.

use super::snapshot::{Snapshot, State};
use crate::build::trace::accesses::{Access, Accesses, Job, PathId, PathTable};
use crate::plan::layout::Area;
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// For each path that has changed, the least access that shows it.
#[derive(Clone, Default)]
pub struct Changes(BTreeMap<PathId, Access>);

impl Changes {
    /// Adds those of the changes from `before` to `now` whose path passes `counts`.
    pub fn add_between(
        &mut self,
        table: &PathTable,
        before: &Snapshot,
        now: &Snapshot,
        counts: impl Fn(&str) -> bool,
    ) {
        for (path, access) in now.changes_since(before).filter(|(path, _)| counts(path)) {
            self.add(table.find(path), access);
            // A new or removed name also shows in the listing of its folder, as to `file(GLOB)`.
            if access == Access::Lookup {
                self.add(table.find(parent(path)), Access::Read);
            }
            // A folder that has become a link may hold anything, also where there was nothing.
            if matches!(before.0.get(path), Some(State::Folder(_))) && now.0.contains_key(path) {
                let folder = format!("{path}/");
                let below = table.paths().iter().filter(|other| other.starts_with(&folder));
                below.for_each(|path| self.add(table.find(path), Access::Lookup));
            }
        }
    }

    fn add(&mut self, path: Option<PathId>, access: Access) {
        if let Some(path) = path {
            let least = self.0.entry(path).or_insert(access);
            *least = access.min(*least);
        }
    }

    /// A changed path that a command with these accesses would notice.
    pub fn seen_by(&self, accesses: &Accesses) -> Option<PathId> {
        let shows = |(path, least): &(_, _)| {
            accesses.paths.get(*path).is_some_and(|access| access >= *least)
        };
        self.0.iter().find(shows).map(|(path, _)| *path)
    }
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(folder, _)| folder)
}

/// How jobs depend on each other through files. A job is known by its place in a fresh build.
pub struct Graph<'a> {
    table: &'a PathTable,
    jobs: &'a [Job],
    /// For each path, the jobs that used it in any way.
    users: Vec<Vec<usize>>,
    /// For each path, the jobs whose work shows there, and the least access that shows it.
    writers: HashMap<PathId, Vec<(usize, Access)>>,
}

impl<'a> Graph<'a> {
    pub fn new(table: &'a PathTable, jobs: &'a [Job]) -> Self {
        let (mut users, mut writers) = (vec![Vec::new(); table.paths().len()], HashMap::new());
        for (place, job) in jobs.iter().enumerate() {
            job.accesses.paths.keys().for_each(|&path| users[path].push(place));
            for path in job.accesses.with(Access::Write) {
                // Whoever reads the folder sees the file's name.
                let folder = table.find(parent(&table.paths()[path])).map(|id| (id, Access::Read));
                for (id, least) in [(path, Access::Lookup)].into_iter().chain(folder) {
                    writers.entry(id).or_insert_with(Vec::new).push((place, least));
                }
            }
        }
        Self { table, jobs, users, writers }
    }

    /// The jobs that would notice `changes`.
    pub fn affected_by(&self, changes: &Changes) -> impl Iterator<Item = usize> {
        (0..self.jobs.len()).filter(|&place| changes.seen_by(&self.jobs[place].accesses).is_some())
    }

    /// The jobs that used a file which this one wrote, as a compile uses a generated header.
    pub fn dependents(&self, place: usize) -> impl Iterator<Item = usize> {
        let written = self.jobs[place].accesses.with(Access::Write);
        written.flat_map(|path| self.users[path].iter().copied())
    }

    /// The jobs without whose new run this one would not find what it finds in a fresh build: a
    /// later job whose file it would now see, and one that left it a file in `/tmp`.
    pub fn companions(&self, place: usize) -> impl Iterator<Item = usize> {
        self.jobs[place].accesses.paths.iter().flat_map(move |(&path, &access)| {
            let is_gone = move || Area::of(&self.table.paths()[path]) == Area::Temporary;
            let writers = self.writers.get(&path).into_iter().flatten();
            writers
                .filter(move |&&(writer, least)| access >= least && (writer > place || is_gone()))
                .map(|(writer, _)| *writer)
        })
    }

    /// `stale`, and all the jobs that must run again with them.
    pub fn reach(&self, stale: impl IntoIterator<Item = usize>) -> BTreeSet<usize> {
        let (mut found, mut pending) = (BTreeSet::new(), Vec::from_iter(stale));
        while let Some(place) = pending.pop() {
            if found.insert(place) {
                pending.extend(self.dependents(place).chain(self.companions(place)));
            }
        }
        found
    }
}
