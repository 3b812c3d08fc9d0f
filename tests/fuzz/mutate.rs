//! Damages good inputs at random.

use bstr::ByteSlice;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

/// What upsets any reader of text, with `|` between.
const AWKWARD: &[u8] = b"\n|\n|\r|\r\n| | |\t|\0|\xff|\x0c|\xc2\xa0|\xc2\x85|\xef\xbb\xbf|\xc3\xa9|\"|\\|/|../|./|#|:|0|1|9|999999999|99999999999999999999";

pub struct Dice(TestRng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self(TestRng::from_seed(RngAlgorithm::XorShift, &(!seed).to_le_bytes().repeat(2)))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// One of `good` with a few changes. These draw on the others, and on `words`, which `|` parts.
    pub fn mutate(&mut self, good: &[impl AsRef<[u8]>], words: &str) -> Vec<u8> {
        fn lines_of(text: &impl AsRef<[u8]>) -> Vec<Vec<u8>> {
            text.as_ref().lines_with_terminator().map(<[u8]>::to_vec).collect()
        }
        let mut lines = lines_of(self.pick(good));
        for _ in 0..*self.pick(&[1, 1, 1, 2, 2, 3, 5, 9]) {
            let words: Vec<_> = self.pick(&[AWKWARD, words.as_bytes()]).split_str("|").collect();
            let (word, at) = (self.pick(&words).to_vec(), self.below(lines.len()));
            let (other, column) = (self.below(lines.len()), self.below(lines[at].len() + 1));
            let end = lines[at].len().min(column + self.below(9));
            match self.below(12) {
                0 => lines[at].clear(),
                1 => lines.insert(at, lines[other].clone()),
                2 => lines.swap(at, other),
                3 => lines.truncate(at.max(other) + 1),
                4 => drop(lines[at].drain(column..end)),
                5 | 6 => lines.insert(at, word),
                7 => drop(lines[at].splice(column..column, word)),
                8 => drop(lines[at].splice(column..end, word)),
                9 => {
                    let others = lines_of(self.pick(good));
                    let (from, count) = (self.below(others.len()), *self.pick(&[1, 4, 99]));
                    lines.insert(at, others.into_iter().skip(from).take(count).flatten().collect());
                }
                10 if column < end => {
                    let old = lines[at][column..end].to_vec();
                    lines.iter_mut().for_each(|line| *line = line.replace(&old, &word));
                }
                // A long run shows what takes quadratic time or memory.
                _ => {
                    let run = lines[at..lines.len().min(at + *self.pick(&[1, 1, 2, 6]))].concat();
                    let is_long = self.below(200) == 0 && run.len() < 400;
                    lines.insert(at, run.repeat(if is_long { 500 } else { 1 }));
                }
            }
        }
        lines.concat()
    }
}
