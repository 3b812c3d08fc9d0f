//! The gate finds the Cortex-A53's errata, and Debian's static libraries do not bring them in.

use crate::support::Project;

/// A function's name says which erratum it meets, if any. Its code starts 8 bytes before a page ends.
const FUNCTIONS: &[(&str, &str)] = &[
    ("m835769_store", "str x0, [x1]; madd x0, x2, x3, x4"),
    ("m835769_load", "ldr x5, [x1]; umsubl x0, w2, w3, x4"),
    ("m835769_pair", "ldp x5, x6, [x2], 16; smaddl x0, w2, w3, x4"),
    ("m835769_prefetch", "prfm pldl2keep, [x1]; msub x0, x2, x3, x4"),
    ("m835769_vector", "ldr q2, [x1]; madd x0, x2, x3, x4"),
    ("waits", "ldr x2, [x1]; madd x0, x2, x3, x4"),
    ("waits_for_pair", "ldp x5, x4, [x1]; madd x0, x2, x3, x4"),
    ("narrow", "str x0, [x1]; madd w0, w2, w3, w4"),
    ("adds_nothing", "str x0, [x1]; mul x0, x2, x3"),
    ("high_half", "str x0, [x1]; umulh x0, x2, x3"),
    ("apart", "str x0, [x1]; nop; madd x0, x2, x3, x4"),
    ("data", "b 1f; .word 0xf9000020, 0x9b031040; 1:"),
    ("m843419_three", "adrp x0, .; str x2, [x1]; ldr x3, [x0, 8]"),
    ("m843419_four", "nop; adrp x0, .; stp x2, x3, [x1]; add x2, x2, 1; str x3, [x0, 8]"),
    ("m843419_vector", "adrp x0, .; st1 {v1.16b}, [x1]; ldr q3, [x0, 16]"),
    ("next_page", "nop; nop; adrp x0, .; str x2, [x1]; ldr x3, [x0, 8]"),
    ("overwritten", "adrp x0, .; ldr x0, [x1]; ldr x3, [x0, 8]"),
    ("written_back", "adrp x0, .; str x2, [x0], 8; ldr x3, [x0, 8]"),
    ("branches", "adrp x0, .; str x2, [x1]; cbz x2, .; ldr x3, [x0, 8]"),
    ("other_base", "adrp x0, .; str x2, [x1]; ldr x3, [x1, 8]"),
    ("loads_pair", "adrp x0, .; ldp x2, x3, [x1]; ldr x3, [x0, 8]"),
];

/// A catalog of one CMake project, whose `lines` make the program `mine` from `file`.
fn project(file: &str, source: &str, lines: &str) -> Project {
    let project = Project::tiny_with(&[]);
    project.write(&format!("mine/{file}"), source);
    let start = "cmake_minimum_required(VERSION 3.20)\nproject(mine ASM CXX)";
    project.write("mine/CMakeLists.txt", format!("{start}\n{lines}\ninstall(TARGETS mine)\n"));
    project.write(
        "recipes/mine.toml",
        "version = '1'\nlicense = 'MIT'\nsource.folder = 'mine'\nbuild.system = 'cmake'\n\
         ship.mine.files = { 'bin/mine' = 'bin/mine' }\n",
    );
    project
}

#[test]
fn the_gate_names_each_function_that_meets_an_erratum_and_no_other() {
    let function = |(name, code): &(&str, &str)| {
        format!(".balign 4096\n.rept 1022\nnop\n.endr\n{name}: {code}\nret\n")
    };
    let source =
        ".globl main\nmain: ret\n".to_owned() + &String::from_iter(FUNCTIONS.iter().map(function));
    let unfixed = "string(REPLACE -Wl,--fix-cortex-a53-843419 \"\" CMAKE_EXE_LINKER_FLAGS ${CMAKE_EXE_LINKER_FLAGS})\n";
    let project = project("mine.S", &source, &format!("{unfixed}add_executable(mine mine.S)"));
    let [multiplies, pages] = ["835769", "843419"].map(|erratum| {
        let mut names =
            Vec::from_iter(FUNCTIONS.iter().map(|it| it.0).filter(|it| it.contains(erratum)));
        names.sort();
        format!("bin/mine meets Cortex-A53 erratum {erratum} in {};", names.join(", "))
    });
    project.run(&["build-for", "rpi3"]).refuses(&[&multiplies, &pages]);
    project.run(&["build-for", "rpi4"]).succeeds();

    // The linker's fix covers all that the gate finds of the second.
    project.edit("mine/CMakeLists.txt", unfixed, "");
    let run = project.run(&["build-for", "rpi3"]);
    assert!(!run.refuses(&[&multiplies]).stderr.contains("843419"), "{}", run.stderr);
}

#[test]
fn a_static_program_passes_the_gate_and_still_computes() {
    // Both libc.a and libstdc++.a have the sequence, among other places in their number parsers.
    let source = "#include <charconv>\n#include <cstdlib>\n#include <iostream>\n\
                  int main(int, char **words) {\n  char text[64] = {};\n\
                  std::to_chars(text, text + 63, strtod(words[1], 0), std::chars_format::fixed, 3);\n\
                  std::cout << text;\n}\n";
    let lines = "set(CMAKE_CXX_STANDARD 17)\nadd_executable(mine mine.cpp)\ntarget_link_options(mine PRIVATE -static)";
    let project = project("mine.cpp", source, lines);
    // libc.a chooses string functions by the CPU.
    project.edit(
        "recipes/mine.toml",
        "ship.mine.files",
        "ship.mine.dispatched = ['*']\nship.mine.files",
    );
    project.run(&["build-for", "rpi3"]).exits(0, &["Passed elf/mine"]);
    let run = project.run(&["test-on", "rpi3", "--", "mine", "123456789012345678901234567890"]);
    assert_eq!(run.succeeds().stdout, "123456789012345677877719597056.000");
}

#[test]
fn a_sequence_that_lld_misses_is_mended_and_still_loads_the_right_value() {
    let function = |name: &str| {
        format!(
            ".balign 4096\n.rept 1022\nnop\n.endr\n\
             {name}: adrp x9, text; ldr d9, [sp]; ldr x0, [x9, :lo12:text]; b puts\n"
        )
    };
    let data = ".data\n.balign 8\ntext: .quad 1f\n1: .asciz \"loaded\"\n";
    let main =
        ".globl main\nmain: str x30, [sp, -16]!; bl first; mov w0, 0; ldr x30, [sp], 16; ret\n";
    let source = format!("{main}{}{data}", function("first"));
    let project = project("mine.S", &source, "add_executable(mine mine.S)");
    project.run(&["build-for", "rpi3"]).exits(0, &["Passed elf/mine"]);
    assert_eq!(project.run(&["test-on", "rpi3", "--", "mine"]).succeeds().stdout, "loaded\n");

    // There is room for one veneer.
    project.write("mine/mine.S", format!("{source}.text\n{}", function("second")));
    project.run(&["build-for", "rpi3"]).refuses(&["erratum 843419 in second;"]);
}
