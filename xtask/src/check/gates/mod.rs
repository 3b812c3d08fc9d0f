//! What every shipped file must satisfy, judged without running it.

mod contents;
mod errata;
mod instructions;
mod linking;
mod loader;
mod symbols;

use super::tools::Tools;
use crate::catalog::check::BOARD_SET;
use crate::catalog::{Name, Ship};
use crate::package::Part;
use crate::plan::Plan;
use crate::support::files;
use anyhow::{Context, Result};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{Architecture, LittleEndian, Object, elf};
use std::path::Path;

type Elf<'a> = ElfFile64<'a, LittleEndian>;

/// In the key of a pass. Raise it when a gate grows stricter.
pub const REVISION: u32 = 3;
/// The largest page of an aarch64 kernel. One system image boots on boards with different ones.
const LARGEST_PAGE: u64 = 64 << 10;
/// How many names a message lists.
const LISTED: usize = 8;

/// What each recipe puts into `part`.
pub fn ships<'a>(plan: &'a Plan, part: &Name) -> Vec<&'a Ship> {
    plan.steps.iter().filter_map(|step| step.build.ship.get(part)).collect()
}

/// The package sets that `part` may expect of a board.
pub fn sets<'a>(plan: &'a Plan, part: &Name) -> Vec<&'a str> {
    let expected = ships(plan, part).into_iter().flat_map(|ship| &ship.expects);
    [BOARD_SET].into_iter().chain(expected.map(Name::as_str)).collect()
}

/// The faults of a part's files, a line each, if there are any.
pub fn inspect(tools: Tools, part: &Part) -> Result<Option<String>> {
    let board = tools.unpacked(&sets(tools.plan, &part.manifest.part))?;
    let loader = loader::Loader { board: &board, part: &part.files };
    let ships = ships(tools.plan, &part.manifest.part);
    let mut lines = Vec::from_iter(contents::driver(part)?);
    for (path, _) in files::walk(&part.files)? {
        let ship = ships.iter().find(|ship| ship.files.keys().any(|to| path.starts_with(to)));
        let faults = faults(tools, part, &path, ship.copied(), &loader)
            .with_context(|| format!("cannot inspect {}", path.display()))?;
        lines.extend(faults.iter().map(|fault| format!("{} {fault}", path.display())));
    }
    Ok((!lines.is_empty()).then(|| lines.join("\n")))
}

fn faults(
    tools: Tools,
    part: &Part,
    path: &Path,
    ship: Option<&Ship>,
    loader: &loader::Loader,
) -> Result<Vec<String>> {
    let bytes = fs_err::read(part.files.join(path))?;
    match () {
        () if bytes.starts_with(b"\x7fELF") => {}
        () if bytes.starts_with(b"#!") => return Ok(Vec::from_iter(contents::script(&bytes))),
        () if bytes.starts_with(b"!<arch>\n") => {
            return contents::static_library(tools, part, ship, &bytes);
        }
        () => return Ok(Vec::new()),
    }
    let Some(elf) = aarch64(&bytes) else {
        return Ok(vec!["is not an aarch64 file".to_owned()]);
    };
    let mut faults = match loader.load(path)? {
        Ok(libraries) => linking::unmet_needs(&elf, &libraries)?,
        Err(faults) => faults,
    };
    if let Some(allowed) = ship.and_then(|ship| ship.exports.as_ref()) {
        faults.extend(linking::stray_exports(&elf, allowed)?);
    }
    faults.extend(misaligned(&elf));
    faults.extend(contents::second_copy(part, path, &bytes)?);
    let dispatched = ship.map_or(&[][..], |ship| &ship.dispatched);
    faults.extend(instructions::beyond_the_cpu(tools, &elf, &part.debug, dispatched)?);
    faults.extend(errata::sequences(&tools.plan.board, &elf, &part.debug)?);
    Ok(faults)
}

fn aarch64(bytes: &[u8]) -> Option<Elf<'_>> {
    Elf::parse(bytes).ok().filter(|elf| elf.architecture() == Architecture::Aarch64)
}

fn misaligned(elf: &Elf) -> Option<String> {
    let headers = elf.elf_program_headers().iter();
    let loaded = headers.filter(|header| header.p_type(LittleEndian) == elf::PT_LOAD);
    let alignment = loaded.map(|header| header.p_align(LittleEndian)).min()?;
    (alignment < LARGEST_PAGE).then(|| {
        format!("is aligned to {alignment} bytes, so it does not load where pages are 64 KB")
    })
}

/// `a, b, c and 5 more`, unless there are none.
fn listed(names: impl IntoIterator<Item = String>) -> Option<String> {
    let names: Vec<_> = names.into_iter().collect();
    match names.len() {
        0 => None,
        1..=LISTED => Some(names.join(", ")),
        all => Some(format!("{} and {} more", names[..LISTED].join(", "), all - LISTED)),
    }
}
