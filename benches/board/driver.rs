//! One OpenCL driver on the emulated board.

use crate::BOARD;
use anyhow::Result;
use oxcart::check::emulator::Emulator;
use oxcart::check::install::Installation;
use oxcart::check::tools::{OUTPUT, Tools, WORK, working_in};
use oxcart::support::process;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

const DEBIAN_DRIVER: &str = "/usr/lib/aarch64-linux-gnu/libRusticlOpenCL.so.1";
const DEBIAN_LIBCLC: &str = "/usr/lib/clc/spirv64-mesa3d-.spv";

/// What `timed` prints.
pub type Figures = BTreeMap<String, f64>;

pub struct Driver {
    emulator: Emulator,
    pub root: PathBuf,
}

impl Driver {
    pub fn ours(tools: Tools, programs: &Path, installation: &Installation) -> Result<Self> {
        Self::new(tools, programs, &[BOARD], Some(installation))
    }

    /// Debian's Rusticl alone, without the Clover in the same package, and with half floats on.
    pub fn debian(tools: Tools, programs: &Path, sets: &[&str]) -> Result<Self> {
        let Self { emulator, root } = Self::new(tools, programs, &[&[BOARD], sets].concat(), None)?;
        let emulator = emulator
            .env("OCL_ICD_VENDORS", DEBIAN_DRIVER)
            .env("RUSTICL_ENABLE", "llvmpipe")
            .env("RUSTICL_FEATURES", "fp16");
        Ok(Self { emulator, root })
    }

    fn new(
        tools: Tools,
        programs: &Path,
        sets: &[&str],
        ours: Option<&Installation>,
    ) -> Result<Self> {
        let emulator = Emulator::new(tools, sets, ours)?
            .within(|sandbox| sandbox.read_only(programs, OUTPUT))
            .env("MESA_SHADER_CACHE_DIR", WORK)
            // As on the boards, whatever this machine has.
            .env("LP_NUM_THREADS", "4");
        Ok(Self { emulator, root: tools.unpacked(sets)? })
    }

    /// Runs `timed` in the folder `work`, which also holds the shader cache.
    pub fn time(&self, work: &Path, arguments: &[&str]) -> Result<Figures> {
        let emulator = self.emulator.clone().within(|sandbox| working_in(sandbox, work));
        let mut command = emulator.command([format!("{OUTPUT}/bin/timed")]);
        let printed = String::from_utf8(process::run(command.args(arguments), b"")?)?;
        let figures = printed.lines().filter_map(|line| line.split_once(' '));
        figures.map(|(name, value)| Ok((name.to_owned(), value.parse()?))).collect()
    }

    /// The size of Debian's driver, libclc, and the libraries that it loads and `board` lacks.
    pub fn megabytes_used(&self, board: &Path) -> Result<f64> {
        let list = ["/lib/ld-linux-aarch64.so.1", "--list", DEBIAN_DRIVER];
        let listed = String::from_utf8(process::run(&mut self.emulator.command(list), b"")?)?;
        let paths = listed.split_whitespace().chain([DEBIAN_DRIVER, DEBIAN_LIBCLC]);
        let added = paths
            .filter_map(|path| path.strip_prefix('/'))
            .filter(|path| !board.join(path).exists());
        let sizes = added.map(|path| Ok(fs_err::metadata(self.root.join(path))?.len()));
        Ok(sizes.sum::<Result<u64>>()? as f64 / 1e6)
    }
}
