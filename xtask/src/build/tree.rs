//! A step's persistent build tree. [`super::reuse`] decides what stays in its build folder.

use super::reuse::{Record, Reusable};
use super::sandbox::Sandbox;
use super::source::Files;
use super::sync::{self, Input, Wanted};
use super::trace::{self, accesses::PathTable};
use super::{LICENSES, Output, PREFIX};
use crate::plan::{Step, layout};
use crate::refuse;
use crate::store::{Lock, Store};
use crate::support::files;
use anyhow::{Context, Result};
use fs_err as fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const TREES: &str = "trees";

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

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The record of the build folder, if it has one.
    pub fn record(&self) -> Result<Option<Reusable<Record>>> {
        Record::load(&self.dir, &self.step.build.targets)
    }

    /// Empties the build folder, and has `run` run the command that configures it. `run` returns
    /// the failure, if there is one. There is no record if the host forbids tracing.
    pub fn configure<F>(
        &self,
        store: &Store,
        sandbox: &Sandbox,
        run: impl FnOnce(Command) -> Result<Option<F>>,
    ) -> Result<Result<Option<Record>, F>> {
        Record::forget(&self.dir)?;
        ["build", "out"].iter().try_for_each(|name| files::reset_dir(&self.dir.join(name)))?;
        let (scratch, mut table) = (store.temp_dir()?, PathTable::default());
        let words = &self.step.configuration.command;
        let trace = match trace::run(
            sandbox.clone(),
            words,
            scratch.path(),
            &mut table,
            |_| Ok(()),
            run,
        )? {
            (Some(failure), _) => return Ok(Err(failure)),
            (None, None) => return Ok(Ok(None)),
            (None, Some(trace)) => trace,
        };
        let record = Record::of_configuring(&self.dir, &self.step.build, table, trace)?;
        record.save(&self.dir)?;
        Ok(Ok(Some(record)))
    }

    /// Brings in the source and the outputs of the step's needs, which come with their steps.
    pub fn sync(&self, source: &Files, needs: &[(&Step, Output)]) -> Result<()> {
        let (deps, host) = (merge(needs, layout::DEPS)?, merge(needs, layout::HOST)?);
        for (name, wanted) in [("src", &source.wanted), ("deps", &deps), ("host", &host)] {
            let differences = wanted.differences(&self.dir.join(name))?;
            Record::note_changes(
                &self.dir,
                differences.iter().map(|path| Path::new(name).join(path)),
            )?;
            wanted.apply(&self.dir.join(name), &differences)?;
        }
        fs::create_dir_all(self.dir.join("build"))?;
        files::reset_dir(&self.dir.join("out"))?;
        self.write_generated_files()
    }

    fn write_generated_files(&self) -> Result<()> {
        let generated =
            self.step.configuration.files.iter().map(|(name, text)| (*name, text.as_str()));
        // Under any other name, Meson would take the launcher for the compiler.
        let launchers =
            [("ccache", include_str!("launch.sh")), ("compile", include_str!("compile.sh"))];
        for (name, text) in generated.chain(launchers) {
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
        recipe.license_files.iter().try_for_each(keep_license)?;
        normalise(entry)
    }

    /// The real place of `path` in the folder `name`. A build's links must not lead oxcart out of it.
    fn inside(&self, name: &str, path: &str) -> Result<PathBuf> {
        let folder = fs::canonicalize(self.dir.join(name))?;
        let real = folder.join(path).canonicalize()?;
        anyhow::ensure!(real.starts_with(folder), "it is a link out of its tree");
        Ok(real)
    }
}

/// Leaves an output no property that its digest and the shared cache do not carry.
fn normalise(entry: &Path) -> Result<()> {
    for (path, file) in files::walk(entry)? {
        let path = entry.join(path);
        if file.is_symlink() {
            let target = PathBuf::from_iter(fs::read_link(&path)?.components());
            fs::remove_file(&path)?;
            fs::os::unix::fs::symlink(target, &path)?;
        } else {
            files::set_executable(&path, files::is_executable(&file))?;
        }
    }
    files::set_times(entry, layout::UNPATCHED_TIME)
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
    let mut wanted = Wanted::default();
    let needs: Vec<_> = needs.iter().filter(|(step, _)| step.prefix() == prefix).collect();
    for (step, output) in &needs {
        for (path, metadata) in files::walk(&output.prefix())? {
            let from = output.prefix().join(&path);
            let input = Input { from: from.clone(), time: layout::UNPATCHED_TIME, is_stored: true };
            if let Some(Input { from: first, .. }) = wanted.files.insert(path.clone(), input)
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
