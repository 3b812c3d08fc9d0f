//! What a release's tarball, .deb or .rpm holds, and what the lists inside it say that it should.

use super::dist::system;
use super::manifest::{self, Manifest};
use super::sums::{self, Sums};
use super::tree::Node;
use crate::fetch::archive::{self, Member};
use crate::support::digest::Digest;
use anyhow::{Context, Result, bail};
use fs_err as fs;
use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

/// The largest checksum list or manifest that is read.
const MAX_LIST_BYTES: u64 = 16 << 20;
/// All that a .deb's control archive may hold. A script there would run as root.
const CONTROL_FILES: [&str; 3] = ["control", "md5sums", "conffiles"];

pub struct Holdings {
    pub found: Sums,
    /// By its `SHA256SUMS`.
    pub listed: Sums,
    /// By its manifest, if it is a part.
    pub in_manifest: Sums,
}

#[derive(Default)]
struct Reader {
    found: Sums,
    /// The topmost file of each list's name, and its text.
    lists: BTreeMap<&'static str, (PathBuf, String)>,
}

impl Holdings {
    /// Reads the file, if it is of one of those kinds.
    pub fn read(path: &Path) -> Result<Option<Self>> {
        let (mut file, mut reader) = (BufReader::new(fs::File::open(path)?), Reader::default());
        let is_package = match file.fill_buf()? {
            head if head.starts_with(b"!<arch>\n") => reader.deb(file).map(|()| true)?,
            [0xed, 0xab, 0xee, 0xdb, ..] => reader.rpm(file).map(|()| true)?,
            head if head.starts_with(b"\x1f\x8b") || head.get(257..262) == Some(b"ustar") => {
                archive::visit(file, |path, member| reader.add(path, member)).map(|()| false)?
            }
            _ => return Ok(None),
        };
        let Reader { mut found, lists } = reader;
        let (place, text) = lists.get(sums::FILE).context("it holds no SHA256SUMS")?;
        found.remove(&place.display().to_string());
        let home = place.with_file_name("");
        let below = |folder: &Path, sums: Sums| -> Sums {
            sums.into_iter()
                .map(|(name, sha256)| (folder.join(name).display().to_string(), sha256))
                .collect()
        };
        // A package's list counts from the root, and a tarball's from its own folder.
        let top = if is_package { Path::new("") } else { &home };
        let mut listed = below(top, sums::parse(sums::FILE, text)?);
        let mut in_manifest = Sums::new();
        if let Some((_, text)) =
            lists.get(manifest::FILE).filter(|(path, _)| path.parent() == place.parent())
        {
            let manifest = Manifest::parse(text)?;
            in_manifest = below(&home, manifest.sums());
            if is_package {
                listed.extend(system::links(&manifest).digests()?);
            }
        }
        Ok(Some(Self { found, listed, in_manifest }))
    }
}

impl Reader {
    fn add(&mut self, path: &Path, member: Member) -> Result<()> {
        let list = [sums::FILE, manifest::FILE].into_iter().find(|name| path.ends_with(name));
        let is_topmost = |name: &&str| {
            self.lists.get(name).is_none_or(|(other, _)| other.iter().count() > path.iter().count())
        };
        let sha256 = match (member, list.filter(is_topmost)) {
            (Member::File { size: ..=MAX_LIST_BYTES, content, .. }, Some(name)) => {
                let mut bytes = Vec::new();
                content.read_to_end(&mut bytes)?;
                self.lists
                    .insert(name, (path.to_owned(), String::from_utf8_lossy(&bytes).into_owned()));
                Digest::of(bytes)
            }
            (Member::File { content, .. }, _) => Digest::of_reader(content)?,
            (Member::Symlink(target) | Member::HardLink(target), _) => {
                Node::Link(target).digest()?
            }
        };
        if self.found.insert(path.display().to_string(), sha256).is_some() {
            bail!("it holds {path:?} twice");
        }
        Ok(())
    }

    fn deb(&mut self, file: impl Read) -> Result<()> {
        let mut members = ar::Archive::new(file);
        while let Some(member) = members.next_entry() {
            let member = member?;
            match member.header().identifier() {
                name if name.starts_with(b"data.tar") => {
                    archive::visit(member, |path, member| self.add(path, member))?
                }
                name if name.starts_with(b"control.tar") => {
                    archive::visit(member, |path, member| {
                        let known = CONTROL_FILES.iter().any(|name| path == *name);
                        if known {
                            Ok(())
                        } else {
                            self.add(&Path::new("DEBIAN").join(path), member)
                        }
                    })?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn rpm(&mut self, mut file: impl BufRead) -> Result<()> {
        let package = rpm::Package::parse(&mut file)?;
        package.verify_digests()?;
        for file in package.files()? {
            let file = file?;
            let (path, mut content) = (file.metadata.path(), file.content().unwrap_or_default());
            let member = match file.metadata.file_type() {
                rpm::FileType::Dir => continue,
                rpm::FileType::SymbolicLink => {
                    Member::Symlink(file.metadata.linkto().unwrap_or_default().into())
                }
                _ => Member::File {
                    executable: false,
                    size: content.len() as u64,
                    content: &mut content,
                },
            };
            self.add(path.strip_prefix("/").unwrap_or(&path), member)?;
        }
        Ok(())
    }
}
