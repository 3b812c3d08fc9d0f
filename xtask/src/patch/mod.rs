//! Applies patch stacks, and does for them what git lacks.

pub mod apply;
pub mod bump;
pub mod diff;
pub mod drop;
pub mod edit;
pub mod export;
pub mod header;
pub mod import;
pub mod inspect;
pub mod place;
pub mod repo;
pub mod rewrite;
pub mod save;
pub mod series;
pub mod source;
pub mod tree;
pub mod worktree;
