//! Small pieces that every stage uses. Nothing here knows of a stage.

pub mod cpu;
pub mod digest;
pub mod errata;
pub mod error;
pub mod files;
pub mod git;
pub mod keeper;
pub mod parallel;
pub mod process;
pub mod progress;
pub mod timeline;
pub mod version;
