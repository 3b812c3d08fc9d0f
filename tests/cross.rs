//! CMake projects that run the board's programs as they are built.

use crate::support::Project;

/// Keeps in `answer` the exit status of a program that tells a Cortex-A76 from a Cortex-A53.
const TRY_RUN: &str = r##"cmake_minimum_required(VERSION 3.25)
project(probe C)
try_run(status compiled SOURCE_FROM_CONTENT probe.c
  "#include <sys/auxv.h>\nint main(void) { return getauxval(AT_HWCAP) & HWCAP_ATOMICS ? 76 : 53; }")
file(WRITE ${PROJECT_BINARY_DIR}/answer ${status})
install(FILES ${PROJECT_BINARY_DIR}/answer DESTINATION .)
"##;

#[test]
fn try_run_runs_on_the_cpu_that_the_recipe_is_built_for() {
    let project = Project::tiny_with(&[]);
    project.write("probe/CMakeLists.txt", TRY_RUN);
    let build = |keys: &str| {
        let start =
            "version = '1'\nlicense = 'MIT'\nsource.folder = 'probe'\nbuild.system = 'cmake'";
        project.write("recipes/probe.toml", format!("{start}\n{keys}"));
        project.run(&["build-for", "rpi5", "--only", "probe"])
    };
    for (keys, answer) in [("", "53"), ("build.machine = 'board'", "76")] {
        let output = build(keys).succeeds().stdout.trim_end().to_owned();
        assert_eq!(std::fs::read_to_string(output + "/answer").unwrap(), answer, "{keys}");
    }
    build("build.emulator = false").refuses(&["try_run() invoked in cross-compiling mode"]);
}
