//! Turns a catalog, a board and the user's options into steps.
//!
//! It looks at neither the store nor the machine, and changes nothing.

pub mod configure;
pub mod flags;
pub mod layout;
mod step;

pub use step::{Inputs, Source, Step};

use crate::catalog::toolchain::PACKAGES;
use crate::catalog::{
    Board, Build, Catalog, Machine, Name, Origin, Pin, Recipe, Root, System, Toolchain,
};
use crate::refuse;
use crate::support::error::suggest;
use anyhow::{Context, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// The variant that `--profile debug` turns on.
pub const DEBUG: &str = "debug";

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Variants to turn on in every recipe that has them.
    pub with: Vec<Name>,
    /// The recipes to build for debugging.
    pub debug: Vec<Name>,
    /// Folders that stand in for recipes' patched sources.
    pub sources: BTreeMap<Name, PathBuf>,
    /// The suite of checks whose recipes are built as well.
    pub suite: Option<Name>,
}

pub struct Plan {
    pub board: Board,
    pub toolchain: Toolchain,
    pub options: Options,
    /// Each comes after those that it needs.
    pub steps: Vec<Step>,
    /// Whether packaging and checks follow the steps.
    pub makes_release: bool,
}

impl Plan {
    /// The steps that make a release.
    pub fn new(catalog: &Catalog, board: Board, options: &Options) -> Result<Self> {
        let plan = Self::widest(catalog, board, options)?;
        if !plan.makes_release {
            refuse!("no recipe in {} ships anything", catalog.dir().display(); "give one a `[ship.PART]` table");
        }
        plan.board.require_known_cpu(&plan.toolchain.packages)?;
        Ok(plan)
    }

    /// The steps that make a release, or every recipe's if none ships anything.
    pub fn widest(catalog: &Catalog, board: Board, options: &Options) -> Result<Self> {
        let goals = catalog
            .recipes
            .values()
            .filter(|recipe| effective(recipe, &board, options).is_goal(options.suite.as_ref()));
        let goals: Vec<_> = goals.map(|recipe| &recipe.name).collect();
        if goals.is_empty() {
            return Self::for_recipes(
                catalog,
                board,
                options,
                &Vec::from_iter(catalog.recipes.keys()),
            );
        }
        Ok(Self { makes_release: true, ..Self::for_recipes(catalog, board, options, &goals)? })
    }

    /// The steps that build `goals`.
    pub fn for_recipes(
        catalog: &Catalog,
        board: Board,
        options: &Options,
        goals: &[&Name],
    ) -> Result<Self> {
        check(catalog, options)?;
        let mut plan = Self {
            board,
            toolchain: catalog.toolchain()?,
            options: options.clone(),
            steps: Vec::new(),
            makes_release: false,
        };
        goals.iter().try_for_each(|goal| plan.add(catalog, options, goal, &mut Vec::new()))?;
        Ok(plan)
    }

    pub fn step(&self, name: &Name) -> Option<&Step> {
        self.steps.iter().find(|step| step.name() == name)
    }

    /// The parts that the steps ship.
    pub fn parts(&self) -> BTreeSet<&Name> {
        self.steps.iter().flat_map(|step| step.build.ship.keys()).collect()
    }

    /// Every download that the steps use, some of them more than once.
    pub fn pins(&self) -> impl Iterator<Item = &Pin> {
        self.steps.iter().flat_map(Step::pins)
    }

    /// Adds a recipe's step after those that it needs. `path` holds the recipes that led here.
    fn add(
        &mut self,
        catalog: &Catalog,
        options: &Options,
        name: &Name,
        path: &mut Vec<String>,
    ) -> Result<()> {
        if self.step(name).is_some() {
            return Ok(());
        }
        let recipe = catalog.recipe(name.as_str())?;
        let circular = path.contains(&name.to_string());
        path.push(name.to_string());
        if circular {
            let message = format!("recipes need each other in a circle: {}", path.join(" -> "));
            return Err(recipe.document.error(
                &["build", "needs"],
                &message,
                "remove one of those needs",
            ));
        }
        let build = effective(recipe, &self.board, options);
        let mut needs = BTreeSet::new();
        for (key, list, on_host) in
            [("needs", &build.needs, false), ("host-needs", &build.host_needs, true)]
        {
            for need in list {
                self.add(catalog, options, need, path)?;
                let step = self.step(need).expect("it was just added");
                if (step.machine() == Machine::Host) != on_host {
                    let hint = "list recipes with `machine = \"host\"` under `host-needs`, and others under `needs`";
                    let message = format!("`{need}` is built for the other machine");
                    return Err(recipe.document.error(&["build", key], &message, hint));
                }
                let same_side = |name: &&Name| {
                    self.step(name).is_some_and(|other| other.prefix() == step.prefix())
                };
                needs.extend(step.needs.iter().filter(same_side).chain([need]).cloned());
            }
        }
        path.pop();
        let step = self.step_for(catalog, options, recipe, build, Vec::from_iter(needs));
        self.steps.push(step.with_context(|| recipe.document.path.clone())?);
        Ok(())
    }

    fn step_for(
        &self,
        catalog: &Catalog,
        options: &Options,
        recipe: &Recipe,
        build: Build,
        needs: Vec<Name>,
    ) -> Result<Step> {
        let own_folder =
            options.sources.get(&recipe.name).or(options.sources.get(&recipe.source.owner));
        let source = match (own_folder, &recipe.source.origin) {
            (Some(folder), _) => Source::Folder(folder.clone()),
            (None, Origin::Folder(folder)) => {
                catalog.require_no_stack(recipe)?;
                Source::Folder(catalog.dir().join(folder))
            }
            (None, Origin::Archive(pin)) => {
                Source::Archive { pin: pin.clone(), stack: catalog.stack(recipe)? }
            }
        };
        let selection = recipe.selection();
        let root = |first: &[&str], more: &[Name]| {
            self.toolchain.root(
                &first.iter().copied().chain(more.iter().map(Name::as_str)).collect::<Vec<_>>(),
            )
        };
        let tools = match build.system {
            _ if build.has_cmake_emulator() => root(&["base", "cmake", "emulator"], &build.tools)?,
            Some(System::CMake) => root(&["base", "cmake"], &build.tools)?,
            Some(System::Meson) => root(&["base", "meson"], &build.tools)?,
            Some(System::None) | None => Root::default(),
        };
        let crosses = !tools.packages.is_empty() && build.machine != Some(Machine::Host);
        let sysroot = if crosses { root(&["sysroot"], &build.libraries)? } else { Root::default() };
        let compiler = &self.toolchain.packages.compiler;
        let is_compiler = |pin: &&Pin| {
            pin.debian.as_ref().is_some_and(|file| file.package().package == *compiler)
        };
        let compiler = match tools.packages.iter().find(is_compiler) {
            Some(pin) => pin.sha256,
            None if tools.packages.is_empty() => tools.digest(),
            None => {
                refuse!("the compiler `{compiler}` is not in the set `base`"; "correct `compiler` in {PACKAGES}")
            }
        };
        let configuration = configure::configure(&build, &recipe.version, &self.board);
        Ok(Step {
            recipe: recipe.clone(),
            build,
            source,
            selection,
            tools,
            sysroot,
            compiler,
            configuration,
            needs,
        })
    }
}

/// A recipe's build under the variants that the board's drivers and the options turn on.
fn effective(recipe: &Recipe, board: &Board, options: &Options) -> Build {
    let mut build = recipe.build.clone();
    if build.targets.is_empty() {
        build.targets.push("install".to_owned());
    }
    let named = board.facts.opencl_drivers.iter().chain(&options.with).map(Name::as_str);
    let mut seen = BTreeSet::new();
    for name in named
        .chain(options.debug.contains(&recipe.name).then_some(DEBUG))
        .filter(|name| seen.insert(*name))
    {
        recipe.variants.get(name).cloned().into_iter().for_each(|variant| build.overlay(variant));
    }
    build
}

/// Refuses options that name nothing, and a catalog whose ties are broken.
fn check(catalog: &Catalog, options: &Options) -> Result<()> {
    options
        .debug
        .iter()
        .chain(options.sources.keys())
        .try_for_each(|name| catalog.recipe(name.as_str()).map(drop))?;
    let variants: BTreeSet<_> =
        catalog.recipes.values().flat_map(|recipe| recipe.variants.keys()).collect();
    if let Some(name) = options.with.iter().find(|name| !variants.contains(name)) {
        refuse!("no recipe has a variant `{name}`"; "{}", suggest(name.as_str(), "variants", variants.iter().map(|name| name.as_str())));
    }
    for recipe in catalog.recipes.values() {
        let Some(other) = &recipe.same_major_as else { continue };
        if let Some(message) = recipe.broken_tie(&catalog.recipes[other]) {
            let hint = format!(
                "move one of them: `oxcart bump {} VERSION` or `oxcart bump {other} VERSION`",
                recipe.name
            );
            return Err(recipe.document.error(&["same-major-as"], &message, hint));
        }
    }
    Ok(())
}
