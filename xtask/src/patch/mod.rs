//! Applies patch stacks, and does for them what git lacks.

pub mod apply;
pub mod bump;
pub mod diff;
pub mod header;
pub mod place;
pub mod repo;
pub mod rewrite;
pub mod tree;
pub mod worktree;
