//! Parses the command line and prints results: progress on standard error, data on standard output.
//!
//! Each command is a module with its `Args` and a `run`.

mod boards;
mod context;
mod lock;

use crate::catalog::embedded;
use crate::support::error::Report;
use crate::support::progress;
use anyhow::Result;
use clap::Parser;
use context::{Context, Global, table};
use std::process::ExitCode;

/// Cross-builds Rusticl (OpenCL) and ispc for small aarch64 boards
#[derive(Parser)]
#[command(name = "oxcart", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the boards
    Boards,

    /// Resolve the toolchain's packages again and rewrite the lock file
    Lock(lock::Args),
}

fn run(command: Command, context: &Context) -> Result<()> {
    match command {
        Command::Boards => boards::run(context),

        Command::Lock(args) => lock::run(args, context),
    }
}

pub fn main(embedded: &'static embedded::Folders) -> ExitCode {
    let cli = Cli::parse();
    let context = Context::new(cli.global, embedded);
    let Err(error) = run(cli.command, &context) else { return ExitCode::SUCCESS };
    let report = Report::of(&error);
    progress::line(format!("error: {}", report.error));
    report.hint.iter().for_each(|hint| progress::line(format!("hint: {hint}")));
    if !context.has_printed() {
        // The error is on standard error already, should this fail too.
        let _ = context.print(&report, []);
    }
    ExitCode::from(report.status as u8)
}
