//! What a patch says about itself, in a mail's fields, DEP-3's, `git log`'s or plain words.

use super::pattern::pattern;
use bstr::ByteSlice;
use regex::Regex;
use std::borrow::Cow;
use std::sync::LazyLock;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Header {
    /// One line, with no `[PATCH]`; empty, if the patch has no description.
    pub subject: String,
    /// `Name <address>`.
    pub author: Option<String>,
    pub date: Option<String>,
    /// The rest of the description, trailers and DEP-3 fields included, with no diffstat.
    pub body: String,
}

static FIELD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^([A-Za-z][A-Za-z0-9-]*):(?:[ \t]+(.*))?$").unwrap());

/// Whether `line` opens a message of an mbox, or a commit of `git log`.
pub fn opens_commit(line: &[u8]) -> bool {
    let mbox = r"From \S+( at \S+)? +[A-Z][a-z]{2},? .*\d\d:\d\d";
    pattern!(&format!(r"\A({mbox}|commit [0-9a-f]{{40}})")).is_match(line)
}

/// `header` up to the `---` line that opens a diffstat, if it has one.
pub fn without_diffstat(header: &[u8]) -> Vec<u8> {
    let row = r"\S.*\|\s+(\d+( [-+!]*)?|Bin.*)|\d+ files? changed.*";
    let summary = r"(create|delete) mode .*|mode change .*|(rename|copy) .*%\)";
    let stat = pattern!(&format!(r"\A\s*({row}|{summary})\s*\z"));
    let lines: Vec<_> = header.lines_with_terminator().collect();
    let Some(rule) = lines.iter().rposition(|line| line.trim_ascii_end() == b"---") else {
        return header.to_vec();
    };
    let notes = lines[rule + 1..].iter().filter(|line| !stat.is_match(line));
    let notes = notes.copied().collect::<Vec<_>>().concat();
    [lines[..=rule].concat(), notes].concat()
}

/// `text` with each line quoted that GNU patch or git may take for a part of a diff, as GNU patch
/// does even with one that is indented.
pub fn quote_diffs(text: &[u8]) -> Cow<'_, [u8]> {
    let names = r"(- )*--- |\+\+\+ |\*\*\* |@@ -|diff -|Index:|Prereq:|Binary files ";
    let git =
        r"(old|new|new file|deleted file) mode |(rename|copy) (from|to) |index \w+\.\.|GIT binary";
    pattern!(&format!(r"^[ \tX]*({names}|{git})")).replace_all(text, b"> $0")
}

impl Header {
    pub fn parse(header: &[u8]) -> Self {
        let text = without_diffstat(header).to_str_lossy().replace('\0', "");
        let mut lines = text.trim_start_matches(['\u{feff}', '\r', '\n']).lines().peekable();
        let logged = lines.next_if(|line| opens_commit(line.as_bytes()));
        let logged = logged.is_some_and(|line| line.starts_with("commit"));
        let (mut header, mut body) = (Self::default(), Vec::new());
        while let Some(line) = lines.next() {
            let Some(field) = FIELD.captures(line.trim_end()) else {
                body.push(line.strip_prefix("    ").filter(|_| logged).unwrap_or(line).trim_end());
                continue;
            };
            let first = field.get(2).map_or("", |value| value.as_str());
            let mut more =
                || lines.next_if(|line| line.starts_with([' ', '\t']) && line.trim() != "");
            let mut unfolded = || {
                decode(
                    &std::iter::from_fn(&mut more)
                        .fold(first.into(), |all: String, line| all + "\r\n" + line),
                )
            };
            match field[1].to_lowercase().as_str() {
                "subject" if header.subject.is_empty() => header.subject = untagged(&unfolded()),
                "description" if header.subject.is_empty() => {
                    header.subject = first.to_owned();
                    let long = std::iter::from_fn(more).map(|line| line[1..].trim_end());
                    body.extend(long.map(|line| if line == "." { "" } else { line }).chain([""]));
                }
                "from" | "author" if header.author.is_none() && !first.is_empty() => {
                    header.author = Some(unfolded());
                }
                "date" | "authordate" if header.date.is_none() => header.date = Some(unfolded()),
                "mime-version" | "content-type" | "content-transfer-encoding" => drop(unfolded()),
                _ => body.push(line.trim_end()),
            }
        }
        while body.last().is_some_and(|line| matches!(*line, "" | "---")) {
            body.pop();
        }
        // Most subjects look like fields (`llvm: fix it`), but no field's name is in lower case.
        let is_field = |line: &str| FIELD.is_match(line) && line.starts_with(char::is_uppercase);
        let is_prose = |line: &&str| line.contains(char::is_alphanumeric) && !is_field(line);
        if header.subject.is_empty()
            && let Some(at) = body.iter().position(is_prose)
        {
            header.subject = untagged(body.remove(at).trim_start_matches(['#', ' ']));
        }
        body.dedup_by(|line, previous| line.is_empty() && previous.is_empty());
        header.body = body.join("\n").trim_matches('\n').to_owned();
        header
    }

    /// The value of a trailer or a DEP-3 field.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.body.lines().find_map(|line| {
            let (key, value) = line.split_once(':')?;
            // DEP-3's template shows each field with a `<placeholder>`.
            Some(value.trim()).filter(|it| key.eq_ignore_ascii_case(name) && !it.starts_with('<'))
        })
    }

    /// Whether the patch went upstream, in Yocto's words, if it says so in those or in DEP-3's.
    pub fn upstream_status(&self) -> Option<String> {
        if let Some(status) = self.field("Upstream-Status") {
            return Some(status.to_owned());
        }
        let origin = self.field("Origin").and_then(|origin| {
            let rest = origin.strip_prefix("upstream").or(origin.strip_prefix("backport"))?;
            Some(rest.trim_start_matches([',', ':', ' ']))
        });
        let (status, detail) =
            match (self.field("Applied-Upstream").or(origin), self.field("Forwarded")) {
                (Some(place), _) => ("Backport", place),
                (_, Some("no" | "No")) => ("Pending", ""),
                (_, Some("not-needed" | "not needed")) => ("Inappropriate", "not-needed"),
                (_, Some(place)) => ("Submitted", place),
                (None, None) => return None,
            };
        Some(if detail.is_empty() { status.into() } else { format!("{status} [{detail}]") })
    }

    /// The date, as seconds since the epoch and a zone such as `+0100`.
    pub fn time(&self) -> Option<(i64, &str)> {
        let date = self.date.as_deref().or(self.field("Last-Update"))?;
        let words: Vec<_> = date.split_whitespace().collect();
        let is_zone = pattern!(r"\A[-+]((0\d|1[0-3])[0-5]\d|1400)\z");
        let zone = words.iter().copied().find(|word| is_zone.is_match(word.as_bytes()));
        let zone = zone.unwrap_or("+0000");
        let seconds = match words[..] {
            [day, ..] if day.matches('-').count() == 2 => {
                let time = humantime::parse_rfc3339_weak(&format!("{day} 00:00:00")).ok()?;
                time.duration_since(std::time::UNIX_EPOCH).ok()?.as_secs() as i64
            }
            // `git log` puts the year after the time.
            [_, month, day, time, year, _] if time.contains(':') => {
                mailparse::dateparse(&format!("{day} {month} {year} {time} {zone}")).ok()?
            }
            _ => mailparse::dateparse(date).ok()?,
        };
        (seconds > 0).then_some((seconds, zone))
    }

    /// The body, with what would open a diff or another mail quoted.
    pub fn safe_body(&self) -> String {
        let line = |line: &str| {
            let opens_mail = line.starts_with("From ") && opens_commit(line.as_bytes());
            format!("{}{line}\n", if opens_mail { "> " } else { "" })
        };
        let body: String = self.body.lines().map(line).collect();
        quote_diffs(body.as_bytes()).to_str_lossy().into_owned()
    }

    /// The header as `git format-patch` would write it, up to the first file.
    pub fn to_mail(&self) -> String {
        let subject =
            Some(format!("[PATCH] {}", self.subject)).filter(|_| !self.subject.is_empty());
        let fields = [("From", &self.author), ("Date", &self.date), ("Subject", &subject)];
        let field =
            |(name, value): (_, &Option<String>)| Some(format!("{name}: {}\n", value.as_ref()?));
        let fields: String = fields.into_iter().filter_map(field).collect();
        let body = self.safe_body();
        match (fields.as_str(), body.as_str()) {
            ("", "") => String::new(),
            ("", body) => format!("{body}---\n"),
            (fields, body) => format!("{fields}\n{body}---\n"),
        }
    }
}

/// A mail field's value on one line, with its `=?UTF-8?…?=` words decoded.
fn decode(value: &str) -> String {
    let field = format!("Field: {value}");
    let value =
        mailparse::parse_header(field.as_bytes()).map_or(value.into(), |it| it.0.get_value());
    value.replace(char::is_control, " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A subject without `Re:`, `[PATCH 1/2]` and the list's name before that. `[clang]` stays.
pub fn untagged(subject: &str) -> String {
    static TAGS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^((re|fwd?|aw): *)*((\[[^\]]*\] *|re: *)*?\[[^\]]*\b(patch|rfc)(v\d+)?\b[^\]]*\] *)?").unwrap()
    });
    TAGS.replace(subject.trim(), "").into_owned()
}
