//! Layers that mail adds: several messages in a file, MIME, and the quotes of a reply.

use super::piece::Piece;
use super::text::{ENCODED, STRUCTURE, mentions_diff, prefix, structure};
use super::{input, pattern};
use crate::patch::header::{Header, opens_commit, untagged};
use anyhow::{Context, Result};
use bstr::{ByteSlice, ByteVec};
use mailparse::{MailHeaderMap, ParsedMail};
use regex::bytes::Regex;

pub const QUOTES: &str = "a reply's quotes";

/// A line that says something about a patch: a mail's, DEP-3's or Yocto's field, or a trailer.
pub fn field() -> &'static Regex {
    let names = "From|Date|Subject|Description|Author|Origin|Bug(-\\w+)?|Forwarded|Last-Update";
    pattern!(&format!(r"(?i)^({names}|Applied-Upstream|Upstream(-Status)?|CVE|[a-z-]+-by): .*"))
}

fn has_subject(text: &[u8]) -> bool {
    pattern!(r"^(Subject|Description): |^commit [0-9a-f]{40}$").is_match(text)
}

/// Whether `text` starts as a commit does in `git log`.
fn is_logged(text: &[u8]) -> bool {
    pattern!(r"\Acommit .*\n(Merge|Author): ").is_match(text)
}

/// The messages of an mbox, the commits of a log, or patches that were joined end to end.
pub fn split(text: &[u8]) -> Vec<&[u8]> {
    let (mut starts, mut at) = (vec![0], 0);
    let (mut has_diff, mut has_field, mut is_mail) = (false, false, false);
    let last_diff =
        pattern!(&format!("^{STRUCTURE}")).find_iter(text).last().map_or(0, |it| it.start());
    for line in text.lines_with_terminator() {
        let opens = match opens_commit(line) {
            true => {
                has_diff
                    || !has_field
                    || is_mail && line.starts_with(b"From ")
                    || text.starts_with(b"commit ") && !is_mail && is_logged(&text[at..])
            }
            false => {
                has_diff
                    && at < last_diff
                    && pattern!(r"\A(From|Subject|Description): ").is_match(line)
            }
        };
        if opens {
            starts.extend((at > 0).then_some(at));
            (has_diff, has_field, is_mail) = (false, false, line.starts_with(b"From "));
        }
        has_diff =
            has_diff || matches!(line, [b'@' | b'*' | b'd', ..]) && structure(line).is_some();
        has_field = has_field || !has_diff && field().is_match(line);
        at += line.len();
    }
    starts.push(text.len());
    starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
}

/// The patches in a mail that is encoded or was delivered, with only the fields that describe them.
pub fn open(piece: &Piece) -> Result<Option<Vec<Piece>>> {
    let block = pattern!(r"^(?:From .*\n)?((?:[A-Za-z][\w-]*:.*\n(?:[ \t]+\S.*\n)*)+)\n?");
    // A page may have put its own lines above an encoded mail.
    let diff = pattern!(&format!("^{STRUCTURE}"))
        .find(&piece.text)
        .map_or(piece.text.len(), |it| it.start());
    let is_encoded = |fields: &[u8]| {
        pattern!(&format!("^({ENCODED}|(?i:Content-Type: *multipart))")).is_match(fields)
    };
    let encoded = block.captures_iter(&piece.text[..diff]).find(|found| is_encoded(&found[1]));
    let Some(found) =
        encoded.or_else(|| block.captures(&piece.text).filter(|it| piece.text.starts_with(&it[0])))
    else {
        return Ok(None);
    };
    let (fields, body) = (&found[1], &piece.text[found.get(0).map_or(0, |it| it.end())..]);
    let delivered = pattern!(
        r"(?i)^(Content-Type: .*\s*format=.?flowed|Received:|Return-Path:|To:|List-Id:|In-Reply-To:)"
    );
    let overridden = found[0].ends_with(b"\n\n") && body.starts_with(b"From: ");
    if !is_encoded(fields) && !delivered.is_match(fields) && !overridden {
        return Ok(None);
    }
    // A page or a list may have added its footer below the encoded text.
    let is_base64 = pattern!(r"(?i)^Content-Transfer-Encoding: *base64").is_match(fields);
    let base64 =
        pattern!(r"\A\s*([A-Za-z0-9+/]{40,} *\n)*([A-Za-z0-9+/]{4})*([A-Za-z0-9+/=]{4})? *$");
    let body = base64.find(body).filter(|_| is_base64).map_or(body, |found| found.as_bytes());
    let raw = [fields, b"\n", body].concat();
    let mail = mailparse::parse_mail(&raw).context("the mail is malformed")?;
    let mut parts = Vec::new();
    for part in mail.parts().filter(|part| part.subparts.is_empty()) {
        let name = part.get_content_disposition().params.get("filename").cloned();
        let name = name.map(|name| input::uncompressed_name(&name));
        parts.push((content(part)?, name, part.ctype.mimetype == "text/html"));
    }
    let rank = |(text, name, is_html): &(Vec<u8>, Option<String>, bool)| {
        (
            structure(text).is_some(),
            mentions_diff(text),
            !is_html,
            name.is_some() && mentions_diff(text),
        )
    };
    let best = parts.iter().map(rank).max();
    let (chosen, others): (Vec<_>, Vec<_>) =
        parts.into_iter().partition(|part| Some(rank(part)) == best);
    let prose = others
        .first()
        .filter(|(text, name, is_html)| !mentions_diff(text) && name.is_none() && !is_html);
    // A patch is often both pasted and attached, and the mailer may have rewrapped the former.
    let taken = Vec::from_iter(chosen.iter().flat_map(|it| without_space(&it.0)));
    let is_other = |text: &[u8]| {
        let mut changes = pattern!(r"^[-+](.*)").captures_iter(text);
        structure(text).is_some() && changes.any(|it| !taken.contains_str(without_space(&it[1])))
    };
    let doubt = (others.iter().any(|(text, _, is_html)| !is_html && is_other(text))).then(|| {
        "the mail's text has another diff than its attachment, and is left out".to_owned()
    });
    let commit = pattern!(r"\AFrom [0-9a-f]{40} .*\n").find(&found[0]);
    let commit = commit.map_or(&b""[..], |line| line.as_bytes());
    let open = |(text, name, _): (Vec<u8>, Option<String>, bool)| {
        let prose = prose
            .filter(|_| !has_subject(&text))
            .map_or(Vec::new(), |it| [&it.0[..], b"\n"].concat());
        let text = [commit.to_vec(), fields_for(&mail, &text), prose, text].concat();
        let mut part = piece.without("a mail's encoding", text);
        part.doubts.extend(doubt.clone());
        Piece { name: name.or(piece.name.clone()), ..part }
    };
    Ok(Some(chosen.into_iter().map(open).collect()))
}

fn without_space(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(u8::is_ascii_graphic).collect()
}

/// A patch in base64 with no mail around it, as Gerrit serves one.
pub fn bare_base64(text: &[u8]) -> Option<Vec<u8>> {
    pattern!(r"\A\s*([A-Za-z0-9+/]+\n?)+={0,2}\s*\z").find(text)?;
    let mail = [b"Content-Transfer-Encoding: base64\n\n", text].concat();
    mailparse::parse_mail(&mail).ok()?.get_body_raw().ok().filter(|it| mentions_diff(it))
}

fn content(part: &ParsedMail) -> Result<Vec<u8>> {
    let mut text = part.get_body_raw().context("the mail's encoding is damaged or truncated")?;
    let name = part.get_content_disposition().params.get("filename").cloned().unwrap_or_default();
    if pattern!(r"\.(patch|diff)\.\w+\z").is_match(name.as_bytes()) {
        return input::uncompressed(std::io::Cursor::new(text)).context(name);
    }
    let encoding = part.headers.get_first_value("Content-Transfer-Encoding").unwrap_or_default();
    if encoding.eq_ignore_ascii_case("quoted-printable") {
        // The decoder ends every line in CRLF.
        text = text.replace("\r\n", "\n");
    }
    let has = |name, value: &str| {
        part.ctype.params.get(name).is_some_and(|it| it.eq_ignore_ascii_case(value))
    };
    if has("format", "flowed") {
        text = pattern!(r"^ ").replace_all(&text, b"").into_owned();
        let joined: &[u8] = if has("delsp", "yes") { b"$1" } else { b"$1 " };
        text = pattern!(r"^([^>\n].{30,}) \n").replace_all(&text, joined).into_owned();
    }
    Ok(text)
}

/// The mail's fields that `body`, which may be a whole patch by another author, does not have.
fn fields_for(mail: &ParsedMail, body: &[u8]) -> Vec<u8> {
    let is_whole = has_subject(body);
    let own = |key: &str| body.trim_ascii_start().starts_with(format!("{key}: ").as_bytes());
    let fields = mail.headers.iter().filter(|it| !is_whole && !own(&it.get_key()));
    let fields = fields.map(|it| format!("{}: {}\n", it.get_key(), it.get_value()));
    let mut fields: String = fields.filter(|line| field().is_match(line.as_bytes())).collect();
    fields.extend((!fields.is_empty() && !own("From")).then_some('\n'));
    fields.into_bytes()
}

/// `Reviewed-by:` and its like, where they stand unquoted.
pub fn trailers(text: &[u8]) -> impl Iterator<Item = String> {
    let found = pattern!(r"(?i)^ *[a-z]+(-[a-z]+)*-by: .*\S").find_iter(text);
    found.map(|line| line.as_bytes().trim_ascii().to_str_lossy().into_owned())
}

/// The patch that a reply quotes. The reply's trailers are kept, and its remarks are not.
pub fn unquote(piece: &Piece) -> Option<Piece> {
    let mark = pattern!(r"\A[>|] ?").find(prefix(&piece.text)?.0)?.as_bytes();
    let lines: Vec<_> = piece.text.lines_with_terminator().collect();
    let quoted = |at: usize| {
        let line = lines.get(at)?;
        line.strip_prefix(mark).or(line.strip_prefix(&mark[..1]))
    };
    let (mut inner, mut outer) = (Vec::new(), Vec::new());
    for (at, line) in lines.iter().enumerate() {
        // The end of a long line may have been wrapped out of its quote.
        let is_wrapped = || {
            let between = at > 0 && quoted(at - 1).is_some() && quoted(at + 1).is_some();
            between && is_wrap(lines[at - 1], line) && trailers(line).next().is_none()
        };
        match quoted(at) {
            Some(rest) => inner.push_str(rest),
            None if is_wrapped() => inner.push_str(line),
            None => outer.push_str(line),
        }
    }
    let mut fields = String::new();
    if !has_subject(&inner) {
        let title = pattern!(r"(?i)^.*\[[^\]]*\bpatch.*").find(&outer);
        let subject = match title.filter(|_| !has_subject(&outer)) {
            Some(title) => Some(untagged(&title.as_bytes().to_str_lossy())),
            None => has_subject(&outer).then(|| Header::parse(&outer).subject),
        };
        fields.extend(subject.map(|subject| format!("Subject: {subject}\n")));
    }
    if !pattern!(r"^(From|Author): ").is_match(&inner) && structure(&inner).is_some() {
        let wrote = pattern!(
            r"^(?:On .*(?:,|\d\d:\d\d(?: ?[AP]M)?) +)?([^,\n]+?)\s+(<[^>\n]+>\s+)?(?:wrote|writes):"
        );
        let author = wrote.captures(&outer).map(|found| {
            let address = found.get(2).map_or(&b""[..], |it| it.as_bytes());
            format!("From: {} {}\n", found[1].as_bstr(), address.trim_ascii().as_bstr())
        });
        fields.extend(author);
    }
    fields.extend((!fields.is_empty() && !inner.starts_with(b"From: ")).then_some('\n'));
    let mut unquoted = piece.without(QUOTES, [fields.as_bytes(), &inner].concat());
    unquoted.trailers.extend(trailers(&outer));
    Some(unquoted)
}

/// Whether `next` could be the end of `line`, which a mailer found too long.
pub fn is_wrap(line: &[u8], next: &[u8]) -> bool {
    let word = next.split(u8::is_ascii_whitespace).next().unwrap_or_default();
    !word.is_empty() && line.len() + word.len() >= 70
}

/// Addresses as list archives write them, `name at host`, made whole.
pub fn restore_addresses(text: &str) -> String {
    let text = pattern!(r"<([\w.+=-]+) (?:at|AT|\[at\]) ([\w-]+(?:\.[\w-]+)+)>")
        .replace_all(text.as_bytes(), b"<$1@$2>");
    let text = pattern!(r"^From: ([\w.+=-]+) at ([\w.-]+) \((.*)\)$")
        .replace_all(&text, b"From: $3 <$1@$2>");
    text.to_str_lossy().into_owned()
}
