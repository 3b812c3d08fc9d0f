//! Drives the real `oxcart` binary as a user does.

mod support;

mod build;
mod bump;
mod catalog;
mod check_crashes;
mod check_gates;
mod check_steps;
mod clean;
mod docs;
mod fetch;
mod host;
mod interruptions;
mod kill_loop;
mod patches;
mod real_catalog;
mod release;
mod remote;
mod timings;
