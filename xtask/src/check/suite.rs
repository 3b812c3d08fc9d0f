//! Compares a run of a suite with the outcomes that the catalog expects, or records them there.

use super::{Outcome, Selection};
use crate::catalog::outcomes::{self, Status, Statuses};
use crate::catalog::{Catalog, Name};
use crate::refuse;
use crate::support::process;
use anyhow::Result;
use std::collections::BTreeSet;
use std::fmt;

/// How many changes a refusal spells out. A broken driver changes hundreds of tests in one way.
const SHOWN: usize = 20;

/// A test that did not end as expected.
#[derive(serde::Serialize)]
pub struct Change {
    pub name: String,
    /// Nothing, for a new test.
    pub expected: Option<Status>,
    /// Nothing, for a test that the suite no longer has.
    pub actual: Option<Status>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let word = |status: Option<Status>| status.map_or("absent".to_owned(), |it| it.to_string());
        write!(f, "{}: {} -> {}", self.name, word(self.expected), word(self.actual))
    }
}

pub struct Suite<'a> {
    catalog: &'a Catalog,
    name: &'a Name,
    /// Without a file of outcomes, every test must pass.
    expected: Option<Statuses>,
}

impl<'a> Suite<'a> {
    pub fn read(catalog: &'a Catalog, name: &'a Name) -> Result<Self> {
        Ok(Self { catalog, name, expected: outcomes::read(catalog, name)? })
    }

    /// The names of the tests that are expected to skip.
    pub fn expected_skips(&self) -> BTreeSet<String> {
        let skips = self.expected.iter().flatten().filter(|(_, status)| **status == Status::Skip);
        skips.map(|(name, _)| name.clone()).collect()
    }

    /// How `run` differs from what is expected of the tests that `selection` admits.
    pub fn changes(&self, selection: &Selection, run: &[Outcome]) -> Vec<Change> {
        let all_pass = run.iter().map(|test| (test.name.clone(), Status::Pass)).collect();
        let (expected, actual) = (self.expected.as_ref().unwrap_or(&all_pass), statuses(run));
        let names = BTreeSet::from_iter(expected.keys().chain(actual.keys()));
        let compared = names.into_iter().filter(|name| selection.admits(name)).map(|name| Change {
            name: name.clone(),
            expected: expected.get(name).copied(),
            actual: actual.get(name).copied(),
        });
        compared.filter(|change| change.expected != change.actual).collect()
    }

    /// Refuses if there are `changes`, with the output of each test that newly fails.
    pub fn require(&self, changes: &[Change], run: &[Outcome]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let tell = |change: &Change| {
            let test = run.iter().find(|test| test.name == change.name);
            match test.and_then(|test| test.failure.as_ref()) {
                Some(failure) => format!("{change}\n{}", process::indent(failure)),
                None => change.to_string(),
            }
        };
        let mut lines: Vec<_> = changes.iter().take(SHOWN).map(tell).collect();
        if changes.len() > SHOWN {
            lines.push(format!("and {} more, which `--json` lists", changes.len() - SHOWN));
        }
        let (count, path) = (changes.len(), outcomes::path(self.name));
        let summary = match self.expected {
            Some(_) => format!("{count} of the suite's outcomes differ from {path}"),
            None => format!("{count} of the suite's tests did not pass, and there is no {path}"),
        };
        refuse!(
            "{summary}\n{}", lines.join("\n");
            "`--filter NAME` repeats one test; if the new outcomes are right, add `--record`"
        )
    }

    /// Expects `run` from now on. The tests that `selection` leaves out keep their outcomes.
    pub fn record(&self, selection: &Selection, run: &[Outcome]) -> Result<()> {
        // Read again, since another part of the suite may have been recorded during the run.
        let mut all = outcomes::read(self.catalog, self.name)?.unwrap_or_default();
        all.retain(|name, _| !selection.admits(name));
        all.extend(statuses(run));
        if !all.values().any(|status| *status == Status::Pass) {
            refuse!(
                "no test of `{}` passes, so the suite could not show a fault", self.name;
                "nothing was recorded; without `--record`, each failure is shown"
            );
        }
        outcomes::write(self.catalog, self.name, &all)
    }
}

fn statuses(run: &[Outcome]) -> Statuses {
    run.iter().map(|test| (test.name.clone(), test.status)).collect()
}

/// `7 passed, 2 skipped, 1 failed`
pub fn counts(run: &[Outcome]) -> String {
    let [passed, skipped, failed] = [Status::Pass, Status::Skip, Status::Fail]
        .map(|status| run.iter().filter(|test| test.status == status).count());
    format!("{passed} passed, {skipped} skipped, {failed} failed")
}
