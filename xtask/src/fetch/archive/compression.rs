//! Undoes the compression around a stream.

use anyhow::Result;
use bzip2::bufread::BzDecoder;
use flate2::bufread::GzDecoder;
use std::io::{self, BufRead, BufReader, Read};

/// Undoes gzip, bzip2, xz or zstd, whichever the stream opens with.
pub fn decompress<'a>(stream: impl Read + 'a) -> Result<Box<dyn Read + 'a>> {
    let mut stream = BufReader::with_capacity(1 << 17, stream);
    Ok(match stream.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(Streams::new(stream, GzDecoder::new, GzDecoder::into_inner)),
        // The first block's mark is matched too, since a tar archive may open with a name `BZh…`.
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', ..] => {
            Box::new(Streams::new(stream, BzDecoder::new, BzDecoder::into_inner))
        }
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Box::new(super::xz::Decoder::new(stream)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(stream)?),
        _ => Box::new(stream),
    })
}

/// Compressed streams, one after another. Unlike the libraries' own readers of several streams,
/// this passes over the zeros with which BSD's tar pads its output to a whole block.
struct Streams<R, D> {
    /// Nothing, after the last stream.
    decoder: Option<D>,
    open: fn(R) -> D,
    close: fn(D) -> R,
}

impl<R, D> Streams<R, D> {
    fn new(input: R, open: fn(R) -> D, close: fn(D) -> R) -> Self {
        Self { decoder: Some(open(input)), open, close }
    }
}

impl<R: BufRead, D: Read> Read for Streams<R, D> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(decoder) = &mut self.decoder {
            let count = decoder.read(buffer)?;
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            let mut input = (self.close)(self.decoder.take().expect("it was just read"));
            while input.fill_buf()?.first() == Some(&0) {
                input.consume(1);
            }
            if !input.fill_buf()?.is_empty() {
                self.decoder = Some((self.open)(input));
            }
        }
        Ok(0)
    }
}
