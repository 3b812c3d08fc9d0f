//! Where the new archive comes from, and what the recipe says of it.

use super::*;
use crate::support::server::Server;
use oxcart::support::digest::Digest;

fn recipe(version: &str, pin: &str, rest: &str) -> String {
    format!(
        "# Demo.\nversion = \"{version}\"  # Latest.\nlicense = 'MIT'\n\n[source]\n# Checked.\n{pin}{rest}\n[build]\nsystem = 'none'\n"
    )
}

/// Runs `bump` with upstream's URL as the only origin on the network.
fn from_upstream(project: &Project, args: &[&str]) -> Run {
    Run::of(
        project
            .command(&[&["bump", "demo"], args].concat())
            .env("OXCART_ORIGINS", "mirror,upstream"),
    )
}

#[test]
fn the_url_template_gives_the_archive_and_comments_stay() {
    let [old, new] = ["1", "2"].map(|text| tarball("demo", &[("a", text)]));
    let server = Server::of_files(vec![("/v2.0.tar.gz".to_owned(), new.clone())]);
    let url = format!("url = '{}/v{{version}}.tar.gz' # Signed.\n", server.url);
    for (mark, ending) in [("", "\n"), ("\u{feff}", "\r\n")] {
        let project = Project::new();
        let saved = |text: String| format!("{mark}{}", text.replace('\n', ending));
        project.write(
            "recipes/demo.toml",
            saved(recipe("1.0", &project.publish("demo.tgz", &old), &url)),
        );
        from_upstream(&project, &["3.0"]).refuses(&[
            "no origin has demo 3.0",
            "/v3.0.tar.gz",
            "404",
        ]);
        let requests = server.requests().len();
        from_upstream(&project, &["2.0", "--offline"]).refuses(&["without --offline"]);
        assert_eq!(server.requests().len(), requests);
        let pinned =
            format!("pin: demo-2.0.tar.gz, {} bytes, sha256 {}", new.len(), Digest::of(&new));
        let origin = format!("from: {}/v2.0.tar.gz", server.url);
        from_upstream(&project, &["2.0"]).exits(0, &[&pinned, &origin]);
        let pin = project.publish("demo-2.0.tar.gz", &new);
        assert_eq!(project.read("recipes/demo.toml"), saved(recipe("2.0", &pin, &url)));
    }
}

#[test]
fn an_origin_stays_only_if_it_holds_the_new_bytes() {
    let same = [("a", "2")];
    let server = Server::of_files(vec![("/2.0.tgz".to_owned(), tarball("any-name", &same))]);
    let template = format!("{}/{{version}}.tgz", server.url);
    let origins = format!(
        "# Both hold it.\ndebian = {{ package = 'demo', version = '1.0-1', suite = 'trixie' }}\nurl = '{template}' # Signed.\n"
    );
    for source in [same, [("a", "repacked")]] {
        let project = Project::new();
        let pin = project.publish("demo.tgz", &tarball("demo", &[("a", "1")]));
        project.write("recipes/demo.toml", recipe("1.0", &pin, &origins));
        from_upstream(&project, &["2.0", "--source", &archive(&project, "2.0", &source)])
            .succeeds();
        let text = project.read("recipes/demo.toml");
        let written: toml::Table = text.parse().unwrap();
        assert_eq!(
            written["source"]["sha256"].as_str().unwrap(),
            Digest::of(tarball("any-name", &source)).to_string()
        );
        assert_eq!(written["source"].get("debian"), None);
        assert_eq!(written["source"].get("url").is_some(), source == same);
        assert!(
            [&template, "# Both hold it.", "# Signed."].iter().all(|kept| text.contains(kept)),
            "{text}"
        );
    }
}

#[test]
fn debian_has_another_major_version_under_another_name() {
    let mut project = Project::new();
    project.store = crate::support::lasting_store();
    let name = "spirv-llvm-translator";
    let path = format!("recipes/{name}.toml");
    let real = std::fs::read_to_string(Path::new(crate::support::CHECKOUT).join(&path)).unwrap();
    let mut real: toml::Table = real.parse().unwrap();
    real.retain(|key, _| ["version", "license", "source"].contains(&key));
    project.write(&path, format!("{real}[build]\nsystem = 'none'\n"));
    let run = |args: &[&str]| Run::of(project.command(args).env("OXCART_ORIGINS", "debian"));

    // A recipe that only shares the package's name does not get its archive.
    project.recipe("spirv-llvm-translator-18", "18.0", &[("a", "a")]);
    run(&["bump", "spirv-llvm-translator-18", "18.1.11"]).refuses(&["may be another project"]);
    std::fs::remove_file(project.dir.join("recipes/spirv-llvm-translator-18.toml")).unwrap();

    run(&["bump", name, "18.1.11"]).exits(0, &["from: Debian's package spirv-llvm-translator-18="]);
    let written: toml::Table = project.read(&path).parse().unwrap();
    assert_eq!(written["source"]["debian"]["package"].as_str(), Some("spirv-llvm-translator-18"));
    assert_eq!(
        written["source"]["file"].as_str(),
        Some("spirv-llvm-translator-18_18.1.11.orig.tar.gz")
    );
    let newest = run(&["outdated", "--json"]).json()["recipes"][0]["debian"]["version"].clone();
    assert!(newest.as_str() >= real["version"].as_str(), "{newest}");
}

#[test]
fn a_second_run_decodes_nothing() {
    let (project, new) = conflicting();
    let run = || bump(&project, "2.0", &[("moved.c", &new)], &["--dry-run"]);
    let (first, second) = (run(), run());
    first.exits(3, &["Reading demo 1.0", "Reading demo 2.0", "moved.c:10"]);
    assert!(first.stdout == second.stdout && !second.stderr.contains("Reading"), "{second:#?}");
}
