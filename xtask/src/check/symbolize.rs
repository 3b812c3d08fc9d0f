//! Turns the addresses in a board's backtrace into functions, files and lines.

use super::tools::Tools;
use crate::package::Release;
use crate::package::elf::debug_file;
use crate::refuse;
use crate::support::{files, process};
use anyhow::Result;
use fs_err as fs;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSegment, ObjectSymbol, ReadCache};
use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::LazyLock;

/// glibc's `path(+0x12)` and `path(symbol+0x12)`.
static GLIBC: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([^\s()/]+)\((\w*)\+0x([[:xdigit:]]{1,16})\)").unwrap());
/// systemd's `(name + 0x12)`, and the sanitizers' `(path+0x12)`.
static OFFSET: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([^\s()/]+) ?\+ ?()0x([[:xdigit:]]{1,16})\)").unwrap());
/// gdb's frames, which need the process's mappings.
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^\s*#\d+\s+0x([[:xdigit:]]{1,16})\b").unwrap());
/// A line of /proc/PID/maps, or of gdb's `info proc mappings`.
static MAPPING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s*(?:0x)?([[:xdigit:]]{1,16})(?:-|\s+0x)([[:xdigit:]]{1,16})\s.*/(\S+)\s*$")
        .unwrap()
});
static BUILD_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i)build.?id:? ([[:xdigit:]]{16,})").unwrap());

/// A line of the backtrace.
#[derive(Serialize)]
pub struct Line {
    pub text: String,
    /// The innermost first; there are several where functions were inlined.
    pub frames: Vec<Frame>,
}

#[derive(Serialize, Deserialize)]
pub struct Frame {
    #[serde(rename(deserialize = "FunctionName"))]
    pub function: String,
    #[serde(rename(deserialize = "FileName"))]
    pub file: String,
    /// 0 if the code has no line table.
    #[serde(rename(deserialize = "Line"))]
    pub line: u32,
}

/// A shipped program or library.
struct Module {
    file: PathBuf,
    build_id: String,
    debug: PathBuf,
}

pub fn symbolize(tools: Tools, release: &Release, backtrace: &str) -> Result<Vec<Line>> {
    let modules = modules(release)?;
    let mappings = mappings(backtrace);
    let mut lines = Vec::new();
    // For each module, the lines that are in it, with their addresses.
    let mut questions: BTreeMap<&str, Vec<(usize, u64)>> = BTreeMap::new();
    for (index, text) in backtrace.lines().enumerate() {
        lines.push(Line { text: text.to_owned(), frames: Vec::new() });
        let named = modules
            .iter()
            .find(|(name, _)| text.split([' ', '/', '(', '+']).any(|word| word == *name));
        if let Some(((name, module), id)) = named.zip(BUILD_ID.captures(text))
            && !id[1].eq_ignore_ascii_case(&module.build_id)
        {
            refuse!("line {}: the board's {name} is not that of {}", index + 1, release.version; "use the catalog and the options that the board's release was built with");
        }
        if let Some((name, symbol, offset)) = locate(text, &mappings)
            && let Some((name, module)) = modules.get_key_value(name)
        {
            let innermost = text.split_whitespace().next() == Some("#0");
            let address = module.address(symbol, offset, innermost)?;
            questions.entry(name).or_default().extend(address.map(|address| (index, address)));
        }
    }
    if questions.is_empty() {
        let names = Vec::from_iter(modules.keys().map(String::as_str)).join(", ");
        refuse!("no line has an address in a file of the release ({names})"; "give the output of glibc's backtrace_symbols, of `coredumpctl info`, or of gdb's `bt` and `info proc mappings`");
    }
    for (name, asked) in questions {
        let sandbox = tools.sandbox()?.read_only(&modules[name].debug, "/oxcart/debug");
        let mut command =
            sandbox.command(["llvm-symbolizer", "--output-style=JSON", "--obj=/oxcart/debug"]);
        let addresses: String =
            asked.iter().map(|(_, address)| format!("{address:#x}\n")).collect();
        let answers = process::run(&mut command, addresses.as_bytes())?;
        let answers =
            serde_json::Deserializer::from_slice(&answers).into_iter::<serde_json::Value>();
        for ((index, _), answer) in asked.iter().zip(answers) {
            lines[*index].frames = serde_json::from_value(answer?["Symbol"].take())?;
            lines[*index].frames.retain(|frame| !frame.function.is_empty());
        }
    }
    Ok(lines)
}

/// By file name.
fn modules(release: &Release) -> Result<BTreeMap<String, Module>> {
    let mut modules = BTreeMap::new();
    for part in &release.parts {
        for (path, _) in files::walk(&part.files)? {
            let file = part.files.join(&path);
            let data = ReadCache::new(fs::File::open(&file)?);
            if let Ok(Some(id)) =
                ElfFile64::<LittleEndian, _>::parse(&data).and_then(|elf| elf.build_id())
            {
                let module =
                    Module { file, build_id: hex::encode(id), debug: debug_file(&part.debug, id) };
                modules.insert(path.file_name().unwrap_or_default().display().to_string(), module);
            }
        }
    }
    Ok(modules)
}

fn number(digits: &str) -> u64 {
    u64::from_str_radix(digits, 16).expect("the patterns take up to 16 digits")
}

/// The addresses that each file was loaded at, by file name.
fn mappings(backtrace: &str) -> BTreeMap<&str, Range<u64>> {
    let mut found = BTreeMap::new();
    for (_, [start, end, name]) in
        backtrace.lines().filter_map(|line| Some(MAPPING.captures(line)?.extract()))
    {
        let (start, end) = (number(start), number(end));
        let range = found.entry(name).or_insert(start..end);
        *range = range.start.min(start)..range.end.max(end);
    }
    found
}

/// The file name, the symbol (if any) and the offset that a line of a backtrace gives.
fn locate<'a>(
    line: &'a str,
    mappings: &BTreeMap<&'a str, Range<u64>>,
) -> Option<(&'a str, &'a str, u64)> {
    if let Some(found) = GLIBC.captures(line).or_else(|| OFFSET.captures(line)) {
        let (_, [name, symbol, offset]) = found.extract();
        return Some((name, symbol, number(offset)));
    }
    let address = number(&ADDRESS.captures(line)?[1]);
    let (name, range) = mappings.iter().find(|(_, range)| range.contains(&address))?;
    Some((name, "", address - range.start))
}

impl Module {
    /// The instruction that a frame stands at. An outer frame has the address after its call.
    fn address(&self, symbol: &str, offset: u64, innermost: bool) -> Result<Option<u64>> {
        let bytes = fs::read(&self.file)?;
        let elf = ElfFile64::<LittleEndian, _>::parse(&*bytes)?;
        let start = match symbol {
            "" => Some(0),
            _ => elf.dynamic_symbols().find(|it| it.name() == Ok(symbol)).map(|it| it.address()),
        };
        let Some(address) = start.and_then(|start| start.checked_add(offset)) else {
            return Ok(None);
        };
        let before = address.saturating_sub(4);
        let word = elf.segments().find_map(|segment| segment.data_range(before, 4).ok()?);
        let word = word.and_then(|bytes| Some(u32::from_le_bytes(bytes.try_into().ok()?)));
        // bl, or blr
        let is_call =
            |word: u32| word & 0xfc00_0000 == 0x9400_0000 || word & 0xffff_fc1f == 0xd63f_0000;
        Ok(Some(if !innermost && word.is_some_and(is_call) { before } else { address }))
    }
}
