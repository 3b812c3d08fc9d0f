//! `patch save`: commits back into patch files. A file that still says what its commit does stays.

use super::apply::{self, Fate};
use super::commit::{Commit, Message};
use super::diff::Diff;
use super::header::without_diffstat;
use super::repo::{PRISTINE, Repo};
use super::session::Session;
use super::source::Source;
use super::writer::Writer;
use super::{series, worktree};
use crate::catalog::stack::Entry;
use crate::catalog::{RelPath, Stack};
use crate::refuse;
use crate::support::error::Hint;
use crate::support::progress;
use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;
use serde::Serialize;
use std::collections::BTreeMap;

/// The user's own list of files in the work tree that belong to no patch.
const EXCLUDE: &str = ".git/info/exclude";

/// A patch, and `unchanged`, `changed`, `added` or `dropped`.
#[derive(Debug, Serialize)]
pub struct Saved {
    pub name: RelPath,
    pub outcome: &'static str,
}

pub fn save(session: &Session) -> Result<Vec<Saved>> {
    let Session { fetcher, catalog, recipe, stack, .. } = session;
    let repo = worktree::of(catalog, &recipe.source.owner)?;
    let commits = commits(&repo, session)?;
    let about =
        |commit: &Commit| format!("commit {:.12} ({})", commit.id, commit.message.subject());
    let parse = |it: &Commit| {
        Diff::parse(&it.diff, 1).with_context(|| about(it)).hint("a patch cannot hold this change")
    };
    let (old, new) = (apply::diffs(stack)?, commits.iter().map(parse).collect::<Result<Vec<_>>>()?);
    let source = Source::under(fetcher, recipe, &[&old[..], &new].concat())?;
    let messages: Vec<_> =
        stack.patches.iter().zip(&old).map(|(it, diff)| Message::of(it, &diff.header)).collect();
    let saved_commits = repo.commits_to(worktree::SAVED).unwrap_or_default();
    let mut last_saved = vec![None; messages.len()];
    for (commit, origin) in saved_commits.iter().zip(origins(&saved_commits, &messages)) {
        origin.iter().for_each(|&at| last_saved[at] = Some(&commit.message));
    }
    let origins = origins(&commits, &messages);
    let (mut tree, mut writer) = (source.tree(), Writer::new(catalog, stack));
    let mut entries = Vec::new();
    let mut is_kept = vec![false; old.len()];
    for ((commit, diff), origin) in commits.iter().zip(&new).zip(origins) {
        let changes =
            tree.attempt(diff)?.map_err(|failure| anyhow!("{}: {failure}", about(commit)));
        let changes = changes.hint("undo that part of the commit; if the recipe's source changed, `git format-patch pristine` keeps your work for `oxcart patch import`")?;
        let is_same = match origin {
            Some(at) => match apply::fate(&tree, &old[at])? {
                Fate::Applied(own) => own == changes,
                Fate::AlreadyApplied(_) => changes.is_empty(),
                Fate::Unclear(_) | Fate::Failed(_) => false,
            },
            None => false,
        };
        tree.record(&changes);
        if changes.is_empty() && !is_same {
            progress::warn(format!("{} changes nothing, and gets no patch", about(commit)));
            continue;
        }
        let Some(at) = origin else {
            let name = writer.free_name(None, commit.message.subject());
            writer.put(&name, [mail(&commit.message), commit.diff.clone()].concat());
            entries.push(Entry { name, strip: 1, reverse: false, line: 0 });
            continue;
        };
        let (patch, old) = (&stack.patches[at], &old[at]);
        // An earlier save may have added to the description, so the commit's own past counts too.
        let mut known = [&messages[at]].into_iter().chain(last_saved[at]);
        let is_reworded = known.all(|message| !is_same_message(message, &commit.message));
        let reworded = is_reworded.then(|| mail(&commit.message));
        let bytes = match (reworded, is_same) {
            (Some(header), true) if !old.files.is_empty() => {
                [&header, &patch.bytes[old.header.len()..]].concat()
            }
            // A description with no diff would be no patch.
            (_, true) => patch.bytes.clone(),
            (header, false) => {
                // The commits of a patch that held several become one, and their descriptions stay.
                let header = header.unwrap_or_else(|| without_diffstat(&old.header));
                [header, old.later_descriptions().into(), commit.diff.clone()].concat()
            }
        };
        writer.put(&patch.entry.name, bytes);
        entries.push(if is_same { patch.entry.clone() } else { series::plain(&patch.entry) });
        is_kept[at] = true;
    }
    for (patch, _) in stack.patches.iter().zip(&is_kept).filter(|(_, is_kept)| !**is_kept) {
        writer.remove(&patch.entry.name);
    }
    writer.text = series::rewrite(&stack.series, &entries)?;
    if !repo.is_level(recipe, stack) && !writer.changes_nothing() {
        refuse!("{} or its source has changed since {} was made, and saving would undo that", stack.path, repo.dir.display(); "keep your commits with `git format-patch -o DIR`, run `oxcart patch edit {} --discard`, and `git am` them there", recipe.name);
    }
    writer.commit(&source.tree())?;
    let saved = catalog.stack(recipe)?;
    repo.mark_level(recipe, &saved)?;
    Ok(outcomes(stack, &saved))
}

/// What became of each patch between the stacks `old` and `new`.
fn outcomes(old: &Stack, new: &Stack) -> Vec<Saved> {
    let mut left: BTreeMap<_, _> =
        old.patches.iter().map(|it| (&it.entry.name, &it.bytes)).collect();
    let mut saved = Vec::new();
    for patch in &new.patches {
        let outcome = match left.remove(&patch.entry.name) {
            None => "added",
            Some(bytes) if *bytes == patch.bytes => "unchanged",
            Some(_) => "changed",
        };
        saved.push(Saved { name: patch.entry.name.clone(), outcome });
    }
    saved.extend(left.into_keys().map(|name| Saved { name: name.clone(), outcome: "dropped" }));
    saved
}

fn commits(repo: &Repo, session: &Session) -> Result<Vec<Commit>> {
    let dir = repo.dir.display();
    if !repo.dir.join(".git").exists() {
        refuse!("there is no work tree at {dir}"; "make one with `oxcart patch edit {}`", session.recipe.name);
    }
    if let Some(work) = repo.uncommitted_work()? {
        refuse!("{dir} is not ready to save: {work}"; "finish with git there: `git commit` makes a new patch, and `git commit --amend` changes the last");
    }
    // `git add -A` and `git status` pass over a new file that upstream's `.gitignore` names.
    let mut others = vec!["ls-files", "--others", "--directory", "--no-empty-directory"];
    others.extend(
        repo.dir.join(EXCLUDE).exists().then_some(["--exclude-from", EXCLUDE]).iter().flatten(),
    );
    if let Some(hidden) = repo.run(&others)?.lines().next() {
        refuse!("{dir} is not ready to save: `{}` is in no commit, and the source's .gitignore hides it", hidden.as_bstr(); "if it belongs to a patch, `git add --force` and commit it; if not, delete it, or name it in {EXCLUDE}");
    }
    // A look at an earlier commit must not cost the patches above it.
    if repo.run(&["symbolic-ref", "HEAD"]).is_err() {
        refuse!("{dir} is on no branch"; "go back with `git checkout patches`, or keep these commits with `git checkout -B patches`");
    }
    if repo.run(&["merge-base", "--is-ancestor", PRISTINE, "HEAD"]).is_err() {
        refuse!("in {dir}, the commits no longer rest on the one tagged `pristine`"; "`git reset --soft pristine` keeps your changes, to be committed again");
    }
    repo.commits()
}

/// For each commit, the patch that it came from: by its trailer or, if that was lost, by what is
/// left of its identity.
fn origins(commits: &[Commit], patches: &[Message]) -> Vec<Option<usize>> {
    let clues = |message: &Message, stamp: &str| {
        let stamp = unpunctuated(stamp);
        let (name, subject) = (message.name.as_ref().map(RelPath::to_string), message.subject());
        [name, Some(format!("{stamp} {subject}")), Some(subject.to_owned()), Some(stamp)]
    };
    let known: Vec<_> =
        patches.iter().enumerate().map(|(at, it)| clues(it, &it.stamp(at))).collect();
    let found: Vec<_> = commits.iter().map(|it| clues(&it.message, &it.stamp)).collect();
    let (mut origins, mut is_claimed) = (vec![None; commits.len()], vec![false; patches.len()]);
    for clue in 0..4 {
        let free = known.iter().enumerate().rev().filter(|(at, _)| !is_claimed[*at]);
        let mut free: BTreeMap<_, _> = free.map(|(at, it)| (&it[clue], at)).collect();
        for (origin, it) in origins.iter_mut().zip(&found).filter(|(origin, _)| origin.is_none()) {
            *origin = free.remove(&it[clue]);
            origin.iter().for_each(|&at| is_claimed[at] = true);
        }
    }
    origins
}

/// Whether `new` says what `old` does. git drops a line that starts with `#` when it makes a commit
/// again, but adds none.
fn is_same_message(old: &Message, new: &Message) -> bool {
    let mut hashed = new.header.body.lines().filter(|line| line.starts_with('#'));
    gist(old) == gist(new) && hashed.all(|line| old.header.body.contains(line.trim_end()))
}

/// A message, less all that git may tidy away when it makes a commit again.
fn gist(message: &Message) -> (String, Vec<&str>) {
    let lines =
        [message.subject()].into_iter().chain(message.header.body.lines()).map(str::trim_end);
    let author = unpunctuated(&message.author());
    (author, lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect())
}

/// git drops marks from the ends of a name, and its versions differ on which.
fn unpunctuated(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).collect()
}

fn mail(message: &Message) -> Vec<u8> {
    message.header.to_mail().into_bytes()
}
