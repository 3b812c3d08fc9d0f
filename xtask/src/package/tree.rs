//! A list of files that becomes the same tar archive wherever and by whomever it is written.

use crate::support::digest::Digest;
use crate::support::files;
use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use fs_err as fs;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use tar::{EntryType, Header};

#[derive(Clone, Debug, Default)]
pub struct Tree(pub BTreeMap<PathBuf, Node>);

#[derive(Clone, Debug)]
pub enum Node {
    Bytes { bytes: Vec<u8>, executable: bool },
    File { from: PathBuf, executable: bool },
    Link(PathBuf),
}

impl Node {
    pub fn mode(&self) -> u16 {
        match self {
            Self::Link(_) => 0o777,
            Self::Bytes { executable: true, .. } | Self::File { executable: true, .. } => 0o755,
            _ => 0o644,
        }
    }

    pub fn size(&self) -> Result<u64> {
        Ok(match self {
            Self::Bytes { bytes, .. } => bytes.len() as u64,
            Self::File { from, .. } => fs::metadata(from)?.len(),
            Self::Link(_) => 0,
        })
    }

    /// A link's bytes are its target.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Bytes { bytes, .. } => bytes.clone(),
            Self::File { from, .. } => fs::read(from)?,
            Self::Link(target) => target.as_os_str().as_encoded_bytes().to_vec(),
        })
    }

    pub fn digest(&self) -> Result<Digest> {
        match self {
            Self::File { from, .. } => Digest::of_file(from),
            small => small.bytes().map(Digest::of),
        }
    }
}

impl Tree {
    /// `tree`, moved into `folder`.
    pub fn below(folder: &str, tree: Self) -> Self {
        Self(tree.0.into_iter().map(|(path, node)| (Path::new(folder).join(path), node)).collect())
    }

    pub fn add_text(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), Node::Bytes { bytes: bytes.into(), executable: false });
    }

    pub fn add_program(&mut self, path: impl Into<PathBuf>, bytes: impl Into<Vec<u8>>) {
        self.0.insert(path.into(), Node::Bytes { bytes: bytes.into(), executable: true });
    }

    pub fn add_file(&mut self, path: impl Into<PathBuf>, from: PathBuf, executable: bool) {
        self.0.insert(path.into(), Node::File { from, executable });
    }

    /// Adds, below `folder`, the files and links of `dir` that `enter` lets through.
    pub fn add_folder(
        &mut self,
        folder: &Path,
        dir: &Path,
        enter: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        for (path, metadata) in files::walk_where(dir, enter)? {
            let from = dir.join(&path);
            let node = match metadata.is_symlink() {
                true => Node::Link(fs::read_link(from)?),
                false => Node::File { from, executable: files::is_executable(&metadata) },
            };
            self.0.insert(folder.join(path), node);
        }
        Ok(())
    }

    pub fn folders(&self) -> BTreeSet<&Path> {
        let above = self.0.keys().flat_map(|path| path.ancestors().skip(1));
        above.filter(|folder| *folder != Path::new("")).collect()
    }

    pub fn digests(&self) -> Result<BTreeMap<String, Digest>> {
        let entry =
            |(path, node): (&PathBuf, &Node)| Ok((path.display().to_string(), node.digest()?));
        self.0.iter().map(entry).collect()
    }

    /// Writes the archive: sorted, owned by root, and all of one date.
    pub fn write_tar<W: Write>(&self, out: W, epoch: u32) -> Result<W> {
        let folders = self.folders().into_iter().map(|path| (path, None));
        let nodes = self.0.iter().map(|(path, node)| (path.as_path(), Some(node)));
        let mut tar = tar::Builder::new(BufWriter::with_capacity(1 << 18, out));
        for (path, node) in folders.chain(nodes).collect::<BTreeMap<_, _>>() {
            append(&mut tar, path, node, epoch).with_context(|| path.display().to_string())?;
        }
        Ok(tar.into_inner()?.into_inner().map_err(io::IntoInnerError::into_error)?)
    }

    pub fn write_gzipped(&self, file: &Path, epoch: u32) -> Result<()> {
        let gzip = GzEncoder::new(fs::File::create(file)?, Compression::default());
        Ok(self.write_tar(gzip, epoch)?.finish().map(drop)?)
    }
}

fn append(
    tar: &mut tar::Builder<impl Write>,
    path: &Path,
    node: Option<&Node>,
    epoch: u32,
) -> Result<()> {
    let mut header = Header::new_gnu();
    header.set_mtime(epoch.into());
    header.set_uid(0);
    header.set_gid(0);
    header.set_username("root")?;
    header.set_groupname("root")?;
    header.set_mode(node.map_or(0o755, Node::mode).into());
    header.set_size(node.map_or(Ok(0), Node::size)?);
    header.set_entry_type(match node {
        None => EntryType::Directory,
        Some(Node::Link(_)) => EntryType::Symlink,
        Some(_) => EntryType::Regular,
    });
    match node {
        None => tar.append_data(&mut header, path.join(""), io::empty())?,
        Some(Node::Link(target)) => tar.append_link(&mut header, path, target)?,
        Some(Node::Bytes { bytes, .. }) => tar.append_data(&mut header, path, &bytes[..])?,
        Some(Node::File { from, .. }) => {
            tar.append_data(&mut header, path, fs::File::open(from)?)?
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::{Digest, Tree};

    /// If a new tar or flate2 fails this, old releases no longer rebuild: raise oxcart's version.
    #[test]
    fn the_archive_format_has_not_moved() {
        let (mut tree, file) = (Tree::default(), tempfile::NamedTempFile::new().unwrap());
        let squares: String = (0..50_000u64).map(|n| format!("{} ", n * n % 9973)).collect();
        tree.add_text(format!("{}/squares", "long".repeat(30)), squares);
        tree.add_program("bin/true", "#!/bin/sh\n");
        tree.write_gzipped(file.path(), 1).unwrap();
        assert_eq!(Digest::of_file(file.path()).unwrap().short(), "24971b8fe74b");
    }
}
