//! Every call to git starts here, cut off from the user's configuration, hooks and repositories.

use crate::support::process;
use std::path::Path;
use std::process::Command;

const SETTINGS: [&str; 6] = [
    "core.attributesFile=/dev/null",
    "core.excludesFile=/dev/null",
    "core.hooksPath=/dev/null",
    "core.autocrlf=false",
    "core.quotePath=false",
    "gc.auto=0",
];

/// git, run in `dir`. It sees a repository only if `dir` is the top of one.
pub fn command(dir: &Path) -> Command {
    let mut git = process::command(process::locate("git"));
    git.current_dir(dir).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    git.envs([
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_ATTR_NOSYSTEM", "1"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("LC_ALL", "C"),
        ("TZ", "UTC"),
    ]);
    // Naming the repository, there or not, stops the search for an enclosing one.
    git.env("GIT_DIR", ".git");
    git.args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
    git
}
