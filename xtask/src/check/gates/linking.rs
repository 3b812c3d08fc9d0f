//! What a file asks of the dynamic loader, and what it offers to other files.

use super::{Elf, listed};
use anyhow::Result;
use object::read::elf::ProgramHeader;
use object::{ExportFlags, ImportFlags, LittleEndian, Object, elf};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The symbol versions and symbols that `elf` needs, and that its `libraries` lack.
pub fn unmet_needs(elf: &Elf, libraries: &[PathBuf]) -> Result<Vec<String>> {
    let mut offered = BTreeSet::new();
    for library in libraries {
        for (symbol, version) in exports(&Elf::parse(&*fs_err::read(library)?)?)? {
            offered.extend(version.map(|version| format!("{symbol}@{version}")));
            offered.insert(symbol);
        }
    }
    let (mut versioned, mut plain) = (Vec::new(), Vec::new());
    for import in elf.imports()? {
        let import = import?;
        let symbol = text(import.name().name().unwrap_or_default());
        match import.flags() {
            // The loader insists on a version even where the symbol is weak.
            ImportFlags::Elf { version: Some(version), .. } => {
                versioned.push(format!("{symbol}@{}", text(version)))
            }
            _ => plain.extend((!import.is_weak()).then_some(symbol)),
        }
    }
    let unmet = |what: &str, symbols: Vec<String>| {
        let names = listed(symbols.into_iter().filter(|symbol| !offered.contains(symbol)))?;
        Some(format!("needs {what} that the board lacks: {names}"))
    };
    Ok(unmet("symbol versions", versioned).into_iter().chain(unmet("symbols", plain)).collect())
}

/// What a library exports beyond `allowed`. A program may export what it likes.
pub fn stray_exports(elf: &Elf, allowed: &[String]) -> Result<Option<String>> {
    if elf.elf_program_headers().iter().any(|header| header.p_type(LittleEndian) == elf::PT_INTERP)
    {
        return Ok(None);
    }
    // GNU ld adds a symbol for each version's name.
    let symbols =
        exports(elf)?.into_iter().filter(|(name, version)| version.as_ref() != Some(name));
    let stray = symbols.map(|(name, _)| name).filter(|name| !allowed.contains(name));
    Ok(listed(stray).map(|names| format!("exports symbols that are not in `exports`: {names}")))
}

/// Each symbol that `elf` defines, with its version.
fn exports(elf: &Elf) -> Result<Vec<(String, Option<String>)>> {
    let mut found = Vec::new();
    for export in elf.exports()? {
        let export = export?;
        let version = match export.flags() {
            ExportFlags::Elf { version, .. } => version.map(text),
            _ => None,
        };
        found.push((text(export.name().name().unwrap_or_default()), version));
    }
    Ok(found)
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
