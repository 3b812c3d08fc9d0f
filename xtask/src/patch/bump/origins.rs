//! Gets the new version's archive into the store, and finds the origins that hold those bytes.

use super::recipe::{self, Pinned};
use crate::catalog::{FileName, Recipe, Version};
use crate::fetch::Fetcher;
use crate::fetch::origin::{self, Kind};
use crate::fetch::releases::{self, DebianRelease, SourceIndex};
use crate::refuse;
use crate::support::digest::Digest;
use crate::support::error::{Hint, redact};
use crate::support::progress;
use anyhow::{Context, Result, anyhow};
use fs_err as fs;
use std::path::Path;

/// The largest archive that is taken without a pin.
const MAX_ARCHIVE_BYTES: u64 = 4 << 30;

pub struct Finder<'a> {
    pub fetcher: &'a Fetcher,
    pub recipe: &'a Recipe,
    pub version: &'a Version,
}

impl Finder<'_> {
    /// Pins `source`, or else the first archive that an origin has. `known` is what the recipe
    /// pinned when it last had this version. Unless `thorough`, no other origin is looked for.
    /// Also says where the archive came from.
    pub fn find(
        &self,
        source: Option<&str>,
        known: Option<Pinned>,
        thorough: bool,
    ) -> Result<(Pinned, String)> {
        let (mut pinned, origin) = match (source, known) {
            (None, Some(known)) => {
                return Ok((known, "the pin that the recipe last had for this version".to_owned()));
            }
            (None, None) => self.search()?,
            (Some(source), known) => {
                let pinned = self.take(source).with_context(|| format!("cannot read {source}"));
                let pinned = pinned
                    .hint("--source takes a zip or tar archive: plain, gzip, bzip2, xz or zstd")?;
                let origin = format!("--source {}", redact(source));
                if let Some(known) = known.filter(|known| known.sha256 == pinned.sha256) {
                    return Ok((known, origin));
                }
                (pinned, origin)
            }
        };
        if thorough {
            self.confirm(&mut pinned)?;
        }
        Ok((pinned, origin))
    }

    /// The template of upstream's own archives.
    fn template(&self) -> Result<Option<String>> {
        let upstream = self.recipe.upstream.url.as_ref().map(|url| url.as_str().to_owned());
        let own = Pinned::of(&self.recipe.document.text)?.url;
        Ok(upstream.or(own).filter(|url| url.contains("{version}")))
    }

    fn search(&self) -> Result<(Pinned, String)> {
        let mut kinds = [Kind::Upstream, Kind::Debian, Kind::Mirror];
        if releases::debian_package(self.recipe).is_some() {
            kinds.swap(0, 1);
        }
        let mut tried = String::new();
        for kind in kinds {
            let found = match kind {
                Kind::Debian => self.in_debian(),
                Kind::Upstream => self.at_url(),
                _ => self.on_mirror(),
            };
            match found {
                Ok(Some((pinned, origin))) => return Ok((pinned, redact(&origin).into_owned())),
                Ok(None) => {}
                Err(error) => tried += &format!("\n  {error:#}"),
            }
        }
        let (name, version) = (&self.recipe.name, self.version);
        let or = if self.fetcher.settings.offline {
            "run it without --offline"
        } else {
            "check the version, the recipe's [upstream] url and OXCART_ORIGINS"
        };
        refuse!("no origin has {name} {version}{tried}"; "give the archive with --source, or {or}");
    }

    /// The first of Debian's releases of this version that is `wanted`.
    fn release(&self, wanted: impl Fn(&DebianRelease) -> bool) -> Result<DebianRelease> {
        let mut others = Vec::new();
        let mut trouble = String::new();
        for suite in releases::suites(&[self.recipe]) {
            let index = SourceIndex::read(self.fetcher, &suite);
            trouble.extend(index.as_ref().err().map(|error| format!("\n  {suite}: {error:#}")));
            for release in index.iter().flat_map(|index| index.releases(self.recipe)) {
                if release.is(self.version) && wanted(&release) {
                    return Ok(release);
                }
                others.push(release.version().to_owned());
            }
        }
        others.sort_by(|one, other| releases::compare(one, other));
        others.dedup();
        let has = if others.is_empty() { "no such package".to_owned() } else { others.join(", ") };
        Err(anyhow!("Debian has {has}{trouble}"))
    }

    fn in_debian(&self) -> Result<Option<(Pinned, String)>> {
        if !self.fetcher.allows(Kind::Debian) {
            return Ok(None);
        }
        let DebianRelease { debian, file, size, sha256 } = self.release(|_| true)?;
        // A name proves nothing: a recipe `hello` need not be GNU's. The same archive does.
        if releases::debian_package(self.recipe).is_none() {
            let own = self.recipe.pin().map(|pin| pin.sha256);
            let current = Finder { version: &self.recipe.version, ..*self };
            anyhow::ensure!(
                current.release(|release| Some(release.sha256) == own).is_ok(),
                "Debian's package {} may be another project: the recipe names no Debian package, \
                 and Debian lacks the archive that it pins",
                debian.package
            );
        }
        let origin =
            format!("Debian's package {}={} in {}", debian.package, debian.version, debian.suite);
        let pinned = Pinned { file, size, sha256, debian: Some(debian), url: None };
        self.fetcher.fetch([&pinned.pin(&self.recipe.name, self.version)])?;
        Ok(Some((pinned, origin)))
    }

    fn at_url(&self) -> Result<Option<(Pinned, String)>> {
        let template = self.template()?.filter(|_| self.fetcher.allows(Kind::Upstream));
        let Some(url) = template.as_ref().and_then(|url| recipe::expand(url, self.version)) else {
            return Ok(None);
        };
        let pinned = self.take(&url).with_context(|| format!("tried {url}"))?;
        Ok(Some((Pinned { url: template, ..pinned }, url)))
    }

    /// The file that is named as the pinned one, but for its version.
    fn on_mirror(&self) -> Result<Option<(Pinned, String)>> {
        let (settings, old) = (&self.fetcher.settings, self.recipe.version.as_str());
        let allowed = |mirror: &&String| {
            settings.origins.contains(&Kind::Mirror)
                && !(settings.offline && origin::is_url(mirror))
        };
        let file = self.recipe.pin().map(|pin| pin.file.as_str()).filter(|file| file.contains(old));
        let Some((mirror, file)) = settings.mirror.as_ref().filter(allowed).zip(file) else {
            return Ok(None);
        };
        let place = origin::join(mirror, &file.replace(old, self.version.as_str()));
        let pinned = self.take(&place).with_context(|| format!("tried {place}"))?;
        Ok(Some((pinned, format!("--mirror, as {place}"))))
    }

    /// Adds the kinds of origin that the recipe has now, where they hold the new bytes too.
    fn confirm(&self, pinned: &mut Pinned) -> Result<()> {
        let old = Pinned::of(&self.recipe.document.text)?;
        if old.debian.is_some()
            && pinned.debian.is_none()
            && self.fetcher.allows(Kind::Debian)
            && let Ok(release) = self.release(|release| release.sha256 == pinned.sha256)
        {
            (pinned.file, pinned.debian) = (release.file, Some(release.debian));
        }
        if old.url.is_some()
            && pinned.url.is_none()
            && let Ok(Some((other, _))) = self.at_url()
            && other.sha256 == pinned.sha256
        {
            pinned.url = other.url;
        }
        Ok(())
    }

    /// Puts a file or a URL's content in the store.
    fn take(&self, from: &str) -> Result<Pinned> {
        let store = &self.fetcher.store;
        let temp = store.temp_dir()?;
        let copy = temp.path().join("archive");
        let mut file = Path::new(from.strip_prefix("file:").unwrap_or(from));
        if origin::is_url(from) {
            let http = self.fetcher.http()?;
            progress::status("Fetching", from);
            http.download(from, &copy, MAX_ARCHIVE_BYTES)?;
            file = &copy;
        }
        let (size, sha256) = (fs::metadata(file)?.len(), Digest::of_file(file)?);
        anyhow::ensure!(
            size <= MAX_ARCHIVE_BYTES,
            "it is over the limit of {} GiB",
            MAX_ARCHIVE_BYTES >> 30
        );
        if !store.download(sha256).is_file() {
            if file != copy {
                fs::copy(file, &copy)?;
            }
            store.add_download(&copy, sha256)?;
        }
        Ok(Pinned { file: self.file_name(from)?, size, sha256, debian: None, url: None })
    }

    /// A name for the archive at `place` that no other recipe's shares, as `v1.2.tar.gz` might.
    fn file_name(&self, place: &str) -> Result<FileName> {
        let last = place
            .split(['?', '#'])
            .next()
            .and_then(|path| path.rsplit('/').next())
            .unwrap_or_default();
        let bare = last.trim_start_matches('v').starts_with(self.version.as_str());
        last.parse().ok().filter(|_| !bare).map(Ok).unwrap_or_else(|| {
            let kind = match last.rsplit('.').next() {
                Some(kind @ ("gz" | "bz2" | "xz" | "zst")) => format!("tar.{kind}"),
                Some("zip") => "zip".to_owned(),
                _ => "tar".to_owned(),
            };
            let name = format!("{}-{}.{kind}", self.recipe.name, self.version);
            name.replace(':', "%3a").parse().map_err(anyhow::Error::msg)
        })
    }
}
