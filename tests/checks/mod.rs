//! The ELF gates, checks on the emulated board, and crashes there.

mod cpus;
mod crashes;
mod errata;
mod gates;
mod libraries;
mod programs;
mod sandboxes;
mod steps;
mod suites;
mod system;

use crate::support::{CHECKOUT, Project};
use oxcart::support::files;
use std::path::Path;

pub const SHIP: &str = "ship.tools.files.'bin/act' = 'act'\n";

pub fn check(name: &str, keys: &str) -> String {
    format!("[[check]]\nname = '{name}'\npart = 'tools'\n{keys}\n")
}

/// The keys of a check of one step, which gives the installed program these `arguments`.
pub fn act(arguments: &str, more: &str) -> String {
    format!("steps = [{{ board = ['{{part}}/bin/act', {arguments}], {more} }}]")
}

/// A catalog of one recipe, which builds `tests/faulty` and ends with `rest`.
pub fn faulty(rest: &str) -> Project {
    let project = Project::tiny_with(&[]);
    files::copy(&Path::new(CHECKOUT).join("tests/faulty"), &project.dir.join("faulty")).unwrap();
    end_with(&project, rest);
    project
}

pub fn end_with(project: &Project, rest: &str) {
    let start = "version = '1'\nlicense = 'MIT'\nsource.folder = 'faulty'\n\
                 build = { system = 'cmake', options.CC = '{cc}' }\n";
    project.write("recipes/faulty.toml", format!("{start}{rest}"));
}
