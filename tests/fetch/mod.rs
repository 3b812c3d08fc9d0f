//! Downloads, and what they are unpacked to.

mod archives;
mod debian;
mod formats;
mod roots;
mod servers;

use crate::support::Project;
use std::fs;

const RECIPE: &str = "recipes/tiny.toml";
const FILE: &str = "tiny-1.0.tar.gz";

/// A project whose one download is on no mirror, and that download's bytes.
fn project() -> (Project, Vec<u8>) {
    let project = Project::new();
    project.recipe("tiny", "1.0", &[("a.c", "int a;\n")]);
    let archive = fs::read(project.mirror.join(FILE)).unwrap();
    fs::remove_file(project.mirror.join(FILE)).unwrap();
    (project, archive)
}

fn add_origin(project: &Project, line: &str) {
    project.edit(RECIPE, "[source]\n", &format!("[source]\n{line}\n"));
}

fn stored(project: &Project) -> Vec<Vec<u8>> {
    let downloads = oxcart::store::children(&project.store.join("downloads")).unwrap();
    downloads.iter().map(|path| fs::read(path).unwrap()).collect()
}
