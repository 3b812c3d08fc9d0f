//! Follows a path through a running sandbox's files, as the kernel does.

use super::accesses::{PathId, PathTable};
use crate::plan::layout::Area;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Linux gives up on a path after this many links.
const MAX_LINKS: usize = 40;

#[derive(Clone, PartialEq, Eq)]
pub enum FileType {
    Absent,
    File,
    Folder,
    Link(String),
}

/// Where a path led.
#[derive(Default)]
pub struct Resolved {
    /// The links that were followed, and the folders that `..` left.
    pub way: Vec<PathId>,
    /// The file, or the first name on the way that is not a folder. None in [`Area::Untraced`].
    pub end: Option<(PathId, FileType)>,
    /// Whether all of the path was followed.
    pub reached: bool,
}

pub struct Resolver<'a> {
    /// The sandbox's `/`, as the host reaches it.
    root: PathBuf,
    pub table: &'a mut PathTable,
    /// For the areas that are read-only while the sandbox lasts.
    known: HashMap<PathId, FileType>,
}

impl<'a> Resolver<'a> {
    pub fn new(table: &'a mut PathTable) -> Self {
        Self { root: PathBuf::new(), table, known: HashMap::new() }
    }

    pub fn enter(&mut self, root: PathBuf) {
        self.root = root;
    }

    pub fn path(&self, id: PathId) -> &str {
        &self.table.paths()[id]
    }

    pub fn on_host(&self, id: PathId) -> PathBuf {
        self.root.join(&self.path(id)[1..])
    }

    /// `path` is absolute. With `follow`, a link at its end is followed too.
    pub fn resolve(&mut self, path: &str, follow: bool) -> Resolved {
        let mut resolved = Resolved::default();
        let (mut here, mut rest, mut links) = (String::new(), path.to_owned(), 0);
        let mut start = 0;
        while start < rest.len() {
            let end = rest[start..].find('/').map_or(rest.len(), |length| start + length);
            let (name, is_last) = (&rest[start..end], end == rest.len());
            start = end + 1;
            if name.is_empty() || name == "." {
                continue;
            }
            let parent = here.len();
            if name == ".." {
                resolved.way.extend(self.table.find(&here));
                here.truncate(here.rfind('/').unwrap_or(0));
            } else {
                here.extend(["/", name]);
            }
            if here.is_empty() {
                continue;
            }
            let area = Area::of(&here);
            if area == Area::Untraced {
                return Resolved { end: None, ..resolved };
            }
            let id = self.table.id(&here);
            match self.file_type(id, area) {
                FileType::Link(target) if (follow || !is_last) && links < MAX_LINKS => {
                    resolved.way.push(id);
                    here.truncate(if target.starts_with('/') { 0 } else { parent });
                    (rest, start, links) = (target + &rest[end..], 0, links + 1);
                }
                FileType::Folder => resolved.end = Some((id, FileType::Folder)),
                other => {
                    let reached = rest[end..].bytes().all(|byte| byte == b'/');
                    return Resolved { end: Some((id, other)), reached, ..resolved };
                }
            }
        }
        Resolved { reached: true, ..resolved }
    }

    pub fn file_type(&mut self, id: PathId, area: Area) -> FileType {
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let found = look_at(&self.on_host(id));
        if matches!(area, Area::Toolchain | Area::Input) {
            self.known.insert(id, found.clone());
        }
        found
    }
}

fn look_at(path: &Path) -> FileType {
    match path.symlink_metadata() {
        Err(_) => FileType::Absent,
        Ok(file) if file.is_dir() => FileType::Folder,
        Ok(file) if file.is_symlink() => {
            FileType::Link(path.read_link().unwrap_or_default().to_string_lossy().into_owned())
        }
        Ok(_) => FileType::File,
    }
}
