//! `clean` frees what the catalog no longer needs, and nothing that is the user's.

use crate::build::RESCALE;
use crate::support::{Project, Run, tarball};
use oxcart::store::children;
use std::fs;

#[test]
fn a_catalog_that_ships_nothing_keeps_what_it_has_built() {
    let project = Project::new().with_archive(&tarball("top", &[("a", "a\n")]));
    let output = project.output("tiny");
    project.run(&["doctor"]).exits(0, &["ok  sandbox"]);
    project.run(&["clean"]).succeeds();
    assert!(output.exists());
    project.run(&["build-for", "rpi3"]).refuses(&["ships anything"]);
    project.run(&["build-for", "rpi3", "--with=gl"]).refuses(&["there are no variants"]);
}

#[test]
fn what_the_catalog_needs_is_kept() {
    let project = Project::tiny_with(&["sum"]);
    let old = project.output("sum");
    project.add_patch("sum", "rescale.patch", RESCALE);
    project.edit("recipes/sum.toml", "[build]", "[build]\ncflags = [\"-O1\"]");
    let new = project.output("sum");

    let forecast = project.run(&["clean", "--dry-run", "--json"]).succeeds().json();
    assert!(forecast["usage"]["trees"]["freed"].as_u64().unwrap() > 0 && old.exists());
    assert_eq!(project.run(&["clean", "--json"]).succeeds().json(), forecast);
    assert!(new.exists() && !old.exists());
    assert_eq!(children(&project.store.join("trees")).unwrap().len(), 1);
    fs::remove_dir_all(&project.mirror).unwrap();
    let rebuild = project.run(&["build-for", "rpi3", "--offline", "--json"]).succeeds().json();
    assert_eq!(rebuild["steps"], serde_json::json!([]));

    // Without the mirror, the store has the only copy of the source.
    let kept = project.run(&["clean", "--all"]);
    let source = children(&project.store.join("downloads")).unwrap().remove(0);
    kept.exits(0, &["total", &format!("{}, which may be the only copy", source.display())]);
    fs::remove_file(source).unwrap();
    project.run(&["clean", "--all"]).succeeds();
    let left = oxcart::support::files::walk(&project.store).unwrap();
    assert_eq!(
        left.iter().map(|(path, _)| path.to_str().unwrap()).collect::<Vec<_>>(),
        ["lock", "oxcart-store"]
    );
}

#[test]
fn the_only_copy_of_a_source_outlives_clean_in_any_catalog() {
    let project = Project::new().with_archive(&tarball("top", &[("a", "a\n")]));
    let downloads = || children(&project.store.join("downloads")).unwrap().len();
    project.output("tiny");
    project.write("given.tar.gz", tarball("top", &[("a", "b\n")]));
    project.run(&["bump", "tiny", "2.0", "--source", "given.tar.gz"]).succeeds();
    fs::remove_file(project.dir.join("given.tar.gz")).unwrap();
    assert_eq!(downloads(), 2);

    let other = Project::new().with_archive(&tarball("top", &[("other", "")]));
    for clean in [&["clean"][..], &["clean", "--all"]] {
        Run::of(other.command(clean).env("OXCART_CACHE", &project.store)).exits(0, &["only copy"]);
        // The first version is still on the mirror.
        assert_eq!(downloads(), 1);
    }
    project.output("tiny");
}

#[test]
fn what_lies_beside_the_edit_trees_outlives_clean() {
    let project = Project::new().with_archive(&tarball("top", &[("a", "a\n")]));
    project.run(&["patch", "edit", "tiny"]).succeeds();
    let mine = ["target/edit/notes.txt", "target/edit/.ideas/one", "target/edit/0001-fix.patch"];
    mine.iter().for_each(|path| project.write(path, "mine"));
    project.run(&["clean", "--all"]).succeeds();
    assert!(!project.dir.join("target/edit/tiny").exists());
    assert_eq!(mine.map(|path| project.read(path)), ["mine"; 3]);
}

#[test]
fn a_folder_of_other_things_is_not_taken_for_a_store() {
    let project = Project::new();
    project.write("tmp/notes", "mine");
    Run::of(project.command(&["clean", "--all"]).env("OXCART_CACHE", &project.dir))
        .refuses(&["is not an oxcart store"]);
    assert_eq!(project.read("tmp/notes"), "mine");
}

#[test]
fn unsaved_work_outlives_clean() {
    let project = Project::tiny_with(&["sum"]);
    // With no git on the PATH, the store's stands in.
    let edit = || Run::of(project.command(&["patch", "edit", "sum"]).env("PATH", ""));
    edit().succeeds();
    project.run(&["clean", "--all", "--dry-run"]).succeeds();
    project.write("target/edit/sum/scale.cpp", "// Mine.\n");
    project.run(&["clean"]).succeeds();
    project.run(&["clean", "--all"]).refuses(&["target/edit/sum has unsaved work"]);
    assert_eq!(project.read("target/edit/sum/scale.cpp"), "// Mine.\n");
}

#[test]
fn a_bump_that_has_stopped_can_go_on_after_clean() {
    let project = Project::tiny_with(&["sum"]);
    let archive = tarball("sum", &[("sum.cpp", "int other;\n"), ("LICENSE", "")]);
    project.write("new.tar.gz", archive);
    project.run(&["bump", "sum", "2.0", "--source", "new.tar.gz"]).exits(3, &["conflict"]);
    fs::remove_file(project.dir.join("new.tar.gz")).unwrap();
    project.run(&["clean"]).succeeds();
    project.run(&["bump", "--skip"]).succeeds();
    assert!(project.read("recipes/sum.toml").contains("\"2.0\""));
}
