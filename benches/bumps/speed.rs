//! Times the bump whose archives are the largest.

use crate::corpus::{Corpus, Package};
use crate::oxcart_side::{self, Imported};
use crate::{judge, rivals};
use anyhow::{Context, Result, ensure};
use fs_err as fs;
use oxcart::support::{cpu, files, parallel, process, progress};
use rustix::process::Pid;
use std::time::Instant;

const FIRST_RUN_RATIO: f64 = 3.0;
const SECOND_RUN_RATIO: f64 = 10.0;
const MAX_MEGABYTES: u64 = 500;

/// In seconds.
#[derive(Clone, Copy)]
struct Cost {
    clock: f64,
    cpu: f64,
}

impl std::ops::Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { clock: self.clock + other.clock, cpu: self.cpu + other.cpu }
    }
}

fn timed<T>(work: impl FnOnce() -> Result<T>) -> Result<(T, Cost)> {
    let (start, before) = (Instant::now(), cpu::total());
    let result = work()?;
    Ok((
        result,
        Cost { clock: start.elapsed().as_secs_f64(), cpu: (cpu::total() - before).as_secs_f64() },
    ))
}

pub fn run(corpus: &Corpus) -> Result<()> {
    let bump = corpus.bumps.iter().max_by_key(|bump| bump.new.archive.size).context("no cases")?;
    let imported = Imported::new(corpus, bump)?;
    progress::status("Timing", bump.title());
    let temp = tempfile::tempdir_in(&corpus.dir)?;
    let (store, report) = (temp.path().join("store"), temp.path().join("report"));
    let oxcart = || {
        let measured = timed(|| {
            let mut command = imported.dry_run(&store);
            let child = process::spawn(command.stdout(std::fs::File::create(&report)?))?;
            Ok((cpu::reap(Pid::from_child(&child))?.1.peak_mb << 20) / 1_000_000)
        })?;
        ensure!(
            oxcart_side::outcomes(&fs::read(&report)?)?.len() == bump.verdicts.len(),
            "the report lacks patches"
        );
        Ok(measured)
    };
    let unpack = |package: &Package| {
        let dir = temp.path().join(&package.version);
        fs::create_dir(&dir)?;
        let mut tar = process::command("tar");
        tar.current_dir(&dir)
            .args(["--strip-components=1", "-xf"])
            .arg(corpus.downloads.join(&package.archive.file));
        Ok::<_, anyhow::Error>((dir, timed(|| process::run(&mut tar, b""))?.1))
    };
    let ((memory, first), (_, second)) = (oxcart()?, oxcart()?);
    let (dir, unpack_new) = unpack(&bump.new)?;
    let (_, quilt) = timed(|| rivals::quilt(bump, &dir))?;
    let (_, unpack_old) = unpack(&bump.old)?;
    let load = fs::read_to_string("/proc/loadavg")?;
    let disk = files::walk(&store)?.iter().map(|(_, file)| file.len()).sum::<u64>() / 1_000_000;

    // quilt has no use for the old archive, so the targets are judged without it.
    let baseline = unpack_new + quilt;
    println!(
        "\n| {} | Clock | CPU | Faster by the clock | by CPU |\n|---|---|---|---|---|",
        bump.title()
    );
    for (what, cost) in [
        ("unpack both archives, quilt push and refresh", baseline + unpack_old),
        ("unpack the new archive, quilt push and refresh", baseline),
        ("oxcart, empty store", first),
        ("oxcart, second run", second),
    ] {
        let (clock, cpu) = (baseline.clock / cost.clock, baseline.cpu / cost.cpu);
        println!("| {what} | {:.1} s | {:.1} s | {clock:.1} | {cpu:.1} |", cost.clock, cost.cpu);
    }
    println!(
        "oxcart took {memory} MB of memory, and left {disk} MB in the store, both archives included"
    );
    println!(
        "{} cores, load average {}",
        parallel::cores(),
        load.split(' ').next().unwrap_or_default()
    );
    judge(
        &format!("{FIRST_RUN_RATIO} times faster"),
        baseline.clock >= FIRST_RUN_RATIO * first.clock,
    );
    judge(
        &format!("{SECOND_RUN_RATIO} times faster on a second run"),
        baseline.clock >= SECOND_RUN_RATIO * second.clock,
    );
    judge(
        &format!("under {MAX_MEGABYTES} MB of memory, and of disk"),
        memory.max(disk) < MAX_MEGABYTES,
    );
    Ok(())
}
