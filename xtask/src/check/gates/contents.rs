//! Faults that lie in what a part holds as a whole, and in its files that are not linked.

use super::{aarch64, instructions};
use crate::catalog::Ship;
use crate::check::tools::Tools;
use crate::package::Part;
use crate::package::run_path::Dynamic;
use crate::plan::layout;
use anyhow::Result;
use bstr::ByteSlice;
use std::io::Read;
use std::path::Path;

/// The fault of the file that the part registers with the ICD loader, if that could not load it.
pub fn driver(part: &Part) -> Result<Option<String>> {
    let Some(icd) = &part.manifest.icd else { return Ok(None) };
    let is_library = aarch64(&fs_err::read(part.files.join(icd))?).is_some();
    Ok((!is_library).then(|| format!("{icd} is the `icd`, but is not an aarch64 library")))
}

/// A script that names a folder of the build's sandbox, as `@CMAKE_INSTALL_PREFIX@` makes it do.
pub fn script(bytes: &[u8]) -> Option<String> {
    let code = bytes
        .lines()
        .enumerate()
        .filter(|(index, line)| *index == 0 || !line.trim_ascii().starts_with(b"#"));
    let folders = [layout::DEPS, layout::HOST, layout::BUILD, layout::SOURCE, layout::CROSS];
    let named = |(index, line): (usize, &[u8])| {
        let folder = folders.iter().find(|folder| line.contains_str(folder))?;
        Some(format!(
            "names {folder} on line {}, which no board has; patch it to go by its own path",
            index + 1
        ))
    };
    code.filter_map(named).next()
}

/// The faults of a static library's objects.
pub fn static_library(
    tools: Tools,
    part: &Part,
    ship: Option<&Ship>,
    bytes: &[u8],
) -> Result<Vec<String>> {
    let (mut archive, mut faults) = (ar::Archive::new(bytes), Vec::new());
    let dispatched = ship.map_or(&[][..], |ship| &ship.dispatched);
    while let Some(member) = archive.next_entry() {
        let (mut member, mut object) = (member?, Vec::new());
        member.read_to_end(&mut object)?;
        let fault = match aarch64(&object) {
            Some(elf) => instructions::beyond_the_cpu(tools, &elf, &part.debug, dispatched)?,
            None => object.starts_with(b"\x7fELF").then(|| "is not an aarch64 file".to_owned()),
        };
        let name = member.header().identifier().to_str_lossy();
        faults.extend(fault.map(|fault| format!("holds {name}, which {fault}")));
    }
    Ok(faults)
}

/// A link is shipped as a copy, and the loader takes two copies for two libraries, each with its
/// own variables. So the file at `path` must not link to one and name the other, as for `dlopen`.
pub fn second_copy(part: &Part, path: &Path, bytes: &[u8]) -> Result<Option<String>> {
    let needed = Dynamic::read(&part.files.join(path))?.unwrap_or_default().needed;
    let files = || {
        let named = part.manifest.files.iter();
        named.filter_map(|(path, file)| Some((path.as_str().rsplit('/').next()?, file.sha256)))
    };
    let is_needed = |name: &str| needed.iter().any(|other| other == name);
    let mut pairs = files().filter(|(name, _)| is_needed(name)).flat_map(|(library, digest)| {
        let copies = files().filter(move |(name, other)| *other == digest && !is_needed(name));
        copies.map(move |(copy, _)| (library, copy))
    });
    Ok(pairs.find(|(_, copy)| bytes.contains_str(format!("{copy}\0"))).map(|(library, copy)| {
        format!("needs {library} and also names {copy}, a second copy; have it open {library}")
    }))
}
