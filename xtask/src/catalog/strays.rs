//! Finds patches that were meant for a recipe, but lie where no build would read them.

use super::stack::parse_series;
use super::{Catalog, Recipe, Stack};
use crate::refuse;
use crate::support::{files, version};
use anyhow::Result;
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

/// How much of a file is searched for the start of a diff.
const SNIFFED_BYTES: u64 = 1 << 20;

/// Refuses if the catalog has a patch for the source of `recipe` that `stack` does not list.
pub(super) fn require_none(catalog: &Catalog, recipe: &Recipe, stack: &Stack) -> Result<()> {
    misnamed_folders(catalog, recipe)?;
    let dir = Catalog::stack_dir(&recipe.source.owner, &recipe.version);
    let is_dangling = |path: &PathBuf| path.is_symlink() && !path.exists();
    if let Some(link) = Path::new(&dir).ancestors().find(|it| is_dangling(&catalog.dir().join(it)))
    {
        refuse!("{} is a link to nothing, so its patches would not be applied", link.display(); "restore what it leads to, or remove the link");
    }
    unlisted(&catalog.dir().join(&dir), stack)?;
    if catalog.dir().join(&stack.path).exists() { Ok(()) } else { left_behind(catalog, recipe) }
}

/// Refuses patch files in the stack's folder `dir` that its series never names, even in a comment.
fn unlisted(dir: &Path, stack: &Stack) -> Result<()> {
    let words = stack.series.split(|c: char| c.is_whitespace() || "#\u{feff}".contains(c));
    let words = words.map(|word| word.trim_start_matches("./").trim_end_matches([':', ',', '.']));
    let mut named: BTreeSet<_> = words.map(Path::new).collect();
    named.extend(stack.patches.iter().map(|patch| patch.entry.name.as_ref()));
    // A listed patch may be a link to another file of the folder.
    let targets: BTreeSet<_> = named.iter().flat_map(|it| dir.join(it).canonicalize()).collect();
    let mut strays = patch_files(dir, |path| !named.contains(path))?;
    strays.retain(|it| !dir.join(it).canonicalize().is_ok_and(|real| targets.contains(&real)));
    let Some(first) = strays.first() else { return Ok(()) };
    let (path, first) = (&stack.path, first.display());
    let all = Vec::from_iter(strays.iter().map(|it| it.display().to_string())).join(", ");
    if dir.join("series").exists() {
        refuse!("{path} does not list {all}"; "add a line `{first}` to apply it, or `# {first}` to keep it disabled; or delete the file");
    }
    let is_like_series = |it: &PathBuf| name_of(it).to_lowercase().contains("serie");
    if let Some(misnamed) = children(dir)?.into_iter().find(is_like_series) {
        refuse!("there is no {path}, so {all} would not be applied"; "rename `{}` to `series`", name_of(&misnamed));
    }
    refuse!("there is no {path}, so {all} would not be applied"; "write that file, with the patches' names in their order, one a line")
}

/// For a version that has no series: refuses if the next older or newer one has patches.
///
/// Old stacks stay after a bump, but a bump gives the new version a series even if it drops every
/// patch. So this is a `version` that was edited by hand, or a misspelt folder.
fn left_behind(catalog: &Catalog, recipe: &Recipe) -> Result<()> {
    let (owner, version) = (&recipe.source.owner, recipe.version.as_str());
    let mut others = folders(&catalog.dir().join("patches").join(owner))?;
    others.retain(|it| name_of(it) != version && !name_of(it).contains(".before-bump-"));
    others.sort_by(|one, other| version::compare(&name_of(one), &name_of(other)));
    let mut stacks = Vec::new();
    for dir in others {
        let has_patches = match std::fs::read_to_string(dir.join("series")) {
            Ok(text) => parse_series("", &text).map_or(true, |entries| !entries.is_empty()),
            Err(_) if patch_files(&dir, |_| true)?.is_empty() => continue,
            Err(_) => true,
        };
        stacks.push((name_of(&dir), has_patches));
    }
    let newer = stacks.partition_point(|(other, _)| version::compare(other, version).is_lt());
    let mut neighbours = stacks.iter().take(newer + 1).skip(newer.saturating_sub(1));
    if let Some((other, _)) = neighbours.find(|(_, has_patches)| *has_patches) {
        let dir = Catalog::stack_dir(owner, &recipe.version);
        refuse!("{owner} {version} has no series, so the patches in patches/{owner}/{other} would be left behind"; "to carry them, put the version and pin of {other} back in recipes/{owner}.toml and run `oxcart bump {owner} {version}`; to take them as they are, copy that folder to {dir}; to build with none, create an empty {dir}/series");
    }
    Ok(())
}

/// Refuses patches for this source that are in no `patches/<owner>/<version>/` at all.
fn misnamed_folders(catalog: &Catalog, recipe: &Recipe) -> Result<()> {
    let (owner, top) = (recipe.source.owner.as_str(), catalog.dir().join("patches"));
    let is_like = |name: &str, right: &str| {
        let plain = |text: &str| text.to_lowercase().replace(['-', '_', '.', ' '], "");
        strsim::osa_distance(&plain(name), &plain(right)) <= right.len() / 4
    };
    let is_for_us = |dir: &PathBuf| match catalog.recipes.get(name_of(dir).as_str()) {
        Some(other) => other.name.as_str() != owner && other.source.owner.as_str() == owner,
        // Any other folder may be that of a recipe that was deleted.
        None => {
            is_like(&name_of(dir), owner)
                || name_of(dir) == recipe.version.as_str()
                || name_of(dir) == format!("{owner}-{}", recipe.version)
                || !top.join(owner).exists() && dir.join(&recipe.version).is_dir()
        }
    };
    let mut suspects: Vec<_> = folders(&top)?.into_iter().filter(is_for_us).collect();
    let other_tops = folders(catalog.dir())?.into_iter().filter(|dir| *dir != top);
    let other_tops =
        other_tops.filter(|it| is_like(&name_of(it), "patches") || name_of(it) == "patch");
    suspects.extend(other_tops.map(|dir| dir.join(owner)));
    let mut strays = Vec::new();
    for dir in suspects {
        strays.extend(patch_files(&dir, |_| true)?.iter().map(|path| dir.join(path)));
    }
    for dir in [top.join(owner), top] {
        let loose = patch_files(&dir, |path| !dir.join(path).is_dir())?;
        strays.extend(loose.iter().map(|path| dir.join(path)));
    }
    if let Some(stray) = strays.first() {
        let dir = Catalog::stack_dir(&recipe.source.owner, &recipe.version);
        refuse!("no build reads {}", stray.strip_prefix(catalog.dir())?.display(); "the patches of {owner} go in {dir}/, listed in its `series`; move it there, or out of the way");
    }
    Ok(())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn folders(dir: &Path) -> Result<Vec<PathBuf>> {
    let is_shown = |it: &PathBuf| it.is_dir() && !name_of(it).starts_with('.');
    Ok(children(dir)?.into_iter().filter(is_shown).collect())
}

/// The patches below `dir` among the paths that are `wanted`, less editors' and quilt's backups.
fn patch_files(dir: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    if !dir.is_dir() {
        return Ok(Vec::new());
    }
    let is_backup = |name: String| {
        name.starts_with(['.', '#'])
            || ["~", ".orig", ".rej", ".bak"].iter().any(|ending| name.ends_with(ending))
    };
    let found = files::walk_where(dir, |path| wanted(path) && !is_backup(name_of(path)))?;
    Ok(found.into_iter().map(|(path, _)| path).filter(|path| is_patch(&dir.join(path))).collect())
}

/// Whether the file is named as a patch or, unless it is named as a note, holds a diff.
fn is_patch(path: &Path) -> bool {
    let name = name_of(path).to_lowercase();
    if name.split('.').skip(1).any(|ending| ["patch", "diff"].contains(&ending)) {
        return true;
    }
    let mut text = Vec::new();
    let read =
        std::fs::File::open(path).and_then(|it| it.take(SNIFFED_BYTES).read_to_end(&mut text));
    let opens_diff = |line: &[u8]| line.starts_with(b"@@ -") || line.starts_with(b"diff --git ");
    let is_note = name.starts_with("readme") || name.ends_with(".md");
    read.is_ok() && !is_note && text.lines().any(opens_diff)
}

/// What is in `dir`, by name; nothing, if there is no such folder.
fn children(dir: &Path) -> Result<Vec<PathBuf>> {
    if !dir.is_dir() {
        return Ok(Vec::new());
    }
    let paths = fs_err::read_dir(dir)?.map(|entry| Ok(entry?.path()));
    Ok(Vec::from_iter(paths.collect::<Result<BTreeSet<_>>>()?))
}
