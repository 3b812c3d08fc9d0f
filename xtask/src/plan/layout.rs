//! What every sandbox looks like from inside. It is the same on every machine, so outputs are too.

pub const SYSROOT: &str = "/sysroot";
/// Holds the folders below.
pub const TREE: &str = "/oxcart";
pub const SOURCE: &str = "/oxcart/src";
pub const BUILD: &str = "/oxcart/build";
/// The outputs of a step's `needs`, and the prefix of a step that builds for the board.
pub const DEPS: &str = "/oxcart/deps";
/// The same for `host-needs`, and for a step that builds for this machine.
pub const HOST: &str = "/oxcart/host";
/// Generated toolchain files and wrappers.
pub const CROSS: &str = "/oxcart/cross";
/// `DESTDIR`.
pub const OUT: &str = "/oxcart/out";

/// The time that builds see. It is fixed, so that a new release does not rebuild LLVM.
pub const BUILD_EPOCH: &str = "1767225600";

/// The time of the files that a step is given, an hour before [`BUILD_EPOCH`]. An archive's older
/// files stay older.
pub const UNPATCHED_TIME: i64 = 1_767_222_000;
/// But a file that a patch has changed is newer, as it would be after `patch`.
pub const PATCHED_TIME: i64 = UNPATCHED_TIME + 60;

pub const ENVIRONMENT: [(&str, &str); 7] = [
    ("PATH", "/oxcart/host/bin:/usr/bin"),
    ("HOME", "/tmp"),
    ("LC_ALL", "C.UTF-8"),
    ("TZ", "UTC"),
    ("SOURCE_DATE_EPOCH", BUILD_EPOCH),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONHASHSEED", "0"),
];

/// The parts of a build's sandbox, by what may change in them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// The locked packages. With others, a step takes another build tree.
    Toolchain,
    /// What a step is given to read.
    Input,
    Build,
    /// It is empty whenever Ninja starts.
    Temporary,
    /// The kernel's files, and those with which oxcart runs the build.
    Untraced,
}

impl Area {
    /// `path` is absolute, and has no `..`.
    pub fn of(path: &str) -> Self {
        let is_in = |folders: &[&str]| {
            let mut rests = folders.iter().filter_map(|folder| path.strip_prefix(folder));
            rests.any(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        match () {
            () if is_in(&[SOURCE, DEPS, HOST, CROSS]) => Self::Input,
            () if is_in(&[BUILD]) => Self::Build,
            () if is_in(&[OUT, "/tmp"]) => Self::Temporary,
            () if path.starts_with("/oxcart/") || is_in(&["/proc", "/dev"]) => Self::Untraced,
            () => Self::Toolchain,
        }
    }
}
