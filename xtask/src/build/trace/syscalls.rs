//! The system calls that name a file, and the seccomp filter that stops a process at them.

use Operation::{Change, Lookup, MakeFolder, Open, OpenHow, Read, Rename, Replace, Stat};
use libc::sock_filter;

/// What a system call does with a path.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    Lookup,
    Stat,
    Read,
    /// With the number of the argument that holds the flags.
    Open(usize),
    /// The same for `openat2`, whose argument points to the flags.
    OpenHow(usize),
    /// Changes the file that the path leads to.
    Change,
    /// Makes or removes the name itself, and does not follow it if it is a link.
    Replace,
    MakeFolder,
    Rename,
}

/// One of a system call's paths.
pub struct Operand {
    call: i64,
    /// The number of the argument that holds the path.
    pub path: usize,
    /// The same for the descriptor of the folder that a relative path starts in, if there is one.
    pub folder: Option<usize>,
    pub operation: Operation,
}

/// A call such as `openat`, where each path comes after a descriptor.
const fn at(call: i64, path: usize, operation: Operation) -> Operand {
    Operand { call, path, folder: Some(path - 1), operation }
}

const fn plain(call: i64, path: usize, operation: Operation) -> Operand {
    Operand { call, path, folder: None, operation }
}

/// The C library has no name for it on every processor.
const FCHMODAT2: i64 = 452;

const OPERANDS: &[Operand] = &[
    at(libc::SYS_openat, 1, Open(2)),
    at(libc::SYS_openat2, 1, OpenHow(2)),
    at(libc::SYS_newfstatat, 1, Stat),
    at(libc::SYS_statx, 1, Stat),
    at(libc::SYS_faccessat, 1, Lookup),
    at(libc::SYS_faccessat2, 1, Lookup),
    at(libc::SYS_readlinkat, 1, Lookup),
    plain(libc::SYS_chdir, 0, Lookup),
    plain(libc::SYS_execve, 0, Read),
    at(libc::SYS_execveat, 1, Read),
    plain(libc::SYS_truncate, 0, Change),
    at(libc::SYS_fchmodat, 1, Change),
    at(FCHMODAT2, 1, Change),
    at(libc::SYS_mkdirat, 1, MakeFolder),
    at(libc::SYS_mknodat, 1, Replace),
    at(libc::SYS_unlinkat, 1, Replace),
    at(libc::SYS_symlinkat, 2, Replace),
    at(libc::SYS_linkat, 1, Read),
    at(libc::SYS_linkat, 3, Replace),
    at(libc::SYS_renameat2, 1, Rename),
    at(libc::SYS_renameat2, 3, Rename),
];

/// The older forms, which newer processors do without.
#[cfg(target_arch = "x86_64")]
const OLDER_OPERANDS: &[Operand] = &[
    plain(libc::SYS_open, 0, Open(1)),
    plain(libc::SYS_creat, 0, Change),
    plain(libc::SYS_stat, 0, Stat),
    plain(libc::SYS_lstat, 0, Stat),
    plain(libc::SYS_access, 0, Lookup),
    plain(libc::SYS_readlink, 0, Lookup),
    plain(libc::SYS_chmod, 0, Change),
    plain(libc::SYS_mkdir, 0, MakeFolder),
    plain(libc::SYS_mknod, 0, Replace),
    plain(libc::SYS_unlink, 0, Replace),
    plain(libc::SYS_rmdir, 0, Replace),
    plain(libc::SYS_symlink, 1, Replace),
    plain(libc::SYS_link, 0, Read),
    plain(libc::SYS_link, 1, Replace),
    plain(libc::SYS_rename, 0, Rename),
    plain(libc::SYS_rename, 1, Rename),
    at(libc::SYS_renameat, 1, Rename),
    at(libc::SYS_renameat, 3, Rename),
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER_OPERANDS: &[Operand] = &[];

/// Calls after which paths mean something else. They stop a process, and have no operands.
const REMAPPING: [i64; 4] =
    [libc::SYS_mount, libc::SYS_move_mount, libc::SYS_pivot_root, libc::SYS_chroot];

/// io_uring would open files unseen. It fails as on an older kernel, so programs do without.
const WITHHELD: i64 = libc::SYS_io_uring_setup;

/// The kernel's `AUDIT_ARCH_…` for this program's own calls. A 32-bit program's have other numbers.
const NATIVE: u32 = if cfg!(target_arch = "x86_64") { 0xc000_003e } else { 0xc000_00b7 };

/// None for a call that the filter stopped, but that cannot be followed.
pub fn operands(call: i64) -> impl Iterator<Item = &'static Operand> {
    OPERANDS.iter().chain(OLDER_OPERANDS).filter(move |operand| operand.call == call)
}

/// A classic BPF program. For a call that is not [`NATIVE`], it hands the tracer a 1.
pub fn filter() -> Vec<sock_filter> {
    let instruction = |code: u32, k, jt, jf| sock_filter { code: code as u16, k, jt, jf };
    let load = |offset| instruction(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    let skip_if =
        |value, equal, unequal| instruction(libc::BPF_JMP | libc::BPF_JEQ, value, equal, unequal);
    let answer = |action| instruction(libc::BPF_RET, action, 0, 0);
    // The offsets are those of `arch` and `nr` in `struct seccomp_data`.
    let mut program =
        vec![load(4), skip_if(NATIVE, 1, 0), answer(libc::SECCOMP_RET_TRACE | 1), load(0)];
    let traced = OPERANDS.iter().chain(OLDER_OPERANDS).map(|operand| operand.call).chain(REMAPPING);
    let traced = traced.map(|call| (call, libc::SECCOMP_RET_TRACE));
    let withheld = [(WITHHELD, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32)];
    for (call, action) in traced.chain(withheld) {
        program.extend([skip_if(call as u32, 0, 1), answer(action)]);
    }
    program.push(answer(libc::SECCOMP_RET_ALLOW));
    program
}
