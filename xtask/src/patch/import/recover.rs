//! Recovers a damaged patch from the source: each hunk fits one place, or the patch is refused.

use super::align::{self, MAX_READINGS, Reading, Readings, squash};
use super::rebuild::{Margins, Rebuilt, pairs, rebuild};
use super::sketch::{Sketch, Sketches};
use super::{explain, indent, pattern};
use crate::patch::diff::{FileDiff, Hunk, Kind, Line, Range};
use crate::patch::lines;
use crate::patch::tree::{Changes, Failure, Tree};
use crate::refuse;
use anyhow::Result;
use sha1::{Digest, Sha1};

#[derive(Debug, Default)]
pub struct Recovered {
    pub changes: Changes,
    pub notes: Vec<String>,
    /// Why a person must look at the result, if one must.
    pub doubts: Vec<String>,
}

/// A file's lines, and the readings of each hunk against them.
pub struct Fits<'a> {
    pub lines: Vec<&'a [u8]>,
    pub squashed: Vec<Vec<u8>>,
    pub readings: Vec<Readings>,
}

impl<'a> Fits<'a> {
    pub fn find(content: &'a [u8], hunks: &[Sketch], backwards: bool) -> Self {
        let lines = lines::of(content);
        let squashed: Vec<_> = lines.iter().map(|line| squash(line)).collect();
        let readings =
            hunks.iter().map(|hunk| align::readings(hunk, &squashed, backwards)).collect();
        Self { lines, squashed, readings }
    }

    fn pairs<'s>(
        &'s self,
        hunks: &'s [Sketch],
    ) -> impl Iterator<Item = (Kind, &'s [u8], &'s [u8])> {
        let first =
            hunks.iter().zip(&self.readings).filter_map(|(hunk, it)| Some((hunk, it.all.first()?)));
        first.flat_map(|(hunk, reading)| pairs(hunk, reading, &self.lines))
    }

    /// Each choice of one reading a hunk in which the hunks keep their order, up to a limit.
    fn choices(&self) -> Vec<Vec<&Reading>> {
        self.readings.iter().fold(vec![Vec::new()], |choices, next| {
            let longer = choices.iter().flat_map(|choice| {
                let changes_end =
                    |it: &&Reading| (it.end() - it.context().1).max(it.at + it.context().0);
                let settled = choice.last().map_or(0, changes_end);
                let after = next.all.iter().filter(move |it| it.at + it.context().0 >= settled);
                after.map(|reading| [&choice[..], &[reading]].concat())
            });
            longer.take(MAX_READINGS + 1).collect()
        })
    }
}

/// Whether git's name for `content` starts with `id`.
pub fn is_blob(content: &[u8], id: &str) -> bool {
    let digest =
        Sha1::new().chain_update(format!("blob {}\0", content.len())).chain_update(content);
    hex::encode(digest.finalize()).starts_with(id)
        || content.is_empty() && id.trim_matches('0').is_empty()
}

/// Whether no line of the patch has more than one space before its text.
pub fn is_flat(patch: &Sketches) -> bool {
    !patch.rows().any(|row| pattern!(r"\A([-+]?\t|[-+ ]?  +|[-+ ] *\t)\s*\S").is_match(row))
}

/// Whether the description shows that whitespace was collapsed: a diffstat lost its margin.
pub fn looks_collapsed(patch: &Sketches) -> bool {
    pattern!(r"^\d+ files? changed").is_match(&patch.header) && is_flat(patch)
}

/// What `patch`, whose files have their paths, does to `tree`.
pub fn recover(patch: &Sketches, tree: &Tree) -> Result<Recovered> {
    let mut draft = tree.draft_of(&patch.files);
    let (flat, mut collapsed) = (is_flat(patch), looks_collapsed(patch));
    for (file, hunks) in patch.files.iter().zip(&patch.hunks).filter(|_| flat) {
        let content = draft.subject(file)?.1.unwrap_or_default().bytes;
        collapsed |=
            Fits::find(&content, hunks, false).pairs(hunks).any(|(_, sent, own)| &sent[1..] != own);
    }
    let telling = patch.rows().any(|row| matches!(row, [b'+' | b'-', b' ', _, ..]));
    let mut recovered = Recovered::default();
    for (index, (file, hunks)) in patch.files.iter().zip(&patch.hunks).enumerate() {
        let mut whole = file.clone();
        let (path, content) = draft.subject(file)?;
        if !hunks.is_empty() && (content.is_some() || hunks[0].old.count == 0) {
            let content = content.filter(|_| file.old.is_some()).unwrap_or_default().bytes;
            let fits = Fits::find(&content, hunks, false);
            explain::require_readings(path, hunks, &fits, &content)?;
            let margins = if collapsed {
                Margins::Collapsed { telling }
            } else {
                Margins::of(fits.pairs(hunks))
            };
            let rebuilt = recovered.choose(file, hunks, &fits, margins)?;
            whole.hunks = vec![replacement(&content, &rebuilt)];
        }
        if let Err(cause) = draft.apply(&whole)? {
            return Err(explain::failure(&Failure { file: index, path: path.to_owned(), cause }));
        }
    }
    Ok(Recovered { changes: draft.finish()?, ..recovered })
}

/// One hunk that turns all of `old` into `new`.
fn replacement(old: &[u8], new: &[u8]) -> Hunk {
    let side = |kind, bytes| {
        lines::of(bytes).into_iter().map(move |text| Line { kind, text: text.to_vec() })
    };
    let range = Range { start: usize::from(!old.is_empty()), count: lines::of(old).len() };
    Hunk {
        old: range,
        lines: side(Kind::Removed, old).chain(side(Kind::Added, new)).collect(),
        ..Hunk::default()
    }
}

impl Recovered {
    /// The file's new content, with notes and doubts about how it was come by.
    fn choose(
        &mut self,
        file: &FileDiff,
        hunks: &[Sketch],
        fits: &Fits,
        margins: Margins,
    ) -> Result<Vec<u8>> {
        let (path, content) = (file.path().display(), fits.lines.concat());
        let mut choices = fits.choices();
        if choices.is_empty() {
            refuse!("the hunks of {path} fit only out of their order"; "the patch was made for another version; make the change with `oxcart patch edit`");
        }
        let build = |choice: &Vec<&Reading>| rebuild(&fits.lines, hunks, choice, margins);
        // If this is the file that the author had, git's `index` line tells the right result.
        let expected = file.head.blobs.as_ref().filter(|(old, _)| is_blob(&content, old));
        let proven = expected
            .and_then(|(_, new)| choices.iter().map(build).find(|it| is_blob(&it.bytes, new)));
        let rebuilt = match proven {
            Some(rebuilt) => rebuilt,
            None => {
                explain::require_one_place(file.path(), hunks, fits, &choices)?;
                // Diffs have three lines of context, and changes that look adjacent mostly are.
                let oddity = |choice: &Vec<&Reading>| {
                    let width = |it: &&&Reading| it.context().0.max(it.context().1) != 3;
                    (
                        choice.iter().filter(width).count(),
                        choice.iter().map(|it| it.blocks()).sum::<usize>(),
                    )
                };
                let (least, count) = (choices.iter().map(oddity).min(), choices.len());
                let is_split = |choice: &Vec<&Reading>| {
                    Some(oddity(choice)) > least && Some(oddity(choice).0) == least.map(|it| it.0)
                };
                if choices.iter().any(is_split) {
                    self.notes.push(format!("{path}: a lost blank line may have lain between changed lines; they are kept together"));
                }
                choices.retain(|choice| Some(oddity(choice)) == least);
                let rebuilt = build(&choices[0]);
                let too_many = count > MAX_READINGS || fits.readings.iter().any(|it| it.too_many);
                if too_many
                    || choices[1..].iter().any(|choice| build(choice).bytes != rebuilt.bytes)
                {
                    self.doubts.push(format!("{path}: the patch lost its blank lines, and added lines fit on either side of one"));
                }
                if !rebuilt.joined.is_empty() {
                    self.doubts
                        .push(format!("{path}: added {} arrived wrapped", ranges(&rebuilt.joined)));
                }
                self.notes.extend(expected.map(|_| differs_from_index(file)));
                rebuilt
            }
        };
        self.weigh_margins(file, &rebuilt, margins, hunks);
        Ok(rebuilt.bytes)
    }

    fn weigh_margins(
        &mut self,
        file: &FileDiff,
        rebuilt: &Rebuilt,
        margins: Margins,
        hunks: &[Sketch],
    ) {
        let path = file.path().display();
        let adds = hunks
            .iter()
            .flat_map(|hunk| &hunk.rows)
            .any(|row| matches!(row.text[..], [b'+', _, ..]));
        match margins {
            Margins::Intact => {}
            _ if !adds => {}
            Margins::Unexplained => self.doubts.push(format!(
                "{path}: the patch's lines are indented otherwise than the source's"
            )),
            _ if indent::has_meaning(file.path(), &rebuilt.bytes) => {
                self.doubts.push(format!(
                    "{path}: the patch lost its indentation, which has meaning in this file"
                ));
            }
            _ if rebuilt.reindented.is_empty() => {}
            _ => self.notes.push(format!("{path}: re-indented {}", ranges(&rebuilt.reindented))),
        }
    }
}

pub fn differs_from_index(file: &FileDiff) -> String {
    format!(
        "{}: the result is not the file that the patch's `index` line names; review it",
        file.path().display()
    )
}

/// `lines 3-5, 9`
fn ranges(lines: &[usize]) -> String {
    let range = |run: &[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    let runs: Vec<_> = lines.chunk_by(|a, b| a + 1 == *b).map(range).collect();
    format!("line{} {}", if lines.len() == 1 { "" } else { "s" }, runs.join(", "))
}
