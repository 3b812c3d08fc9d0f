//! `test-on`

use super::Context;
use super::request::Request;
use crate::catalog::{Name, Recipe, outcomes};
use crate::check::capture::{End, Finished};
use crate::check::emulator::Emulator;
use crate::check::program::{Additions, Program};
use crate::check::suite::{self, Suite};
use crate::check::system::fit;
use crate::check::{self, Selection, debugger};
use crate::pipeline::Pipeline;
use crate::refuse;
use crate::support::error::{Hint, suggest};
use crate::support::{process, progress};
use anyhow::Result;
use regex::Regex;
use serde_json::json;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::Path;

#[derive(clap::Args)]
pub struct Args {
    /// A name from `boards`, or the path of your own board's .toml file
    board: String,
    /// Run a longer suite in place of the checks; what has passed is not run again
    #[arg(long, conflicts_with = "program")]
    suite: Option<Name>,
    /// Write the suite's outcomes to recipes/outcomes/SUITE.toml, as those to expect from now on
    #[arg(long, requires = "suite")]
    record: bool,
    /// Run only the checks whose names match
    #[arg(long, value_name = "REGEX", conflicts_with = "program")]
    filter: Option<Regex>,
    /// Boot Debian's kernel with the board's CPU and memory, and run the checks or PROGRAM there
    #[arg(long, conflicts_with_all = ["gdb", "suite"])]
    system: bool,
    /// The system's memory [default: the board's]
    #[arg(long, value_name = "MB", requires = "system", value_parser = clap::value_parser!(u64).range(64..=65536))]
    memory: Option<u64>,
    /// Run PROGRAM under gdb, which prints a backtrace when it stops
    #[arg(long, requires = "program")]
    gdb: bool,
    /// Set a variable for PROGRAM, whose environment is otherwise empty
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable, requires = "program")]
    env: Vec<(String, String)>,
    /// Add Debian's packages, or sets of toolchains/packages.toml, to the board that PROGRAM runs on
    #[arg(long, value_name = "NAME", value_delimiter = ',', requires = "program")]
    packages: Vec<Name>,
    /// The Debian release that those packages come from, such as trixie [default: the board set's]
    #[arg(long, value_name = "SUITE", requires = "packages")]
    debian: Option<Name>,
    /// Your aarch64 program and its arguments, to run in this folder in place of the checks
    #[arg(last = true)]
    program: Vec<OsString>,
    #[command(flatten)]
    request: Request,
}

fn variable(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) =
        text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=VALUE")?;
    Ok((name.to_owned(), value.to_owned()))
}

pub fn run(mut args: Args, context: &Context) -> Result<()> {
    args.request.suite = args.suite.clone();
    let pipeline = args.request.pipeline(context, &args.board)?;
    match &args.suite {
        Some(name) => suite(name, &args, &pipeline, context),
        None if args.program.is_empty() => checks(args, pipeline, context),
        None => program(&args, &pipeline, context),
    }
}

fn no_match() -> Result<()> {
    refuse!(
        "no check's name matches the filter";
        "without `--filter`, each check's name is printed as it ends"
    )
}

fn suite(name: &Name, args: &Args, pipeline: &Pipeline, context: &Context) -> Result<()> {
    let builds = pipeline.catalog.recipes.values().flat_map(Recipe::builds);
    let checks = builds.flat_map(|(_, build)| &build.check);
    let known: BTreeSet<_> = checks.filter_map(|check| check.suite.as_ref()).collect();
    if !known.contains(name) {
        let hint = suggest(name.as_str(), "suites", known.into_iter().map(Name::as_str));
        refuse!("there is no suite `{name}`"; "{hint}");
    }
    if check::job::checks(&pipeline.plan, Some(name)).next().is_none() {
        refuse!("the suite `{name}` belongs to a variant"; "choose that variant with `--with`");
    }
    if args.record {
        // The built-in catalog should be refused now, not after the run.
        pipeline.catalog.writable_dir()?;
    }
    let suite = Suite::read(&pipeline.catalog, name)?;
    let selection = Selection {
        suite: Some(name.clone()),
        filter: args.filter.clone(),
        expected_skips: (!args.record).then(|| suite.expected_skips()),
        ..Selection::default()
    };
    let run = pipeline.test(&selection)?;
    let changes = suite.changes(&selection, &run);
    if run.is_empty() && changes.is_empty() {
        return no_match();
    }
    context.print(&json!({ "checks": run, "changes": changes }), [])?;
    progress::status("Checked", format!("{} under emulation", suite::counts(&run)));
    if args.record {
        changes.iter().for_each(|change| progress::status("Changed", change.to_string()));
        suite.record(&selection, &run)?;
        progress::status("Recorded", outcomes::path(name));
    } else {
        suite.require(&changes, &run)?;
        progress::status("Finished", format!("{} checks ended as expected", run.len()));
    }
    Ok(())
}

fn checks(args: Args, pipeline: Pipeline, context: &Context) -> Result<()> {
    let system = args.system.then(|| args.memory.unwrap_or(pipeline.plan.board.facts.memory_mb));
    let selection = Selection { again: true, filter: args.filter, system, ..Selection::default() };
    let outcomes = pipeline.test(&selection)?;
    if outcomes.is_empty() {
        return no_match();
    }
    context.print(&json!({ "checks": outcomes }), [])?;
    check::require(&outcomes).hint("`--filter NAME` repeats one check")?;
    progress::status("Finished", format!("{} checks passed under emulation", outcomes.len()));
    Ok(())
}

fn program(args: &Args, pipeline: &Pipeline, context: &Context) -> Result<()> {
    args.system.then(fit::require_small_folder).transpose()?;
    let additions = Additions { names: &args.packages, suite: args.debian.as_ref() };
    let root = Program::root(pipeline.fetcher, &pipeline.plan, &additions)?;
    let release = pipeline.package(&pipeline.build()?)?;
    let name = Path::new(&args.program[0]);
    let program = Program::find(pipeline.tools(), &release, &root, name)?;
    if args.system {
        return booted(args, pipeline, &program, context);
    }
    let emulator = program.emulator(pipeline.tools())?;
    let emulator = args.env.iter().fold(emulator, |board, (name, value)| board.env(name, value));
    let command = |emulator: Emulator| {
        let mut command = emulator.command([&program.path]);
        command.args(&args.program[1..]);
        if context.global.json {
            command.stdout(std::io::stderr());
        }
        command
    };
    let status = match args.gdb {
        true => debugger::run(pipeline.tools(), &release, emulator.clone(), command)?,
        false => process::spawn(&mut command(emulator.clone()))?.wait()?,
    };
    context.print(&json!({ "status": status.code() }), [])?;
    if !status.success() {
        refuse!("{} {} under emulation", name.display(), End::Exited(status); "if it crashed, `--gdb` shows where");
    }
    Ok(())
}

fn booted(args: &Args, pipeline: &Pipeline, program: &Program, context: &Context) -> Result<()> {
    let memory_mb = args.memory.unwrap_or(pipeline.plan.board.facts.memory_mb);
    let words = args.program.iter().map(|word| word.to_str().map(str::to_owned));
    let Some(words) = words.collect::<Option<Vec<_>>>() else {
        refuse!("an argument is not UTF-8"; "run the program without `--system`");
    };
    let (Finished { end, output }, memory) =
        fit::run(pipeline.tools(), program, &words[1..], &args.env, memory_mb)?;
    let status = if let End::Exited(status) = end { status.code() } else { None };
    let data = json!({ "status": status, "output": output, "memory": memory });
    context.print(&data, output.lines().map(str::to_owned))?;
    let (name, peak) = (&words[0], format!("with a peak of {} MB", memory.peak_mb));
    if !memory.fits {
        refuse!("{name} does not fit in {memory_mb} MB: the kernel killed a process, {peak}"; "a larger `--memory` shows how much it needs");
    }
    if !end.is_success() {
        refuse!("{name} {end} in {memory_mb} MB under emulation, {peak}"; "a larger `--memory` shows whether memory is the cause");
    }
    progress::status("Fits", format!("{name} in {memory_mb} MB under emulation, {peak}"));
    Ok(())
}
