//! A recipe's `[[check]]` tables: commands that a release must get through.

use super::names::Variable;
use super::{Name, template};
use regex::RegexBuilder;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use toml::Spanned;

/// The package set that holds all that a release may expect of a board.
pub const BOARD_SET: &str = "board";

const PLACEHOLDERS: [&str; 5] = ["part", "output", "memory-mb", "each", "found"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: Name,
    /// The part of the release that is installed for it.
    pub part: Spanned<Name>,
    /// Other parts that are installed as well.
    #[serde(default)]
    pub with: Vec<Spanned<Name>>,
    /// A check of a suite runs only when that suite is asked for.
    pub suite: Option<Name>,
    /// The package sets that make the emulated board's files.
    #[serde(default = "default_root")]
    pub root: Vec<Name>,
    /// Whether `deploy --gpu` repeats it on the board's GPU.
    #[serde(default, rename = "on-gpu")]
    pub on_gpu: bool,
    pub each: Option<Each>,
    /// The time limit of each step.
    #[serde(default = "default_seconds")]
    pub seconds: u32,
    /// They run in order, in one folder that starts empty.
    pub steps: Spanned<Vec<Step>>,
}

impl Check {
    /// The parts that are installed for it.
    pub fn parts(&self) -> impl Iterator<Item = &Spanned<Name>> {
        std::iter::once(&self.part).chain(&self.with)
    }

    pub fn sets(&self) -> Vec<&str> {
        self.root.iter().map(Name::as_str).collect()
    }
}

/// Files, for each of which the check runs once.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Each {
    /// A glob. A file's path is `{each}`.
    pub files: Spanned<Word>,
    /// Only the files whose text matches this. Its first group is `{found}`.
    pub containing: Option<Pattern>,
    /// Not the files whose text matches this.
    pub lacking: Option<Pattern>,
}

fn default_root() -> Vec<Name> {
    vec![BOARD_SET.parse().expect("it is a name")]
}

fn default_seconds() -> u32 {
    300
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "WrittenStep")]
pub struct Step {
    pub action: Action,
    /// The step must end with status 0, and its output must match all of these.
    pub prints: Vec<Pattern>,
    /// If it ends with status 0 and its output matches this, the test is skipped, and ends here.
    pub skips: Option<Pattern>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Action {
    /// A command for the board.
    Board {
        words: Vec<Word>,
        /// Its whole environment.
        env: BTreeMap<Variable, Word>,
        /// Another CPU than the board's, which only an emulator can offer.
        cpu: Option<Name>,
    },
    /// Arguments for the toolchain's C compiler, which builds for the board.
    Cc(Vec<Word>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenStep {
    board: Option<Vec<Word>>,
    cc: Option<Vec<Word>>,
    #[serde(default)]
    env: BTreeMap<Variable, Word>,
    cpu: Option<Name>,
    #[serde(default)]
    prints: Vec<Pattern>,
    skips: Option<Pattern>,
}

impl TryFrom<WrittenStep> for Step {
    type Error = &'static str;

    fn try_from(step: WrittenStep) -> Result<Self, Self::Error> {
        let WrittenStep { board, cc, env, cpu, prints, skips } = step;
        let action = match (board, cc) {
            (Some(words), None) if !words.is_empty() => Action::Board { words, env, cpu },
            (None, Some(words)) if env.is_empty() && cpu.is_none() => Action::Cc(words),
            (None, Some(_)) => return Err("only a `board` step takes `env` and `cpu`"),
            _ => return Err("a step has either `board = [PROGRAM, …]` or `cc = [ARGUMENT, …]`"),
        };
        Ok(Self { action, prints, skips })
    }
}

/// An argument or a variable's value, with placeholders.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Word(String);

impl Word {
    pub fn expand(&self, value: impl Fn(&str) -> String) -> String {
        template::expand(&self.0, value)
    }
}

impl TryFrom<String> for Word {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        template::validate(&text, &PLACEHOLDERS).map(|()| Self(text))
    }
}

/// A regular expression in which `^` and `$` match at every line.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Pattern(pub regex::Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(text: String) -> Result<Self, regex::Error> {
        RegexBuilder::new(&text).multi_line(true).build().map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}
