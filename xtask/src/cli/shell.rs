//! `shell`

use super::Context;
use super::request::Request;
use crate::build::{self, host};
use crate::plan::layout;
use crate::refuse;
use crate::support::progress;
use anyhow::Result;
use std::io::IsTerminal;

/// At its end, dash fails to hand a terminal back to a process group outside the sandbox.
/// So the person's shell runs under another, which fails quietly in its place.
const ON_A_TERMINAL: [&str; 3] = ["sh", "-mc", "sh; exec 2>/dev/null"];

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
    let is_shell = args.command.is_empty() && !args.configure;
    let on_a_terminal = is_shell && std::io::stdin().is_terminal();
    if is_shell {
        progress::status(
            "Entering",
            format!("{}; the source is in {}, read-only", layout::BUILD, layout::SOURCE),
        );
        let words = if on_a_terminal { &ON_A_TERMINAL[..] } else { &["sh"] };
        args.command.extend(words.iter().map(|&word| word.to_owned()));
    }
    let command = (!args.configure).then_some(&args.command[..]);
    let status = build::shell(pipeline.fetcher, &pipeline.plan, &pipeline.settings, command)?;
    if !status.success() && !on_a_terminal {
        refuse!("the command failed ({status})"; "to change the source, use `oxcart patch edit {}`", args.recipe);
    }
    context.print(&serde_json::json!({ "status": 0 }), [])
}
