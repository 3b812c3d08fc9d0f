//! A catalog, a store and a mirror in a temporary folder, and the binary run against them.

pub mod processes;
pub mod server;
mod tiny;

use oxcart::support::digest::Digest;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub const CHECKOUT: &str = env!("CARGO_MANIFEST_DIR");

/// A store that lasts between test runs, for Debian's packages and the real sources.
pub fn lasting_store() -> PathBuf {
    let default = || dirs::cache_dir().unwrap().join("oxcart-tests");
    std::env::var_os("OXCART_TEST_CACHE").map_or_else(default, PathBuf::from)
}

/// Random numbers that are the same in every run. `OXCART_TEST_SEED` picks others.
pub fn seeded(purpose: &str) -> TestRng {
    let seed = std::env::var("OXCART_TEST_SEED").unwrap_or_default();
    let digest = Digest::of_value(&(purpose, seed)).to_string();
    TestRng::from_seed(RngAlgorithm::ChaCha, &digest.as_bytes()[..32])
}

pub struct Project {
    temp: tempfile::TempDir,
    /// The catalog, in which commands run.
    pub dir: PathBuf,
    pub store: PathBuf,
    pub mirror: PathBuf,
}

impl Project {
    /// An empty catalog and an empty store.
    pub fn new() -> Self {
        let temp = tempfile::tempdir().unwrap();
        let [dir, store, mirror] =
            ["catalog", "store", "mirror"].map(|name| temp.path().join(name));
        fs::create_dir_all(dir.join("recipes")).unwrap();
        fs::create_dir_all(&mirror).unwrap();
        let project = Self { temp, dir, store, mirror };
        project.write("toolchains/packages.toml", "compiler = \"none\"\n[sets]\n");
        project
    }

    /// A path outside the catalog.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.temp.path().join(name)
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        oxcart::support::files::write_atomic(&self.dir.join(path), content).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    /// Replaces text that must be there.
    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{path} has no {old:?}");
        self.write(path, text.replace(old, new));
    }

    /// Puts `archive` on the mirror, and returns the lines that pin it in a `[source]` table.
    pub fn publish(&self, file: &str, archive: &[u8]) -> String {
        fs::write(self.mirror.join(file), archive).unwrap();
        format!(
            "file = \"{file}\"\nsize = {}\nsha256 = \"{}\"\n",
            archive.len(),
            Digest::of(archive)
        )
    }

    /// Adds a recipe that compiles nothing, whose source is `files`.
    pub fn recipe(&self, name: &str, version: &str, files: &[(&str, impl AsRef<[u8]>)]) {
        let pin = self.publish(
            &format!("{name}-{version}.tar.gz"),
            &tarball(&format!("{name}-{version}"), files),
        );
        let recipe = format!(
            "version = \"{version}\"\nlicense = \"MIT\"\n\n[source]\n{pin}\n[build]\nsystem = \"none\"\n"
        );
        self.write(&format!("recipes/{name}.toml"), recipe);
    }

    /// Adds the Pi 3, and the recipe `tiny`, which compiles nothing from `archive`.
    pub fn with_archive(self, archive: &[u8]) -> Self {
        self.write(
            "toolchains/boards/rpi3.toml",
            include_str!("../../toolchains/boards/rpi3.toml"),
        );
        let pin = self.publish("tiny.tar", archive);
        let recipe = format!(
            "version = \"1.0\"\nlicense = \"MIT\"\n[source]\n{pin}[build]\nsystem = \"none\"\n"
        );
        self.write("recipes/tiny.toml", recipe);
        self
    }

    /// The binary, kept away from every origin but the project's own and the host's apt.
    pub fn command(&self, args: &[&str]) -> Command {
        self.under(&[], args)
    }

    /// The same, started by the command `wrapper`.
    pub fn under(&self, wrapper: &[&str], args: &[&str]) -> Command {
        let words = [wrapper, &[env!("CARGO_BIN_EXE_oxcart")], args].concat();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]).current_dir(&self.dir);
        command.env("OXCART_CACHE", &self.store).env("OXCART_MIRROR", &self.mirror);
        // A catalog whose recipes have real URLs must leave `upstream` out too.
        command.env("OXCART_ORIGINS", "mirror,debian,upstream");
        command
    }

    pub fn run(&self, args: &[&str]) -> Run {
        Run::of(&mut self.command(args))
    }
}

/// A gzipped tarball of `files` in the folder `top`. A file that opens with `#!` is executable.
pub fn tarball(top: &str, files: &[(&str, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut tar =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, content) in files {
        let content = content.as_ref();
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        header.set_mode(if content.starts_with(b"#!") { 0o755 } else { 0o644 });
        tar.append_data(&mut header, Path::new(top).join(path), content).unwrap();
    }
    tar.into_inner().unwrap().finish().unwrap()
}

/// A header that is written with no check at all.
pub fn tar_header(path: &str, kind: tar::EntryType, target: &str, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    header
}

/// A finished command.
#[derive(Debug)]
#[must_use = "check how it ended"]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        command.output().unwrap().into()
    }

    /// Asserts the exit status, and that each of `texts` was printed on one stream or the other.
    #[track_caller]
    pub fn exits(&self, code: i32, texts: &[&str]) -> &Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert_eq!(self.code, Some(code), "it printed:\n{all}");
        texts.iter().for_each(|text| assert!(all.contains(text), "no {text:?} in:\n{all}"));
        self
    }

    #[track_caller]
    pub fn succeeds(&self) -> &Self {
        self.exits(0, &[])
    }

    /// Asserts a refusal that has each of `texts` and a hint.
    #[track_caller]
    pub fn refuses(&self, texts: &[&str]) -> &Self {
        self.exits(1, texts).exits(1, &["error: ", "\nhint: "])
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}
