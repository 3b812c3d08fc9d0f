//! The host's apt, with state of its own in the store. It needs no root and changes no system file.

use crate::catalog::Name;
use crate::refuse;
use crate::store::{self, Store};
use crate::support::digest::Digest;
use crate::support::error::Hint;
use crate::support::{files, process};
use anyhow::{Context, Result};
use fs_err as fs;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

const FOLDER: &str = "apt";
const KEYRING: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
const DEBIAN_SUITES: [&str; 9] =
    ["bullseye", "bookworm", "trixie", "forky", "duke", "oldstable", "stable", "testing", "sid"];

/// The host's proxies and transports are kept; its hooks, pins and extra indexes are not.
const SETTINGS: &str = r#"#clear APT::Update::Pre-Invoke;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
#clear APT::Architectures;
#clear APT::Default-Release;
#clear AptCli::Hooks;
#clear DPkg::Pre-Install-Pkgs;
APT::Install-Recommends "false";
APT::Install-Suggests "false";
APT::Update::Error-Mode "any";
Acquire::Languages "none";
Acquire::Retries "3";
Acquire::GzipIndexes "false";
Dir::Cache::pkgcache "pkgcache.bin";
Dir::Cache::srcpkgcache "";
Dir::Etc::sourceparts "/dev/null";
Dir::Etc::preferences "/dev/null";
Dir::Etc::preferencesparts "/dev/null";
Debug::NoLocking "true";
"#;

/// Which of a suite's indexes apt reads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub enum Index {
    Sources,
    /// The first architecture is the native one.
    Packages(Vec<Name>),
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
pub enum Trust {
    /// The archive's signature is checked: for anything that becomes a pin.
    Signature,
    /// The caller checks each file against its pin, so the host needs no Debian keys.
    Pins,
}

/// A binary package, as apt speaks of it.
pub struct Deb {
    pub name: String,
    pub version: String,
    pub arch: String,
}

impl Deb {
    /// How apt is asked for just this one.
    pub fn operand(&self) -> String {
        match self.arch.as_str() {
            "all" => format!("{}={}", self.name, self.version),
            arch => format!("{}:{arch}={}", self.name, self.version),
        }
    }

    /// What apt calls the file. Unlike the pool, it keeps the version's epoch.
    pub fn file(&self) -> String {
        format!("{}_{}_{}.deb", self.name, self.version.replace(':', "%3a"), self.arch)
    }

    fn of_file(file: &str) -> Option<Self> {
        let (name, rest) = file.strip_suffix(".deb")?.split_once('_')?;
        let (version, arch) = rest.split_once('_')?;
        Some(Self { name: name.into(), version: version.replace("%3a", ":"), arch: arch.into() })
    }
}

pub struct Apt {
    dir: PathBuf,
    options: Vec<OsString>,
    _lock: store::Lock,
}

pub fn is_installed() -> bool {
    which::which("apt-get").is_ok()
}

/// The Debian mirror in the host's apt configuration.
pub fn host_mirror() -> Option<String> {
    let sh = Shell::new().ok()?;
    let format = "$(REPO_URI) $(RELEASE) $(COMPONENT)";
    // Until the first `apt-get update`, a suite's name is all that tells Debian from the rest.
    [["Origin: Debian", "Label: Debian"].as_slice(), &["--no-release-info"]].into_iter().find_map(
        |filter| {
            let targets = cmd!(sh, "apt-get indextargets --format {format} {filter...}")
                .ignore_stderr()
                .read()
                .ok()?;
            targets.lines().find_map(|line| match line.split(' ').collect::<Vec<_>>()[..] {
                [uri, suite, "main"] if DEBIAN_SUITES.contains(&suite) => Some(uri.to_owned()),
                _ => None,
            })
        },
    )
}

/// Frees the hundreds of megabytes that the suites' lists take. They come again when needed.
pub fn forget_lists(store: &Store) -> Result<()> {
    for dir in store::children(&store.dir().join(FOLDER))? {
        let _lock = lock(store, &dir.file_name().unwrap_or_default().to_string_lossy())?;
        // What is left after a kill must not pass for whole lists.
        files::remove(&dir.join("updated"))?;
        files::remove(&dir)?;
    }
    Ok(())
}

fn lock(store: &Store, name: &str) -> Result<store::Lock> {
    store.lock(&format!("apt-{name}"), &format!("apt's lists {name}"))
}

impl Apt {
    pub fn open(
        store: &Store,
        mirror: &str,
        suite: &Name,
        index: &Index,
        trust: Trust,
    ) -> Result<Self> {
        if trust == Trust::Signature && !Path::new(KEYRING).exists() {
            refuse!("Debian's signatures cannot be checked: there is no {KEYRING}"; "install the package debian-archive-keyring");
        }
        let name = format!("{suite}-{}", Digest::of_value(&(mirror, index, trust)).short());
        let (lock, dir) = (lock(store, &name)?, store.dir().join(FOLDER).join(name));
        fs::create_dir_all(dir.join("lists/partial"))?;
        fs::create_dir_all(dir.join("archives/partial"))?;

        let check = match trust {
            Trust::Signature => format!("signed-by={KEYRING}"),
            Trust::Pins => "trusted=yes check-valid-until=no".to_owned(),
        };
        let (kind, target, arches) = match index {
            Index::Sources => ("deb-src", "Sources", &[][..]),
            Index::Packages(arches) => ("deb", "Packages", &arches[..]),
        };
        let mirror = mirror.replace(' ', "%20");
        let sources = format!("{kind} [{check} target={target}] {mirror} {suite} main\n");
        for (file, text) in
            [("sources.list", sources.as_str()), ("apt.conf", SETTINGS), ("status", "")]
        {
            // apt rebuilds its cache whenever one of these looks new. The mirror's address may
            // hold a password.
            if !dir.join(file).exists() {
                files::write_private(&dir.join(file), text)?;
            }
        }

        let mut options: Vec<OsString> = vec!["-c".into(), dir.join("apt.conf").into()];
        let mut set = |key: &str, value: OsString| {
            options.extend(["-o".into(), [format!("{key}=").into(), value].into_iter().collect()]);
        };
        set("Dir::State", dir.clone().into());
        set("Dir::State::lists", dir.join("lists").into());
        set("Dir::State::status", dir.join("status").into());
        set("Dir::Cache", dir.clone().into());
        set("Dir::Etc::sourcelist", dir.join("sources.list").into());
        arches.iter().take(1).for_each(|arch| set("APT::Architecture", arch.as_str().into()));
        arches.iter().for_each(|arch| set("APT::Architectures::", arch.as_str().into()));
        Ok(Self { dir, options, _lock: lock })
    }

    /// Runs one of apt's programs in `dir`, and returns what it prints.
    pub fn run(
        &self,
        program: &str,
        args: &[&str],
        operands: &[String],
        dir: &Path,
    ) -> Result<String> {
        let (sh, options) = (Shell::new()?, &self.options);
        let mut command =
            process::tied(cmd!(sh, "{program} -q {options...} {args...} -- {operands...}"));
        let output = process::run(command.current_dir(dir).env("LC_ALL", "C"), b"")?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }

    /// Whether [`Self::update`] has ever finished.
    pub fn has_lists(&self) -> bool {
        self.dir.join("updated").exists()
    }

    pub fn update(&self) -> Result<()> {
        self.run("apt-get", &["update"], &[], &self.dir)
            .context("cannot read the Debian mirror's index")
            .hint("check the network, or name another mirror in OXCART_DEBIAN_MIRROR")?;
        files::write_atomic(&self.dir.join("updated"), "")
    }

    /// Downloads `.deb` files, each given as `name:arch=version`, into `dir`.
    pub fn download(&self, packages: &[String], dir: &Path) -> Result<()> {
        self.run("apt-get", &["download"], packages, dir).map(drop)
    }

    /// Downloads the tarballs of source packages, each given as `name=version`, into `dir`.
    pub fn download_sources(&self, packages: &[String], dir: &Path) -> Result<()> {
        self.run(
            "apt-get",
            &["source", "--download-only", "--tar-only", "--only-source"],
            packages,
            dir,
        )
        .map(drop)
    }

    /// What `apt-get install` or `download` would fetch. `--simulate` takes twice as long to tell.
    pub fn would_download(&self, command: &str, packages: &[String]) -> Result<Vec<Deb>> {
        self.listed(&[command], packages)
    }

    /// What `apt-get install` would fetch on a system whose dpkg status file is `installed`.
    pub fn would_install_beside(&self, installed: &str, packages: &[String]) -> Result<Vec<Deb>> {
        let status = self.dir.join("other-status");
        files::write_atomic(&status, installed)?;
        let status = format!("-oDir::State::status={}", status.display());
        // apt's cache holds the status file, so this run keeps its own in memory.
        self.listed(&["install", &status, "-oDir::Cache::pkgcache="], packages)
    }

    fn listed(&self, args: &[&str], packages: &[String]) -> Result<Vec<Deb>> {
        let listed = self.get(&[args, &["--print-uris", "--yes"]].concat(), packages)?;
        let files = listed.lines().filter_map(|line| line.strip_prefix('\'')?.rsplit_once("' "));
        let deb = |(_, rest): (_, &str)| {
            let file = rest.split(' ').next().unwrap_or_default();
            Deb::of_file(file).with_context(|| format!("apt names a file `{file}`"))
        };
        files.map(deb).collect()
    }

    /// What `apt-get` prints for `args` and `operands`.
    pub fn get(&self, args: &[&str], operands: &[String]) -> Result<String> {
        self.run("apt-get", args, operands, &self.dir)
    }

    /// What `apt-cache` prints for `args` and `operands`.
    pub fn cache(&self, args: &[&str], operands: &[String]) -> Result<String> {
        self.run("apt-cache", args, operands, &self.dir)
    }
}
