//! Works around Cortex-A53 erratum 843419 where lld has not.
//!
//! lld takes a load of `d9` for a write to `x9`, and so passes over `adrp x9; ldr d9; ldr [x9]`.
//! The driver has dozens of those, and about one link in fifteen puts one at the end of a page.
//! The last access then moves to a veneer, as lld would have moved it. The only spare room in a
//! linked file is the padding of its PLT's header, which holds one veneer; the gates find any more.

use crate::support::errata;
use anyhow::Result;
use fs_err as fs;
use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ObjectSection, ReadCache, SectionKind};
use std::os::unix::fs::FileExt;
use std::path::Path;

const NOP: u32 = 0xd503_201f;
/// The PLT's header has 32 bytes, and ends with two or three `nop` that nothing runs.
const PLT_PADDING: u64 = 24;
const PAGE: u64 = 4096;

/// An instruction of a linked file.
struct Place {
    address: u64,
    offset: u64,
}

/// Changes `stripped`, a copy of `linked` without its symbols, if it needs the veneer.
pub fn add(linked: &Path, stripped: &Path) -> Result<()> {
    let Some((access, word, veneer)) = find(linked, &fs::read(stripped)?)? else { return Ok(()) };
    let file = fs::OpenOptions::new().write(true).open(stripped)?;
    for (offset, word) in [
        (access.offset, errata::branch(access.address, veneer.address)),
        (veneer.offset, word),
        (veneer.offset + 4, errata::branch(veneer.address + 4, access.address + 4)),
    ] {
        file.file().write_all_at(&word.to_le_bytes(), offset)?;
    }
    Ok(())
}

/// The access that must move, its instruction, and the place of its veneer.
fn find(linked: &Path, stripped: &[u8]) -> Result<Option<(Place, u32, Place)>> {
    let elf = ElfFile64::<LittleEndian>::parse(stripped).ok();
    let Some(elf) = elf.filter(|elf| elf.architecture() == Architecture::Aarch64) else {
        return Ok(None);
    };
    let Some(veneer) = elf.section_by_name(".plt").and_then(|plt| {
        let address = plt.address() + PLT_PADDING;
        let padding = errata::words(plt.data_range(address, 8).ok()??);
        (padding == [NOP, NOP])
            .then_some(Place { address, offset: plt.file_range()?.0 + PLT_PADDING })
    }) else {
        return Ok(None);
    };
    let linked = ReadCache::new(fs::File::open(linked)?);
    let linked = ElfFile64::<LittleEndian, _>::parse(&linked)?;
    for section in elf.sections().filter(|section| section.kind() == SectionKind::Text) {
        let (start, data) = (section.address(), section.data()?);
        let Some((file_offset, _)) = section.file_range() else { continue };
        let with_symbols = linked.section_by_name_bytes(section.name_bytes()?);
        let is_code =
            |at| with_symbols.as_ref().is_some_and(|it| errata::is_code(&linked, it.index(), at));
        let page_ends =
            (start.next_multiple_of(PAGE)..start + section.size()).step_by(PAGE as usize);
        for adrp in page_ends.flat_map(|end| [end - 8, end - 4]).filter(|&at| at >= start) {
            let rest = &data[(adrp - start) as usize..];
            let code = errata::words(&rest[..rest.len().min(16)]);
            let Some(index) = errata::access_of_843419(adrp, &code) else { continue };
            let address = adrp + 4 * index as u64;
            let in_reach = address.abs_diff(veneer.address) < errata::BRANCH_RANGE;
            if errata::lld_misses_843419(&code) && in_reach && is_code(adrp) && is_code(address) {
                let access = Place { address, offset: file_offset + address - start };
                return Ok(Some((access, code[index], veneer)));
            }
        }
    }
    Ok(None)
}
