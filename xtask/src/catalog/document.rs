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
        toml::from_str(&self.text).map_err(|error| {
            let (message, hint) = match error.message().strip_prefix("unknown field ") {
                Some(rest) => {
                    let mut quoted = rest.split('`').skip(1).step_by(2);
                    let typed = quoted.next().unwrap_or_default();
                    (format!("unknown key `{typed}`"), suggest(typed, "keys here", quoted))
                }
                None => (error.message().to_owned(), "correct that line and try again".to_owned()),
            };
            self.error_in(error.span().unwrap_or(0..0), &message, hint)
        })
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
