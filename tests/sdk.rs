//! `sdk`, in a user's folder that is no catalog.

use crate::support::{Project, Run};
use oxcart::support::files;

/// Prints how many OpenCL platforms there are, and whether it was compiled with ARMv8.1's atomics.
const PROGRAM: &str = r#"#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#ifndef __ARM_FEATURE_ATOMICS
#define __ARM_FEATURE_ATOMICS 0
#endif
int main(void) {
  cl_uint count = 0;
  clGetPlatformIDs(0, NULL, &count);
  printf("%u platforms, atomics %d\n", count, __ARM_FEATURE_ATOMICS);
}
"#;
const CMAKE: &str = "cmake_minimum_required(VERSION 3.25)\nproject(mine C)\n\
    find_package(OpenCL REQUIRED)\n\
    try_run(status compiled SOURCE_FROM_CONTENT a.c \"int main(void) { return 7; }\")\n\
    message(\"try_run gave ${status}\")\n\
    add_executable(mine mine.c)\ntarget_link_libraries(mine OpenCL::OpenCL)\n";
const MESON: &str = "project('mine', 'c')\n\
    test('mine', executable('mine', 'mine.c', dependencies: dependency('OpenCL')))\n";

#[test]
fn each_usual_way_builds_for_the_board() {
    let project = Project::tiny_with(&["sum"]).in_lasting_store();
    let folder = project.scratch("my folder");
    for (name, text) in [("mine.c", PROGRAM), ("CMakeLists.txt", CMAKE), ("meson.build", MESON)] {
        files::write_atomic(&folder.join(name), text).unwrap();
    }
    let oxcart = |args: &[&str]| {
        let catalog = ["--catalog", project.dir.to_str().unwrap()];
        Run::of(project.command(&[&catalog, args].concat()).current_dir(&folder))
    };
    let sdk = |script: &str| oxcart(&["sdk", "rpi5", "--", "sh", "-ec", script]);
    let ran = "0 platforms, atomics 1";

    oxcart(&["sdk", "rpi3", "--", "cc", "mine.c", "-lOpenCL"]).succeeds();
    oxcart(&["test-on", "rpi3", "--packages=opencl", "--", "./a.out"]).exits(0, &["atomics 0"]);
    sdk("make mine LDLIBS=\"$(pkg-config --libs OpenCL)\"; run ./mine").exits(0, &[ran]);
    sdk("cmake -B build; cmake --build build; run build/mine").exits(0, &["try_run gave 7", ran]);
    sdk("meson setup out; meson test -vC out").exits(0, &[ran]);
    sdk("cc -c -Werror mine.c; cc mine.o -lOpenCL -l:libtinysum.so.1").succeeds();

    files::write_atomic(
        &folder.join("xx.c"),
        "#include <xxhash.h>\nint main(void) { return !XXH32(0, 0, 0); }",
    )
    .unwrap();
    let compile = ["--", "cc", "xx.c", "-lxxhash"];
    oxcart(&[&["sdk", "rpi3"], &compile[..]].concat()).refuses(&["xxhash.h", "--packages"]);
    oxcart(&[&["sdk", "rpi3", "--packages=libxxhash-dev"], &compile[..]].concat()).succeeds();
}
