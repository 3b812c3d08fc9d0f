//! Which steps must run, and why, as far as that is known before any does.

use super::{KIND, Output, source};
use crate::plan::{Inputs, Plan, Step};
use crate::store::{Entry, Store};
use crate::support::digest::Digest;
use crate::support::files;
use anyhow::Result;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// The store's folder for each recipe's last inputs.
pub const RECORDS: &str = "last";

pub struct Forecast<'a> {
    pub step: &'a Step,
    /// Stands for the step's source before patching.
    pub source: Digest,
    pub fate: Fate,
}

pub enum Fate {
    Fresh {
        key: Digest,
        output: Output,
    },
    /// With the reason.
    MustRun(String),
    /// It runs if one of these steps gives another output than before.
    MayRun(Vec<String>),
}

impl Forecast<'_> {
    pub fn is_fresh(&self) -> bool {
        matches!(self.fate, Fate::Fresh { .. })
    }
}

pub fn forecast<'a>(store: &Store, plan: &'a Plan) -> Result<Vec<Forecast<'a>>> {
    forecast_with(store, plan, |_, _| Ok(None))
}

/// Like [`forecast`], but `elsewhere` may bring in an output that the store lacks, by its key.
pub fn forecast_with<'a>(
    store: &Store,
    plan: &'a Plan,
    elsewhere: impl Fn(&Step, Digest) -> Result<Option<Entry>>,
) -> Result<Vec<Forecast<'a>>> {
    let mut known = BTreeMap::new();
    let mut forecasts = Vec::new();
    for step in &plan.steps {
        let source = source::digest(step)?;
        let pending: Vec<_> = step
            .needs
            .iter()
            .filter(|need| !known.contains_key(need))
            .map(ToString::to_string)
            .collect();
        let last = last_inputs(store, step);
        // Until a need has run, the best guess at its output is the last one.
        let output_of = |need| {
            known.get(need).or_else(|| last.as_ref()?.output_of(need)).copied().unwrap_or(source)
        };
        let inputs = step.inputs(source, &step.needs.iter().map(output_of).collect::<Vec<_>>());
        let find = |key| {
            store.get(KIND, key)?.map_or_else(|| elsewhere(step, key), |entry| Ok(Some(entry)))
        };
        let stored = if pending.is_empty() { find(inputs.key())? } else { None };
        let fate = match (stored, last.as_ref().map(|last| inputs.changed_since(last))) {
            (Some(entry), _) => {
                known.insert(step.name(), entry.digest);
                Fate::Fresh { key: inputs.key(), output: Output(entry) }
            }
            (None, None) => Fate::MustRun("it has not been built before".to_owned()),
            (None, Some(changed)) if !changed.is_empty() => {
                Fate::MustRun(format!("{} changed", changed.join(", ")))
            }
            (None, Some(_)) if pending.is_empty() => {
                Fate::MustRun("its output is no longer in the store".to_owned())
            }
            (None, Some(_)) => Fate::MayRun(pending),
        };
        forecasts.push(Forecast { step, source, fate });
    }
    Ok(forecasts)
}

fn record(store: &Store, step: &Step) -> PathBuf {
    store.dir().join(RECORDS).join(format!("{}.json", step.name()))
}

/// The inputs of the recipe's last finished build. They only ever word a reason.
fn last_inputs(store: &Store, step: &Step) -> Option<Inputs> {
    serde_json::from_slice(&std::fs::read(record(store, step)).ok()?).ok()
}

pub fn remember(store: &Store, step: &Step, inputs: &Inputs) -> Result<()> {
    files::write_atomic(&record(store, step), serde_json::to_vec(inputs)?)
}
