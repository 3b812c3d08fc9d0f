//! The part of a recipe that says how it is built and what it ships.

use super::check::Check;
use super::{Name, RelPath, Template};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum System {
    CMake,
    Meson,
    /// Nothing is compiled; `keep` picks files from the source.
    None,
}

/// The processor that a recipe's output runs on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Machine {
    /// Any ARMv8 board, so that all boards share one build.
    #[default]
    Baseline,
    /// The board's own CPU.
    Board,
    /// The x86-64 build machine.
    Host,
}

/// `[build]`, or one of the `[variants.*]` that are laid over it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", default)]
pub struct Build {
    pub system: Option<System>,
    pub machine: Option<Machine>,
    pub emulator: Option<bool>,
    pub directory: Option<RelPath>,
    pub job_memory_mb: Option<u64>,
    pub disk_mb: Option<u64>,
    pub targets: Vec<String>,
    pub needs: Vec<Name>,
    pub host_needs: Vec<Name>,
    pub tools: Vec<Name>,
    pub libraries: Vec<Name>,
    pub cflags: Vec<Template>,
    pub ldflags: Vec<Template>,
    pub rustflags: Vec<Template>,
    pub options: BTreeMap<String, OptionValue>,
    /// Where Meson finds programs that it will not search for in a cross build.
    pub programs: BTreeMap<Name, Template>,
    /// A path in the output, and the `build/…` or `source/…` path that is copied there.
    pub keep: BTreeMap<RelPath, RelPath>,
    /// By part. A recipe's top-level `[ship.*]` tables end up here too.
    pub ship: BTreeMap<Name, Ship>,
    /// So do its top-level `[[check]]` tables.
    pub check: Vec<Check>,
}

impl Build {
    /// Whether the recipe is built for its own sake, not only when another needs it.
    pub fn is_goal(&self, suite: Option<&Name>) -> bool {
        let is_run = |check: &Check| check.suite.is_none() || check.suite.as_ref() == suite;
        !self.ship.is_empty() || self.check.iter().any(is_run)
    }

    /// Whether CMake is given QEMU, which `try_run` and the ISPC language need.
    pub fn has_cmake_emulator(&self) -> bool {
        let crosses = self.system == Some(System::CMake) && self.machine != Some(Machine::Host);
        crosses && self.emulator != Some(false)
    }

    /// Lays `variant` over this: lists grow, and its keys and single values win.
    pub fn overlay(&mut self, variant: Self) {
        self.system = variant.system.or(self.system);
        self.machine = variant.machine.or(self.machine);
        self.emulator = variant.emulator.or(self.emulator);
        self.directory = variant.directory.or(self.directory.take());
        self.job_memory_mb = variant.job_memory_mb.or(self.job_memory_mb);
        self.disk_mb = variant.disk_mb.or(self.disk_mb);
        self.targets.extend(variant.targets);
        self.needs.extend(variant.needs);
        self.host_needs.extend(variant.host_needs);
        self.tools.extend(variant.tools);
        self.libraries.extend(variant.libraries);
        self.cflags.extend(variant.cflags);
        self.ldflags.extend(variant.ldflags);
        self.rustflags.extend(variant.rustflags);
        self.options.extend(variant.options);
        self.programs.extend(variant.programs);
        self.keep.extend(variant.keep);
        self.ship.extend(variant.ship);
        self.check.extend(variant.check);
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub enum OptionValue {
    Bool(bool),
    /// A string or a number is a list of one.
    List(Vec<Template>),
}

impl TryFrom<toml::Value> for OptionValue {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let item =
            |value| match value {
                toml::Value::String(text) => Template::try_from(text),
                toml::Value::Integer(number) => Template::try_from(number.to_string()),
                _ => Err("an option is a string, a whole number, true, false or a list of strings"
                    .into()),
            };
        match value {
            toml::Value::Boolean(on) => Ok(Self::Bool(on)),
            toml::Value::Array(items) => {
                items.into_iter().map(item).collect::<Result<_, _>>().map(Self::List)
            }
            value => Ok(Self::List(vec![item(value)?])),
        }
    }
}

/// What one recipe puts into one part of a release.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ship {
    /// A path in the part, and the file or folder of the output that goes there.
    pub files: BTreeMap<RelPath, RelPath>,
    /// The driver that the installer registers with the ICD loader.
    pub icd: Option<RelPath>,
    /// The only symbols that these files' libraries may export.
    pub exports: Option<Vec<String>>,
    /// Package sets whose libraries these files may need, beside those that every board has.
    #[serde(default)]
    pub expects: Vec<Name>,
    /// Patterns of the functions that run only after the CPU was asked for its features.
    #[serde(default)]
    pub dispatched: Vec<String>,
}
