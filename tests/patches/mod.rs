//! The `patch` commands. What they store is judged by quilt, GNU patch, git, dpkg-source and rpmbuild.

mod agreement;
mod collected;
mod damage;
mod doubts;
mod edit;
mod export;
mod forms;
mod init;
mod names;
mod properties;
mod series;
mod stack;
mod strays;
mod stubs;
mod threads;
mod unused;

use crate::support::{CHECKOUT, Project, Run};
use bstr::BString;
use oxcart::patch::diff::Mode;
use oxcart::patch::tree::File;
use oxcart::support::{files, git, process};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const STACK: &str = "patches/demo/1.0";
const TREE: &str = "target/edit/demo";

/// A folder's files and links, by path.
type Snapshot = BTreeMap<String, (Mode, BString)>;

fn snapshot(dir: &Path) -> Snapshot {
    let found = if dir.exists() { files::walk(dir).unwrap() } else { Vec::new() };
    let paths = found.into_iter().map(|(path, _)| path);
    let entry = |path: PathBuf| {
        let file = File::read(&dir.join(&path)).unwrap().unwrap();
        (path.to_str().unwrap().to_owned(), (file.mode, file.bytes[..].into()))
    };
    paths.filter(|path| !path.starts_with(".git") && !path.starts_with(".pc")).map(entry).collect()
}

/// A file that opens with `#!` is executable.
fn tree_of(files: &[(&str, impl AsRef<[u8]>)]) -> Snapshot {
    let mode =
        |bytes: &[u8]| if bytes.starts_with(b"#!") { Mode::Executable } else { Mode::Regular };
    files
        .iter()
        .map(|(path, it)| (path.to_string(), (mode(it.as_ref()), it.as_ref().into())))
        .collect()
}

/// Makes `dir` hold these files and no other, besides any repository.
fn lay_out(tree: &Snapshot, dir: &Path) {
    snapshot(dir).keys().for_each(|path| fs::remove_file(dir.join(path)).unwrap());
    fs::create_dir_all(dir).unwrap();
    for (path, (mode, bytes)) in tree {
        File { bytes: bytes[..].into(), mode: *mode }.write(&dir.join(path)).unwrap();
    }
}

/// A gzipped tarball of these files and links.
fn archive(tree: &Snapshot) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    lay_out(tree, dir.path());
    let gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut tar = tar::Builder::new(gzip);
    tar.follow_symlinks(false);
    tar.append_dir_all("demo-1.0", dir.path()).unwrap();
    tar.into_inner().unwrap().finish().unwrap()
}

/// The samples of how patches arrive, which lie beside the checkout.
fn samples(path: &str) -> PathBuf {
    Path::new(CHECKOUT).join("../shared/patch-forms").join(path)
}

fn git_in(dir: &Path, args: &[&str]) -> Vec<u8> {
    let mut git = git::command(dir);
    git.args(["-c", "user.name=Test Author", "-c", "user.email=author@example.org"]);
    process::run(git.env("GIT_EDITOR", "true").args(args), b"").unwrap()
}

/// What `git format-patch` writes for a commit from each tree to the next.
fn format_patch(trees: &[&Snapshot], options: &[&str]) -> Vec<u8> {
    let dir = tempfile::tempdir().unwrap();
    git_in(dir.path(), &["init", "-q", "--template="]);
    for (number, tree) in trees.iter().enumerate() {
        lay_out(tree, dir.path());
        git_in(dir.path(), &["add", "-A"]);
        let message = format!(
            "Change {number}\n\nThe reason.\n\nSigned-off-by: Test Author <author@example.org>"
        );
        git_in(
            dir.path(),
            &["commit", "-q", "--allow-empty", "--date=1767225600 +0100", "-m", &message],
        );
    }
    let count = format!("-{}", trees.len() - 1);
    git_in(dir.path(), &[&["format-patch", "--stdout", &count], options].concat())
}

/// The lines `1` to `count`, with each that `changed` names replaced.
fn numbers(count: usize, changed: &[(usize, &str)]) -> String {
    let line =
        |at: usize| changed.iter().find(|it| it.0 == at).map_or(at.to_string(), |it| it.1.into());
    (1..=count).map(|at| line(at) + "\n").collect()
}

/// A patch that turns line `at` of [`numbers`] in `path` into `new`.
fn change(path: &str, at: usize, new: &str) -> String {
    let (before, after) = (at - 1, at + 1);
    format!(
        "--- a/{path}\n+++ b/{path}\n@@ -{before},3 +{before},3 @@\n {before}\n-{at}\n+{new}\n {after}\n"
    )
}

/// A catalog with the one recipe `demo`.
struct Demo {
    project: Project,
    source: Snapshot,
}

impl std::ops::Deref for Demo {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Demo {
    fn of(source: &Snapshot) -> Self {
        let project = Project::new();
        let pin = project.publish("demo-1.0.tar.gz", &archive(source));
        let recipe = format!(
            "version = \"1.0\"\nlicense = \"MIT\"\n\n[source]\n{pin}\n[build]\nsystem = \"none\"\n"
        );
        project.write("recipes/demo.toml", recipe);
        Self { project, source: source.clone() }
    }

    /// The source is `n.txt` and `src/m.txt`, of thirty numbered lines each.
    fn numbered(patches: &[(&str, &str)]) -> Self {
        let demo =
            Self::of(&tree_of(&[("n.txt", numbers(30, &[])), ("src/m.txt", numbers(30, &[]))]));
        patches.iter().for_each(|(name, text)| demo.write(&format!("{STACK}/{name}"), text));
        if !patches.is_empty() && patches.iter().all(|(name, _)| *name != "series") {
            let series: Vec<_> = patches.iter().map(|(name, _)| format!("{name}\n")).collect();
            demo.write(&format!("{STACK}/series"), series.concat());
        }
        demo
    }

    /// `oxcart patch COMMAND demo ARGS`
    fn patch(&self, command: &str, args: &[&str]) -> Run {
        self.run(&[&["patch", command, "demo"], args].concat())
    }

    fn import(&self, text: impl AsRef<[u8]>) -> Run {
        let file = self.scratch("fix.patch");
        fs::write(&file, text).unwrap();
        self.patch("import", &[file.to_str().unwrap()])
    }

    /// A catalog whose stack is `patch`, put there by hand.
    fn holding(source: &Snapshot, patch: &[u8]) -> Self {
        let demo = Self::of(source);
        demo.write(&format!("{STACK}/series"), "fix.patch\n");
        demo.write(&format!("{STACK}/fix.patch"), patch);
        demo
    }

    fn import_as_series(&self, patch: &[u8]) -> Run {
        self.write("given/series", "fix.patch\n");
        self.write("given/fix.patch", patch);
        self.patch("import", &["given/series"])
    }

    /// Bumps to a version 2.0 whose source is `source`.
    fn bump_to(&self, source: &Snapshot) -> Run {
        let file = self.mirror.join("demo-2.0.tar.gz");
        fs::write(&file, archive(source)).unwrap();
        self.run(&["bump", "demo", "2.0", "--source", file.to_str().unwrap()])
    }

    /// `build-for`, of a recipe that keeps its patched source.
    fn build(&self) -> Run {
        self.write(
            "toolchains/boards/rpi3.toml",
            include_str!("../../toolchains/boards/rpi3.toml"),
        );
        if !self.read("recipes/demo.toml").contains("keep") {
            self.edit("recipes/demo.toml", "[build]\n", "[build]\nkeep = { tree = \"source\" }\n");
        }
        self.run(&["build-for", "rpi3", "--only", "demo"])
    }

    #[track_caller]
    fn build_tree(&self) -> Snapshot {
        snapshot(&Path::new(self.build().succeeds().stdout.trim()).join("tree"))
    }

    fn stack(&self) -> Snapshot {
        snapshot(&self.dir.join(STACK))
    }

    fn clear(&self) {
        files::remove(&self.dir.join(STACK)).unwrap();
    }

    fn git(&self, args: &[&str]) -> String {
        String::from_utf8(git_in(&self.dir.join(TREE), args)).unwrap()
    }

    /// A fresh copy of the source.
    fn unpacked(&self) -> PathBuf {
        let dir = self.scratch("demo-1.0");
        files::remove(&dir).unwrap();
        lay_out(&self.source, &dir);
        dir
    }

    /// What quilt makes of the source and the stack, with no fuzz.
    #[track_caller]
    fn pushed(&self) -> Snapshot {
        self.pushed_from(STACK)
    }

    /// The same, for the stack in this folder of the catalog.
    #[track_caller]
    fn pushed_from(&self, stack: &str) -> Snapshot {
        let dir = self.unpacked();
        let mut quilt = Command::new("quilt");
        quilt.args(["--quiltrc", "/dev/null", "push", "-aq", "--fuzz=0"]).current_dir(&dir);
        Run::of(quilt.env("QUILT_PATCHES", self.dir.join(stack))).succeeds();
        snapshot(&dir)
    }

    /// The same from GNU patch alone, which is quicker, for a series of bare names.
    #[track_caller]
    fn patched(&self) -> Snapshot {
        let dir = self.unpacked();
        for name in self.read(&format!("{STACK}/series")).lines() {
            let mut patch = Command::new("patch");
            patch.args(["-p1", "-F0", "-f", "--no-backup-if-mismatch", "-i"]);
            Run::of(patch.arg(self.dir.join(STACK).join(name)).current_dir(&dir)).succeeds();
        }
        snapshot(&dir)
    }

    /// What a build is given.
    #[track_caller]
    fn built(&self) -> Snapshot {
        let catalog = oxcart::catalog::Catalog::load(&self.dir).unwrap();
        let (recipe, pristine) = (catalog.recipe("demo").unwrap(), self.unpacked());
        let selection = &recipe.source.selection;
        let left_out = self.source.keys().filter(|path| !selection.contains(Path::new(path)));
        left_out.for_each(|path| fs::remove_file(pristine.join(path)).unwrap());
        let (before, dir) = (snapshot(&pristine), self.scratch("built"));
        files::reset_dir(&dir).unwrap();
        let stack = catalog.stack(recipe).unwrap();
        oxcart::patch::apply::patched_copy(&pristine, &stack, selection, &dir).unwrap();
        assert_eq!(snapshot(&pristine), before);
        snapshot(&dir)
    }
}

/// Two trees between which everything happens that is hard to put in a patch.
fn awkward_trees() -> [Snapshot; 2] {
    let long = numbers(40, &[]);
    let attributes = &b"* text=auto eol=crlf ident\n*.bin -diff\n"[..];
    let before = tree_of(&[
        (".gitattributes", attributes),
        (".gitignore", b"*.txt\n"),
        ("dos.bat", b"one\r\ntwo\r\n$Id$\r\n"),
        ("mixed", b"one\r\ntwo\nthree\r\n"),
        ("latin1.c", b"/* caf\xe9 */\nint a;\n"),
        ("data.bin", b"\0\x01\x02\n\xff\0"),
        ("unended", b"no newline"),
        ("old/name.txt", long.as_bytes()),
        ("gone.txt", b"bye\n"),
        ("run", b"echo\n"),
        ("with space \u{e9}.c", b"a\n"),
    ]);
    let mut after = tree_of(&[
        (".gitattributes", attributes),
        (".gitignore", b"*.txt\n"),
        ("dos.bat", b"one\r\n2\r\n$Id$\r\n"),
        ("mixed", b"one\ntwo\r\nthree\r\n"),
        ("latin1.c", b"/* caf\xe9 cr\xe8me */\nint a;\n"),
        ("data.bin", b"\0\x01\x03\n\xfe\0\r"),
        ("new.bin", b"\x89PNG\r\n\x1a\n\0\0"),
        ("unended", b"still none"),
        ("new/name.txt", numbers(40, &[(20, "twenty ")]).as_bytes()),
        ("tool.sh", b"#!/bin/sh\n"),
        ("with space \u{e9}.c", b"b\n"),
    ]);
    after.insert("run".into(), (Mode::Executable, "echo\n".into()));
    [before, after]
}
