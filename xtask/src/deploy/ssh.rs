//! One connection to a board, through the user's own `ssh` and its configuration.

use crate::refuse;
use crate::support::error::Hint;
use crate::support::process;
use anyhow::{Context, Result, bail};
use std::io::{Read, Seek};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// `USER@HOST`, or whatever else `ssh` takes in that place.
#[derive(Clone, Debug)]
pub struct Destination(String);

impl std::str::FromStr for Destination {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.is_empty() || text.starts_with('-') || text.contains("@-") {
            return Err("write USER@HOST; neither name starts with `-`");
        }
        Ok(Self(text.to_owned()))
    }
}

impl std::fmt::Display for Destination {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// A master connection that every command shares, so that a password is asked for once.
pub struct Connection {
    pub destination: Destination,
    master: Child,
    socket: tempfile::TempDir,
}

/// What `ssh` ends with when the fault is its own.
const SSH_FAILED: i32 = 255;

fn ssh(socket: &tempfile::TempDir) -> Command {
    // The user may let a connection to a jump host persist.
    let mut command = process::sparing("ssh");
    command.arg("-S").arg(socket.path().join("s"));
    command.args(["-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes"]);
    command
}

impl Connection {
    /// `options` are as for `ssh -o`.
    pub fn open(destination: &Destination, options: &[String]) -> Result<Self> {
        let socket = tempfile::tempdir()?;
        let mut command = ssh(&socket);
        command.args(["-N", "-oControlMaster=yes", "-oControlPersist=no"]);
        options.iter().for_each(|option| _ = command.arg("-o").arg(option));
        // A link that goes silent counts as dropped after a minute.
        command.args(["-oServerAliveInterval=20", "-oConnectTimeout=30", "--", &destination.0]);
        let master = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
        let master = master
            .context("cannot start `ssh`")
            .hint("install it; Debian's package is openssh-client")?;
        let mut connection = Self { destination: destination.clone(), master, socket };
        while !connection.socket.path().join("s").exists() {
            if connection.master.try_wait()?.is_some() {
                refuse!("cannot log in to {destination}"; "see what `ssh` says above; -o passes it an option, as in `-o Port=2222`");
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(connection)
    }

    /// The command that runs `words` on the board. Each stays one word there, whatever it holds.
    pub fn command(&self, words: &[&str]) -> Result<Command> {
        let mut command = ssh(&self.socket);
        // Without the master, ssh would connect anew, and lack the user's options.
        command.args(["-oControlMaster=no", "-oProxyCommand=false", "--", &self.destination.0]);
        command.arg(shlex::try_join(words.iter().copied())?);
        Ok(command)
    }

    /// Runs `words` with `input`, and returns what they print.
    pub fn run(&self, words: &[&str], mut input: impl Read + Send) -> Result<Vec<u8>> {
        let mut said = tempfile::tempfile()?;
        let mut command = self.command(words)?;
        let mut child = process::spawn(
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(said.try_clone()?),
        )?;
        let mut stdin = child.stdin.take().expect("it was piped");
        let output = std::thread::scope(|scope| {
            // If the board stops reading, the exit status tells why.
            scope.spawn(move || std::io::copy(&mut input, &mut stdin));
            child.wait_with_output()
        })?;
        self.require_link(output.status.code())?;
        if !output.status.success() {
            let mut bytes = Vec::new();
            said.rewind().and_then(|()| said.read_to_end(&mut bytes))?;
            bail!(
                "{} said:\n{}",
                self.destination,
                process::indent(&String::from_utf8_lossy(&bytes))
            );
        }
        Ok(output.stdout)
    }

    /// Fails if a command's exit status is that of a lost connection.
    pub fn require_link(&self, status: Option<i32>) -> Result<()> {
        if status == Some(SSH_FAILED) {
            bail!("the connection to {} was lost", self.destination);
        }
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // Asked to leave, it ends by itself, and so spares what persists.
        let asked =
            process::run(ssh(&self.socket).args(["-Oexit", "--", &self.destination.0]), b"");
        let _ = if asked.is_ok() { self.master.wait() } else { process::end(&mut self.master) };
    }
}
