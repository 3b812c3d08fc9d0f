//! The usual distro recipe for the target's LLVM, estimated from a sample of its files.
//!
//! The files are ranked by size and cut into strata, and two of each stratum are compiled.

use crate::Bench;
use anyhow::{Context, Result};
use fs_err as fs;
use oxcart::build::sandbox::Sandbox;
use oxcart::catalog::Catalog;
use oxcart::fetch::{resolve, root, source};
use oxcart::plan::layout::{BUILD, SOURCE};
use oxcart::support::digest::Digest;
use oxcart::support::{cpu, files, process, progress};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

const SEED: u64 = 1;
const STRATA: usize = 52;

const GCC: &str = r#"
[sets.gcc]
suite = "trixie"
arch = "amd64"
packages = ["g++-aarch64-linux-gnu"]
"#;

/// The toolchain's generators are used, so the host LLVM that most recipes build is not counted.
const CONFIGURE: &str = "cmake -G Ninja -S /oxcart/src/llvm -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
    -DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ \
    -DLLVM_HOST_TRIPLE=aarch64-unknown-linux-gnu -DLLVM_TARGETS_TO_BUILD=AArch64 \
    -DLLVM_ENABLE_PROJECTS=clang -DLLVM_BUILD_LLVM_DYLIB=ON -DLLVM_LINK_LLVM_DYLIB=ON \
    -DLLVM_ENABLE_RTTI=ON -DLLVM_INCLUDE_TESTS=OFF -DLLVM_INCLUDE_DOCS=OFF \
    -DLLVM_INCLUDE_BENCHMARKS=OFF -DLLVM_NATIVE_TOOL_DIR=/usr/lib/llvm-19/bin \
    -DLLVM_TABLEGEN=/usr/lib/llvm-19/bin/llvm-tblgen \
    -DCLANG_TABLEGEN=/usr/lib/llvm-19/bin/clang-tblgen";
const LIBRARIES: &str = "LLVM clang-cpp";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Baseline {
    pub compiler: String,
    pub files: usize,
    pub sampled: usize,
    /// Configuring and generating headers in full, and compiling as estimated. Not linking.
    pub cpu_seconds: f64,
    /// Half of the 95% confidence interval.
    pub error_seconds: f64,
}

/// A tree in which commands are timed. It remembers them, so that a stopped run goes on.
struct Tree<'a> {
    sandbox: Sandbox,
    journal: &'a Path,
    seconds: BTreeMap<String, f64>,
}

impl Tree<'_> {
    fn output(&self, script: &str) -> Result<String> {
        let output = process::run(&mut self.sandbox.command(["sh"]), script.as_bytes())?;
        Ok(String::from_utf8(output)?)
    }

    fn time(&mut self, script: &str) -> Result<f64> {
        if !self.seconds.contains_key(script) {
            let before = cpu::total();
            self.output(script)?;
            self.seconds.insert(script.to_owned(), (cpu::total() - before).as_secs_f64());
            files::write_atomic(self.journal, serde_json::to_vec_pretty(&self.seconds)?)?;
        }
        Ok(self.seconds[script])
    }
}

pub fn measure(bench: &Bench) -> Result<Baseline> {
    let fetcher = bench.fetcher()?;
    let catalog = bench.catalog("baseline")?;
    crate::append(&catalog.join("toolchains/packages.toml"), GCC)?;
    resolve::lock(&fetcher, &Catalog::load(&catalog)?, &["gcc".parse().unwrap()])?;
    let catalog = Catalog::load(&catalog)?;
    let tools = catalog.toolchain()?.root(&["base", "cmake", "python", "tblgen", "gcc"])?;
    let llvm = catalog.recipe("llvm")?;
    let pristine = source::pristine(&fetcher, llvm.pin().unwrap(), &llvm.source.selection)?.files;
    // Times are remembered only for the same compiler and source.
    let inputs = Digest::of_value(&(tools.digest(), llvm.pin().unwrap().sha256));
    let dir = bench.dir.join("baseline").join(inputs.short());
    fs::create_dir_all(dir.join("build"))?;
    let journal = dir.join("seconds.json");
    let mut tree = Tree {
        // In a session of its own it would not yield to other work under `nice`.
        sandbox: Sandbox::new(&root::assemble(&fetcher, &tools)?.files)
            .interactive()
            .read_only(&pristine, SOURCE)
            .writable(&dir.join("build"), BUILD)
            .with(["--chdir", BUILD]),
        seconds: crate::read_json(&journal).unwrap_or_default(),
        journal: &journal,
    };

    progress::status("Configuring", "the baseline");
    let mut fixed = tree.time(CONFIGURE)?;
    let commands = tree.output(&format!("ninja -t commands {LIBRARIES}"))?;
    for generator in commands.lines().filter(|command| command.starts_with("cd ")) {
        fixed += tree.time(generator)?;
    }
    let mut compiles = Vec::new();
    for command in commands.lines() {
        if let Some((_, file)) = command.rsplit_once(" -c ") {
            let file = file.replacen(SOURCE, pristine.to_str().context("a path")?, 1);
            compiles.push((Path::new(&file).metadata().map_or(0, |file| file.len()), command));
        }
    }
    compiles.sort();

    let (mut total, mut variance) = (0.0, 0.0);
    for index in 0..STRATA {
        let bound = |index| index * compiles.len() / STRATA;
        let mut stratum = compiles[bound(index)..bound(index + 1)].to_vec();
        stratum.sort_by_cached_key(|(_, command)| Digest::of_value(&(SEED, command)));
        let mut compile = |(_, command): (u64, &str)| {
            let object = command.split(" -o ").nth(1).and_then(|rest| rest.split(' ').next());
            let object = object.context("a compile names no output")?;
            let seconds = tree.time(&format!("mkdir -p $(dirname {object}) && {command}"))?;
            progress::status("Sampled", format!("{seconds:5.1}s {object}"));
            Ok::<_, anyhow::Error>(seconds)
        };
        let (first, second, size) =
            (compile(stratum[0])?, compile(stratum[1])?, stratum.len() as f64);
        total += size * (first + second) / 2.0;
        variance += size * (size - 2.0) * (first - second).powi(2) / 4.0;
    }
    let version = tree.output("aarch64-linux-gnu-g++ -dumpfullversion")?;
    Ok(Baseline {
        compiler: format!("GCC {}", version.trim()),
        files: compiles.len(),
        sampled: 2 * STRATA,
        cpu_seconds: fixed + total,
        error_seconds: 2.0 * variance.sqrt(),
    })
}
