//! Debian control data, as `apt-cache` prints it.

use std::collections::BTreeMap;

/// Fields by name. A folded value keeps its line breaks, without their indentation.
pub type Paragraph<'a> = BTreeMap<&'a str, String>;

pub fn parse(text: &str) -> Vec<Paragraph<'_>> {
    let mut paragraphs = vec![Paragraph::new()];
    let mut field = "";
    for line in text.lines() {
        let paragraph = paragraphs.last_mut().expect("there is always one");
        if line.trim().is_empty() {
            paragraphs.push(Paragraph::new());
        } else if line.starts_with([' ', '\t']) {
            paragraph.entry(field).and_modify(|value| value.extend(["\n", line.trim()]));
        } else if let Some((name, value)) = line.split_once(':') {
            field = name;
            paragraph.insert(name, value.trim().to_owned());
        }
    }
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs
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
}
