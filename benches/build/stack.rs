//! `build-for rpi3` on the real stack: cold, after small changes, and from a shared cache.

use crate::cgroup::Limit;
use crate::{Bench, Timed, append, chain, oxcart, time};
use anyhow::{Result, ensure};
use fs_err as fs;
use oxcart::build::{self, memory};
use oxcart::catalog::Catalog;
use oxcart::support::files;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

const BUILD: [&str; 2] = ["build-for", "rpi3"];
const REPEATS: usize = 7;

/// A line that is changed: what it stands for, the recipe, the file, its number and its text.
/// Each has a string that is shipped, so the change reaches the tarballs.
const LINES: [(&str, &str, &str, u32, &str); 3] = [
    ("mesa-c", "mesa", "src/gallium/drivers/llvmpipe/lp_screen.c", 114, r#"   return "Mesa";"#),
    (
        "mesa-rust",
        "mesa",
        "src/gallium/frontends/rusticl/api/platform.rs",
        55,
        r#"            CL_PLATFORM_VENDOR => v.write::<&CStr>(c"Mesa/X.org"),"#,
    ),
    (
        "llvm",
        "llvm",
        "llvm/lib/CodeGen/SelectionDAG/LegalizeFloatTypes.cpp",
        996,
        r#"    report_fatal_error("Do not know how to soften this operator's operand!");"#,
    ),
];

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Cold {
    pub run: Timed,
    /// How many processes the kernel killed for memory meanwhile.
    pub kills: u64,
    pub critical_path: Vec<(String, f64)>,
}

fn store(bench: &Bench) -> PathBuf {
    bench.dir.join("stack/store")
}

/// A new copy of the catalog, which the store has built.
fn built_catalog(bench: &Bench) -> Result<PathBuf> {
    ensure!(store(bench).exists(), "this part needs the store that `cold` leaves");
    let catalog = bench.catalog("stack")?;
    time(oxcart(&[], &catalog, &store(bench)).args(BUILD))?;
    Ok(catalog)
}

pub fn cold(bench: &Bench, memory: Option<u64>) -> Result<Cold> {
    let (catalog, store) = (bench.catalog("stack")?, store(bench));
    let limit = memory.map(Limit::new).transpose()?;
    files::remove(&store)?;
    let (wrapper, kills) =
        (limit.as_ref().map_or(&[][..], |limit| &limit.wrapper), memory::kills());
    let run = time(oxcart(wrapper, &catalog, &store).args(BUILD).arg("--timings"))?;
    let kills = memory::kills().unwrap_or_default() - kills.unwrap_or_default();
    for name in ["timings.html", "timings.json"].into_iter().filter(|_| memory.is_none()) {
        fs::copy(catalog.join("target").join(name), bench.dir.join(name))?;
    }
    // A build that took this long keeps its figures, whatever becomes of the analysis.
    let critical_path = chain::critical_path(&catalog, &store)
        .inspect_err(|error| eprintln!("warning: no critical path: {error:#}"))
        .unwrap_or_default();
    Ok(Cold { run, kills, critical_path })
}

pub fn edits(bench: &Bench) -> Result<Vec<(String, Timed)>> {
    let catalog = built_catalog(bench)?;
    let run = |args: &[&str]| time(oxcart(&[], &catalog, &store(bench)).args(args));
    let mut unchanged = (0..REPEATS).map(|_| run(&BUILD)).collect::<Result<Vec<_>>>()?;
    unchanged.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    let mut rows = vec![("nothing".to_owned(), unchanged.swap_remove(REPEATS / 2))];
    rows.push(("board".to_owned(), run(&["build-for", "rpi-zero2w"])?));

    // No cache has seen this text.
    let fresh = SystemTime::UNIX_EPOCH.elapsed()?.as_secs();
    let mut last = PathBuf::new();
    for (name, recipe, file, number, old) in LINES {
        let new = old.replacen('"', &format!("\"{fresh} "), 1);
        let patch = format!(
            "Subject: A line\n\n--- a/{file}\n+++ b/{file}\n@@ -{number} +{number} @@\n-{old}\n+{new}\n"
        );
        last = stack_dir(&catalog, recipe)?.join(format!("{name}.patch"));
        fs::write(&last, patch)?;
        append(&last.with_file_name("series"), &format!("{name}.patch\n"))?;
        rows.push((name.to_owned(), run(&[&BUILD[..], &["--timings"]].concat())?));
        fs::copy(catalog.join("target/timings.html"), bench.dir.join(format!("{name}.html")))?;
    }
    fs::write(&last, fs::read_to_string(&last)?.replace("A line", "Another description"))?;
    rows.push(("description".to_owned(), run(&BUILD)?));
    Ok(rows)
}

fn stack_dir(catalog: &Path, recipe: &str) -> Result<PathBuf> {
    let loaded = Catalog::load(catalog)?;
    let recipe = loaded.recipe(recipe)?;
    Ok(catalog.join(Catalog::stack_dir(&recipe.name, &recipe.version)))
}

pub fn shared(bench: &Bench) -> Result<Timed> {
    let catalog = built_catalog(bench)?;
    let [cache, empty] = ["shared/cache", "shared/store"].map(|name| bench.dir.join(name));
    files::reset_dir(&cache)?;
    files::remove(&empty)?;
    // The steps run again in their trees, with nothing to compile, and so are offered to the cache.
    files::remove(&store(bench).join("entries").join(build::KIND))?;
    let run = |store: &Path| {
        time(oxcart(&[], &catalog, store).args(BUILD).arg("--shared-cache").arg(&cache))
    };
    run(&store(bench))?;
    files::remove(&catalog.join("target"))?;
    run(&empty)
}
