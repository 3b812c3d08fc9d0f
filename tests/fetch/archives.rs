//! Archives cannot write where they should not.

use crate::support::{Project, tar_header, tarball};

/// A tar archive of `(path, kind, link target, claimed size)`.
fn raw_archive(entries: &[(&str, tar::EntryType, &str, u64)]) -> Vec<u8> {
    let header = |&(path, kind, target, size)| *tar_header(path, kind, target, size).as_bytes();
    entries.iter().flat_map(header).chain([0; 1024]).collect()
}

#[test]
fn bad_archives_are_refused_by_entry() {
    use tar::EntryType::{Fifo, Link, Regular, Symlink};
    let long: String = (0..20_000).map(|line| format!("{line}\n")).collect();
    let whole = tarball("top", &[("a", long)]);
    let cases = [
        (raw_archive(&[("top/../../x", Regular, "", 0)]), "\"top/../../x\" lies outside"),
        (raw_archive(&[("/x", Regular, "", 0)]), "\"/x\" lies outside"),
        (raw_archive(&[("top/h", Link, "top/h", 0)]), "\"h\", which is not before it"),
        (raw_archive(&[("top/l", Symlink, "../x", 0)]), "\"l\" is a link to \"../x\""),
        (
            raw_archive(&[("top/a", Symlink, ".", 0), ("top/b", Symlink, "a/..", 0)]),
            "\"b\" is a link",
        ),
        (raw_archive(&[("top/h", Link, "../x", 0)]), "\"../x\" lies outside"),
        (raw_archive(&[("top/p", Fifo, "", 0)]), "\"top/p\" is a device or a pipe"),
        (whole[..whole.len() / 2].to_vec(), "cannot unpack"),
        (whole[..whole.len() - 4].to_vec(), "cut short"),
        (b"<html>".to_vec(), "not a tar archive"),
    ];
    for (archive, cause) in cases {
        let project = Project::new().with_archive(&archive);
        project.run(&["build-for", "rpi3", "--only", "tiny"]).refuses(&["tiny 1.0", cause]);
        assert!(
            oxcart::store::children(&project.store.join("entries/sources")).unwrap().is_empty()
        );
    }
}
