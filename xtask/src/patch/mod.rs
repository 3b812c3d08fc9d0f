//! Applies patch stacks, and does for them what git lacks.

pub mod apply;
pub mod bump;
pub mod commit;
pub mod diff;
mod draft;
pub mod drop;
pub mod edit;
pub mod export;
pub mod header;
pub mod import;
pub mod inspect;
mod lines;
mod pattern;
mod place;
pub mod presence;
mod quilt;
pub mod repo;
pub mod rewrite;
pub mod save;
pub mod series;
pub mod session;
mod source;
pub mod tree;
pub mod under_way;
mod unused;
pub mod worktree;
mod writer;
