//! Peels the layers off a text, one at a time and in whatever order they lie, down to its patches.

use super::{diffstat, mail, message, omitted, pattern, svn, text};
use crate::patch::header::Header;
use crate::refuse;
use anyhow::Result;
use bstr::ByteSlice;
use std::rc::Rc;

pub const MAX_LAYERS: usize = 16;

type Layer = (&'static str, fn(&[u8]) -> Option<Vec<u8>>);

/// How a file was saved. These are no damage to the patch in it.
const SAVING: [Layer; 2] =
    [("a byte order mark", text::byte_order_mark), ("carriage returns", text::line_endings)];

/// These may span several messages.
const PAGE: [Layer; 3] =
    [(BASE64, mail::bare_base64), ("HTML", text::html), ("line numbers", text::line_numbers_apart)];

const BASE64: &str = "base64";
const PACKAGING: &str = "a packaging commit";

const PRESENTATION: [Layer; 6] = [
    ("colours", text::colours),
    ("non-breaking spaces", text::non_breaking_spaces),
    ("line numbers", text::line_numbers),
    ("padding", text::padding),
    ("double spacing", text::double_spacing),
    ("a margin", text::indentation),
];

/// One patch, or a text that has yet to be peeled.
#[derive(Clone, Debug, Default)]
pub struct Piece {
    pub text: Vec<u8>,
    /// The name of the file that held it.
    pub name: Option<String>,
    /// What was taken off, outermost first.
    pub layers: Vec<&'static str>,
    /// What replies added, such as `Reviewed-by:`.
    pub trailers: Vec<String>,
    /// The patch files that this one adds, as a packaging commit does.
    pub carried: Vec<Piece>,
    /// The user's file, whose lines messages count.
    pub original: Rc<[u8]>,
    /// What was guessed in taking the layers off.
    pub doubts: Vec<String>,
    /// Whether it is a commit that has no diff, and never had one.
    pub is_empty_commit: bool,
}

impl Piece {
    /// A file's bytes, less what an editor does to a file, which moves no line.
    pub fn of_file(text: Vec<u8>, name: Option<String>) -> Self {
        let mut piece = Self { text, name, ..Self::default() };
        while let Some(inner) = piece.under(&SAVING).filter(|it| it.layers.len() <= MAX_LAYERS) {
            piece = inner;
        }
        Self { original: piece.text[..].into(), ..piece }
    }

    /// The `text` that lay under `layer`.
    pub fn without(&self, layer: &'static str, text: Vec<u8>) -> Self {
        let layers = [&self.layers[..], &[layer]].concat();
        Self {
            text,
            layers,
            name: self.name.clone(),
            trailers: self.trailers.clone(),
            original: self.original.clone(),
            doubts: self.doubts.clone(),
            ..Self::default()
        }
    }

    /// Whether the text is as its author wrote it.
    pub fn is_intact(&self) -> bool {
        let harmless = |layer: &&str| *layer == SEVERAL || SAVING.iter().any(|it| it.0 == *layer);
        self.layers.iter().all(harmless) && self.trailers.is_empty()
    }

    /// Whether every layer gives back the very bytes of the hunks that went into it.
    pub fn is_lossless(&self) -> bool {
        let exact = [SEVERAL, SAVING[0].0, BASE64, PACKAGING, message::QUOTED_DIFF, omitted::STUBS];
        self.layers.iter().all(|layer| exact.contains(layer))
    }

    fn under(&self, layers: &[Layer]) -> Option<Self> {
        layers.iter().find_map(|(layer, undo)| Some(self.without(layer, undo(&self.text)?)))
    }

    /// The patches in the text, in the order in which they apply. A text with none gives itself.
    pub fn peel(self) -> Result<Vec<Self>> {
        if self.layers.len() > MAX_LAYERS {
            refuse!("it is wrapped in more than {MAX_LAYERS} layers"; "get the patch from nearer its origin");
        }
        if let Some(piece) = self.under(&SAVING).or_else(|| self.under(&PAGE)) {
            return piece.peel();
        }
        let messages = mail::split(&self.text);
        if messages.len() > 1 {
            return self.thread(&messages);
        }
        if self.is_empty_commit || message::is_empty_commit(&self.text, false) {
            return Ok(vec![Self { is_empty_commit: true, ..self }]);
        }
        if let Some(parts) = mail::open(&self)? {
            return peel_all(parts);
        }
        if let Some(piece) = self.under(&PRESENTATION).or_else(|| mail::unquote(&self)) {
            return piece.peel();
        }
        let properties = self.under(&[(svn::PROPERTIES, svn::properties)]);
        if let Some(piece) = properties.or_else(|| message::without_quoted_diff(&self)) {
            return piece.peel();
        }
        Ok(vec![Self { carried: peel_all(self.added_patches())?, ..self }])
    }

    /// The patches of several messages. A cover letter is left out, and replies give their trailers.
    fn thread(&self, messages: &[&[u8]]) -> Result<Vec<Self>> {
        let is_reply = |text: &[u8]| pattern!(r"(?i)^Subject: *(\[[^\]]*\] *)?re:").is_match(text);
        let (replies, posts): (Vec<&[u8]>, _) = messages.iter().partition(|text| is_reply(text));
        let piece = |text: &&[u8]| {
            // A file that was cut short has lost the end of its last message only.
            let is_whole = messages.last().is_some_and(|last| !std::ptr::eq(*last, *text));
            let is_empty_commit = message::is_empty_commit(text, is_whole);
            Self { is_empty_commit, ..self.without(SEVERAL, text.to_vec()) }
        };
        let peel = |texts: &[&[u8]]| peel_all(texts.iter().map(piece));
        let mut patches = peel(&posts)?;
        patches.retain(Self::is_commit);
        if patches.is_empty() {
            patches = peel(&replies)?;
            patches.retain(|piece| text::mentions_diff(&piece.text));
        }
        let subjects = Vec::from_iter(patches.iter().map(|it| Header::parse(&it.text).subject));
        for reply in replies {
            let subject = Header::parse(reply).subject;
            let answered = patches.iter_mut().zip(&subjects).filter(|(_, own)| **own == subject);
            answered.for_each(|(patch, _)| patch.trailers.extend(mail::trailers(reply)));
        }
        let numbers: Option<Vec<_>> = patches.iter().map(|piece| number(&piece.text)).collect();
        let time = |piece: &Self| Header::parse(&piece.text).time().map(|time| time.0);
        if numbers.is_some_and(|all| all.iter().all(|(_, total)| *total == all.len())) {
            patches.sort_by_cached_key(|piece| number(&piece.text));
        } else if patches.iter().all(|piece| piece.text.starts_with(b"commit "))
            && patches.first().and_then(time) >= patches.last().and_then(time)
        {
            // `git log` puts the newest first.
            patches.reverse();
        }
        if patches.len() > 1 {
            patches.iter_mut().filter(|it| it.name == self.name).for_each(|it| it.name = None);
        }
        patches.extend(patches.is_empty().then(|| self.clone()));
        Ok(patches)
    }

    /// Whether this message of a thread is a commit. A cover letter is none, though it may show a
    /// diff between two versions. A commit whose diff was cut off must not be passed over.
    fn is_commit(&self) -> bool {
        let has_diffstat =
            || pattern!(r"^---$").is_match(&self.text) && diffstat::summary().is_match(&self.text);
        match number(&self.text) {
            Some((number, _)) => number > 0,
            None => self.is_empty_commit || text::mentions_diff(&self.text) || has_diffstat(),
        }
    }

    /// Each new file of the diff that is itself a patch, in the order of any series or spec in it.
    fn added_patches(&self) -> Vec<Self> {
        let new_file = pattern!(r"^\+\+\+ (\S+).*\n@@ -0,0 \+1,(\d+) @@.*\n((?:\+.*\n?)+)");
        let is_patch = |file: &regex::bytes::Captures| {
            pattern!(r"(?i)patch|\.(diff|eml|mbox|debdiff)\z").is_match(&file[1])
                && text::mentions_diff(&file[3])
        };
        let mut found = Vec::new();
        for file in new_file.captures_iter(&self.text).filter(is_patch) {
            let count = file[2].to_str_lossy().parse().unwrap_or(usize::MAX);
            let text = file[3].lines_with_terminator().take(count).flat_map(|line| &line[1..]);
            let name =
                file[1].rsplit_str("/").next().unwrap_or_default().to_str_lossy().into_owned();
            let piece = self.without(PACKAGING, text.copied().collect());
            found.push(Self { name: Some(name), ..piece });
        }
        let listing = pattern!(r"^\+(?:Patch\d*:)?\s*(?:\S*/)?(\S+)(?: -p\d)?$");
        if found.len() > 1 {
            let listed: Vec<_> =
                listing.captures_iter(&self.text).map(|it| it[1].to_vec()).collect();
            let place = |name: &String| listed.iter().position(|it| it == name.as_bytes());
            found.sort_by_cached_key(|piece| piece.name.as_ref().and_then(place));
        }
        found
    }
}

/// The layer of a message that was one of several in its file. Reports leave it out.
pub const SEVERAL: &str = "";

fn peel_all(pieces: impl IntoIterator<Item = Piece>) -> Result<Vec<Piece>> {
    let peeled = pieces.into_iter().map(Piece::peel).collect::<Result<Vec<_>>>()?;
    Ok(peeled.into_iter().flatten().collect())
}

/// The 2 and the 5 of `[PATCH 2/5]`.
fn number(text: &[u8]) -> Option<(usize, usize)> {
    let found = pattern!(r"^Subject: .*?\b(\d+)/(\d+)\]").captures(text)?;
    found[1].to_str_lossy().parse().ok().zip(found[2].to_str_lossy().parse().ok())
}
