//! Drives the real `oxcart` binary as a user does.

mod sdk;
mod support;

mod build;
mod bump;
mod catalog;
mod checks;
mod clean;
mod cross;
mod docs;
mod fetch;
mod host;
mod interruptions;
mod kill_loop;
mod limits;
mod passwords;
mod patches;
mod real_catalog;
mod rebuild;
mod release;
mod remote;
mod timings;
