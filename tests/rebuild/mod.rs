//! A rebuild gives the bytes that a fresh store gives.

mod projects;

use crate::support::{Project, seeded, tar_header};
use oxcart::store::listing::Listing;
use oxcart::support::digest::Digest;
use projects::{KNOBS, Knob, Setting, recipe};
use proptest::prelude::RngExt;
use std::fs;

const BUILD: [&str; 3] = ["build-for", "rpi3", "--only=demo"];

/// A digest of what `demo` builds; none, if it does not.
fn outcome(project: &Project) -> Option<Digest> {
    let run = project.run(&BUILD);
    if run.code != Some(0) {
        run.refuses(&["demo 1.0"]);
        return None;
    }
    Some(Listing::of(run.stdout.trim_end().as_ref()).unwrap().digest())
}

fn log(project: &Project) -> String {
    fs::read_to_string(project.tree("demo").join("build.log")).unwrap()
}

/// Makes each edit in turn, and compares with a fresh store. Returns each build's outcome and log.
fn compare<E: std::fmt::Debug>(
    edits: &[E],
    write: impl Fn(&Project, &E),
) -> Vec<(Option<Digest>, String)> {
    let kept = Project::tiny_with(&[]);
    let step = |(count, edit)| {
        let fresh = Project::tiny_with(&[]);
        let [rebuilt, expected] = [&kept, &fresh].map(|project| {
            write(project, edit);
            outcome(project)
        });
        assert_eq!(rebuilt, expected, "after {:#?}\n{}", &edits[..=count], log(&kept));
        (rebuilt, log(&kept))
    };
    edits.iter().enumerate().map(step).collect()
}

/// Turns each knob alone, in a random order, and then a few at a time.
fn random_edits(system: &str) {
    let (mut random, mut order) = (seeded(system), KNOBS);
    order.sort_by_cached_key(|&knob| (knob == Knob::SyntaxError, random.random::<u32>()));
    let mut settings = vec![Setting::new()];
    for round in 0..KNOBS.len() + 5 {
        let mut next = settings[round].clone();
        if let Some(&knob) = order.get(round) {
            next.insert(knob, 1);
        } else {
            next.remove(&Knob::SyntaxError);
            for _ in 0..3 {
                next.insert(KNOBS[random.random_range(0..KNOBS.len())], random.random_range(0..3));
            }
        }
        settings.push(next);
    }
    let builds = compare(&settings, |project, setting| projects::write(project, system, setting));
    for (knob, pair) in order.iter().zip(builds.windows(2)) {
        assert!(pair[0].0.is_some() && pair[0].0 != pair[1].0, "{knob:?} changes nothing");
        // Emptying the build folder every time would be right too, and far too slow.
        let configured = pair[1].1.contains(&format!("$ {system}"));
        let must_not = [Knob::CompiledLine, Knob::HeaderOfACommandWithNoDepfile, Knob::SyntaxError];
        assert!(!(configured && must_not.contains(knob)), "{knob:?}: {}", pair[1].1);
    }
}

#[test]
fn random_edits_to_a_cmake_project() {
    random_edits("cmake");
}

#[test]
fn random_edits_to_a_meson_project() {
    random_edits("meson");
}

fn cmake(body: &str) -> String {
    format!("cmake_minimum_required(VERSION 3.20)\nproject(demo NONE)\n{body}\n")
}

#[test]
fn each_way_to_depend_on_a_file_is_seen() {
    let install = "install(FILES ${CMAKE_BINARY_DIR}/out DESTINATION .)";
    let command = |name: &str, script: &str, after: &str| {
        format!(
            "add_custom_command(OUTPUT {name} COMMAND sh -c \"{script}\" DEPENDS {after} VERBATIM)\n"
        )
    };
    let all = "add_custom_target(make ALL DEPENDS out)";
    let cases = [
        // Configuring asks for a size, and never opens the file.
        "file(SIZE ${CMAKE_SOURCE_DIR}/input size)\nfile(WRITE ${CMAKE_BINARY_DIR}/out ${size})".to_owned(),
        "execute_process(COMMAND stat -c %s ${CMAKE_SOURCE_DIR}/input OUTPUT_FILE ${CMAKE_BINARY_DIR}/out)".into(),
        // It is read through a link, and from another folder.
        command("out", "ln -s /oxcart/src link; cat link/../src/input >/oxcart/build/out", "") + all,
        // One command leaves a file in /tmp for the next.
        command("first", "echo kept >/tmp/note; touch first", "")
            + &command("out", "cat /tmp/note /oxcart/src/input >out || true", "first")
            + all,
        // A command would find the file of a later one.
        command("early", "(cat /oxcart/src/input; ls late) >early || true", "")
            + "add_custom_target(first DEPENDS early)\n"
            + &command("late", "touch late", "")
            + &command("out", "cp early out", "late")
            + "add_custom_target(make ALL DEPENDS out)\nadd_dependencies(make first)",
        // A command that runs every time appends, or fails on its own old folder.
        "add_custom_target(make ALL sh -c \"echo line >>out\" VERBATIM)".into(),
        "add_custom_target(make ALL sh -c \"mkdir new && touch out\" VERBATIM)".into(),
        // A command changes a file that configuring wrote.
        "file(WRITE ${CMAKE_BINARY_DIR}/out start)\n".to_owned()
            + &command("stamp", "cat /oxcart/src/input >>out; touch stamp", "")
            + "add_custom_target(make ALL DEPENDS stamp)",
        // A command makes its files under another name.
        command("made", "mkdir new; cat /oxcart/src/input >>new/a; mv new old; touch made", "")
            + &command("out", "cat old/a >out", "made")
            + all,
    ];
    for case in cases {
        let files = |input: &str| {
            [("CMakeLists.txt", cmake(&format!("{case}\n{install}"))), ("input", input.into())]
        };
        let write = |project: &Project, edit: &(&str, &str)| {
            recipe(project, "demo", "system = \"cmake\"", &files(edit.1))
        };
        let builds = compare(&[(&case[..], "1"), ("", "22")], write);
        assert!(builds.iter().all(|(outcome, _)| outcome.is_some()), "{case}: {builds:?}");
    }
}

#[test]
fn times_follow_from_the_patches_alone() {
    let body = r#"
if(NOT ${CMAKE_SOURCE_DIR}/parser IS_NEWER_THAN ${CMAKE_SOURCE_DIR}/grammar)
  install(FILES grammar DESTINATION .)
endif()
install(DIRECTORY generic/ board/ DESTINATION etc)
add_custom_target(pack ALL cmake -E tar cf ${CMAKE_BINARY_DIR}/all.tar board parser WORKING_DIRECTORY ${CMAKE_SOURCE_DIR})
install(FILES ${CMAKE_BINARY_DIR}/all.tar DESTINATION .)"#;
    let project = Project::tiny_with(&[]);
    let write = |project: &Project, &patched: &bool| {
        let files =
            [("parser", "1\n"), ("grammar", "1\n"), ("generic/conf", "1"), ("board/conf", "2")];
        recipe(
            project,
            "demo",
            "system = \"cmake\"",
            &[&files[..], &[("CMakeLists.txt", &cmake(body))]].concat(),
        );
        if patched {
            project.add_patch(
                "demo",
                "a.patch",
                "--- a/grammar\n+++ b/grammar\n@@ -1 +1 @@\n-1\n+2\n",
            );
        }
        // So that no two stores have files of the same second.
        std::thread::sleep(std::time::Duration::from_secs(1));
    };
    compare(&[false, true], write);
    for patched in [false, true] {
        write(&project, &patched);
        let output = project.output("demo");
        assert_eq!(output.join("grammar").exists(), patched);
        assert_eq!(fs::read(output.join("etc/conf")).unwrap(), b"2");
    }
}

#[test]
fn a_copy_over_another_file_goes_by_the_archive_s_times_and_the_patches() {
    let text = cmake(
        "file(COPY a/ b/ DESTINATION etc)\ninstall(FILES ${CMAKE_BINARY_DIR}/etc/conf DESTINATION .)",
    );
    for (time, unpatched) in [(5, "a\n"), (4_000_000_000, "b\n")] {
        let mut tar = tar::Builder::new(Vec::new());
        for (path, content, time) in
            [("CMakeLists.txt", &text[..], 5), ("a/conf", "a\n", 5), ("b/conf", "b\n", time)]
        {
            let mut header = tar_header(path, tar::EntryType::Regular, "", content.len() as u64);
            header.set_mtime(time);
            header.set_cksum();
            tar.append(&header, content.as_bytes()).unwrap();
        }
        let project = Project::tiny_with(&[]).with_archive(&tar.into_inner().unwrap());
        project.edit("recipes/tiny.toml", "\"none\"", "\"cmake\"");
        let installed = || fs::read_to_string(project.output("tiny").join("conf")).unwrap();
        assert_eq!(installed(), unpatched);
        project.add_patch("tiny", "a.patch", "--- a/b/conf\n+++ b/b/conf\n@@ -1 +1 @@\n-b\n+c\n");
        assert_eq!(installed(), "c\n");
    }
}

#[test]
fn an_archive_s_empty_folder_is_in_the_source() {
    let mut tar = tar::Builder::new(Vec::new());
    let text =
        cmake("if(NOT IS_DIRECTORY ${CMAKE_SOURCE_DIR}/m4)\nmessage(FATAL_ERROR none)\nendif()");
    tar.append(&tar_header("top/m4/", tar::EntryType::Directory, "", 0), std::io::empty()).unwrap();
    let header = tar_header("top/CMakeLists.txt", tar::EntryType::Regular, "", text.len() as u64);
    tar.append(&header, text.as_bytes()).unwrap();
    let project = Project::tiny_with(&[]).with_archive(&tar.into_inner().unwrap());
    project.edit("recipes/tiny.toml", "\"none\"", "\"cmake\"\ntargets = [\"all\"]");
    project.output("tiny");
    project.recipe("tiny", "1.0", &[("CMakeLists.txt", text)]);
    project.edit("recipes/tiny.toml", "\"none\"", "\"cmake\"\ntargets = [\"all\"]");
    project.run(&["build-for", "rpi3", "--only=tiny"]).refuses(&["cannot be configured"]);
}

#[test]
fn narrower_targets_leave_nothing_of_the_wider() {
    let body = "add_custom_target(one COMMAND mkdir -p kept COMMAND touch kept/one)\n\
                add_custom_target(two COMMAND mkdir -p kept COMMAND touch kept/two)";
    let write = |project: &Project, targets: &&str| {
        let build =
            format!("system = \"cmake\"\ntargets = {targets}\nkeep = {{ kept = \"build/kept\" }}");
        recipe(project, "demo", &build, &[("CMakeLists.txt", cmake(body))]);
    };
    let builds = compare(&["['one', 'two']", "['one']"], write);
    assert!(builds[1].0.is_some() && builds[0].0 != builds[1].0);
}

#[test]
fn a_new_file_compiles_only_what_would_find_it() {
    let (kept, other) = (Project::tiny_with(&[]), Project::tiny_with(&[]));
    let shared = format!("--shared-cache={}", kept.mirror.display());
    let counts = |project: &Project, knobs: &[Knob]| {
        projects::write(project, "cmake", &knobs.iter().map(|&knob| (knob, 1)).collect());
        let run = project.run(&[&BUILD[..], &["--json", &shared]].concat());
        let step = run.succeeds().json()["steps"].as_array().unwrap().last().unwrap().clone();
        ["compiled", "cached"].map(|key| step[key].as_u64().unwrap())
    };
    assert_eq!(counts(&kept, &[]), [3, 0]);
    // Another machine has no tree, and gets the old objects from the shared cache.
    assert_eq!(counts(&other, &[Knob::HeaderThatIsOnlyTestedFor]), [1, 2]);
}

#[test]
fn a_project_that_starts_ccache_itself_gets_no_stale_object() {
    let body = "enable_language(C)\nset(CMAKE_C_COMPILER_LAUNCHER /usr/bin/ccache)\n\
                add_library(f f.c)\ninstall(TARGETS f)";
    let write = |project: &Project, header: &&str| {
        let source = "#if __has_include(\"wanted.h\")\nint f;\n#endif\n".to_owned();
        let files = [("CMakeLists.txt", cmake(body)), ("f.c", source), (header, String::new())];
        recipe(project, "demo", "system = \"cmake\"", &files);
    };
    let builds = compare(&["other.h", "wanted.h"], write);
    assert!(builds[1].0.is_some() && builds[0].0 != builds[1].0);
}

#[test]
fn a_host_that_forbids_tracing_builds_afresh() {
    let [kept, traced] = [(); 2].map(|()| Project::tiny_with(&[]));
    for value in 0..2 {
        let setting = Setting::from([(Knob::HeaderEarlierOnTheIncludePath, value)]);
        [&kept, &traced].iter().for_each(|project| projects::write(project, "cmake", &setting));
        // A process that has one tracer cannot get another.
        let strace =
            ["strace", "--follow-forks", "--seccomp-bpf", "--trace=reboot", "--output=/dev/null"];
        crate::support::Run::of(&mut kept.under(&strace, &BUILD))
            .exits(0, &["does not let oxcart trace"]);
        assert_eq!(outcome(&kept), outcome(&traced));
    }
}

#[test]
fn a_header_that_becomes_a_link_is_not_its_old_copy() {
    let header = "#pragma once\nCOUNT +\n";
    let source = "#define COUNT 1\nint count =\n#include \"a.h\"\n#include \"b.h\"\n0;\n";
    let write = |project: &Project, &linked: &bool| {
        let text = cmake("enable_language(C)\nadd_library(f f.c)\ninstall(TARGETS f)");
        for (name, text) in
            [("CMakeLists.txt", &text[..]), ("f.c", source), ("a.h", header), ("b.h", header)]
        {
            project.write(&format!("demo/{name}"), text);
        }
        if linked {
            fs::remove_file(project.dir.join("demo/b.h")).unwrap();
            std::os::unix::fs::symlink("a.h", project.dir.join("demo/b.h")).unwrap();
        }
        let recipe =
            "version = '1.0'\nlicense = 'MIT'\nsource.folder = 'demo'\nbuild.system = 'cmake'";
        project.write("recipes/demo.toml", recipe);
    };
    let builds = compare(&[false, true], write);
    assert!(builds[1].0.is_some() && builds[0].0 != builds[1].0);
}

#[test]
fn an_output_is_the_same_whether_built_or_taken_from_a_shared_cache() {
    let body = "install(FILES CMakeLists.txt DESTINATION . PERMISSIONS OWNER_READ)\n\
                file(CREATE_LINK .//CMakeLists.txt ${CMAKE_BINARY_DIR}/link SYMBOLIC)\n\
                install(FILES ${CMAKE_BINARY_DIR}/link DESTINATION .)";
    let projects = [(); 2].map(|()| Project::tiny_with(&[]));
    let shared = format!("--shared-cache={}", projects[0].mirror.display());
    let [built, taken] = [(0, "Built"), (1, "Took")].map(|(index, verb)| {
        let project = &projects[index];
        recipe(project, "demo", "system = \"cmake\"", &[("CMakeLists.txt", cmake(body))]);
        project.run(&[&BUILD[..], &[&shared]].concat()).exits(0, &[verb]);
        let output = project.output("demo");
        let file = fs::metadata(output.join("CMakeLists.txt")).unwrap();
        let link = fs::read_link(output.join("link")).unwrap().into_os_string();
        (file.permissions(), file.modified().unwrap(), link)
    });
    assert_eq!(built, taken);
}
