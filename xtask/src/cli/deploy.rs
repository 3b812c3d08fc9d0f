//! `deploy`

use super::Context;
use super::request::Request;
use crate::catalog::release::Facts;
use crate::deploy::ssh::{Connection, Destination};
use crate::deploy::{self, Deployed, gpu};
use crate::pipeline::Checked;
use crate::support::progress;
use anyhow::Result;
use serde_json::json;

#[derive(clap::Args)]
pub struct Args {
    /// A name from `boards`, or the path of your own board's .toml file
    board: String,
    /// Where to log in, as for `ssh`
    #[arg(value_name = "USER@HOST")]
    destination: Destination,
    /// Install here without root; a relative path counts from the user's home folder on the board
    /// [default: /usr/local, with sudo]
    #[arg(long, value_name = "DIR", value_parser = one_line)]
    prefix: Option<String>,
    /// Switch back to the version before the active one
    #[arg(long)]
    rollback: bool,
    /// Check the GPU there too, and switch only if it passes
    #[arg(long, conflicts_with = "rollback")]
    gpu: bool,
    /// An option for `ssh`, such as Port=2222
    #[arg(short = 'o', long = "ssh-option", value_name = "OPTION")]
    options: Vec<String>,
    #[command(flatten)]
    request: Request,
}

fn one_line(text: &str) -> Result<String, &'static str> {
    let plain = !text.is_empty() && !text.contains(char::is_control);
    plain.then(|| text.to_owned()).ok_or("write a folder's path, on one line")
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let (destination, prefix) = (&args.destination, args.prefix.as_deref());
    let connect = || Connection::open(destination, &args.options);
    if args.rollback {
        let said = deploy::roll_back(&connect()?, prefix)?;
        return context.print(&json!({ "installer": said }), said.lines().map(str::to_owned));
    }
    let pipeline = args.request.pipeline(context, &args.board)?;
    args.gpu.then(|| gpu::require(&pipeline.plan)).transpose()?;
    let Checked { built, release, .. } = pipeline.release()?;
    let facts = Facts::read(&pipeline.catalog)?;
    let Deployed { checks, said } =
        deploy::deploy(&connect()?, prefix, pipeline.tools(), &facts, &built, &release, args.gpu)?;
    progress::status(
        "Deployed",
        format!("{} to {destination}, where {} checks passed", release.version, checks.len()),
    );
    if args.gpu {
        let drivers = Vec::from_iter(gpu::drivers(&pipeline.plan.board).chain([gpu::CPU_DRIVER]));
        let setting = format!("{}={}", gpu::VARIABLE, drivers.join(","));
        progress::status("Checked", format!("the GPU; a program uses it if it has {setting}"));
    }
    let data = json!({ "version": release.version, "checks": checks, "installer": said });
    context.print(&data, said.lines().map(str::to_owned))
}
