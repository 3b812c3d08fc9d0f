//! A download that is fixed by size and digest, and the origins that hold those bytes.

use super::{FileName, Name, RelPath, Version};
use crate::support::digest::Digest;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Pin {
    /// What messages call it: `mesa 26.1.6`.
    pub label: String,
    /// Where the catalog declares it: `recipes/mesa.toml:7`.
    pub place: String,
    pub file: FileName,
    pub size: u64,
    pub sha256: Digest,
    pub debian: Option<DebianFile>,
    pub url: Option<String>,
}

impl Pin {
    /// Whether it is a package that may hold static libraries for the board.
    pub fn is_arm64_dev_package(&self) -> bool {
        matches!(&self.debian, Some(DebianFile::Binary { package, arch, .. })
            if arch.as_str() == "arm64" && package.package.as_str().ends_with("-dev"))
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct DebianPackage {
    pub package: Name,
    pub version: Version,
    pub suite: Name,
}

#[derive(Clone, Debug)]
pub enum DebianFile {
    /// One file of a source package.
    Source(DebianPackage),
    /// A `.deb`, and its path in the archive's pool.
    Binary { package: DebianPackage, arch: Name, path: RelPath },
}

impl DebianFile {
    pub fn package(&self) -> &DebianPackage {
        match self {
            Self::Source(package) | Self::Binary { package, .. } => package,
        }
    }
}
