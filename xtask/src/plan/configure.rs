//! What CMake or Meson is given: generated toolchain files and a command line.

use super::flags::{Flags, cpu_name};
use super::layout::{BUILD, CROSS, DEPS, HOST, SOURCE, SYSROOT};
use crate::catalog::{Board, Build, Machine, Name, OptionValue, System, Template, Version};
use regex::{Captures, Regex};
use std::collections::BTreeMap;
use std::sync::LazyLock;

#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Configuration {
    /// By name, for the sandbox's folder of generated files.
    pub files: BTreeMap<&'static str, String>,
    /// Empty for a recipe that compiles nothing.
    pub command: Vec<String>,
}

pub fn prefix(machine: Machine) -> &'static str {
    if machine == Machine::Host { HOST } else { DEPS }
}

pub fn configure(build: &Build, version: &Version, board: &Board) -> Configuration {
    let machine = build.machine.unwrap_or_default();
    let expand = |template: &Template| template.expand(|name| placeholder(name, version, board));
    let with = |groups: &[&[String]], own: &[Template]| -> Vec<String> {
        groups.concat().into_iter().chain(own.iter().map(expand)).collect()
    };
    let Flags { target, cpu, link, rust } = Flags::new(machine, board);
    let cflags = with(&[&target, &cpu], &build.cflags);
    let programs = build
        .programs
        .iter()
        .map(|(name, path)| format!("{name} = {}", meson_list(&[expand(path)])));
    let values = [
        ("MACHINE", shell_words(&with(&[&target, &cpu], &[]))),
        ("CPU", cpu_name(machine, board).to_owned()),
        ("LINK", shell_words(&link)),
        // CMake escapes a `$` for Ninja in link flags, but not in these.
        ("CFLAGS", cmake_string(&cflags).replace(r"\$", r"\$\$")),
        ("LDFLAGS", cmake_string(&with(&[&link], &build.ldflags))),
        ("TARGET_LIST", meson_list(&target)),
        ("MACHINE_LIST", meson_list(&with(&[&target, &cpu], &[]))),
        ("CFLAGS_LIST", meson_list(&cflags)),
        ("LDFLAGS_LIST", meson_list(&with(&[&target, &link], &build.ldflags))),
        ("RUSTFLAGS_LIST", meson_list(&with(&[&rust], &build.rustflags))),
        ("PROGRAMS", programs.collect::<Vec<_>>().join("\n")),
    ];
    let fill = |template: &str| fill(template, &values);
    let compiler = |name| fill(&include_str!("templates/compiler.sh").replace("@COMPILER@", name));
    let mut files = BTreeMap::from([
        ("cc", compiler("clang")),
        ("c++", compiler("clang++")),
        ("run", fill(include_str!("templates/emulator.sh"))),
    ]);

    let source = build
        .directory
        .as_ref()
        .map_or(SOURCE.to_owned(), |directory| format!("{SOURCE}/{directory}"));
    let prefix = prefix(machine);
    let (start, booleans, separator) = match build.system {
        Some(System::CMake) => {
            let cross =
                if machine == Machine::Host { "" } else { include_str!("templates/cross.cmake") };
            let mut toolchain = cross.to_owned() + &fill(include_str!("templates/compilers.cmake"));
            if build.has_cmake_emulator() {
                toolchain += include_str!("templates/emulator.cmake");
                files.insert("ispc", fill(include_str!("templates/ispc.sh")));
            }
            files.insert("toolchain.cmake", toolchain);
            let start = format!(
                "cmake -G Ninja -B {BUILD} -DCMAKE_TOOLCHAIN_FILE={CROSS}/toolchain.cmake \
                 -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_PREFIX={prefix} -DCMAKE_INSTALL_LIBDIR=lib -S"
            );
            (start, ["OFF", "ON"], ";")
        }
        Some(System::Meson) => {
            let compilers = fill(include_str!("templates/compilers.ini"));
            let machine_files = if machine == Machine::Host {
                files.insert("native.ini", compilers + include_str!("templates/host.ini"));
                format!("--native-file {CROSS}/native.ini")
            } else {
                files.insert("cross.ini", compilers + &fill(include_str!("templates/cross.ini")));
                files.insert("native.ini", include_str!("templates/native.ini").to_owned());
                format!("--native-file {CROSS}/native.ini --cross-file {CROSS}/cross.ini")
            };
            let start = format!(
                "meson setup {machine_files} --wrap-mode=nodownload -Dprefix={prefix} -Dlibdir=lib -Dbuildtype=release {BUILD}"
            );
            (start, ["false", "true"], ",")
        }
        Some(System::None) | None => return Configuration::default(),
    };
    let option = |(key, value): (&String, &OptionValue)| match value {
        OptionValue::Bool(on) => format!("-D{key}={}", booleans[usize::from(*on)]),
        OptionValue::List(items) => format!("-D{key}={}", with(&[], items).join(separator)),
    };
    let command =
        start.split(' ').map(str::to_owned).chain([source]).chain(build.options.iter().map(option));
    Configuration { files, command: command.collect() }
}

fn placeholder(name: &str, version: &Version, board: &Board) -> String {
    let list = |drivers: &[Name]| drivers.iter().map(Name::as_str).collect::<Vec<_>>().join(",");
    match name {
        "version" => version.to_string(),
        "source" => SOURCE.to_owned(),
        "build" => BUILD.to_owned(),
        "deps" => DEPS.to_owned(),
        "host" => HOST.to_owned(),
        "sysroot" => SYSROOT.to_owned(),
        "cc" => format!("{CROSS}/cc"),
        "cxx" => format!("{CROSS}/c++"),
        "emulator" => format!("{CROSS}/run"),
        "opencl-drivers" => list(&board.facts.opencl_drivers),
        "gl-drivers" => list(&board.facts.gl_drivers),
        _ => unreachable!("the catalog admits no other placeholder"),
    }
}

/// Replaces each `@NAME@`, in one pass, so that a value is never read as a name.
fn fill(template: &str, values: &[(&str, String)]) -> String {
    static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new("@([A-Z_]+)@").unwrap());
    let value = |found: &Captures| {
        values
            .iter()
            .find(|(name, _)| *name == &found[1])
            .expect("templates use known names")
            .1
            .clone()
    };
    NAME.replace_all(template, value).into_owned()
}

/// Words for `sh`, quoted only where they must be, since some projects split their flags themselves.
pub fn shell_words(words: &[String]) -> String {
    let plain = |word: &str| {
        !word.is_empty()
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+,./:@".contains(c))
    };
    let quote = |word: &String| {
        if plain(word) { word.clone() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.iter().map(quote).collect::<Vec<_>>().join(" ")
}

/// The inside of a quoted CMake argument that Ninja hands to `sh` as these words.
fn cmake_string(words: &[String]) -> String {
    shell_words(words).replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$")
}

/// The inside of an array in a Meson machine file, where a backslash stands for itself.
fn meson_list(items: &[String]) -> String {
    let quote = |item: &String| {
        if item.contains('\'') { format!("'''{item}'''") } else { format!("'{item}'") }
    };
    items.iter().map(quote).collect::<Vec<_>>().join(", ")
}
