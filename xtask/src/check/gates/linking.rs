//! What a file asks of the dynamic loader, and what it offers to other files.

use super::{Elf, listed};
use crate::support::files;
use anyhow::Result;
use object::read::elf::ProgramHeader;
use object::{ExportFlags, ImportFlags, LittleEndian, Object, elf};
use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

/// The libraries that a board has, by file name.
pub struct Libraries(HashMap<OsString, PathBuf>);

impl Libraries {
    pub fn of(folders: &[&Path]) -> Result<Self> {
        let mut found = HashMap::new();
        for folder in folders {
            for (path, _) in files::walk(folder)? {
                found.insert(path.file_name().unwrap_or_default().to_owned(), folder.join(path));
            }
        }
        Ok(Self(found))
    }

    /// The libraries, symbol versions and symbols that `elf` needs and these lack.
    pub fn unmet_needs(&self, elf: &Elf) -> Result<Vec<String>> {
        let mut pending = needed(elf)?;
        let (mut seen, mut missing) = (BTreeSet::new(), Vec::new());
        let mut offered = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if !seen.insert(name.clone()) {
                continue;
            }
            let Some(path) = self.0.get(std::ffi::OsStr::new(&name)) else {
                missing.push(name);
                continue;
            };
            let bytes = fs_err::read(path)?;
            let library = Elf::parse(&*bytes)?;
            pending.extend(needed(&library)?);
            for (symbol, version) in exports(&library)? {
                offered.extend(version.map(|version| format!("{symbol}@{version}")));
                offered.insert(symbol);
            }
        }
        if let Some(names) = listed(missing) {
            return Ok(vec![format!(
                "needs libraries that no set in `expects` or `board` has: {names}"
            )]);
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

fn needed(elf: &Elf) -> Result<Vec<String>> {
    elf.import_libraries()?.map(|library| Ok(text(library?.name()))).collect()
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
