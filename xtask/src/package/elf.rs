//! Splits the debug data off a program or library, and reads what it needs of the board.

use crate::build::sandbox::Sandbox;
use crate::catalog::Root;
use crate::fetch::{self, Fetcher};
use crate::plan::Plan;
use crate::support::{files, process};
use anyhow::Result;
use object::read::ReadCache;
use object::read::elf::ElfFile64;
use object::{Endianness, Object};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Shared libraries by name, each with the symbol versions that are asked of it.
pub type Libraries = BTreeMap<String, BTreeSet<String>>;

pub struct Linked {
    pub build_id: Vec<u8>,
    pub libraries: Libraries,
}

/// The root that has `llvm-objcopy`.
pub fn root(plan: &Plan) -> Result<Root> {
    plan.toolchain.root(&["base"])
}

/// Where a part's `debug` folder has what was stripped from the file with this build id.
pub fn debug_file(debug: &Path, build_id: &[u8]) -> PathBuf {
    let (first, rest) = build_id.split_at(1.min(build_id.len()));
    debug.join(format!(".build-id/{}/{}.debug", hex::encode(first), hex::encode(rest)))
}

/// Reads a file, if it is one that the toolchain linked.
pub fn read(path: &Path) -> Result<Option<Linked>> {
    let data = &ReadCache::new(fs_err::File::open(path)?);
    let Ok(elf) = ElfFile64::<Endianness, _>::parse(data) else { return Ok(None) };
    let Some(build_id) = elf.build_id()?.filter(|id| id.len() > 1) else { return Ok(None) };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let mut libraries = Libraries::new();
    for library in elf.import_libraries()? {
        libraries.entry(text(library?.name())).or_default();
    }
    let (endian, sections) = (elf.endian(), elf.elf_section_table());
    if let Some((mut needs, strings)) = sections.gnu_verneed(endian, data)? {
        let strings = sections.strings(endian, data, strings)?;
        while let Some((need, mut versions)) = needs.next()? {
            let library = libraries.entry(text(need.file(endian, strings)?)).or_default();
            while let Some(version) = versions.next()? {
                library.insert(text(version.name(endian, strings)?));
            }
        }
    }
    Ok(Some(Linked { build_id: build_id.to_vec(), libraries }))
}

/// Writes `from` without its symbols to `stripped`, and those alone to `debug`; both are below `dir`.
pub fn split(
    fetcher: &Fetcher,
    plan: &Plan,
    from: &Path,
    dir: &Path,
    [stripped, debug]: [&Path; 2],
) -> Result<()> {
    let root = fetch::root::assemble(fetcher, &root(plan)?)?;
    let sandbox =
        Sandbox::new(&root.files).read_only(from, "/oxcart/in").writable(dir, "/oxcart/out");
    for (option, to) in [("--strip-all", stripped), ("--only-keep-debug", debug)] {
        files::create_parent(&dir.join(to))?;
        let mut objcopy = sandbox.command(["llvm-objcopy", option, "/oxcart/in"]);
        process::run(objcopy.arg(Path::new("/oxcart/out").join(to)), &[])?;
        files::set_executable(&dir.join(to), false)?;
    }
    Ok(())
}
