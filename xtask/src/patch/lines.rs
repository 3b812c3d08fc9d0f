//! Lines of bytes, in whatever encoding.

use bstr::ByteSlice;

/// A file's lines, each with its ending.
pub fn of(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.lines_with_terminator().collect()
}

/// A line without its LF or CRLF.
pub fn without_ending(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// The spaces and tabs that open a line.
pub fn margin(line: &[u8]) -> &[u8] {
    &line[..line.iter().take_while(|byte| matches!(byte, b' ' | b'\t')).count()]
}

/// Adds lines to `text`, whose last line gets an ending if it had none.
pub fn append(text: &mut Vec<u8>, more: &[u8]) {
    if !more.is_empty() && text.last().is_some_and(|&last| last != b'\n') {
        text.push(b'\n');
    }
    text.extend_from_slice(more);
}
