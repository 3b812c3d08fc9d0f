//! Finds the sequences that a Cortex-A53 can run wrongly. QEMU runs them right, so no check would.

use super::symbols::{self, Symbols};
use super::{Elf, listed};
use crate::catalog::Board;
use crate::plan::flags::CPU_WITH_ERRATA;
use crate::support::errata;
use anyhow::Result;
use object::{Object, ObjectSection, SectionKind};
use std::collections::BTreeSet;
use std::path::Path;

/// A fault for each erratum that the file's code would meet on `board`. `debug` is the folder of
/// the symbols that were stripped.
pub fn sequences(board: &Board, elf: &Elf, debug: &Path) -> Result<Vec<String>> {
    if board.facts.cpu.as_str() != CPU_WITH_ERRATA {
        return Ok(Vec::new());
    }
    let (mut multiplies, mut pages) = (Vec::new(), Vec::new());
    for section in elf.sections().filter(|section| section.kind() == SectionKind::Text) {
        let words = errata::words(section.data()?);
        for (index, address) in (1..words.len()).zip((symbols::start(elf, &section)..).step_by(4)) {
            if errata::is_835769(words[index - 1], words[index]) {
                multiplies.push(address);
            }
            if errata::access_of_843419(address, &words[index - 1..]).is_some() {
                pages.push(address);
            }
        }
    }
    if multiplies.is_empty() && pages.is_empty() {
        return Ok(Vec::new());
    }
    let symbols = Symbols::of(elf, debug)?;
    let fault = |(erratum, addresses, fix): (&str, Vec<u64>, &str)| {
        // A sequence is code only if its first two words are.
        let code =
            addresses.into_iter().filter(|&at| !symbols.is_data(at) && !symbols.is_data(at + 4));
        let functions = BTreeSet::from_iter(code.map(|at| symbols.function(at).to_owned()));
        let functions = listed(functions)?;
        Some(format!("meets Cortex-A53 erratum {erratum} in {functions}; {fix}"))
    };
    let found = [
        (
            "835769",
            multiplies,
            "compile with -mfix-cortex-a53-835769, or put a `nop` before the multiply",
        ),
        (
            "843419",
            pages,
            "link with --fix-cortex-a53-843419, or if it was, move the code with -Wl,-z,separate-code",
        ),
    ];
    Ok(found.into_iter().filter_map(fault).collect())
}
