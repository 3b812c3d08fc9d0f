//! A bump that is killed can be resumed, or undone to the byte.

use super::*;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

/// A kill can come too late on a busy machine. That is tried again, but never counted as a pass.
const TRIES: usize = 50;

/// Runs a command, and kills it as soon as `now` holds. Says whether that cut a bump short.
fn kill(project: &Project, args: &[&str], now: impl Fn() -> bool) -> bool {
    let mut child =
        project.command(args).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while !now() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
    child.kill().unwrap();
    child.wait().unwrap().signal() == Some(libc::SIGKILL)
        && project.dir.join("target/bump/demo/state.json").exists()
}

#[test]
fn killed_on_the_way_to_a_conflict() {
    let (project, new) = conflicting();
    let source = archive(&project, "2.0", &[("a.c", &new)]);
    let before = snapshot(&project.dir);
    for sign in
        ["bump/demo/state.json", "edit/demo", "edit/demo/.git/refs/tags/pristine", "edit/demo/a.c"]
    {
        for resumes in [false, true] {
            let sign = project.dir.join("target").join(sign);
            let lands = |_| {
                let args = ["bump", "demo", "2.0", "--source", &source];
                kill(&project, &args, || sign.exists()) || {
                    project.run(&["bump", "--abort"]).succeeds();
                    false
                }
            };
            assert!((0..TRIES).any(lands), "no kill landed at {sign:?}");
            if resumes {
                project.run(&["bump", "--continue"]).exits(3, &[]);
                assert_eq!(git(&project, &["status", "--short"]), "UU a.c\n");
            }
            project.run(&["bump", "--abort"]).succeeds();
            assert_eq!(snapshot(&project.dir), before, "{sign:?}");
        }
    }
}

#[test]
fn killed_while_the_catalog_is_written() {
    let stopped = || {
        let (project, new) = conflicting();
        // The new version has a stack already, which the bump replaces.
        project.write("patches/demo/2.0/series", "# Earlier\n");
        let before = snapshot(&project.dir);
        bump(&project, "2.0", &[("a.c", &new)], &[]).exits(3, &[]);
        (project, before)
    };
    let (whole, _) = stopped();
    whole.run(&["bump", "--skip"]).succeeds();
    let catalog =
        |project: &Project| ["recipes", "patches"].map(|dir| snapshot(&project.dir.join(dir)));
    let signs = [
        "target/bump/demo/decided",
        "target/bump/demo/before",
        "patches/demo/2.0.before-bump-1",
        "patches/demo/2.0/1.patch",
        "recipe",
    ];
    for (sign, aborts) in signs.into_iter().flat_map(|sign| [(sign, false), (sign, true)]) {
        let killed = |(project, _): &(Project, _)| {
            kill(project, &["bump", "--skip"], || match sign {
                "recipe" => project.read("recipes/demo.toml").contains("\"2.0\""),
                _ => project.dir.join(sign).exists(),
            })
        };
        let found = std::iter::repeat_with(stopped).take(TRIES).find(killed);
        let (project, before) = found.unwrap_or_else(|| panic!("no kill landed at {sign}"));
        if aborts {
            project.run(&["bump", "--abort"]).succeeds();
            assert_eq!(snapshot(&project.dir), before, "{sign}");
            continue;
        }
        // Killed before the answer was noted, the bump shows the conflict again.
        if project.run(&["bump", "--skip"]).code == Some(3) {
            project.run(&["bump", "--skip"]).succeeds();
        }
        assert_eq!(catalog(&project), catalog(&whole), "{sign}");
    }
}
