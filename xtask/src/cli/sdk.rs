//! `sdk`

use super::Context;
use super::request::Request;
use crate::catalog::Name;
use crate::check::capture::End;
use crate::check::program::Additions;
use crate::support::process;
use crate::{refuse, sdk};
use anyhow::Result;
use std::ffi::OsString;

#[derive(clap::Args)]
pub struct Args {
    /// A name from `boards`, or the path of your own board's .toml file
    board: String,
    /// Add Debian's packages for the board, such as libpng-dev, or sets of toolchains/packages.toml
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    packages: Vec<Name>,
    /// What to run in this folder, such as `cc mine.c -lOpenCL` or `cmake -B build`
    #[arg(last = true, required = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    request: Request,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let pipeline = args.request.pipeline(context, &args.board)?;
    let additions = Additions { names: &args.packages, suite: None };
    let sysroot = sdk::sysroot(pipeline.fetcher, &pipeline.plan, &additions)?;
    let release = pipeline.package(&pipeline.build()?)?;
    let sdk = sdk::Sdk::new(pipeline.tools(), &release, &sysroot)?;
    let mut command = sdk.sandbox.command(&args.command);
    if context.global.json {
        command.stdout(std::io::stderr());
    }
    let status = process::spawn(&mut command)?.wait()?;
    context.print(&serde_json::json!({ "status": status.code() }), [])?;
    if !status.success() {
        refuse!("{} {}", args.command[0].display(), End::Exited(status); "it sees only the current folder, as /mnt; `--packages` adds a library that it lacks");
    }
    Ok(())
}
