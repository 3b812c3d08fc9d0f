//! `patch drop`: takes patches out of a stack, unless a later one needs them.

use super::apply::{self, Fate};
use super::diff::Diff;
use super::source::Source;
use super::{rewrite, session, worktree};
use crate::catalog::stack::{Entry, parse_series};
use crate::catalog::{Catalog, Recipe, RelPath, Stack};
use crate::fetch::Fetcher;
use crate::refuse;
use crate::support::error::{Hint, suggest};
use anyhow::Result;
use fs_err as fs;
use std::collections::BTreeSet;
use std::path::Path;

/// Removes the patches called `names`, files and series lines. A file may be missing or broken.
pub fn drop(
    fetcher: &Fetcher,
    catalog: &Catalog,
    recipe: &str,
    names: &[String],
    force: bool,
) -> Result<Vec<RelPath>> {
    let recipe = catalog.recipe(recipe)?;
    let owner = &recipe.source.owner;
    let _lock = session::lock(fetcher, catalog, recipe)?;
    worktree::require_saved(catalog, owner)?;
    let dir = Catalog::stack_dir(owner, &recipe.version);
    let (path, dir) = (format!("{dir}/series"), catalog.dir().join(dir));
    let text =
        fs::read_to_string(dir.join("series")).hint(format!("{owner} has no patches to drop"))?;
    let entries = parse_series(&path, &text)?;
    let gone = names.iter().map(|name| find(&entries, name, &path)).collect::<Result<Vec<_>>>()?;
    let lines: BTreeSet<_> = gone.iter().map(|entry| entry.line).collect();
    if !force
        && recipe.pin().is_some()
        && let Ok(stack) = catalog.listed_stack(recipe)
    {
        require_unneeded(fetcher, recipe, &stack, &lines)?;
    }
    let kept = text.split_inclusive('\n').zip(1..).filter(|(_, line)| !lines.contains(line));
    let series = ("series".into(), Some(kept.flat_map(|(text, _)| text.bytes()).collect()));
    let files = gone.iter().map(|entry| (entry.name.as_str().into(), None));
    rewrite::folder(&dir, &files.chain([series]).collect())?;
    Ok(gone.into_iter().map(|entry| entry.name.clone()).collect())
}

/// The entry that `name` means: its name in the series, its file's name, or a path to it.
fn find<'a>(entries: &'a [Entry], name: &str, path: &str) -> Result<&'a Entry> {
    let is_like = |it: &&Entry| {
        Path::new(it.name.as_str()).ends_with(name) || Path::new(name).ends_with(&it.name)
    };
    let like: Vec<_> = entries.iter().filter(is_like).collect();
    match (like.iter().find(|entry| entry.name.as_str() == name), &like[..]) {
        (Some(entry), _) | (None, [entry]) => Ok(entry),
        _ => {
            refuse!("{path} has no patch `{name}`"; "{}", suggest(name, "patches", entries.iter().map(|it| it.name.as_str())))
        }
    }
}

/// Refuses if a patch that applies now would not, without those on these `lines` of the series.
fn require_unneeded(
    fetcher: &Fetcher,
    recipe: &Recipe,
    stack: &Stack,
    lines: &BTreeSet<usize>,
) -> Result<()> {
    let diffs: Vec<_> = stack.patches.iter().map(|it| Diff::of(it).unwrap_or_default()).collect();
    let patches = || {
        stack
            .patches
            .iter()
            .zip(&diffs)
            .map(|(it, diff)| (it, diff, lines.contains(&it.entry.line)))
    };
    let touched: BTreeSet<_> = patches().filter(|it| it.2).flat_map(|it| it.1.paths()).collect();
    if patches()
        .skip_while(|it| !it.2)
        .all(|(_, diff, is_gone)| is_gone || diff.paths().is_disjoint(&touched))
    {
        return Ok(());
    }
    let source = Source::under(fetcher, recipe, &diffs)?;
    let (mut with, mut without) = (source.tree(), source.tree());
    for (patch, diff, is_gone) in patches() {
        let applies = matches!(apply::push(&mut with, diff)?, Fate::Applied(_));
        if !is_gone
            && let Fate::Failed(failure) | Fate::Unclear(failure) | Fate::AlreadyApplied(failure) =
                apply::push(&mut without, diff)?
            && applies
        {
            refuse!("{} would no longer apply: {failure}", patch.entry.name; "drop that one too, rework it with `oxcart patch edit`, or pass --force");
        }
    }
    Ok(())
}
