//! `recipes/outcomes/SUITE.toml`: how each test of a suite is expected to end.

use super::{Catalog, Document, Name};
use crate::support::files;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fmt;
use toml_edit::DocumentMut;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    /// The test did not run, as when the driver lacks an optional feature.
    Skip,
    Fail,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Skip => "skip",
            Self::Fail => "fail",
        })
    }
}

/// By the test's name.
pub type Statuses = BTreeMap<String, Status>;

/// The suite's file, relative to the catalog.
pub fn path(suite: &Name) -> String {
    format!("recipes/outcomes/{suite}.toml")
}

fn document(catalog: &Catalog, suite: &Name) -> Result<Option<Document>> {
    let path = path(suite);
    let exists = catalog.dir().join(&path).symlink_metadata().is_ok();
    exists.then(|| Document::read(catalog.dir(), &path)).transpose()
}

/// What the suite's file expects, if it has one.
pub fn read(catalog: &Catalog, suite: &Name) -> Result<Option<Statuses>> {
    document(catalog, suite)?.map(|document| document.parse()).transpose()
}

/// Makes the suite's file hold `statuses`. A comment stays with its test.
pub fn write(catalog: &Catalog, suite: &Name, statuses: &Statuses) -> Result<()> {
    let text = document(catalog, suite)?.map(|document| document.text).unwrap_or_default();
    let mut table: DocumentMut = text.parse()?;
    table.retain(|name, _| statuses.contains_key(name));
    for (name, status) in statuses {
        let mut value = toml_edit::Value::from(status.to_string());
        match table.get_mut(name).and_then(toml_edit::Item::as_value_mut) {
            Some(old) => {
                *value.decor_mut() = old.decor().clone();
                *old = value;
            }
            None => table[name] = value.into(),
        }
    }
    table.sort_values();
    files::write_atomic(&catalog.writable_dir()?.join(path(suite)), table.to_string())
}
