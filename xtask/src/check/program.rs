//! A user's own program on the emulated board, with the whole release installed.

use super::emulator::Emulator;
use super::install::{Installation, PREFIX};
use super::tools::{Tools, WORK, working_in};
use crate::catalog::Name;
use crate::package::Release;
use crate::refuse;
use anyhow::Result;
use fs_err as fs;
use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ReadCache};
use std::path::{Path, PathBuf};

/// The folder of a program that lies outside the current one.
const ELSEWHERE: &str = "/oxcart/program";

pub struct Program {
    /// Sees the current folder, and may write to it.
    pub emulator: Emulator,
    /// On the board.
    pub path: PathBuf,
    pub installation: Installation,
}

impl Program {
    /// `name` is a path on this machine, or else a program of the release or of the board, whose
    /// files are those that the checks have and those of `more_sets`.
    pub fn find(tools: Tools, release: &Release, name: &Path, more_sets: &[Name]) -> Result<Self> {
        let mut sets = super::whole_board(tools.plan);
        sets.extend(more_sets.iter().map(Name::as_str));
        let installation = Installation::new(tools, &release.parts.iter().collect::<Vec<_>>())?;
        let here = fs::canonicalize(".")?;
        let mut emulator = Emulator::new(tools, &sets, Some(&installation))?
            .within(|sandbox| working_in(sandbox, &here).interactive());

        let installed = format!("{PREFIX}/bin");
        let folders = [
            (installation.on_host(&installed), installed.as_str()),
            (tools.unpacked(&sets)?.join("usr/bin"), "/usr/bin"),
        ];
        let is_bare = name.parent() == Some(Path::new(""));
        let path = match folders
            .iter()
            .find(|(folder, _)| is_bare && folder.join(name).symlink_metadata().is_ok())
        {
            Some((_, on_board)) => Path::new(on_board).join(name),
            None => {
                let file = own_program(name)?;
                match (file.strip_prefix(&here), file.parent().zip(file.file_name())) {
                    (Err(_), Some((folder, file))) => {
                        emulator = emulator.within(|sandbox| sandbox.read_only(folder, ELSEWHERE));
                        Path::new(ELSEWHERE).join(file)
                    }
                    (below, _) => Path::new(WORK).join(below?),
                }
            }
        };
        Ok(Self { emulator, path, installation })
    }
}

fn own_program(name: &Path) -> Result<PathBuf> {
    if !name.is_file() {
        refuse!("there is no program `{}`, here or on the board", name.display(); "give the path of an aarch64 Linux program");
    }
    let file = ReadCache::new(fs::File::open(name)?);
    let elf = ElfFile64::<LittleEndian, _>::parse(&file);
    if !elf.is_ok_and(|elf| elf.architecture() == Architecture::Aarch64) {
        refuse!("{} is not an aarch64 program", name.display(); "cross-compile it, as with `aarch64-linux-gnu-gcc`; a script cannot run on the emulated board");
    }
    Ok(fs::canonicalize(name)?)
}
