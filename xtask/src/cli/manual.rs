//! `completions` and `man`

use super::{Context, definition};
use anyhow::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

#[derive(clap::Args)]
pub struct ManArgs {
    /// Write a page for each command into this folder, in place of printing the main one
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn completions(args: CompletionsArgs, context: &Context) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut definition(), "oxcart", &mut script);
    print(context, script)
}

pub fn man(args: ManArgs, context: &Context) -> Result<()> {
    if let Some(dir) = args.out {
        fs_err::create_dir_all(&dir)?;
        clap_mangen::generate_to(definition(), &dir)?;
        return context.print(&serde_json::json!({ "dir": dir.to_string_lossy() }), []);
    }
    let mut page = Vec::new();
    clap_mangen::Man::new(definition()).render(&mut page)?;
    print(context, page)
}

fn print(context: &Context, text: Vec<u8>) -> Result<()> {
    let text = String::from_utf8(text)?;
    context.print(&serde_json::json!({ "text": text }), [text.trim_end().to_owned()])
}
