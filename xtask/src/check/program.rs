//! A user's own program on the emulated board, with the whole release installed.

use super::emulator::Emulator;
use super::install::{Installation, PREFIX};
use super::tools::{Tools, WORK, working_in};
use crate::catalog::check::BOARD_SET;
use crate::catalog::{Name, Root};
use crate::fetch::{Fetcher, named, root};
use crate::package::Release;
use crate::plan::Plan;
use crate::refuse;
use crate::support::{files, progress};
use anyhow::Result;
use fs_err as fs;
use object::read::elf::ElfFile64;
use object::{Architecture, LittleEndian, Object, ReadCache};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The folder of a program that lies outside the current one.
const ELSEWHERE: &str = "/oxcart/program";
/// Debian's packages count on a shell and its basic commands without depending on them.
const ESSENTIAL: [&str; 2] = ["coreutils", "dash"];
/// The users of a booted system and of a sandbox. With no home folder, Python would make a folder
/// called `~` in the current one.
const USERS: &str = "root:x:0:0::/tmp:/bin/sh\nboard:x:1000:1000::/tmp:/bin/sh\n";

/// What a user adds to the board's files.
pub struct Additions<'a> {
    /// Package sets of the catalog, and Debian's packages.
    pub names: &'a [Name],
    /// Where those packages come from; by default, the suite of the board's own files.
    pub suite: Option<&'a Name>,
}

impl Additions<'_> {
    /// The root of `sets` and these additions. `implied` are packages that come with any other.
    pub fn root(
        &self,
        fetcher: &Fetcher,
        plan: &Plan,
        sets: &[&str],
        implied: &[&str],
    ) -> Result<Root> {
        let known = &plan.toolchain.packages.sets;
        let is_set =
            |name: &&Name| known.get(*name).is_some_and(|set| set.arch.as_str() == "arm64");
        let more_sets = self.names.iter().filter(is_set).map(Name::as_str);
        let root = plan.toolchain.root(&Vec::from_iter(sets.iter().copied().chain(more_sets)))?;
        let mut packages = BTreeSet::from_iter(self.names.iter().filter(|it| !is_set(it)).cloned());
        if packages.is_empty() {
            if self.suite.is_some() {
                refuse!("`--packages` names only sets, and the catalog pins those"; "leave `--debian` out");
            }
            return Ok(root);
        }
        packages.extend(implied.iter().map(|name| name.parse().expect("it is a name")));
        named::add(fetcher, root, self.suite.unwrap_or_else(|| &known[BOARD_SET].suite), &packages)
    }
}

pub struct Program {
    /// The board's files.
    pub root: PathBuf,
    /// What is laid over those.
    pub installation: Installation,
    /// The current folder, which the program sees as [`WORK`].
    pub here: PathBuf,
    /// On the board.
    pub path: PathBuf,
    /// Its file on this machine, if that is in none of the folders above.
    pub elsewhere: Option<PathBuf>,
}

impl Program {
    /// The files that the checks have, and the `additions`.
    pub fn root(fetcher: &Fetcher, plan: &Plan, additions: &Additions) -> Result<Root> {
        let sets = [super::whole_board(plan), vec![BOARD_SET]].concat();
        additions.root(fetcher, plan, &Vec::from_iter(BTreeSet::from_iter(sets)), &ESSENTIAL)
    }

    /// `name` is a path on this machine, or else a program of the release or of `root`.
    pub fn find(tools: Tools, release: &Release, root: &Root, name: &Path) -> Result<Self> {
        let root = root::assemble(tools.fetcher, root)?.files;
        let installation = Installation::new(tools, &release.parts.iter().collect::<Vec<_>>())?;
        files::write_atomic(&installation.on_host("/etc/passwd"), USERS)?;
        let here = fs::canonicalize(".")?;

        let installed = format!("{PREFIX}/bin");
        let folders = [
            (installation.on_host(&installed), installed.as_str()),
            (root.join("usr/bin"), "/usr/bin"),
        ];
        let is_bare = name.parent() == Some(Path::new(""));
        let (path, elsewhere) = match folders
            .iter()
            .find(|(folder, _)| is_bare && folder.join(name).symlink_metadata().is_ok())
        {
            Some((_, on_board)) => (Path::new(on_board).join(name), None),
            None => {
                let file = own_program(name)?;
                match (file.strip_prefix(&here), file.file_name()) {
                    (Err(_), Some(name)) => (Path::new(ELSEWHERE).join(name), Some(file.clone())),
                    (below, _) => (Path::new(WORK).join(below?), None),
                }
            }
        };
        Ok(Self { root, installation, here, path, elsewhere })
    }

    /// The board under user-mode emulation. It sees the current folder, and may write to it.
    pub fn emulator(&self, tools: Tools) -> Result<Emulator> {
        let mut emulator = Emulator::in_root(tools, &self.root, Some(&self.installation))?
            .within(|sandbox| working_in(sandbox, &self.here).interactive());
        if let Some(folder) = self.elsewhere.as_ref().and_then(|file| file.parent()) {
            emulator = emulator.within(|sandbox| sandbox.read_only(folder, ELSEWHERE));
        }
        emulator.clone().starting_others(tools).or_else(|error| {
            progress::warn(format!(
                "the program can start no other, since this machine refuses a private binfmt_misc \
                 ({error:#}); that takes Linux 6.7, or else `--system`"
            ));
            Ok(emulator)
        })
    }
}

fn own_program(name: &Path) -> Result<PathBuf> {
    if !name.is_file() {
        refuse!("there is no program `{}`, here or on the board", name.display(); "give the path of an aarch64 Linux program, or its Debian package with `--packages`");
    }
    let file = ReadCache::new(fs::File::open(name)?);
    let elf = ElfFile64::<LittleEndian, _>::parse(&file);
    if !elf.is_ok_and(|elf| elf.architecture() == Architecture::Aarch64) {
        refuse!("{} is not an aarch64 program", name.display(); "compile it with `oxcart sdk BOARD -- cc`; for a script, name its interpreter, as in `--packages python3 -- python3 FILE`");
    }
    Ok(fs::canonicalize(name)?)
}
