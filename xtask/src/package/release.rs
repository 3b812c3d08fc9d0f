//! A packaged release, as it lies in the store.

use super::manifest::Manifest;
use super::publish::Artifact;
use super::version::Edition;
use crate::catalog::Name;
use crate::support::digest::Digest;
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Release {
    /// `0.1.0+r3.1a2b3c4d`
    pub version: String,
    pub board: Name,
    /// Sorted by name.
    pub parts: Vec<Part>,
    pub edition: Edition,
}

impl Release {
    pub fn tarballs(&self) -> Vec<Artifact> {
        let artifact = |part: &Part| Artifact { path: part.tarball.clone(), sha256: part.sha256 };
        self.parts.iter().map(artifact).collect()
    }
}

#[derive(Clone, Debug)]
pub struct Part {
    pub manifest: Manifest,
    /// Holds one folder, [`Manifest::stem`], with [`Self::files`], the manifest and the installer.
    pub tarball: PathBuf,
    /// The tarball's SHA-256.
    pub sha256: Digest,
    /// The shipped files, stripped, at their paths in the part, and the licences.
    pub files: PathBuf,
    /// What was stripped, as `.build-id/ab/cdef.debug`: a debug file directory for gdb.
    pub debug: PathBuf,
    /// Stands for [`Self::files`] and [`Self::debug`]. It stays when only another part changes.
    pub contents: Digest,
}

impl Part {
    /// Stands for what installing it does. Unlike the tarball's digest, it leaves out the release's
    /// version, which changes with every other part.
    pub fn installed(&self) -> Digest {
        let Manifest { part, icd, .. } = &self.manifest;
        Digest::of_value(&(part, icd, self.contents, super::INSTALLER))
    }
}
