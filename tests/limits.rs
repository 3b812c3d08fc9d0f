//! What is past a stated limit is refused before it has taken much memory or time.

use crate::support::{Project, Run, tar_header, tarball};
use std::fs;
use std::io::Write;
use tar::EntryType::{Directory, GNULongLink, GNULongName, GNUSparse, Regular, Symlink};

/// Runs oxcart with 256 MiB of memory. The kernel ends it if it goes on for minutes.
fn capped(project: &Project, args: &[&str]) -> Run {
    Run::of(&mut project.under(&["prlimit", "--data=268435456", "--cpu=120", "--core=0"], args))
}

/// gzip streams may follow each other, so a huge archive is one small stream many times over.
fn gzip(bytes: &[u8], times: usize) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    gzip.write_all(bytes).unwrap();
    gzip.finish().unwrap().repeat(times)
}

fn header(path: &str, kind: tar::EntryType, size: u64) -> Vec<u8> {
    tar_header(path, kind, "", size).as_bytes().to_vec()
}

fn refuses_archive(archive: &[u8], cause: &str) {
    let project = Project::new().with_archive(archive);
    capped(&project, &["build-for", "rpi3", "--only=tiny"]).refuses(&["tiny 1.0", cause]);
    assert!(!project.store.join("entries/sources").exists());
}

#[test]
fn an_archive_that_is_too_large() {
    let archive = header("top/big", Regular, 1 << 40);
    refuses_archive(&archive, "past the limit of 16 GiB");

    let project = Project::new().with_archive(&tarball("top", &[("a", "a\n")]));
    fs::write(project.scratch("big.tar"), archive).unwrap();
    capped(&project, &["bump", "tiny", "2.0", "--source=../big.tar"]).refuses(&["16 GiB"]);
}

#[test]
fn an_archive_that_needs_gigabytes_to_decode() {
    // The head of a stream, and of a block whose dictionary is 2 GiB.
    let sealed = |bytes: &[u8]| {
        let mut crc = flate2::Crc::new();
        crc.update(bytes);
        [bytes, &crc.sum().to_le_bytes()].concat()
    };
    let xz = [b"\xfd7zXZ\0".into(), sealed(&[0, 1]), sealed(&[2, 0, 0x21, 1, 38, 0, 0, 0])];
    refuses_archive(&xz.concat(), "memory limit");
    // The head of a frame whose window is 1 GiB.
    refuses_archive(&[0x28, 0xb5, 0x2f, 0xfd, 0, 20 << 3, 1, 0, 0], "too much memory");
}

#[test]
fn a_patch_with_a_path_that_is_too_long() {
    let project = Project::new().with_archive(&tarball("top", &[("a", "a\n")]));
    let patch = format!("--- /dev/null\n+++ b/{}a\n@@ -0,0 +1 @@\n+a\n", "a/".repeat(1025));
    project.add_patch("tiny", "deep.patch", &patch);
    capped(&project, &["patch", "check", "tiny"]).refuses(&["deep.patch", "limit of 2048 bytes"]);
}

#[test]
fn an_archive_with_too_many_entries() {
    refuses_archive(&gzip(&header("t", Directory, 0).repeat(10_000), 1000), "2000000 entries");
}

#[test]
fn an_archive_with_a_name_of_a_gigabyte() {
    let name = [gzip(&header("name", GNULongName, 1 << 30), 1), gzip(&[b'a'; 1 << 20], 1024)];
    refuses_archive(&name.concat(), "header is over the limit of 1 MiB");

    // A file that is all holes takes no room in the archive, so it leaves none for the name.
    let mut sparse = tar_header("top/holes", GNUSparse, "", 0);
    let gnu = sparse.as_gnu_mut().unwrap();
    gnu.set_real_size(1 << 30);
    gnu.sparse[0].set_offset(1 << 30);
    gnu.sparse[0].set_length(0);
    sparse.set_cksum();
    let project =
        Project::new().with_archive(&[gzip(sparse.as_bytes(), 1), name.concat()].concat());
    project.edit("recipes/tiny.toml", "[build]", "skip = [\"holes\"]\n[build]");
    capped(&project, &["build-for", "rpi3", "--only=tiny"]).refuses(&["limit of 1 MiB"]);
}

#[test]
fn an_archive_with_a_gigabyte_of_names() {
    let size = 1 << 19;
    let link =
        [header("link", GNULongLink, size as u64), vec![b'a'; size], header("t/l", Symlink, 0)];
    refuses_archive(&gzip(&link.concat(), 2048), "128 MiB of names");
}

#[test]
fn a_patch_or_a_stack_that_is_too_large() {
    let project = Project::new().with_archive(&tarball("top", &[("a", "a\n")]));
    fs::write(project.scratch("bomb.gz"), gzip(&[b'a'; 1 << 20], 1024)).unwrap();
    capped(&project, &["patch", "import", "tiny", "../bomb.gz"]).refuses(&["limit of 64 MiB"]);
    for (sizes_mb, place) in [(&[1024][..], "series:1"), (&[64; 5], "series:5")] {
        project.write("patches/tiny/1.0/series", "");
        for (index, size) in sizes_mb.iter().enumerate() {
            project.add_patch("tiny", &index.to_string(), "");
            let patch = fs::File::create(project.dir.join(format!("patches/tiny/1.0/{index}")));
            patch.unwrap().set_len(size << 20).unwrap();
        }
        capped(&project, &["build-for", "rpi3", "--only=tiny"])
            .refuses(&[place, "64 MiB a patch or 256 MiB a stack"]);
    }
}
