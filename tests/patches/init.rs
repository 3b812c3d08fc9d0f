//! `init`, and the built-in catalog that it frees a user from.

use super::*;

#[test]
fn init_writes_a_catalog_and_replaces_nothing() {
    let project = Project::new();
    let outside = |args: &[&str]| Run::of(project.command(args).current_dir(project.scratch("")));
    outside(&["patch", "drop", "llvm", "any.patch"]).refuses(&["oxcart init"]);
    outside(&["init", "mine"]).succeeds();
    outside(&["init", "mine"]).succeeds();
    outside(&["--catalog", "mine", "boards"]).exits(0, &["rpi3"]);

    fs::write(project.scratch("mine/recipes/llvm.toml"), "# Mine\n").unwrap();
    fs::remove_dir_all(project.scratch("mine/patches")).unwrap();
    let before = snapshot(&project.scratch("mine"));
    outside(&["init", "mine"]).refuses(&["llvm.toml exists"]);
    assert_eq!(snapshot(&project.scratch("mine")), before);
}
