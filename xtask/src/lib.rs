//! oxcart cross-builds an OpenCL and SPMD stack for small aarch64 boards.
//!
//! The command line is the interface; this library is not a stable API. `docs/architecture.md`
//! maps the modules.

pub mod build;
pub mod catalog;
pub mod check;
pub mod clean;
pub mod cli;
pub mod deploy;
pub mod fetch;
pub mod package;
pub mod patch;
pub mod pipeline;
pub mod plan;
pub mod repro;
pub mod sdk;
pub mod store;
pub mod support;

// The scripts that are built in would not run. `.gitattributes` spares any new checkout this.
const _: () = assert!(
    !matches!(include_bytes!("lib.rs"), [.., b'\r', b'\n']),
    "git's `autocrlf` gave this checkout CRLF line endings; commit your work, then run \
     `git rm -rq --cached . && git reset --hard`"
);
