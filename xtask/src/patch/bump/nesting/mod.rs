//! How a text nests, and whether a change to it leaves that whole.

mod scan;

pub use scan::is_opaque;

use super::text;
use scan::{Mark, Role};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

/// Two marks that belong together, by their lines. `#if`, `#else` and `#endif` make two pairs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pair {
    pub kind: String,
    pub ends: [usize; 2],
}

impl Pair {
    pub fn encloses(&self, line: usize) -> bool {
        self.ends[0] < line && line <= self.ends[1]
    }
}

/// One version of a file.
pub struct Version<'a> {
    pub lines: Vec<&'a [u8]>,
    pub nesting: Nesting,
}

/// Reads a file as the old source has it without the patch and with it, then the new likewise.
pub fn read<'a>(path: &Path, texts: [&'a [u8]; 4]) -> [Version<'a>; 4] {
    scan::versions(path, texts).map(|(lines, marks)| Version { lines, nesting: Nesting::of(marks) })
}

pub struct Nesting {
    marks: Vec<Mark>,
    pub pairs: Vec<Pair>,
    /// The lines of the marks that have no partner, by kind.
    unpaired: BTreeMap<String, Vec<usize>>,
}

/// For each kind, how many pairs some lines close that they did not open, and how many they leave
/// open. `} else {` has `[1, 1]` for `{`.
pub type Balance<'a> = BTreeMap<&'a str, [usize; 2]>;

/// A mark that a change left without its partner.
#[derive(Debug)]
pub struct Break {
    /// In the changed text, counted from 0.
    pub line: usize,
    pub kind: String,
    pub cause: String,
}

impl Nesting {
    fn of(marks: Vec<Mark>) -> Self {
        let marks = without_later_branches(marks);
        let (mut pairs, mut open) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        let mut unpaired = BTreeMap::<_, Vec<_>>::new();
        for Mark { line, kind, role } in &marks {
            let stack = open.entry(kind).or_default();
            if *role != Role::Open {
                match stack.pop() {
                    Some(start) => pairs.push(Pair { kind: kind.clone(), ends: [start, *line] }),
                    None => unpaired.entry(kind.clone()).or_default().push(*line),
                }
            }
            stack.extend((*role != Role::Close).then_some(*line));
        }
        for (kind, lines) in open.into_iter().filter(|(_, lines)| !lines.is_empty()) {
            unpaired.entry(kind.clone()).or_default().extend(lines);
        }
        Self { marks, pairs, unpaired }
    }

    pub fn balance(&self, lines: &Range<usize>) -> Balance<'_> {
        let first = self.marks.partition_point(|mark| mark.line < lines.start);
        let mut balance = Balance::new();
        for mark in self.marks[first..].iter().take_while(|mark| mark.line < lines.end) {
            let [closed, open] = balance.entry(&mark.kind).or_default();
            match mark.role {
                Role::Open => {}
                _ if *open > 0 => *open -= 1,
                _ => *closed += 1,
            }
            *open += usize::from(mark.role != Role::Close);
        }
        balance.retain(|_, counts| *counts != [0, 0]);
        balance
    }

    /// The pairs around `line`.
    pub fn around(&self, line: usize) -> impl Iterator<Item = &Pair> {
        self.pairs.iter().filter(move |pair| pair.encloses(line))
    }

    fn count_unpaired(&self, kind: &str) -> usize {
        self.unpaired.get(kind).map_or(0, Vec::len)
    }
}

/// Each branch of an `#if` may open the same function or `if`, and only one is compiled. So a
/// later branch's brackets are left out, unless they pair among themselves.
fn without_later_branches(marks: Vec<Mark>) -> Vec<Mark> {
    // For each open `#if`: where in `kept` its branch starts, and the first branch's net count.
    let (mut kept, mut open) = (Vec::<Mark>::new(), Vec::<(usize, Option<[isize; 2]>)>::new());
    let brackets = ["{", "("];
    for mark in marks {
        if mark.kind == "#if" {
            let mut first = None;
            if let Some((start, earlier)) = (mark.role != Role::Open).then(|| open.pop()).flatten()
            {
                let step = |it: &Mark| if it.role == Role::Open { 1 } else { -1 };
                let net = brackets
                    .map(|kind| kept[start..].iter().filter(|it| it.kind == kind).map(step).sum());
                if earlier == Some(net) && net != [0, 0] {
                    let branch = kept.split_off(start).into_iter();
                    kept.extend(branch.filter(|it| !brackets.contains(&it.kind.as_str())));
                }
                first = earlier.or(Some(net));
            }
            open.extend((mark.role != Role::Close).then_some((kept.len() + 1, first)));
        }
        kept.push(mark);
    }
    kept
}

/// The kinds in which two balances differ.
pub fn differing<'a>(one: &Balance<'a>, other: &Balance<'a>) -> BTreeSet<&'a str> {
    let kinds = one.keys().chain(other.keys()).copied();
    kinds.filter(|kind| one.get(kind) != other.get(kind)).collect()
}

/// A mark without a partner in `result`, beyond those of `upstream` and those that the patch made
/// when it turned `base` into `patched`.
pub fn unpaired([base, patched, upstream, result]: [&Nesting; 4]) -> Option<Break> {
    let (kind, lines) = result.unpaired.iter().find(|(kind, lines)| {
        let own = patched.count_unpaired(kind).saturating_sub(base.count_unpaired(kind));
        lines.len() > upstream.count_unpaired(kind) + own
    })?;
    let cause = format!("a `{kind}` block is opened or closed here, but not both");
    Some(Break { line: lines[0], kind: kind.clone(), cause })
}

/// What is broken in `result`, which a person or a fix made of `upstream`, for a patch that turned
/// `base` into `patched`.
pub fn check(path: &Path, texts @ [base, patched, upstream, result]: [&[u8]; 4]) -> Option<Break> {
    if result == upstream || (upstream, result) == (base, patched) {
        return None;
    }
    let versions = read(path, texts);
    unpaired(versions.each_ref().map(|it| &it.nesting)).or_else(|| {
        let [original, new] = [0, 2].map(|at| inverted(&versions[at], &versions[at + 1]));
        new.into_iter().find(|it| original.iter().all(|other| other.kind != it.kind))
    })
}

/// The closers that a change adds above their openers. Inside a header's include guard, an
/// `#endif` above its `#ifndef` leaves no mark unpaired, yet guards the wrong lines.
fn inverted(old: &Version, new: &Version) -> Vec<Break> {
    // For each kind: how much deeper the edits so far leave the text, and where that fell below 0.
    let (mut depths, mut found) = (BTreeMap::<&str, (isize, Option<usize>)>::new(), Vec::new());
    for edit in text::edits(&old.lines, &new.lines) {
        let (removed, added) = (old.nesting.balance(&edit.old), new.nesting.balance(&edit.new));
        for kind in differing(&removed, &added) {
            let [[lost_closers, lost_openers], [closers, openers]] = [&removed, &added]
                .map(|it| it.get(kind).copied().unwrap_or_default().map(|count| count as isize));
            let (depth, early_closer) = depths.entry(kind).or_default();
            if let Some(line) = early_closer.filter(|_| openers > lost_openers) {
                let cause = format!("a `{kind}` block is closed here, before it is opened");
                found.push(Break { line, kind: kind.to_owned(), cause });
            }
            *depth += openers - closers - lost_openers + lost_closers;
            let is_early = (closers > lost_closers).then_some(edit.new.start);
            *early_closer = early_closer.or(is_early).filter(|_| *depth < 0);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    /// The kind that breaks when `before` becomes `after`. In both, `|` ends a line.
    fn broken(file: &str, before: &str, after: &str) -> Option<String> {
        let [before, after] = [before, after].map(|text| text.replace('|', "\n") + "\n");
        let texts = [&b""[..], b"", before.as_bytes(), after.as_bytes()];
        super::check(file.as_ref(), texts).map(|it| it.kind)
    }

    #[test]
    fn half_of_a_pair_breaks_a_text_in_any_language() {
        let cases = [
            ("a.c", "#ifdef A", "#endif", "#if"),
            ("a.h.in", "#  if A", "#  endif /* A */", "#if"),
            ("a.c", "if (a) {", "}", "{"),
            ("a.c", "/*", "*/", "/*"),
            ("a.S", ".if A", ".endif", ".if"),
            ("configure", "if test -f a; then", "fi", "if"),
            ("a.sh", "for a in b; do", "done", "do"),
            ("a.sh", "case $a in b)", ";; esac", "case"),
            ("CMakeLists.txt", "IF(A)", "endif()", "if"),
            ("meson.build", "foreach a : b", "endforeach", "foreach"),
            ("Makefile", "ifeq ($(A),b)", "endif", "if"),
            ("configure.ac", "AS_IF([a], [", "])", "("),
            ("a.py", "% for a in b:", "% endfor", "%for"),
            ("a.xml", "<group name='a'>", "</group>", "<group>"),
            ("a.html", "<!--", "-->", "<!--"),
            ("a.lua", "if a then", "end", "end"),
            ("a.rb", "list.each do", "end", "end"),
        ];
        for (file, open, close, kind) in cases {
            let before = format!("{open}|zero|{close}|one|two|three");
            let with = |above, below| before.replace("two", &format!("{above}|two|{below}"));
            assert_eq!(broken(file, &before, &with(open, close)), None, "{open}");
            for (above, below) in [(open, ""), ("", close), (close, open)] {
                let found = broken(file, &before, &with(above, below));
                assert_eq!(found.as_deref(), Some(kind), "{above} {below}");
            }
        }
    }

    #[test]
    fn a_closer_above_its_opener_breaks_a_text_inside_another_pair() {
        let found = broken("a.h", "#if G|a|b|c|#endif", "#if G|a|#endif|b|#ifndef X|c|#endif");
        assert_eq!(found.as_deref(), Some("#if"));
    }

    #[test]
    fn what_only_looks_like_half_a_pair_breaks_nothing() {
        let cases = [
            ("a.c", "", "puts(\"(\\\"\"); c = '{'; // }"),
            ("a.c", "f();|}", "#if A|if (a) {|#else|if (b) {|#endif|f();|}|}"),
            ("a.rs", "", "fn f<'a>(x: &'a str) {}"),
            ("a.py", "", "if a:|  done = True|# if (|'''|(|'''"),
            ("a.sh", "case $a in|esac", "case $a in|b) echo ${#b} ;;|esac"),
            ("Makefile", "ifdef A|endif", "ifdef A|else ifdef B|endif"),
            ("a.xml", "<a></a>", "<a><a/>1) it's</a>"),
        ];
        for (file, before, after) in cases {
            assert_eq!(broken(file, before, after), None, "{after}");
        }
    }
}
