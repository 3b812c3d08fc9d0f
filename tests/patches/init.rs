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

#[test]
fn autocrlf_converts_neither_this_repository_nor_a_new_catalog() {
    let project = Project::new();
    project.run(&["init", "mine"]).succeeds();
    let dir = project.dir.join("mine");
    git_in(&dir, &["init", "-q", "--template="]);
    for attributes in [dir.join(".gitattributes"), Path::new(CHECKOUT).join(".gitattributes")] {
        fs::write(dir.join(".gitattributes"), fs::read(attributes).unwrap()).unwrap();
        let parts = ["recipes", "patches", "toolchains", "tests"];
        let before = parts.map(|part| snapshot(&dir.join(part)));
        git_in(&dir, &["add", "-A"]);
        parts.iter().for_each(|part| files::remove(&dir.join(part)).unwrap());
        git_in(&dir, &["-c", "core.autocrlf=true", "checkout", "--", "."]);
        assert!(parts.map(|part| snapshot(&dir.join(part))) == before);
    }
}

#[test]
fn check_and_clean_take_the_built_in_catalog_only_when_asked() {
    let project = Project::new();
    let outside = |args: &[&str]| Run::of(project.command(args).current_dir(project.scratch("")));
    for args in
        [&["patch", "check"][..], &["patch", "check", "mesa"], &["clean"], &["clean", "--all"]]
    {
        outside(args).refuses(&["there is no catalog at or above", "--built-in"]);
    }
    outside(&["clean", "--built-in"]).succeeds();
    outside(&["patch", "check", "spirv-headers", "--built-in"]).succeeds();
    outside(&["patch", "list", "mesa"]).exits(0, &["0001-"]);
}

#[test]
fn no_command_passes_over_a_half_made_catalog() {
    for (gone, missing) in [("toolchains", "toolchains/packages.toml"), ("recipes", "recipes/")] {
        let demo = Demo::numbered(&[]);
        files::remove(&demo.dir.join(gone)).unwrap();
        for args in [&["patch", "check"][..], &["clean"], &["boards"]] {
            demo.run(args).refuses(&["only a part of a catalog", missing]);
        }
        demo.run(&["boards", "--built-in"]).exits(0, &["rpi3"]);
    }
    let project = Project::new();
    files::remove(&project.dir.join("toolchains")).unwrap();
    project.write("recipes/soup.toml", "serves = 4\n");
    project.run(&["boards"]).exits(0, &["rpi3"]);
}

#[test]
fn the_real_catalog_has_the_same_steps_with_crlf_endings() {
    let project = Project::new();
    project.run(&["init", "mine"]).succeeds();
    let dir = project.dir.join("mine");
    let inputs = || {
        let catalog = oxcart::catalog::Catalog::load(&dir).unwrap();
        let board = catalog.board("rpi3").unwrap();
        let plan = oxcart::plan::Plan::new(&catalog, board, &Default::default()).unwrap();
        let source = oxcart::support::digest::Digest::of("any");
        Vec::from_iter(
            plan.steps.iter().map(|it| (it.inputs(source, &[]), format!("{:?}", it.build))),
        )
    };
    let clean = inputs();
    for (path, (_, text)) in snapshot(&dir) {
        fs::write(dir.join(path), bstr::ByteSlice::replace(&text[..], "\n", "\r\n")).unwrap();
    }
    assert_eq!(inputs(), clean);
}
