//! A small project for each of CMake and Meson, whose output depends on its files in every way
//! that a build file can leave undeclared.

use crate::support::Project;
use std::collections::BTreeMap;

/// Something that an edit changes. Its value is 0, 1 or 2; where a file is optional, 0 is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Knob {
    CompiledLine,
    HeaderThatConfiguringReads,
    HeaderOfACommandWithNoDepfile,
    HeaderEarlierOnTheIncludePath,
    HeaderThatIsOnlyTestedFor,
    GeneratedHeaderThatHidesAnother,
    FileOfIncbin,
    FileInAFolderThatIsListed,
    ExecutableBit,
    SizeThatACommandAsks,
    LineThatIsAppended,
    HeaderOfANeed,
    LibraryNamedWithDashL,
    SyntaxError,
}

pub const KNOBS: [Knob; 14] = {
    use Knob::*;
    [
        CompiledLine,
        HeaderThatConfiguringReads,
        HeaderOfACommandWithNoDepfile,
        HeaderEarlierOnTheIncludePath,
        HeaderThatIsOnlyTestedFor,
        GeneratedHeaderThatHidesAnother,
        FileOfIncbin,
        FileInAFolderThatIsListed,
        ExecutableBit,
        SizeThatACommandAsks,
        LineThatIsAppended,
        HeaderOfANeed,
        LibraryNamedWithDashL,
        SyntaxError,
    ]
};

pub type Setting = BTreeMap<Knob, u8>;

const MAIN: &str = r#"#include <value.h>
#include <hidden.h>
#include <need.h>
#include "generated.h"
#if __has_include(<optional.h>)
#include <optional.h>
#else
#define OPTIONAL 0
#endif
int other(void), needed(void);
const int values[] = {SEEN, VALUE, HIDDEN, NEED, OPTIONAL, GENERATED};
int main(int count, char **words) { return values[count] + other() + needed(); }
"#;

/// It declares one output and no input, appends to a file, and writes one for each that it lists.
const GENERATOR: &str = r#"set -e
cd "$2"
clang -E -P "$1/generator/in.c" | sed 's/^/#define GENERATED /' >generated.h
cat "$1/generator/line" >>appended
mkdir listed
for file in "$1"/listed/*; do cp "$file" listed/; done
if test -x "$1/generator/tool"; then echo executable >listed/tool; fi
stat -c %s "$1/generator/sized" >listed/size
mkdir -p early
if test -s "$1/generator/hide"; then cp "$1/generator/hide" early/hidden.h; fi
"#;

const CMAKE: &str = r#"cmake_minimum_required(VERSION 3.20)
project(demo C)
file(STRINGS version.h line)
string(REGEX MATCH "[0-9]+" seen "${line}")
add_custom_command(OUTPUT generated.h
  COMMAND sh ${CMAKE_SOURCE_DIR}/generator/run.sh ${CMAKE_SOURCE_DIR} ${CMAKE_BINARY_DIR})
add_custom_command(OUTPUT summary COMMAND sh -c "cat appended listed/* >summary" DEPENDS generated.h VERBATIM)
add_custom_target(summarise ALL DEPENDS summary p)
add_executable(p main.c other.c blob.c generated.h)
set_source_files_properties(main.c PROPERTIES COMPILE_DEFINITIONS SEEN=${seen})
target_include_directories(p PRIVATE ${CMAKE_BINARY_DIR} ${CMAKE_BINARY_DIR}/early arch generic /oxcart/deps/include)
target_link_libraries(p -L/oxcart/deps/lib -lneed)
install(TARGETS p)
install(FILES ${CMAKE_BINARY_DIR}/summary DESTINATION share)
"#;

const MESON: &str = r#"project('demo', 'c')
seen = import('fs').read('version.h').split()[2]
run = ['sh', meson.project_source_root() / 'generator/run.sh', meson.project_source_root(), meson.project_build_root()]
generated = custom_target(output: 'generated.h', command: run)
custom_target(output: 'summary', command: ['sh', '-c', 'cat appended listed/* >summary'],
  depends: generated, install: true, install_dir: 'share')
executable('p', 'main.c', 'other.c', 'blob.c', generated, install: true,
  c_args: ['-DSEEN=' + seen, '-Iearly', '-I/oxcart/src/arch', '-I/oxcart/src/generic', '-I/oxcart/deps/include'],
  link_args: ['-L/oxcart/deps/lib', '-lneed'])
"#;

const NEED: &str = "cmake_minimum_required(VERSION 3.20)\nproject(need C)\nadd_library(need need.c)\n\
                    install(TARGETS need)\ninstall(FILES need.h DESTINATION include)\n";

/// Gives `project` the recipes `demo` and `need`, with the files that `setting` calls for.
pub fn write(project: &Project, system: &str, setting: &Setting) {
    use Knob::*;
    let value = |knob| setting.get(&knob).copied().unwrap_or_default();
    let define = |name: &str, knob| format!("#define {name} {}\n", value(knob));
    let function = |name: &str, knob| format!("int {name}(void) {{ return {}; }}\n", value(knob));
    let optional = |text: String, knob| if value(knob) == 0 { String::new() } else { text };
    let fault = if value(SyntaxError) == 1 { "int;;}" } else { "" };
    let tool = if value(ExecutableBit) == 1 { "#!" } else { "##" };
    let mut files = vec![
        ("CMakeLists.txt", CMAKE.to_owned()),
        ("meson.build", MESON.to_owned()),
        ("main.c", MAIN.to_owned()),
        ("other.c", function("other", CompiledLine) + fault),
        (
            "blob.c",
            r#"__asm__(".section .note.blob, \"a\", @note; .incbin \"/oxcart/src/blob\"");"#.into(),
        ),
        ("blob", value(FileOfIncbin).to_string()),
        ("version.h", define("VERSION", HeaderThatConfiguringReads)),
        ("arch/README", String::new()),
        ("generic/value.h", "#define VALUE 9\n".into()),
        ("generic/hidden.h", "#define HIDDEN 9\n".into()),
        ("generator/run.sh", GENERATOR.into()),
        ("generator/in.c", "#include \"common.h\"\nCOMMON\n".into()),
        ("generator/common.h", define("COMMON", HeaderOfACommandWithNoDepfile)),
        ("generator/line", format!("{}\n", value(LineThatIsAppended))),
        ("generator/tool", tool.into()),
        ("generator/sized", "x".repeat(1 + usize::from(value(SizeThatACommandAsks)))),
        (
            "generator/hide",
            optional(
                define("HIDDEN", GeneratedHeaderThatHidesAnother),
                GeneratedHeaderThatHidesAnother,
            ),
        ),
        ("listed/always", "always\n".into()),
    ];
    let listed = ["", "listed/one", "listed/two"][usize::from(value(FileInAFolderThatIsListed))];
    for (path, name, knob) in [
        ("arch/value.h", "VALUE", HeaderEarlierOnTheIncludePath),
        ("generic/optional.h", "OPTIONAL", HeaderThatIsOnlyTestedFor),
        (listed, "LISTED", FileInAFolderThatIsListed),
    ] {
        files.extend((value(knob) > 0).then(|| (path, define(name, knob))));
    }
    recipe(project, "demo", &format!("system = \"{system}\"\nneeds = [\"need\"]"), &files);
    let files = [
        ("CMakeLists.txt", NEED.to_owned()),
        ("need.h", define("NEED", HeaderOfANeed)),
        ("need.c", function("needed", LibraryNamedWithDashL)),
    ];
    recipe(project, "need", "system = \"cmake\"", &files);
}

/// Adds a recipe with these lines under `[build]`.
pub fn recipe(project: &Project, name: &str, build: &str, files: &[(&str, impl AsRef<[u8]>)]) {
    project.recipe(name, "1.0", files);
    project.edit(&format!("recipes/{name}.toml"), "system = \"none\"", build);
}
