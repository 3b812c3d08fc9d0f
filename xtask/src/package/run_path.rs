//! Lets a shipped file find the shared libraries of its own part, wherever the part is installed.
//!
//! The run path is set here and not by the linker, since only `[ship]` says where each file goes,
//! and only the linked file says what it needs.

use super::contents::is_library;
use crate::build::sandbox::Sandbox;
use crate::catalog::Root;
use crate::catalog::toolchain::PACKAGES;
use crate::fetch::archive::link_destination;
use crate::fetch::{Fetcher, root};
use crate::plan::{Plan, layout};
use crate::refuse;
use crate::support::{files, process};
use anyhow::Result;
use object::read::ReadCache;
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Endianness, elf};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// The package set that has `patchelf`.
pub const SET: &str = "patchelf";

/// What a file tells the dynamic loader.
#[derive(Default)]
pub struct Dynamic {
    pub interpreter: Option<String>,
    pub soname: Option<String>,
    pub needed: Vec<String>,
    pub run_path: RunPath,
}

#[derive(Default)]
pub struct RunPath {
    pub entries: Vec<String>,
    /// Whether it is the older `DT_RPATH`, which also serves the libraries that the file loads.
    pub inherited: bool,
}

/// A folder that an entry of a run path names.
pub enum Folder {
    /// From the top of the tree that holds the file. Nothing, if it lies outside that tree.
    Beside(Option<PathBuf>),
    /// From the board's root.
    Absolute(PathBuf),
    /// Below the current folder, where anyone may have put a library.
    Relative,
}

impl Folder {
    /// What `entry` means in the run path of the file at `path`.
    pub fn of(path: &Path, entry: &str) -> Self {
        match entry.split_once('/').unwrap_or((entry, "")) {
            ("$ORIGIN" | "${ORIGIN}", rest) => {
                Self::Beside(link_destination(path, Path::new(rest.trim_start_matches('/'))))
            }
            _ if entry.starts_with('/') => Self::Absolute(entry.trim_start_matches('/').into()),
            _ => Self::Relative,
        }
    }
}

impl Dynamic {
    /// Nothing, unless `file` is a 64-bit ELF file.
    pub fn read(file: &Path) -> Result<Option<Self>> {
        let data = &ReadCache::new(fs_err::File::open(file)?);
        let Ok(elf) = ElfFile64::<Endianness, _>::parse(data) else { return Ok(None) };
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let table = elf.elf_dynamic_table()?;
        let strings = |tag| -> Result<Vec<String>> {
            let tagged = table.iter().filter(|entry| entry.tag == tag);
            tagged.map(|entry| Ok(text(table.string(entry)?))).collect()
        };
        let (new, old) = (strings(elf::DT_RUNPATH)?.pop(), strings(elf::DT_RPATH)?.pop());
        let inherited = new.is_none() && old.is_some();
        // The loader ignores an empty run path, but takes an empty entry for the current folder.
        let joined = new.or(old).filter(|joined| !joined.is_empty());
        let entries = joined.iter().flat_map(|it| it.split(':')).map(str::to_owned).collect();
        let mut interpreter = None;
        for header in elf.elf_program_headers() {
            interpreter = interpreter.or(header.interpreter(elf.endian(), data)?.map(text));
        }
        Ok(Some(Self {
            interpreter,
            soname: strings(elf::DT_SONAME)?.pop(),
            needed: strings(elf::DT_NEEDED)?,
            run_path: RunPath { entries, inherited },
        }))
    }
}

/// The run path that the part's file at `path` needs, unless the one that it has will do.
/// `sources` gives the real file for each path in the part.
pub(super) fn needed(path: &Path, sources: &BTreeMap<PathBuf, PathBuf>) -> Result<Option<RunPath>> {
    let Dynamic { needed, mut run_path, .. } = Dynamic::read(&sources[path])?.unwrap_or_default();
    let is_relative = |entry: &String| matches!(Folder::of(path, entry), Folder::Relative);
    let mut changed = run_path.entries.iter().any(is_relative);
    // `dlopen` searches the run path too, so each library that an entry led to in the build's
    // output must still be found, wherever `[ship]` has put the two files.
    for entry in run_path.entries.clone() {
        let meant = match Folder::of(&sources[path], &entry) {
            Folder::Beside(folder) => folder,
            _ => Path::new(&entry).strip_prefix(layout::DEPS).ok().map(Path::to_owned),
        };
        let was_there = |from: &Path| {
            meant
                .as_ref()
                .is_some_and(|meant| from.parent().is_some_and(|folder| folder.ends_with(meant)))
        };
        for (library, _) in sources.iter().filter(|(to, from)| is_library(to) && was_there(from)) {
            let leads_there = |entry: &String| matches!(Folder::of(path, entry), Folder::Beside(folder) if folder.as_deref() == library.parent());
            if library != path && !run_path.entries.iter().any(leads_there) {
                run_path.entries.push(from_origin(path, library));
                changed = true;
            }
        }
    }
    for name in &needed {
        let finds_it = |entry: &String| match Folder::of(path, entry) {
            Folder::Beside(Some(folder)) => sources.contains_key(&folder.join(name)),
            _ => false,
        };
        if run_path.entries.iter().any(finds_it) {
            continue;
        }
        if let Some(library) = library(path, name, sources)? {
            run_path.entries.push(from_origin(path, library));
            changed = true;
        }
    }
    let is_in_sandbox = |entry: &String| {
        [layout::BUILD, layout::DEPS, layout::SYSROOT].iter().any(|it| entry.starts_with(it))
    };
    run_path.entries.retain(|entry| !is_relative(entry) && !is_in_sandbox(entry));
    Ok(changed.then_some(run_path))
}

/// The part's library called `name`, which the file at `path` needs, if the part has one.
fn library<'a>(
    path: &Path,
    name: &str,
    sources: &'a BTreeMap<PathBuf, PathBuf>,
) -> Result<Option<&'a Path>> {
    let mut called = sources.iter().filter(|(to, _)| to.file_name().is_some_and(|it| it == name));
    let Some((first, file)) = called.next() else { return Ok(None) };
    if let Some((other, _)) = called.find(|(_, other)| *other != file) {
        refuse!(
            "{path:?} needs {name}, and the part has two: {first:?} and {other:?}";
            "ship only one, or choose with `-Wl,-rpath,$ORIGIN/FOLDER` in `ldflags`"
        );
    }
    Ok(Some(first))
}

/// `$ORIGIN/../lib`, for the file `bin/a` and the library `lib/libb.so`.
fn from_origin(path: &Path, library: &Path) -> String {
    let [from, to] = [path, library].map(|file| file.parent().unwrap_or(file));
    let shared = from.iter().zip(to).take_while(|(one, other)| one == other).count();
    let up = from.iter().skip(shared).map(|_| "..".into());
    let down = to.iter().skip(shared).map(|name| name.to_string_lossy());
    Vec::from_iter(["$ORIGIN".into()].into_iter().chain(up).chain(down)).join("/")
}

pub(super) fn root(plan: &Plan) -> Result<Root> {
    if !plan.toolchain.packages.sets.contains_key(SET) {
        refuse!(
            "{PACKAGES} has no set `{SET}`";
            "copy `[sets.{SET}]` from a catalog that `oxcart init DIR` writes, and run \
             `oxcart lock {SET}`"
        );
    }
    plan.toolchain.root(&[SET])
}

/// Gives `file` the run path. It must be stripped already: patchelf's layout confuses `strip`.
pub(super) fn set(fetcher: &Fetcher, plan: &Plan, file: &Path, run_path: &RunPath) -> Result<()> {
    let patchelf = root::assemble(fetcher, &root(plan)?)?.files.join("usr/bin/patchelf");
    let base = root::assemble(fetcher, &super::elf::root(plan)?)?;
    let sandbox = Sandbox::new(&base.files).read_only(&patchelf, "/oxcart/patchelf");
    let sandbox = sandbox.writable(files::create_parent(file)?, "/oxcart/out");
    let mut command = sandbox.command(["/oxcart/patchelf", "--page-size", "65536"]);
    match run_path.entries.is_empty() {
        true => command.arg("--remove-rpath"),
        false => command.args(["--set-rpath", &run_path.entries.join(":")]),
    };
    command.args(run_path.inherited.then_some("--force-rpath"));
    let file = Path::new("/oxcart/out").join(file.file_name().unwrap_or_default());
    process::run(command.arg(file), &[]).map(drop)
}
