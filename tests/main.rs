//! Drives the real `oxcart` binary as a user does.

mod support;

mod build;
mod catalog;
mod clean;
mod fetch;
mod host;
mod interruptions;
mod release;
mod timings;
