//! What happens to a patch on its way to the person who imports it.

use bstr::ByteSlice;

pub type Damage = fn(&str) -> String;

fn each_line(text: &str, change: impl Fn(usize, &str) -> String) -> String {
    text.split_terminator('\n').zip(1..).map(|(line, number)| change(number, line) + "\n").collect()
}

/// These lose nothing but the spaces that end lines, and can lie in any order.
pub const LAYERS: [(&str, Damage); 14] = [
    ("quoted", quoted),
    ("quoted tightly", |text| each_line(text, |_, line| format!(">{line}"))),
    ("numbered", |text| {
        format!(
            "fix.patch\n\n{}Powered by a forge\n",
            each_line(text, |at, line| format!("{at:4} {line}"))
        )
    }),
    ("numbered by cat", |text| each_line(text, |at, line| format!("{at:6}\t{line}"))),
    ("numbered apart", |text| each_line(text, |at, line| format!("{at}\n{line}"))),
    ("non-breaking", |text| text.replace("  ", "\u{a0}\u{a0}").replace("\n ", "\n\u{a0}")),
    ("stripped", |text| each_line(text, |_, line| line.trim_end_matches(' ').to_owned())),
    ("crlf", |text| text.replace('\n', "\r\n")),
    ("packaged", packaged),
    ("base64", |text| mail("base64", &base64(text))),
    ("quoted-printable", |text| mail("quoted-printable", &printable(text))),
    ("attached", attached),
    ("indented", |text| {
        format!("Try this:\n\n{}\nThanks.\n", each_line(text, |_, line| format!("    {line}")))
    }),
    ("html", |text| {
        format!(
            "<html><title>Archive</title><pre>{}</pre></html>\n",
            html_escape::encode_text(text)
        )
    }),
];

pub fn quoted(text: &str) -> String {
    let remark = |line: &str| if line.starts_with("@@") { "\n\nLooks right.\n" } else { "" };
    let quote = each_line(text, |_, line| format!("> {line}").trim_end().to_owned() + remark(line));
    format!(
        "On Monday, Test Author <author at example.org> wrote:\n{quote}\nAcked-by: Test Reviewer <reviewer at example.org>\n"
    )
}

/// A page's text, with runs of whitespace and blank lines gone.
pub fn collapsed(text: &str) -> String {
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
    format!("Code Issues\nRaw Blame\n\n{}\nTerms Privacy\n", lines.join("\n"))
}

pub fn packaged(text: &str) -> String {
    let spec =
        "--- a/demo.spec\n+++ b/demo.spec\n@@ -1 +1,2 @@\n Name: demo\n+Patch0: inner.patch\n";
    let (count, added) = (text.lines().count(), each_line(text, |_, line| format!("+{line}")));
    format!(
        "Subject: Add a fix\n\n{spec}--- /dev/null\n+++ b/inner.patch\n@@ -0,0 +1,{count} @@\n{added}"
    )
}

fn mail(encoding: &str, body: &str) -> String {
    let fields = "From: Test Sender <sender@example.org>\nTo: list@example.org\nSubject: A fix\n";
    format!("{fields}Content-Transfer-Encoding: {encoding}\n\n{body}")
}

fn attached(text: &str) -> String {
    let part = "Content-Disposition: attachment; filename=attached.patch\nContent-Transfer-Encoding: base64";
    let fields =
        "From: Test Sender <sender@example.org>\nContent-Type: multipart/mixed; boundary=B\n";
    format!("{fields}\n--B\n\nSee the file.\n--B\n{part}\n\n{}--B--\n", base64(text))
}

pub fn base64(text: &str) -> String {
    let encoded =
        oxcart::support::process::run(&mut std::process::Command::new("base64"), text.as_bytes());
    encoded.unwrap().to_str().unwrap().to_owned()
}

fn printable(text: &str) -> String {
    each_line(text, |_, line| {
        let byte = |byte: &u8| match byte {
            b'!'..=b'<' | b'>'..=b'~' => char::from(*byte).to_string(),
            _ => format!("={byte:02X}"),
        };
        let rows = line.as_bytes().chunks(24).map(|row| row.iter().map(byte).collect::<String>());
        rows.collect::<Vec<_>>().join("=\n")
    })
}

/// Without git's `index` lines, which would tell a right recovery from a wrong one.
pub fn unindexed(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with("index ")).collect()
}
