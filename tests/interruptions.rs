//! Kills, rival runs, damage to the store and a full disk.

use crate::build::cmake_patch;
use crate::support::processes::{all_end, descendants, ends_by, has_words, kill, wait_until};
use crate::support::server::Server;
use crate::support::{Project, Run};
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::process::{Child, Stdio};

const BUILD: [&str; 3] = ["build-for", "rpi3", "--only=sum"];

/// A project whose build of `sum` waits, after compiling, until [`go`] is called.
fn waiting_project() -> Project {
    let project = Project::tiny_with(&["sum"]);
    let wait = "add_custom_target(wait ALL COMMAND sh -c \"touch waiting; until test -e /oxcart/ccache/go; do sleep 0.05; done\" DEPENDS sum shared VERBATIM)";
    project.add_patch("sum", "wait.patch", &cmake_patch(&[wait]));
    project
}

/// Starts a command whose standard error goes to the scratch file `log`.
fn start(project: &Project, args: &[&str], log: &str) -> Child {
    // A shell's background job, which these tests may be, starts with Ctrl-C ignored.
    project
        .under(&["env", "--default-signal=INT"], args)
        .stdout(Stdio::null())
        .stderr(fs::File::create(project.scratch(log)).unwrap())
        .spawn()
        .unwrap()
}

fn start_waiting(project: &Project) -> Child {
    let child = start(project, &BUILD, "first");
    let trees = || oxcart::store::children(&project.store.join("trees")).unwrap();
    wait_until("the build waits", || {
        trees().iter().any(|tree| tree.join("build/waiting").exists())
    });
    child
}

/// The compiler cache's folder is the one place where a next build leaves a stray file alone.
fn go(project: &Project) {
    fs::write(project.store.join(oxcart::build::COMPILER_CACHE).join("go"), "").unwrap();
}

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

#[test]
fn a_stopped_build_leaves_no_process_and_resumes() {
    for how in [Signal::INT, Signal::KILL] {
        let project = waiting_project();
        let mut build = start_waiting(&project);
        let family = descendants(build.id());
        assert!(family.iter().any(|(_, name)| name == "ninja"), "{family:?}");
        // One that is still a fork has oxcart's words, and holds on to its memory.
        let keepers = Vec::from_iter(family.iter().filter(|(_, name)| name == "keeper"));
        assert!(matches!(keepers[..], [(pid, _)] if has_words(*pid, "keeper ")), "{family:?}");
        signal(build.id(), how);
        ends_by(&mut build, how);
        wait_until("its processes end", || !family.iter().any(|(pid, _)| has_words(*pid, "")));

        go(&project);
        let run = project.run(&[&BUILD[..], &["--json"]].concat());
        assert!(!run.succeeds().stderr.contains("Waiting"));
        assert_eq!(run.json()["steps"][0]["compiled"], 0, "{run:?}");
        let log = fs::read_to_string(project.tree("sum").join("build.log")).unwrap();
        assert!(log.contains("Installing") && !log.contains("$ cmake"), "{log}");
        assert_eq!(fs::read_dir(project.store.join("tmp")).unwrap().count(), 0);
    }
}

#[test]
fn a_kill_ends_the_helpers_that_git_has_started() {
    let server = Server::new(|_, stream| _ = std::io::copy(stream, &mut std::io::sink()));
    let (project, url) = (Project::new(), format!("{}/silent.git", server.url));
    project.recipe("demo", "1.0", &[("a", "a")]);
    let upstream = format!("[upstream]\ngit = '{url}'\ntag = '{{version}}'\n[build]");
    project.edit("recipes/demo.toml", "[build]", &upstream);
    let mut outdated = start(&project, &["outdated", "--origins=upstream", "--timeout=10m"], "log");
    wait_until("git asks", || !server.requests().is_empty());
    kill(&mut outdated);
    all_end(&url);
}

#[test]
fn a_program_that_ends_by_itself_leaves_no_process() {
    let project = Project::new();
    project.recipe("demo", "1.0", &[("a", "a")]);
    project.edit("recipes/demo.toml", "[build]", "[upstream]\ngit = 'anywhere'\n[build]");
    let git = project.scratch("bin/git");
    let script = "#!/bin/sh\n(while /bin/sleep 1; do :; done) &\n";
    oxcart::support::files::write_script(&git, script).unwrap();
    let mut outdated = project.command(&["outdated", "--origins=upstream"]);
    let mut outdated = outdated.env("PATH", git.parent().unwrap()).spawn().unwrap();
    wait_until("it ends", || outdated.try_wait().unwrap().is_some_and(|end| end.success()));
    all_end(git.to_str().unwrap());
}

#[test]
fn a_second_build_and_clean_wait_and_name_the_first() {
    let project = waiting_project();
    let mut first = start_waiting(&project);
    let holder = format!("process {}", first.id());
    let said = |log| fs::read_to_string(project.scratch(log)).unwrap();
    let mut second = start(&project, &BUILD, "second");
    wait_until("the second build names the first", || said("second").contains(&holder));
    let mut clean = start(&project, &["clean"], "clean");
    wait_until("clean names the first", || said("clean").contains(&holder));
    go(&project);
    assert!(
        [&mut first, &mut second, &mut clean]
            .into_iter()
            .all(|child| child.wait().unwrap().success())
    );
    assert!(!said("second").contains("Building"), "{}", said("second"));
}

#[test]
fn a_killed_compiler_means_fewer_jobs() {
    let project = Project::tiny_with(&["sum"]);
    // The compiler waits on a pipe, which stays unwritten.
    let lines = [
        "execute_process(COMMAND mkfifo ${CMAKE_BINARY_DIR}/gate.txt)",
        "file(WRITE ${CMAKE_BINARY_DIR}/gate.cpp \"asm(\\\".incbin \\\\\\\"gate.txt\\\\\\\"\\\");\")",
        "add_library(gate STATIC ${CMAKE_BINARY_DIR}/gate.cpp)",
        "add_dependencies(gate sum shared)",
        "target_compile_options(gate PRIVATE -fsanitize-ignorelist=gate.txt)",
    ];
    project.add_patch("sum", "gate.patch", &cmake_patch(&lines));
    let mut build = start(&project, &[&BUILD[..], &["-j2"]].concat(), "log");
    let at_gate =
        |(pid, name): &(u32, String)| name.starts_with("clang") && has_words(*pid, "gate.cpp");
    let mut compiler = None;
    wait_until("the compiler runs", || {
        compiler = descendants(build.id()).into_iter().find(at_gate);
        compiler.is_some()
    });
    let (pid, _) = compiler.unwrap();
    let flags = || fs::read(project.tree("sum").join("build/build.ninja")).unwrap();
    let before = flags();
    signal(pid, Signal::STOP);
    oxcart::support::files::write_atomic(&project.tree("sum").join("build/gate.txt"), "").unwrap();
    signal(pid, Signal::KILL);
    let succeeded = build.wait().unwrap().success();
    let said = fs::read_to_string(project.scratch("log")).unwrap();
    assert!(
        succeeded && said.contains("a compiler was killed") && said.contains("with 1 at a time"),
        "{said}"
    );
    assert!(flags() == before);
}

#[test]
fn a_corrupt_entry_is_set_aside_and_redone() {
    let project = Project::tiny_with(&["sum"]);
    let good = project.built("sum");
    fs::write(project.output("sum").join("lib/libsum.a"), "rot").unwrap();
    let source = oxcart::store::children(&project.store.join("entries/sources")).unwrap().remove(0);
    fs::write(source.join("files/scale.cpp"), "rot").unwrap();
    project
        .run(&BUILD)
        .exits(0, &["prefix/lib/libsum.a has changed", "scale.cpp has changed", "set aside"]);
    assert_eq!(project.built("sum"), good);
}

#[test]
fn a_full_disk_leaves_no_partial_entry() {
    let project = Project::new();
    project.write("toolchains/boards/rpi3.toml", include_str!("../toolchains/boards/rpi3.toml"));
    project.recipe("big", "1.0", &[("zeroes", vec![0; 4 << 20])]);
    project.edit("recipes/big.toml", "[build]", "[build]\ndisk-mb = 0");
    fs::create_dir(&project.store).unwrap();
    let script = "\"$0\" build-for rpi3 --only big; status=$?; echo \"left: $(find \"$OXCART_CACHE\" -name 'zeroes')\"; exit $status";
    let small_disk =
        ["--size", "1048576", "--tmpfs", project.store.to_str().unwrap(), "sh", "-c", script];
    let run = Run::of(
        &mut project.under(&[&["bwrap", "--dev-bind", "/", "/"], &small_disk[..]].concat(), &[]),
    );
    run.refuses(&["No space left on device", "the disk is full", "left: \n"]);
}
