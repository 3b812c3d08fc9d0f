//! Parses `recipes/`, `patches/` and `toolchains/` into validated types.
//!
//! No later stage sees a raw string for a digest, a version, a name or a path.

pub mod board;
mod build;
pub mod check;
pub mod discovery;
mod document;
pub mod embedded;
mod names;
pub mod outcomes;
mod pin;
mod recipe;
pub mod release;
pub mod stack;
mod strays;
pub mod template;
pub mod toolchain;

pub use board::Board;
pub use build::{Build, Machine, OptionValue, Ship, System};
pub use document::Document;
pub use names::{FileName, License, Name, RelPath, Version};
pub use pin::{DebianFile, DebianPackage, Pin};
pub use recipe::{Origin, Recipe, Selection, Source, Upstream};
pub use stack::Stack;
pub use template::{Template, VersionTemplate};
pub use toolchain::{Root, Toolchain};

use crate::refuse;
use crate::support::error::{Hint, suggest};
use crate::support::progress;
use anyhow::{Result, anyhow};
use fs_err as fs;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const BOARDS: &str = "toolchains/boards";

#[derive(Clone, Debug)]
pub struct Catalog {
    dir: PathBuf,
    /// Whether this is the store's copy of the catalog in the binary.
    built_in: bool,
    pub recipes: BTreeMap<Name, Recipe>,
}

impl Catalog {
    pub fn load(dir: &Path) -> Result<Self> {
        if !dir.join("recipes").is_dir() {
            refuse!("{} is not a catalog: it has no `recipes` folder", dir.display(); "`oxcart init DIR` writes a new catalog");
        }
        let dir = fs::canonicalize(dir)?;
        let recipes = recipe::parse_all(documents(&dir, "recipes")?)?;
        Ok(Self { dir, built_in: false, recipes })
    }

    /// Loads a copy of the catalog in the binary, which no command may change.
    pub fn load_built_in(dir: &Path) -> Result<Self> {
        Ok(Self { built_in: true, ..Self::load(dir)? })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// The catalog's folder, for a command that changes it.
    pub fn writable_dir(&self) -> Result<&Path> {
        if self.built_in {
            refuse!("the catalog that is built into oxcart cannot be changed"; "write a copy with `oxcart init DIR`, and work in that folder");
        }
        Ok(&self.dir)
    }

    /// `target/`, for releases and work trees: beside the catalog, or here if it is the built-in one.
    pub fn target_dir(&self) -> Result<PathBuf> {
        Ok(if self.built_in { std::env::current_dir()? } else { self.dir.clone() }.join("target"))
    }

    pub fn recipe(&self, name: &str) -> Result<&Recipe> {
        let Some(recipe) = self.recipes.get(name) else {
            let known = self.recipes.keys().map(Name::as_str);
            refuse!("there is no recipe `{name}` (no file recipes/{name}.toml)"; "{}", suggest(name, "recipes", known));
        };
        Ok(recipe)
    }

    /// `patches/<name>/<version>`, relative to the catalog.
    pub fn stack_dir(name: &Name, version: &Version) -> String {
        format!("patches/{name}/{version}")
    }

    /// The patches on a recipe's source. Any patch for it that the series misses is an error.
    pub fn stack(&self, recipe: &Recipe) -> Result<Stack> {
        let stack = self.listed_stack(recipe)?;
        strays::require_none(self, recipe, &stack)?;
        Ok(stack)
    }

    /// What the series of the recipe's version lists; nothing, if it has no series.
    pub fn listed_stack(&self, recipe: &Recipe) -> Result<Stack> {
        let owner = &recipe.source.owner;
        let path = format!("{}/series", Self::stack_dir(owner, &recipe.version));
        let series = self.dir.join(&path);
        let stack = match series.symlink_metadata() {
            Ok(_) => Stack::read(&series, path)?,
            Err(_) => Stack { path, ..Stack::default() },
        };
        let mut sharers: Vec<_> =
            self.recipes.values().filter(|other| other.source.owner == *owner).collect();
        sharers.sort_by_key(|sharer| sharer.name != *owner);
        Ok(Stack { scopes: sharers.into_iter().map(stack::Scope::of).collect(), ..stack })
    }

    /// Refuses if a recipe whose source is a folder has patches, which no build would apply.
    pub fn require_no_stack(&self, recipe: &Recipe) -> Result<()> {
        let stack = self.stack(recipe)?;
        if !stack.patches.is_empty() {
            refuse!("{} lists patches, but the source of {} is a folder, which is built as it stands", stack.path, recipe.name; "make the changes in that folder and drop the patches, or pin an archive in {}", recipe.document.path);
        }
        Ok(())
    }

    pub fn boards(&self) -> Result<Vec<Board>> {
        documents(&self.dir, BOARDS)?
            .into_iter()
            .map(|(name, document)| Board::parse(name, &document))
            .collect()
    }

    /// A board of the catalog by name, or the user's own by the path of its `.toml` file.
    pub fn board(&self, name: &str) -> Result<Board> {
        if is_toml(Path::new(name)) {
            return Board::parse(stem(Path::new(name))?, &Document::read(Path::new(""), name)?);
        }
        let documents = documents(&self.dir, BOARDS)?;
        let Some((name, document)) = documents.get_key_value(name) else {
            let advice = suggest(name, "boards", documents.keys().map(Name::as_str));
            refuse!("there is no board `{name}` (no file {BOARDS}/{name}.toml)"; "{advice}; or give the path of your own board's .toml file");
        };
        Board::parse(name.clone(), document)
    }

    pub fn packages(&self) -> Result<toolchain::Packages> {
        Document::read(&self.dir, toolchain::PACKAGES)?.parse()
    }

    /// The lock file; an empty one, if there is none yet.
    pub fn lock(&self) -> Result<toolchain::Lock> {
        if !self.dir.join(toolchain::LOCK).exists() {
            return Ok(toolchain::Lock::default());
        }
        toolchain::Lock::parse(&Document::read(&self.dir, toolchain::LOCK)?)
    }

    /// Every download that the catalog pins, some of them more than once.
    pub fn all_pins(&self) -> Result<Vec<Pin>> {
        let toolchain = self.toolchain()?;
        let sets: Vec<_> = toolchain.packages.sets.keys().map(Name::as_str).collect();
        let sources = self.recipes.values().filter_map(Recipe::pin).cloned();
        Ok(sources.chain(toolchain.root(&sets)?.packages).collect())
    }

    pub fn toolchain(&self) -> Result<Toolchain> {
        Ok(Toolchain::new(self.packages()?, self.lock()?))
    }
}

/// The `.toml` files in `folder`, by the name that each one gives its subject.
fn documents(dir: &Path, folder: &str) -> Result<BTreeMap<Name, Document>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(dir.join(folder))? {
        let entry = entry?;
        // Editors keep their lock and swap files under hidden names.
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if hidden || !is_toml(&entry.path()) {
            continue;
        }
        let name = stem(&entry.path())?;
        let path = format!("{folder}/{name}.toml");
        if entry.path().ends_with(&path) {
            found.insert(name, Document::read(dir, &path)?);
        } else {
            progress::warn(format!("{} is passed over; call it {path}", entry.path().display()));
        }
    }
    Ok(found)
}

pub fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

fn stem(path: &Path) -> Result<Name> {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy();
    stem.parse().map_err(|why| anyhow!("{}: {why}", path.display())).hint("rename the file")
}
