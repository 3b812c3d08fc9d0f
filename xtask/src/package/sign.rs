//! Signs `SHA256SUMS` and checks its signature, with the host's `ssh-keygen` or `minisign`.

use crate::refuse;
use crate::support::error::Hint;
use crate::support::process;
use anyhow::{Context, Result};
use fs_err as fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// What `ssh-keygen -Y` is told that a signature is for.
const NAMESPACE: &str = "file";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    Ssh,
    Minisign,
}

impl Scheme {
    pub const ALL: [Self; 2] = [Self::Ssh, Self::Minisign];

    /// The signature's name, beside `SHA256SUMS`.
    pub fn file(self) -> &'static str {
        match self {
            Self::Ssh => "SHA256SUMS.sig",
            Self::Minisign => "SHA256SUMS.minisig",
        }
    }

    fn command(self) -> Result<Command> {
        let (program, package) = match self {
            Self::Ssh => ("ssh-keygen", "openssh-client"),
            Self::Minisign => ("minisign", "minisign"),
        };
        let Ok(path) = which::which(program) else {
            refuse!("this kind of key needs `{program}`, which is not on the PATH"; "install it; Debian's package is {package}");
        };
        Ok(process::command(path))
    }
}

/// The file of a private or a public key.
#[derive(Clone, Debug)]
pub struct Key {
    path: PathBuf,
    pub scheme: Scheme,
}

impl Key {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = fs::read(path).hint("give the file of an SSH key or a minisign key")?;
        let scheme =
            if bytes.starts_with(b"untrusted comment:") { Scheme::Minisign } else { Scheme::Ssh };
        scheme.command()?;
        Ok(Self { path: std::path::absolute(path)?, scheme })
    }

    /// Writes the signature beside `sums`. The program may ask for a passphrase.
    pub fn sign(&self, sums: &Path) -> Result<PathBuf> {
        let mut command = self.scheme.command()?;
        match self.scheme {
            Scheme::Ssh => {
                command.args(["-q", "-Y", "sign", "-n", NAMESPACE, "-f"]).arg(&self.path)
            }
            // Its own trusted comment would hold the time of day.
            Scheme::Minisign => {
                command.args(["-S", "-t", "file:SHA256SUMS", "-s"]).arg(&self.path).arg("-m")
            }
        };
        if !process::spawn(command.arg(sums).stdout(std::io::stderr()))?.wait()?.success() {
            refuse!("cannot sign with {}", self.path.display(); "give a private key, or a public one that ssh-agent holds; the last release is as it was");
        }
        Ok(sums.with_file_name(self.scheme.file()))
    }

    /// Whether the signature beside `sums` was made of that file with this public key.
    pub fn has_signed(&self, sums: &Path) -> Result<bool> {
        let (mut command, signers) = (self.scheme.command()?, tempfile::NamedTempFile::new()?);
        match self.scheme {
            Scheme::Ssh => {
                let key = fs::read_to_string(&self.path)?;
                let key = key
                    .trim_start_matches('\u{feff}')
                    .lines()
                    .next()
                    .filter(|line| !line.starts_with("-----"));
                let key =
                    key.context("this is not a public key").hint("give the key's .pub file")?;
                fs::write(signers.path(), format!("signer {key}\n"))?;
                command
                    .args(["-Y", "verify", "-I", "signer", "-n", NAMESPACE, "-f"])
                    .arg(signers.path());
                command.arg("-s").arg(sums.with_file_name(self.scheme.file()))
            }
            Scheme::Minisign => command.args(["-V", "-p"]).arg(&self.path).arg("-m").arg(sums),
        };
        Ok(process::output(&mut command, &fs::read(sums)?)?.status.success())
    }
}

/// Whether the SSH signature beside `sums` was made of that file, with whatever key.
pub fn someone_signed(sums: &Path) -> Result<bool> {
    let mut command = Scheme::Ssh.command()?;
    command
        .args(["-Y", "check-novalidate", "-n", NAMESPACE, "-s"])
        .arg(sums.with_file_name(Scheme::Ssh.file()));
    Ok(process::output(&mut command, &fs::read(sums)?)?.status.success())
}
