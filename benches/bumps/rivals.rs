//! quilt and git on the same bumps. A patch that fails is skipped.

use crate::corpus::{Bump, Corpus};
use crate::score::Outcomes;
use anyhow::Result;
use bstr::ByteSlice;
use oxcart::fetch::excerpt::Excerpt;
use oxcart::patch::apply::{self, Fate};
use oxcart::patch::commit::Message;
use oxcart::patch::repo::{PRISTINE, Repo};
use oxcart::patch::tree::{Changes, File, Tree};
use oxcart::support::{files, process};
use std::collections::BTreeSet;
use std::path::Path;

/// Pushes each patch on the new source in `dir`, and refreshes it.
pub fn quilt(bump: &Bump, dir: &Path) -> Result<Outcomes> {
    files::copy(&bump.old.patches, &dir.join("patches"))?;
    let quilt = |args: &[&str]| {
        let mut quilt = process::command("quilt");
        quilt.current_dir(dir).env("QUILT_PATCHES", "patches").env("LC_ALL", "C");
        process::output(quilt.args(["--quiltrc", "-"]).args(args), b"")
    };
    let mut outcomes = Outcomes::new();
    for patch in bump.stack()?.patches {
        let pushed = quilt(&["push"])?;
        let outcome = match pushed.status.success() {
            true => "clean",
            false if pushed.stdout.contains_str("can be reverse-applied") => "upstream",
            false => "conflict",
        };
        let next = quilt(if outcome == "clean" { &["refresh"] } else { &["delete", "-n"] })?;
        anyhow::ensure!(
            next.status.success(),
            "quilt failed after {}: {}",
            patch.entry.name,
            next.stderr.as_bstr()
        );
        outcomes.insert(patch.entry.name.to_string(), outcome.to_owned());
    }
    Ok(outcomes)
}

/// The outcomes of quilt and of git. To save time, both get only the files that patches touch,
/// and the new files among which git could find one that was renamed.
pub fn outcomes(corpus: &Corpus, bump: &Bump) -> Result<[Outcomes; 2]> {
    let diffs = apply::diffs(&bump.stack()?)?;
    let touched = apply::touched(&diffs);
    let old = Excerpt::take(&corpus.fetcher, &bump.old.archive, &touched)?;
    let new = Excerpt::take(&corpus.fetcher, &bump.new.archive, &touched)?;
    let lost = old.files().keys().filter(|path| new.size(path).is_none());
    let kinds: BTreeSet<_> = lost.map(|path| path.extension()).collect();
    let heirs =
        new.paths().filter(|path| kinds.contains(&path.extension()) && old.size(path).is_none());
    let wanted = heirs.map(Path::to_owned).chain(touched).collect();
    let new = Excerpt::take(&corpus.fetcher, &bump.new.archive, &wanted)?;

    let temp = tempfile::tempdir_in(&corpus.dir)?;
    let [old_dir, quilt_dir, git_dir] = ["old", "quilt", "git"].map(|name| temp.path().join(name));
    old.copy_into(&old_dir)?;
    new.copy_into(&quilt_dir)?;
    let (mut tree, mut steps) = (Tree::new(&old_dir), Vec::new());
    for diff in &diffs {
        let Fate::Applied(changes) = apply::push(&mut tree, diff)? else {
            anyhow::bail!("{}: a patch does not apply to its own version", bump.title());
        };
        steps.push((Message::default(), changes));
    }
    let repo = Repo::init(&git_dir)?;
    repo.fill(&[&old_dir], &steps)?;
    let commits = repo.run(&["rev-list", "--reverse", &format!("{PRISTINE}..HEAD")])?;
    let mut upgrade = Changes::from_iter(old.files().keys().map(|path| (path.clone(), None)));
    for (path, stored) in new.files() {
        upgrade.insert(path.clone(), File::read(stored)?);
    }
    repo.refill(&[(Message::default(), upgrade)])?;
    repo.check_out()?;
    Ok([quilt(bump, &quilt_dir)?, cherry_pick(bump, &repo, &commits.to_str_lossy())?])
}

fn cherry_pick(bump: &Bump, repo: &Repo, commits: &str) -> Result<Outcomes> {
    let mut outcomes = Outcomes::new();
    for (patch, commit) in bump.stack()?.patches.iter().zip(commits.lines()) {
        let picked = process::output(repo.git().args(["cherry-pick", commit]), b"")?;
        let mut outcome = "clean";
        if !picked.status.success() {
            let unmerged = repo.run(&["ls-files", "--unmerged"])?;
            outcome = if unmerged.is_empty() { "upstream" } else { "conflict" };
            repo.check_out()?;
        }
        outcomes.insert(patch.entry.name.to_string(), outcome.to_owned());
    }
    Ok(outcomes)
}
