//! Works out which files of the source a patch means, whatever folder it was made in.

use super::explain::BY_HAND;
use super::pattern;
use crate::patch::diff::{FileDiff, path_of};
use crate::patch::source::Source;
use crate::patch::tree::Tree;
use crate::refuse;
use crate::support::error::Hint;
use anyhow::{Context, Result};
use bstr::ByteSlice;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MAX_STRIP: u32 = 8;
/// The most folders that are tried as the one in which a patch was made.
const MAX_FOLDERS: usize = 8;

/// How a patch's names become paths: they lose `strip` folders and gain `folder`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mapping {
    pub strip: u32,
    pub folder: PathBuf,
}

impl Mapping {
    pub fn plain(strip: u32) -> Self {
        Self { strip, folder: PathBuf::new() }
    }

    pub fn name(&self, files: &mut [FileDiff]) -> Result<()> {
        for file in files {
            file.name(self.strip)?;
            file.old
                .iter_mut()
                .chain(&mut file.new)
                .for_each(|path| *path = self.folder.join(&*path));
        }
        Ok(())
    }

    pub fn paths(&self, file: &FileDiff) -> Vec<PathBuf> {
        let (old, new) = file.head.paths(self.strip).unwrap_or_default();
        old.into_iter().chain(new).map(|path| self.folder.join(path)).collect()
    }
}

/// Every path that `files` could mean, short of their being made in a subfolder.
pub fn candidates(files: &[FileDiff]) -> impl Iterator<Item = PathBuf> {
    files
        .iter()
        .flat_map(|file| (0..=MAX_STRIP).flat_map(|strip| Mapping::plain(strip).paths(file)))
}

fn names(file: &FileDiff) -> impl DoubleEndedIterator<Item = &[u8]> {
    file.head.old.iter().chain(&file.head.new).map(Vec::as_slice)
}

/// Refuses names that lead out of the tree, before any guess at their prefix can hide that.
pub fn require_inside(files: &[FileDiff]) -> Result<()> {
    for file in files {
        // Only the name that is written to counts: `diff ../old/x.c x.c` is sound.
        for name in names(file).rev().take(if file.head.git { 2 } else { 1 }) {
            let relative = name.strip_prefix(b"/").filter(|_| file.head.old.is_some());
            let inside =
                path_of(relative.unwrap_or(name), 0).with_context(|| format!("line {}", file.line));
            inside.hint("a patch may change only files of the source")?;
        }
    }
    Ok(())
}

fn top(name: &[u8]) -> Option<&[u8]> {
    name.split_once_str("/").map(|(top, _)| top)
}

/// Whether Subversion or CVS wrote this file's diff. They put no prefix before a path.
fn is_unprefixed(file: &FileDiff) -> bool {
    pattern!(r"\A(.*\n){0,6}(--- .*\((revision \d+|nonexistent)\)|RCS file: )").is_match(&file.text)
}

/// Whether the file's two names start differently, as `a/x` and `b/x` do. A new file has an old
/// name too, in `diff -N` and on git's first line.
fn has_prefixes(file: &FileDiff) -> bool {
    let written = pattern!(r#"^(?:diff --git|---) "?([^/\s]+)/.*(?: |\n\+\+\+ )"?([^/\s]+)/"#);
    let start = file.text.split_str("\n@@").next().unwrap_or_default();
    file.head.moved.is_none()
        && (names(file).map(top).collect::<BTreeSet<_>>().len() > 1
            || names(file).count() == 1 && written.captures(start).is_some_and(|it| it[1] != it[2]))
}

/// How many folders the names lose, if the patch or the source shows that.
fn evident_strip(files: &[FileDiff], source: &Source) -> Option<u32> {
    let tops: Option<BTreeSet<_>> = files.iter().flat_map(names).map(top).collect();
    let Some(tops) = tops else { return Some(0) };
    let is_folder = |top: &&[u8]| source.below(&top.to_path_lossy()).next().is_some();
    let is_usual = |top: &&[u8]| matches!(*top, b"a" | b"b");
    // `git diff --no-prefix` writes one name twice.
    let repeats_name = |file: &FileDiff| {
        let line = pattern!(r"^diff --git (\S+) (\S+)$").captures(&file.text);
        line.is_some_and(|it| it[1] == it[2])
    };
    if files.iter().any(has_prefixes) {
        Some(1)
    } else if files.iter().any(|file| is_unprefixed(file) && !file.head.git) {
        Some(0)
    } else if tops.iter().all(is_usual) {
        Some(1)
    } else {
        (files.iter().any(repeats_name) || tops.iter().any(is_folder)).then_some(0)
    }
}

/// The mapping that the names themselves suggest.
pub fn usual(files: &[FileDiff], source: &Source) -> Mapping {
    Mapping::plain(evident_strip(files, source).unwrap_or(1))
}

/// Why a patch that fits under `mapping` may still mean other files.
pub fn doubt(files: &[FileDiff], mapping: &Mapping, source: &Source) -> Option<String> {
    let first = files.iter().find(|file| file.head.old.is_some()).unwrap_or(&files[0]);
    let evident = evident_strip(files, source);
    let written = Mapping::plain(evident.unwrap_or(0)).paths(first).pop()?;
    let folder = Path::new(written.iter().next()?);
    let is_folder = |path: &Path| path != Path::new("") && source.below(path).next().is_some();
    let is_doubtful = match evident {
        _ if mapping.strip <= evident.unwrap_or(0) => false,
        // No old lines show where new files belong: `compat/new.c` may mean what it says.
        None if first.head.old.is_none() => {
            let name = folder.to_string_lossy();
            let is_named_as_source = name.starts_with(source.recipe.source.owner.as_str())
                || pattern!(r"\A(new|\.)\z|-\d").is_match(name.as_bytes());
            let mut paths = files.iter().flat_map(|file| mapping.paths(file));
            !is_named_as_source && !paths.any(|path| path.parent().is_some_and(is_folder))
        }
        None => false,
        // `svn diff` shows a copy as changes to a file that the source lacks, and these also fit
        // the original.
        Some(_) => {
            let is_branch = |part| ["trunk", "branches", "tags"].iter().any(|it| part == *it);
            is_folder(folder) || is_unprefixed(first) && !written.iter().any(is_branch)
        }
    };
    let taken = mapping.paths(first).pop().filter(|_| is_doubtful)?;
    Some(format!("it names {}, which is taken to mean {}", written.display(), taken.display()))
}

/// The mapping that the names suggest, then others under which the source has every file that the
/// patch changes. The first is left out if it finds none of them.
pub fn mappings(files: &[FileDiff], source: &Source, tree: &Tree) -> Vec<Mapping> {
    let exists = |path: &PathBuf| {
        tree.changes.get(path).map_or_else(|| source.has_file(path), Option::is_some)
    };
    let changed: Vec<_> = files.iter().filter(|file| file.head.old.is_some()).collect();
    let found = |mapping: &Mapping| {
        changed.iter().filter(|file| mapping.paths(file).iter().any(exists)).count()
    };
    let usual = usual(files, source);
    if found(&usual) == changed.len() {
        return vec![usual];
    }
    let mut others: Vec<_> = (0..=MAX_STRIP).map(Mapping::plain).collect();
    if let Some(path) = usual.paths(changed[0]).pop() {
        let ending = Path::new("/").join(&path).into_os_string().into_encoded_bytes();
        let homes = source
            .paths()
            .filter_map(|it| it.as_os_str().as_encoded_bytes().strip_suffix(&ending[..]));
        others.extend(
            homes.map(|home| Mapping { folder: home.to_path_lossy().into(), ..usual.clone() }),
        );
    }
    others.retain(|mapping| found(mapping) == changed.len());
    let mut seen = BTreeSet::new();
    others.retain(|it| {
        seen.insert(Vec::from_iter(
            changed.iter().map(|file| it.paths(file).into_iter().find(exists)),
        ))
    });
    others.truncate(MAX_FOLDERS);
    let is_near =
        |file: &&FileDiff| usual.paths(file).iter().any(|it| tree.changes.contains_key(it));
    let keep_usual = found(&usual) > 0 || changed.iter().any(is_near);
    keep_usual.then_some(usual).into_iter().chain(others).collect()
}

/// Whether a patch belongs to this source, as far as its names tell.
pub fn changes_source(files: &[FileDiff], source: &Source, tree: &Tree) -> bool {
    files.iter().any(|file| file.head.old.is_some()) && !mappings(files, source, tree).is_empty()
}

/// Whether a patch changes a file that the source has, or adds one to a folder of its patch files.
pub fn is_at_home(files: &[FileDiff], source: &Source) -> bool {
    let usual = usual(files, source);
    let paths = |created| {
        files
            .iter()
            .filter(move |it| it.head.old.is_none() == created)
            .flat_map(|it| usual.paths(it))
    };
    let has_its_like = |path: PathBuf| {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        folder
            .is_some_and(|folder| source.below(folder).any(|it| it.extension() == path.extension()))
    };
    match paths(false).next() {
        Some(_) => paths(false).all(|path| source.has_file(&path)),
        None => paths(true).any(has_its_like),
    }
}

/// The refusal for a patch none of whose files the source has.
pub fn foreign<T>(files: &[FileDiff], source: &Source) -> Result<T> {
    let (label, usual) = (source.label(), usual(files, source));
    let changed = files.iter().filter(|file| file.head.old.is_some());
    let paths: Vec<_> = changed.filter_map(|file| usual.paths(file).pop()).collect();
    let some: Vec<_> = paths.iter().take(3).map(|path| path.display().to_string()).collect();
    if let Some(patch) =
        paths.iter().find(|it| it.extension().is_some_and(|it| it == "patch" || it == "diff"))
    {
        refuse!("it changes a package's own patch, {}, and so holds only pieces of that", patch.display(); "import the whole of that file");
    }
    let has_folder = |path: &PathBuf| {
        path.parent().is_some_and(|it| it.iter().count() > 1 && source.below(it).next().is_some())
    };
    if paths.iter().any(has_folder) {
        refuse!("the code that it changes is gone: {label} has no {}", some.join(", "); "{BY_HAND}");
    }
    refuse!("it is for another project, or for code that is gone: {label} has none of its files ({})", some.join(", "); "check the recipe's name; or {BY_HAND}")
}
