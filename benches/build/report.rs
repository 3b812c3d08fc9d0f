//! The results of the parts that have run, against their targets, as Markdown.

use crate::baseline::Baseline;
use crate::commands::{Row, SIZES};
use crate::stack::Cold;
use crate::{Bench, Part, Timed, read_json, verdict};
use serde_json::Value;

const PROJECTED_CORES: [u32; 3] = [8, 32, 128];

fn row(what: &str, measured: String, target: &str, met: bool) {
    println!("| {what} | {measured} | {target} | {} |", verdict::of(met));
}

fn number(value: &Value) -> f64 {
    value.as_f64().expect("oxcart prints this figure")
}

fn steps(run: &Timed) -> &[Value] {
    run.printed["steps"].as_array().expect("oxcart prints its steps")
}

pub fn print(bench: &Bench) {
    let baseline: Option<Baseline> = read_json(&bench.results(Part::Baseline)).ok();
    let small: Option<Cold> = read_json(&bench.results(Part::Cold2gb)).ok();
    let cold: Option<Cold> = read_json(&bench.results(Part::Cold)).ok();
    let cold = cold.as_ref();
    if let Some(Baseline { compiler, files, sampled, cpu_seconds, error_seconds }) = &baseline {
        let [minutes, error] = [cpu_seconds, error_seconds].map(|seconds| seconds / 60.0);
        println!(
            "\nThe baseline is an estimate: {minutes:.0} ± {error:.0} CPU-minutes (95%), \
             from {sampled} of its {files} files, with {compiler}."
        );
    }
    println!("\n| | Measured | Target | |\n|---|---|---|---|");
    cold.inspect(|cold| cold_rows(&cold.run, baseline.as_ref()));
    for (name, run) in
        read_json::<Vec<(String, Timed)>>(&bench.results(Part::Edits)).unwrap_or_default()
    {
        edit_row(&name, &run);
    }
    if let Ok(shared) = read_json::<Timed>(&bench.results(Part::Shared)) {
        let (what, target) = ("An empty store, a warm shared cache", "10x faster than cold");
        match cold.map(|cold| cold.run.seconds / shared.seconds) {
            Some(ratio) => {
                row(what, format!("{}: {ratio:.1}x", times(&shared)), target, ratio >= 10.0)
            }
            None => println!("| {what} | {} | {target} | needs `cold` |", times(&shared)),
        }
    }
    if let Some(Cold { kills, .. }) = small {
        row(
            "A builder with 2 GB",
            format!("finishes, {kills} jobs killed"),
            "none killed",
            kills == 0,
        );
    }
    cold.inspect(|cold| step_table(&cold.run));
    cold.filter(|cold| !cold.critical_path.is_empty()).inspect(|cold| projection(cold));
    if let Ok(rows) = read_json::<Vec<Row>>(&bench.results(Part::Commands)) {
        let [usual, tenfold] =
            SIZES.map(|(recipes, patches)| format!("{recipes} recipes, {patches} patches"));
        println!("\n| CPU time | {usual} | {tenfold} | Growth |\n|---|---|---|---|");
        for Row { command, seconds: [usual, tenfold] } in rows {
            println!("| {command} | {usual:.2} s | {tenfold:.2} s | {:.1}x |", tenfold / usual);
        }
    }
}

fn times(run: &Timed) -> String {
    let digits = if run.seconds < 10.0 { 2 } else { 0 };
    format!("{:.digits$} s ({:.digits$} s of CPU)", run.seconds, run.cpu_seconds)
}

fn cold_rows(run: &Timed, baseline: Option<&Baseline>) {
    let llvm =
        steps(run).iter().find(|step| step["recipe"] == "llvm").expect("a cold build builds LLVM");
    let rows = [
        ("LLVM, cold", number(&llvm["cpu-seconds"]), 6.0),
        ("All of `build-for rpi3`, cold", run.cpu_seconds, 5.0),
    ];
    for (what, seconds, target) in rows {
        let (minutes, wanted) = (
            format!("{:.1} CPU-minutes", seconds / 60.0),
            format!("{target}x less than the baseline"),
        );
        match baseline
            .map(|baseline| (baseline.cpu_seconds / seconds, baseline.error_seconds / seconds))
        {
            Some((ratio, error)) => {
                row(what, format!("{minutes}: {ratio:.1}x ± {error:.1}"), &wanted, ratio >= target)
            }
            None => println!("| {what} | {minutes} | {wanted} | needs `baseline` |"),
        }
    }
    let cores = number(&run.printed["cores"]);
    let busy = 100.0 * run.cpu_seconds / run.seconds / cores;
    let measured = format!("{busy:.1}% of {cores}, for {:.1} minutes", run.seconds / 60.0);
    row("Cores kept busy", measured, "95%", busy >= 95.0);
    let gigabytes = number(&run.printed["store-bytes"]) / 1e9;
    row("Disk, after a cold build", format!("{gigabytes:.2} GB"), "5 GB", gigabytes <= 5.0);
}

fn step_table(run: &Timed) {
    println!("\n| Step | CPU |\n|---|---|");
    for step in steps(run) {
        let recipe = step["recipe"].as_str().expect("oxcart names its steps");
        println!("| {recipe} | {:.0} s |", number(&step["cpu-seconds"]));
    }
}

fn edit_row(name: &str, run: &Timed) {
    let (what, limit) = match name {
        "nothing" => ("Nothing changed", Some(0.5)),
        "mesa-c" => ("One line of Mesa's C, to checked tarballs", Some(60.0)),
        "mesa-rust" => ("One line of Mesa's Rust, to checked tarballs", Some(60.0)),
        "llvm" => ("One line of LLVM, to checked tarballs", Some(90.0)),
        "board" => ("A second Cortex-A53 board", None),
        _ => ("A patch's description edited", None),
    };
    let ran = steps(run).len();
    match limit {
        Some(limit) => row(what, times(run), &format!("{limit} s"), run.seconds <= limit),
        None => row(what, format!("{ran} steps run, {}", times(run)), "no compiler runs", ran == 0),
    }
}

/// The critical path runs alone, and all else is shared evenly: Brent's bound.
fn projection(Cold { run, critical_path, .. }: &Cold) {
    let path: f64 = critical_path.iter().map(|(_, seconds)| seconds).sum();
    let links = Vec::from_iter(
        critical_path.iter().map(|(name, seconds)| format!("{name} {seconds:.0} s")),
    );
    println!("\nThe critical path is {path:.0} s: {}.", links.join(", "));
    println!("\n| Cores | Projection |\n|---|---|");
    for cores in PROJECTED_CORES {
        println!(
            "| {cores} | {:.1} minutes |",
            (path + (run.cpu_seconds - path).max(0.0) / f64::from(cores)) / 60.0
        );
    }
}
