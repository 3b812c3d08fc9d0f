//! A shared cache on Debian's Redis, and workers, all on loopback.

use crate::build::cmake_patch;
use crate::support::processes::wait_until;
use crate::support::server::Server;
use crate::support::{Project, Run};
use oxcart::support::{files, process};
use serde_json::Value;
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

const BUILD: [&str; 4] = ["build-for", "rpi3", "--only=sum", "--json"];
const PASSWORD: &str = "pa$$w0rd";

/// A server that is killed when this is dropped.
struct Daemon {
    child: Child,
    address: String,
}

impl Daemon {
    fn start(command: impl FnOnce(u16) -> Command) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = process::tied(command(address.port()));
        let mut child = command.stdout(Stdio::null()).spawn().expect("redis-server is installed");
        wait_until("the server listens", || {
            assert_eq!(child.try_wait().unwrap(), None);
            TcpStream::connect(address).is_ok()
        });
        Self { child, address: address.to_string() }
    }

    /// It logs to the scratch file `name`.
    fn worker(project: &Project, name: &str) -> Self {
        Self::start(|port| {
            let mut command =
                project.command(&["worker", "-j2", &format!("--listen=127.0.0.1:{port}")]);
            command.stderr(fs::File::create(project.scratch(name)).unwrap());
            command
        })
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

/// How many files the one step compiled, sent to workers and took from the cache.
fn counts(run: &Run) -> [u64; 3] {
    let step: &Value = &run.succeeds().json()["steps"][0];
    ["compiled", "sent", "cached"].map(|key| step[key].as_u64().unwrap())
}

#[test]
fn a_shared_cache_gives_steps_and_compiles_and_keeps_its_password() {
    let [first, second] = [(); 2].map(|()| Project::tiny_with(&["sum"]));
    let redis = Daemon::start(|port| {
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
        command.args(["--requirepass", PASSWORD]).current_dir(&first.mirror);
        command
    });
    let build = |project: &Project, password: &str| {
        let url = format!("redis://{password}@{}|connect-timeout=9000", redis.address);
        let run = Run::of(project.command(&BUILD).env("OXCART_SHARED_CACHE", url));
        assert!(!format!("{run:?}").contains(password), "{run:?}");
        run
    };
    let record =
        r#"add_custom_target(record ALL COMMAND sh -c "env; cat /proc/*/cmdline; true" VERBATIM)"#;
    [&first, &second]
        .iter()
        .for_each(|project| project.add_patch("sum", "record.patch", &cmake_patch(&[record])));
    let [compiled, _, cached] = counts(&build(&first, PASSWORD));
    assert!(compiled >= 2);

    build(&second, PASSWORD).exits(0, &["Took sum 1.0 from the shared cache"]);
    assert!(!second.store.join("trees").exists() && !second.store.join("entries/sources").exists());
    assert_eq!(second.built("sum"), first.built("sum"));

    // Another step, with the same compiles.
    second.edit("patches/sum/1.0/record.patch", "true", ":");
    assert_eq!(counts(&build(&second, PASSWORD)), [0, 0, compiled + cached]);
    assert_eq!(second.built("sum"), first.built("sum"));

    second.edit("patches/sum/1.0/0001-add.patch", "a + b", "b + a");
    build(&second, "not-the-password").exits(0, &["warning: the shared cache refused"]);
    for (path, _) in files::walk(&first.store).unwrap().iter().filter(|(_, file)| file.is_file()) {
        let content = fs::read(first.store.join(path)).unwrap();
        assert!(!String::from_utf8_lossy(&content).contains("w0rd"), "{path:?}");
    }
}

#[test]
fn a_build_reaches_the_cache_and_the_workers_and_nothing_else() {
    let not_found = |_: &_, stream: &mut TcpStream| {
        _ = stream.write_all(b"HTTP/1.1 404 No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
    };
    let (cache, stranger) = (Server::new(not_found), Server::new(not_found));
    let project = Project::tiny_with(&["sum"]);
    // Upstream's script downloads a file, and installs it with its own variables.
    let script = format!(
        r#"file(WRITE ${{CMAKE_BINARY_DIR}}/get.cmake "file(DOWNLOAD {} got STATUS status)\nfile(WRITE seen \"\${{status}}\")")"#,
        stranger.url
    );
    let lines = [
        &script,
        r#"add_custom_target(get ALL COMMAND cmake -P get.cmake COMMAND sh -c "env >>seen" VERBATIM)"#,
        "install(FILES ${CMAKE_BINARY_DIR}/seen DESTINATION .)",
    ];
    project.add_patch("sum", "get.patch", &cmake_patch(&lines));
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (url, workers) = (format!("--shared-cache={}", cache.url), format!("--workers={closed}"));
    let named = url.replace("127.0.0.1", "*") + "|shards=localhost,localhost";
    let folder = format!("--shared-cache={}", project.mirror.display());
    let cases: [(&[&str], bool, &str); 7] = [
        (&[], false, ""),
        (&[&folder], false, ""),
        (&[&url, &workers, "--offline"], false, ""),
        (&[&url], true, ""),
        (&[&named], true, ""),
        (&[&format!("--shared-cache=redis://{closed}")], false, "warning: the shared cache"),
        (&[&workers], false, "warning: sum 1.0: a worker was lost"),
    ];
    let mut seen = BTreeSet::new();
    for (index, (options, asks, said)) in cases.into_iter().enumerate() {
        project.edit("patches/sum/1.0/0001-add.patch", "a + b", &format!("a + b + {index}"));
        let before = cache.requests().len();
        project.run(&[&BUILD, options].concat()).exits(0, &[said]);
        // More than the two requests for the whole step.
        assert_eq!(cache.requests().len() > before + 4, asks, "{options:?}");
        seen.insert(fs::read_to_string(project.output("sum").join("seen")).unwrap());
    }
    assert!(stranger.requests().is_empty());
    assert!(seen.len() == 1 && seen.iter().all(|text| text.contains("connect")), "{seen:#?}");
}

#[test]
fn workers_give_the_same_bytes_though_one_is_lost() {
    // With debug data and a precompiled header, preprocessed text would give other bytes.
    let lines = [
        r##"file(WRITE ${CMAKE_BINARY_DIR}/all.h "#include <utility>\n#define TWICE(x) ((x) + (x))\n")"##,
        "foreach(stage early late)",
        "  foreach(n RANGE 3)",
        r#"    file(WRITE "${CMAKE_BINARY_DIR}/${stage} ${n}.cpp" "int ${stage}${n}(int a) { return TWICE(std::exchange(a, ${n})); }")"#,
        r#"    list(APPEND ${stage} "${CMAKE_BINARY_DIR}/${stage} ${n}.cpp")"#,
        "  endforeach()",
        "  add_library(${stage} STATIC ${${stage}})",
        "  target_compile_options(${stage} PRIVATE -g)",
        "  target_precompile_headers(${stage} PRIVATE ${CMAKE_BINARY_DIR}/all.h)",
        "  install(TARGETS ${stage})",
        "endforeach()",
        r#"add_custom_target(wait COMMAND sh -c "touch waiting; until test -e go; do sleep 0.05; done" DEPENDS early sum shared VERBATIM)"#,
        "add_dependencies(late wait)",
    ];
    let build = |options: &[&str], midway: &mut dyn FnMut()| {
        let project = Project::tiny_with(&["sum"]);
        project.add_patch("sum", "more.patch", &cmake_patch(&lines));
        let mut command = project.command(&[&BUILD, options].concat());
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let trees = || oxcart::store::children(&project.store.join("trees")).unwrap();
        wait_until("the build waits", || {
            child.try_wait().unwrap().is_some()
                || trees().iter().any(|tree| tree.join("build/waiting").exists())
        });
        midway();
        fs::write(project.tree("sum").join("build/go"), "").unwrap();
        let run = Run::from(child.wait_with_output().unwrap());
        (counts(&run), run.stderr, project.built("sum"))
    };
    let home = Project::tiny_catalog().in_lasting_store();
    let (lost, kept) = (Daemon::worker(&home, "lost"), Daemon::worker(&home, "kept"));
    let workers = format!("--workers={}/2,{}/2", lost.address, kept.address);
    let done = |log| fs::read_to_string(home.scratch(log)).unwrap().matches("COMPILE_OK").count();
    let (mut lost, mut kept_before) = (Some(lost), 0);
    let ([_, sent, _], said, spread) = build(&["-j1", &workers], &mut || {
        wait_until("the first worker has logged a compile", || done("lost") > 0);
        kept_before = done("kept");
        let address = lost.take().unwrap().address.clone();
        wait_until("it is gone", || TcpStream::connect(&address).is_err());
    });
    assert!(said.contains("a worker was lost"), "{said}");
    assert!(sent >= 8 && done("kept") >= kept_before + 2, "{sent} sent; {said}");
    assert_eq!(spread, build(&[], &mut || ()).2);
}

#[test]
fn what_a_worker_would_do_differently_is_compiled_here() {
    let lines = [
        r##"file(WRITE ${CMAKE_BINARY_DIR}/a.h "#pragma once\n1 +\n")"##,
        "file(CREATE_LINK a.h ${CMAKE_BINARY_DIR}/b.h SYMBOLIC)",
        r##"file(WRITE ${CMAKE_BINARY_DIR}/once.cpp "int n =\n#include \"a.h\"\n#include \"b.h\"\n0;")"##,
        "add_library(once STATIC ${CMAKE_BINARY_DIR}/once.cpp)",
        "target_compile_options(sum PRIVATE -foptimization-record-file=record.yaml)",
        "install(TARGETS once)",
        "install(CODE \"file(SIZE record.yaml size)\")",
    ];
    let home = Project::tiny_catalog().in_lasting_store();
    let worker = Daemon::worker(&home, "log");
    let workers = format!("--workers={}/16", worker.address);
    let [spread, local] = [&["-j1", &workers][..], &[]].map(|options| {
        let project = Project::tiny_with(&["sum"]);
        project.add_patch("sum", "more.patch", &cmake_patch(&lines));
        (counts(&project.run(&[&BUILD, options].concat()))[1], project.built("sum"))
    });
    // Only the two files of the shared library.
    assert_eq!(spread, (2, local.1));
}

#[test]
fn a_worker_with_another_toolchain_compiles_nothing() {
    let home = Project::tiny_catalog().in_lasting_store();
    home.edit(
        "toolchains/packages.toml",
        "[sets.base.links]",
        "[sets.base.links]\n\"usr/bin/cc\" = \"clang\"",
    );
    let worker = Daemon::worker(&home, "log");
    let run =
        Project::tiny_with(&["sum"]).run(&[&BUILD[..], &["--workers", &worker.address]].concat());
    assert_eq!(counts(run.exits(0, &["another oxcart or toolchain"]))[1], 0);
}

#[test]
fn wrong_settings_are_refused() {
    let project = Project::tiny_with(&["sum"]);
    let cases = [
        (
            "--shared-cache=redis://secret@127.0.0.1:1",
            1,
            "put the shared cache's URL in OXCART_SHARED_CACHE",
        ),
        ("--shared-cache=https://secret@127.0.0.1:1", 1, "over `https`"),
        ("--shared-cache=http://127.0.0.1:1\nprefix_command = secret", 1, "white space"),
        ("--shared-cache=secret@nowhere", 1, "nor a folder that exists"),
        ("--workers=@127.0.0.1", 2, "write HOST[:PORT][/JOBS]"),
        ("--workers=127.0.0.1/0", 2, "write HOST[:PORT][/JOBS]"),
    ];
    for (option, code, text) in cases {
        let run = project.run(&["build-for", "rpi3", option]);
        assert!(!format!("{:?}", run.exits(code, &[text])).contains("secret"), "{run:?}");
    }
    project.run(&["worker", "--listen=0.0.0.0:3632"]).refuses(&["could run code", "--allow"]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let listen = format!("--listen={}", taken.local_addr().unwrap());
    Project::tiny_catalog()
        .in_lasting_store()
        .run(&["worker", &listen])
        .refuses(&["Address already in use"]);
}
