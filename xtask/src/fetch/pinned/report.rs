//! Tells which origins failed, and what to do about the files that are still missing.

use super::Batch;
use crate::catalog::Pin;
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::progress;
use anyhow::Result;

/// An origin that did not give a pin's bytes.
pub struct Miss {
    pub origin: String,
    pub cause: Cause,
}

pub enum Cause {
    Received(Digest),
    Failed(String),
}

impl Batch<'_> {
    pub(super) fn report(&self) -> Result<()> {
        let misses = self.misses.lock().unwrap();
        let misses_of = |pin: &Pin| misses.get(&pin.sha256).map_or(&[][..], Vec::as_slice);
        let mismatched =
            |pin: &Pin| misses_of(pin).iter().any(|miss| matches!(miss.cause, Cause::Received(_)));
        let describe = |pin: &Pin| {
            let mut text = match mismatched(pin) {
                true => format!(
                    "{}: the download does not match its checksum\n  expected {} ({})",
                    pin.label, pin.sha256, pin.place
                ),
                false => format!("{}: no origin has {} ({})", pin.label, pin.file, pin.place),
            };
            for Miss { origin, cause } in misses_of(pin) {
                text += &match cause {
                    Cause::Received(digest) => format!("\n  received {digest} ({origin})"),
                    Cause::Failed(why) => format!("\n  tried {origin}: {why}"),
                };
            }
            text
        };
        for pin in self.pins.iter().filter(|pin| self.fetcher.has(pin) && mismatched(pin)) {
            progress::warn(format!("{}\n  a later origin had the right bytes", describe(pin)));
        }
        let missing = self.missing();
        let list = missing.iter().map(|pin| describe(pin)).collect::<Vec<_>>().join("\n");
        if missing.is_empty() {
            Ok(())
        } else if missing.iter().any(|pin| mismatched(pin)) {
            refuse!("{list}"; "nothing wrong was stored; if upstream replaced the file, compare the two before you change the pin")
        } else if self.fetcher.settings.offline {
            let gaps: String =
                missing.iter().map(|pin| format!("\n  {} ({})", pin.label, pin.file)).collect();
            refuse!("--offline, and the store lacks:{gaps}"; "run `oxcart fetch` while online, or give --mirror the folder of an inputs bundle")
        } else if missing.iter().any(|pin| pin.debian.is_some()) {
            refuse!("{list}"; "if Debian has dropped that version, give --mirror a release's inputs bundle, or move to current packages with `oxcart lock`; on a host that is not Debian, set OXCART_DEBIAN_MIRROR")
        } else {
            refuse!("{list}"; "check the network and the recipe's `url`, or give --mirror a folder that holds the file")
        }
    }
}
