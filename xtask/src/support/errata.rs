//! Recognises the two sequences of instructions that a Cortex-A53 can run wrongly.
//!
//! The conditions are those of Arm's errata notice for the Cortex-A53. Bit positions are from the
//! A64 encodings in the Arm Architecture Reference Manual.

use object::{Object, ObjectSymbol, SectionIndex};

/// How far a branch reaches, in bytes.
pub const BRANCH_RANGE: u64 = (128 << 20) - 4;
/// Register number 31, which as a data operand reads as zero.
const ZERO_REGISTER: u32 = 31;

/// The instructions of a section, as words.
pub fn words(code: &[u8]) -> Vec<u32> {
    code.as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect()
}

/// Whether the word at `address` is an instruction. Assemblers mark where code starts with a symbol
/// `$x`, and where data starts with `$d`.
pub fn is_code<'a>(elf: &impl Object<'a>, section: SectionIndex, address: u64) -> bool {
    let before =
        elf.symbols().filter(|it| it.section_index() == Some(section) && it.address() <= address);
    let marks = before.filter_map(|it| Some((it.address(), it.name().ok()?.strip_prefix('$')?)));
    marks.max().is_some_and(|(_, mark)| mark.starts_with('x'))
}

/// The instruction at the address `from` that branches to `to`.
pub fn branch(from: u64, to: u64) -> u32 {
    0x1400_0000 | (to.wrapping_sub(from) / 4) as u32 & 0x03ff_ffff
}

/// Erratum 835769: a 64-bit multiply-accumulate can give a wrong result if it directly follows a
/// load, store or prefetch, unless it has to wait for the loaded value.
pub fn is_835769(first: u32, second: u32) -> bool {
    let operands = [5, 10, 16].map(|bit| register(second, bit));
    // madd and msub, and their forms that widen signed or unsigned factors.
    let multiplies = second >> 24 == 0x9b && matches!(second >> 21 & 7, 0 | 1 | 5);
    // `mul` is a madd that adds zero.
    let accumulates = register(second, 10) != ZERO_REGISTER;
    let waits = || loaded(first).any(|loaded| operands.contains(&loaded));
    multiplies && accumulates && accesses_memory(first) && !waits()
}

/// Erratum 843419: a load or store can use a wrong address if it takes its page from an `adrp` in
/// the last two words of a 4 KB page, and another access and at most one more instruction lie
/// between them. `code` starts at `address`. Returns the index of that load or store.
pub fn access_of_843419(address: u64, code: &[u32]) -> Option<usize> {
    let [adrp, access, rest @ ..] = code else { return None };
    if address & 0xfff < 0xff8 || adrp & 0x9f00_0000 != 0x9000_0000 {
        return None;
    }
    let page = register(*adrp, 0);
    let uses_page = |word: &u32| word & 0x3b00_0000 == 0x3900_0000 && register(*word, 5) == page;
    let index = match rest {
        [third, ..] if uses_page(third) => 2,
        [third, fourth, ..] if uses_page(fourth) && !is_branch(*third) => 3,
        _ => return None,
    };
    let overwrites_page = loaded(*access).chain(written_back(*access)).any(|it| it == page);
    (is_first_access_of_843419(*access) && !overwrites_page).then_some(index)
}

/// Whether lld passes over such a sequence: its first access loads the vector register that has
/// the number of the `adrp`'s register.
pub fn lld_misses_843419(code: &[u32]) -> bool {
    matches!(code, [adrp, access, ..] if is_set(*access, 26) && register(*access, 0) == register(*adrp, 0))
}

/// A load or store of one register, a store of a pair, or a vector's `st1`.
fn is_first_access_of_843419(word: u32) -> bool {
    let opcode = word >> 12 & 15;
    let st1_whole = word & 0xbf60_0000 == 0x0c00_0000 && matches!(opcode, 2 | 6 | 7 | 10);
    let st1_lane = word & 0xbf60_2000 == 0x0d00_0000;
    let store_pair = is_pair(word) && !is_set(word, 22);
    let load_exclusive = is_exclusive(word) && is_set(word, 22);
    is_single(word) || is_literal(word) || load_exclusive || store_pair || st1_whole || st1_lane
}

/// The general registers that an instruction loads.
fn loaded(word: u32) -> impl Iterator<Item = u32> {
    let (size, operation) = (word >> 30, word >> 22 & 3);
    let count = match word {
        // Bit 26 selects the vector registers.
        _ if is_set(word, 26) => 0,
        _ if is_pair(word) && is_set(word, 22) => 2,
        _ if is_exclusive(word) && is_set(word, 22) => 1 + usize::from(is_set(word, 21)),
        // What is left out of these two is a prefetch.
        _ if is_literal(word) => usize::from(size != 3),
        _ if is_single(word) => usize::from(operation != 0 && (size, operation) != (3, 2)),
        _ => 0,
    };
    [register(word, 0), register(word, 10)].into_iter().take(count)
}

/// The base register of a pre-indexed or post-indexed access, which is changed too.
fn written_back(word: u32) -> Option<u32> {
    let single = word & 0x3b20_0400 == 0x3800_0400;
    let pair_or_vectors = (is_pair(word) || word & 0xbe00_0000 == 0x0c00_0000) && is_set(word, 23);
    (single || pair_or_vectors).then(|| register(word, 5))
}

fn accesses_memory(word: u32) -> bool {
    word & 0x0a00_0000 == 0x0800_0000
}

fn is_single(word: u32) -> bool {
    word & 0x3a00_0000 == 0x3800_0000
}

fn is_pair(word: u32) -> bool {
    word & 0x3a00_0000 == 0x2800_0000
}

/// A load from an address that is relative to the instruction's own.
fn is_literal(word: u32) -> bool {
    word & 0x3b00_0000 == 0x1800_0000
}

/// Exclusive, acquiring and releasing accesses.
fn is_exclusive(word: u32) -> bool {
    word & 0x3f00_0000 == 0x0800_0000
}

fn is_branch(word: u32) -> bool {
    word & 0x7c00_0000 == 0x1400_0000 // b, bl
        || word & 0x7c00_0000 == 0x3400_0000 // cbz, cbnz, tbz, tbnz
        || word & 0xfe00_0000 == 0x5400_0000 // b.cond
        || word & 0xfe00_0000 == 0xd600_0000 // br, blr, ret
}

fn register(word: u32, lowest_bit: u32) -> u32 {
    word >> lowest_bit & 31
}

fn is_set(word: u32, bit: u32) -> bool {
    word >> bit & 1 == 1
}
