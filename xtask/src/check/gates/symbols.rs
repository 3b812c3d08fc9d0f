//! The symbols that were stripped from a shipped file, by address.

use super::Elf;
use crate::package::elf::debug_file;
use anyhow::Result;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache};
use std::collections::BTreeMap;
use std::path::Path;

/// Where a section starts. All of an unlinked object's have the address 0, so there its place in
/// the file stands in.
pub fn start<'a>(file: &impl Object<'a>, section: &impl ObjectSection<'a>) -> u64 {
    match (file.kind(), section.file_range()) {
        (ObjectKind::Relocatable, Some((offset, _))) => offset,
        _ => section.address(),
    }
}

/// What lies from each address on.
#[derive(Default)]
pub struct Symbols {
    names: BTreeMap<u64, String>,
    is_data: BTreeMap<u64, bool>,
}

impl Symbols {
    pub fn of(elf: &Elf, debug: &Path) -> Result<Self> {
        let Some(build_id) = elf.build_id()? else { return Self::read(elf) };
        let file = ReadCache::new(fs_err::File::open(debug_file(debug, build_id))?);
        Self::read(&ElfFile64::<LittleEndian, _>::parse(&file)?)
    }

    fn read<'a>(file: &impl Object<'a>) -> Result<Self> {
        let mut symbols = Self::default();
        for symbol in file.symbols().filter(|symbol| !symbol.is_undefined()) {
            let section =
                symbol.section_index().and_then(|index| file.section_by_index(index).ok());
            let shift = section.map_or(0, |section| start(file, &section) - section.address());
            let address = symbol.address() + shift;
            let name = String::from_utf8_lossy(symbol.name_bytes()?);
            // Assemblers mark code with `$x` and data with `$d`.
            if name.starts_with('$') {
                symbols.is_data.insert(address, name.starts_with("$d"));
            } else if !name.is_empty() && symbol.kind() != object::SymbolKind::Tls {
                symbols.names.insert(address, name.into_owned());
            }
        }
        Ok(symbols)
    }

    pub fn function(&self, address: u64) -> &str {
        self.names.range(..=address).next_back().map_or("an unnamed function", |(_, name)| name)
    }

    pub fn is_data(&self, address: u64) -> bool {
        self.is_data.range(..=address).next_back().is_some_and(|(_, is_data)| *is_data)
    }
}
