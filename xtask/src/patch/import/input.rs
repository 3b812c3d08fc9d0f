//! Reads what the user names: a file, standard input, a URL, or a series with its patches.

use super::piece::Piece;
use super::text;
use crate::catalog::RelPath;
use crate::catalog::stack::{Entry, MAX_PATCH_BYTES, MAX_STACK_BYTES, parse_series};
use crate::fetch::{Fetcher, archive};
use crate::refuse;
use crate::support::error::Hint;
use anyhow::{Context, Result};
use bstr::ByteSlice;
use fs_err as fs;
use reqwest::Url;
use std::collections::BTreeSet;
use std::io::Read;
use std::path::PathBuf;

/// Where a patch or a series is.
#[derive(Clone, Debug)]
pub enum Place {
    Stdin,
    File(PathBuf),
    Url(Url),
}

pub enum Input {
    Text(Piece),
    Series(Series),
}

pub struct Series {
    pub text: String,
    pub entries: Vec<(Entry, Piece)>,
    /// The patches that comments name, which come along so that they can be turned on again.
    pub disabled: Vec<(RelPath, Vec<u8>)>,
}

impl From<PathBuf> for Place {
    fn from(path: PathBuf) -> Self {
        let url = path.to_str().and_then(|text| Url::parse(text).ok());
        match url.filter(|url| matches!(url.scheme(), "http" | "https")) {
            Some(url) => Self::Url(url),
            None if path.as_os_str() == "-" => Self::Stdin,
            None if path.join("series").is_file() => Self::File(path.join("series")),
            None => Self::File(path),
        }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Stdin => f.write_str("standard input"),
            Self::File(path) => path.display().fmt(f),
            // A query may hold a token.
            Self::Url(url) => write!(f, "{}{}", url.origin().ascii_serialization(), url.path()),
        }
    }
}

/// `fix.patch` for `fix.patch.gz`.
pub fn uncompressed_name(name: &str) -> String {
    let plain =
        [".gz", ".bz2", ".xz", ".zst", ".base64"].iter().find_map(|it| name.strip_suffix(it));
    plain.unwrap_or(name).to_owned()
}

/// All of a patch, which may be compressed.
pub fn uncompressed(stream: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    archive::decompress(stream)?
        .take(MAX_PATCH_BYTES + 1)
        .read_to_end(&mut bytes)
        .hint("get the file again")?;
    if bytes.len() as u64 > MAX_PATCH_BYTES {
        refuse!("it is over the limit of {} MiB", MAX_PATCH_BYTES >> 20; "split the patch");
    }
    Ok(bytes)
}

impl Place {
    fn name(&self) -> Option<String> {
        let name = match self {
            Self::File(path) if !path.starts_with("/dev") => path.file_name()?.to_string_lossy(),
            Self::Url(url) => url
                .path_segments()?
                .next_back()
                .filter(|it| it.contains('.') || *it == "series")?
                .into(),
            _ => return None,
        };
        Some(uncompressed_name(&name))
    }

    fn beside(&self, name: &RelPath) -> Self {
        match self {
            Self::Stdin => Self::File(name.as_str().into()),
            Self::File(path) => Self::File(path.with_file_name(name.as_str())),
            Self::Url(url) => {
                // The query stays, since it may name a branch.
                let mut url = url.clone();
                url.path_segments_mut()
                    .expect("it has a host")
                    .pop()
                    .extend(name.as_str().split('/'));
                Self::Url(url)
            }
        }
    }

    fn bytes(&self, fetcher: &Fetcher) -> Result<Vec<u8>> {
        let stream: Box<dyn Read> = match self {
            Self::Stdin => Box::new(std::io::stdin()),
            Self::File(path) if path.is_dir() => {
                refuse!("it is a folder with no `series` file"; "name the patches in it, in their order")
            }
            Self::File(path) => Box::new(fs::File::open(path).hint("check the path")?),
            Self::Url(url) => {
                let body = fetcher.http()?.get(url.as_str(), MAX_PATCH_BYTES);
                Box::new(std::io::Cursor::new(
                    body.hint("check the address, or save the patch and import the file")?,
                ))
            }
        };
        uncompressed(stream)
    }

    pub fn read(&self, fetcher: &Fetcher) -> Result<Input> {
        let text = self.bytes(fetcher).with_context(|| self.to_string())?;
        let piece = Piece::of_file(text, self.name());
        if text::mentions_diff(&piece.text) {
            return Ok(Input::Text(piece));
        }
        let text = piece.text.to_str_lossy().replace('\u{feff}', "");
        let entries = parse_series(&self.to_string(), &text);
        let is_there =
            |entry: &Entry| matches!(self.beside(&entry.name), Self::File(it) if it.is_file());
        let by_name =
            piece.name.as_ref().is_some_and(|it| it.split(['.', '-']).any(|word| word == "series"));
        if !by_name && !entries.as_ref().is_ok_and(|entries| entries.iter().any(is_there)) {
            return Ok(Input::Text(piece));
        }
        self.series(fetcher, entries?, text).map(Input::Series)
    }

    fn series(&self, fetcher: &Fetcher, entries: Vec<Entry>, text: String) -> Result<Series> {
        let mut series = Series { text, entries: Vec::new(), disabled: Vec::new() };
        let mut total = 0;
        for entry in entries {
            let text = self.beside(&entry.name).bytes(fetcher);
            let text = text.with_context(|| format!("{self}:{}: {}", entry.line, entry.name))?;
            total += text.len() as u64;
            if total > MAX_STACK_BYTES {
                refuse!("{self}:{}: the series passes the limit of {} MiB", entry.line, MAX_STACK_BYTES >> 20; "split the series");
            }
            series.entries.push((entry, Piece::of_file(text, None)));
        }
        let comments = series.text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        let name = |it: &str| it.trim_start_matches('#').split_whitespace().next()?.parse().ok();
        for name in comments.filter_map(name).collect::<BTreeSet<_>>() {
            if let place @ Self::File(_) = self.beside(&name)
                && let Some(text) = place.bytes(fetcher).ok().filter(|it| text::mentions_diff(it))
            {
                series.disabled.push((name, Piece::of_file(text, None).text));
            }
        }
        Ok(series)
    }
}
