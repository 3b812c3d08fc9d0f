//! The toolchain's programs that checks use. They run on this machine.

use crate::build::sandbox::Sandbox;
use crate::catalog::{Machine, Root};
use crate::fetch::{Fetcher, root};
use crate::plan::flags::Flags;
use crate::plan::{Plan, layout};
use anyhow::Result;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Where a check's recipe's output is, in a sandbox.
pub const OUTPUT: &str = "/oxcart/output";
/// The current folder, in a sandbox.
pub const WORK: &str = "/mnt";

const TOOLS: &[&str] = &["base", "inspection"];
const SYSROOT: &[&str] = &["sysroot"];
const EMULATOR: &[&str] = &["emulator"];

#[derive(Clone, Copy)]
pub struct Tools<'a> {
    pub fetcher: &'a Fetcher,
    pub plan: &'a Plan,
    /// How many checks run at once.
    pub jobs: usize,
}

impl Tools<'_> {
    /// Every root that the tools come from.
    pub fn roots(plan: &Plan) -> Result<Vec<Root>> {
        [TOOLS, SYSROOT, EMULATOR].iter().map(|sets| plan.toolchain.root(sets)).collect()
    }

    /// The folder that holds the files of some package sets.
    pub fn unpacked(&self, sets: &[&str]) -> Result<PathBuf> {
        Ok(root::assemble(self.fetcher, &self.plan.toolchain.root(sets)?)?.files)
    }

    /// QEMU, which is linked statically and so runs in any root.
    pub fn qemu(&self) -> Result<PathBuf> {
        Ok(self.unpacked(EMULATOR)?.join("usr/bin/qemu-aarch64"))
    }

    /// A shell, coreutils and LLVM's tools.
    pub fn sandbox(&self) -> Result<Sandbox> {
        Ok(Sandbox::new(&self.unpacked(TOOLS)?))
    }

    /// Compiles or links for the board, in the folder `work`.
    pub fn cc(&self, arguments: &[String], output: &Path, work: &Path) -> Result<Command> {
        let Flags { target, cpu, link, .. } = Flags::new(Machine::Board, &self.plan.board);
        let flags = target.iter().chain(&cpu).chain(&link).chain(arguments).map(String::as_str);
        let sandbox = self.sandbox()?.read_only(&self.unpacked(SYSROOT)?, layout::SYSROOT);
        let sandbox = working_in(sandbox.read_only(output, OUTPUT), work);
        Ok(sandbox.command(["clang", "-Qunused-arguments"].into_iter().chain(flags)))
    }
}

pub fn working_in(sandbox: Sandbox, work: &Path) -> Sandbox {
    sandbox.writable(work, WORK).with(["--chdir", WORK])
}
