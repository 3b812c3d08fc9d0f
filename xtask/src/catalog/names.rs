//! Strings that are checked once, when they are read, and are safe in a path or a command after.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::path::Path;

macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $valid:expr, $rule:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                let valid: fn(&str) -> bool = $valid;
                if valid(&text) { Ok(Self(text)) } else { Err(format!("{text:?} is not {}", $rule)) }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                text.to_owned().try_into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl AsRef<Path> for $name {
            fn as_ref(&self) -> &Path {
                Path::new(&self.0)
            }
        }
    };
}

/// Letters, digits and `punctuation`, starting with a letter or a digit.
fn word(text: &str, punctuation: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

checked_string!(
    /// The name of a recipe, board, part, package, package set, suite, driver or CPU.
    Name,
    |text| word(text, "-_.+"),
    "a name: letters, digits and `-_.+`, starting with a letter or a digit"
);

checked_string!(
    /// The name of an environment variable.
    Variable,
    |text| word(text.trim_start_matches('_'), "_"),
    "a variable's name: letters, digits and `_`"
);

checked_string!(
    /// An upstream's or a Debian package's version.
    Version,
    |text| word(text, "-_.+~:"),
    "a version: letters, digits and `-_.+~:`, starting with a letter or a digit"
);

checked_string!(
    /// The name of a downloaded file, with no folder.
    FileName,
    |text| word(text, "-_.+~%"),
    "a file name: letters, digits and `-_.+~%`, starting with a letter or a digit"
);

checked_string!(
    /// A path that stays inside the folder that it is joined to.
    RelPath,
    |text| !text.contains(char::is_control) && text.split('/').all(|part| !["", ".", ".."].contains(&part)),
    "a relative path with no `.`, `..` or empty part"
);

checked_string!(
    /// An SPDX licence expression.
    License,
    |text| spdx::Expression::parse(text).is_ok(),
    "an SPDX licence expression, such as \"MIT OR Apache-2.0\""
);
