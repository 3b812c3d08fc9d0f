//! `install.sh`, run by the host's shell with nothing on the PATH but coreutils.

use super::{digests, greet, host, make, plain, text, unpack};
use crate::support::processes::kill;
use crate::support::{Project, Run};
use oxcart::support::files;
use std::fs;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

const COREUTILS: &str = "basename cat chmod cp cut dirname id ln mkdir mkfifo mktemp mv readlink realpath rm rmdir \
     sha256sum sort sync tr uniq";
const PREFIX: &str = "/opt/it's \"$here\" *";

/// A project with a release, and a folder that stands for the board's file system.
struct Board {
    project: Project,
    root: PathBuf,
}

impl Board {
    fn new() -> Self {
        let project = plain();
        make(&project, "build-for");
        let root = project.scratch("root");
        files::write_atomic(&root.join("lib/ld-linux-aarch64.so.1"), "").unwrap();
        fs::create_dir(project.scratch("path")).unwrap();
        for name in COREUTILS.split(' ') {
            std::os::unix::fs::symlink(
                which::which(name).unwrap(),
                project.scratch("path").join(name),
            )
            .unwrap();
        }
        Self { project, root }
    }

    fn run(&self, folder: &Path, args: &[&str]) -> Run {
        Run::of(self.command(&["/bin/sh"], folder, args).env("PATH", self.project.scratch("path")))
    }

    /// Starts the installer with the host's whole PATH.
    fn start(&self, shell: &[&str], folder: &Path, args: &[&str]) -> Child {
        let mut command = self.command(shell, folder, args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn command(&self, shell: &[&str], folder: &Path, args: &[&str]) -> Command {
        let mut command = Command::new(shell[0]);
        command.args(&shell[1..]);
        command.arg(folder.join("install.sh")).args([
            "--root",
            text(&self.root),
            "--prefix",
            PREFIX,
        ]);
        command.args(args);
        command
    }

    fn path(&self, on_board: &str) -> PathBuf {
        self.root.join(on_board.trim_start_matches('/'))
    }

    /// What the program in the prefix prints.
    fn greeting(&self) -> String {
        let program = fs::read_link(self.path(PREFIX).join("bin/greet")).unwrap();
        host(&self.root, &[text(&self.path(text(&program)))]).succeeds().stdout.trim().to_owned()
    }

    fn next(&self, greeting: &str) -> PathBuf {
        greet(&self.project, greeting);
        make(&self.project, "build-for");
        unpack(&self.project, "tools")
    }
}

#[test]
fn it_installs_registers_and_leaves_no_file_behind() {
    let board = Board::new();
    let before = digests(&board.root);
    let parts = ["driver", "tools"].map(|part| unpack(&board.project, part));
    for part in parts.iter().chain(&parts) {
        board.run(part, &[]).exits(0, &["is active"]);
    }
    assert_eq!(board.greeting(), "one");
    let driver = fs::read_to_string(board.path("/etc/OpenCL/vendors/oxcart-driver.icd")).unwrap();
    assert_eq!(fs::read(board.path(driver.trim_end())).unwrap(), super::LIBRARY);
    // The installed copy knows its own prefix.
    let installed = board.path(PREFIX).join("lib/oxcart/current/driver/install.sh");
    host(&board.root, &["sh", text(&installed), "--root", ".", "--uninstall"])
        .exits(0, &["driver is removed"]);
    assert_eq!(board.greeting(), "one");
    board.run(&parts[1], &["--uninstall"]).succeeds();
    assert_eq!(digests(&board.root), before);
    board.run(&parts[1], &["--uninstall"]).refuses(&["not installed"]);
}

#[test]
fn it_keeps_the_version_before_and_no_older_one() {
    let board = Board::new();
    let first = unpack(&board.project, "tools");
    board.run(&first, &[]).succeeds();
    board.run(&first, &["--rollback"]).refuses(&["no earlier version"]);
    let second = board.next("two");
    board.run(&second, &["--stage"]).succeeds();
    assert_eq!(board.greeting(), "one");
    board.run(&second, &[]).succeeds();
    board.run(&board.next("three"), &[]).succeeds();
    assert_eq!(board.greeting(), "three");
    board.run(&first, &["--rollback"]).succeeds();
    assert_eq!(board.greeting(), "two");
    let kept = |folder: &Path| {
        board.path(PREFIX).join("lib/oxcart").join(folder.file_name().unwrap()).exists()
    };
    assert!(kept(&second) && !kept(&first));
}

#[test]
fn installers_at_once_each_do_their_whole_job() {
    let board = Board::new();
    let version = |greeting| [board.next(greeting), unpack(&board.project, "driver")];
    let (one, two) = (version("one"), version("two"));
    let active = |part| {
        let link = fs::read_link(board.path(PREFIX).join("lib/oxcart/current").join(part));
        link.ok().map(|target| target.file_name().unwrap().to_owned())
    };
    let at_once = |runs: &[(&PathBuf, &[&str])]| {
        let started = runs.iter().map(|(folder, args)| board.start(&["sh"], folder, args));
        for installer in started.collect::<Vec<_>>() {
            Run::from(installer.wait_with_output().unwrap()).succeeds();
        }
        ["tools", "driver"].map(active)
    };
    let name = |folder: &PathBuf| folder.file_name().map(ToOwned::to_owned);
    for _ in 0..3 {
        for [tools, driver] in [&one, &two] {
            let installs = [(tools, &[][..]), (driver, &[])].repeat(2);
            assert_eq!(at_once(&installs), [name(tools), name(driver)]);
        }
        let [tools, driver] = &two;
        let undone = at_once(&[(tools, &["--rollback"]), (driver, &["--uninstall"])]);
        assert_eq!((undone, board.greeting()), ([name(&one[0]), None], "one".to_owned()));
        assert_eq!(at_once(&[(tools, &["--uninstall"]), (driver, &[])]), [None, name(driver)]);
    }
}

#[test]
fn an_installer_waits_for_the_lock_until_its_holder_is_killed() {
    let board = Board::new();
    let tools = unpack(&board.project, "tools");
    let first_line = |from: &mut dyn std::io::Read| BufReader::new(from).lines().next().unwrap();
    for shell in [&["sh"][..], &["bash", "--posix"], &["busybox", "sh"]] {
        let mut holder = board.start(shell, &tools, &["--hold"]);
        assert!(first_line(holder.stdout.as_mut().unwrap()).unwrap().starts_with("OXCART_LOCK="));
        let mut waiter = board.start(shell, &tools, &[]);
        assert!(first_line(waiter.stderr.as_mut().unwrap()).unwrap().starts_with("waiting"));
        assert!(!board.path(PREFIX).join("lib/oxcart/current").exists());
        kill(&mut holder);
        Run::from(waiter.wait_with_output().unwrap()).exits(0, &["is active"]);
        board.run(&tools, &["--uninstall"]).succeeds();
        assert!(!board.path(PREFIX).join("lib/oxcart").exists());
    }
}

#[test]
fn it_names_what_is_changed_missing_or_extra_and_installs_nothing() {
    let board = Board::new();
    let tools = unpack(&board.project, "tools");
    board.run(&tools, &["--verify"]).succeeds();
    fs::write(tools.join("bin/greet"), "changed").unwrap();
    fs::write(tools.join("bin/.more"), "").unwrap();
    fs::write(tools.join("install.sh\nmanifest.toml"), "").unwrap();
    fs::remove_file(tools.join("licenses/plain/COPYING")).unwrap();
    board.run(&tools, &[]).refuses(&[
        "changed: bin/greet",
        "extra: bin/.more",
        "extra: install.sh?manifest.toml",
        "missing: licenses/plain/COPYING",
    ]);
    assert!(!board.path("/opt").exists());
}

#[test]
fn it_refuses_a_32_bit_system_and_replaces_no_one_elses_file() {
    let board = Board::new();
    let theirs = board.path(PREFIX).join("bin/greet");
    files::write_atomic(&theirs, "theirs").unwrap();
    let tools = unpack(&board.project, "tools");
    board.run(&tools, &[]).refuses(&["bin/greet is there already"]);
    assert_eq!(fs::read_to_string(theirs).unwrap(), "theirs");
    files::remove(&board.path("/lib")).unwrap();
    let driver = unpack(&board.project, "driver");
    board.run(&driver, &[]).refuses(&["64-bit"]);
    board.run(&driver, &["--force"]).succeeds();
    board.run(&driver, &["--prefix"]).exits(2, &["needs a folder"]);
}

#[test]
fn without_root_it_installs_at_home_and_says_how_programs_find_the_driver() {
    let board = Board::new();
    let (home, script) = (text(&board.root), unpack(&board.project, "driver").join("install.sh"));
    let sandbox = [
        "bwrap",
        "--unshare-user",
        "--uid",
        "1234",
        "--ro-bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--bind",
        home,
        home,
    ];
    let vendors = format!("{home}/.local/etc/OpenCL/vendors");
    host(
        &board.root,
        &[&sandbox[..], &["--setenv", "HOME", home, "sh", text(&script), "--force"]].concat(),
    )
    .exits(0, &[&format!("OCL_ICD_VENDORS is set to {vendors}")]);
    let driver = fs::read_to_string(format!("{vendors}/oxcart-driver.icd")).unwrap();
    assert_eq!(fs::read(driver.trim_end()).unwrap(), super::LIBRARY);
}

#[test]
fn a_prefix_is_known_by_any_spelling_and_keeps_its_driver_from_another() {
    let board = Board::new();
    let parts = ["driver", "tools"].map(|part| unpack(&board.project, part));
    fs::create_dir(board.path("real")).unwrap();
    std::os::unix::fs::symlink("real", board.path("link")).unwrap();
    let before = digests(&board.path("real"));
    let vendors = "--vendors=/real/vendors";
    for part in &parts {
        board.run(part, &["--prefix=/link", vendors]).succeeds();
    }
    board.run(&parts[0], &["--prefix=/other", vendors]).refuses(&["the driver in /link"]);
    for part in &parts {
        board.run(part, &["--prefix=/real", "--uninstall"]).succeeds();
    }
    assert_eq!(files::walk(&board.path("real")).unwrap().len(), before.len());
}
