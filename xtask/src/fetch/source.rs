//! Pristine sources in the store.

use super::{Fetcher, archive};
use crate::catalog::{Pin, Selection};
use crate::store::Entry;
use crate::support::digest::Digest;
use crate::support::progress;
use anyhow::{Context, Result};

pub const KIND: &str = "sources";

pub fn key(pin: &Pin, selection: &Selection) -> Digest {
    Digest::of_value(&(pin.sha256, selection, archive::REVISION))
}

/// The selected part of an archive, unpacked and unpatched.
pub fn pristine(fetcher: &Fetcher, pin: &Pin, selection: &Selection) -> Result<Entry> {
    fetcher.store.ensure(KIND, key(pin, selection), |dir| {
        let file = fetcher.file(pin)?;
        progress::status("Unpacking", &pin.label);
        archive::unpack(&file, dir, &|path| selection.contains(path))
            .with_context(|| format!("{}: cannot unpack {}", pin.label, pin.file))
    })
}
