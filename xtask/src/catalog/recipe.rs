//! `recipes/<name>.toml`: one upstream, and where its source comes from.

use super::check::Check;
use super::{
    Build, DebianFile, DebianPackage, Document, FileName, License, Name, Pin, RelPath, Ship,
    Version, VersionTemplate,
};
use crate::support::digest::Digest;
use crate::support::error::suggest;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

#[derive(Clone, Debug)]
pub struct Recipe {
    pub name: Name,
    pub version: Version,
    pub license: License,
    pub license_files: Vec<RelPath>,
    /// The recipe whose major version this one's must equal.
    pub same_major_as: Option<Name>,
    pub source: Source,
    pub upstream: Upstream,
    pub build: Build,
    pub variants: BTreeMap<Name, Build>,
    pub document: Document,
}

#[derive(Clone, Debug)]
pub struct Source {
    /// The recipe that pins this source and holds its patch stack; usually this one.
    pub owner: Name,
    pub origin: Origin,
    pub selection: Selection,
    /// The sources of programs that a build takes from the toolchain, as LLVM's does tblgen.
    pub prebuilt: Vec<RelPath>,
}

#[derive(Clone, Debug)]
pub enum Origin {
    Archive(Box<Pin>),
    /// A folder of the catalog.
    Folder(RelPath),
}

/// The part of a source that a build uses.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Selection {
    /// Only these paths; everything, if there are none.
    pub unpack: Vec<RelPath>,
    pub skip: Vec<RelPath>,
}

impl Selection {
    pub fn contains(&self, path: &Path) -> bool {
        let under = |roots: &[RelPath]| roots.iter().any(|root| path.starts_with(root));
        (self.unpack.is_empty() || under(&self.unpack)) && !under(&self.skip)
    }

    /// Whether `path` is selected, or is a folder on the way to something that is.
    pub fn leads_to(&self, path: &Path) -> bool {
        self.contains(path) || self.unpack.iter().any(|root| root.as_ref().starts_with(path))
    }

    /// Whether a walk of a source that is a folder takes in `path`.
    pub fn enters(&self, path: &Path) -> bool {
        !path.ends_with(".git") && self.leads_to(path)
    }
}

/// Where other versions are found.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Upstream {
    pub url: Option<VersionTemplate>,
    pub git: Option<String>,
    pub tag: Option<VersionTemplate>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Written {
    version: Option<Version>,
    license: License,
    #[serde(default)]
    license_files: Vec<RelPath>,
    same_major_as: Option<Name>,
    source: WrittenSource,
    #[serde(default)]
    upstream: Upstream,
    build: Build,
    #[serde(default)]
    ship: BTreeMap<Name, Ship>,
    #[serde(default)]
    check: Vec<Check>,
    #[serde(default)]
    variants: BTreeMap<Name, Build>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenSource {
    file: Option<FileName>,
    size: Option<u64>,
    sha256: Option<Digest>,
    debian: Option<DebianPackage>,
    url: Option<VersionTemplate>,
    recipe: Option<Name>,
    folder: Option<RelPath>,
    #[serde(default)]
    unpack: Vec<RelPath>,
    #[serde(default)]
    skip: Vec<RelPath>,
    #[serde(default)]
    prebuilt: Vec<RelPath>,
}

/// Parses all of a catalog's recipes together, since they name each other.
pub fn parse_all(documents: BTreeMap<Name, Document>) -> Result<BTreeMap<Name, Recipe>> {
    let mut written = Vec::new();
    for (name, document) in documents {
        written.push((document.parse::<Written>()?, name, document));
    }
    // Those that borrow another's source go last.
    written.sort_by_key(|(recipe, ..)| recipe.source.recipe.is_some());
    let mut recipes = BTreeMap::new();
    for (recipe, name, document) in written {
        recipes.insert(name.clone(), recipe.validate(name, document, &recipes)?);
    }
    recipes.values().try_for_each(|recipe| recipe.check_references(&recipes))?;
    Ok(recipes)
}

impl Written {
    fn validate(
        self,
        name: Name,
        document: Document,
        earlier: &BTreeMap<Name, Recipe>,
    ) -> Result<Recipe> {
        let (owner, version, origin) = self.origin(&name, &document, earlier)?;
        if self.build.system.is_none() {
            let hint = "add `system = \"cmake\"`, \"meson\" or \"none\"";
            return Err(document.error(&["build"], "the build names no system", hint));
        }
        let mut build = self.build;
        build.ship.extend(self.ship);
        build.check.extend(self.check);
        let selection = Selection { unpack: self.source.unpack, skip: self.source.skip };
        Ok(Recipe {
            name,
            version,
            license: self.license,
            license_files: self.license_files,
            same_major_as: self.same_major_as,
            source: Source { owner, origin, selection, prebuilt: self.source.prebuilt },
            upstream: self.upstream,
            build,
            variants: self.variants,
            document,
        })
    }

    fn origin(
        &self,
        name: &Name,
        document: &Document,
        earlier: &BTreeMap<Name, Recipe>,
    ) -> Result<(Name, Version, Origin)> {
        let source = &self.source;
        let archive = source.file.is_some()
            || source.sha256.is_some()
            || source.url.is_some()
            || source.debian.is_some();
        let kinds = [archive, source.recipe.is_some(), source.folder.is_some()];
        let hint = "give `file`, `size` and `sha256` for an archive, or `recipe`, or `folder`";
        if kinds.iter().filter(|&&given| given).count() != 1 {
            return Err(document.error(
                &["source"],
                "a recipe has exactly one kind of source",
                hint,
            ));
        }
        if let Some(lender) = &source.recipe {
            let Some(lender) =
                earlier.get(lender).filter(|lender| lender.source.owner == lender.name)
            else {
                let hint = suggest(lender.as_str(), "recipes", earlier.keys().map(Name::as_str));
                let message = format!("no recipe `{lender}` has a source of its own");
                return Err(document.error(&["source", "recipe"], &message, hint));
            };
            if self.version.is_some() {
                let message = format!("the version comes with the source of `{}`", lender.name);
                return Err(document.error(&["version"], &message, "remove this line"));
            }
            return Ok((lender.name.clone(), lender.version.clone(), lender.source.origin.clone()));
        }
        let Some(version) = self.version.clone() else {
            return Err(document.error(
                &[],
                "the recipe has no version",
                "add `version = \"…\"` at the top",
            ));
        };
        let origin = match (&source.folder, &source.file, source.size, source.sha256) {
            (Some(folder), ..) => Origin::Folder(folder.clone()),
            (_, Some(file), Some(size), Some(sha256)) => Origin::Archive(Box::new(Pin {
                label: format!("{name} {version}"),
                place: document.place(&["source", "sha256"]),
                file: file.clone(),
                size,
                sha256,
                debian: source.debian.clone().map(DebianFile::Source),
                url: source.url.as_ref().map(|url| url.expand(&version)),
            })),
            _ => return Err(document.error(&["source"], "the archive is not fully pinned", hint)),
        };
        Ok((name.clone(), version, origin))
    }
}

impl Recipe {
    /// `[build]` and each variant, with the keys that lead to it in the file.
    pub fn builds(&self) -> impl Iterator<Item = (Vec<&str>, &Build)> {
        let variants =
            self.variants.iter().map(|(name, build)| (vec!["variants", name.as_str()], build));
        [(vec!["build"], &self.build)].into_iter().chain(variants)
    }

    /// What a build unpacks: the source's selection, and the licence files.
    pub fn selection(&self) -> Selection {
        let mut selection = self.source.selection.clone();
        if !selection.unpack.is_empty() {
            selection.unpack.extend(self.license_files.iter().cloned());
        }
        selection
    }

    /// The pinned archive, unless the source is a folder of the catalog.
    pub fn pin(&self) -> Option<&Pin> {
        match &self.source.origin {
            Origin::Archive(pin) => Some(pin),
            Origin::Folder(_) => None,
        }
    }

    fn check_references(&self, recipes: &BTreeMap<Name, Recipe>) -> Result<()> {
        let check = |keys: &[&str], name: &Name| {
            if recipes.contains_key(name) {
                return Ok(());
            }
            let hint = suggest(name.as_str(), "recipes", recipes.keys().map(Name::as_str));
            Err(self.document.error(keys, &format!("there is no recipe `{name}`"), hint))
        };
        self.same_major_as.iter().try_for_each(|name| check(&["same-major-as"], name))?;
        for (keys, build) in self.builds() {
            let at = |key| [&keys[..], &[key]].concat();
            build.needs.iter().try_for_each(|name| check(&at("needs"), name))?;
            build.host_needs.iter().try_for_each(|name| check(&at("host-needs"), name))?;
            for (to, from) in &build.keep {
                if !matches!(from.as_str().split('/').next(), Some("build" | "source")) {
                    let keys = [&at("keep")[..], &[to.as_str()]].concat();
                    let hint = "start the path with `build/` or `source/`";
                    return Err(self.document.error(&keys, "this path is in no tree", hint));
                }
            }
        }
        Ok(())
    }

    /// What else must move, if this recipe's major version is not that of `other`, its tie.
    pub fn broken_tie(&self, other: &Recipe) -> Option<String> {
        let major = |recipe: &Recipe| recipe.version.as_str().split('.').next().map(str::to_owned);
        (self.same_major_as.as_ref() == Some(&other.name) && major(self) != major(other)).then(
            || {
                format!(
                    "{} {} must have the major version of {} {}",
                    self.name, self.version, other.name, other.version
                )
            },
        )
    }
}
