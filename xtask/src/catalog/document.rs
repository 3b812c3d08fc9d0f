//! A TOML file of the catalog, and errors that point into it.

use crate::support::error::{Hint, Status, hinted, suggest};
use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;
use std::ops::Range;
use std::path::Path;
use toml::de::{DeTable, DeValue};

#[derive(Clone, Debug)]
pub struct Document {
    /// Relative to the catalog, as messages show it.
    pub path: String,
    pub text: String,
}

impl Document {
    /// Reads `path` below `dir`.
    pub fn read(dir: &Path, path: &str) -> Result<Self> {
        let text = fs_err::read_to_string(dir.join(path))
            .hint("a catalog's files must be there, readable and saved as UTF-8")?;
        Ok(Self { path: path.to_owned(), text })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        // A string of several lines must be the same in a checkout with `autocrlf`.
        if let Ok(parsed) = toml::from_str(&self.text.replace("\r\n", "\n")) {
            return Ok(parsed);
        }
        toml::from_str(&self.text).map_err(|error| {
            let span = error.span().unwrap_or(0..0);
            let (message, hint) = explain(error.message(), &self.text[self.line_start(&span)..]);
            self.error_in(span, &message, hint)
        })
    }

    fn line_start(&self, span: &Range<usize>) -> usize {
        let before = self.text.bytes().take(span.start);
        before.enumerate().rfind(|(_, byte)| *byte == b'\n').map_or(0, |(at, _)| at + 1)
    }

    /// An error that points at the value of the nested `keys`, or as near to it as the file goes.
    pub fn error(&self, keys: &[&str], message: &str, hint: impl Into<String>) -> anyhow::Error {
        self.error_in(self.span(keys), message, hint.into())
    }

    /// `recipes/mesa.toml:7`, the line of the nested `keys`.
    pub fn place(&self, keys: &[&str]) -> String {
        format!("{}:{}", self.path, self.text[..self.span(keys).start].matches('\n').count() + 1)
    }

    fn span(&self, keys: &[&str]) -> Range<usize> {
        let Ok(root) = DeTable::parse(&self.text) else { return 0..0 };
        let (mut table, mut span) = (root.get_ref(), 0..0);
        for value in keys {
            let Some((_, value)) = table.iter().find(|(key, _)| key.get_ref() == value) else {
                break;
            };
            span = value.span();
            let DeValue::Table(inner) = value.get_ref() else { break };
            table = inner;
        }
        span
    }

    /// An error that points at these bytes of the file.
    pub fn error_in(&self, span: Range<usize>, message: &str, hint: String) -> anyhow::Error {
        let snippet = Snippet::source(&self.text)
            .path(&self.path)
            .annotation(AnnotationKind::Primary.span(span));
        let report = [Level::ERROR.no_name().primary_title(message).element(snippet)];
        hinted(Status::Failed, anyhow!(Renderer::plain().render(&report)), hint)
    }
}

/// The parser's `message` in a user's words, and a hint. `rest` starts with the line at fault.
fn explain(message: &str, rest: &str) -> (String, String) {
    let line = rest.lines().next().unwrap_or_default();
    let mut quoted = message.split('`').skip(1).step_by(2);
    let first = quoted.next().unwrap_or_default();
    let plain = |hint: &str| (message.to_owned(), hint.to_owned());
    match message.split(" `").next().unwrap_or_default() {
        "unknown field" => (format!("unknown key `{first}`"), suggest(first, "keys here", quoted)),
        "unknown variant" => (format!("unknown value `{first}`"), suggest(first, "values", quoted)),
        "missing field" => (format!("the key `{first}` is missing"), "add it".to_owned()),
        _ if line.contains('\r') => plain("save the file with LF or CRLF line ends"),
        _ if line.contains(|c: char| c.is_whitespace() && !c.is_ascii()) => {
            plain("the line has a no-break space, as from a web page; type a plain one")
        }
        _ if line.starts_with("```") => plain("remove the lines of Markdown's code fence"),
        _ if message.starts_with("invalid type: string") && message.contains("expected u") => {
            plain("write a whole number, without quotes")
        }
        _ => plain("correct that line and try again"),
    }
}
