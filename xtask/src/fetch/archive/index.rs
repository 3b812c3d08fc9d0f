//! The list of an archive's files, and where in it each one's content lies.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

#[derive(Clone, Copy)]
pub struct Place {
    /// Which member holds the content, counted from 0. For a hard link, that is its target.
    pub member: u64,
    pub size: u64,
}

/// Every file and link of an archive, by its path below the top folder.
#[derive(Default)]
pub struct Index(pub BTreeMap<OsString, Place>);

impl Index {
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        for (path, place) in &self.0 {
            bytes.extend(place.member.to_le_bytes());
            bytes.extend(place.size.to_le_bytes());
            bytes.extend((path.len() as u64).to_le_bytes());
            bytes.extend_from_slice(path.as_bytes());
        }
        bytes
    }

    pub fn from_bytes(mut bytes: &[u8]) -> Self {
        let record = || {
            let mut number = || Some(u64::from_le_bytes(*bytes.split_off(..8)?.first_chunk()?));
            let (member, size, length) = (number()?, number()?, number()?);
            let path = OsStr::from_bytes(bytes.split_off(..length as usize)?);
            Some((path.to_owned(), Place { member, size }))
        };
        Self(std::iter::from_fn(record).collect())
    }
}
