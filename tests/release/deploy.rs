//! `deploy`, against the emulated board of [`super::board`].

use super::board::Board;
use super::digests;
use crate::support::{Project, Run, tarball};
use oxcart::support::digest::Digest;
use std::fs;

/// Prints what the registered driver holds, as the ICD loader would find it. Files in the board's
/// home folder make it find no device, find a GPU, or wait.
const FINDER: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(void) {
    char path[4096], *vendors = getenv("OCL_ICD_VENDORS");
    if (!access("/mnt/no-device", F_OK)) return puts("no device"), 255;
    char *drivers = getenv("RUSTICL_ENABLE");
    if (drivers && (strcmp(drivers, "v3d") || access("/mnt/gpu", F_OK))) return puts("no GPU"), 1;
    if (!rename("/mnt/wait", "/mnt/waiting")) sleep(60);
    snprintf(path, sizeof path, "%s/oxcart-driver.icd", vendors ? vendors : "/etc/OpenCL/vendors");
    if (!fgets(path, sizeof path, fopen(path, "r"))) return 1;
    FILE *driver = fopen(strtok(path, "\n"), "r");
    return fseek(driver, 64, SEEK_SET) || puts(fgets(path, sizeof path, driver)) < 0;
}
"#;
const PREFIX: &str = "it's \"$(touch oops)\" =*";

fn project() -> Project {
    let project = Project::tiny_with(&[]);
    let cmake = "cmake_minimum_required(VERSION 3.20)\nproject(finder C)\nadd_executable(finder finder.c)\ninstall(TARGETS finder)\n";
    let files = [("finder.c", FINDER), ("CMakeLists.txt", cmake)];
    let pin = project.publish("finder.tar.gz", &tarball("finder", &files));
    let ship = "[ship.tools]\nfiles = { \"bin/finder\" = \"bin/finder\" }";
    project.write(
        "recipes/finder.toml",
        format!(
            "version = \"1\"\nlicense = \"MIT\"\n[source]\n{pin}[build]\nsystem = \"cmake\"\n{ship}"
        ),
    );
    set_driver(&project, "one");
    project
}

/// The driver names itself in the line after its header, which its check insists on. Noise makes it 300 KB.
fn set_driver(project: &Project, name: &str) {
    let noise: String =
        (0..10_000).map(|index| Digest::of(format!("{index}")).to_string()).collect();
    project.write(
        "driver/driver",
        [&super::LIBRARY, format!("driver {name}\n{noise}").as_bytes()].concat(),
    );
    let recipe = r#"version = "1"
license = "MIT"
source = { folder = "driver" }
build = { system = "none", keep = { driver = "source/driver" } }
ship.driver = { files = { driver = "driver" }, icd = "driver" }
"#;
    project.write("recipes/driver.toml", recipe);
    let finder = project.read("recipes/finder.toml");
    let check = format!(
        "[[check]]\nname = \"device\"\npart = \"driver\"\nsteps = [{{ board = [\"{{output}}/bin/finder\"], prints = [\"^driver {name}$\"] }}]\n"
    );
    project.write(
        "recipes/finder.toml",
        format!("{}\n{check}", finder.split("\n[[check]]").next().unwrap()),
    );
}

/// What the installed program prints on the board, with the drivers that are registered in `prefix`.
fn active(board: &Board, prefix: &str) -> String {
    let vendors = format!("OCL_ICD_VENDORS={prefix}/etc/OpenCL/vendors");
    let words = ["env", &vendors, "timeout", "60", &format!("{prefix}/bin/finder")];
    Run::of(&mut board.command(&words)).succeeds().stdout.trim().to_owned()
}

#[test]
fn it_switches_only_after_the_checks_pass_there_and_can_go_back() {
    let project = project();
    let board = Board::new(&project);
    // With the system's folder out of reach, the driver is registered in the prefix.
    board.write("etc/OpenCL", "");
    let args = ["rpi3", "pi@board", "--prefix", PREFIX];
    board.deploy(&project, &args).exits(0, &["1 checks passed", "OCL_ICD_VENDORS"]);
    assert_eq!(active(&board, PREFIX), "driver one");

    set_driver(&project, "two");
    let home = board.dir.join("home");
    let versions = || fs::read_dir(home.join(PREFIX).join("lib/oxcart")).unwrap().count();
    let before = versions();
    board.write("home/no-device", "");
    board.deploy(&project, &args).refuses(&["no device", "1 of 1 checks failed", "still is"]);
    fs::remove_file(home.join("no-device")).unwrap();
    assert_eq!((active(&board, PREFIX).as_str(), versions()), ("driver one", before));

    board.deploy_over(&project, &args, |sent| sent > 150_000).refuses(&["was lost", "still is"]);
    assert_eq!(active(&board, PREFIX), "driver one");
    board.write("home/wait", "");
    let locks = || {
        let held = oxcart::store::children(&home.join(PREFIX).join("lib/oxcart")).unwrap();
        held.iter().filter(|path| path.to_str().unwrap().contains("/.lock.")).count()
    };
    // The link is cut during a check, with no installer at work but the one that holds the lock.
    board
        .deploy_over(&project, &args, |_| home.join("waiting").exists() && locks() == 1)
        .refuses(&["Checking on", "was lost"]);
    assert_eq!(active(&board, PREFIX), "driver one");

    board.deploy(&project, &args).succeeds();
    assert_eq!(active(&board, PREFIX), "driver two");
    board.deploy(&project, &[&args[..], &["--rollback"]].concat()).succeeds();
    assert_eq!(active(&board, PREFIX), "driver one");
    assert!(!home.join("oops").exists());
}

#[test]
fn the_gpu_is_checked_on_request_before_the_switch() {
    let project = project();
    let board = Board::new(&project);
    board.write("etc/OpenCL", "");
    let boards = "toolchains/boards/rpi3.toml";
    let args = ["rpi3", "pi@board", "--prefix", "p", "--gpu"];
    board.deploy(&project, &args).refuses(&["no OpenCL driver for a GPU"]);
    project.edit(boards, "opencl-drivers = [", "opencl-drivers = ['v3d', ");
    board.deploy(&project, &args).refuses(&["no check for a GPU"]);
    board.deploy(&project, &args[..4]).exits(0, &["1 checks passed"]);

    set_driver(&project, "two");
    project.edit("recipes/finder.toml", "steps =", "on-gpu = true\nsteps =");
    board.deploy(&project, &args).refuses(&["the GPU did not", "v3d/device", "no GPU", "still is"]);
    assert_eq!(active(&board, "p"), "driver one");
    board.write("home/gpu", "");
    board.deploy(&project, &args).exits(0, &["2 checks passed", "RUSTICL_ENABLE=v3d,llvmpipe"]);
    assert_eq!(active(&board, "p"), "driver two");
}

#[test]
fn an_unfit_board_is_refused_before_anything_is_copied() {
    let project = project();
    let board = Board::new(&project);
    let refuses = |args: &[&str], said: &[&str]| {
        board.deploy(&project, args).refuses(said);
        assert!(
            digests(&board.dir.join("home")).is_empty() && !board.dir.join("local/lib").exists()
        );
    };
    let at_home = ["rpi3", "pi@board", "--prefix", ".local"];
    for (bits, libc, said) in [
        ("32", "2.36", "a 32-bit system"),
        ("64", "2.31", "has glibc 2.31, and the release needs glibc 2.34"),
    ] {
        board.write(
            "local/bin/getconf",
            &format!("#!/bin/sh\n[ $1 = LONG_BIT ] && echo {bits} || echo glibc {libc}\n"),
        );
        refuses(&at_home, &["nothing was copied", said]);
    }
    fs::remove_file(board.dir.join("local/bin/getconf")).unwrap();
    project.write(
        "newer.toml",
        project.read("toolchains/boards/rpi3.toml").replace("cortex-a53", "cortex-a76"),
    );
    refuses(&["newer.toml", "pi@board", "--prefix", ".local"], &["its CPU lacks", "atomics"]);
    refuses(&["rpi3", "pi@board", "--prefix", "/opt/small"], &["1.00 MiB free"]);
    refuses(&["rpi3", "pi@board", "--prefix", "/run"], &["cannot write to /run"]);
    refuses(&["rpi3", "pi@board"], &["needs sudo", "--prefix .local"]);
    refuses(&["rpi3", "nobody@board"], &["cannot log in to nobody@board"]);
    refuses(&["rpi3", "pi@board", "--prefix", ".local", "--rollback"], &["nothing is installed"]);

    // A user namespace has no real sudo; this one only notes that it was asked.
    board.write("local/bin/sudo", "#!/bin/sh\n: >/mnt/asked\nshift\nexec \"$@\"\n");
    board.deploy(&project, &["rpi3", "pi@board"]).succeeds();
    assert!(board.dir.join("home/asked").exists());
    Run::of(&mut board.command(&["/usr/local/bin/finder"])).exits(0, &["driver one"]);
}

#[test]
fn a_host_name_is_never_an_option() {
    let project = Project::new();
    for name in ["-oProxyCommand=touch oops", "pi@-V"] {
        Run::of(project.command(&["deploy", "--rollback", "--", "rpi3", name]).env("PATH", ""))
            .exits(2, &["starts with `-`"]);
    }
}
