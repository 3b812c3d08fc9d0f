//! What the host lacks is named, and what it has does not leak into a build.

use crate::build::cmake_patch;
use crate::support::server::Server;
use crate::support::{Project, Run};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

#[test]
fn doctor_and_the_build_name_what_is_lacking() {
    let project = Project::tiny_with(&["sum"]);
    project.run(&["doctor"]).exits(0, &["ok  sandbox", "ok  disk"]);
    let no_namespaces = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns"];
    for command in [&["doctor"][..], &["build-for", "rpi3"]] {
        Run::of(&mut project.under(&["setarch", "i686"], command))
            .refuses(&["it is i686", "x86-64"]);
        Run::of(&mut project.under(&no_namespaces, command))
            .refuses(&["cannot use user namespaces"]);
        let bare = Project::tiny_catalog();
        Run::of(bare.command(command).arg("--offline").env("PATH", ""))
            .refuses(&["apt-get install bubblewrap", "apt-get install git"]);
    }
    project.edit("recipes/sum.toml", "[build]", "[build]\ndisk-mb = 1000000000");
    project.run(&["build-for", "rpi3"]).refuses(&["the build needs about", "OXCART_CACHE"]);
    assert!(!project.store.join("trees").exists());
}

#[test]
fn an_odd_host_without_git_or_bubblewrap_gives_the_same_bytes() {
    let recipes = ["sum", "rusty"];
    let (usual, mut project) = (Project::tiny_with(&recipes), Project::tiny_with(&recipes));
    let moved = ["it's a größer store", "a $catalog"].map(|name| project.scratch(name));
    fs::rename(&project.store, &moved[0]).unwrap();
    fs::rename(&project.dir, &moved[1]).unwrap();
    [project.store, project.dir] = moved;
    let mut build = project.under(
        &["/bin/sh", "-c", "umask 077; exec \"$0\" \"$@\""],
        &["build-for", "rpi3", "--offline"],
    );
    let strays = [
        ("CC", "false"),
        ("CFLAGS", "-DSUM_SCALE=9 -m32"),
        ("CXXFLAGS", "-DSUM_SCALE=9"),
        ("RUSTFLAGS", "-Copt-level=0 -Cdebug-assertions"),
        ("TZ", "Asia/Kolkata"),
        ("LC_ALL", "tr_TR"),
        ("PATH", ""),
    ];
    Run::of(build.envs(strays)).succeeds();
    usual.run(&["build-for", "rpi3"]).succeeds();
    assert_eq!(project.read("target/dist/SHA256SUMS"), usual.read("target/dist/SHA256SUMS"));
}

#[test]
fn a_build_sees_no_home_no_other_folder_and_no_network() {
    let project = Project::tiny_with(&["sum"]);
    let (home, server) =
        (project.scratch("home"), Server::of_files(vec![("/file".to_owned(), b"served".to_vec())]));
    oxcart::support::files::write_atomic(&home.join("private"), "private").unwrap();
    let (home_text, url) = (home.to_str().unwrap(), &server.url);
    let lines = [
        &format!(
            "execute_process(COMMAND cat {home_text}/private $ENV{{HOME}}/private OUTPUT_VARIABLE read)"
        ),
        &format!(
            "execute_process(COMMAND touch {home_text}/written /usr/written /sysroot/written ${{CMAKE_SOURCE_DIR}}/written ERROR_VARIABLE refused)"
        ),
        &format!("file(DOWNLOAD {url}/file ${{CMAKE_BINARY_DIR}}/downloaded STATUS status)"),
        "file(WRITE ${CMAKE_BINARY_DIR}/report \"read: ${read}\\n${refused}download: ${status}\")",
        "install(FILES ${CMAKE_BINARY_DIR}/report DESTINATION .)",
    ];
    project.add_patch("sum", "probe.patch", &cmake_patch(&lines));
    Run::of(project.command(&["build-for", "rpi3", "--only=sum"]).env("HOME", &home)).succeeds();
    let report = fs::read_to_string(project.output("sum").join("report")).unwrap();
    assert!(report.starts_with("read: \n"), "{report}");
    assert_eq!(report.matches("cannot touch").count(), 4, "{report}");
    // curl's code for a connection that could not be made.
    assert!(report.contains("download: 7;"), "{report}");
    assert!(server.requests().is_empty() && !home.join("written").exists());
}

#[test]
fn a_link_out_of_the_output_is_refused() {
    let project = Project::tiny_with(&["sum"]);
    let link = format!(
        "file(CREATE_LINK {} ${{CMAKE_BINARY_DIR}}/link SYMBOLIC)",
        project.mirror.display()
    );
    project.add_patch(
        "sum",
        "link.patch",
        &cmake_patch(&[&link, "install(FILES ${CMAKE_BINARY_DIR}/link DESTINATION .)"]),
    );
    project.run(&["build-for", "rpi3"]).refuses(&["\"link\" as a link that leaves its prefix"]);
}

#[test]
fn an_empty_variable_is_no_setting() {
    let project = crate::release::plain();
    let empty = ["OXCART_WORKERS", "OXCART_JOBS", "OXCART_TIMEOUT"].map(|name| (name, ""));
    Run::of(project.command(&["build-for", "rpi3"]).envs(empty)).succeeds();
}

#[test]
fn a_folder_may_have_a_name_that_is_not_utf_8() {
    let mut project = crate::release::plain();
    let moved = project.scratch("").join(OsStr::from_bytes(b"gr\xf6\xdfer"));
    fs::rename(&project.dir, &moved).unwrap();
    (project.store, project.dir) = (moved.join("store"), moved);
    project.run(&["build-for", "rpi3", "--only=plain", "--timings", "--json"]).succeeds();
}

#[test]
fn a_path_that_cannot_be_written_gets_a_hint() {
    let project = Project::new();
    project.write("file", "");
    project.run(&["man", "--out", "file/man"]).refuses(&["file/man", "check that path"]);
}
