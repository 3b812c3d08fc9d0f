//! Drives the real `oxcart` binary as a user does.

mod support;

mod build;
mod bump;
mod catalog;
mod check_gates;
mod check_steps;
mod clean;
mod fetch;
mod host;
mod interruptions;
mod patches;
mod release;
mod remote;
mod timings;
