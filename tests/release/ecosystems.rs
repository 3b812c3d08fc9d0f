//! A real release set before each ecosystem's own tools. docs/releases.md tells how to run these.

use super::board::{self, Board};
use super::{host, text};
use crate::support::{CHECKOUT, Project, Run, lasting_store};
use oxcart::catalog::Catalog;
use oxcart::fetch::root;
use oxcart::support::files;
use std::fs;
use std::path::{Path, PathBuf};

/// The catalog in which `dist rpi3` was run.
fn catalog() -> PathBuf {
    std::env::var_os("OXCART_TEST_CATALOG").map_or(CHECKOUT.into(), PathBuf::from)
}

fn dist() -> PathBuf {
    catalog().join("target/dist")
}

fn released(extension: &str) -> Vec<String> {
    let all = oxcart::store::children(&dist()).unwrap();
    let names = all.iter().map(|path| path.file_name().unwrap().to_str().unwrap().to_owned());
    let names: Vec<_> = names.filter(|name| name.ends_with(extension)).collect();
    assert!(!names.is_empty(), "run `cargo xtask dist rpi3` first");
    names
}

#[test]
#[ignore = "needs a release"]
fn sha256sum_accepts_it() {
    host(&dist(), &["sha256sum", "--check", "--strict", "SHA256SUMS"])
        .exits(0, &[".inputs.tar: OK"]);
}

#[test]
#[ignore = "needs a release and lintian"]
fn lintian_finds_no_error_and_no_warning() {
    for deb in released(".deb") {
        host(&dist(), &["lintian", "--fail-on", "error,warning", &deb]).succeeds();
    }
}

#[test]
#[ignore = "needs a release and rpm"]
fn rpm_checks_queries_and_installs_it() {
    let root = tempfile::tempdir().unwrap();
    let rpm = |args: &[&str]| {
        host(
            &dist(),
            &[&["unshare", "--map-root-user", "rpm", "--root", text(root.path())], args].concat(),
        )
    };
    for package in released(".rpm") {
        rpm(&["-K", &package]).exits(0, &["digests OK"]);
        rpm(&["-qp", "--info", "--requires", &package])
            .exits(0, &["aarch64", "libc.so.6(GLIBC_2.17)(64bit)"]);
        rpm(&["--install", "--nodeps", "--ignorearch", &package]).succeeds();
    }
    rpm(&["--verify", "--all", "--nodeps"]).succeeds();
}

#[test]
#[ignore = "needs a release and PyPI's spdx-tools"]
fn the_spdx_validator_accepts_it() {
    host(&dist(), &["pyspdxtools", "--infile", &released(".spdx.json")[0]]).succeeds();
}

/// Installs the packages with the suite's own dpkg, in an emulated root that has Debian's drivers.
/// Those are unpacked and entered in dpkg's database; their scripts are not run.
fn check_dpkg(suite: &str) {
    let mut project = Project::new();
    project.store = lasting_store();
    let packages = r#"["dpkg", "dash", "diffutils", "coreutils", "libc-bin", "mesa-opencl-icd", "pocl-opencl-icd", "clinfo"]"#;
    let set = format!("suite = \"{suite}\"\narch = \"arm64\"\npackages = {packages}\n");
    project.write("toolchains/packages.toml", format!("compiler = \"none\"\n[sets.debian]\n{set}"));
    project.run(&["lock", "debian"]).succeeds();
    let set = Catalog::load(&project.dir).unwrap().toolchain().unwrap().root(&["debian"]).unwrap();
    let fetcher = board::fetcher();
    let temp = fetcher.store.temp_dir().unwrap();
    let dir = temp.path().join("root");
    host(temp.path(), &["cp", "-al", text(&root::assemble(&fetcher, &set).unwrap().files), "root"])
        .succeeds();

    let (database, mut status) = (dir.join("var/lib/dpkg"), String::new());
    let write = |name: &str, text: &str| files::write_atomic(&database.join(name), text).unwrap();
    for pin in &set.packages {
        let fields = host(&dir, &["dpkg-deb", "--field", text(&fetcher.file(pin).unwrap())]).stdout;
        status += &format!("Status: install ok installed\n{fields}\n");
        let owned = files::walk(&root::package(&fetcher, &set, pin).unwrap().files).unwrap();
        let arch = if fields.contains("Multi-Arch: same") { ":arm64" } else { "" };
        let list = format!("info/{}{arch}.list", pin.debian.as_ref().unwrap().package().package);
        write(
            &list,
            &String::from_iter(owned.iter().map(|(path, _)| format!("/{}\n", path.display()))),
        );
    }
    write("status", &status);
    write("info/format", "1\n");
    ["var/lib/dpkg/updates", "var/log"]
        .iter()
        .for_each(|name| fs::create_dir_all(dir.join(name)).unwrap());

    let run = |script: &str| {
        let mut command = board::emulating();
        command.args([
            "--bind",
            text(&dir),
            "/",
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--ro-bind",
            "/sys",
            "/sys",
        ]);
        Run::of(command.args([
            "--ro-bind",
            text(&dist()),
            "/mnt",
            "--setenv",
            "HOME",
            "/tmp",
            "sh",
            "-ec",
            script,
        ]))
    };
    let (platforms, before) =
        (|run: &Run| run.stdout.matches("Platform #").count(), run("clinfo --list"));
    before.exits(0, &["Portable Computing Language", "rusticl"]);
    run("dpkg --force-unsafe-io --install /mnt/*.deb; dpkg --verify oxcart-opencl-rpi3 oxcart-ispc-rpi3")
        .exits(0, &["Setting up oxcart-opencl-rpi3"]);
    let after = run("clinfo --list");
    assert_eq!(platforms(after.exits(0, &["llvmpipe"])), platforms(&before) + 1);
    run("cd /tmp; echo 'export void f(uniform float x[]) { x[programIndex] = sqrt(x[0]); }' >f.ispc; oxcart-ispc f.ispc -o f.o").succeeds();
    assert!(files::is_elf(&dir.join("tmp/f.o")).unwrap());
    run("dpkg --purge oxcart-opencl-rpi3 oxcart-ispc-rpi3").succeeds();
    assert_eq!(run("clinfo --list").stdout, before.stdout);
    assert!(!Path::new(&dir).join("usr/lib/oxcart-opencl-rpi3").exists());
}

#[test]
#[ignore = "needs a release"]
fn debian_12_installs_it_beside_mesa_and_pocl() {
    check_dpkg("bookworm");
}

#[test]
#[ignore = "needs a release"]
fn debian_13_installs_it_beside_mesa_and_pocl() {
    check_dpkg("trixie");
}

#[test]
#[ignore = "needs a release"]
fn it_deploys_to_the_emulated_board() {
    let mut project = Project::new();
    let board = Board::new(&project);
    (project.dir, project.store) = (catalog(), lasting_store());
    let args = ["rpi3", "pi@board", "--prefix", ".local", "--origins=mirror,debian"];
    board.deploy(&project, &args).exits(0, &["Passed libm", "Passed ispc", "Deployed"]);
    Run::of(&mut board.command(&["clinfo", "--list"])).exits(0, &["llvmpipe"]);
}
