//! One recipe's build, and the key under which its output is stored.

use super::configure::{Configuration, prefix};
use super::layout;
use crate::catalog::{Build, Machine, Name, Pin, Recipe, Root, Selection, Stack};
use crate::support::digest::Digest;
use std::collections::BTreeMap;
use std::path::PathBuf;

/// It is in every step's key. Raise it when outputs that oxcart has stored may be wrong, and no
/// store or shared cache gives them out again.
const BUILD_RULES: u32 = 2;
const DEFAULT_JOB_MEMORY_MB: u64 = 500;
const DEFAULT_DISK_MB: u64 = 50;

#[derive(Clone, Debug)]
pub struct Step {
    pub recipe: Recipe,
    /// The recipe's build with the active variants laid over it.
    pub build: Build,
    pub source: Source,
    pub selection: Selection,
    pub tools: Root,
    pub sysroot: Root,
    /// Tells the compiler cache which compiler this is.
    pub compiler: Digest,
    pub configuration: Configuration,
    /// Every step whose output this one is given, directly or not.
    pub needs: Vec<Name>,
}

#[derive(Clone, Debug)]
pub enum Source {
    Archive {
        pin: Box<Pin>,
        stack: Stack,
    },
    /// Built as it stands, with no patches.
    Folder(PathBuf),
}

/// A digest for each thing that decides a step's output, by a name that messages can show.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Inputs(pub BTreeMap<String, Digest>);

impl Inputs {
    pub fn key(&self) -> Digest {
        Digest::of_value(self)
    }

    pub fn output_of(&self, need: &Name) -> Option<&Digest> {
        self.0.get(&output_name(need))
    }

    /// The names of the inputs that are not as in `earlier`.
    pub fn changed_since<'a>(&'a self, earlier: &'a Self) -> Vec<&'a str> {
        let gone = earlier.0.keys().filter(|name| !self.0.contains_key(*name));
        let changed = self.0.iter().filter(|(name, digest)| earlier.0.get(*name) != Some(digest));
        changed.map(|(name, _)| name).chain(gone).map(String::as_str).collect()
    }
}

fn output_name(need: &Name) -> String {
    format!("the output of {need}")
}

impl Step {
    pub fn name(&self) -> &Name {
        &self.recipe.name
    }

    /// `mesa 26.1.6`
    pub fn label(&self) -> String {
        format!("{} {}", self.recipe.name, self.recipe.version)
    }

    pub fn machine(&self) -> Machine {
        self.build.machine.unwrap_or_default()
    }

    /// Where the step installs to, and where later steps find its output.
    pub fn prefix(&self) -> &'static str {
        prefix(self.machine())
    }

    pub fn job_memory_mb(&self) -> u64 {
        self.build.job_memory_mb.unwrap_or(DEFAULT_JOB_MEMORY_MB)
    }

    pub fn disk_mb(&self) -> u64 {
        self.build.disk_mb.unwrap_or(DEFAULT_DISK_MB)
    }

    /// Every download that the step uses.
    pub fn pins(&self) -> impl Iterator<Item = &Pin> {
        self.archive().into_iter().chain(&self.tools.packages).chain(&self.sysroot.packages)
    }

    pub fn archive(&self) -> Option<&Pin> {
        match &self.source {
            Source::Archive { pin, .. } => Some(pin),
            Source::Folder(_) => None,
        }
    }

    /// The inputs that a build tree is configured for; with others, it takes another tree.
    fn setting(&self) -> [(&'static str, Digest); 3] {
        [
            ("the build rules", Digest::of_value(&BUILD_RULES)),
            (
                "options",
                Digest::of_value(&(&self.configuration, layout::ENVIRONMENT, self.prefix())),
            ),
            ("toolchain", Digest::of_value(&(self.tools.digest(), self.sysroot.digest()))),
        ]
    }

    /// The name of the step's persistent tree.
    pub fn tree_name(&self) -> String {
        format!("{}-{}", self.name(), Digest::of_value(&self.setting()).short())
    }

    /// `source` is the digest of the archive or the folder; `outputs` are those of [`Self::needs`].
    /// The board's name, the job count, comments and oxcart's own version are no inputs.
    pub fn inputs(&self, source: Digest, outputs: &[Digest]) -> Inputs {
        let patches = match &self.source {
            Source::Archive { stack, .. } => stack.digest(),
            Source::Folder(_) => Stack::default().digest(),
        };
        let own = [
            ("source", Digest::of_value(&(source, &self.selection))),
            ("patches", patches),
            (
                "targets",
                Digest::of_value(&(
                    &self.build.targets,
                    &self.build.keep,
                    &self.recipe.license_files,
                )),
            ),
        ];
        let own =
            own.into_iter().chain(self.setting()).map(|(name, digest)| (name.to_owned(), digest));
        let given =
            self.needs.iter().zip(outputs).map(|(name, digest)| (output_name(name), *digest));
        Inputs(own.chain(given).collect())
    }
}
