//! The cases, and the Debian source packages that they are about.

use anyhow::{Context, Result, ensure};
use fs_err as fs;
use oxcart::catalog::{Name, Pin, Stack};
use oxcart::fetch::apt::Index;
use oxcart::fetch::{Fetcher, archive, releases};
use oxcart::support::digest::Digest;
use oxcart::support::{files, progress};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

type Row = BTreeMap<String, String>;

pub struct Corpus {
    pub fetcher: Fetcher,
    /// For scratch folders.
    pub dir: PathBuf,
    /// Holds every downloaded file under its own name.
    pub downloads: PathBuf,
    pub bumps: Vec<Bump>,
}

pub struct Bump {
    pub old: Package,
    pub new: Package,
    /// The right outcome of each patch, by its name.
    pub verdicts: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Package {
    pub name: String,
    /// Upstream's.
    pub version: String,
    pub archive: Pin,
    /// Debian's `patches` folder.
    pub patches: PathBuf,
}

impl Bump {
    pub fn title(&self) -> String {
        format!("{} {} to {}", self.old.name, self.old.version, self.new.version)
    }

    pub fn stack(&self) -> Result<Stack> {
        Stack::read(&self.old.patches.join("series"), "series".to_owned())
    }
}

fn table(path: &Path) -> Result<Vec<Row>> {
    let text = fs::read_to_string(path)?;
    let mut lines = text.lines().map(|line| line.split('\t').map(str::to_owned));
    let columns = lines.next().context("the table is empty")?;
    Ok(lines.map(|cells| columns.clone().zip(cells).collect()).collect())
}

impl Corpus {
    pub fn fetch(cases: &Path, dir: &Path, fetcher: Fetcher) -> Result<Self> {
        let (dir, downloads) = (dir.to_owned(), dir.join("downloads"));
        let mut corpus = Self { fetcher, dir, downloads, bumps: Vec::new() };
        let sources = table(&cases.join("sources.tsv"))?;
        sources.iter().try_for_each(|row| corpus.download(row))?;
        let pair = |case: &Row| {
            ["old_package", "old_version", "new_package", "new_version"]
                .map(|column| case[column].clone())
        };
        for cases in
            table(&cases.join("cases.tsv"))?.chunk_by(|one, other| pair(one) == pair(other))
        {
            let [old, old_version, new, new_version] = pair(&cases[0]);
            let bump = Bump {
                old: corpus.package(&sources, old, &old_version)?,
                new: corpus.package(&sources, new, &new_version)?,
                verdicts: cases
                    .iter()
                    .map(|case| (case["patch"].clone(), case["verdict"].clone()))
                    .collect(),
            };
            corpus.bumps.push(bump);
        }
        Ok(corpus)
    }

    /// Gets a file from the --mirror folder, or else through apt, and checks it against its pin.
    fn download(&self, row: &Row) -> Result<()> {
        let file = self.downloads.join(&row["file"]);
        let mirrored =
            self.fetcher.settings.mirror.as_ref().map(|dir| Path::new(dir).join(&row["file"]));
        if let Some(mirrored) = mirrored.filter(|mirrored| mirrored.exists() && !file.exists()) {
            files::copy(&mirrored, &file)?;
        }
        let package = [format!("{}={}", row["package"], row["version"])];
        let mut suites = releases::suites(&[]).into_iter();
        while !file.exists() {
            let suite: Name =
                suites.next().with_context(|| format!("apt has no {}", package[0]))?;
            let apt = self.fetcher.signed_apt(&suite, &Index::Sources)?;
            apt.update()?;
            if apt.get(&["source", "--only-source", "--print-uris"], &package).is_ok() {
                progress::status("Fetching", &package[0]);
                fs::create_dir_all(&self.downloads)?;
                apt.run(
                    "apt-get",
                    &["source", "--only-source", "--download-only"],
                    &package,
                    &self.downloads,
                )?;
            }
        }
        ensure!(
            Digest::of_file(&file)?.to_string() == row["sha256"],
            "{} does not match its pin",
            file.display()
        );
        Ok(())
    }

    fn package(&self, sources: &[Row], name: String, version: &str) -> Result<Package> {
        let find = |part: &str| {
            let fits = |row: &&Row| {
                row["package"] == name && row["version"] == version && row["file"].contains(part)
            };
            sources.iter().find(fits).with_context(|| format!("sources.tsv lacks {name} {version}"))
        };
        let (orig, debian) = (find(".orig.tar.")?, &find(".debian.tar.")?["file"]);
        let unpacked = self.dir.join("debian").join(debian);
        archive::unpack(&self.downloads.join(debian), &unpacked, &|path| {
            path.starts_with("patches")
        })?;
        let version =
            releases::upstream_part(&version.parse().map_err(anyhow::Error::msg)?).to_owned();
        let file = self.downloads.join(&orig["file"]);
        let archive = Pin {
            label: format!("{name} {version}"),
            place: "sources.tsv".to_owned(),
            file: orig["file"].parse().map_err(anyhow::Error::msg)?,
            size: file.metadata()?.len(),
            sha256: orig["sha256"].parse().map_err(anyhow::Error::msg)?,
            debian: None,
            url: None,
        };
        if !self.fetcher.has(&archive) {
            files::link(&file, &self.fetcher.store.download(archive.sha256))?;
        }
        Ok(Package { name, version, archive, patches: unpacked.join("patches") })
    }
}
