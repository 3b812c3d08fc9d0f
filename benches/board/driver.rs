//! One OpenCL driver on the emulated board.

use crate::{BOARD, Ours};
use anyhow::{Result, ensure};
use oxcart::check::emulator::Emulator;
use oxcart::check::job::Call;
use oxcart::check::system::{Hardware, System};
use oxcart::check::tools::{Tools, WORK, working_in};
use oxcart::support::process;
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

const RUSTICL: &str = "/usr/lib/aarch64-linux-gnu/libRusticlOpenCL.so.1";
const LIBCLC: &str = "/usr/lib/clc/spirv64-mesa3d-.spv";

/// What `timed` prints.
pub type Figures = BTreeMap<String, f64>;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    #[value(skip)]
    Ours,
    /// Debian 13's Rusticl
    Debian,
    /// Debian's backport of the Mesa that we build
    Backport,
    /// Debian 13's PoCL; it starts a linker, so it needs --system
    Pocl,
}

impl Kind {
    pub fn title(self) -> &'static str {
        match self {
            Self::Ours => "Ours",
            Self::Debian => "Debian 13",
            Self::Backport => "Backport",
            Self::Pocl => "PoCL",
        }
    }

    pub fn sets(self) -> &'static [&'static str] {
        match self {
            Self::Ours => &[BOARD],
            Self::Debian => &[BOARD, "debian-rusticl"],
            Self::Backport => &[BOARD, "debian-backport", "debian-backport-needs"],
            Self::Pocl => &[BOARD, "debian-pocl"],
        }
    }

    pub fn env(self) -> Vec<(String, String)> {
        let own: &[_] = match self {
            Self::Ours => &[],
            // Without the Clover in the same package, and with half floats on.
            Self::Debian | Self::Backport => &[
                ("OCL_ICD_VENDORS", RUSTICL),
                ("RUSTICL_ENABLE", "llvmpipe"),
                ("RUSTICL_FEATURES", "fp16"),
            ],
            Self::Pocl => &[("POCL_CACHE_DIR", WORK), ("PATH", "/usr/bin")],
        };
        // Four threads, as on the boards, whatever this machine has.
        let all = [("MESA_SHADER_CACHE_DIR", WORK), ("LP_NUM_THREADS", "4")];
        all.iter().chain(own).map(|&(name, value)| (name.into(), value.into())).collect()
    }

    /// A booted system with this driver and the checks' programs.
    pub fn boot<'a>(self, tools: Tools<'a>, ours: &Ours, hardware: Hardware) -> Result<System<'a>> {
        let system = System::boot(tools, hardware, self.sets(), &[ours.programs])?;
        if self == Self::Ours {
            let files = (ours.installation.on_host("/"), "/".to_owned());
            system.prepare("adding our driver", &[files], &["sync"])?;
        }
        Ok(system)
    }

    /// The size of Debian's Rusticl, libclc, and the libraries that it loads and the board lacks.
    pub fn megabytes_used(self, tools: Tools) -> Result<f64> {
        let (board, root) = (tools.unpacked(&[BOARD])?, tools.unpacked(self.sets())?);
        let list = ["/lib/ld-linux-aarch64.so.1", "--list", RUSTICL];
        let mut command = Emulator::new(tools, self.sets(), None)?.command(list);
        let listed = String::from_utf8(process::run(&mut command, b"")?)?;
        let paths = listed.split_whitespace().chain([RUSTICL, LIBCLC]);
        let added = paths
            .filter_map(|path| path.strip_prefix('/'))
            .filter(|path| !board.join(path).exists());
        let sizes = added.map(|path| Ok(fs_err::metadata(root.join(path))?.len()));
        Ok(sizes.sum::<Result<u64>>()? as f64 / 1e6)
    }
}

enum Board<'a> {
    Program(Emulator),
    System(System<'a>),
}

pub struct Driver<'a> {
    kind: Kind,
    board: Board<'a>,
    timed: String,
}

impl<'a> Driver<'a> {
    /// On a booted system if there is `hardware`, and else under user-mode emulation.
    pub fn new(
        tools: Tools<'a>,
        kind: Kind,
        ours: &Ours,
        hardware: Option<Hardware>,
    ) -> Result<Self> {
        let programs = System::place(ours.programs);
        let board = match hardware {
            Some(hardware) => Board::System(kind.boot(tools, ours, hardware)?),
            None => {
                let installation = (kind == Kind::Ours).then_some(&ours.installation);
                let emulator = Emulator::new(tools, kind.sets(), installation)?
                    .within(|sandbox| sandbox.read_only(&ours.programs.prefix(), &programs));
                Board::Program(
                    kind.env().iter().fold(emulator, |it, (name, value)| it.env(name, value)),
                )
            }
        };
        Ok(Self { kind, board, timed: format!("{programs}/bin/timed") })
    }

    /// Runs `timed` in the folder `work`, which also holds the driver's cache.
    pub fn time(&self, work: &Path, arguments: &[&str]) -> Result<Figures> {
        let words = [self.timed.as_str()].into_iter().chain(arguments.iter().copied());
        let printed = match &self.board {
            Board::Program(emulator) => {
                let emulator = emulator.clone().within(|sandbox| working_in(sandbox, work));
                String::from_utf8(process::run(&mut emulator.command(words), b"")?)?
            }
            Board::System(system) => {
                let (words, limit) = (words.map(str::to_owned).collect(), Duration::from_secs(900));
                let ended =
                    system.call(&Call { words, env: self.kind.env(), cpu: None, limit }, work)?;
                ensure!(
                    ended.end.is_success(),
                    "{} {}\n{}",
                    self.kind.title(),
                    ended.end,
                    ended.output
                );
                ended.output
            }
        };
        // A driver's own warnings are among them.
        let figures = printed.lines().filter_map(|line| line.split_once(' '));
        Ok(figures
            .filter_map(|(name, value)| Some((name.to_owned(), value.parse().ok()?)))
            .collect())
    }
}
