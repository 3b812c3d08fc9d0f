//! Finds instructions that the board's CPU lacks. QEMU cannot: its CPUs all have AES and SHA, and
//! a check runs only a little of the code.
//!
//! LLVM's disassembler knows each CPU, so no table of CPUs is kept here.

use super::symbols::{self, Symbols};
use super::{Elf, listed};
use crate::check::tools::Tools;
use crate::support::{errata, process};
use anyhow::{Result, bail};
use globset::{Glob, GlobSet};
use object::{Object, ObjectSection, SectionKind};
use regex::Regex;
use std::collections::BTreeMap;
use std::path::Path;

/// The compiler's own helpers for atomics, which ask the CPU before they use ARMv8.1's.
const OUTLINE_ATOMICS: &str = "__aarch64_*";

/// Encodings, as a mask and a value, that every ARMv8 CPU has. They hold addresses and constants,
/// so leaving them out leaves few different words to disassemble.
const UNIVERSAL: [(u32, u32); 7] = [
    (0x7c00_0000, 0x1400_0000), // b, bl
    (0xff00_0010, 0x5400_0000), // b.cond
    (0x7c00_0000, 0x3400_0000), // cbz, cbnz, tbz, tbnz
    (0x1f00_0000, 0x1000_0000), // adr, adrp
    (0x1f80_0000, 0x1100_0000), // add and sub of a constant
    (0x1f00_0000, 0x1200_0000), // logic with a constant, movz, movn, movk
    (0x3b00_0000, 0x3900_0000), // loads and stores at an unsigned offset
];

/// Names the functions that use such instructions, other than those that match `dispatched`.
/// `debug` is the folder of the symbols that were stripped.
pub fn beyond_the_cpu(
    tools: Tools,
    elf: &Elf,
    debug: &Path,
    dispatched: &[String],
) -> Result<Option<String>> {
    let mut code = Vec::new();
    for section in elf.sections().filter(|section| section.kind() == SectionKind::Text) {
        let words = errata::words(section.data()?);
        let is_doubtful = |word: u32| UNIVERSAL.iter().all(|(mask, value)| word & mask != *value);
        code.extend(
            (symbols::start(elf, &section)..).step_by(4).zip(words).filter(|at| is_doubtful(at.1)),
        );
    }
    let mut words: Vec<_> = code.iter().map(|(_, word)| *word).collect();
    words.sort_unstable();
    words.dedup();
    if words.is_empty() {
        return Ok(None);
    }

    let facts = &tools.plan.board.facts;
    let features = if facts.crypto { "-mattr=+aes,+sha2" } else { "-mattr=-aes,-sha2" };
    let (_, unknown) = disassemble(tools, &words, &[&format!("-mcpu={}", facts.cpu), features])?;
    // A word that no CPU knows is data.
    let (newer, _) = disassemble(tools, &unknown, &["-mattr=+all"])?;
    if newer.is_empty() {
        return Ok(None);
    }

    let patterns = dispatched.iter().map(String::as_str).chain([OUTLINE_ATOMICS]);
    let dispatched = GlobSet::new(patterns.map(Glob::new).collect::<Result<Vec<_>, _>>()?)?;
    let symbols = Symbols::of(elf, debug)?;
    let mut uses = BTreeMap::new();
    for (address, mnemonic) in code.iter().filter_map(|(at, word)| Some((*at, newer.get(word)?))) {
        let function = symbols.function(address);
        if !symbols.is_data(address) && !dispatched.is_match(function) {
            uses.entry(function).or_insert(mnemonic);
        }
    }
    let uses =
        listed(uses.iter().map(|(function, mnemonic)| format!("`{mnemonic}` in {function}")));
    Ok(uses.map(|uses| format!("has instructions that this {} lacks: {uses}", facts.cpu)))
}

/// The mnemonic of each word that is an instruction under `options`, and the other words.
fn disassemble(
    tools: Tools,
    words: &[u32],
    options: &[&str],
) -> Result<(BTreeMap<u32, String>, Vec<u32>)> {
    let line = |word: &u32| {
        let [a, b, c, d] = word.to_le_bytes();
        format!("{a} {b} {c} {d}\n")
    };
    let llvm_mc = ["llvm-mc", "--disassemble", "-triple=aarch64"];
    let mut command = tools.sandbox()?.command(llvm_mc.iter().chain(options));
    let output =
        process::output(&mut command, words.iter().map(line).collect::<String>().as_bytes())?;
    let [listing, said] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let warning = Regex::new(r"(?m)^<stdin>:(\d+):\d+: warning: invalid instruction encoding")?;
    let index = |found: regex::Captures| Ok(words[found[1].parse::<usize>()? - 1]);
    let unknown = warning.captures_iter(&said).map(index).collect::<Result<Vec<_>>>()?;
    let mnemonics = listing.lines().filter_map(|line| line.split_whitespace().next());
    let mnemonics = mnemonics.filter(|word| !word.starts_with(['.', '/'])).map(str::to_owned);
    let known = words.iter().copied().filter(|word| unknown.binary_search(word).is_err());
    let known: BTreeMap<_, _> = known.zip(mnemonics).collect();
    if known.len() + unknown.len() != words.len() || said.contains("not a recognized") {
        let said = process::indent(said.lines().next().unwrap_or_default());
        bail!("`llvm-mc {}` failed ({})\n{said}", options.join(" "), output.status);
    }
    Ok((known, unknown))
}
