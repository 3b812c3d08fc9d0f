//! Decodes xz on several cores, where the file was written in blocks.

use crate::support::parallel;
use liblzma::stream::{Action, MtStreamBuilder, Status, Stream};
use std::io::{self, BufRead, Read};

const MAX_MEMORY: u64 = 1 << 30;
/// liblzma uses fewer threads rather than go past this.
const MAX_MEMORY_FOR_THREADS: u64 = 160 << 20;

/// liblzma's binding has no switch for several streams in a file when threads are used.
pub struct Decoder<R> {
    input: R,
    /// Nothing, between two streams.
    stream: Option<Stream>,
}

impl<R: BufRead> Decoder<R> {
    pub fn new(input: R) -> Self {
        Self { input, stream: None }
    }
}

fn start() -> io::Result<Stream> {
    // With a spare thread, a core does not idle while the oldest block is being read.
    let threads = parallel::cores().min(16) as u32 + 1;
    let mut builder = MtStreamBuilder::new();
    builder.threads(threads).memlimit_threading(MAX_MEMORY_FOR_THREADS).memlimit_stop(MAX_MEMORY);
    Ok(builder.decoder()?)
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !buffer.is_empty() {
            let input = self.input.fill_buf()?;
            let Some(stream) = &mut self.stream else {
                match input.first() {
                    None => break,
                    // Streams may be padded with zeros.
                    Some(0) => self.input.consume(1),
                    Some(_) => self.stream = Some(start()?),
                }
                continue;
            };
            let (read, written) = (stream.total_in(), stream.total_out());
            let action = if input.is_empty() { Action::Finish } else { Action::Run };
            let status = stream.process(input, buffer, action)?;
            let written = (stream.total_out() - written) as usize;
            self.input.consume((stream.total_in() - read) as usize);
            match status {
                Status::StreamEnd => self.stream = None,
                Status::MemNeeded => return Err(io::ErrorKind::UnexpectedEof.into()),
                _ => {}
            }
            if written > 0 {
                return Ok(written);
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;

    fn decode(bytes: &[u8]) -> std::io::Result<String> {
        let mut text = String::new();
        super::Decoder::new(bytes).read_to_string(&mut text).map(|_| text)
    }

    #[test]
    fn every_stream_is_read_and_a_cut_is_an_error() {
        let [one, two] =
            ["one", "two"].map(|text| liblzma::encode_all(text.as_bytes(), 0).unwrap());
        let both = [one, vec![0; 4], two].concat();
        assert_eq!(decode(&both).unwrap(), "onetwo");
        assert!(decode(&both[..both.len() - 1]).is_err());
    }
}
