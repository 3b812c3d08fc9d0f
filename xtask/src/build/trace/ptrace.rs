//! The kernel's side of tracing: attaching to a command, and waiting for its processes to stop.
//!
//! A seccomp filter stops a process only at the system calls that name a file. All other calls,
//! and all computing, run at full speed. Only the thread that attached may call these functions.

use libc::{c_int, c_void, pid_t, sock_filter};
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// Children are traced too, and all die with the tracer.
const OPTIONS: c_int = libc::PTRACE_O_TRACEFORK
    | libc::PTRACE_O_TRACEVFORK
    | libc::PTRACE_O_TRACECLONE
    | libc::PTRACE_O_TRACEEXEC
    | libc::PTRACE_O_TRACESECCOMP
    | libc::PTRACE_O_EXITKILL;
const GET_SYSCALL_INFO: u32 = 0x420e;
const PAGE: usize = 4096;

/// A command that will wait for a tracer before it starts.
pub struct Offer(UnixStream);

/// Has `command` wait for [`Offer::accept`], and take on `filter` if it is then traced. With the
/// filter and no tracer, the calls that the filter stops would fail.
pub fn offer(command: &mut Command, filter: Vec<sock_filter>) -> io::Result<Offer> {
    let (ours, mut theirs) = UnixStream::pair()?;
    let wait_for_tracer = move || {
        let mut traced = [0];
        theirs.write_all(&std::process::id().to_ne_bytes())?;
        theirs.read_exact(&mut traced)?;
        if traced == [0] {
            return Ok(());
        }
        rustix::thread::set_no_new_privs(true)?;
        let program =
            libc::sock_fprog { len: filter.len() as u16, filter: filter.as_ptr().cast_mut() };
        // Without this flag, older kernels slow a filtered process down against Spectre.
        let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
        // SAFETY: `program` and the filter that it points to outlive the call.
        checked(unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &program) }).map(drop)
    };
    // SAFETY: the closure makes system calls only, and allocates nothing.
    unsafe { command.pre_exec(wait_for_tracer) };
    Ok(Offer(ours))
}

impl Offer {
    /// Returns whether this thread now traces the command. If the host forbids that, `refused` is
    /// told why, and the command runs untraced.
    pub fn accept(mut self, refused: impl FnOnce(io::Error)) -> bool {
        let mut pid = [0; 4];
        // The command may never be started.
        if self.0.read_exact(&mut pid).is_err() {
            return false;
        }
        let seize = || request(libc::PTRACE_SEIZE as _, pid_t::from_ne_bytes(pid), 0, OPTIONS as _);
        let traced = require_kernel().and_then(|()| seize()).map_err(refused).is_ok();
        // If it was killed meanwhile, its starter reports that.
        let _ = self.0.write_all(&[traced.into()]);
        traced
    }
}

/// `PTRACE_GET_SYSCALL_INFO` came with Linux 5.3.
fn require_kernel() -> io::Result<()> {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let version = release.split(['.', '-']).take(2).map(|part| part.parse().unwrap_or(0));
    if version.lt([5, 3]) { Err(io::Error::other(format!("Linux {release}"))) } else { Ok(()) }
}

/// Why a process stopped.
pub enum Event {
    /// It is about to make a system call.
    Call { number: i64, arguments: [u64; 6] },
    /// It has a new process or thread, which stops too.
    Started { child: pid_t, is_thread: bool },
    /// It has loaded a program. If a thread did that, the thread had another id.
    Executed { former_id: pid_t },
    /// It has ended, with an exit code or by a signal.
    Ended(Option<i32>),
    /// It is new, or goes on after SIGCONT.
    Ready,
    /// A signal is on its way to it.
    Signal(c_int),
    /// SIGSTOP or Ctrl-Z has stopped it.
    Suspended,
}

/// The next event of this thread's processes; none, once all have ended.
pub fn wait() -> Option<(pid_t, Event)> {
    loop {
        let mut status = 0;
        // SAFETY: the pointer is to a live local.
        let pid = unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) };
        if pid < 0 && io::Error::last_os_error().kind() != io::ErrorKind::Interrupted {
            return None;
        }
        // A process that was killed since it stopped gives no details, and its end comes next.
        if let Some(event) = (pid > 0).then(|| decode(pid, status).ok()).flatten() {
            return Some((pid, event));
        }
    }
}

fn decode(pid: pid_t, status: c_int) -> io::Result<Event> {
    if !libc::WIFSTOPPED(status) {
        return Ok(Event::Ended(libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status))));
    }
    let message = || {
        let mut message = 0_usize;
        request(libc::PTRACE_GETEVENTMSG as _, pid, 0, &raw mut message as usize)?;
        Ok::<_, io::Error>(message as pid_t)
    };
    Ok(match (status >> 16, libc::WSTOPSIG(status)) {
        (0, signal) => Event::Signal(signal),
        (libc::PTRACE_EVENT_SECCOMP, _) => {
            // `struct ptrace_syscall_info`: three words of header, the number, the arguments, and
            // what the filter returned.
            let mut info = [0_u64; 11];
            request(GET_SYSCALL_INFO, pid, size_of_val(&info), &raw mut info as usize)?;
            let [_, _, _, number, arguments @ .., foreign] = info;
            Event::Call { number: if foreign as u16 == 0 { number as i64 } else { -1 }, arguments }
        }
        (libc::PTRACE_EVENT_EXEC, _) => Event::Executed { former_id: message()? },
        (libc::PTRACE_EVENT_STOP, libc::SIGTRAP) => Event::Ready,
        (libc::PTRACE_EVENT_STOP, _) => Event::Suspended,
        (kind, _) => {
            Event::Started { child: message()?, is_thread: kind == libc::PTRACE_EVENT_CLONE }
        }
    })
}

/// Lets a process go on as it would without a tracer.
pub fn resume(pid: pid_t, event: &Event) {
    // This fails only for a process that has been killed.
    let _ = match event {
        Event::Ended(_) => return,
        Event::Suspended => request(libc::PTRACE_LISTEN as _, pid, 0, 0),
        Event::Signal(signal) => request(libc::PTRACE_CONT as _, pid, 0, *signal as usize),
        _ => request(libc::PTRACE_CONT as _, pid, 0, 0),
    };
}

/// The C string at `address` in a stopped process, up to the length that a path may have.
pub fn read_string(pid: pid_t, address: u64) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    while text.len() < libc::PATH_MAX as usize {
        // The next page may not be mapped.
        let at = address as usize + text.len();
        let mut piece = [0; 256];
        let length = piece.len().min(PAGE - at % PAGE);
        read_memory(pid, at, &mut piece[..length])?;
        let end = bstr::ByteSlice::find_byte(&piece[..length], 0);
        text.extend(&piece[..end.unwrap_or(length)]);
        if end.is_some() {
            break;
        }
    }
    Ok(text)
}

/// The number at `address` in a stopped process; zero, if there is none.
pub fn read_number(pid: pid_t, address: u64) -> u64 {
    let mut bytes = [0; 8];
    read_memory(pid, address as usize, &mut bytes).map_or(0, |()| u64::from_ne_bytes(bytes))
}

fn read_memory(pid: pid_t, address: usize, bytes: &mut [u8]) -> io::Result<()> {
    let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len: bytes.len() };
    let remote = libc::iovec { iov_base: address as *mut c_void, iov_len: bytes.len() };
    // SAFETY: `local` is `bytes`, and the kernel checks `remote`.
    checked(unsafe { libc::process_vm_readv(pid, &local, 1, &remote, 1, 0) } as i64).map(drop)
}

fn request(request: u32, pid: pid_t, address: usize, data: usize) -> io::Result<i64> {
    // SAFETY: where a request writes through `data`, its caller points that at enough memory.
    checked(unsafe { libc::ptrace(request as _, pid, address, data) })
}

fn checked(result: i64) -> io::Result<i64> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(result) }
}
