//! Downloads survive bad servers.

use super::{FILE, add_origin, project, stored};
use crate::support::server::{Request, Server, respond};
use crate::support::{Project, Run};
use oxcart::support::digest::Digest;
use std::fs;
use std::io::Write;
use std::net::TcpStream;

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

fn cut_once(request: &Request, stream: &mut TcpStream, body: &[u8]) {
    respond(stream, "200 OK", body.len(), if request.index == 0 { &body[..40] } else { body });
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
        (cut_once, &[None, Some(40)]),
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
                cut_once(request, stream, body);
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
    let cases: [(Behaviour, &str); 5] = [
        (|_, _, _| std::thread::sleep(std::time::Duration::from_secs(30)), "timed out"),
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
fn an_offline_build_lists_every_gap_before_it_builds_anything() {
    let project = Project::tiny_with(&["sum", "table", "hello"]);
    for name in ["table", "hello"] {
        fs::remove_file(project.mirror.join(format!("{name}-1.0.tar.gz"))).unwrap();
    }
    let run = project.run(&["build-for", "rpi3", "--offline"]);
    run.refuses(&["the store lacks:\n  hello 1.0", "\n  table 1.0"]);
    assert!(!project.store.join("trees").exists());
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
