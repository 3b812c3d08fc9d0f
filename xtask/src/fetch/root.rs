//! Turns locked Debian packages into a root file system, without root and without their scripts.
//!
//! Each package is unpacked once; a root is a tree of hard links to its packages' files.

use super::archive::{self, Member, Writer};
use super::{Fetcher, veneers};
use crate::catalog::toolchain::{PACKAGES, Pattern};
use crate::catalog::{Pin, Root};
use crate::refuse;
use crate::store::Entry;
use crate::support::progress::{Task, Unit};
use crate::support::{files, parallel};
use anyhow::{Context, Result, bail};
use fs_err as fs;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub const PACKAGE_KIND: &str = "packages";
pub const ROOT_KIND: &str = "roots";

/// The top folders that are links into `/usr`.
const MERGED: [&str; 4] = ["bin", "sbin", "lib", "lib64"];
/// Made in every root, because a read-only root cannot be given mount points later.
const MOUNT_POINTS: [&str; 10] =
    ["dev", "proc", "sys", "tmp", "etc", "opt", "mnt", "run", "sysroot", "oxcart"];
const UNUSED: [&str; 4] =
    ["usr/share/man", "usr/share/info", "usr/share/locale", "usr/share/lintian"];

/// The root's folder in the store. It is searched for damage once a run, not once a sandbox.
pub fn assemble(fetcher: &Fetcher, root: &Root) -> Result<Entry> {
    let key = root.digest();
    if let Some(entry) = fetcher.roots.lock().unwrap().get(&key) {
        return Ok(entry.clone());
    }
    let entry = fetcher.store.ensure(ROOT_KIND, key, |dir| fill(fetcher, root, dir))?;
    fetcher.roots.lock().unwrap().insert(key, entry.clone());
    Ok(entry)
}

fn fill(fetcher: &Fetcher, root: &Root, dir: &Path) -> Result<()> {
    let to_unpack = root
        .packages
        .iter()
        .filter(|pin| fetcher.store.peek(PACKAGE_KIND, root.package_key(pin)).is_none());
    fetcher.fetch(to_unpack)?;
    let size = root.packages.iter().map(|pin| pin.size).sum();
    let task = Task::new("Unpacking", &root.label, Unit::Bytes, size);
    let packages = parallel::map(&root.packages, parallel::cores(), |pin| {
        let entry = package(fetcher, root, pin);
        task.advance(pin.size);
        entry
    });
    let mut owners = HashMap::new();
    for (pin, entry) in root.packages.iter().zip(packages) {
        merge(pin, &entry?.files, dir, &mut owners)?;
    }
    MOUNT_POINTS.iter().try_for_each(|name| fs::create_dir_all(dir.join(name)))?;
    let merged = MERGED.iter().map(|name| (Path::new(name), Path::new("usr").join(name)));
    let links = root.links.iter().map(|(path, target)| (path.as_ref(), target.into()));
    let mut writer = Writer::new(dir);
    for (path, target) in links.chain(merged) {
        files::remove(&dir.join(path))?;
        writer.add(path, Member::Symlink(relative(path, &target)?))?;
    }
    writer.finish().with_context(|| format!("{PACKAGES}: cannot make the links of {}", root.label))
}

fn merge<'a>(
    pin: &'a Pin,
    package: &Path,
    dir: &Path,
    owners: &mut HashMap<PathBuf, (&'a Pin, PathBuf)>,
) -> Result<()> {
    for (path, _) in files::walk(package)? {
        let from = package.join(&path);
        if let Some((owner, first)) = owners.get(&path) {
            // One package's builds for two architectures may share a file.
            if fs::read_link(first).ok() == fs::read_link(&from).ok()
                && fs::read(first).ok() == fs::read(&from).ok()
            {
                continue;
            }
            refuse!("two packages own /{}: {} and {}", path.display(), owner.label, pin.label; "leave one of them out in {PACKAGES}, then run `oxcart lock`");
        }
        files::link(&from, &dir.join(&path))
            .with_context(|| format!("cannot add {}", pin.label))?;
        owners.insert(path, (pin, from));
    }
    Ok(())
}

/// One package's files, as they lie in `root`.
pub fn package(fetcher: &Fetcher, root: &Root, pin: &Pin) -> Result<Entry> {
    let unread = root.unread.get(&pin.sha256).map_or(&[][..], Vec::as_slice);
    fetcher.store.ensure(PACKAGE_KIND, root.package_key(pin), |dir| {
        let file = fetcher.file(pin)?;
        unpack_deb(&file, dir, unread, pin.is_arm64_dev_package())
            .with_context(|| format!("{}: cannot unpack {}", pin.label, pin.file))
    })
}

fn unpack_deb(deb: &Path, dir: &Path, unread: &[Pattern], add_veneers: bool) -> Result<()> {
    let mut members = ar::Archive::new(fs::File::open(deb)?);
    while let Some(data) = members.next_entry() {
        let data = data?;
        if !data.header().identifier().starts_with(b"data.tar") {
            continue;
        }
        let mut writer = Writer::new(dir);
        archive::visit(data, |written, member| {
            let path = merged(written);
            match member {
                _ if is_unused(&path, &member) => Ok(()),
                Member::Symlink(target) => match destination(written, &target)? {
                    // A link from `/bin/x` to `/usr/bin/x` has nothing left to do.
                    destination if destination == path => Ok(()),
                    destination => writer.add(
                        &path,
                        Member::Symlink(relative(&path, &Path::new("/").join(destination))?),
                    ),
                },
                Member::HardLink(target) => writer.add(&path, Member::HardLink(merged(&target))),
                // CMake's package files check that each file that they name is there.
                Member::File { executable, .. }
                    if unread.iter().any(|Pattern(pattern)| pattern.is_match(&path)) =>
                {
                    writer.add(
                        &path,
                        Member::File { executable, size: 0, content: &mut std::io::empty() },
                    )
                }
                Member::File { executable, content, .. }
                    if add_veneers && veneers::is_static_library(&path) =>
                {
                    let mut library = Vec::new();
                    content.read_to_end(&mut library)?;
                    let library = veneers::add_to_library(library)?;
                    let (size, content) = (library.len() as u64, &mut &library[..]);
                    writer.add(&path, Member::File { executable, size, content })
                }
                file => writer.add(&path, file),
            }
        })?;
        return writer.finish();
    }
    bail!("it is not a Debian package: it has no data.tar")
}

/// Manuals and documentation, except for a package's copyright file.
fn is_unused(path: &Path, member: &Member) -> bool {
    let copyright = path.ends_with("copyright") && matches!(member, Member::File { .. });
    UNUSED.iter().any(|dir| path.starts_with(dir))
        || path.starts_with("usr/share/doc") && !copyright
}

/// A path as it is where the top folders are links into `/usr`.
pub fn merged(path: &Path) -> PathBuf {
    if MERGED.iter().any(|top| path.starts_with(top)) {
        Path::new("usr").join(path)
    } else {
        path.to_owned()
    }
}

fn destination(link: &Path, target: &Path) -> Result<PathBuf> {
    let destination = archive::link_destination(link, target);
    Ok(merged(&destination.with_context(|| {
        format!("the entry {link:?} is a link to {target:?}, outside the root")
    })?))
}

/// A target for `link` that holds wherever the root is mounted.
fn relative(link: &Path, target: &Path) -> Result<PathBuf> {
    let destination = destination(link, target)?;
    let folder = link.parent().unwrap_or(link);
    let shared = folder.iter().zip(&destination).take_while(|(a, b)| a == b).count();
    let up = folder.iter().skip(shared).map(|_| "..".as_ref());
    let target: PathBuf = up.chain(destination.iter().skip(shared)).collect();
    Ok(if target.as_os_str().is_empty() { ".".into() } else { target })
}
