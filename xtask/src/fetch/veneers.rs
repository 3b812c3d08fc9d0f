//! Works around Cortex-A53 erratum 835769 in Debian's static libraries for arm64.
//!
//! Rust's standard library, libstdc++.a and libc.a are compiled without the workaround, and their
//! code ends up in shipped files. GNU ld can add it as it links, but lld cannot, so the same is done
//! here: each affected multiply-accumulate moves to a veneer at the end of its section, and a
//! branch to the veneer takes its place.

use crate::support::errata;
use anyhow::Result;
use object::read::elf::{ElfFile64, FileHeader};
use object::{Architecture, LittleEndian, Object, ObjectSection, SectionKind, elf};
use std::collections::BTreeSet;
use std::io::Read;
use std::mem::offset_of;
use std::path::Path;

type SectionHeader = elf::SectionHeader64<LittleEndian>;

pub fn is_static_library(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "a" || ending == "rlib")
}

/// The library with its veneers. One that changes loses its index, which lld does not read.
pub fn add_to_library(library: Vec<u8>) -> Result<Vec<u8>> {
    // Some files with a library's name are linker scripts.
    if !library.starts_with(b"!<arch>\n") {
        return Ok(library);
    }
    let (mut archive, mut members, mut changed) = (ar::Archive::new(&library[..]), vec![], false);
    while let Some(member) = archive.next_entry() {
        let (mut member, mut object) = (member?, Vec::new());
        member.read_to_end(&mut object)?;
        changed |= add_to_object(&mut object)?;
        let mut header = member.header().clone();
        header.set_size(object.len() as u64);
        members.push((header, object));
    }
    if !changed {
        return Ok(library);
    }
    let names = BTreeSet::from_iter(members.iter().map(|(header, _)| header.identifier().to_vec()));
    let mut builder = ar::GnuBuilder::new(Vec::new(), Vec::from_iter(names));
    members.iter().try_for_each(|(header, object)| builder.append(header, &object[..]))?;
    Ok(builder.into_inner()?)
}

/// Returns whether the object needed any. A section that grows is written anew at the file's end,
/// so no other offset changes.
fn add_to_object(object: &mut Vec<u8>) -> Result<bool> {
    let sections = grown_sections(object)?;
    for (header, code) in &sections {
        object.resize(object.len().next_multiple_of(4), 0);
        let fields = [
            (offset_of!(SectionHeader, sh_offset), object.len()),
            (offset_of!(SectionHeader, sh_size), code.len()),
        ];
        for (field, value) in fields {
            object[header + field..][..8].copy_from_slice(&(value as u64).to_le_bytes());
        }
        object.extend(code);
    }
    Ok(!sections.is_empty())
}

/// For each section that needs veneers, the offset of its header in the file, and its new code.
fn grown_sections(object: &[u8]) -> Result<Vec<(usize, Vec<u8>)>> {
    let elf = ElfFile64::<LittleEndian>::parse(object).ok();
    let Some(elf) = elf.filter(|elf| elf.architecture() == Architecture::Aarch64) else {
        return Ok(Vec::new());
    };
    let mut grown = Vec::new();
    for section in elf.sections().filter(|section| section.kind() == SectionKind::Text) {
        let words = errata::words(section.data()?);
        let is_affected = |&index: &usize| errata::is_835769(words[index - 1], words[index]);
        let mut affected = Vec::from_iter((1..words.len()).filter(is_affected));
        affected.retain(|&index| errata::is_code(&elf, section.index(), 4 * index as u64));
        if affected.is_empty() {
            continue;
        }
        let headers = elf.elf_header().e_shoff(LittleEndian) as usize;
        let header = headers + section.index().0 * size_of::<SectionHeader>();
        grown.push((header, with_veneers(section.data()?, &affected)));
    }
    Ok(grown)
}

/// `affected` counts in instructions from the start of `code`.
fn with_veneers(code: &[u8], affected: &[usize]) -> Vec<u8> {
    let branch = |from: usize, to: usize| errata::branch(from as u64, to as u64).to_le_bytes();
    let mut code = code.to_vec();
    code.resize(code.len().next_multiple_of(4), 0);
    for place in affected.iter().map(|index| 4 * index) {
        let veneer = code.len();
        code.extend_from_within(place..place + 4);
        code.extend(branch(veneer + 4, place + 4));
        code[place..place + 4].copy_from_slice(&branch(place, veneer));
    }
    code
}
