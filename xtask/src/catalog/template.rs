//! Text with `{placeholders}` from a closed set. `{{` and `}}` stand for braces.

use super::Version;
use crate::support::error::suggest;
use regex::{Captures, Regex};
use serde::Deserialize;
use std::sync::LazyLock;

static TOKEN: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{\{|\}\}|\{([^{}]*)\}|[{}]").unwrap());

const BUILD_PLACEHOLDERS: [&str; 11] = [
    "version",
    "source",
    "build",
    "deps",
    "host",
    "sysroot",
    "cc",
    "cxx",
    "emulator",
    "opencl-drivers",
    "gl-drivers",
];

/// Checks that `text` uses only the `known` placeholders.
pub fn validate(text: &str, known: &[&str]) -> Result<(), String> {
    for token in TOKEN.captures_iter(text) {
        match token.get(1).map(|name| name.as_str()) {
            Some(name) if !known.contains(&name) => {
                let advice = suggest(name, "placeholders", known.iter().copied());
                return Err(format!("unknown placeholder `{{{name}}}`; {advice}"));
            }
            None if token[0].len() == 1 => return Err("a lone brace; write it twice".to_owned()),
            _ => {}
        }
    }
    Ok(())
}

/// Fills in the placeholders of a text that passed [`validate`].
pub fn expand(text: &str, value: impl Fn(&str) -> String) -> String {
    let replace = |token: &Captures| match token.get(1) {
        Some(name) => value(name.as_str()),
        None => token[0][..1].to_owned(),
    };
    TOKEN.replace_all(text, replace).into_owned()
}

/// A build option or flag.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Template(String);

impl Template {
    pub fn expand(&self, value: impl Fn(&str) -> String) -> String {
        expand(&self.0, value)
    }
}

impl TryFrom<String> for Template {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        validate(&text, &BUILD_PLACEHOLDERS).map(|()| Self(text))
    }
}

/// A URL or a tag, in which `{version}` is the only placeholder.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct VersionTemplate(String);

impl VersionTemplate {
    pub fn expand(&self, version: &Version) -> String {
        expand(&self.0, |_| version.to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for VersionTemplate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        validate(&text, &["version"]).map(|()| Self(text))
    }
}
