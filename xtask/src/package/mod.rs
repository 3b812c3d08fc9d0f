//! Turns the steps' outputs into a release.

pub mod manifest;
mod release;

pub use release::{Part, Release};
