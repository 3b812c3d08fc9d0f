//! Gathers what one part holds: its files, stripped, and the licences of everything in them.

use super::elf::{self, Libraries};
use super::manifest::{self, Component, File, Manifest};
use super::{run_path, sums, veneer};
use crate::build::Built;
use crate::catalog::release::{self, Facts, Linked};
use crate::catalog::{Name, Pin, RelPath, Root, Ship};
use crate::fetch::{self, Fetcher};
use crate::plan::{Plan, Step};
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::files;
use anyhow::{Context, Result};
use fs_err as fs;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The kind of store entry that holds a part's files.
const KIND: &str = "parts";
/// In the key of such an entry. Raise it when the same outputs give other files.
const REVISION: u32 = 4;
/// The folder of a part that holds a folder for each component.
pub const LICENSES: &str = "licenses";
const FILES: &str = "files";
const DEBUG: &str = "debug";
const FOUND: &str = "found.json";

pub struct Contents {
    /// With no version yet.
    pub manifest: Manifest,
    pub files: PathBuf,
    pub debug: PathBuf,
    pub digest: Digest,
}

/// All that goes into one part.
pub struct Ingredients<'a> {
    part: &'a Name,
    shipped: Vec<(&'a Step, &'a Ship)>,
    /// The steps that ship, and all that they need. A host step counts, as its output may be embedded.
    pub steps: BTreeMap<&'a Name, &'a Step>,
    /// The toolchain's packages that are linked in, each with a root that holds it.
    pub packages: BTreeMap<&'a Name, (&'a Linked, &'a Pin, &'a Root)>,
}

impl<'a> Ingredients<'a> {
    pub fn of(plan: &'a Plan, facts: &'a Facts, part: &'a Name) -> Self {
        let ships = |step: &'a Step| Some((step, step.build.ship.get(part)?));
        let shipped: Vec<_> = plan.steps.iter().filter_map(ships).collect();
        let mut steps: BTreeMap<_, _> =
            shipped.iter().map(|(step, _)| (step.name(), *step)).collect();
        for step in plan.steps.iter().rev() {
            if steps.values().any(|user| user.needs.contains(step.name())) {
                steps.insert(step.name(), step);
            }
        }
        let mut packages = BTreeMap::new();
        for root in steps.values().flat_map(|step| [&step.tools, &step.sysroot]) {
            for pin in &root.packages {
                if let Some(crate::catalog::DebianFile::Binary { package, arch, .. }) = &pin.debian
                    && arch.as_str() == "arm64"
                    && let Some((name, linked)) = facts.linked.get_key_value(&package.package)
                {
                    packages.entry(name).or_insert((linked, pin, root));
                }
            }
        }
        Self { part, shipped, steps, packages }
    }

    fn components(&self) -> BTreeMap<Name, Component> {
        let recipes = self
            .steps
            .values()
            .map(|Step { recipe, .. }| (&recipe.name, &recipe.version, &recipe.license));
        let packages = self.packages.iter().filter_map(|(name, (linked, pin, _))| {
            Some((*name, &pin.debian.as_ref()?.package().version, &linked.license))
        });
        let component = |(name, version, license)| {
            (
                Name::clone(name),
                Component { version: Clone::clone(version), license: Clone::clone(license) },
            )
        };
        recipes.chain(packages).map(component).collect()
    }

    /// Each path in the part, and the real file that goes there.
    fn sources(&self, fetcher: &Fetcher, built: &Built) -> Result<BTreeMap<PathBuf, PathBuf>> {
        let mut sources = BTreeMap::new();
        for (name, step) in &self.steps {
            let (from, to) = (built.outputs[*name].licenses(), Path::new(LICENSES).join(name));
            if !step.recipe.license_files.is_empty() {
                sources.extend(expand(&from, &from, &to)?);
            }
        }
        for (name, (linked, _, root)) in &self.packages {
            let root = fetch::root::assemble(fetcher, root)?.files;
            let to = Path::new(LICENSES).join(name).join("copyright");
            let found = expand(&root, &root.join(&linked.copyright), &to);
            sources.extend(found.hint(format!("correct `linked.{name}` in {}", release::FILE))?);
        }
        let taken = [manifest::FILE, manifest::INSTALLER, sums::FILE].map(Path::new);
        for (step, ship) in &self.shipped {
            let prefix = built.outputs[step.name()].prefix();
            for (to, from) in &ship.files {
                let error = |message: String, hint: String| {
                    let keys = ["ship", self.part.as_str(), "files", to.as_str()];
                    step.recipe.document.error(&keys, &message, hint)
                };
                let found = expand(&prefix, &prefix.join(from), to.as_ref()).map_err(|why| {
                    error(
                        format!("cannot ship `{from}`: {why:#}"),
                        format!("the output is in {}", prefix.display()),
                    )
                })?;
                for (to, from) in found {
                    if taken.contains(&to.as_path()) || sources.insert(to.clone(), from).is_some() {
                        let message = format!("the part `{}` already has a file {to:?}", self.part);
                        return Err(error(message, "give one of the two another path".to_owned()));
                    }
                }
            }
        }
        Ok(sources)
    }

    fn icd(&self, files: &BTreeMap<RelPath, File>) -> Result<Option<RelPath>> {
        let mut driver = None;
        for (step, icd) in
            self.shipped.iter().filter_map(|(step, ship)| Some((step, ship.icd.as_ref()?)))
        {
            if !files.contains_key(icd) || driver.replace(icd.clone()).is_some() {
                let keys = ["ship", self.part.as_str(), "icd"];
                let hint = "name a path from the left side of `files`, in one recipe of the part";
                return Err(step.recipe.document.error(
                    &keys,
                    "a part registers one of its own files",
                    hint,
                ));
            }
        }
        Ok(driver)
    }
}

/// The file `from`, or each file below it, with its path below `to`. A link stands for the file
/// that it leads to, which must lie in `top`.
fn expand(top: &Path, from: &Path, to: &Path) -> Result<Vec<(PathBuf, PathBuf)>> {
    let paths = match from.is_dir() {
        true => files::walk(from)?
            .into_iter()
            .map(|(path, _)| (to.join(&path), from.join(path)))
            .collect(),
        false => vec![(to.to_owned(), from.to_owned())],
    };
    let top = fs::canonicalize(top).context("the output is empty")?;
    let resolve = |(to, from): (PathBuf, PathBuf)| {
        let real = from.canonicalize().ok().filter(|real| real.starts_with(&top) && real.is_file());
        let real = real.with_context(|| format!("{} is no file of the output", from.display()))?;
        Ok((to, real))
    };
    paths.into_iter().map(resolve).collect()
}

/// What was learnt from the files while they were gathered.
#[derive(Default, serde::Serialize, serde::Deserialize)]
struct Found {
    files: BTreeMap<RelPath, File>,
    libraries: Libraries,
}

impl Contents {
    pub fn gather(
        fetcher: &Fetcher,
        plan: &Plan,
        built: &Built,
        facts: &Facts,
        part: &Name,
    ) -> Result<Self> {
        let ingredients = Ingredients::of(plan, facts, part);
        let key = Digest::of_value(&(
            Vec::from_iter(
                ingredients.shipped.iter().map(|(step, ship)| (step.name(), &ship.files)),
            ),
            Vec::from_iter(
                ingredients.steps.keys().map(|name| (name, built.outputs[*name].digest())),
            ),
            Vec::from_iter(
                ingredients
                    .packages
                    .values()
                    .map(|(linked, _, root)| (&linked.copyright, root.digest())),
            ),
            Vec::from_iter(super::roots(plan)?.iter().map(Root::digest)),
            env!("CARGO_PKG_VERSION"),
            REVISION,
        ));
        let entry = fetcher.store.ensure(KIND, key, |dir| {
            let found = copy(fetcher, plan, ingredients.sources(fetcher, built)?, dir)?;
            Ok(fs::write(dir.join(FOUND), serde_json::to_vec(&found)?)?)
        })?;
        let Found { files, libraries } =
            serde_json::from_slice(&fs::read(entry.files.join(FOUND))?)?;
        let manifest = Manifest {
            format: manifest::FORMAT,
            part: part.clone(),
            version: String::new(),
            board: plan.board.name.clone(),
            cpu: plan.board.facts.cpu.clone(),
            icd: ingredients.icd(&files)?,
            libraries: libraries
                .into_iter()
                .map(|(name, used)| (name, Vec::from_iter(used)))
                .collect(),
            components: ingredients.components(),
            files,
        };
        let (files, debug) = (entry.files.join(FILES), entry.files.join(DEBUG));
        Ok(Self { manifest, files, debug, digest: entry.digest })
    }
}

/// `a.so` or `a.so.1`, which linkers make executable and Debian's policy does not.
pub(super) fn is_library(path: &Path) -> bool {
    path.file_name().unwrap_or_default().to_string_lossy().split('.').skip(1).any(|it| it == "so")
}

fn copy(
    fetcher: &Fetcher,
    plan: &Plan,
    sources: BTreeMap<PathBuf, PathBuf>,
    dir: &Path,
) -> Result<Found> {
    let mut found = Found::default();
    [FILES, DEBUG].iter().try_for_each(|folder| fs::create_dir(dir.join(folder)))?;
    for (path, from) in &sources {
        let plain = path.to_str().filter(|text| !text.contains(['"', '\\']));
        let Some(name) = plain.and_then(|text| text.parse::<RelPath>().ok()) else {
            refuse!("the installer cannot handle a file called {path:?}"; "ship it under a UTF-8 name with no `\"`, `\\` or control character");
        };
        let (to, mut executable) =
            (Path::new(FILES).join(path), files::is_executable(&fs::metadata(from)?));
        match elf::read(from).with_context(|| format!("cannot read {name}"))? {
            Some(elf::Linked { build_id, libraries }) => {
                let debug = elf::debug_file(Path::new(DEBUG), &build_id);
                elf::split(fetcher, plan, from, dir, [&to, &debug])?;
                veneer::add(from, &dir.join(&to))?;
                if let Some(run_path) = run_path::needed(path, &sources)? {
                    run_path::set(fetcher, plan, &dir.join(&to), &run_path)
                        .with_context(|| format!("cannot give {name} a run path"))?;
                }
                executable &= !is_library(path);
                for (library, versions) in libraries {
                    found.libraries.entry(library).or_default().extend(versions);
                }
            }
            None => files::copy(from, &dir.join(&to))?,
        }
        let to = dir.join(to);
        files::set_executable(&to, executable)?;
        let (sha256, size) = (Digest::of_file(&to)?, fs::metadata(&to)?.len());
        found.files.insert(name, File { sha256, size, executable });
    }
    found.libraries.retain(|library, _| !sources.keys().any(|path| path.ends_with(library)));
    Ok(found)
}
