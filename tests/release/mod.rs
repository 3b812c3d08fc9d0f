//! Releases: packaging, publishing, installing, verifying, rebuilding and deploying.

mod board;
mod deploy;
mod dist;
mod ecosystems;
mod install;
mod publish;
mod repro;
mod tarballs;
mod verify;

use crate::support::{Project, Run, tarball};
use oxcart::catalog::toolchain;
use oxcart::support::digest::Digest;
use oxcart::support::files;
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A catalog that compiles nothing, so that a release takes a moment: the part `driver` has a file
/// to register, and `tools` a program that prints its greeting.
pub fn plain() -> Project {
    let project = Project::tiny_catalog();
    files::reset_dir(&project.dir.join("recipes")).unwrap();
    files::remove(&project.dir.join("patches")).unwrap();
    // With no packages in the toolchain, an inputs bundle is small too.
    let mut lock: toolchain::Lock = toml::from_str(&project.read(toolchain::LOCK)).unwrap();
    lock.sets.values_mut().for_each(|set| set.packages.clear());
    lock.packages.clear();
    project.write(toolchain::LOCK, toml::to_string(&lock).unwrap());
    greet(&project, "one");
    project
}

/// The least that passes for a driver: the ELF header of an aarch64 library.
const LIBRARY: [u8; 64] = *b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\xb7\0\x01\0\0\0\
    \0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x40\0\x38\0\0\0\x40\0\0\0\0\0";

/// Changes what the program of [`plain`] prints.
fn greet(project: &Project, greeting: &str) {
    let script = format!("#!/bin/sh\necho {greeting}\n");
    let files = [
        ("greet", script.as_bytes()),
        ("driver", b"a driver"),
        ("library", &LIBRARY),
        ("COPYING", b"Be kind."),
    ];
    let pin = project.publish("plain-1.0.tar.gz", &tarball("plain-1.0", &files));
    let recipe = format!(
        r#"version = "1.0"
license = "MIT"
license-files = ["COPYING"]

[source]
{pin}
[build]
system = "none"
keep = {{ "greet" = "source/greet", "driver" = "source/driver", "library" = "source/library" }}

[ship.tools]
files = {{ "bin/greet" = "greet" }}

[ship.driver]
files = {{ "lib/a driver.txt" = "driver", "lib/a driver" = "library" }}
icd = "lib/a driver"
"#
    );
    project.write("recipes/plain.toml", recipe);
}

/// The tiny catalog, with the store that lasts between test runs and has its steps.
fn built_tiny() -> Project {
    let mut project = Project::tiny_catalog();
    project.store = crate::support::lasting_store();
    project
}

fn out(project: &Project) -> PathBuf {
    project.dir.join("target/dist")
}

/// Runs `build-for` or `dist` for the Pi 3, and returns the release's version.
fn make(project: &Project, command: &str) -> String {
    let made = project.run(&[command, "rpi3", "--json"]).succeeds().json();
    made["version"].as_str().unwrap().to_owned()
}

/// The one file of the release that is of the part `what`, if one is named, and has that extension.
fn file(project: &Project, what: &str, extension: &str) -> PathBuf {
    let is_it =
        |name: &String| name.starts_with(&format!("oxcart-{what}")) && name.ends_with(extension);
    let found: Vec<_> = digests(&out(project)).into_keys().filter(is_it).collect();
    assert_eq!(found.len(), 1, "{found:?}");
    out(project).join(&found[0])
}

/// The digest of each file below `dir` that is not hidden, or of an earlier release.
fn digests(dir: &Path) -> BTreeMap<String, Digest> {
    let counts = |path: &Path| {
        !path.to_string_lossy().starts_with('.') && !path.ends_with("earlier-releases")
    };
    let visible = files::walk_where(dir, counts).unwrap();
    let entry = |(path, _): (PathBuf, _)| {
        (path.display().to_string(), Digest::of_file(&dir.join(path)).unwrap())
    };
    visible.into_iter().map(entry).collect()
}

/// Runs a program of the host's in `dir`.
fn host(dir: &Path, words: &[&str]) -> Run {
    Run::of(Command::new(words[0]).args(&words[1..]).current_dir(dir))
}

fn text(path: &Path) -> &str {
    path.to_str().unwrap()
}

/// Unpacks a part's tarball as a user does, and returns its folder.
fn unpack(project: &Project, part: &str) -> PathBuf {
    let (tarball, dir) = (file(project, part, ".tar.gz"), project.scratch("unpacked"));
    fs::create_dir_all(&dir).unwrap();
    host(&dir, &["tar", "-xzf", text(&tarball)]).succeeds();
    dir.join(text(&tarball).rsplit('/').next().unwrap().trim_end_matches(".tar.gz"))
}
