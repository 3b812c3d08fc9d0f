//! Finds the old version's number in a line, and puts the new one in its place.

use super::text;
use crate::catalog::{Name, Version};
use bstr::ByteSlice;

/// The forms in which a line may name the old version: `18.1.8`, `18.1` and `18`, as far as the
/// bump changes them, each with what it becomes.
#[derive(Default)]
pub struct Versions {
    forms: Vec<(String, String)>,
    /// The words of the recipe's name.
    project: Vec<String>,
}

impl Versions {
    pub fn new(recipe: &Name, old: &Version, new: &Version) -> Self {
        let form = |version: &Version, parts| {
            version.as_str().split('.').take(parts).collect::<Vec<_>>().join(".")
        };
        let mut forms =
            [usize::MAX, 2, 1].map(|parts| (form(old, parts), form(new, parts))).to_vec();
        forms.retain(|(old, new)| old != new);
        forms.dedup_by(|short, long| short.0 == long.0);
        let name = recipe.as_str().to_lowercase();
        Self { forms, project: name.split(['-', '_']).map(str::to_owned).collect() }
    }

    /// `line` as it would name the new version, if it names the old one. A name that the new
    /// `upstream` text has too, such as `utf-16`, is no version.
    pub fn renew(&self, line: &[u8], upstream: &[u8]) -> Option<Vec<u8>> {
        let (mut renewed, mut at) = (Vec::new(), 0);
        while at < line.len() {
            let (before, rest) = line.split_at(at);
            let form = self.forms.iter().find(|(old, _)| {
                let after = rest.strip_prefix(old.as_bytes());
                after.is_some_and(|after| self.is_version(before, old, after, upstream))
            });
            renewed.extend(form.map_or(&rest[..1], |(_, new)| new.as_bytes()));
            at += form.map_or(1, |(old, _)| old.len());
        }
        Some(renewed).filter(|renewed| renewed != line && !text::is_comment(line))
    }

    fn is_version(&self, before: &[u8], number: &str, after: &[u8], upstream: &[u8]) -> bool {
        let longer = matches!(before, [.., b'0'..=b'9'] | [.., b'0'..=b'9', b'.'])
            || matches!(after, [b'.', b'0'..=b'9', ..])
            || after.first().is_some_and(u8::is_ascii_alphanumeric);
        // `VERSION >= 18` stays true.
        let bound = before.trim_end_with(|c| " =\"'(".contains(c));
        let is_bound = bound.ends_with(b"<") || bound.ends_with(b">");
        let lower = before.to_str_lossy().to_lowercase();
        if longer || is_bound || ["greater", "less"].iter().any(|word| lower.contains(word)) {
            return false;
        }
        let stem = lower.trim_end_matches(['-', '_', '/', ' ', '@', 'v']);
        let joined = lower.strip_suffix(['-', '/']).unwrap_or_default();
        let name =
            joined.rsplit(|c: char| !c.is_alphabetic() && c != '+').next().unwrap_or_default();
        let label = lower.trim_end_matches(|c| " \t=:\"'(,".contains(c));
        let says_so = self.project.iter().any(|word| stem.ends_with(word) || label.ends_with(word))
            || ["version", "major", ".so."].iter().any(|word| label.ends_with(word));
        // A short number needs more to mark it as a version than a long one.
        let looks_so = number.matches('.').count() > 1 || number.len() > 1 && name.len() > 2;
        let named = [&before[before.len().saturating_sub(name.len() + 1)..], number.as_bytes()];
        says_so || looks_so && !text::has_word(upstream, &named.concat())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn versions_are_told_from_other_numbers() {
        let cases = [
            ("18.1.8", "19.1.7", "binary = 'clang++-18'", Some("binary = 'clang++-19'")),
            ("18.1.8", "19.1.7", "/usr/lib/llvm18/libx.so.18", Some("/usr/lib/llvm19/libx.so.19")),
            ("18.1.8", "19.1.7", "lib/clang/18/ 18.1.8", Some("lib/clang/19/ 19.1.7")),
            ("18.1.8", "19.1.7", "set(X_VERSION 18)", Some("set(X_VERSION 19)")),
            ("1.2.3", "1.3.0", "dlopen(\"x-1.2.so\", 1.2)", None),
            (
                "1.2.3",
                "1.3.0",
                "dlopen(\"libx-1.2.so\", 1.2)",
                Some("dlopen(\"libx-1.3.so\", 1.2)"),
            ),
            ("1.0", "2.0", "x = 1.0 + size-1; run(llvm-1)", Some("x = 1.0 + size-1; run(llvm-2)")),
            ("18.1.7", "18.1.8", "clang-18", None),
            ("17.0.6", "18.1.8", "-std=c++17 x17 a[17] 0x17 n-17 clang-170 10.17.0.6", None),
            ("18.1.8", "19.1.7", "#if LLVM_VERSION_MAJOR >= 18", None),
            ("18.1.8", "19.1.7", "// clang-18 crashed here", None),
            ("16.0.6", "17.0.6", "encode('utf-16')", None),
        ];
        for (old, new, line, expected) in cases {
            let (old, new) = (old.parse().unwrap(), new.parse().unwrap());
            let versions = super::Versions::new(&"llvm".parse().unwrap(), &old, &new);
            let renewed = versions.renew(line.as_bytes(), b"decode('utf-16')");
            assert_eq!(renewed.as_deref(), expected.map(str::as_bytes), "{line}");
        }
    }
}
