//! Peels the layers off a text, one at a time and in whatever order they lie, down to its patches.

use super::{mail, message, omitted, pattern, svn, text, thread};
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
            return thread::patches(&self, &messages);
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
        let doubts = self.doubts.iter().cloned().chain(message::stray_diff(&self)).collect();
        Ok(vec![Self { carried: peel_all(self.added_patches())?, doubts, ..self }])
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

pub fn peel_all(pieces: impl IntoIterator<Item = Piece>) -> Result<Vec<Piece>> {
    let peeled = pieces.into_iter().map(Piece::peel).collect::<Result<Vec<_>>>()?;
    Ok(peeled.into_iter().flatten().collect())
}
