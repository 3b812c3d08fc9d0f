//! What the documentation shows is so.

use crate::support::{CHECKOUT, Project, Run};
use oxcart::support::files;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn pages() -> Vec<(PathBuf, String)> {
    let wanted = |path: &Path| {
        path.starts_with("docs") || path.extension().is_some_and(|ending| ending == "md")
    };
    let found = files::walk_where(Path::new(CHECKOUT), wanted)
        .unwrap()
        .into_iter()
        .map(|(path, _)| Path::new(CHECKOUT).join(path));
    found
        .filter(|path| path.extension().is_some_and(|ending| ending == "md"))
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

#[test]
fn every_command_that_is_shown_parses() {
    let mut count = 0;
    for (page, text) in pages() {
        let blocks: String = text.replace("\\\n", "").split("```").skip(1).step_by(2).collect();
        for line in blocks.lines() {
            let typed = line.trim_start_matches("$ ");
            let Some(command) =
                typed.strip_prefix("cargo xtask ").or(typed.strip_prefix("oxcart "))
            else {
                continue;
            };
            let words = shlex::split(command).unwrap();
            let words = words
                .into_iter()
                .take_while(|word| !["|", ">", "<", "&&", "&"].contains(&word.as_str()));
            let parsed = oxcart::cli::definition()
                .try_get_matches_from(["oxcart".to_owned()].into_iter().chain(words));
            assert!(parsed.is_ok(), "{}: {line}\n{}", page.display(), parsed.unwrap_err());
            count += 1;
        }
    }
    assert!(count > 20, "only {count} commands were found");
}

#[test]
fn every_link_leads_somewhere() {
    let link = regex::Regex::new(r"\]\(([^):#]*)(?:#([^)]*))?\)").unwrap();
    for (page, text) in pages() {
        for found in link.captures_iter(&text) {
            let target = if found[1].is_empty() {
                page.clone()
            } else {
                page.parent().unwrap().join(&found[1])
            };
            assert!(target.exists(), "{}: {}", page.display(), &found[0]);
            if let Some(anchor) = found.get(2) {
                let text = fs::read_to_string(target)
                    .unwrap()
                    .to_lowercase()
                    .replace(['`', ',', '\''], "")
                    .replace(' ', "-");
                assert!(
                    text.contains(&format!("#-{}\n", anchor.as_str())),
                    "{}: {}",
                    page.display(),
                    &found[0]
                );
            }
        }
    }
}

#[test]
fn the_worked_example_is_built_packaged_and_run() {
    let project = Project::tiny_with(&[]);
    let example = Path::new(CHECKOUT).join("docs/example");
    files::copy(&example.join("squares"), &project.dir.join("squares")).unwrap();
    files::copy(&example.join("squares.toml"), &project.dir.join("recipes/squares.toml")).unwrap();
    project.run(&["build-for", "rpi3"]).exits(0, &["oxcart-squares-"]);
    // This catalog has no driver.
    project.run(&["test-on", "rpi3", "--", "squares"]).exits(1, &["no OpenCL device"]);
}

#[test]
#[ignore = "builds the whole stack, unless the tests' store has it"]
fn the_worked_example_computes_when_typed_as_shown() {
    let page = fs::read_to_string(Path::new(CHECKOUT).join("docs/recipes.md")).unwrap();
    let script = page.split("```").nth(1).unwrap().replacen("sh", "set -e", 1);
    let mut project = Project::new().in_lasting_store();
    project.dir = project.mirror.clone();
    files::copy(&Path::new(CHECKOUT).join("docs"), &project.dir.join("docs")).unwrap();
    let script = script.replace("cargo xtask", "\"$0\" --origins=debian");
    Run::of(&mut project.under(&["sh", "-c", &script], &[]))
        .exits(0, &["oxcart-squares-", "0 1 4 9"]);
}

#[test]
fn the_packaged_crate_has_the_whole_catalog() {
    let list = ["package", "--list", "--allow-dirty", "--offline"];
    let listed = Run::of(Command::new(env!("CARGO")).args(list).current_dir(CHECKOUT));
    let listed = Vec::from_iter(listed.succeeds().stdout.lines().map(Path::new));
    let project = Project::new();
    project.run(&["init", "new"]).succeeds();
    for (path, file) in files::walk(&project.dir.join("new")).unwrap() {
        assert!(file.is_dir() || listed.contains(&&*path), "{path:?}");
    }
}

#[test]
fn the_manual_and_the_completions_know_the_commands() {
    let project = Project::new();
    project
        .run(&["man"])
        .exits(0, &[".TH oxcart 1", r"oxcart\-build\-for(1)", "Exit status", "OXCART_CACHE"]);
    project.run(&["man", "--out", "man"]).succeeds();
    assert!(project.read("man/oxcart-patch-import.1").contains(".SH SYNOPSIS"));
    for shell in ["bash", "zsh", "fish"] {
        project.run(&["completions", shell]).exits(0, &["build-for", "dry-run"]);
    }
}
