//! Writes a finished bump into the catalog, under a journal by which it can be undone.

use super::state::{Journal, State};
use crate::catalog::Catalog;
use crate::patch::rewrite::{self, Edits};
use crate::patch::tree::File;
use crate::support::{files, progress};
use anyhow::Result;
use fs_err as fs;
use std::path::{Path, PathBuf};

fn recipe_file(catalog: &Catalog, state: &State) -> Result<PathBuf> {
    let file = catalog.dir().join(&catalog.recipe(state.recipe.as_str())?.document.path);
    Ok(fs::canonicalize(file)?)
}

/// Where the stack in `dir` will be kept, if `edits` would overwrite or delete any of its files.
pub fn backup_for(catalog: &Catalog, dir: &str, edits: &Edits) -> Option<String> {
    let loses = |(path, bytes): (&PathBuf, &Option<Vec<u8>>)| {
        std::fs::read(catalog.dir().join(dir).join(path))
            .is_ok_and(|old| Some(&old) != bytes.as_ref())
    };
    let mut names = (1..).map(|number| format!("{dir}.before-bump-{number}"));
    edits.iter().any(loses).then(|| names.find(|name| !catalog.dir().join(name).exists()))?
}

/// Writes the stack, then the recipe, so the recipe never names a stack that is not whole.
pub fn write(catalog: &Catalog, state: &mut State, edits: &Edits, journal: Journal) -> Result<()> {
    let stack = catalog.dir().join(Catalog::stack_dir(&state.recipe, &state.to));
    let before = state.dir.join("before");
    files::remove(&before)?;
    if stack.exists() {
        files::copy(&fs::canonicalize(&stack)?, &before)?;
    }
    let (backup, recipe) = (journal.backup.clone(), journal.recipe_after.clone());
    state.journal = Some(journal);
    state.save()?;
    if let Some(backup) = backup {
        files::copy(&before, &catalog.dir().join(backup))?;
    }
    rewrite::folder(&stack, edits)?;
    files::write_atomic(&recipe_file(catalog, state)?, recipe)
}

/// Undoes a [`write`] that was cut short, or whose bump was never ended.
pub fn undo(catalog: &Catalog, state: &mut State) -> Result<()> {
    let Some(journal) = &state.journal else { return Ok(()) };
    let file = recipe_file(catalog, state)?;
    match fs::read_to_string(&file)? {
        text if text == journal.recipe_before => {}
        text if text == journal.recipe_after => files::write_atomic(&file, &journal.recipe_before)?,
        _ => {
            progress::warn(format!(
                "{} was edited since the bump, so it and its stacks stay as they are",
                file.display()
            ));
            state.journal = None;
            return state.save();
        }
    }
    let stack = catalog.dir().join(Catalog::stack_dir(&state.recipe, &state.to));
    let before = state.dir.join("before");
    if before.exists() {
        for (path, _) in files::walk(&stack)?.into_iter().chain(files::walk(&before)?) {
            let (old, to) = (File::read(&before.join(&path))?, stack.join(path));
            if old != File::read(&to)? {
                old.map_or_else(|| files::remove(&to), |file| file.write(&to))?;
            }
        }
    } else {
        files::remove(&stack)?;
    }
    journal.backup.iter().try_for_each(|backup| files::remove(&catalog.dir().join(backup)))?;
    [&file, &stack].into_iter().filter_map(|path| path.parent()).try_for_each(sweep)?;
    state.journal = None;
    state.save()
}

/// Removes what a write that was killed left in `dir`, and then `dir`, if that was all.
fn sweep(dir: &Path) -> Result<()> {
    let is_ours = |path: &&PathBuf| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".oxcart-"))
    };
    crate::store::children(dir)?.iter().filter(is_ours).try_for_each(|path| files::remove(path))?;
    let _ = std::fs::remove_dir(dir);
    Ok(())
}
