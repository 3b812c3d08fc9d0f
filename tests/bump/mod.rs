//! `bump` and `outdated`.

mod kills;
mod lookalikes;
mod origins;
mod outdated;
mod rules;
mod stacks;
mod stops;
mod together;
mod work;

use crate::support::{Project, Run, tarball};
use oxcart::patch::repo;
use oxcart::patch::tree::{Changes, File};
use oxcart::support::{files, git, process};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

type Files<'a> = &'a [(&'a str, &'a str)];

const TREE: &str = "target/edit/demo";

/// Twenty lines that differ, and are long enough to be told apart.
fn lines() -> String {
    (1..=20).map(|number| format!("  step_{number}(state);\n")).collect()
}

/// [`lines`], with each text that must be there replaced.
fn edited(edits: Files) -> String {
    edits.iter().fold(lines(), |text, (old, new)| {
        assert!(text.contains(old), "no {old:?}");
        text.replacen(old, new, 1)
    })
}

/// The patch that turns the files `before` into `after`.
fn patch(before: Files, after: Files) -> String {
    let changes = |files: Files| {
        let file = |text: &str| File { bytes: text.as_bytes().into(), ..File::default() };
        Changes::from_iter(files.iter().map(|(path, text)| (path.into(), Some(file(text)))))
    };
    let mut step = Changes::from_iter(before.iter().map(|(path, _)| (path.into(), None)));
    step.extend(changes(after));
    let diff = repo::render(&changes(before), &[&step]).unwrap().concat();
    format!(
        "From: Test Author <author@example.org>\nSubject: Change it\n\n{}",
        String::from_utf8(diff).unwrap()
    )
}

/// A catalog whose recipe `demo` is at 1.0, and has these patches.
fn demo(source: Files, patches: Files) -> Project {
    let project = Project::new();
    project.recipe("demo", "1.0", source);
    let series: String = patches.iter().map(|(name, _)| format!("{name}\n")).collect();
    project.write("patches/demo/1.0/series", series);
    patches
        .iter()
        .for_each(|(name, text)| project.write(&format!("patches/demo/1.0/{name}"), text));
    project
}

/// Writes an archive outside the catalog, and returns its path.
fn archive(project: &Project, version: &str, source: Files) -> String {
    let path = project.scratch(&format!("demo-{version}.tar.gz"));
    std::fs::write(&path, tarball("any-name", source)).unwrap();
    path.to_str().unwrap().to_owned()
}

/// Bumps `demo` to an archive of `source`.
fn bump(project: &Project, version: &str, source: Files, more: &[&str]) -> Run {
    let archive = archive(project, version, source);
    project.run(&[&["bump", "demo", version, "--source", &archive], more].concat())
}

fn outcomes(run: &Run) -> Vec<String> {
    let outcome = |patch: &serde_json::Value| patch["outcome"].as_str().unwrap().to_owned();
    run.json()["patches"].as_array().unwrap().iter().map(outcome).collect()
}

/// What quilt, with no fuzz, makes of `source` with the stack of `version`.
fn pushed(project: &Project, version: &str, source: Files) -> BTreeMap<String, String> {
    let dir = tempfile::tempdir().unwrap();
    source
        .iter()
        .for_each(|(path, text)| files::write_atomic(&dir.path().join(path), text).unwrap());
    let mut quilt = process::command("quilt");
    quilt.current_dir(&dir).env("QUILT_PATCHES", project.dir.join("patches/demo").join(version));
    let run = Run::of(quilt.args(["--quiltrc", "-", "push", "-a", "--fuzz=0"]));
    assert!(run.code == Some(0) || run.stderr.contains("No patches in series"), "{run:#?}");
    let text = |(path, file): (PathBuf, Option<File>)| {
        let text = String::from_utf8(file?.bytes.to_vec()).unwrap();
        (!path.starts_with(".pc")).then(|| (path.to_str().unwrap().to_owned(), text))
    };
    snapshot(dir.path()).into_iter().filter_map(text).collect()
}

/// Every file and folder below `dir`.
fn snapshot(dir: &Path) -> Changes {
    let entries = walkdir::WalkDir::new(dir).min_depth(1).into_iter().map(Result::unwrap);
    let read =
        |path: &Path| (path.strip_prefix(dir).unwrap().to_owned(), File::read(path).unwrap());
    entries.map(|entry| read(entry.path())).collect()
}

/// Runs git in the work tree.
fn git(project: &Project, args: &[&str]) -> String {
    let mut git = git::command(&project.dir.join(TREE));
    git.args(["-c", "user.name=Test Author", "-c", "user.email=author@example.org"]).args(args);
    String::from_utf8(process::run(&mut git, b"").unwrap()).unwrap()
}

/// A project with three patches, and a new source with which only the second conflicts.
fn conflicting() -> (Project, String) {
    let change = |number: u32| {
        let (old, new) = (format!("step_{number}("), format!("ours_{number}("));
        patch(&[("a.c", &lines())], &[("a.c", &edited(&[(&old, &new)]))])
    };
    let patches = [("1.patch", &change(2)[..]), ("2.patch", &change(10)), ("3.patch", &change(18))];
    let project = demo(&[("a.c", &lines()), ("other.c", "int other;\n")], &patches);
    (project, edited(&[("step_10(", "theirs_10(")]))
}
