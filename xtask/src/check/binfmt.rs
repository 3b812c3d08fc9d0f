//! Lets an emulated program start others. The kernel hands each aarch64 program to QEMU, by a
//! binfmt_misc rule that holds only in a user namespace of the sandbox's own (Linux 6.7).

use crate::catalog::Name;
use crate::store::Store;
use crate::support::files;
use anyhow::Result;
use rustix::fs::{Mode, OFlags};
use rustix::process::{getgid, getuid};
use std::ffi::{CStr, CString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The start of an aarch64 ELF file, and the mask that admits both kinds of executable.
const MAGIC: &str = r"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00";
const MASK: &str =
    r"\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff";

/// It must last until the commands that use it have started.
pub struct Rule {
    folder: tempfile::TempDir,
    line: String,
}

impl Rule {
    /// `qemu` is the emulator's path in the sandbox.
    pub fn new(store: &Store, qemu: &str, cpu: &Name) -> Result<Self> {
        // A rule has no place for options, and a program may clear QEMU_CPU for its children. But
        // the kernel runs a script as `INTERPRETER OPTION SCRIPT`. So the rule's interpreter is a
        // script that is named after the CPU, which gives `qemu-aarch64 -cpu cortex-a53`.
        let folder = store.temp_dir()?;
        files::write_script(&folder.path().join(cpu), &format!("#!{qemu} -cpu\n"))?;
        // F opens the script now, before the sandbox hides it. P passes a program's argv[0] on.
        Ok(Self { folder, line: format!(":aarch64:M::{MAGIC}:{MASK}:{cpu}:PF") })
    }

    /// Has `command` start in namespaces where the rule holds. It fails to start if the kernel or
    /// its security policy forbids that.
    pub fn apply(&self, command: &mut Command) {
        let folder = CString::new(self.folder.path().as_os_str().as_bytes());
        let (folder, line) = (folder.expect("a path has no NUL"), self.line.clone());
        // Only the namespace's root may write to binfmt_misc.
        let [user, group] = [getuid().as_raw(), getgid().as_raw()].map(|id| format!("0 {id} 1"));
        let enter = move || {
            let (kind, at) = (c"binfmt_misc".as_ptr(), c"/proc/sys/fs/binfmt_misc".as_ptr());
            // SAFETY: a forked child has one thread, and shares nothing that this could split.
            succeeded(unsafe { libc::unshare(libc::CLONE_NEWUSER | libc::CLONE_NEWNS) })?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &user)?;
            write(c"/proc/self/gid_map", &group)?;
            // SAFETY: the strings are static, and the file system takes no data.
            succeeded(unsafe { libc::mount(kind, at, kind, 0, std::ptr::null()) })?;
            rustix::process::chdir(folder.as_c_str())?;
            write(c"/proc/sys/fs/binfmt_misc/register", &line)?;
            Ok(rustix::process::chdir(c"/")?)
        };
        // SAFETY: the closure makes system calls only, and allocates nothing.
        unsafe { command.pre_exec(enter) };
    }
}

fn succeeded(result: libc::c_int) -> io::Result<()> {
    if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty())?;
    Ok(rustix::io::write(file, text.as_bytes()).map(drop)?)
}
