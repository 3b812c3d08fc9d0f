//! The compiler and linker flags that a machine calls for.

use crate::catalog::{Board, Machine};

/// clang and rustc leave the fixes for this CPU's errata 835769 and 843419 off on Linux.
pub const CPU_WITH_ERRATA: &str = "cortex-a53";

#[derive(Default)]
pub struct Flags {
    /// The target triple and the sysroot.
    pub target: Vec<String>,
    pub cpu: Vec<String>,
    pub link: Vec<String>,
    pub rust: Vec<String>,
}

impl Flags {
    pub fn new(machine: Machine, board: &Board) -> Self {
        let strings = |flags: &[&str]| flags.iter().map(|&flag| flag.to_owned()).collect();
        let mut flags =
            Self { link: strings(&["-fuse-ld=lld", "-Wl,--build-id=sha1"]), ..Self::default() };
        let cpu = &board.facts.cpu;
        flags.rust = strings(&["--target", "aarch64-unknown-linux-gnu"]);
        match machine {
            Machine::Host => return Self { rust: Vec::new(), ..flags },
            Machine::Baseline => flags.cpu.push("-march=armv8-a".to_owned()),
            Machine::Board => {
                // Naming a CPU turns on AES and SHA, which many chips with that CPU leave out.
                let crypto = board.facts.crypto;
                flags.cpu.push(format!("-mcpu={cpu}{}", if crypto { "" } else { "+nocrypto" }));
                flags.rust.push(format!("-Ctarget-cpu={cpu}"));
                flags.rust.extend((!crypto).then(|| "-Ctarget-feature=-aes,-sha2".to_owned()));
            }
        }
        flags.target = vec![
            "--target=aarch64-linux-gnu".to_owned(),
            format!("--sysroot={}", super::layout::SYSROOT),
        ];
        if machine == Machine::Baseline || cpu.as_str() == CPU_WITH_ERRATA {
            flags.cpu.push("-mfix-cortex-a53-835769".to_owned());
            flags.link.push("-Wl,--fix-cortex-a53-843419".to_owned());
            // Meson gives no C linker flag to a program that rustc links.
            flags.rust.extend(strings(&[
                "-Ctarget-feature=+fix-cortex-a53-835769",
                "-Clink-arg=-Wl,--fix-cortex-a53-843419",
            ]));
        }
        flags
    }
}

/// The CPU that QEMU emulates during a build, and that ispc compiles for.
pub fn cpu_name(machine: Machine, board: &Board) -> &str {
    // A Cortex-A53 has only baseline ARMv8, and code for it gets the errata's fixes.
    if machine == Machine::Board { board.facts.cpu.as_str() } else { CPU_WITH_ERRATA }
}
