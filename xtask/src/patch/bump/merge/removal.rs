//! Whether upstream removed what an edit removes, or only put it somewhere else in the file.

use super::{Fate, Form, Merge};
use crate::patch::bump::text::{self, Edit};
use bstr::ByteSlice;
use std::cell::LazyCell;
use std::collections::BTreeSet;

/// A word that the patched file has on more lines than this may come and go by chance.
const RARE: usize = 2;

/// The words in lines of code, with those in strings: `'-msse4.2'` is one in Meson.
/// Numbers and single letters name nothing.
fn words<'a>(lines: impl IntoIterator<Item = &'a [u8]>) -> impl Iterator<Item = &'a [u8]> {
    let words = lines.into_iter().filter(|line| !text::is_comment(line)).flat_map(text::words);
    words.filter(|word| word.len() > 1 && !word[0].is_ascii_digit())
}

impl<'a> Merge<'a> {
    /// Makes a clash of each edit whose lines upstream seems to have removed, if one of their rare
    /// words is as common as it was: upstream joined the line to another, or wrote it anew.
    pub(super) fn review_removals(&mut self) {
        let gains = LazyCell::new(|| self.gains(|line| words([line])));
        let mut kept = Vec::new();
        for (index, edit) in self.edits.iter().enumerate() {
            let is_in_doubt = match self.fates[index] {
                Fate::Upstream(Form::Verbatim) => self.only_removes(edit),
                Fate::Upstream(_) | Fate::Gone => true,
                _ => false,
            };
            let stays = |word: &&[u8]| {
                gains.get(word).is_some_and(|&gain| gain >= 0) && self.is_rarer_with_patch(word)
            };
            let lost = if is_in_doubt { self.lost_words(edit) } else { BTreeSet::new() };
            let longest = lost.into_iter().filter(stays).max_by_key(|word| word.len());
            kept.extend(longest.map(|word| (index, word)));
        }
        for (index, word) in kept {
            let why = format!("the patch removes `{}`, which upstream only moved", word.as_bstr());
            self.fates[index] = Fate::Clash;
            self.breaches.insert(index, why);
        }
    }

    /// Whether the edit puts no code in place of what it removes.
    pub fn only_removes(&self, edit: &Edit) -> bool {
        !self.added(edit).iter().any(|line| text::is_code(line))
    }

    fn lost_words(&self, edit: &Edit) -> BTreeSet<&'a [u8]> {
        let [removed, added] = [self.removed(edit), self.added(edit)]
            .map(|lines| BTreeSet::from_iter(words(lines.iter().copied())));
        &removed - &added
    }

    /// Whether the patch as a whole takes `word` out of some line, and leaves it rare.
    fn is_rarer_with_patch(&self, word: &[u8]) -> bool {
        let [before, after] = [&self.base, &self.patched].map(|lines| {
            lines.iter().filter(|line| text::has_word(line, word) && text::is_code(line)).count()
        });
        after < before && after <= RARE
    }
}
