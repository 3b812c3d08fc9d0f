//! Downloads survive bad servers, and archives cannot write where they should not.

use crate::support::server::{Request, Server, respond};
use crate::support::{Project, Run, tarball};
use oxcart::support::digest::Digest;
use std::fs;
use std::io::Write;
use std::net::TcpStream;

const RECIPE: &str = "recipes/tiny.toml";
const FILE: &str = "tiny-1.0.tar.gz";

/// A project whose one download is on no mirror, and that download's bytes.
fn project() -> (Project, Vec<u8>) {
    let project = Project::new();
    project.recipe("tiny", "1.0", &[("a.c", "int a;\n")]);
    let archive = fs::read(project.mirror.join(FILE)).unwrap();
    fs::remove_file(project.mirror.join(FILE)).unwrap();
    (project, archive)
}

fn add_origin(project: &Project, line: &str) {
    project.edit(RECIPE, "[source]\n", &format!("[source]\n{line}\n"));
}

fn stored(project: &Project) -> Vec<Vec<u8>> {
    let downloads = oxcart::store::children(&project.store.join("downloads")).unwrap();
    downloads.iter().map(|path| fs::read(path).unwrap()).collect()
}

type Behaviour = fn(&Request, &mut TcpStream, &[u8]);

/// Fetches from a server that behaves so, and returns the requests that it saw.
fn fetch_from(behaviour: Behaviour, check: impl Fn(&Run, &Project, &[u8])) -> Vec<Request> {
    let (project, archive) = project();
    let body = archive.clone();
    let server = Server::new(move |request, stream| behaviour(request, stream, &body));
    add_origin(&project, &format!("url = \"{}/tiny-{{version}}.tar.gz\"", server.url));
    check(&project.run(&["fetch", "--timeout=300ms"]), &project, &archive);
    server.requests()
}

#[test]
fn passing_faults_are_retried() {
    let cases: [(Behaviour, &[Option<usize>]); 4] = [
        // Cut short, then resumed.
        (
            |request, stream, body| match request.from {
                None => respond(stream, "200 OK", body.len(), &body[..40]),
                Some(from) => {
                    respond(stream, "206 Partial Content", body.len() - from, &body[from..])
                }
            },
            &[None, Some(40)],
        ),
        // Cut short, and the server ignores the range.
        (
            |request, stream, body| {
                respond(
                    stream,
                    "200 OK",
                    body.len(),
                    if request.index == 0 { &body[..40] } else { body },
                );
            },
            &[None, Some(40)],
        ),
        (
            |request, stream, body| match request.index {
                0 => respond(stream, "503 Service Unavailable", 0, b""),
                1 => respond(stream, "429 Too Many Requests", 0, b""),
                _ => respond(stream, "200 OK", body.len(), body),
            },
            &[None, None, None],
        ),
        // Stalls once.
        (
            |request, stream, body| {
                respond(
                    stream,
                    "200 OK",
                    body.len(),
                    if request.index == 0 { &body[..40] } else { body },
                );
                std::thread::sleep(std::time::Duration::from_secs(30));
            },
            &[None, Some(40)],
        ),
    ];
    for (behaviour, ranges) in cases {
        let requests = fetch_from(behaviour, |run, project, archive| {
            run.succeeds();
            assert_eq!(stored(project), [archive]);
        });
        // A busy machine may time out once more.
        assert_eq!(
            &requests.iter().map(|request| request.from).collect::<Vec<_>>()[..ranges.len()],
            ranges
        );
    }
}

#[test]
fn lasting_faults_store_nothing() {
    let cases: [(Behaviour, &str); 4] = [
        (|_, stream, _| respond(stream, "200 OK", 6, b"<html>"), "does not match its checksum"),
        (|_, stream, _| respond(stream, "404 Not Found", 0, b""), "404 Not Found"),
        (|_, stream, _| respond(stream, "500 Internal Server Error", 0, b""), "(4 attempts)"),
        (
            |_, stream, _| {
                respond(stream, "200 OK", usize::MAX / 4, b"");
                (0..10_000).take_while(|_| stream.write_all(&[0; 4096]).is_ok()).for_each(drop);
            },
            "sends more than",
        ),
    ];
    for (behaviour, cause) in cases {
        fetch_from(behaviour, |run, project, _| {
            run.refuses(&["tiny 1.0", "recipes/tiny.toml:8", cause]);
            assert!(stored(project).is_empty());
        });
    }
}

#[test]
fn wrong_bytes_show_both_digests_and_the_next_origin_is_tried() {
    let (project, archive) = project();
    fs::write(project.mirror.join(FILE), "<html>").unwrap();
    let digests = [
        format!("expected {}", Digest::of(&archive)),
        format!("received {}", Digest::of("<html>")),
    ];
    let digests = digests.each_ref().map(String::as_str);
    project.run(&["fetch"]).refuses(&digests);

    let server = Server::of_files(vec![("/t.tgz".to_owned(), archive.clone())]);
    add_origin(&project, &format!("url = \"{}/t.tgz\"", server.url));
    project.run(&["fetch"]).exits(0, &digests);
    assert_eq!(stored(&project), [archive]);
}

#[test]
fn offline_lists_every_gap_and_asks_no_server() {
    let (project, _) = project();
    let server = Server::of_files(Vec::new());
    project.recipe("other", "2.0", &[("b.c", "int b;\n")]);
    project.run(&["fetch", "--offline", "--mirror", &server.url]).refuses(&[
        "tiny 1.0",
        "other 2.0",
        "oxcart fetch",
    ]);
    assert!(server.requests().is_empty());
}

#[test]
fn a_mirror_password_is_never_shown() {
    let (project, _) = project();
    let mirror = Server::of_files(Vec::new()).url.replace("://", "://user:hunter2@");
    for args in [&["fetch"][..], &["fetch", "--json"], &["fetch", "--help"]] {
        let run = Run::of(project.command(args).env("OXCART_MIRROR", &mirror));
        assert!(!format!("{run:?}").contains("hunter2"), "{run:?}");
        assert!(
            args.contains(&"--help") || run.stderr.contains("tried http://127.0.0.1"),
            "{run:?}"
        );
    }
}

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
    assert_eq!(project.read("toolchains/packages.lock"), lock);
}

#[test]
fn verify_sets_a_corrupt_download_aside() {
    let project = Project::new();
    project.recipe("tiny", "1.0", &[("a.c", "int a;\n")]);
    project.run(&["fetch"]).succeeds();
    let good = stored(&project);
    project.run(&["verify"]).exits(0, &["1 downloads", "0 corrupt"]);
    fs::write(project.store.join("downloads").join(Digest::of(&good[0]).to_string()), "rot")
        .unwrap();
    project.run(&["verify"]).refuses(&["is corrupt", "set aside"]);
    project.run(&["fetch"]).succeeds();
    assert_eq!(stored(&project), good);
}

/// A tar archive of `(path, kind, link target, claimed size)`, written with no check at all.
fn raw_archive(entries: &[(&str, tar::EntryType, &str, u64)]) -> Vec<u8> {
    let header = |&(path, kind, target, size): &(&str, tar::EntryType, &str, u64)| {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
        header.set_entry_type(kind);
        header.set_size(size);
        header.set_mode(0o644);
        header.set_cksum();
        *header.as_bytes()
    };
    entries.iter().flat_map(header).chain([0; 1024]).collect()
}

#[test]
fn bad_archives_are_refused_by_entry() {
    use tar::EntryType::{Fifo, Link, Regular, Symlink};
    let long: String = (0..20_000).map(|line| format!("{line}\n")).collect();
    let whole = tarball("top", &[("a", long)]);
    let cases = [
        (raw_archive(&[("top/../../x", Regular, "", 0)]), "\"top/../../x\" lies outside"),
        (raw_archive(&[("/x", Regular, "", 0)]), "\"/x\" lies outside"),
        (raw_archive(&[("top/l", Symlink, "/x", 0)]), "\"l\" is a link to \"/x\""),
        (raw_archive(&[("top/l", Symlink, "../x", 0)]), "\"l\" is a link to \"../x\""),
        (
            raw_archive(&[("top/a", Symlink, ".", 0), ("top/b", Symlink, "a/..", 0)]),
            "\"b\" is a link",
        ),
        (raw_archive(&[("top/h", Link, "../x", 0)]), "\"../x\" lies outside"),
        (raw_archive(&[("top/p", Fifo, "", 0)]), "\"top/p\" is a device or a pipe"),
        (raw_archive(&[("top/big", Regular, "", 1 << 40)]), "past the limit of 16 GiB"),
        (whole[..whole.len() / 2].to_vec(), "cannot unpack"),
        (whole[..whole.len() - 4].to_vec(), "cut short"),
        (b"<html>".to_vec(), "not a tar archive"),
    ];
    for (archive, cause) in cases {
        let project = Project::new();
        project
            .write("toolchains/boards/rpi3.toml", include_str!("../toolchains/boards/rpi3.toml"));
        let pin = project.publish(FILE, &archive);
        project.write(
            RECIPE,
            format!(
                "version = \"1.0\"\nlicense = \"MIT\"\n[source]\n{pin}[build]\nsystem = \"none\"\n"
            ),
        );
        project.run(&["build-for", "rpi3", "--only", "tiny"]).refuses(&["tiny 1.0", cause]);
        assert!(
            oxcart::store::children(&project.store.join("entries/sources")).unwrap().is_empty()
        );
    }
}

/// A catalog whose set `host` is the packages `one` and `two`, each with these files in `/bin`.
fn two_packages(files: [&[&str]; 2]) -> Project {
    let project = Project::tiny_catalog();
    let deb = |name: &str, files: &[&str]| {
        let data = tarball("./bin", &Vec::from_iter(files.iter().map(|file| (*file, name))));
        let mut deb = ar::Builder::new(Vec::new());
        deb.append(&ar::Header::new(b"data.tar.gz".to_vec(), data.len() as u64), &data[..])
            .unwrap();
        let pin = project.publish(&format!("{name}.deb"), &deb.into_inner().unwrap());
        format!(
            "[packages.\"trixie/{name}:amd64\"]\nversion = \"1\"\n{}",
            pin.replace("file =", "path =")
        )
    };
    let mut lock: toml::Table =
        (project.read("toolchains/packages.lock") + &deb("one", files[0]) + &deb("two", files[1]))
            .parse()
            .unwrap();
    lock["sets"]["host"]["packages"] = vec!["trixie/one:amd64", "trixie/two:amd64"].into();
    project.write("toolchains/packages.lock", lock.to_string());
    project
}

#[test]
fn a_packages_unread_files_are_empty() {
    let project = two_packages([&["big", "small"], &["bigger"]]);
    project.edit("toolchains/packages.toml", "[unread]", "[unread]\none = [\"usr/bin/big*\"]");
    project.command(&["doctor", "--offline"]).env("PATH", "").output().unwrap();
    let root = oxcart::store::children(&project.store.join("entries/roots")).unwrap().remove(0);
    let read = |name| std::fs::read_to_string(root.join("files/usr/bin").join(name)).unwrap();
    assert_eq!(["big", "small", "bigger"].map(read), ["", "one", "two"]);
}

#[test]
fn two_packages_that_own_one_file_are_both_named() {
    let project = two_packages([&["tool"], &["tool"]]);
    let run = Run::of(project.command(&["doctor", "--offline"]).env("PATH", ""));
    run.refuses(&["two packages own /usr/bin/tool: one:amd64 1 and two:amd64 1"]);
}
