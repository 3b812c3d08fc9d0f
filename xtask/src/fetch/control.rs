//! Debian control data, as `apt-cache` prints it.

use std::collections::BTreeMap;

/// Fields by name. A folded value keeps its line breaks, without their indentation.
pub type Paragraph<'a> = BTreeMap<&'a str, String>;

pub fn parse(text: &str) -> Vec<Paragraph<'_>> {
    let mut paragraphs = vec![Paragraph::new()];
    let mut field = "";
    for line in text.lines() {
        let paragraph = paragraphs.last_mut().expect("there is always one");
        if trim(line).is_empty() {
            paragraphs.push(Paragraph::new());
        } else if line.starts_with([' ', '\t']) {
            paragraph.entry(field).and_modify(|value| value.extend(["\n", trim(line)]));
        } else if let Some((name, value)) = line.split_once(':') {
            field = name;
            paragraph.insert(name, trim(value).to_owned());
        }
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs
}

/// Other white space is text, so a description's line that has only that does not end a paragraph.
fn trim(text: &str) -> &str {
    text.trim_matches([' ', '\t', '\r'])
}

#[cfg(test)]
mod tests {
    #[test]
    fn folded_fields_stay_in_their_paragraph() {
        let found =
            super::parse("Package: a\nFiles:\n x: 1\n y\n\n\n stray\nPackage: b\nVersion: 1:2\n");
        let found: Vec<Vec<_>> =
            found.iter().map(|p| p.iter().map(|(k, v)| (*k, v.as_str())).collect()).collect();
        assert_eq!(
            found,
            [[("Files", "\nx: 1\ny"), ("Package", "a")], [("Package", "b"), ("Version", "1:2")]]
        );
    }

    #[test]
    fn only_spaces_and_tabs_end_a_paragraph() {
        assert_eq!(super::parse("Description: a\n \u{a0}\nSize: 1\n \t\nSize: 2\n").len(), 2);
    }
}
