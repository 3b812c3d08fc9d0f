//! Source text as the rules see it: lines that say something, words, and how two versions line up.

use crate::patch::lines::margin;
use bstr::ByteSlice;
use similar::{Algorithm, DiffOp};
use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::ops::Range;

/// A line without its white space.
pub fn key(line: &[u8]) -> Vec<u8> {
    line.iter().copied().filter(|byte| !byte.is_ascii_whitespace()).collect()
}

pub fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

/// Whether a line says something, unlike `}` or `#endif`.
pub fn is_substantive(line: &[u8]) -> bool {
    const PUNCTUATION: [&str; 7] = ["else", "endif", "end", "fi", "done", "esac", "endforeach"];
    words(line).any(|word| !PUNCTUATION.iter().any(|closer| closer.as_bytes() == word))
}

/// Whether a line holds only a comment, in any of the common notations.
pub fn is_comment(line: &[u8]) -> bool {
    let line = line.trim_ascii();
    let directive = |rest: &[u8]| {
        let opens = |name: &&str| rest.trim_ascii().starts_with(name.as_bytes());
        ["if", "el", "endif", "define", "undef", "include", "error", "pragma"].iter().any(opens)
    };
    match line {
        [b'/', b'/' | b'*', ..] | [b'*'] | [b'*', b' ' | b'/', ..] | [b';', b' ' | b';', ..] => {
            true
        }
        [b'#', b'!' | b'[', ..] => false,
        [b'#', rest @ ..] => !directive(rest),
        _ => false,
    }
}

/// Whether a line says something, and is no comment.
pub fn is_code(line: &[u8]) -> bool {
    is_substantive(line) && !is_comment(line)
}

/// Whether a line brings in a header or a module. Its place in the file hardly matters.
pub fn is_import(line: &[u8]) -> bool {
    ["#include", "import ", "use "].iter().any(|word| line.starts_with_str(word))
}

/// Whether a line of code may leave its block, as `return` does.
pub fn is_jump(line: &[u8]) -> bool {
    let names = names(&[line]);
    let jumps = ["return", "break", "continue", "goto", "throw", "raise", "exit"];
    jumps.iter().any(|jump| names.contains(jump.as_bytes()))
}

pub fn is_word_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii()
}

pub fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !is_word_byte(byte)).filter(|word| !word.is_empty())
}

/// Words, runs of spaces and single marks, which add up to `text`.
pub fn tokens(text: &[u8]) -> Vec<&[u8]> {
    text.chunk_by(|a, b| is_word_byte(a) && is_word_byte(b) || [*a, *b] == *b"  ").collect()
}

/// The names that these lines use outside comments and strings.
pub fn names<'a>(lines: &[&'a [u8]]) -> HashSet<&'a [u8]> {
    let code = |line: &&'a [u8]| {
        let line = line.split_str("//").next().unwrap_or_default();
        line.split_str("/*").next().unwrap_or_default().split_str("\"").step_by(2).flat_map(words)
    };
    let is_name = |word: &&[u8]| word.len() > 2 && !word[0].is_ascii_digit();
    lines.iter().filter(|line| !is_comment(line)).flat_map(code).filter(is_name).collect()
}

/// The macros, functions and types that these lines define, each with the index of its line.
pub fn definitions<'a>(lines: &[&'a [u8]]) -> Vec<(usize, &'a [u8])> {
    let defined = |(index, line): (usize, &&'a [u8])| {
        let outermost = margin(line).is_empty() && !is_comment(line);
        let opens_body = line.trim_ascii_end().last().is_some_and(|last| b"{:,".contains(last))
            || lines.get(index + 1).is_some_and(|next| next.trim_ascii() == b"{");
        let name = match words(line).take(2).collect::<Vec<_>>()[..] {
            [b"define", name] if line.trim_ascii().starts_with(b"#") => name,
            [b"function" | b"macro" | b"option", name] if outermost => name,
            [b"class" | b"struct" | b"enum", name]
                if outermost && !line.contains(&b'(') && opens_body =>
            {
                name
            }
            _ if outermost && opens_body => words(line.split_once_str("(")?.0).last()?,
            _ => return None,
        };
        Some((index, name))
    };
    lines.iter().enumerate().filter_map(defined).collect()
}

/// Whether `word` stands in `text`, and not just as part of a longer one.
pub fn has_word(text: &[u8], word: &[u8]) -> bool {
    text.find_iter(word).any(|at| {
        !text[..at].last().is_some_and(is_word_byte)
            && !text.get(at + word.len()).is_some_and(is_word_byte)
    })
}

/// The share of the longer list's items that the other has too, from 0 to 1.
pub fn likeness<T: Hash + Eq>(
    one: impl IntoIterator<Item = T>,
    other: impl IntoIterator<Item = T>,
) -> f64 {
    let mut counts: HashMap<T, [usize; 2]> = HashMap::new();
    one.into_iter().for_each(|item| counts.entry(item).or_default()[0] += 1);
    other.into_iter().for_each(|item| counts.entry(item).or_default()[1] += 1);
    let shared: usize = counts.values().map(|[one, other]| one.min(other)).sum();
    let length = |side: usize| counts.values().map(|count| count[side]).sum::<usize>();
    shared as f64 / length(0).max(length(1)).max(1) as f64
}

/// Each index at which `part` starts in `whole`.
pub fn occurrences<T: PartialEq>(whole: &[T], part: &[T]) -> Vec<usize> {
    let fits = |at: &usize| !part.is_empty() && whole[*at..].starts_with(part);
    (0..whole.len()).filter(fits).collect()
}

/// Items `old` of one list that became items `new` of another.
#[derive(Clone, Debug)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// For each item of `old`, where it is in `new`, if it is still there.
pub fn align<'a, T: Hash + Eq>(old: &'a [T], new: &'a [T]) -> Vec<Option<usize>> {
    let same = |(old, new): &(&T, &T)| old == new;
    let head = old.iter().zip(new).take_while(same).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(same).count();
    let mut map = vec![None; old.len()];
    let mut keep = |from: usize, to: usize, count: usize| {
        (0..count).for_each(|step| map[from + step] = Some(to + step));
    };
    keep(0, 0, head);
    keep(old.len() - tail, new.len() - tail, tail);
    // Numbers compare faster than lines.
    let mut numbers = HashMap::new();
    let [old, new] = [old, new].map(|items| {
        let number = |item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        };
        items[head..items.len() - tail].iter().map(number).collect::<Vec<_>>()
    });
    for step in similar::capture_diff_slices(Algorithm::Patience, &old, &new) {
        if let DiffOp::Equal { old_index, new_index, len } = step {
            keep(head + old_index, head + new_index, len);
        }
    }
    map
}

/// What turns `old` into `new`, in order. No two edits touch.
pub fn edits<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Edit> {
    let kept = align(old, new).into_iter().enumerate().filter_map(|(from, to)| Some((from, to?)));
    let (mut edits, mut next) = (Vec::new(), (0, 0));
    for (from, to) in kept.chain([(old.len(), new.len())]) {
        if (from, to) != next {
            edits.push(Edit { old: next.0..from, new: next.1..to });
        }
        next = (from + 1, to + 1);
    }
    edits
}

/// Merges two changes to one text word by word, unless they touch the same words.
pub fn merge_words(base: &[u8], one: &[u8], other: &[u8]) -> Option<Vec<u8>> {
    let base = tokens(base);
    let mut changes = Vec::new();
    for side in [one, other].map(tokens) {
        let change = |edit: Edit| (edit.old.start, edit.old.end, side[edit.new].concat());
        changes.extend(edits(&base, &side).into_iter().map(change));
    }
    changes.sort();
    changes.dedup();
    let (mut merged, mut done) = (Vec::new(), None);
    for (start, end, words) in changes {
        if done >= Some(start) {
            return None;
        }
        merged.extend([base[done.unwrap_or(0)..start].concat(), words]);
        done = Some(end);
    }
    Some([merged.concat(), base[done.unwrap_or(0)..].concat()].concat())
}
