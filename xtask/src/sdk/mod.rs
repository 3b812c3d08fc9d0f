//! A sandbox on the user's folder in which the usual commands build for the board.
//!
//! Its compilers and toolchain files are those that a recipe with `machine = "board"` gets.

use crate::build::compile::mount_sysroot;
use crate::build::sandbox::Sandbox;
use crate::catalog::{Build, Machine, Root, System};
use crate::check::program::Additions;
use crate::check::tools::{Tools, working_in};
use crate::fetch::{Fetcher, root};
use crate::package::Release;
use crate::plan::configure::configure;
use crate::plan::{Plan, layout};
use crate::support::files;
use anyhow::Result;
use fs_err as fs;
use std::path::Path;

const TOOLS: [&str; 4] = ["base", "cmake", "meson", "emulator"];
/// Further tools. A catalog may leave this set out.
const MORE_TOOLS: &str = "sdk";
const SYSROOT: [&str; 3] = ["sysroot", "board", "opencl-dev"];

/// Comes first on the `PATH`.
const COMMANDS: &str = "/oxcart/sdk";
/// Each name in that folder, and what it runs.
const ALIASES: [(&str, &str); 11] = [
    ("cc", "/oxcart/cross/cc"),
    ("clang", "/oxcart/cross/cc"),
    ("c++", "/oxcart/cross/c++"),
    ("clang++", "/oxcart/cross/c++"),
    ("ispc", "/oxcart/cross/ispc"),
    ("run", "/oxcart/cross/run"),
    ("ar", "llvm-ar"),
    ("nm", "llvm-nm"),
    ("objdump", "llvm-objdump"),
    ("ranlib", "llvm-ranlib"),
    ("strip", "llvm-strip"),
];
/// Lets `-l` find the release's libraries, such as ispc's task runtime.
const RELEASE_LIBRARIES: &str =
    "--start-no-unused-arguments -L/oxcart/deps/lib --end-no-unused-arguments";

const ENVIRONMENT: [(&str, &str); 9] = [
    ("PATH", "/oxcart/sdk:/usr/bin"),
    ("HOME", "/tmp"),
    ("LC_ALL", "C.UTF-8"),
    ("CC", "/oxcart/sdk/cc"),
    ("CXX", "/oxcart/sdk/c++"),
    ("CMAKE_GENERATOR", "Ninja"),
    ("CMAKE_TOOLCHAIN_FILE", "/oxcart/cross/toolchain.cmake"),
    ("PKG_CONFIG_SYSROOT_DIR", layout::SYSROOT),
    (
        "PKG_CONFIG_LIBDIR",
        "/sysroot/usr/lib/aarch64-linux-gnu/pkgconfig:/sysroot/usr/share/pkgconfig",
    ),
];

/// The board's headers and libraries, with the user's `additions`.
pub fn sysroot(fetcher: &Fetcher, plan: &Plan, additions: &Additions) -> Result<Root> {
    additions.root(fetcher, plan, &SYSROOT, &[])
}

pub struct Sdk {
    /// Works in the current folder, with the user's terminal.
    pub sandbox: Sandbox,
    /// The generated files that the sandbox mounts.
    _temp: tempfile::TempDir,
}

impl Sdk {
    pub fn new(tools: Tools, release: &Release, sysroot: &Root) -> Result<Self> {
        let temp = tools.fetcher.store.temp_dir()?;
        let [cross, commands, deps] =
            ["cross", "commands", "deps"].map(|name| temp.path().join(name));
        write_cross_files(tools.plan, &cross)?;
        write_commands(&commands)?;
        merge_parts(release, &deps)?;

        let more =
            tools.plan.toolchain.packages.sets.contains_key(MORE_TOOLS).then_some(MORE_TOOLS);
        let sandbox =
            Sandbox::new(&tools.unpacked(&Vec::from_iter(TOOLS.into_iter().chain(more)))?);
        let mut sandbox = mount_sysroot(sandbox, &root::assemble(tools.fetcher, sysroot)?.files)?
            .read_only(&cross, layout::CROSS)
            .read_only(&commands, COMMANDS)
            .read_only(&deps, layout::DEPS)
            .without_environment();
        sandbox =
            ENVIRONMENT.iter().fold(sandbox, |sandbox, (name, value)| sandbox.env(name, value));
        // So that a program which the build runs, such as a test, finds a device.
        if let Some(driver) = release.parts.iter().find_map(|part| part.manifest.icd.as_ref()) {
            sandbox = sandbox.env("OCL_ICD_VENDORS", format!("{}/{driver}", layout::DEPS));
        }
        let sandbox = working_in(sandbox, &fs::canonicalize(".")?).interactive();
        Ok(Self { sandbox, _temp: temp })
    }
}

fn write_cross_files(plan: &Plan, folder: &Path) -> Result<()> {
    let version = "0".parse().expect("it is a version");
    for system in [System::CMake, System::Meson] {
        let build =
            Build { system: Some(system), machine: Some(Machine::Board), ..Build::default() };
        for (name, text) in configure(&build, &version, &plan.board).files {
            files::write_atomic(&folder.join(name), &text)?;
            files::set_executable(&folder.join(name), text.starts_with("#!"))?;
        }
    }
    files::write_atomic(&folder.join("sdk.ini"), include_str!("sdk.ini"))?;
    // The toolchain files start each compiler through this. A user's files stay out of the store.
    files::write_script(&folder.join("ccache"), "#!/bin/sh\nexec \"$@\"\n")
}

fn write_commands(folder: &Path) -> Result<()> {
    for (name, program) in ALIASES {
        let links = program.ends_with("/cc") || program.ends_with("/c++");
        let options = if links { RELEASE_LIBRARIES } else { "" };
        let script = format!("#!/bin/sh\nexec {program} {options} \"$@\"\n");
        files::write_script(&folder.join(name), &script)?;
    }
    files::write_script(&folder.join("meson"), include_str!("meson.sh"))
}

/// The files of all parts in one prefix, as a recipe sees those of its needs.
fn merge_parts(release: &Release, folder: &Path) -> Result<()> {
    fs::create_dir(folder)?;
    for part in &release.parts {
        for (path, _) in files::walk(&part.files)? {
            // Parts that were built from the same source have the same licence files.
            if !folder.join(&path).exists() {
                files::link(&part.files.join(&path), &folder.join(&path))?;
            }
        }
    }
    Ok(())
}
