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
    assert_eq!(run_paths(&unpacked(&project)), [own, &format!("{own}:$ORIGIN/own"), own]);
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
