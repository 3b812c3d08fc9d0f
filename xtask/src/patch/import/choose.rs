//! Chooses among the readings of a file's damaged hunks, and says what is still in doubt.

use super::align::{MAX_READINGS, Reading};
use super::rebuild::{Margins, Rebuilt, rebuild};
use super::recover::{Fits, Recovered, states};
use super::sketch::Sketch;
use super::twins::{self, Function};
use super::{explain, indent, pattern, proof};
use crate::patch::diff::FileDiff;
use crate::patch::lines;
use crate::patch::presence::{State, is_blob};
use crate::refuse;
use anyhow::Result;
use bstr::ByteSlice;

/// The likeliest of `choices`, best first. Diffs have three lines of context, and changes that look
/// adjacent mostly are.
fn likeliest<'a>(mut choices: Vec<Vec<&'a Reading>>, hunks: &[Sketch]) -> Vec<Vec<&'a Reading>> {
    let oddity = |choice: &Vec<&Reading>| {
        let widths = choice.iter().filter(|it| it.context().0.max(it.context().1) != 3);
        let splits = choice.iter().zip(hunks).filter(|(it, hunk)| it.splits_statement(hunk));
        (widths.count(), splits.count())
    };
    let least = choices.iter().map(oddity).min();
    choices.retain(|choice| Some(oddity(choice)) == least);
    choices.sort_by_key(|choice| choice.iter().map(|it| it.blocks()).sum::<usize>());
    choices
}

impl Recovered {
    /// The file's new content, with notes and doubts about how it was come by.
    pub(super) fn choose(
        &mut self,
        file: &FileDiff,
        hunks: &[Sketch],
        fits: &Fits,
        margins: Margins,
    ) -> Result<Vec<u8>> {
        let (path, content) = (file.path().display(), fits.lines.concat());
        let choices = fits.choices();
        if choices.is_empty() {
            refuse!("the hunks of {path} fit only out of their order"; "the patch was made for another version; make the change with `oxcart patch edit`");
        }
        let unit = indent::unit(&fits.lines);
        let build_with =
            |choice: &[&Reading], unit: &[u8]| rebuild(&fits.lines, hunks, choice, margins, unit);
        let build = |choice: &Vec<&Reading>| build_with(choice, &unit);
        // If this is the file that the author had, git's `index` line tells the right result.
        let expected = file.head.blobs.as_ref().filter(|(old, _)| is_blob(&content, old));
        let expected = expected.map(|(_, new)| new.as_str());
        let mut proven =
            expected.and_then(|id| choices.iter().map(build).find(|it| is_blob(&it.bytes, id)));
        if proven.is_none() {
            explain::require_one_place(file.path(), hunks, fits, &choices)?;
        }
        let too_many = choices.len() > MAX_READINGS || fits.readings.iter().any(|it| it.too_many);
        let choices = likeliest(choices, hunks);
        if let (None, Some(id), false) = (&proven, expected, matches!(margins, Margins::Intact)) {
            let in_other_units = proof::UNITS.iter().map(|unit| build_with(&choices[0], unit));
            let guesses: Vec<_> = choices.iter().take(proof::MAX_CHOICES).map(build).collect();
            proven = proof::search(in_other_units, &guesses, &unit, id);
        }
        let rebuilt = proven.unwrap_or_else(|| {
            let guess = build(&choices[0]);
            if too_many || choices[1..].iter().any(|it| build(it).bytes != guess.bytes) {
                self.doubts.push(format!(
                    "{path}: the patch lost its blank lines, and added lines fit on either side of one"
                ));
            }
            match expected {
                Some(_) => self.doubts.push(differs_from_index(file)),
                None => self.weigh_places(file, hunks, fits, &choices[0]),
            }
            self.weigh_added_lines(file, &guess, margins, hunks, &content);
            guess
        });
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
