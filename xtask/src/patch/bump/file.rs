//! Carries what a patch does to one file, and explains what stands in the way.

use super::merge::{Clash, Doubt, Fate, Fit, Form, Merge, Style};
use super::report::{Problem, shown};
use super::sources::{self, Sources};
use super::stale::Versions;
use super::{nesting, text};
use crate::patch::diff::Mode;
use crate::patch::lines;
use crate::patch::tree::File;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// One file in the three states that a merge starts from.
pub struct Subject<'a> {
    /// In the old version.
    pub old_path: &'a Path,
    /// In the new one.
    pub path: &'a Path,
    pub base: Option<File>,
    pub patched: Option<File>,
    pub upstream: Option<File>,
}

/// One thing in three forms, which differ only where there is a conflict.
#[derive(Clone, Default)]
pub struct Forms<T> {
    /// With all that has a place.
    pub merged: T,
    /// What a person is given to resolve.
    pub marked: T,
    /// With the fix that is offered.
    pub fixed: T,
}

/// The base, upstream's side and the patch's side of each file that has conflict markers.
pub type Unmerged = BTreeMap<PathBuf, [Option<File>; 3]>;

/// The old version's text of each merged file, without the patch and with it, by its new path.
pub type Originals = BTreeMap<PathBuf, [File; 2]>;

/// What was found on the way, over all of a patch's files.
#[derive(Default)]
pub struct Findings {
    pub notes: BTreeSet<String>,
    pub problems: Vec<Problem>,
    /// Whether one of the problems has no fix.
    pub unfixable: bool,
    /// How many lines that say something are upstream, and how many are still to be changed.
    pub upstream: usize,
    pub left: usize,
    /// What is still to be changed, by its place.
    pub rest: Vec<Problem>,
    /// Deletions of what is gone. They are no problem if all else is upstream.
    pub gone: Vec<Problem>,
    /// Edits that upstream seems to have, though not letter for letter.
    pub reworked: Vec<Problem>,
    pub unmerged: Unmerged,
    pub originals: Originals,
}

pub struct Carrier<'a> {
    pub sources: Option<&'a Sources>,
    pub versions: &'a Versions,
    pub found: Findings,
}

fn same(file: Option<File>) -> Forms<Option<File>> {
    Forms { merged: file.clone(), marked: file.clone(), fixed: file }
}

fn is_text(file: &File) -> bool {
    file.mode != Mode::Symlink && !file.bytes.contains(&0)
}

fn weight<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> usize {
    lines.into_iter().filter(|line| text::is_substantive(line)).count()
}

impl Carrier<'_> {
    /// What becomes of the file in the new version.
    pub fn carry(&mut self, subject: &Subject) -> Forms<Option<File>> {
        let Subject { path, base, patched, upstream, .. } = subject;
        let whole = |cause: &str| Problem::new(path, None, cause);
        if let (Some(_), Some(_), None) = (base, patched, upstream) {
            return self.file_is_gone(subject);
        }
        if patched.is_some() && [base, patched, upstream].into_iter().flatten().all(is_text) {
            return self.merge(subject);
        }
        if upstream == patched {
            if let (Some(deleted), None) = (base, patched) {
                self.follow(subject, &lines::of(&deleted.bytes), Vec::new());
            }
            self.found.upstream += 1;
        } else if upstream == base {
            self.found.left += 1;
            self.found.rest.push(whole("is replaced or deleted"));
        } else {
            self.found.problems.push(whole(match patched {
                None => "upstream changed this file, which the patch deletes",
                Some(_) => "upstream and the patch both changed this binary file or link",
            }));
            return Forms { fixed: patched.clone(), ..same(upstream.clone()) };
        }
        same(patched.clone())
    }

    fn file_is_gone(&mut self, subject: &Subject) -> Forms<Option<File>> {
        let [base, patched] =
            [&subject.base, &subject.patched].map(|file| file.clone().unwrap_or_default());
        let merge = Merge::new(&base.bytes, &patched.bytes, b"");
        let mut problem = Problem::new(subject.path, None, "the file is gone");
        let in_lines = merge
            .edits
            .iter()
            .find_map(|edit| self.sources?.whereabouts(subject.old_path, merge.context(edit)));
        problem.moved_to = in_lines.or_else(|| self.sources?.namesake(subject.old_path));
        problem.patch = sides(&merge, 0..merge.edits.len().min(2));
        self.found.unfixable |= problem.moved_to.is_some();
        problem.fix.extend(problem.moved_to.is_none().then(|| "(leave this file out)".to_owned()));
        self.found.problems.push(problem);
        same(None)
    }

    fn merge(&mut self, subject: &Subject) -> Forms<Option<File>> {
        let path = subject.path;
        let [base, patched, upstream] = [&subject.base, &subject.patched, &subject.upstream]
            .map(|file| file.clone().unwrap_or_default());
        let mut merge = Merge::new(&base.bytes, &patched.bytes, &upstream.bytes);
        merge.keep_together(path);
        self.found.originals.insert(path.to_owned(), [base.clone(), patched.clone()]);
        let earlier = self.found.problems.len();
        let mode = if patched.mode != base.mode { patched.mode } else { upstream.mode };
        if subject.upstream.is_none() || mode != upstream.mode {
            self.found.left += 1;
            self.found.rest.push(Problem::new(path, None, "is created, or gets another mode"));
        } else if merge.edits.is_empty() {
            self.found.upstream += 1;
        }
        let folder =
            path.parent().filter(|folder| self.sources.is_some_and(|it| it.lost_folder(folder)));
        if let (Some(folder), None) = (folder, &subject.upstream) {
            let cause = format!("the file is added to {}/, which is gone", folder.display());
            self.found.problems.push(Problem::new(path, None, cause));
            self.found.unfixable = true;
        }
        (0..merge.edits.len()).for_each(|index| self.tally(path, &merge, index));
        (0..merge.edits.len()).for_each(|index| self.follow_removal(subject, &merge, index));
        merge.doubts.iter().for_each(|(index, doubt)| self.doubt(path, &merge, *index, doubt));
        for clash in merge.clashes() {
            self.clash(subject, &merge, &clash);
            let sides = [&subject.base, &subject.upstream, &subject.patched];
            self.found.unmerged.insert(path.to_owned(), sides.map(Clone::clone));
        }
        let file = |bytes: Vec<u8>| Some(File { bytes: bytes.into(), mode });
        let merged = file(merge.render(Style::Upstream, <[u8]>::to_vec));
        if self.found.problems.is_empty() && self.found.gone.is_empty() {
            return same(merged);
        }
        let fixed = merge.render(Style::Suggestion, |line| self.renewed(&merge, line));
        let is_on_offer = !self.found.unfixable
            || self.found.problems[earlier..].iter().any(|problem| !problem.fix.is_empty());
        let texts = [&base.bytes[..], &patched.bytes, &upstream.bytes, &fixed];
        if is_on_offer && nesting::check(path, texts).is_some() {
            self.found.unfixable = true;
            self.found.problems[earlier..].iter_mut().for_each(|problem| problem.fix.clear());
        }
        let marked = file(merge.render(Style::Markers, <[u8]>::to_vec));
        Forms { merged, marked, fixed: file(fixed) }
    }

    fn renewed(&self, merge: &Merge, line: &[u8]) -> Vec<u8> {
        self.versions.renew(line, merge.upstream_text).unwrap_or_else(|| line.to_vec())
    }

    fn tally(&mut self, path: &Path, merge: &Merge, index: usize) {
        let weight = weight(merge.changed(&merge.edits[index]));
        let placement = match &merge.fates[index] {
            Fate::Placed(placement) => placement,
            Fate::Upstream(form) => {
                self.found.upstream += weight.max(1);
                let edit = &merge.edits[index];
                // A lone brace or `#endif` may be there for a reason of upstream's own.
                let is_same = weight > 0 && matches!(form, Form::Verbatim)
                    || merge.changed(edit).all(|it| text::is_blank(it) || text::is_import(it));
                let problem =
                    || Problem { patch: sides(merge, [index]), ..Problem::new(path, None, "") };
                return self.found.reworked.extend((!is_same).then(problem));
            }
            Fate::Clash => return self.found.left += weight,
            Fate::Gone | Fate::Void => return,
        };
        self.found.left += weight;
        let at = |cause: &str| Problem::new(path, Some(placement.at.start), cause);
        if !merge.changed(&merge.edits[index]).all(text::is_blank) {
            self.found.rest.push(Problem { patch: sides(merge, [index]), ..at("") });
        }
        let note = match placement.fit {
            Fit::Snug => None,
            Fit::Adjacent => Some("upstream changed the next lines"),
            Fit::Reindented => Some("upstream changed white space"),
            Fit::Moved => Some("the code moved"),
        };
        self.found.notes.extend(note.map(|note| format!("{note} at {}", at("").place)));
        let stale = placement
            .lines
            .iter()
            .filter_map(|line| Some((line, self.versions.renew(line, merge.upstream_text)?)));
        let (old, new): (Vec<_>, Vec<_>) = stale.unzip();
        if !old.is_empty() {
            let problem = at("an added line names the old version");
            self.found.problems.push(Problem {
                patch: shown("+", &old),
                fix: shown("+", &new),
                ..problem
            });
        }
    }

    /// Makes a problem of an edit that seems done, if what it removes only went to a new file.
    fn follow_removal(&mut self, subject: &Subject, merge: &Merge, index: usize) {
        let edit = &merge.edits[index];
        if matches!(merge.fates[index], Fate::Upstream(_) | Fate::Gone) && merge.only_removes(edit)
        {
            self.follow(subject, merge.removed(edit), sides(merge, [index]));
        }
    }

    /// Makes a problem of `removed` lines that are in a new file. `patch` shows their edit.
    fn follow(&mut self, subject: &Subject, removed: &[&[u8]], patch: Vec<String>) {
        if let moved_to @ Some(_) = self.sources.and_then(|it| it.new_home(subject, removed)) {
            let cause = "upstream moved what the patch removes to a new file";
            let problem = Problem::new(subject.path, None, cause);
            self.found.problems.push(Problem { patch, moved_to, ..problem });
            self.found.unfixable = true;
        }
    }

    fn doubt(&mut self, path: &Path, merge: &Merge, index: usize, doubt: &Doubt) {
        let Fate::Placed(placement) = &merge.fates[index] else { return };
        let mut problem = Problem::new(path, Some(placement.at.start), "");
        problem.patch = sides(merge, [index]);
        let from = |line: usize| {
            shown(
                " ",
                &merge.upstream[line..merge.upstream.len().min(line + placement.lines.len())],
            )
        };
        match doubt {
            Doubt::Twice(line) => {
                problem.cause =
                    format!("the block would land twice: line {} has all or most of it", line + 1);
                problem.upstream = from(*line);
                problem.fix = vec!["(leave the block out)".to_owned()];
            }
            Doubt::Redefined(name, line) => {
                problem.cause =
                    format!("`{name}` would be defined twice: line {} has it", line + 1);
                problem.upstream = from(*line);
                self.found.unfixable = true;
            }
            Doubt::Encloses(kind, line) => {
                problem.cause = format!("upstream added code inside the patch's `{kind}` block");
                problem.upstream = shown(" ", &[line]);
                problem.fix = vec!["(treat it as the code around it)".to_owned()];
            }
            Doubt::Vanished(name) => {
                problem.cause =
                    format!("an added line uses `{name}`, which upstream took out of this file");
                self.found.unfixable = true;
            }
        }
        self.found.problems.push(problem);
    }

    fn clash(&mut self, subject: &Subject, merge: &Merge, clash: &Clash) {
        let context = merge.context(&merge.edits[clash.edits[0]]);
        let now = &merge.upstream[clash.at.clone()];
        // In a long rewrite, show the part that is most like the patch's.
        let skipped = sources::densest(now, context).map_or(0, |(_, line)| line);
        let cause = match (&subject.base, now.iter().all(|line| text::is_blank(line))) {
            (None, _) => "upstream has another file of this name",
            (_, true) => "upstream deleted the code that the patch changes",
            (_, false) => "upstream and the patch change the same lines",
        };
        let breach = clash.edits.iter().find_map(|index| merge.breaches.get(index));
        let cause = breach.map_or(cause, String::as_str);
        let mut problem = Problem::new(subject.path, Some(clash.at.start + skipped), cause);
        problem.patch = sides(merge, clash.edits.iter().copied().take(2));
        problem.upstream = shown(" ", &now[skipped..]);
        let here = sources::densest(&merge.upstream, context).map(|(_, line)| line);
        problem.moved_to = match here {
            Some(line) if line.abs_diff(clash.at.start + skipped) <= context.len() => None,
            Some(line) => Some(Problem::new(subject.path, Some(line), "").place),
            None => self.sources.and_then(|it| it.whereabouts(subject.old_path, context)),
        };
        let gone = clash.edits.iter().all(|&index| matches!(merge.fates[index], Fate::Gone));
        match clash.suggestion.as_ref().filter(|_| problem.moved_to.is_none()) {
            Some(_) if gone => {
                problem.fix = vec!["(leave this deletion out)".to_owned()];
                return self.found.gone.push(problem);
            }
            Some(text) => {
                let lines = lines::of(text).into_iter().map(|line| self.renewed(merge, line));
                problem.fix = shown(" ", &lines.collect::<Vec<_>>());
            }
            None => self.found.unfixable = true,
        }
        self.found.problems.push(problem);
    }
}

/// These edits as lines of a diff.
fn sides(merge: &Merge, edits: impl IntoIterator<Item = usize>) -> Vec<String> {
    let edits = edits.into_iter().map(|index| &merge.edits[index]);
    edits
        .flat_map(|edit| [shown("-", merge.removed(edit)), shown("+", merge.added(edit))])
        .flatten()
        .collect()
}
