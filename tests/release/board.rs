//! An emulated board with Debian's arm64 sshd on a loopback port, behind a link that can be cut.

use super::{host, text};
use crate::support::{CHECKOUT, Project, Run, lasting_store};
use clap::{Args, FromArgMatches};
use oxcart::catalog::Catalog;
use oxcart::fetch::{self, Fetcher};
use oxcart::store::Store;
use oxcart::support::{files, process};
use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::time::Duration;

/// Has this user namespace, and no other, run AArch64 programs through the QEMU in `$1`.
const BINFMT: &str = r#"mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
printf ':arm:M::%s:%s:%s:F' '\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00' \
    '\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff' "$1" >/proc/sys/fs/binfmt_misc/register
shift
exec "$@""#;

/// The store that lasts between test runs, and the means to fill it from Debian.
pub fn fetcher() -> Fetcher {
    let options = fetch::Settings::augment_args(clap::Command::new("test"));
    let options = options.get_matches_from(["test", "--origins=mirror,debian"]);
    Fetcher::new(
        Store::open(&lasting_store()).unwrap(),
        fetch::Settings::from_arg_matches(&options).unwrap(),
    )
}

/// The folder of a root of the repository's package sets.
fn root(sets: &[&str]) -> PathBuf {
    let root = Catalog::load(Path::new(CHECKOUT)).unwrap().toolchain().unwrap().root(sets).unwrap();
    fetch::root::assemble(&fetcher(), &root).unwrap().files
}

/// bubblewrap, in which AArch64 programs can start each other on an emulated Cortex-A53.
pub fn emulating() -> Command {
    let mut command = process::command("unshare");
    command.args(["--user", "--map-root-user", "--mount", "sh", "-ec", BINFMT, "sh"]);
    static QEMU: OnceLock<PathBuf> = OnceLock::new();
    command.arg(QEMU.get_or_init(|| root(&["emulator"]).join("usr/bin/qemu-aarch64")));
    command.args([
        "bwrap",
        "--unshare-user",
        "--unshare-pid",
        "--unshare-net",
        "--die-with-parent",
        "--clearenv",
    ]);
    command.args(["--setenv", "QEMU_CPU", "cortex-a53", "--setenv", "PATH", "/usr/sbin:/usr/bin"]);
    command
}

pub struct Board {
    /// Holds `home`, `etc`, `local` (`/usr/local`) and the user's key.
    pub dir: PathBuf,
    root: PathBuf,
}

impl Board {
    pub fn new(project: &Project) -> Self {
        let board =
            Self { dir: project.scratch("board"), root: root(&["ssh-board", "opencl", "board"]) };
        let config = "HostKey /etc/host\nAuthorizedKeysFile /etc/user.pub\nStrictModes no\nLogLevel ERROR\nSetEnv QEMU_CPU=cortex-a53\n";
        board.write("etc/sshd_config", config);
        board.write("etc/passwd", "pi:*:1000:1000::/mnt:/bin/sh\n");
        board.write("etc/group", "pi:*:1000:\n");
        for folder in ["home", "local/bin"] {
            fs::create_dir_all(board.dir.join(folder)).unwrap();
        }
        for key in ["etc/host", "etc/user"] {
            host(&board.dir, &["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key])
                .succeeds();
        }
        board.write(
            "known",
            &format!("board {}", fs::read_to_string(board.dir.join("etc/host.pub")).unwrap()),
        );
        board
    }

    /// A file that opens with `#!` is executable.
    pub fn write(&self, path: &str, content: &str) {
        files::write_atomic(&self.dir.join(path), content).unwrap();
        files::set_executable(&self.dir.join(path), content.starts_with("#!")).unwrap();
    }

    /// Runs a program as the board's user, whose home is `/mnt`. `/opt` is a disk of 1 MB.
    pub fn command(&self, words: &[&str]) -> Command {
        let mut command = emulating();
        command.args([
            "--uid",
            "1000",
            "--gid",
            "1000",
            "--ro-bind",
            text(&self.root),
            "/",
            "--tmpfs",
            "/usr",
        ]);
        for folder in ["bin", "sbin", "lib"].map(|name| format!("/usr/{name}")) {
            command.args(["--ro-bind", &format!("{}{folder}", text(&self.root)), &folder]);
        }
        for (folder, at) in [("home", "/mnt"), ("etc", "/etc"), ("local", "/usr/local")] {
            command.args(["--bind", text(&self.dir.join(folder)), at]);
        }
        command.args([
            "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--size", "1048576", "--tmpfs",
            "/opt",
        ]);
        command.args(["--chdir", "/mnt"]).args(words);
        command
    }

    /// Runs `deploy`. The link is cut when `cut`, given the bytes sent so far, says so.
    pub fn deploy_over(
        &self,
        project: &Project,
        args: &[&str],
        cut: impl Fn(usize) -> bool + Send,
    ) -> Run {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let mut deploy = project.command(&[&["deploy"], args].concat());
        for option in [
            "HostName=127.0.0.1",
            &format!("Port={}", address.port()),
            "ProxyCommand=none",
            "HostKeyAlias=board",
            &format!("UserKnownHostsFile={}", text(&self.dir.join("known"))),
            &format!("IdentityFile={}", text(&self.dir.join("etc/user"))),
            "IdentitiesOnly=yes",
            "IdentityAgent=none",
            "BatchMode=yes",
        ] {
            deploy.args(["-o", option]);
        }
        std::thread::scope(|scope| {
            scope.spawn(|| self.serve(&listener, cut));
            let run = Run::of(&mut deploy);
            // This ends the wait if no one has connected.
            drop(TcpStream::connect(address));
            run
        })
    }

    pub fn deploy(&self, project: &Project, args: &[&str]) -> Run {
        self.deploy_over(project, args, |_| false)
    }

    /// Starts sshd for one connection, as inetd does.
    fn serve(&self, listener: &TcpListener, cut: impl Fn(usize) -> bool) {
        let (mut client, _) = listener.accept().unwrap();
        let (mut server, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
        let (input, output) = (OwnedFd::from(theirs.try_clone().unwrap()), OwnedFd::from(theirs));
        let sshd = ["/usr/sbin/sshd", "-i", "-e", "-f", "/etc/sshd_config"];
        let mut sshd = self.command(&sshd).stdin(input).stdout(output).spawn().unwrap();
        let (mut from, mut to) = (server.try_clone().unwrap(), client.try_clone().unwrap());
        std::thread::spawn(move || {
            (std::io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both))
        });
        client.set_nodelay(true).unwrap();
        client.set_read_timeout(Some(Duration::from_millis(50))).unwrap();
        let (mut buffer, mut sent) = ([0; 1 << 14], 0);
        while !cut(sent) {
            match client.read(&mut buffer) {
                Err(error) if error.kind() == std::io::ErrorKind::WouldBlock => {}
                Ok(count @ 1..) if server.write_all(&buffer[..count]).is_ok() => sent += count,
                _ => break,
            }
        }
        let _ = (client.shutdown(Shutdown::Both), server.shutdown(Shutdown::Both));
        sshd.wait().unwrap();
    }
}
