//! The catalog of `tests/tiny`: small CMake, Meson and Rust projects in the real toolchain.

use super::{CHECKOUT, Project, Run, lasting_store, tarball};
use oxcart::store::listing::Listing;
use oxcart::support::digest::Digest;
use oxcart::support::files;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

impl Project {
    /// The tiny catalog with a store of its own that holds nothing but the toolchain.
    pub fn tiny() -> Self {
        let project = Self::tiny_catalog();
        drop(oxcart::store::Store::open(&project.store).unwrap());
        for shared in toolchain() {
            let link = project.store.join(shared.strip_prefix(lasting_store()).unwrap());
            files::create_parent(&link).unwrap();
            std::os::unix::fs::symlink(shared, link).unwrap();
        }
        project
    }

    /// Like [`Self::tiny`], with only the named recipes, which is quicker.
    pub fn tiny_with(recipes: &[&str]) -> Self {
        let project = Self::tiny();
        for (file, _) in files::walk(&project.dir.join("recipes")).unwrap() {
            if !recipes.iter().any(|name| file.file_stem().unwrap() == *name) {
                files::remove(&project.dir.join("patches").join(file.with_extension(""))).unwrap();
                fs::remove_file(project.dir.join("recipes").join(file)).unwrap();
            }
        }
        project
    }

    /// The tiny catalog with an empty store.
    pub fn tiny_catalog() -> Self {
        let (project, tiny) = (Self::new(), Path::new(CHECKOUT).join("tests/tiny"));
        files::copy(&Path::new(CHECKOUT).join("toolchains"), &project.dir.join("toolchains"))
            .unwrap();
        for folder in ["recipes", "patches"] {
            files::copy(&tiny.join(folder), &project.dir.join(folder)).unwrap();
        }
        for source in oxcart::store::children(&tiny.join("sources")).unwrap() {
            let name = source.file_name().unwrap().to_str().unwrap();
            let found = files::walk(&source).unwrap();
            let contents: Vec<_> = found
                .iter()
                .map(|(path, _)| (path.to_str().unwrap(), fs::read(source.join(path)).unwrap()))
                .collect();
            let pin = project.publish(
                &format!("{name}-1.0.tar.gz"),
                &tarball(&format!("{name}-1.0"), &contents),
            );
            project.edit(&format!("recipes/{name}.toml"), "# PIN\n", &pin);
        }
        project
    }

    pub fn in_lasting_store(mut self) -> Self {
        self.store = lasting_store();
        self
    }

    /// Builds one recipe for the Pi 3, and returns the folder of its output.
    pub fn output(&self, recipe: &str) -> PathBuf {
        self.run(&["build-for", "rpi3", "--only", recipe]).succeeds().stdout.trim_end().into()
    }

    /// Builds one recipe, and returns a digest of all of its output.
    pub fn built(&self, recipe: &str) -> Digest {
        Listing::of(&self.output(recipe)).unwrap().digest()
    }

    /// The recipe's build tree.
    pub fn tree(&self, recipe: &str) -> PathBuf {
        let trees = oxcart::store::children(&self.store.join("trees")).unwrap();
        let prefix = format!("{recipe}-");
        trees
            .into_iter()
            .find(|tree| tree.file_name().unwrap().to_string_lossy().starts_with(&prefix))
            .unwrap()
    }

    /// Appends a patch to a recipe of the tiny catalog.
    pub fn add_patch(&self, recipe: &str, name: &str, text: &str) {
        let series = format!("patches/{recipe}/1.0/series");
        let entries = fs::read_to_string(self.dir.join(&series)).unwrap_or_default();
        self.write(&series, format!("{entries}{name}\n"));
        self.write(&format!("patches/{recipe}/1.0/{name}"), text);
    }
}

/// The toolchain's roots and downloads in the lasting store, which one real build puts there.
fn toolchain() -> &'static [PathBuf] {
    static SHARED: OnceLock<Vec<PathBuf>> = OnceLock::new();
    SHARED.get_or_init(|| {
        let project = Project::tiny_catalog().in_lasting_store();
        project.run(&["fetch", "rpi3"]).succeeds();
        // With nothing on the PATH, this unpacks the stand-ins for git and bubblewrap.
        Run::of(project.command(&["doctor", "--offline"]).env("PATH", "")).succeeds();
        project.run(&["build-for", "rpi3"]).succeeds();
        // With nothing left to compile, this only unpacks distcc.
        project.run(&["build-for", "rpi3", "--workers=127.0.0.1"]).succeeds();
        let list = |folder| oxcart::store::children(&project.store.join(folder)).unwrap();
        let is_package = |path: &PathBuf| {
            let mut magic = [0; 7];
            std::io::Read::read_exact(&mut fs::File::open(path).unwrap(), &mut magic).is_ok()
                && &magic == b"!<arch>"
        };
        list("entries/roots")
            .into_iter()
            .chain(list("downloads").into_iter().filter(is_package))
            .collect()
    })
}
