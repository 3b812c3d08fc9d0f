//! `manifest.toml`: what one part is, what it needs of the board, and every file in it.
//!
//! The installer reads it line by line with the shell, so no value holds a quote or a backslash.

use super::sums::Sums;
use super::tree::Tree;
use crate::catalog::{Document, License, Name, RelPath, Version};
use crate::support::digest::Digest;
use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

pub const FORMAT: u32 = 1;
pub const FILE: &str = "manifest.toml";
pub const INSTALLER: &str = "install.sh";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Manifest {
    pub format: u32,
    pub part: Name,
    pub version: String,
    pub board: Name,
    pub cpu: Name,
    /// The driver that is registered with the ICD loader.
    pub icd: Option<RelPath>,
    /// The shared libraries that the board must have, each with the symbol versions used.
    pub libraries: BTreeMap<String, Vec<String>>,
    /// The recipes and the toolchain's packages whose code may be in the files.
    pub components: BTreeMap<Name, Component>,
    pub files: BTreeMap<RelPath, File>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    pub sha256: Digest,
    pub size: u64,
    pub executable: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Component {
    pub version: Version,
    pub license: License,
}

impl Manifest {
    pub fn parse(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let document = Document { path: FILE.to_owned(), text: text.to_owned() };
        if document.parse::<Head>()?.format != FORMAT {
            return Err(document.error(&["format"], "a newer oxcart wrote this", "upgrade oxcart"));
        }
        document.parse()
    }

    pub fn sums(&self) -> Sums {
        self.files.iter().map(|(path, file)| (path.to_string(), file.sha256)).collect()
    }

    pub fn text(&self) -> Result<String> {
        Ok(toml::to_string(self)?)
    }

    /// The manifest, and its files as they lie in `dir`.
    pub(super) fn tree(&self, dir: &Path) -> Result<Tree> {
        let mut tree = Tree::default();
        for (path, file) in &self.files {
            tree.add_file(path.as_str(), dir.join(path), file.executable);
        }
        tree.add_text(FILE, self.text()?);
        Ok(tree)
    }

    /// `oxcart-opencl-0.1.0+r3.1a2b3c4d-rpi3`: the tarball's folder, and its name less `.tar.gz`.
    pub fn stem(&self) -> String {
        format!("oxcart-{}-{}-{}", self.part, self.version, self.board)
    }
}
