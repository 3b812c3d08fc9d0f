//! What every sandbox looks like from inside. It is the same on every machine, so outputs are too.

pub const SYSROOT: &str = "/sysroot";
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

pub const ENVIRONMENT: [(&str, &str); 7] = [
    ("PATH", "/oxcart/host/bin:/usr/bin"),
    ("HOME", "/tmp"),
    ("LC_ALL", "C.UTF-8"),
    ("TZ", "UTC"),
    ("SOURCE_DATE_EPOCH", BUILD_EPOCH),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONHASHSEED", "0"),
];
