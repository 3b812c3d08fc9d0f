//! Finds where a rebuild first departs from the release.

use super::Published;
use crate::build::Output;
use crate::build::forecast::{self, Fate};
use crate::catalog::Name;
use crate::package::dist::inventory::{self, Inventory};
use crate::package::sums::{self, Sums};
use crate::plan::Plan;
use crate::store::Store;
use crate::support::digest::Digest;
use crate::support::{process, progress};
use anyhow::Result;
use serde::Serialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Outcome {
    pub version: String,
    /// Whether the other store held work from an earlier run.
    pub resumed: bool,
    pub first_difference: Option<Difference>,
    /// Every file of the release set, unless only one recipe was rebuilt.
    pub files: Vec<Pair>,
    /// What the rebuild's `build-for --json` printed.
    pub rebuild: serde_json::Value,
}

/// One file's digest on each side that has it.
#[derive(Clone, Serialize)]
pub struct Pair {
    pub file: String,
    pub released: Option<Digest>,
    pub rebuilt: Option<Digest>,
}

#[derive(Serialize)]
pub struct Difference {
    /// A recipe, or `package`.
    pub step: String,
    #[serde(flatten)]
    pub pair: Pair,
    /// The released and the rebuilt file, if this machine has both.
    pub paths: Option<[PathBuf; 2]>,
}

fn pairs(released: &Sums, rebuilt: &Sums) -> Vec<Pair> {
    let names: std::collections::BTreeSet<_> = released.keys().chain(rebuilt.keys()).collect();
    let pair = |name: &String| Pair {
        file: name.clone(),
        released: released.get(name).copied(),
        rebuilt: rebuilt.get(name).copied(),
    };
    names.into_iter().map(pair).collect()
}

fn first_unequal(released: &Sums, rebuilt: &Sums) -> Option<Pair> {
    pairs(released, rebuilt).into_iter().find(|pair| pair.released != pair.rebuilt)
}

/// The outputs of those of the plan's steps that are finished in `store`.
fn finished(store: &Store, plan: &Plan) -> Result<BTreeMap<Name, Output>> {
    let output = |forecast: forecast::Forecast| match forecast.fate {
        Fate::Fresh { output, .. } => Some((forecast.step.name().clone(), output)),
        _ => None,
    };
    Ok(forecast::forecast(store, plan)?.into_iter().filter_map(output).collect())
}

/// The first step whose output in the `other` store is not the release's.
pub fn first_step(
    inventory: &Inventory,
    plan: &Plan,
    [own, other]: [&Store; 2],
) -> Result<Option<Difference>> {
    let rebuilt = finished(other, plan)?;
    for step in &inventory.steps {
        let Some(output) = rebuilt.get(&step.recipe) else { continue };
        let Some(pair) = first_unequal(&step.output, &inventory::digests(output)?) else {
            continue;
        };
        let original =
            finished(own, plan)?.get(&step.recipe).map(|own| own.prefix().join(&pair.file));
        let original = original.filter(|path| {
            pair.rebuilt.is_some()
                && pair.released.is_some()
                && Digest::of_file(path).ok() == pair.released
        });
        let paths = original.map(|original| [original, output.prefix().join(&pair.file)]);
        return Ok(Some(Difference { step: step.recipe.to_string(), pair, paths }));
    }
    Ok(None)
}

impl Outcome {
    pub(super) fn new(
        release: &Published,
        resumed: bool,
        first_difference: Option<Difference>,
    ) -> Self {
        let version = release.inventory.version.clone();
        Self {
            version,
            resumed,
            first_difference,
            files: Vec::new(),
            rebuild: serde_json::Value::Null,
        }
    }

    pub(super) fn compare_files(&mut self, release: &Published, rebuilt: &Published) {
        // Other contents have another version, and so other names.
        let (ours, theirs) = (&release.inventory.version, &rebuilt.inventory.version);
        let renamed: Sums = rebuilt
            .sums
            .iter()
            .map(|(name, sha256)| (name.replace(theirs, ours), *sha256))
            .collect();
        self.files = pairs(&release.sums, &renamed);
        let [released, again] =
            [release, rebuilt].map(|side| Some(Digest::of(sums::render(&side.sums))));
        self.files.push(Pair { file: sums::FILE.to_owned(), released, rebuilt: again });

        // The manifest differs whenever another file does, so it is the last to blame.
        let unequal = self.files.iter().filter(|pair| pair.released != pair.rebuilt);
        let blame = |pair: &&Pair| {
            (
                pair.file == sums::FILE,
                pair.file.ends_with(inventory::EXTENSION),
                !pair.file.ends_with(".tar.gz"),
            )
        };
        let Some(pair) = unequal.min_by_key(blame) else { return };
        let paths =
            [release.dir.join(&pair.file), rebuilt.dir.join(pair.file.replace(ours, theirs))];
        let in_a_part = release
            .inventory
            .parts
            .iter()
            .find_map(|(part, files)| first_unequal(files, rebuilt.inventory.parts.get(part)?));
        let pair = in_a_part.unwrap_or(pair.clone());
        let first = self.first_difference.get_or_insert(Difference {
            step: "package".to_owned(),
            pair,
            paths: None,
        });
        first.paths.get_or_insert(paths);
    }
}

impl Difference {
    /// Has diffoscope show the difference on standard error, if the host has it.
    pub fn explain(&self) -> Result<()> {
        let (Some(paths), Ok(diffoscope)) = (&self.paths, which::which("diffoscope")) else {
            return Ok(());
        };
        progress::status("Comparing", format!("{} with diffoscope", self.pair.file));
        let mut command = process::command(diffoscope);
        command
            .args(["--max-text-report-size", "16384", "--"])
            .args(paths)
            .stdout(std::io::stderr());
        Ok(process::spawn(&mut command)?.wait().map(drop)?)
    }
}
