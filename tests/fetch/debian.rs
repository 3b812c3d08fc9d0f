//! Debian's files: pinned by `lock`, and fetched with and without apt.

use super::{FILE, add_origin, project, stored};
use crate::support::server::Server;
use crate::support::{Project, Run};

/// With no apt on the PATH: the pool over HTTP, and then the snapshot service's protocol.
#[test]
fn debian_files_come_from_the_pool_or_from_snapshots() {
    let (_, archive) = project();
    let answer = format!(
        r#"{{"fileinfo": {{"00": [{{"name": "tiny.dsc", "size": 1}}], "ab12": [{{"name": "{FILE}", "size": {}}}]}}}}"#,
        archive.len()
    );
    let pool = vec![(format!("/debian/pool/main/libt/libtiny/{FILE}"), archive.clone())];
    let snapshots = vec![
        (
            "/snapshot/mr/package/libtiny/1:1.0-1/srcfiles?fileinfo=1".to_owned(),
            answer.into_bytes(),
        ),
        ("/snapshot/file/ab12".to_owned(), archive.clone()),
    ];
    for files in [pool, snapshots, Vec::new()] {
        let ((project, _), served) = (project(), !files.is_empty());
        let server = Server::of_files(files);
        add_origin(
            &project,
            r#"debian = { package = "libtiny", version = "1:1.0-1", suite = "trixie" }"#,
        );
        let mut fetch = project.command(&["fetch", "--origins=debian,snapshot"]);
        fetch.env("PATH", "").env("OXCART_DEBIAN_MIRROR", format!("{}/debian", server.url));
        let run = Run::of(fetch.env("OXCART_SNAPSHOT", format!("{}/snapshot", server.url)));
        if served {
            run.succeeds();
            assert_eq!(stored(&project), [&archive[..]]);
        } else {
            run.refuses(&[
                "/debian/pool/main",
                "snapshot service",
                "inputs bundle",
                "`oxcart lock`",
            ]);
        }
    }
}

#[test]
fn lock_pins_a_set_and_apt_fetches_it() {
    let project = Project::new();
    let set = "[sets.one]\nsuite = \"bookworm\"\narch = \"arm64\"\npackages = [\"zlib1g\"]\nleave-out = [\"*gcc*\"]\n";
    project.write("toolchains/packages.toml", format!("compiler = \"none\"\n{set}"));
    project.run(&["fetch"]).refuses(&["`oxcart lock one`"]);
    let changes = project.run(&["lock", "--json"]).succeeds().json();
    let names: Vec<_> =
        changes["changes"].as_array().unwrap().iter().map(|change| &change["package"]).collect();
    assert_eq!(names, ["bookworm/libc6:arm64", "bookworm/zlib1g:arm64"]);
    let lock = project.read("toolchains/packages.lock");
    assert!(!lock.contains("://"), "the mirror's address is not the catalog's business");

    // One version has left the archive; the other is still fetched.
    project.edit("toolchains/packages.lock", "version = \"1:", "version = \"0:");
    project.run(&["fetch"]).refuses(&[
        "tried Debian package zlib1g:arm64=0:",
        "inputs bundle",
        "`oxcart lock`",
    ]);
    assert_eq!(stored(&project).len(), 1);
    project.write("toolchains/packages.lock", &lock);
    assert_eq!(project.run(&["fetch", "--json"]).succeeds().json()["files"], 2);

    project.edit("toolchains/packages.toml", "zlib1g", "zlib1g-mistyped");
    project.run(&["lock"]).refuses(&["set `one`", "zlib1g-mistyped"]);
    // Where no dependency is wanted, a good name does not hide a wrong one.
    project.edit("toolchains/packages.toml", "*gcc*", "*");
    project.edit("toolchains/packages.toml", "[\"zlib1g", "[\"libc6\", \"zlib1g");
    project.run(&["lock"]).refuses(&["set `one`", "zlib1g-mistyped"]);
    assert_eq!(project.read("toolchains/packages.lock"), lock);
}
