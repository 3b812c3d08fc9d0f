//! A step's persistent build tree. It is kept only where building on gives what a fresh one would.

use super::sandbox::Sandbox;
use super::source::Files;
use super::sync::{self, Difference, Transfer, Wanted};
use super::{LICENSES, Output, PREFIX};
use crate::plan::{Step, layout};
use crate::refuse;
use crate::store::{Lock, Store};
use crate::support::files;
use anyhow::{Context, Result};
use fs_err as fs;
use std::path::{Path, PathBuf};

pub const TREES: &str = "trees";

/// Endings of files that Ninja tracks. A change to any other may alter what configuring decides.
const TRACKED: [&str; 22] = [
    "c", "cc", "cpp", "cxx", "h", "hh", "hpp", "inc", "inl", "def", "td", "s", "S", "rs", "cl",
    "ll", "ispc", "isph", "a", "so", "spv", "bc",
];

/// Present while the build folder matches the configuration and the sources' build files.
const CONFIGURED: &str = "configured";
/// Present once a person has had a shell in the tree.
const HAND_EDITED: &str = "hand-edited";

pub struct Tree<'a> {
    step: &'a Step,
    dir: PathBuf,
    _lock: Lock,
}

impl<'a> Tree<'a> {
    pub fn open(store: &Store, step: &'a Step) -> Result<Self> {
        let name = step.tree_name();
        let lock =
            store.lock(&format!("tree-{name}"), &format!("the build tree of {}", step.label()))?;
        let dir = store.dir().join(TREES).join(name);
        fs::create_dir_all(&dir)?;
        Ok(Self { step, dir, _lock: lock })
    }

    pub fn log(&self) -> PathBuf {
        self.dir.join("build.log")
    }

    pub fn source(&self) -> PathBuf {
        self.dir.join("src")
    }

    pub fn is_configured(&self) -> bool {
        self.dir.join(CONFIGURED).exists()
    }

    pub fn mark_configured(&self) -> Result<()> {
        Ok(fs::write(self.dir.join(CONFIGURED), "")?)
    }

    pub fn mark_hand_edited(&self) -> Result<()> {
        Ok(fs::write(self.dir.join(HAND_EDITED), "")?)
    }

    /// Has the next [`Self::sync`] start afresh, if a person may have changed the build folder.
    pub fn distrust_hand_edits(&self) -> Result<()> {
        if self.dir.join(HAND_EDITED).exists() {
            files::remove(&self.dir.join(CONFIGURED))?;
        }
        files::remove(&self.dir.join(HAND_EDITED))
    }

    /// Brings in the source and the outputs of the step's needs, which come with their steps.
    pub fn sync(&self, source: &Files, needs: &[(&Step, Output)]) -> Result<()> {
        let (deps, host) = (merge(needs, layout::DEPS)?, merge(needs, layout::HOST)?);
        let mut folders = Vec::new();
        for (name, wanted) in [("src", &source.wanted), ("deps", &deps), ("host", &host)] {
            folders.push((name, wanted, Difference::between(wanted, &self.dir.join(name))?));
        }
        let tracked = |path: &PathBuf| {
            TRACKED.iter().any(|ending| path.extension().is_some_and(|found| found == *ending))
        };
        let only_tracked_changes = |difference: &Difference| {
            difference.added.is_empty()
                && difference.removed.is_empty()
                && difference.changed.iter().all(tracked)
        };
        // Whatever is stale goes before the files change, so a kill in between loses nothing.
        let fresh = !self.is_configured()
            || !folders.iter().all(|(.., difference)| only_tracked_changes(difference));
        if fresh {
            files::remove(&self.dir.join(CONFIGURED))?;
            files::reset_dir(&self.dir.join("build"))?;
        } else if folders
            .iter()
            .any(|(name, _, difference)| *name != "src" && !difference.changed.is_empty())
        {
            self.remove_linked_files()?;
        }
        for (name, wanted, difference) in &folders {
            let immutable = *name != "src" || source.patched.is_some();
            let transfer = if fresh && immutable { Transfer::Link } else { Transfer::Copy };
            difference.apply(wanted, &self.dir.join(name), transfer)?;
        }
        files::reset_dir(&self.dir.join("out"))?;
        self.write_generated_files()
    }

    /// Ninja does not know of a library that was named with `-l`, so everything is linked again.
    fn remove_linked_files(&self) -> Result<()> {
        let build = self.dir.join("build");
        for (path, metadata) in files::walk(&build)? {
            if files::is_executable(&metadata) && files::is_elf(&build.join(&path))? {
                fs::remove_file(build.join(path))?;
            }
        }
        Ok(())
    }

    fn write_generated_files(&self) -> Result<()> {
        let generated =
            self.step.configuration.files.iter().map(|(name, text)| (*name, text.as_str()));
        // Under any other name, Meson would take the launcher for the compiler.
        for (name, text) in generated.chain([("ccache", include_str!("launch.sh"))]) {
            let path = self.dir.join("cross").join(name);
            // A new time on a toolchain file would have Ninja configure again.
            if std::fs::read_to_string(&path).ok().as_deref() != Some(text) {
                files::write_atomic(&path, text)?;
            }
            files::set_executable(&path, text.starts_with("#!"))?;
        }
        Ok(())
    }

    /// Mounts the tree in `sandbox`.
    pub fn mount(&self, sandbox: Sandbox) -> Sandbox {
        let at = |name| self.dir.join(name);
        sandbox
            .read_only(&at("src"), layout::SOURCE)
            .read_only(&at("deps"), layout::DEPS)
            .read_only(&at("host"), layout::HOST)
            .read_only(&at("cross"), layout::CROSS)
            .writable(&at("build"), layout::BUILD)
            .writable(&at("out"), layout::OUT)
            .with(["--chdir", layout::BUILD])
    }

    /// Moves what was installed, what the recipe keeps and its licences into the folder `entry`.
    pub fn collect(&self, entry: &Path) -> Result<()> {
        let (recipe, prefix) = (&self.step.recipe, entry.join(PREFIX));
        match self.inside("out", self.step.prefix().trim_start_matches('/')) {
            Ok(installed) => fs::rename(installed, &prefix)?,
            Err(_) => fs::create_dir(&prefix)?,
        }
        check_links(&prefix).with_context(|| self.step.label())?;
        for (to, from) in &self.step.build.keep {
            let (tree, path) = from.as_str().split_once('/').unwrap_or((from.as_str(), ""));
            let found = self.inside(if tree == "source" { "src" } else { "build" }, path).map_err(
                |error| {
                    let hint = format!(
                        "look around with `oxcart shell {}`, and correct the path",
                        recipe.name
                    );
                    recipe.document.error(
                        &["build", "keep", to.as_str()],
                        &format!("cannot keep `{from}`: {error}"),
                        hint,
                    )
                },
            )?;
            files::copy(&found, &prefix.join(to))?;
            if found.is_dir() {
                check_links(&prefix).with_context(|| self.step.label())?;
            }
        }
        let keep_license = |path: &crate::catalog::RelPath| {
            files::copy(&self.inside("src", path.as_str())?, &entry.join(LICENSES).join(path))
        };
        recipe.license_files.iter().try_for_each(keep_license)
    }

    /// The real place of `path` in the folder `name`. A build's links must not lead oxcart out of it.
    fn inside(&self, name: &str, path: &str) -> Result<PathBuf> {
        let folder = fs::canonicalize(self.dir.join(name))?;
        let real = folder.join(path).canonicalize()?;
        anyhow::ensure!(real.starts_with(folder), "it is a link out of its tree");
        Ok(real)
    }
}

/// Refuses links that would lead a later stage, outside the sandbox, to the host's files.
fn check_links(prefix: &Path) -> Result<()> {
    for (path, _) in files::walk(prefix)?.into_iter().filter(|(_, metadata)| metadata.is_symlink())
    {
        if crate::fetch::archive::escapes(prefix, &path, &fs::read_link(prefix.join(&path))?) {
            refuse!("it installs {path:?} as a link that leaves its prefix"; "patch the build so that the link is relative and stays inside");
        }
    }
    Ok(())
}

/// The files of those of `needs` that install to `prefix`.
fn merge(needs: &[(&Step, Output)], prefix: &str) -> Result<Wanted> {
    let mut wanted = Wanted::new();
    let needs: Vec<_> = needs.iter().filter(|(step, _)| step.prefix() == prefix).collect();
    for (step, output) in &needs {
        for (path, metadata) in files::walk(&output.prefix())? {
            let from = output.prefix().join(&path);
            if let Some(first) = wanted.insert(path.clone(), from.clone())
                && !sync::same(&first, &from, &metadata)?
            {
                let (owner, _) = needs
                    .iter()
                    .find(|(_, other)| first.starts_with(other.prefix()))
                    .expect("one of them gave it");
                refuse!("both {} and {} install {}", owner.name(), step.name(), path.display(); "have one of the two recipes leave it out");
            }
        }
    }
    Ok(wanted)
}
