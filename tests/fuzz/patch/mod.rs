//! Patches: as a stack holds them, and as `patch import` takes them.

mod forms;

use crate::has_hint;
use bstr::{BString, ByteSlice};
use clap::{Args, FromArgMatches};
use oxcart::catalog::Catalog;
use oxcart::fetch::{Fetcher, Settings};
use oxcart::patch::apply;
use oxcart::patch::commit::Message;
use oxcart::patch::diff::Diff;
use oxcart::patch::header::Header;
use oxcart::patch::import::{self, Outcome, Place};
use oxcart::patch::repo::Repo;
use oxcart::patch::session::Session;
use oxcart::patch::tree::{File, Tree};
use oxcart::store::Store;
use oxcart::support::digest::Digest;
use oxcart::support::{files, process};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Component, Path, PathBuf};

fn lay_out(dir: &Path) {
    files::remove(dir).unwrap();
    forms::SOURCE
        .iter()
        .for_each(|(path, text)| files::write_atomic(&dir.join(path), text).unwrap());
}

fn snapshot(dir: &Path) -> BTreeSet<(PathBuf, u32, BString)> {
    let entry = |(path, _)| {
        let file = File::read(&dir.join(&path)).unwrap().unwrap();
        (path, file.mode as u32, file.bytes[..].into())
    };
    files::walk(dir).unwrap().into_iter().map(entry).collect()
}

/// Puts a catalog, a store and the source in `dir`.
fn set_up(dir: &Path) -> (Fetcher, Catalog) {
    lay_out(&dir.join("source"));
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all("source", dir.join("source")).unwrap();
    let archive = tar.into_inner().unwrap();
    let (size, sha256) = (archive.len(), Digest::of(&archive));
    let recipe = format!(
        "version = '1'\nlicense = 'MIT'\nbuild.system = 'none'\n[source]\nfile = 'demo.tar'\nsize = {size}\nsha256 = '{sha256}'\n"
    );
    files::write_atomic(&dir.join("recipes/demo.toml"), recipe).unwrap();
    let store = Store::open(&dir.join("store")).unwrap();
    files::write_atomic(&store.download(sha256), archive).unwrap();
    let arguments =
        Settings::augment_args(clap::Command::new("fuzz")).get_matches_from(["fuzz", "--offline"]);
    let settings = Settings::from_arg_matches(&arguments).unwrap();
    let (fetcher, catalog) = (Fetcher::new(store, settings), Catalog::load(dir).unwrap());
    // Unpacked, the archive need not be read for each input.
    let pin = catalog.recipe("demo").unwrap().pin().unwrap();
    oxcart::fetch::source::pristine(&fetcher, pin, &Default::default()).unwrap();
    (fetcher, catalog)
}

/// No byte is lost in parsing, no path leads out, and no description reads as a diff.
fn check_stored_form(input: &[u8], source: &Path) {
    let Ok(diff) = Diff::parse(input, 1) else { return };
    let files = diff.files.iter().flat_map(|file| [&file.lead[..], &file.text]);
    let whole = [&diff.header[..], &files.collect::<Vec<_>>().concat(), &diff.trailer].concat();
    assert_eq!(whole.as_bstr(), input.as_bstr());
    let is_inside = |part| matches!(part, Component::Normal(name) if name != ".git");
    assert!(diff.paths().iter().all(|path| path.components().all(is_inside)));
    let description = Header::parse(&diff.header).to_mail();
    assert!(Diff::parse(description.as_bytes(), 1).unwrap().files.is_empty());
    for diff in [diff.reversed(), diff] {
        if let Ok(changes) = Tree::new(source).attempt(&diff).unwrap() {
            assert!(changes.keys().all(|path| diff.paths().contains(path)));
        }
    }
}

/// The stack applies, to the tree that GNU patch makes, and git takes its descriptions.
fn check_stack(session: &Session, against_patch: bool) {
    let dir = session.catalog.dir();
    let stack = session.catalog.stack(session.recipe).unwrap();
    let [ours, theirs] = ["ours", "theirs"].map(|name| dir.join(name));
    files::reset_dir(&ours).unwrap();
    apply::patched_copy(&dir.join("source"), &stack, &Default::default(), &ours).unwrap();
    for (path, ..) in snapshot(&ours) {
        assert!(ours.join(path).canonicalize().ok().is_none_or(|real| real.starts_with(&ours)));
    }
    if against_patch {
        lay_out(&theirs);
        for patch in &stack.patches {
            let mut command = process::command("patch");
            command.args(["-p1", "-F0", "-f", "--no-backup-if-mismatch"]).current_dir(&theirs);
            let ended = process::output(&mut command, &patch.bytes).unwrap();
            let said = BString::from([ended.stdout, ended.stderr].concat());
            assert!(ended.status.success(), "{said:?} for {:?}", patch.bytes.as_bstr());
        }
        let (ours, theirs) = (snapshot(&ours), snapshot(&theirs));
        let differing = Vec::from_iter(ours.symmetric_difference(&theirs));
        assert!(differing.is_empty(), "{differing:?} for {:?}", stack.patches[0].bytes.as_bstr());
    }
    let diffs = stack.patches.iter().zip(apply::diffs(&stack).unwrap());
    let step = |(patch, diff): (_, Diff)| (Message::of(patch, &diff.header), Default::default());
    let repo = Repo { dir: dir.join("repo") };
    repo.refill(&Vec::from_iter(diffs.map(step))).unwrap();
    let names = repo.commits().unwrap().into_iter().map(|commit| commit.message.name);
    assert!(names.eq(stack.patches.into_iter().map(|patch| Some(patch.entry.name))));
}

fn check(session: &Session, input: &[u8], thorough: bool) -> bool {
    let dir = session.catalog.dir();
    check_stored_form(input, &dir.join("source"));
    ["patches", "target"].iter().for_each(|name| files::remove(&dir.join(name)).unwrap());
    fs::write(dir.join("a.patch"), input).unwrap();
    // An entry of a series keeps its bytes, even those that GNU patch would read in another way.
    let is_entry = input.len().is_multiple_of(5);
    let place = Place::File(dir.join(if is_entry { "series" } else { "a.patch" }));
    let Ok(importer) = import::settle(session, &[place]).inspect_err(has_hint) else {
        return false;
    };
    if thorough {
        match importer.store().inspect_err(has_hint) {
            Err(_) => assert!(!dir.join("patches").exists()),
            Ok(all) if all.iter().all(|it| !it.stored || it.outcome == Outcome::Imported) => {
                check_stack(session, !is_entry)
            }
            Ok(_) => drop(apply::diffs(&session.catalog.stack(session.recipe).unwrap()).unwrap()),
        }
    }
    true
}

#[test]
fn fuzz() {
    let dir = tempfile::tempdir().unwrap();
    let (fetcher, catalog) = set_up(dir.path());
    fs::write(dir.path().join("series"), "a.patch\n").unwrap();
    Repo::init(&dir.path().join("repo")).unwrap().fill(&[], &[]).unwrap();
    let (session, good) = (Session::open(&fetcher, &catalog, "demo").unwrap(), forms::good());
    crate::fuzz(
        100,
        |dice| forms::mutated(dice, &good),
        |input, thorough| check(&session, input, thorough),
    );
}
