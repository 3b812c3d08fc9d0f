//! Finds a file's shared libraries as glibc's dynamic loader would on the board.

use super::listed;
use crate::package::run_path::{Dynamic, Folder};
use crate::support::files;
use anyhow::Result;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Where Debian's loader looks last. `/lib` is a link to `/usr/lib`.
const SYSTEM_FOLDERS: [&str; 2] = ["usr/lib/aarch64-linux-gnu", "usr/lib"];

/// The folders that hold the board's files and the part's. The part may be installed anywhere.
pub struct Loader<'a> {
    pub board: &'a Path,
    pub part: &'a Path,
}

/// A file or a folder: the top of the board or of the part, and a path below that.
type Place<'a> = (&'a Path, PathBuf);

struct Loaded<'a> {
    place: Place<'a>,
    dynamic: Dynamic,
    /// The folders of the `DT_RPATH` of each file on the way to this one.
    inherited: Vec<Place<'a>>,
}

impl<'a> Loader<'a> {
    /// The libraries that are loaded with the part's file at `path`, or why it cannot be loaded.
    pub fn load(&self, path: &Path) -> Result<Result<Vec<PathBuf>, Vec<String>>> {
        let dynamic = Dynamic::read(&self.part.join(path))?.unwrap_or_default();
        let mut faults = self.own_faults(path, &dynamic);
        let (mut names, mut missing) = (BTreeSet::from_iter(dynamic.soname.clone()), Vec::new());
        let place = (self.part, path.to_owned());
        let mut loaded = vec![Loaded { place, dynamic, inherited: Vec::new() }];
        // The loader goes breadth first, and looks for a name only once.
        let mut next = 0;
        while let Some(file) = loaded.get(next) {
            let mut found = Vec::new();
            for name in &file.dynamic.needed {
                if !names.insert(name.clone()) {
                    continue;
                }
                match self.find(file, name)? {
                    Some(library) => {
                        names.extend(library.dynamic.soname.clone());
                        found.push(library);
                    }
                    None => missing.push(name.clone()),
                }
            }
            loaded.extend(found);
            next += 1;
        }
        faults.extend(self.explain(missing)?);
        let libraries = loaded[1..].iter().map(|Loaded { place: (top, path), .. }| top.join(path));
        Ok(if faults.is_empty() { Ok(libraries.collect()) } else { Err(faults) })
    }

    fn own_faults(&self, path: &Path, dynamic: &Dynamic) -> Vec<String> {
        let is_absent = |it: &&String| !self.board.join(it.trim_start_matches('/')).is_file();
        let interpreter = dynamic.interpreter.iter().filter(is_absent);
        let interpreter =
            interpreter.map(|name| format!("needs the loader {name}, which the board lacks"));
        let entries = dynamic.run_path.entries.iter();
        let relative = entries.filter(|entry| matches!(Folder::of(path, entry), Folder::Relative));
        let relative = listed(relative.map(|entry| format!("{entry:?}"))).map(|entries| {
            format!("has a run path that counts from the current folder: {entries}")
        });
        interpreter.chain(relative).collect()
    }

    /// Where `entry`, of the run path of the file at `place`, leads.
    fn resolve(&self, (top, path): &Place<'a>, entry: &str) -> Option<Place<'a>> {
        match Folder::of(path, entry) {
            Folder::Beside(folder) => Some((*top, folder?)),
            Folder::Absolute(folder) => Some((self.board, folder)),
            Folder::Relative => None,
        }
    }

    /// The library that `file` gets when it asks for `name`.
    fn find(&self, file: &Loaded<'a>, name: &str) -> Result<Option<Loaded<'a>>> {
        let run_path = &file.dynamic.run_path;
        let own = run_path.entries.iter().filter_map(|entry| self.resolve(&file.place, entry));
        let mut folders = Vec::from_iter(own);
        let mut inherited = file.inherited.clone();
        // A `DT_RUNPATH` is not passed on, and hides what the file has inherited.
        if run_path.inherited || run_path.entries.is_empty() {
            folders.extend(inherited);
            inherited = folders.clone();
        }
        folders.extend(SYSTEM_FOLDERS.map(|folder| (self.board, folder.into())));
        // A name with a slash is a path, and is not searched for.
        let places = match name.contains('/') {
            true => Vec::from_iter(self.resolve(&file.place, name)),
            false => folders.into_iter().map(|(top, folder)| (top, folder.join(name))).collect(),
        };
        let Some(place) = places.into_iter().find(|(top, path)| top.join(path).is_file()) else {
            return Ok(None);
        };
        // The loader stops at a file that is no library, such as a linker script.
        let dynamic = Dynamic::read(&place.0.join(&place.1))?;
        Ok(dynamic.map(|dynamic| Loaded { place, dynamic, inherited }))
    }

    /// A fault for the `missing` libraries, and one of its own for each that the part does hold.
    fn explain(&self, mut missing: Vec<String>) -> Result<Vec<String>> {
        let mut faults = Vec::new();
        let held = if missing.is_empty() { Vec::new() } else { files::walk(self.part)? };
        for (path, _) in held {
            let soname = Dynamic::read(&self.part.join(&path))?.and_then(|it| it.soname);
            let is_it = |name: &mut String| soname.as_ref() == Some(name) || path.ends_with(&name);
            for name in missing.extract_if(.., is_it) {
                let remedy = match path.ends_with(&name) {
                    true => "it must be a library, in a folder of the run path",
                    false => "ship it under the name that is needed",
                };
                let path = path.display();
                faults.push(format!("needs {name}, and would not find {path}: {remedy}"));
            }
        }
        let lacking =
            |names| format!("needs libraries that no set in `expects` or `board` has: {names}");
        faults.extend(listed(missing).map(lacking));
        Ok(faults)
    }
}
