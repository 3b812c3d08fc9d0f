//! Parses the command line and prints results: progress on standard error, data on standard output.
//!
//! Each command is a module with its `Args` and a `run`.

mod boards;
mod build_for;
mod bump;
mod clean;
mod context;
mod deploy;
mod dist;
mod doctor;
mod fetch;
mod init;
mod lock;
mod manual;
mod outdated;
mod patch;
mod repro;
mod request;
mod sdk;
mod shell;
mod summary;
mod symbolize;
mod test_on;
mod verify;
mod worker;

use crate::catalog::embedded;
use crate::fetch::stand_in;
use crate::support::error::Report;
use crate::support::{keeper, process, progress};
use anyhow::Result;
use clap::Parser;
use context::{Context, Global, table};
use std::process::ExitCode;

const EXIT_STATUS: &str =
    "Exit status: 0 done, 1 failed, 2 wrong usage, 3 a person must resolve a conflict.";

/// Cross-builds Rusticl (OpenCL) and ispc for small aarch64 boards
#[derive(Parser)]
#[command(name = "oxcart", version, after_long_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Fetch, patch, cross-build, package and check the stack for a board
    BuildFor(build_for::Args),
    /// List the boards
    Boards,
    /// Download and check everything, so that --offline works
    Fetch(fetch::Args),
    /// Check the store against its checksums, or a release against its manifest and signature
    Verify(verify::Args),
    /// Install on a real board over SSH, check there, and only then switch
    Deploy(deploy::Args),
    /// Write the release set: tarballs, .deb, .rpm, debug symbols, SBOM and inputs
    Dist(dist::Args),
    /// Rebuild a release from its inputs, under other conditions, and compare the bytes
    Repro(repro::Args),
    /// Run the checks, or your aarch64 program, on the stack under emulation
    TestOn(test_on::Args),
    /// Run a command on this folder with the cross compilers, ispc and OpenCL for a board
    Sdk(sdk::Args),
    /// Turn a board's raw backtrace into functions, files and lines
    Symbolize(symbolize::Args),
    /// Work on a recipe's patch stack
    #[command(subcommand)]
    Patch(patch::Command),
    /// Write a copy of the built-in catalog, to carry your own patches in
    Init(init::Args),
    /// Open a shell in a recipe's build sandbox
    Shell(shell::Args),
    /// Compile for other machines, which name this one in --workers
    Worker(worker::Args),
    /// Name what this machine lacks, and how to get it
    Doctor,
    /// Show what takes the store's space, and remove what the catalog no longer needs
    Clean(clean::Args),
    /// Print a shell's completion script
    Completions(manual::CompletionsArgs),
    /// Print the manual page
    Man(manual::ManArgs),

    /// Move a recipe and its patch stack to another version
    Bump(bump::Args),
    /// Report newer versions in Debian and among upstream's tags
    Outdated(outdated::Args),
    /// Resolve the toolchain's packages again and rewrite the lock file
    Lock(lock::Args),
}

fn run(command: Command, context: &Context) -> Result<()> {
    let uses_git = matches!(
        command,
        Command::Patch(_) | Command::Bump(_) | Command::Outdated(_) | Command::Clean(_)
    );
    if uses_git && !process::locate("git").is_absolute() {
        stand_in::provide(context.fetcher()?, &context.catalog()?, &["git"])?;
    }
    match command {
        Command::BuildFor(args) => build_for::run(args, context),
        Command::Boards => boards::run(context),
        Command::Fetch(args) => fetch::run(args, context),
        Command::Verify(args) => verify::run(args, context),
        Command::TestOn(args) => test_on::run(args, context),
        Command::Sdk(args) => sdk::run(args, context),
        Command::Symbolize(args) => symbolize::run(args, context),
        Command::Patch(command) => patch::run(command, context),
        Command::Init(args) => init::run(args, context),
        Command::Deploy(args) => deploy::run(args, context),
        Command::Dist(args) => dist::run(args, context),
        Command::Repro(args) => repro::run(args, context),
        Command::Shell(args) => shell::run(args, context),
        Command::Worker(args) => worker::run(args, context),
        Command::Doctor => doctor::run(context),
        Command::Clean(args) => clean::run(args, context),
        Command::Completions(args) => manual::completions(args, context),
        Command::Man(args) => manual::man(args, context),

        Command::Bump(args) => bump::run(args, context),
        Command::Outdated(args) => outdated::run(args, context),
        Command::Lock(args) => lock::run(args, context),
    }
}

/// Every command and option.
pub fn definition() -> clap::Command {
    <Cli as clap::CommandFactory>::command()
}

pub fn main(embedded: &'static embedded::Folders) -> ExitCode {
    keeper::enter();
    forget_empty_settings();
    let cli = Cli::parse();
    let context = Context::new(cli.global, embedded);
    let Err(error) = run(cli.command, &context) else { return ExitCode::SUCCESS };
    let report = Report::of(&error);
    progress::line(format!("error: {}", report.error));
    report.hint.iter().for_each(|hint| progress::line(format!("hint: {}", as_invoked(hint))));
    if !context.has_printed() {
        // The error is on standard error already, should this fail too.
        let _ = context.print(&report, []);
    }
    ExitCode::from(report.status as u8)
}

/// `OXCART_WORKERS=` turns a setting off, but clap would take it for a value.
fn forget_empty_settings() {
    for (name, value) in std::env::vars_os() {
        if value.is_empty() && name.as_encoded_bytes().starts_with(b"OXCART_") {
            // SAFETY: no other thread has been started yet.
            unsafe { std::env::remove_var(name) };
        }
    }
}

/// Spells the commands in a hint as the user runs them: the `cargo xtask` alias builds into
/// a folder of that name.
fn as_invoked(hint: &str) -> String {
    let aliased = std::env::current_exe().is_ok_and(|path| path.ends_with("xtask/oxcart"));
    if aliased { hint.replace("`oxcart ", "`cargo xtask ") } else { hint.to_owned() }
}
