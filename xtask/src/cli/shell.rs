//! `shell`

use super::Context;
use super::request::Request;
use crate::build::{self, host};
use crate::plan::layout;
use crate::refuse;
use crate::support::progress;
use anyhow::Result;

#[derive(clap::Args)]
pub struct Args {
    recipe: String,
    /// The board whose configuration is used [default: rpi3]
    #[arg(long)]
    board: Option<String>,
    /// Run CMake or Meson as the build does, in place of a shell
    #[arg(long, conflicts_with = "command")]
    configure: bool,
    /// Run this in place of a shell
    #[arg(last = true)]
    command: Vec<String>,
    #[command(flatten)]
    request: Request,
}

pub fn run(mut args: Args, context: &Context) -> Result<()> {
    let pipeline = args.request.pipeline_to(context, args.board.as_deref(), Some(&args.recipe))?;
    host::require(&pipeline.examine(&[])?)?;
    if args.command.is_empty() && !args.configure {
        progress::status(
            "Entering",
            format!("{}; the source is in {}, read-only", layout::BUILD, layout::SOURCE),
        );
        args.command.push("sh".to_owned());
    }
    let command = (!args.configure).then_some(&args.command[..]);
    let status = build::shell(pipeline.fetcher, &pipeline.plan, &pipeline.settings, command)?;
    if !status.success() {
        refuse!("the command failed ({status})"; "to change the source, use `oxcart patch edit {}`", args.recipe);
    }
    context.print(&serde_json::json!({ "status": 0 }), [])
}
