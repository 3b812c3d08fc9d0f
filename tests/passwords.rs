//! A password in a URL is never shown or released.

use crate::support::server::Server;
use crate::support::{Project, Run};
use oxcart::support::files;
use std::fs;
use std::os::unix::fs::MetadataExt;

fn with_password(server: &Server, password: &str) -> String {
    server.url.replace("://", &format!("://user:{password}@"))
}

#[test]
fn no_error_or_report_shows_one() {
    let (project, server) = (Project::tiny_catalog(), Server::of_files(Vec::new()));
    let cases: [(&[&str], &str); 4] = [
        (&["fetch", "rpi3"], "hunter2"),
        (&["fetch", "rpi3", "--json"], "hunter2"),
        // This makes it no URL at all.
        (&["fetch", "rpi3"], "a/hunter2"),
        // It reports why it could not fetch git and bubblewrap.
        (&["doctor"], "hunter2"),
    ];
    for (args, password) in cases {
        let (mut command, url) = (project.command(args), with_password(&server, password));
        command.env("PATH", "").env("OXCART_MIRROR", &url).env("OXCART_DEBIAN_MIRROR", &url);
        let run = Run::of(command.env("OXCART_ORIGINS", "mirror,debian"));
        run.refuses(&["tried http://127.0.0.1"]);
        assert!(!format!("{run:?}").contains("hunter2"), "{args:?} {password}");
    }
    let url = with_password(&server, "hunter2");
    let help = Run::of(project.command(&["fetch", "--help"]).env("OXCART_MIRROR", &url));
    assert!(!help.succeeds().stdout.contains("hunter2"));

    project.edit("recipes/sum.toml", "[build]", &format!("[upstream]\ngit = '{url}/sum'\n[build]"));
    let outdated = project.run(&["outdated", "sum", "--json", "--origins=upstream"]);
    assert!(!format!("{:?}", outdated.refuses(&["cannot list the tags"])).contains("hunter2"));
}

#[test]
fn apt_gets_one_through_a_private_file_alone() {
    let (project, server) = (Project::tiny_catalog(), Server::of_files(Vec::new()));
    let mut fetch = project.command(&["fetch", "rpi3", "--origins=debian"]);
    fetch.env("no_proxy", "127.0.0.1");
    let run = Run::of(fetch.env("OXCART_DEBIAN_MIRROR", with_password(&server, "hunter2")));
    assert!(
        !format!("{:?}", run.refuses(&["Failed to fetch http://127.0.0.1"])).contains("hunter2")
    );
    assert!(server.requests().iter().any(|request| request.path.starts_with("/dists/")));
    for (path, file) in files::walk(&project.store).unwrap() {
        let text = fs::read(project.store.join(&path)).unwrap();
        if format!("{path:?} {}", String::from_utf8_lossy(&text)).contains("hunter2") {
            assert!(path.ends_with("sources.list") && file.mode() & 0o077 == 0, "{path:?}");
        }
    }
}

#[test]
fn no_file_of_a_release_or_of_the_store_holds_one() {
    let project = crate::release::plain();
    let archive = fs::read(project.mirror.join("plain-1.0.tar.gz")).unwrap();
    let server = Server::of_files(vec![("/plain-1.0.tar.gz".to_owned(), archive)]);
    let mut dist = project.command(&["dist", "rpi3"]);
    Run::of(dist.env("OXCART_MIRROR", with_password(&server, "hunter2"))).succeeds();
    assert_eq!(server.requests().len(), 1);
    for dir in [&project.dir, &project.store] {
        for (path, _) in files::walk(dir).unwrap().iter().filter(|(_, file)| file.is_file()) {
            let file = fs::File::open(dir.join(path)).unwrap();
            let mut bytes = Vec::new();
            oxcart::fetch::archive::decompress(file).unwrap().read_to_end(&mut bytes).unwrap();
            assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"), "{path:?}");
        }
    }
}
