//! Sparse files in pax archives, in GNU tar's formats 0.0, 0.1 and 1.0. BSD's tar writes 1.0 unasked.
//!
//! Such an entry has a made-up name, and holds only the stretches between the file's holes. The tar
//! library gives both as they are.

use super::MAX_HEADER_BYTES;
use anyhow::{Context, Result, bail, ensure};
use bstr::ByteSlice;
use std::ffi::OsStr;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

const BLOCK: usize = 512;

/// What an entry's pax records say of a sparse file.
#[derive(Default)]
pub struct Sparse {
    /// The real one, if the entry's is made up.
    pub path: Option<PathBuf>,
    /// With the holes.
    pub size: u64,
    /// The offset and the length of each stretch of data, in turn.
    map: Vec<u64>,
    /// From format 1.0 on, the map opens the entry's data.
    major: u64,
}

fn number(text: &[u8]) -> Result<u64> {
    let parsed = text.to_str().ok().and_then(|text| text.parse().ok());
    parsed.context("a sparse file's map is damaged")
}

impl Sparse {
    pub fn of(entry: &mut tar::Entry<impl Read>) -> Result<Option<Self>> {
        let mut found: Option<Self> = None;
        // The library takes a record with a newline, as in a binary attribute, for a damaged one.
        for record in entry.pax_extensions()?.into_iter().flatten().flatten() {
            let Some(key) = record.key_bytes().strip_prefix(b"GNU.sparse.") else { continue };
            let (sparse, value) = (found.get_or_insert_default(), record.value_bytes());
            match key {
                b"name" => sparse.path = Some(OsStr::from_bytes(value).into()),
                b"size" | b"realsize" => sparse.size = number(value)?,
                b"major" => sparse.major = number(value)?,
                b"map" | b"offset" | b"numbytes" => {
                    for text in value.split_str(",") {
                        sparse.map.push(number(text)?);
                    }
                }
                _ => {}
            }
        }
        Ok(found)
    }

    /// The file's bytes, from the `stored` bytes of the entry's `data`.
    pub fn expand<R: Read>(mut self, mut data: R, mut stored: u64) -> Result<Expanded<R>> {
        match self.major {
            0 => {}
            1 => stored -= self.read_map(&mut data)?,
            major => bail!("a sparse file has the unknown format {major}"),
        }
        let (mut stretches, mut end, mut total) = (Vec::new(), 0, 0);
        for pair in self.map.chunks(2) {
            let &[offset, length] = pair else { bail!("a sparse file's map is cut short") };
            ensure!(
                end <= offset && offset <= self.size && length <= self.size - offset,
                "a sparse file's map is out of order"
            );
            (end, total) = (offset + length, total + length);
            stretches.push(offset..end);
        }
        ensure!(total == stored, "a sparse file's map does not match its data");
        stretches.reverse();
        Ok(Expanded { data, stretches, position: 0, size: self.size })
    }

    /// Reads a count of stretches and then the map, a number a line. Returns how much was read.
    fn read_map(&mut self, data: &mut impl Read) -> Result<u64> {
        let (mut numbers, mut line, mut read) = (Vec::new(), Vec::new(), 0);
        let is_whole = |numbers: &[u64]| match numbers {
            [count, map @ ..] => map.len() as u64 / 2 >= *count,
            [] => false,
        };
        while !is_whole(&numbers) {
            ensure!(read < MAX_HEADER_BYTES, "a sparse file's map is over the limit of 1 MiB");
            let mut block = [0; BLOCK];
            data.read_exact(&mut block).context("a sparse file's map is cut short")?;
            read += BLOCK as u64;
            for byte in block {
                match byte {
                    _ if is_whole(&numbers) => break,
                    b'\n' => numbers.push(number(&std::mem::take(&mut line))?),
                    _ => line.push(byte),
                }
            }
        }
        self.map = numbers.split_off(1);
        Ok(read)
    }
}

/// Reads a sparse file, with zeros for its holes.
pub struct Expanded<R> {
    data: R,
    /// Those that are still to come, the last first.
    stretches: Vec<Range<u64>>,
    position: u64,
    size: u64,
}

impl<R: Read> Read for Expanded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.stretches.pop_if(|stretch| stretch.end <= self.position).is_some() {}
        let next = self.stretches.last().cloned().unwrap_or(self.size..self.size);
        let count = match next.contains(&self.position) {
            true => (&mut self.data).take(next.end - self.position).read(buffer)?,
            false => io::repeat(0).take(next.start - self.position).read(buffer)?,
        };
        self.position += count as u64;
        Ok(count)
    }
}
