//! The repository's own catalog, as far as it can be checked without building LLVM.

use crate::support::{CHECKOUT, Project, lasting_store};
use oxcart::catalog::Catalog;
use std::path::Path;

/// Runs in an empty folder, so that the catalog in the binary is used.
fn run(args: &[&str]) -> crate::support::Run {
    let mut project = Project::new();
    (project.dir, project.store) = (project.mirror.clone(), lasting_store());
    project.run(&[args, &["--origins=debian"]].concat())
}

#[test]
fn every_stack_applies_to_its_real_source() {
    let catalog = Catalog::load(Path::new(CHECKOUT)).unwrap();
    let checked = run(&["patch", "check", "--catalog", CHECKOUT]);
    let owners = catalog.recipes.values().filter(|recipe| recipe.source.owner == recipe.name);
    let patches: usize = owners.map(|recipe| catalog.stack(recipe).unwrap().patches.len()).sum();
    checked.exits(0, &["llvm", "spirv-llvm-translator", "ispc", "mesa"]);
    assert_eq!(checked.stdout.lines().filter(|line| line.starts_with("clean ")).count(), patches);
}

#[test]
fn every_patch_gives_its_upstream_status() {
    let catalog = Catalog::load(Path::new(CHECKOUT)).unwrap();
    for recipe in catalog.recipes.values() {
        for patch in catalog.stack(recipe).unwrap().patches {
            let header =
                String::from_utf8_lossy(&patch.bytes[..patch.bytes.len() - patch.body().len()]);
            assert!(
                header.contains("\nSubject: ") && header.contains("\nUpstream-Status: "),
                "{}",
                patch.entry.name
            );
        }
    }
}

#[test]
fn the_built_in_catalog_plans_every_board() {
    let boards = run(&["boards", "--json"]).succeeds().json();
    let names: Vec<_> = boards["boards"]
        .as_array()
        .unwrap()
        .iter()
        .map(|board| board["name"].as_str().unwrap())
        .collect();
    assert!(names.contains(&"rpi3"), "{names:?}");
    for board in names {
        run(&["build-for", board, "--dry-run"])
            .exits(0, &["llvm", "libclc", "spirv-tools", "mesa", "ispc"]);
    }
}
