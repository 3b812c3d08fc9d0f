//! `patch list` and `patch check`: what a stack holds, and whether it applies.

use super::apply::{self, Fate};
use super::diff::Kind;
use super::header::Header;
use super::source::Source;
use super::{import, unused};
use crate::catalog::{Recipe, RelPath, Stack};
use crate::fetch::Fetcher;
use crate::support::error::Status;
use anyhow::Result;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Summary {
    pub name: RelPath,
    pub subject: String,
    pub author: Option<String>,
    pub date: Option<String>,
    pub upstream_status: Option<String>,
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    pub bytes: usize,
}

pub fn list(stack: &Stack) -> Result<Vec<Summary>> {
    let summaries = stack.patches.iter().zip(apply::diffs(stack)?).map(|(patch, diff)| {
        let header = Header::parse(&diff.header);
        let files: std::collections::BTreeSet<_> =
            diff.files.iter().map(|file| file.path()).collect();
        Summary {
            name: patch.entry.name.clone(),
            upstream_status: header.upstream_status(),
            subject: header.subject,
            author: header.author,
            date: header.date,
            files: files.len(),
            added: diff.count(Kind::Added),
            removed: diff.count(Kind::Removed),
            bytes: patch.bytes.len(),
        }
    });
    Ok(summaries.collect())
}

/// One patch's fate: `clean`, `upstream`, `conflict` or `unused`.
#[derive(Debug, Serialize)]
pub struct Checked {
    pub recipe: String,
    pub name: RelPath,
    pub outcome: &'static str,
    pub reason: Option<String>,
    /// What a build would say.
    #[serde(skip)]
    pub error: Option<anyhow::Error>,
}

/// Tries every patch of a recipe's stack in turn; one that fails is passed over.
pub fn check(fetcher: &Fetcher, recipe: &Recipe, stack: &Stack) -> Result<Vec<Checked>> {
    let (owner, diffs) = (&recipe.source.owner, apply::diffs(stack)?);
    let source = Source::under(fetcher, recipe, &diffs)?;
    let (mut tree, mut all) = (source.tree(), Vec::new());
    let unused: Vec<_> = diffs.iter().map(|diff| unused::of(diff, &stack.scopes)).collect();
    let names = stack.patches.iter().zip(&unused).filter(|(_, unused)| unused.is_some());
    let names = shlex::try_join(names.map(|(patch, _)| patch.entry.name.as_str()))?;
    for ((patch, diff), unused) in stack.patches.iter().zip(&diffs).zip(unused) {
        let fate = apply::push(&mut tree, diff)?;
        let incomplete = import::require_complete(stack, patch, |path| source.has(path)).err();
        let (outcome, reason) = match (&fate, &unused) {
            (Fate::Applied(_), _) if incomplete.is_some() => {
                ("conflict", Some("it names a change that it does not carry".into()))
            }
            (Fate::Applied(_), None) => ("clean", None),
            (Fate::Applied(_), Some(unused)) => ("unused", Some(unused.reason.clone())),
            (Fate::AlreadyApplied(failure), _) => {
                ("upstream", Some(format!("already applied: {failure}")))
            }
            (Fate::Unclear(failure) | Fate::Failed(failure), _) => {
                ("conflict", Some(failure.to_string()))
            }
        };
        let name = patch.entry.name.clone();
        let error = fate.require(stack, patch).err().or(incomplete).or_else(|| {
            let patch = format!("{}: {name}", apply::place(stack, patch));
            let drop = format!("run `oxcart patch drop {owner} {names}`");
            Some(unused?.error(Status::Failed, &patch, &drop))
        });
        all.push(Checked { recipe: owner.to_string(), name, outcome, reason, error });
    }
    Ok(all)
}

/// Refuses a stack that `patch check` would, for a change that applying it passes over: one to a
/// file that no build looks at, or one that a patch only names. That takes the whole source's list
/// of files, since a build alone cannot tell a wrong path from one that it leaves out.
pub fn check_what_builds_leave_out(
    fetcher: &Fetcher,
    recipe: &Recipe,
    stack: &Stack,
) -> Result<()> {
    let diffs = apply::diffs(stack)?;
    let is_complete = |patch| import::require_complete(stack, patch, |_| true).is_ok();
    if diffs.iter().all(|diff| unused::is_wholly_used(diff, &stack.scopes))
        && stack.patches.iter().all(is_complete)
    {
        return Ok(());
    }
    check(fetcher, recipe, stack)?.into_iter().find_map(|patch| patch.error).map_or(Ok(()), Err)
}
