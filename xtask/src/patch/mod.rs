//! Applies patch stacks, and does for them what git lacks.

pub mod apply;
