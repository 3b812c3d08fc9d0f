//! `outdated`, against a repository on disk.

use super::*;

#[test]
fn newer_tags_are_reported() {
    let project = Project::new();
    let repo = repo::Repo::init(&project.scratch("upstream")).unwrap();
    repo.run(&["commit", "--allow-empty", "--message", "First"]).unwrap();
    for tag in ["demo-1.9", "demo-1.10", "demo-1.11-rc1", "other-5.0"] {
        repo.run(&["tag", "--message", "Release", tag]).unwrap();
    }
    let upstream =
        format!("[upstream]\ngit = '{}'\ntag = 'demo-{{version}}'\n[build]", repo.dir.display());
    for (name, version) in [("current", "1.10"), ("old", "1.2"), ("unknown", "1.0")] {
        project.recipe(name, version, &[("a", "a")]);
    }
    for name in ["current", "old"] {
        project.edit(&format!("recipes/{name}.toml"), "[build]", &upstream);
    }
    let run = |origins: &str, args: &[&str]| {
        Run::of(project.command(&[&["outdated"], args].concat()).env("OXCART_ORIGINS", origins))
    };

    let expected = "current  1.10  nothing newer found\nold      1.2   -> 1.10 upstream\nunknown  1.0   unknown: no origin lists its versions\n";
    assert_eq!(run("upstream", &[]).succeeds().stdout, expected);
    assert_eq!(run("upstream", &["old", "--json"]).json()["recipes"][0]["upstream"], "1.10");
    assert_eq!(run("debian", &["old", "--json"]).json()["recipes"][0]["checked"], false);
    run("upstream", &["--offline"]).refuses(&["needs the network"]);
    run("mirror", &[]).refuses(&["OXCART_ORIGINS"]);

    project.edit("recipes/current.toml", "upstream'", "missing'");
    run("upstream", &[]).refuses(&["-> 1.10 upstream", "current: cannot list the tags"]);
}
