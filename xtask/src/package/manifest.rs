//! `manifest.toml`: what one part is, what it needs of the board, and every file in it.
//!
//! The installer reads it line by line with the shell, so no value holds a quote or a backslash.

use crate::catalog::{Name, RelPath};
use crate::support::digest::Digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const FORMAT: u32 = 1;
pub const FILE: &str = "manifest.toml";
pub const INSTALLER: &str = "install.sh";
pub const SUMS: &str = "SHA256SUMS";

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
    /// The version of each recipe that went in.
    pub recipes: BTreeMap<Name, String>,
    pub files: BTreeMap<RelPath, File>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    pub sha256: Digest,
    pub size: u64,
    pub executable: bool,
}

impl Manifest {
    /// `oxcart-opencl-0.1.0+r3.1a2b3c4d-rpi3`: the tarball's folder, and its name less `.tar.gz`.
    pub fn stem(&self) -> String {
        stem(self.part.as_str(), &self.version, &self.board)
    }
}

/// What a release file is called, less its extension.
pub fn stem(what: &str, version: &str, board: &Name) -> String {
    format!("oxcart-{what}-{version}-{board}")
}
