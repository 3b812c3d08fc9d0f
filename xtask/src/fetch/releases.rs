//! Which versions of an upstream there are: in Debian's source indexes, and among its git tags.

use super::apt::Index;
use super::origin::Kind;
use super::{Fetcher, control};
use crate::catalog::{DebianPackage, FileName, Name, Recipe, Version};
use crate::support::digest::Digest;
use crate::support::error::Hint;
pub use crate::support::version::compare;
use crate::support::{git, process, progress};
use anyhow::{Context, Result};
use bstr::ByteSlice;
use regex::Regex;
use std::sync::LazyLock;

/// Searched after a recipe's own suite. These names follow Debian's releases.
const SUITES: [&str; 5] =
    ["stable", "stable-backports", "oldstable", "oldstable-backports", "testing"];

/// Upstream's archive, as a Debian source package has it.
#[derive(Clone, Debug)]
pub struct DebianRelease {
    pub debian: DebianPackage,
    pub file: FileName,
    pub size: u64,
    pub sha256: Digest,
}

/// A Debian version without its epoch, its revision and any mark of a repack.
pub fn upstream_part(version: &Version) -> &str {
    static PARTS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:\d+:)?(.*?)(?:[+~.](?:dfsg|ds|repack)[.\d]*)?(?:-[^-]*)?$").unwrap()
    });
    let part = PARTS.captures(version.as_str()).and_then(|parts| parts.get(1));
    part.map_or(version.as_str(), |part| part.as_str())
}

impl DebianRelease {
    pub fn version(&self) -> &str {
        upstream_part(&self.debian.version)
    }

    /// Whether this is `version`. Debian may put a number of its own first, as in `1.6.1+1.4.309.0`.
    pub fn is(&self, version: &Version) -> bool {
        let last = self.version().rsplit('+').next().filter(|last| last.contains('.'));
        last.into_iter().chain([self.version()]).any(|own| compare(own, version.as_str()).is_eq())
    }

    fn parse(record: &control::Paragraph, suite: &Name) -> Option<Self> {
        let debian = DebianPackage {
            package: record.get("Package")?.parse().ok()?,
            version: record.get("Version")?.parse().ok()?,
            suite: suite.clone(),
        };
        let is_archive = |line: &&str| line.contains(".orig.tar.") && !line.ends_with(".asc");
        let mut words = record.get("Checksums-Sha256")?.lines().find(is_archive)?.split(' ');
        let (sha256, size) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
        Some(Self { debian, file: words.next()?.parse().ok()?, size, sha256 })
    }
}

/// The Debian package that a recipe's archive comes from.
pub fn debian_package(recipe: &Recipe) -> Option<&DebianPackage> {
    Some(recipe.pin()?.debian.as_ref()?.package())
}

/// The suites to look in: those that `recipes` name, then the usual ones.
pub fn suites(recipes: &[&Recipe]) -> Vec<Name> {
    let own = recipes.iter().filter_map(|recipe| Some(debian_package(recipe)?.suite.clone()));
    let mut suites = Vec::new();
    for suite in own.chain(SUITES.map(|suite| suite.parse().expect("a valid name"))) {
        suites.extend((!suites.contains(&suite)).then_some(suite));
    }
    suites
}

/// A suite's index of source packages, fresh and with its signature checked.
pub struct SourceIndex {
    /// The release's lasting name, such as `trixie` for `stable`.
    codename: Name,
    text: String,
}

impl SourceIndex {
    pub fn read(fetcher: &Fetcher, suite: &Name) -> Result<Self> {
        let apt = fetcher.signed_apt(suite, &Index::Sources)?;
        progress::status("Reading", format!("Debian's sources in {suite}"));
        apt.update()?;
        let target = apt.get(&["indextargets", "--format", "$(CODENAME) $(FILENAME)"], &[])?;
        let (codename, file) = target.trim().split_once(' ').context("apt has no index")?;
        let codename = codename.parse().map_err(anyhow::Error::msg)?;
        Ok(Self { codename, text: fs_err::read_to_string(file)? })
    }

    /// The releases of the recipe's package, or of the one named as the recipe, whatever version
    /// the name ends in: `llvm-toolchain-18` goes with `llvm-toolchain-19`.
    pub fn releases(&self, recipe: &Recipe) -> Vec<DebianRelease> {
        let name = debian_package(recipe).map_or(&recipe.name, |debian| &debian.package).as_str();
        let mut releases = Vec::new();
        for record in self.text.split("\n\n") {
            let package = record.lines().find_map(|line| line.strip_prefix("Package: "));
            let Some(package) = package.filter(|package| split(package).0 == split(name).0) else {
                continue;
            };
            let release = control::parse(record)
                .pop()
                .and_then(|record| DebianRelease::parse(&record, &self.codename));
            releases.extend(release.filter(|it| {
                is_same_project((name, recipe.version.as_str()), (package, it.version()))
            }));
        }
        // The latest revision is the last to leave the archive.
        releases.sort_by(|one, other| {
            compare(other.debian.version.as_str(), one.debian.version.as_str())
        });
        releases
    }
}

/// A package's name without the number that it ends in, and that number.
fn split(name: &str) -> (&str, &str) {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-".contains(c));
    (stem, name[stem.len()..].trim_start_matches('-'))
}

/// Whether two packages, each a name and a version, differ only in the version that the name ends
/// in. The `4` of `lz4` 1.10 is no version, so that package does not go with `lz`.
fn is_same_project(one: (&str, &str), other: (&str, &str)) -> bool {
    let ends_in_version = |(name, version): (&str, &str)| {
        let rest = version.strip_prefix(split(name).1);
        split(name).1.is_empty() || rest.is_some_and(|it| !it.starts_with(char::is_numeric))
    };
    one.0 == other.0
        || split(one.0).0 == split(other.0).0 && ends_in_version(one) && ends_in_version(other)
}

/// The releases among the tags of the recipe's `[upstream]` repository, if it names one and that
/// kind of origin is allowed. Release candidates and the like are left out.
pub fn tagged(fetcher: &Fetcher, recipe: &Recipe) -> Result<Option<Vec<Version>>> {
    let Some(url) = recipe.upstream.git.as_ref().filter(|_| fetcher.allows(Kind::Upstream)) else {
        return Ok(None);
    };
    let dir = fetcher.store.temp_dir()?;
    let mut git = git::command(dir.path());
    let reaches_network =
        |name: &str| name.to_lowercase().ends_with("_proxy") || name.contains("SSL_");
    git.envs(std::env::vars_os().filter(|(name, _)| reaches_network(&name.to_string_lossy())));
    let patience = format!("http.lowSpeedTime={}", fetcher.settings.timeout.as_secs().max(1));
    git.args(["-c", "http.lowSpeedLimit=1", "-c", &patience]);
    let listed = process::run(git.args(["ls-remote", "--tags", "--refs", "--", url]), b"")
        .with_context(|| format!("cannot list the tags of {url}"))
        .hint(format!("check {}", recipe.document.place(&["upstream", "git"])))?;
    let pattern = recipe.upstream.tag.as_ref().map_or("v?{version}".to_owned(), |tag| {
        regex::escape(tag.as_str()).replace(r"\{version\}", "{version}")
    });
    let pattern = pattern.replace("{version}", r"(\d+(?:\.\d+)*)");
    let pattern = Regex::new(&format!("\trefs/tags/{pattern}$"))?;
    let version = |line: &str| pattern.captures(line)?.get(1)?.as_str().parse().ok();
    Ok(Some(listed.to_str_lossy().lines().filter_map(version).collect()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_version_may_differ_in_a_package_s_name() {
        for (one, other, expected) in [
            (("llvm-toolchain-19", "19.1.7"), ("llvm-toolchain-21", "21.1.8"), true),
            (("lz4", "1.9"), ("lz4", "1.10"), true),
            (("lz4", "1.9"), ("lz", "1.10"), false),
            (("x264", "0.164"), ("x265", "4.1"), false),
            (("tool", "1.0"), ("tool2", "20.1"), false),
        ] {
            assert_eq!(super::is_same_project(one, other), expected, "{one:?} {other:?}");
        }
    }

    #[test]
    fn versions_have_an_order() {
        let rising = ["1.9", "1.10~rc1", "1.10.rc2", "1.10", "1.10a", "1.10.1", "2", "2025.1"];
        assert!(rising.is_sorted_by(|one, other| super::compare(one, other).is_lt()));
        assert!(super::compare("2025.1.rc1", "2025.1~rc1").is_eq());
    }
}
