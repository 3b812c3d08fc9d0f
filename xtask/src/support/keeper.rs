//! A process between oxcart and each program that it starts, which ends that program's family.
//!
//! The kernel's signal at a parent's death reaches one child only. git's helpers never ask for it,
//! and a sandbox's first process asks only once its mounts are made
//! (<https://github.com/containers/bubblewrap/issues/633>). A keeper adopts them all, and kills them.
//!
//! It starts as a fork of a program with threads, so it neither allocates nor takes a lock.

use rustix::fs::{Mode, OFlags, open};
use rustix::io::{Errno, read};
use rustix::path::DecInt;
use rustix::process::{
    Pid, Signal, WaitId, WaitIdOptions, WaitOptions, WaitStatus, getpid, getppid, kill_process,
    set_child_subreaper, set_parent_process_death_signal, setpgid, wait, waitid,
};
use std::ffi::{CStr, OsString};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{io, mem, ptr};

/// Asks a keeper to kill its family.
pub const STOP: Signal = Signal::TERM;

const NAME: &CStr = c"keeper";
const STAY: &CStr = c"stay";

/// Whether this program calls [`enter`].
static HAS_ENTRY: AtomicBool = AtomicBool::new(false);

/// What becomes of the processes that a program leaves behind when it ends by itself.
#[derive(Clone, Copy, PartialEq)]
pub enum Leftovers {
    Stay,
    Killed,
}

/// The process that `command` spawns is then the keeper. It ends with the program's exit status,
/// or with 128 more than the signal that killed the program.
pub fn attach(mut command: Command, leftovers: Leftovers) -> Command {
    let parent = getpid();
    // SAFETY: `split` makes system calls only.
    unsafe { command.pre_exec(move || split(parent, leftovers)) };
    command
}

/// Lets each keeper start this program anew, since a fork would hold on to all the memory that
/// its parent had. Call it first in `main`; it does not return in a keeper.
pub fn enter() {
    let words = Vec::from_iter(std::env::args_os().map(OsString::into_encoded_bytes));
    if let [name, program, rest @ ..] = &words[..]
        && name == NAME.to_bytes()
        && let Some(program) = str::from_utf8(program).ok().and_then(parse_id)
    {
        keep(program, if rest == [STAY.to_bytes()] { Leftovers::Stay } else { Leftovers::Killed });
    }
    HAS_ENTRY.store(true, Ordering::Relaxed);
}

/// Returns only in the process that goes on to be the program.
fn split(parent: Pid, leftovers: Leftovers) -> io::Result<()> {
    // SAFETY: all zeroes are a valid `sigset_t`, and the pointers are to live locals.
    let before = unsafe {
        let mut before = mem::zeroed();
        libc::sigprocmask(libc::SIG_BLOCK, &all_signals(), &mut before);
        // If it were ignored, the program would end unnoticed.
        libc::signal(libc::SIGCHLD, libc::SIG_DFL);
        before
    };
    follow(parent, STOP)?;
    let keeper = getpid();
    set_child_subreaper(Some(keeper))?;
    // SAFETY: this process has one thread.
    let forked = unsafe { libc::fork() };
    if forked < 0 {
        return Err(io::Error::last_os_error());
    }
    if let Some(program) = Pid::from_raw(forked) {
        detach(program, leftovers);
        keep(program, leftovers);
    }
    // SAFETY: the pointer is to a live local.
    unsafe { libc::sigprocmask(libc::SIG_SETMASK, &before, ptr::null_mut()) };
    follow(keeper, Signal::KILL)
}

/// Asks for `signal` when `parent` ends, and fails if it has ended already.
fn follow(parent: Pid, signal: Signal) -> io::Result<()> {
    set_parent_process_death_signal(Some(signal))?;
    if getppid() == Some(parent) { Ok(()) } else { Err(Errno::SRCH.into()) }
}

/// Lets go of oxcart's group, descriptors and memory. If this returns, the memory stays.
fn detach(program: Pid, leftovers: Leftovers) {
    let _ = setpgid(None, None);
    // SAFETY: no owner of a descriptor runs again here. Left open, they would hold pipes and locks.
    unsafe { close_fds::close_open_fds(0, &[]) };
    if HAS_ENTRY.load(Ordering::Relaxed) {
        let id = DecInt::new(program.as_raw_pid());
        let mode = if leftovers == Leftovers::Stay { STAY.as_ptr() } else { ptr::null() };
        let words = [NAME.as_ptr(), id.as_c_str().as_ptr(), mode, ptr::null()];
        // SAFETY: the strings live on, and a null pointer ends the list.
        unsafe { libc::execv(c"/proc/self/exe".as_ptr(), words.as_ptr()) };
    }
}

fn keep(program: Pid, leftovers: Leftovers) -> ! {
    // With a group and a name of its own, it outlives a kill of oxcart by either.
    let _ = rustix::thread::set_name(NAME);
    let status = end_of(program);
    if leftovers == Leftovers::Killed || status.signaled() {
        kill_children();
        // Each one that ends hands its own children on to this process.
        while wait(WaitOptions::empty()).is_ok() {
            kill_children();
        }
    }
    let code = status.exit_status().or(status.terminating_signal().map(|signal| 128 + signal));
    // SAFETY: it has no conditions, and runs none of the parent's handlers.
    unsafe { libc::_exit(code.unwrap_or(1)) }
}

/// Waits for `program`, and kills it when asked to.
fn end_of(program: Pid) -> WaitStatus {
    loop {
        // SAFETY: the set is valid, and the details of a signal may be declined.
        if unsafe { libc::sigwaitinfo(&all_signals(), ptr::null_mut()) } == STOP.as_raw() {
            let _ = kill_process(program, Signal::KILL);
        }
        while let Ok(Some((ended, status))) = wait(WaitOptions::NOHANG) {
            if ended == program {
                return status;
            }
        }
    }
}

fn kill_children() {
    let mut list = [0; 4096];
    let file = open(c"/proc/thread-self/children", OFlags::RDONLY, Mode::empty());
    let length = file.and_then(|file| read(file, &mut list)).unwrap_or_default();
    let ids = str::from_utf8(&list[..length]).unwrap_or_default().split(' ');
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    for pid in ids.filter_map(parse_id) {
        // A list that was cut short may end in a stranger's id.
        if waitid(WaitId::Pid(pid), peek).is_ok() {
            let _ = kill_process(pid, Signal::KILL);
        }
    }
}

fn parse_id(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok()?)
}

fn all_signals() -> libc::sigset_t {
    // SAFETY: all zeroes are a valid `sigset_t`, and the pointer is to a live local.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&mut all);
        all
    }
}
