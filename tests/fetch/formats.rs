//! Archives as the usual programs write them give the same source to every reader.

use crate::support::{Project, Run};
use oxcart::support::files;
use std::fs;
use std::path::Path;
use std::process::Command;

/// Makes the folder `top`: a text, a script, a link, and a file with holes in many places.
const TREE: &str = "mkdir -p top/skipped top/src; printf 'one\\n' >top/src/a; ln -s src/a top/link
printf '#!/bin/sh\\n' >top/run; chmod +x top/run; truncate -s 2M top/holes
for at in $(seq 1 2 160); do echo $at | dd of=top/holes bs=8K seek=$at conv=notrunc status=none; done";
const PATCH: &str = "--- a/src/a\n+++ b/src/a\n@@ -1 +1 @@\n-one\n+two\n";

/// Each file's path, whether it is executable, and its content or target.
fn contents(dir: &Path) -> Vec<(String, bool, String)> {
    let found = files::walk_where(dir, |path| !path.starts_with(".git")).unwrap();
    let describe = |(path, metadata): &(std::path::PathBuf, fs::Metadata)| {
        let content = match fs::read_link(dir.join(path)) {
            Ok(target) => target.display().to_string(),
            Err(_) => oxcart::support::digest::Digest::of_file(&dir.join(path)).unwrap().short(),
        };
        (path.display().to_string(), files::is_executable(metadata), content)
    };
    found.iter().map(describe).collect()
}

/// `script` packs `top` into `archive`, and leaves in `top` what the source must be.
fn reads_alike(script: &str) {
    let project = Project::new();
    let (work, script) = (project.scratch("work"), format!("{TREE}\n{script}"));
    fs::create_dir(&work).unwrap();
    Run::of(Command::new("sh").args(["-ec", &script]).current_dir(&work)).succeeds();
    fs::write(work.join("top/src/a"), "two\n").unwrap();
    let (expected, archive) = (contents(&work.join("top")), work.join("archive"));

    let project = project.with_archive(&fs::read(&archive).unwrap());
    let build = "skip = ['skipped']\n[build]\nkeep.tree = 'source'";
    project.edit("recipes/tiny.toml", "[build]", build);
    project.add_patch("tiny", "a.patch", PATCH);
    project.run(&["patch", "check", "tiny"]).exits(0, &["clean"]);
    assert_eq!(contents(&project.output("tiny").join("tree")), expected, "{script}");
    project.run(&["patch", "edit", "tiny"]).succeeds();
    assert_eq!(contents(&project.dir.join("target/edit/tiny")), expected, "{script}");
    // A new store, so that the bump reads the archive itself.
    files::remove(&project.store).unwrap();
    project.run(&["bump", "tiny", "2.0", "--source", archive.to_str().unwrap()]).succeeds();
    assert_eq!(contents(&project.output("tiny").join("tree")), expected, "{script}");
}

#[test]
fn each_compression_and_zip() {
    reads_alike("tar -cjf archive top");
    reads_alike("tar -cf t top; { head -c 700 t | bzip2; tail -c +701 t | bzip2; } >archive");
    reads_alike("tar -czf archive top; head -c 9000 /dev/zero >>archive");
    reads_alike("mkdir __MACOSX; echo >__MACOSX/._top; zip -qry - __MACOSX top >archive");
}

#[test]
fn incremental_archives_and_names_that_are_not_utf8() {
    reads_alike("tar -cf archive --listed-incremental=state top");
    reads_alike("echo >\"top/$(printf 'caf\\351')\"; zip -qry - top >archive");
}

#[test]
fn sparse_files() {
    reads_alike("tar -cSf archive --format=gnu top");
    for version in ["0.0", "0.1", "1.0"] {
        reads_alike(&format!(
            "tar -cSf archive --format=pax --sparse-version={version} top
             grep -q GNU.sparse archive"
        ));
    }
}

#[test]
fn links_and_entries_beside_the_top_folder() {
    reads_alike("echo >._top; tar -cf archive ._top top");
    // The second `a` is stored as a hard link to itself.
    reads_alike("tar -cf archive top top/src/a");
    reads_alike("ln top/src/a top/skipped/a; tar -cf archive --sort=name top; rm top/skipped/a");
    reads_alike("ln -P top/link top/twin; tar -cf archive top");
    reads_alike("tar -cf archive top; rm top/link; echo file >top/link; tar -rf archive top/link");
    reads_alike(
        "echo secret >outside; ln -s \"$PWD/outside\" top/INSTALL; ln -P top/INSTALL top/COPYING
         ln -s \"$PWD\" top/folder; tar -cf archive top; rm top/INSTALL top/COPYING top/folder",
    );
}

#[test]
fn a_damaged_zip_or_sparse_file_is_refused() {
    let sparse = "tar -cSf archive --format=pax --sparse-version=0.1 top";
    for (script, cause) in [
        ("zip -qr0 - top/src >archive; sed -i s/one/eno/ archive".to_owned(), "is damaged"),
        ("zip -qr - top/src | head -c 200 >archive".to_owned(), "cut short"),
        ("zip -qr -P secret - top/src >archive".to_owned(), "encrypted"),
        (format!("{sparse}; sed -i s/size=2097152/size=0097152/ archive"), "out of order"),
        ("truncate -s 17G top/holes; tar -cSf archive --format=pax top".to_owned(), "16 GiB"),
    ] {
        let project = Project::new();
        let script = format!("{TREE}\n{script}");
        Run::of(Command::new("sh").args(["-ec", &script]).current_dir(&project.dir)).succeeds();
        let archive = fs::read(project.dir.join("archive")).unwrap();
        project.with_archive(&archive).run(&["build-for", "rpi3", "--only=tiny"]).refuses(&[cause]);
    }
}
