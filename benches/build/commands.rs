//! The other commands, on made-up catalogs of two sizes.

use crate::{Bench, CHECKOUT, append, oxcart, time};
use anyhow::Result;
use fs_err as fs;
use oxcart::support::digest::Digest;
use oxcart::support::files;
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::SystemTime;

/// Recipes, and patches in the first one's stack.
pub const SIZES: [(usize, usize); 2] = [(6, 100), (60, 1000)];
const FILES: usize = 100;

/// In order: each finds what those before it left.
const COMMANDS: [(&str, &str); 13] = [
    ("lock, a set a recipe", "lock SETS"),
    ("fetch", "fetch rpi3"),
    ("patch list", "patch list r0"),
    ("patch check", "patch check r0"),
    ("patch edit", "patch edit r0"),
    ("patch save", "patch save r0"),
    ("patch export", "patch export r0 --format=debian"),
    ("build-for", "build-for rpi3"),
    ("build-for, nothing changed", "build-for rpi3"),
    ("test-on", "test-on rpi3"),
    ("dist", "dist rpi3"),
    ("verify", "verify"),
    ("clean", "clean"),
];

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub command: String,
    /// CPU time, at each of [`SIZES`].
    pub seconds: [f64; 2],
}

pub fn measure(bench: &Bench) -> Result<Vec<Row>> {
    let dir = bench.dir.join("commands");
    let run = |(recipes, patches)| -> Result<Vec<f64>> {
        let (catalog, mirror) = (dir.join("catalog"), dir.join("mirror"));
        write_catalog(&catalog, &mirror, recipes, patches)?;
        let sets = Vec::from_iter((0..recipes).map(|index| format!("s{index}"))).join(" ");
        let run = |(_, words): &(_, &str)| {
            let words = words.replace("SETS", &sets);
            let mut command = oxcart(&[], &catalog, &dir.join("store"));
            Ok(time(command.args(words.split(' ')).env("OXCART_MIRROR", &mirror))?.cpu_seconds)
        };
        COMMANDS.iter().map(run).collect()
    };
    // The first round brings in the toolchain, which is the same at every size.
    run((1, 1))?;
    let (usual, tenfold) = (run(SIZES[0])?, run(SIZES[1])?);
    let row = |(index, (name, _)): (usize, &(&str, _))| Row {
        command: (*name).to_owned(),
        seconds: [usual[index], tenfold[index]],
    };
    Ok(COMMANDS.iter().enumerate().map(row).collect())
}

/// Recipes that compile nothing. Each needs the first, ships its files, and has a check
/// and a package set.
fn write_catalog(dir: &Path, mirror: &Path, recipes: usize, patches: usize) -> Result<()> {
    files::reset_dir(dir)?;
    files::reset_dir(mirror)?;
    files::copy(&Path::new(CHECKOUT).join("toolchains"), &dir.join("toolchains"))?;
    let fresh = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos();
    for index in 0..recipes {
        let mut tar = tar::Builder::new(Vec::new());
        for file in 0..FILES {
            let text: String = (0..100)
                .map(|line| format!("line {line}\n"))
                .chain([format!("{fresh} {index} {file}\n")])
                .collect();
            let mut header = tar::Header::new_gnu();
            header.set_size(text.len() as u64);
            header.set_mode(0o644);
            tar.append_data(&mut header, format!("top/files/{file}"), text.as_bytes())?;
        }
        let tar = tar.into_inner()?;
        fs::write(mirror.join(format!("r{index}.tar")), &tar)?;
        let (size, sha256) = (tar.len(), Digest::of(&tar));
        let needs = if index == 0 { "" } else { "\"r0\"" };
        let recipe = format!(
            r#"version = "1"
license = "MIT"
license-files = ["files/0"]
source = {{ file = "r{index}.tar", size = {size}, sha256 = "{sha256}" }}
build = {{ system = "none", needs = [{needs}], keep = {{ r{index} = "source/files" }} }}
ship.opencl.files = {{ "share/r{index}" = "r{index}" }}
check = [{{ name = "r{index}", part = "opencl", root = ["board", "opencl"], steps = [{{ board = ["/usr/bin/clinfo", "--version"] }}] }}]
"#
        );
        files::write_atomic(&dir.join(format!("recipes/r{index}.toml")), recipe)?;
        let set =
            format!("[sets.s{index}]\nsuite = \"trixie\"\narch = \"amd64\"\npackages = [\"m4\"]\n");
        append(&dir.join("toolchains/packages.toml"), &set)?;
    }
    let mut series = String::new();
    for index in 0..patches {
        let (file, line) = (index % FILES, 1 + 5 * (index / FILES));
        let (before, after) = (line - 1, line + 1);
        let patch = format!(
            "Subject: Change {index}\n\n--- a/files/{file}\n+++ b/files/{file}\n\
             @@ -{line},3 +{line},3 @@\n line {before}\n-line {line}\n+changed\n line {after}\n"
        );
        files::write_atomic(&dir.join(format!("patches/r0/1/{index}.patch")), patch)?;
        series += &format!("{index}.patch\n");
    }
    files::write_atomic(&dir.join("patches/r0/1/series"), series)
}
