//! bubblewrap: a read-only root, fixed paths, a cleared environment and no network.

use crate::plan::layout;
use crate::support::process;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

#[derive(Clone)]
pub struct Sandbox {
    root: PathBuf,
    args: Vec<OsString>,
    environment: BTreeMap<String, OsString>,
    interactive: bool,
}

impl Sandbox {
    /// A sandbox on `root`, in which `/tmp` and `/oxcart` are empty and take mounts.
    pub fn new(root: &Path) -> Self {
        let environment = layout::ENVIRONMENT
            .iter()
            .map(|&(name, value)| (name.to_owned(), value.into()))
            .collect();
        Self { root: root.to_owned(), args: Vec::new(), environment, interactive: false }
            .with(["--unshare-all", "--unshare-user", "--die-with-parent", "--hostname", "oxcart"])
            .with(["--uid", "1000", "--gid", "1000", "--cap-drop", "ALL"])
            .read_only(root, "/")
            .with(["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/oxcart"])
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Adds options of bubblewrap's own.
    pub fn with(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn read_only(self, from: &Path, at: &str) -> Self {
        self.with(["--ro-bind".as_ref(), from.as_os_str(), at.as_ref()])
    }

    pub fn writable(self, from: &Path, at: &str) -> Self {
        self.with(["--bind".as_ref(), from.as_os_str(), at.as_ref()])
    }

    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.environment.insert(name.to_owned(), value.into());
        self
    }

    /// Leaves out even the variables that every build has.
    pub fn without_environment(mut self) -> Self {
        self.environment.clear();
        self
    }

    /// Keeps the user's terminal, for a program that a person talks to.
    pub fn interactive(mut self) -> Self {
        self.interactive = true;
        self.env("TERM", std::env::var_os("TERM").unwrap_or("dumb".into()))
    }

    /// The command that runs `program` inside. It and its children die with the spawning thread.
    pub fn command(&self, program: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
        let mut command = process::command(process::locate("bwrap"));
        // Through the environment, not the arguments, a password stays out of the process list.
        command.current_dir("/").env_clear().envs(&self.environment).args(&self.args);
        command.args((!self.interactive).then_some("--new-session")).arg("--").args(program);
        let set_umask = || {
            rustix::process::umask(rustix::fs::Mode::from_raw_mode(0o022));
            Ok(())
        };
        // SAFETY: the closure makes one system call and allocates nothing.
        unsafe { command.pre_exec(set_umask) };
        command
    }
}
