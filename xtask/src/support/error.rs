//! Errors that end with a hint, and the exit status that each one stands for.

use regex::Regex;
use std::borrow::Cow;
use std::error::Error;
use std::fmt;
use std::sync::LazyLock;

/// Returns an error with a hint: `refuse!("what is wrong with {x}"; "what to do next")`.
#[macro_export]
macro_rules! refuse {
    ($message:literal $(, $m:expr)*; $hint:literal $(, $h:expr)* $(,)?) => {
        return Err($crate::support::error::hinted(
            $crate::support::error::Status::Failed,
            anyhow::anyhow!($message $(, $m)*),
            format!($hint $(, $h)*),
        ))
    };
}

/// Why the program ends without having done its job. For wrong usage, clap ends it with 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Failed = 1,
    /// A person must resolve a conflict.
    Conflict = 3,
}

#[derive(Debug)]
struct Hinted {
    status: Status,
    error: anyhow::Error,
    hint: String,
}

impl fmt::Display for Hinted {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}", self.error)
    }
}

impl Error for Hinted {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.error.source()
    }
}

fn find(error: &anyhow::Error) -> Option<&Hinted> {
    error.chain().find_map(|cause| cause.downcast_ref())
}

/// Gives `error` a hint and an exit status, unless it has its own, which is more specific.
pub fn hinted(status: Status, error: anyhow::Error, hint: impl Into<String>) -> anyhow::Error {
    if find(&error).is_some() {
        return error;
    }
    let hint = hint.into();
    anyhow::Error::new(Hinted { status, error, hint })
}

pub trait Hint<T> {
    /// Says what to do next, if this is an error that does not say so yet.
    fn hint(self, hint: impl Into<String>) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> Hint<T> for Result<T, E> {
    fn hint(self, hint: impl Into<String>) -> anyhow::Result<T> {
        self.map_err(|error| hinted(Status::Failed, error.into(), hint))
    }
}

/// An error as the user sees it.
#[derive(Debug, serde::Serialize)]
pub struct Report {
    pub error: String,
    pub hint: Option<String>,
    #[serde(skip)]
    pub status: Status,
}

impl Report {
    pub fn of(error: &anyhow::Error) -> Self {
        let found = find(error);
        let text = describe(error);
        let hint = match found {
            _ if text.contains("No space left on device") => Some(
                "the disk is full; free some space (see `oxcart clean`), then run the command again",
            ),
            Some(found) => Some(found.hint.as_str()),
            None if error.chain().any(|cause| cause.is::<std::io::Error>()) => {
                Some("check that path, and that you may read and write there")
            }
            None => None,
        };
        Self {
            error: text,
            hint: hint.map(|hint| redact(hint).into_owned()),
            status: found.map_or(Status::Failed, |found| found.status),
        }
    }
}

/// An error with its causes, fit to be shown.
pub fn describe(error: &anyhow::Error) -> String {
    redact(&format!("{error:#}")).into_owned()
}

/// Removes the user name and password from every URL in `text`, even a password whose `/` was
/// not escaped, which is just when an error shows the URL.
pub fn redact(text: &str) -> Cow<'_, str> {
    static CREDENTIALS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"://(?:[^/\s]*|[^/\s:\[]*:\d*[^\d/\s]\S*)@").unwrap());
    CREDENTIALS.replace_all(text, "://")
}

/// "did you mean …?" if one of `known` is close to `typed`, then the whole list.
pub fn suggest<'a>(typed: &str, what: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<_> = known.into_iter().collect();
    if known.is_empty() {
        return format!("there are no {what}");
    }
    let typed = typed.to_lowercase();
    let nearest = known.iter().min_by_key(|name| strsim::osa_distance(&typed, name));
    let list = format!("the {what} are: {}", known.join(", "));
    match nearest.filter(|name| strsim::osa_distance(&typed, name) <= 2) {
        Some(name) => format!("did you mean `{name}`? {list}"),
        None => list,
    }
}
