//! Compares recipes with the newest versions that their origins have.

use super::Fetcher;
use super::origin::Kind;
use super::releases::{self, SourceIndex};
use crate::catalog::{DebianPackage, Name, Recipe, Version};
use crate::refuse;
use crate::support::error::describe;
use anyhow::Result;
use serde::Serialize;

#[derive(Serialize)]
pub struct Status {
    pub name: Name,
    pub version: Version,
    /// Whether any origin answered for this recipe.
    pub checked: bool,
    /// The newest version that Debian has, if it is newer than the recipe's.
    pub debian: Option<InDebian>,
    /// The newest tagged version, if it is newer than the recipe's.
    pub upstream: Option<Version>,
}

#[derive(Serialize)]
pub struct InDebian {
    pub version: String,
    pub source: DebianPackage,
}

/// The status of each recipe, and why some origins gave no answer.
pub fn check(fetcher: &Fetcher, recipes: &[&Recipe]) -> Result<(Vec<Status>, Vec<String>)> {
    fetcher.require_network()?;
    if !fetcher.allows(Kind::Debian) && !fetcher.allows(Kind::Upstream) {
        refuse!("no origin that lists versions is allowed"; "add `debian` or `upstream` to OXCART_ORIGINS");
    }
    let (mut statuses, mut failures) = (Vec::new(), Vec::new());
    let is_newer = |version: &str, than: &str| releases::compare(version, than).is_gt();
    for recipe in recipes {
        let tagged = releases::tagged(fetcher, recipe).unwrap_or_else(|error| {
            failures.push(format!("{}: {}", recipe.name, describe(&error)));
            None
        });
        let newest =
            tagged.iter().flatten().max_by(|a, b| releases::compare(a.as_str(), b.as_str()));
        statuses.push(Status {
            name: recipe.name.clone(),
            version: recipe.version.clone(),
            checked: newest.is_some(),
            debian: None,
            upstream: newest.filter(|tag| is_newer(tag.as_str(), recipe.version.as_str())).cloned(),
        });
    }
    let from_debian = recipes.iter().any(|recipe| releases::debian_package(recipe).is_some());
    for suite in
        releases::suites(recipes).iter().filter(|_| from_debian && fetcher.allows(Kind::Debian))
    {
        let index = match SourceIndex::read(fetcher, suite) {
            Ok(index) => index,
            Err(error) => {
                failures.push(format!("{suite}: {}", describe(&error)));
                continue;
            }
        };
        for (recipe, status) in recipes.iter().zip(&mut statuses) {
            let Some(own) = releases::debian_package(recipe) else { continue };
            for release in index.releases(recipe) {
                status.checked = true;
                // Debian may spell the recipe's own version another way.
                let best = status
                    .debian
                    .as_ref()
                    .map_or(releases::upstream_part(&own.version), |best| &best.version);
                if is_newer(release.version(), best) {
                    let version = release.version().to_owned();
                    status.debian = Some(InDebian { version, source: release.debian });
                }
            }
        }
    }
    Ok((statuses, failures))
}
