//! `toolchains/boards/<board>.toml`: the facts about one board.

use super::toolchain::Packages;
use super::{Document, Name};
use crate::support::error::suggest;
use anyhow::Result;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize)]
pub struct Board {
    pub name: Name,
    #[serde(flatten)]
    pub facts: Facts,
    #[serde(skip)]
    document: Document,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Facts {
    pub description: String,
    /// As clang, rustc and QEMU spell it.
    pub cpu: Name,
    /// Whether the CPU has the optional AES and SHA instructions.
    pub crypto: bool,
    pub memory_mb: u64,
    pub page_size_kb: u64,
    pub opencl_drivers: Vec<Name>,
    #[serde(default)]
    pub gl_drivers: Vec<Name>,
    #[serde(default)]
    pub qemu_machine: QemuMachine,
}

/// The machine of QEMU's that `test-on --system` boots.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QemuMachine {
    #[default]
    Virt,
    Raspi3b,
}

impl std::fmt::Display for QemuMachine {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl Board {
    pub fn parse(name: Name, document: &Document) -> Result<Self> {
        let facts: Facts = document.parse()?;
        if ![4, 16, 64].contains(&facts.page_size_kb) {
            let hint = "`getconf PAGESIZE` on the board prints it in bytes";
            return Err(document.error(
                &["page-size-kb"],
                "an aarch64 page is 4, 16 or 64 KB",
                hint,
            ));
        }
        if facts.opencl_drivers.is_empty() {
            let hint = "list \"llvmpipe\", which runs on the CPU";
            return Err(document.error(
                &["opencl-drivers"],
                "the board has no OpenCL driver",
                hint,
            ));
        }
        Ok(Self { name, facts, document: document.clone() })
    }

    /// Refuses a CPU for which no release could be both compiled and checked.
    pub fn require_known_cpu(&self, packages: &Packages) -> Result<()> {
        let (cpu, known) = (&self.facts.cpu, &packages.cpus);
        if known.is_empty() || known.contains_key(cpu) {
            return Ok(());
        }
        let message = format!("the toolchain cannot both compile for `{cpu}` and emulate it");
        let names = suggest(cpu.as_str(), "CPUs", known.keys().map(Name::as_str));
        let hint = format!(
            "{names}; if yours is not there, name an older one, as kernels are still compiled for \
             the real CPU"
        );
        Err(self.document.error(&["cpu"], &message, hint))
    }
}
