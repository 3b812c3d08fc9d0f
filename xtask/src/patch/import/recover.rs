//! Recovers a damaged patch from the source: each hunk fits one place, or the patch is refused.

use super::align::{self, MAX_READINGS, Reading, Readings, squash};
use super::rebuild::{Margins, Rebuilt, pairs, rebuild};
use super::sketch::{Sketch, Sketches};
use super::twins::{self, Function};
use super::{explain, indent, pattern, proof};
use crate::patch::diff::{FileDiff, Hunk, Kind, Line, Move, Range};
use crate::patch::lines;
use crate::patch::presence::{self, Match, State, is_blob};
use crate::patch::tree::{Changes, Failure, Tree};
use crate::refuse;
use anyhow::Result;
use bstr::ByteSlice;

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

/// What `content` has of each damaged hunk, by the test that a sound one gets.
pub fn states(content: &[u8], hunks: &[Sketch]) -> Vec<State> {
    let sides = [false, true].map(|backwards| Fits::find(content, hunks, backwards));
    let text = &sides[0].lines;
    let mut offset = 0;
    let state = |(index, hunk): (usize, &Sketch)| {
        let expected = hunk.old.index().saturating_add_signed(offset);
        let [before, after] = sides.each_ref().map(|side| {
            let nearest = side.readings[index].all.iter().min_by_key(|it| it.at.abs_diff(expected));
            nearest.map(|it| Match { lines: &text[it.at..it.end()], at: it.at })
        });
        let state = presence::weigh(text, [before, after], expected, &hunk.heading);
        if let Some(Match { lines, at }) = if state == State::Present { after } else { before } {
            offset = (at + lines.len()) as isize - (hunk.old.index() + hunk.old.count) as isize;
        }
        state
    };
    hunks.iter().enumerate().map(state).collect()
}

/// Whether `tree` has all of a damaged patch already.
pub fn is_present(patch: &Sketches, tree: &Tree) -> Result<bool> {
    let mut all = Vec::new();
    for (file, hunks) in patch.files.iter().zip(&patch.hunks) {
        let (old, new) = (tree.draft().subject(file)?.1, tree.draft().subject(&file.reversed())?.1);
        let is_done = new.is_some() == file.new.is_some()
            && (file.head.moved != Some(Move::Rename) || old.is_none())
            && new.iter().all(|new| file.head.new_mode.is_none_or(|mode| mode == new.mode));
        let content = new.unwrap_or_default().bytes;
        if !is_done {
            return Ok(false);
        } else if hunks.is_empty() || file.new.is_none() {
            all.push(State::Present);
        } else if file.old.is_none() {
            let fits = Fits::find(&content, hunks, true);
            let is_all = |it: &Reading| it.at == 0 && it.end() == fits.lines.len();
            let is_there = fits.readings[0].all.iter().any(is_all);
            all.push(if is_there { State::Present } else { State::Absent });
        } else {
            all.extend(states(&content, hunks));
        }
    }
    Ok(all.contains(&State::Present)
        && all.iter().all(|state| matches!(state, State::Present | State::Either)))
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
        let (rebuilt, is_proven) = match proven {
            Some(rebuilt) => (rebuilt, true),
            None => {
                explain::require_one_place(file.path(), hunks, fits, &choices)?;
                let too_many =
                    choices.len() > MAX_READINGS || fits.readings.iter().any(|it| it.too_many);
                // Diffs have three lines of context, and changes that look adjacent mostly are.
                let oddity = |choice: &Vec<&Reading>| {
                    let widths = choice.iter().filter(|it| it.context().0.max(it.context().1) != 3);
                    let splits =
                        choice.iter().zip(hunks).filter(|(it, hunk)| it.splits_statement(hunk));
                    (widths.count(), splits.count())
                };
                let least = choices.iter().map(oddity).min();
                choices.retain(|choice| Some(oddity(choice)) == least);
                choices.sort_by_key(|choice| choice.iter().map(|it| it.blocks()).sum::<usize>());
                let guess = build(&choices[0]);
                let unit = indent::unit(&fits.lines);
                let search = |(_, new): &(_, String)| {
                    proof::reindent(&guess.bytes, &guess.added, &unit, new)
                };
                match expected.filter(|_| !matches!(margins, Margins::Intact)).and_then(search) {
                    Some(bytes) => (Rebuilt { bytes, ..guess }, true),
                    None => {
                        if too_many || choices[1..].iter().any(|it| build(it).bytes != guess.bytes)
                        {
                            self.doubts.push(format!(
                                "{path}: the patch lost its blank lines, and added lines fit on \
                                 either side of one"
                            ));
                        }
                        match expected {
                            Some(_) => self.doubts.push(differs_from_index(file)),
                            None => self.weigh_places(file, hunks, fits, &choices[0]),
                        }
                        (guess, false)
                    }
                }
            }
        };
        if !is_proven {
            self.weigh_added_lines(file, &rebuilt, margins, hunks, &content);
        }
        self.weigh_margins(file, &rebuilt, margins, hunks);
        Ok(rebuilt.bytes)
    }

    /// A hunk's one place may be a copy of the place that its author meant.
    fn weigh_places(&mut self, file: &FileDiff, hunks: &[Sketch], fits: &Fits, at: &[&Reading]) {
        let states = states(&fits.lines.concat(), hunks);
        for (index, (hunk, reading)) in hunks.iter().zip(at).enumerate() {
            let function =
                twins::function(&fits.lines, reading.at, reading.context().0, &hunk.heading);
            let why = match (function, states[index]) {
                (Function::Other(why), _) => why,
                (_, State::Twin) => "fits, but not in its function".into(),
                (_, State::Present) => "may be there already".into(),
                (_, State::Either) if !states.contains(&State::Absent) => {
                    "may be there already".into()
                }
                _ => continue,
            };
            self.doubts.push(format!("hunk {} of {} {why}", index + 1, file.path().display()));
        }
    }

    /// The source cannot show what an added line was, beyond its indentation.
    fn weigh_added_lines(
        &mut self,
        file: &FileDiff,
        rebuilt: &Rebuilt,
        margins: Margins,
        hunks: &[Sketch],
        old: &[u8],
    ) {
        let path = file.path().display();
        if !rebuilt.joined.is_empty() {
            self.doubts.push(format!("{path}: added {} arrived wrapped", ranges(&rebuilt.joined)));
        }
        let mut rows = hunks.iter().flat_map(|hunk| &hunk.rows);
        let keeps_inner_spaces = rows.any(|row| pattern!(r"\w\S*(  +|\t)\S").is_match(&row.text));
        if !matches!(margins, Margins::Collapsed { .. }) || keeps_inner_spaces {
            return;
        }
        let text = lines::of(&rebuilt.bytes);
        let has_new_string = |number: &usize| {
            let tokens = pattern!(r#"//.*|/\*.*?(\*/|$)|"(\\.|[^"\\])*"|\B'(\\.|[^'\\])*'\B"#);
            let mut tokens = tokens.find_iter(text[number - 1]).map(|it| it.as_bytes());
            tokens.any(|it| {
                it[0] != b'/' && it != b"' '" && it.contains(&b' ') && !old.contains_str(it)
            })
        };
        let strings: Vec<_> = rebuilt.added.iter().copied().filter(has_new_string).collect();
        if !strings.is_empty() {
            self.doubts.push(format!(
                "{path}: the patch lost its runs of spaces, which a string on {} may have had",
                ranges(&strings)
            ));
        }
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
        "{}: the result is not the file that the patch's `index` line names",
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
