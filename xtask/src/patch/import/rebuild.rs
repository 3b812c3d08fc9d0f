//! Makes a file's new content from one reading of each damaged hunk.

use super::align::{Reading, Step, squash};
use super::indent::{self, Tabs};
use super::sketch::Sketch;
use crate::patch::diff::Kind;
use crate::patch::lines::margin;

/// What became of the indentation in a patch's lines.
#[derive(Clone, Copy, Debug)]
pub enum Margins {
    Intact,
    Expanded(Tabs),
    /// Each is one space at most. If `telling`, a line that has none had none.
    Collapsed {
        telling: bool,
    },
    /// They differ from the file's, and no kind of damage explains how.
    Unexplained,
}

#[derive(Clone, Debug, Default)]
pub struct Rebuilt {
    pub bytes: Vec<u8>,
    /// The lines whose indentation is not what the patch gave, counted from 1.
    pub reindented: Vec<usize>,
    /// The added lines that are not blank.
    pub added: Vec<usize>,
    /// The added lines that were joined from several.
    pub joined: Vec<usize>,
}

/// Each step of a reading that stands for a line of the file, as it was sent and as the file has it.
pub fn pairs<'a>(
    sketch: &'a Sketch,
    reading: &'a Reading,
    file: &'a [&[u8]],
) -> impl Iterator<Item = (Kind, &'a [u8], &'a [u8])> {
    let known =
        reading.steps.iter().filter(|step| step.kind != Kind::Added).zip(&file[reading.at..]);
    known.filter(|(step, line)| step.rows == 1 && !squash(line).is_empty()).map(|(step, line)| {
        (step.kind, sketch.rows[step.row].text.trim_ascii_end(), line.trim_ascii_end())
    })
}

impl Margins {
    /// What the lines that a patch shares with a file show, given that they are not collapsed.
    pub fn of<'a>(pairs: impl Iterator<Item = (Kind, &'a [u8], &'a [u8])>) -> Self {
        let mut differing = Vec::new();
        for (kind, sent, own) in pairs {
            let (unmarked, own) = (margin(&sent[1..]), margin(own));
            // Mailers drop or double the space that marks context; forms drop all that opens a line.
            let ways = [margin(sent), unmarked.strip_prefix(b" ").unwrap_or(unmarked)];
            let mark_only =
                kind == Kind::Context && (ways.contains(&own) || margin(sent).is_empty());
            if unmarked != own && !mark_only {
                differing.push((unmarked, own));
            }
        }
        match differing[..] {
            [] => Self::Intact,
            _ => Tabs::explaining(&differing).map_or(Self::Unexplained, Self::Expanded),
        }
    }
}

/// `file` with the hunks applied as `readings` have them. `unit` is one level of indentation.
pub fn rebuild(
    file: &[&[u8]],
    hunks: &[Sketch],
    readings: &[&Reading],
    margins: Margins,
    unit: &[u8],
) -> Rebuilt {
    let crlf = file.iter().filter(|line| line.ends_with(b"\r\n")).count() * 2 > file.len();
    let (mut lines, mut copied, mut rebuilt) = (Vec::<Vec<u8>>::new(), 0, Rebuilt::default());
    for (hunk, reading) in hunks.iter().zip(readings) {
        let mut at = reading.at;
        for run in
            reading.steps.chunk_by(|a, b| (a.kind == Kind::Context) == (b.kind == Kind::Context))
        {
            let old = &file[at..at + run.iter().filter(|step| step.kind != Kind::Added).count()];
            at += old.len();
            if run[0].kind == Kind::Context {
                continue;
            }
            lines.extend(file[copied..at - old.len()].iter().map(|line| line.to_vec()));
            copied = at;
            let added: Vec<_> = run.iter().filter(|step| step.kind == Kind::Added).collect();
            for (index, step) in added.iter().enumerate() {
                let sent = text(hunk, step);
                let replaced = old.get(index).filter(|_| index == 0 || old.len() == added.len());
                let mut line = match margins {
                    _ if sent.trim_ascii().is_empty() => sent.clone(),
                    Margins::Expanded(tabs) => {
                        [&tabs.restore(margin(&sent))[..], sent.trim_ascii_start()].concat()
                    }
                    Margins::Collapsed { telling } if !telling || sent.starts_with(b" ") => {
                        indented(&sent, replaced.copied(), old, &lines, unit)
                    }
                    _ => sent.clone(),
                };
                rebuilt.reindented.extend((line != sent).then_some(lines.len() + 1));
                rebuilt.added.extend((!line.trim_ascii().is_empty()).then_some(lines.len() + 1));
                rebuilt.joined.extend((step.rows > 1).then_some(lines.len() + 1));
                if !hunk.rows[step.row + step.rows - 1].unended {
                    line.extend((crlf && !line.ends_with(b"\r")).then_some(b'\r'));
                    line.push(b'\n');
                }
                lines.push(line);
            }
        }
    }
    lines.extend(file[copied..].iter().map(|line| line.to_vec()));
    for line in lines.iter_mut().rev().skip(1).filter(|line| !line.ends_with(b"\n")) {
        line.push(b'\n');
    }
    Rebuilt { bytes: lines.concat(), ..rebuilt }
}

/// An added line without its mark.
fn text(hunk: &Sketch, step: &Step) -> Vec<u8> {
    match &hunk.rows[step.row..step.row + step.rows] {
        [row] => row.text[1..].to_vec(),
        rows => bstr::join(" ", rows.iter().map(|row| row.text.trim_ascii_end()))[1..].to_vec(),
    }
}

/// `sent`, indented to follow `above`, in a run of changes that removes the lines `old`.
fn indented(
    sent: &[u8],
    replaced: Option<&[u8]>,
    old: &[&[u8]],
    above: &[Vec<u8>],
    unit: &[u8],
) -> Vec<u8> {
    // A line that only moved has the spaces inside it back.
    let words = squash(sent);
    let words = old.iter().find(|line| squash(line) == words).unwrap_or(&sent).trim_ascii();
    let is_directive = |line: &[u8]| matches!(line, [b'#', b'a'..=b'z', ..]);
    let is_alike = |line: &&[u8]| {
        let line = line.trim_ascii();
        !line.is_empty() && !is_directive(line) && line.starts_with(b"}") == words.starts_with(b"}")
    };
    let mut margin = match replaced.filter(is_alike) {
        _ if is_directive(sent) => Vec::new(),
        Some(line) => margin(line).to_vec(),
        None => indent::fitting(words, above, unit),
    };
    if margin.is_empty() && sent.starts_with(b" ") {
        margin = unit.to_vec();
    }
    [&margin, words].concat()
}
