//! A part as an RPM package.

use super::{Set, system};
use crate::package::Part;
use crate::package::contents::LICENSES;
use crate::package::tree::{Node, Tree};
use anyhow::Result;
use rpm::{BuildConfig, CompressionWithLevel, Dependency, FileOptions, PackageBuilder};
use std::path::Path;

pub fn write(set: &Set, part: &Part, to: &Path) -> Result<()> {
    let (manifest, edition) = (&part.manifest, &set.release.edition);
    let (license, summary) = (system::license(manifest), set.facts.summary(&manifest.part));
    let mut rpm = PackageBuilder::new(
        &system::name(manifest),
        &edition.version,
        &license,
        "aarch64",
        &summary,
    );
    let config =
        BuildConfig::v4().source_date(set.facts.epoch).compression(CompressionWithLevel::Gzip(6));
    rpm.using_config(config)
        .release(edition.suffix())
        .description(system::description(set, manifest).join("\n"))
        .packager(&set.facts.maintainer)
        .provides(Dependency::any(system::family(manifest)))
        .conflicts(Dependency::any(system::family(manifest)));
    for (library, versions) in &manifest.libraries {
        for version in [""].into_iter().chain(versions.iter().map(String::as_str)) {
            rpm.requires(Dependency::any(format!("{library}({version})(64bit)")));
        }
    }
    if manifest.icd.is_some() {
        rpm.recommends(Dependency::any("libOpenCL.so.1()(64bit)"));
    }

    let (tree, home) = (system::tree(part, Tree::default())?, system::home(manifest));
    let absolute = |path: &Path| format!("/{}", path.display());
    for folder in tree.folders().into_iter().filter(|folder| folder.starts_with(&home)) {
        rpm.with_dir_entry(FileOptions::dir(absolute(folder)).permissions(0o755))?;
    }
    for (path, node) in &tree.0 {
        let mut file = FileOptions::new(absolute(path)).permissions(node.mode());
        if path.starts_with(Path::new(&home).join(LICENSES)) {
            file = file.license();
        }
        match node {
            Node::Link(target) => rpm
                .with_symlink(FileOptions::symlink(absolute(path), target.display().to_string()))?,
            // From its contents, a file takes nothing of this machine along: no date and no inode.
            _ => rpm.with_file_contents(node.bytes()?, file)?,
        };
    }
    Ok(rpm.build()?.write_file(to)?)
}
