//! A program and its own shared libraries in one part.

use crate::support::{Project, Run};
use oxcart::package::run_path::Dynamic;
use std::path::{Path, PathBuf};
use std::process::Command;

const CMAKE: &str = "cmake_minimum_required(VERSION 3.20)\nproject(p C)
add_library(inner SHARED inner.c)\nadd_library(outer SHARED outer.c)\nadd_executable(p p.c)
set_target_properties(outer PROPERTIES VERSION 1.2.3 SOVERSION 1)
target_link_libraries(outer PRIVATE inner)\ntarget_link_libraries(p outer)
install(TARGETS p outer inner)\n";
const MESON: &str = "project('p', 'c')
inner = shared_library('inner', 'inner.c', install: true)
outer = shared_library('outer', 'outer.c', link_with: inner, version: '1.2.3', install: true)
executable('p', 'p.c', link_with: outer, install: true)\n";

/// `p` needs `libouter.so.1`, which needs `libinner.so`, which goes to a folder of its own.
fn project(system: &str, more: &str) -> Project {
    let project = Project::tiny_with(&[]);
    let main = "#include <stdio.h>\nint outer(void);\n\
                int main(void) { return printf(\"%d\\n\", outer()) < 0; }\n";
    for (name, text) in [
        ("CMakeLists.txt", CMAKE),
        ("meson.build", MESON),
        ("inner.c", "int inner(void) { return 6; }\n"),
        ("outer.c", "int inner(void);\nint outer(void) { return 7 * inner(); }\n"),
        ("p.c", main),
    ] {
        project.write(&format!("p/{name}"), text);
    }
    let recipe = format!(
        "version = '1'\nlicense = 'MIT'\nsource.folder = 'p'\n[build]\nsystem = '{system}'\n{more}
[ship.mine.files]\n'bin/p' = 'bin/p'\n'lib/libouter.so.1' = 'lib/libouter.so.1'
'lib/own/libinner.so' = 'lib/libinner.so'\n"
    );
    project.write("recipes/p.toml", recipe);
    project
}

/// Makes the release, and returns the folder of its one part, unpacked.
fn unpacked(project: &Project) -> PathBuf {
    let made = project.run(&["build-for", "rpi3", "--json"]).succeeds().json();
    let (tarball, dir) = (made["files"][0]["path"].as_str().unwrap(), project.scratch("part"));
    oxcart::fetch::archive::unpack(Path::new(tarball), &dir, &|_| true).unwrap();
    dir
}

fn run_paths(part: &Path) -> [String; 3] {
    ["bin/p", "lib/libouter.so.1", "lib/own/libinner.so"]
        .map(|file| Dynamic::read(&part.join(file)).unwrap().unwrap().run_path.entries.join(":"))
}

#[test]
fn it_runs_when_installed_and_only_files_that_need_a_run_path_get_one() {
    for system in ["cmake", "meson"] {
        let project = project(system, "");
        assert_eq!(project.run(&["test-on", "rpi3", "--", "p"]).succeeds().stdout, "42\n");
        assert_eq!(run_paths(&unpacked(&project)), ["$ORIGIN/../lib", "$ORIGIN/own", ""]);
    }
}

#[test]
fn it_runs_from_the_packages_through_their_link() {
    let project = project("cmake", "");
    let made = project.run(&["dist", "rpi3", "--json"]).succeeds().json();
    let paths = made["files"].as_array().unwrap().iter().map(|file| file["path"].as_str().unwrap());
    for (extension, script) in [
        (".deb", "dpkg-deb -x \"$0\" deb"),
        (".rpm", "mkdir rpm && rpm2archive - <\"$0\" | tar -xzC rpm"),
    ] {
        let package = paths.clone().find(|path| path.ends_with(extension)).unwrap();
        Run::of(Command::new("sh").args(["-c", script, package]).current_dir(&project.dir))
            .succeeds();
        let program = format!("./{}/usr/bin/oxcart-p", &extension[1..]);
        assert_eq!(project.run(&["test-on", "rpi3", "--", &program]).succeeds().stdout, "42\n");
    }
}

#[test]
fn the_recipes_own_run_path_stays_but_for_the_current_folder() {
    let project = project("meson", "ldflags = ['-Wl,-rpath,$ORIGIN/../lib:lib:/opt/x']");
    let own = "$ORIGIN/../lib:/opt/x";
    // Its first entry led to both libraries in the build's output, and they are shipped apart.
    let moved = ["../lib/own", "own", ".."].map(|folder| format!("{own}:$ORIGIN/{folder}"));
    assert_eq!(run_paths(&unpacked(&project)), moved);
}

#[test]
fn what_the_loader_would_not_find_stops_the_release() {
    let project = project("cmake", "");
    let build = || project.run(&["build-for", "rpi3"]);
    project.edit("recipes/p.toml", "'lib/libouter.so.1' =", "'lib/libouter.so' =");
    build().refuses(&["bin/p needs libouter.so.1, and would not find lib/libouter.so: ship it"]);

    let twice = "'lib/libouter.so.1' = 'lib/libinner.so'\n'more/libouter.so.1' =";
    project.edit("recipes/p.toml", "'lib/libouter.so' =", twice);
    build().refuses(&["the part has two", "more/libouter.so.1"]);

    // Packaging leaves a file with no build id as it is, so this one gets no run path.
    let flags = "ldflags = ['-Wl,--build-id=none,-rpath,.']";
    self::project("cmake", flags).run(&["build-for", "rpi3"]).refuses(&[
        "bin/p needs libouter.so.1, and would not find lib/libouter.so.1",
        "bin/p has a run path that counts from the current folder: \".\"",
    ]);
}

/// `p` opens the library `name` as a plugin. `cmake` is added to the build file.
fn opening(name: &str, cmake: &str) -> Project {
    let project = project("cmake", "");
    let main = format!(
        "#include <dlfcn.h>\nint outer(void);\n\
         int main(void) {{ return outer() != 42 || !dlopen(\"{name}\", RTLD_NOW); }}\n"
    );
    project.write("p/p.c", main);
    project.write("p/CMakeLists.txt", format!("{CMAKE}{cmake}\n"));
    project
}

#[test]
fn a_plugin_is_found_wherever_it_is_shipped() {
    for run_path in ["${CMAKE_INSTALL_PREFIX}/lib", "$ORIGIN/../lib"] {
        let plugin = format!(
            "add_library(plugin MODULE inner.c)\ninstall(TARGETS plugin DESTINATION lib)\n\
             set_target_properties(p PROPERTIES INSTALL_RPATH \"{run_path}\")"
        );
        let project = opening("libplugin.so", &plugin);
        project.edit(
            "recipes/p.toml",
            "'bin/p' =",
            "'more/libplugin.so' = 'lib/libplugin.so'\n'bin/p' =",
        );
        project.run(&["test-on", "rpi3", "--", "p"]).succeeds();
    }
}

#[test]
fn what_is_not_linked_is_gated_too() {
    let more = r##"
file(WRITE ${CMAKE_BINARY_DIR}/wrapper "#!/bin/sh\nexec ${CMAKE_INSTALL_PREFIX}/bin/p\n")
file(WRITE ${CMAKE_BINARY_DIR}/add.c "int add(int *a) { return __atomic_fetch_add(a, 1, 5); }")
add_library(new STATIC inner.c ${CMAKE_BINARY_DIR}/add.c)
target_compile_options(new PRIVATE -march=armv8.2-a -ffunction-sections)
add_library(old STATIC inner.c)
add_custom_target(foreign ALL clang -c ${CMAKE_SOURCE_DIR}/inner.c COMMAND llvm-ar r libx86.a inner.o)
install(TARGETS new old DESTINATION more)
install(PROGRAMS ${CMAKE_BINARY_DIR}/wrapper ${CMAKE_BINARY_DIR}/libx86.a DESTINATION more)"##;
    let project = opening("libouter.so", more);
    let files = "[ship.mine]\nicd = 'more/wrapper'\n[ship.mine.files]\nmore = 'more'\n\
                 'lib/libouter.so' = 'lib/libouter.so'";
    project.edit("recipes/p.toml", "[ship.mine.files]", files);
    let run = project.run(&["build-for", "rpi3"]);
    run.refuses(&[
        "more/wrapper is the `icd`, but is not an aarch64 library",
        "more/wrapper names /oxcart/deps on line 2",
        "more/libx86.a holds inner.o, which is not an aarch64 file",
        "more/libnew.a holds add.c.o, which has instructions that this cortex-a53 lacks: `ldaddal` in add",
        "bin/p needs libouter.so.1 and also names libouter.so, a second copy",
    ]);
    assert!(!run.stderr.contains("libold.a"), "{run:?}");
}
