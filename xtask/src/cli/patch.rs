//! `patch`

use super::{Context, table};
use crate::catalog::Catalog;
use crate::patch::export::{self, Format, folder};
use crate::patch::import::{self, Imported, Outcome, Place};
use crate::patch::inspect::{self, Checked, Summary};
use crate::patch::session::Session;
use crate::patch::{drop, edit, save, worktree};
use crate::refuse;
use crate::support::progress;
use anyhow::Result;
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Append patches, in whatever form they came, or a whole quilt series
    Import {
        recipe: String,
        /// A patch, a mail, an mbox or a series; `-` is standard input
        #[arg(value_name = "FILE|URL", default_value = "-")]
        from: Vec<PathBuf>,
    },
    /// Show each patch's subject, author, upstream status and size
    List { recipe: String },
    /// Check that a stack applies with no fuzz
    Check {
        /// [default: every recipe that has a source of its own]
        recipe: Option<String>,
    },
    /// Make a git work tree with one commit a patch
    Edit {
        recipe: String,
        /// Throw away unsaved work in the tree that is there
        #[arg(long)]
        discard: bool,
    },
    /// Write the work tree's commits back as patches
    Save { recipe: String },
    /// Remove patches from a stack
    Drop {
        recipe: String,
        #[arg(value_name = "PATCH", required = true)]
        patches: Vec<String>,
        /// Remove them even if a later patch needs them
        #[arg(long)]
        force: bool,
    },
    /// Write a stack in another packaging system's conventions
    Export {
        recipe: String,
        #[arg(long)]
        format: Format,
        /// [default: target/export/RECIPE/FORMAT]
        #[arg(long, value_name = "DIR")]
        out: Option<PathBuf>,
        /// Replace or remove files in that folder that differ from the last export's
        #[arg(long)]
        force: bool,
    },
}

pub fn run(command: Command, context: &Context) -> Result<()> {
    let catalog = &match command {
        Command::Check { .. } => context.chosen_catalog("patch check")?,
        _ => context.catalog()?,
    };
    let open = |recipe: &str| Session::open(context.fetcher()?, catalog, recipe);
    match command {
        Command::Import { recipe, from } => {
            let places: Vec<_> = from.into_iter().map(Place::from).collect();
            let patches = import::settle(&open(&recipe)?, &places)?.store()?;
            let kept = patches.iter().filter(|it| {
                it.stored && matches!(it.outcome, Outcome::Upstream | Outcome::PartlyUpstream)
            });
            for Imported { name, .. } in kept {
                progress::warn(format!(
                    "{name} is already applied upstream, wholly or in part; it is kept, and the stack will not build until `oxcart bump` or `oxcart patch drop` settles it"
                ));
            }
            context.print(&json!({ "patches": patches }), patches.iter().flat_map(imported))
        }
        Command::List { recipe } => {
            let patches = inspect::list(&catalog.stack(catalog.recipe(&recipe)?)?)?;
            if patches.is_empty() {
                progress::line(format!("{recipe} has no patches"));
            }
            context.print(&json!({ "patches": patches }), table(patches.iter().map(summary)))
        }
        Command::Check { recipe } => {
            let owners = catalog.recipes.values().filter(|it| it.source.owner == it.name);
            let recipes = recipe.map_or_else(
                || Ok(owners.collect()),
                |it| catalog.recipe(&it).map(|it| vec![it]),
            )?;
            let mut patches = Vec::new();
            for recipe in recipes {
                patches.extend(inspect::check(
                    context.fetcher()?,
                    recipe,
                    &catalog.stack(recipe)?,
                )?);
            }
            let row = |it: &Checked| {
                [
                    it.outcome.into(),
                    it.recipe.clone(),
                    it.name.to_string(),
                    it.reason.clone().unwrap_or_default(),
                ]
            };
            context.print(&json!({ "patches": patches }), table(patches.iter().map(row)))?;
            patches.into_iter().find_map(|patch| patch.error).map_or(Ok(()), Err)
        }
        Command::Edit { recipe, discard } => {
            let dir = edit::edit(&open(&recipe)?, discard)?.display().to_string();
            progress::line(format!(
                "hint: commit or rebase there, then run `oxcart patch save {recipe}`"
            ));
            context.print(&json!({ "tree": dir }), [dir.clone()])
        }
        Command::Save { recipe } => {
            let patches = save::save(&open(&recipe)?)?;
            let changed = patches.iter().filter(|patch| patch.outcome != "unchanged");
            let lines = table(changed.map(|patch| [patch.outcome.into(), patch.name.to_string()]));
            let lines = if lines.is_empty() { vec!["no patch file changed".into()] } else { lines };
            context.print(&json!({ "patches": patches }), lines)
        }
        Command::Drop { recipe, patches, force } => {
            let names = drop::drop(context.fetcher()?, catalog, &recipe, &patches, force)?;
            context.print(
                &json!({ "dropped": names }),
                names.iter().map(|name| format!("dropped  {name}")),
            )
        }
        Command::Export { recipe, format, out, force } => {
            run_export(context, catalog, &recipe, format, out, force)
        }
    }
}

fn run_export(
    context: &Context,
    catalog: &Catalog,
    name: &str,
    format: Format,
    out: Option<PathBuf>,
    force: bool,
) -> Result<()> {
    let recipe = catalog.recipe(name)?;
    let (owner, stack) = (&recipe.source.owner, catalog.stack(recipe)?);
    let own = catalog.target_dir()?.join("export").join(name).join(format.to_string());
    let dir = out.unwrap_or(own.clone());
    let has_export = folder::has_export(&dir, owner, format);
    // oxcart 0.1.0 kept no record of which files here are its own.
    let is_unrecorded = dir == own && dir.exists() && !has_export;
    if stack.patches.is_empty() && !has_export && !is_unrecorded {
        refuse!("{owner} {} has no patches", recipe.version; "add some with `oxcart patch import` or `oxcart patch edit`");
    }
    let export = export::export(context.fetcher()?, recipe, &stack, format)?;
    if is_unrecorded {
        worktree::abandon_folder(catalog, &format!("{name}-{format}-"), &dir)?;
    }
    let removed = folder::update(&export, &dir, owner, format, force)?;
    let removed: Vec<_> = removed.iter().map(|path| path.display().to_string()).collect();
    removed.iter().for_each(|path| progress::status("Removed", path));
    let paths: Vec<_> =
        export.iter().map(|(path, _)| dir.join(path).display().to_string()).collect();
    let result = json!({ "format": format, "dir": dir.to_string_lossy(), "files": paths, "removed": removed });
    context.print(&result, paths)
}

fn imported(patch: &Imported) -> Vec<String> {
    let (word, remark) = match patch.outcome {
        Outcome::Imported if patch.layers.is_empty() => ("imported", String::new()),
        Outcome::Imported => ("imported", format!("  (removed: {})", patch.layers.join(", "))),
        Outcome::Upstream if !patch.stored => ("upstream", "  (already applied; left out)".into()),
        Outcome::Upstream => ("upstream", "  (already applied; kept)".into()),
        Outcome::PartlyUpstream => ("upstream", "  (in part; kept)".into()),
        Outcome::Empty => ("empty", "  (it changes no file; left out)".into()),
        Outcome::Present => ("present", "  (the stack has it already)".into()),
    };
    let notes = patch.notes.iter().map(|note| format!("          {note}"));
    [format!("{word:8}  {}{remark}", patch.name)].into_iter().chain(notes).collect()
}

fn summary(patch: &Summary) -> [String; 5] {
    // A stranger's text must not steer the terminal.
    let shown =
        |text: &str| if text.is_empty() { "-".into() } else { text.replace(char::is_control, " ") };
    let author = patch.author.as_deref().unwrap_or_default();
    let status = patch.upstream_status.as_deref().unwrap_or_default();
    [
        patch.name.to_string(),
        format!("+{} -{}", patch.added, patch.removed),
        shown(status.split([' ', '[']).next().unwrap_or_default()),
        shown(author.split(" <").next().unwrap_or_default()),
        shown(&patch.subject),
    ]
}
