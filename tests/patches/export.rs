//! `patch export`, proved with each system's own tool where it can run here.

use super::*;

/// A stack with most of what other systems do not take as it is, and the tree that it gives.
fn exported(format: &str) -> (Demo, PathBuf, Snapshot) {
    let [mut before, mut after] = awkward_trees();
    [".gitattributes", ".gitignore"]
        .iter()
        .for_each(|it| drop((before.remove(*it), after.remove(*it))));
    [&mut before, &mut after]
        .into_iter()
        .for_each(|tree| tree.extend(tree_of(&[("n.txt", numbers(30, &[]))])));
    let demo = Demo::of(&before);
    let dep3 = "Description: 100%{?_odd} of %(false) \\\nAuthor: Test Áuthor <author@example.org>\nForwarded: https://example.org/1\n\n";
    let twice = change("n.txt", 9, "nine") + &change("n.txt", 20, "twenty");
    demo.write(&format!("{STACK}/series"), "z/first.diff -p0\nbare.diff -R\nawkward.patch\n");
    demo.write(
        &format!("{STACK}/z/first.diff"),
        dep3.to_owned() + &twice.replace(" a/", " ").replace(" b/", " "),
    );
    demo.write(&format!("{STACK}/bare.diff"), change("n.txt", 9, "nine"));
    demo.write(&format!("{STACK}/awkward.patch"), format_patch(&[&before, &after], &["--binary"]));
    after.extend(tree_of(&[("n.txt", numbers(30, &[(20, "twenty")]))]));
    let out = demo.scratch("out");
    demo.patch("export", &["--format", format, "--out", "../out"]).succeeds();
    (demo, out, after)
}

#[test]
fn dpkg_source_builds_and_unpacks_the_debian_export() {
    let (demo, out, after) = exported("debian");
    let dir = demo.unpacked();
    files::copy(&out, &dir).unwrap();
    let person = "Test Author <author@example.org>";
    let control = format!(
        "Source: demo\nMaintainer: {person}\n\nPackage: demo\nArchitecture: all\nDescription: Demo\n"
    );
    fs::write(dir.join("debian/control"), control).unwrap();
    let log = format!(
        "demo (1.0-1) unstable; urgency=low\n\n  * Test.\n\n -- {person}  Thu, 01 Jan 2026 00:00:00 +0000\n"
    );
    fs::write(dir.join("debian/changelog"), log).unwrap();
    fs::copy(demo.mirror.join("demo-1.0.tar.gz"), demo.scratch("demo_1.0.orig.tar.gz")).unwrap();
    for args in [
        &["--include-binaries", "--build", "demo-1.0"][..],
        &["--extract", "demo_1.0-1.dsc", "again"],
    ] {
        Run::of(Command::new("dpkg-source").args(args).current_dir(demo.scratch(""))).succeeds();
    }
    files::remove(&demo.scratch("again/debian")).unwrap();
    assert_eq!(snapshot(&demo.scratch("again")), after);
    let patches = snapshot(&out.join("debian/patches"));
    assert_eq!(patches["series"].1, "z/first.diff\nbare.diff\nawkward.patch\n");
    assert!(patches["awkward.patch"].1.to_string().contains("\nForwarded: no\n"));
}

#[test]
fn rpmbuild_prepares_the_rpm_export() {
    let (demo, out, after) = exported("rpm");
    fs::copy(demo.mirror.join("demo-1.0.tar.gz"), out.join("demo-1.0.tar.gz")).unwrap();
    let spec = "Name: demo\nVersion: 1.0\nRelease: 1\nSummary: Demo\nLicense: MIT\nSource0: demo-1.0.tar.gz\n\
        Source1: demo-patches.inc\n%include %{SOURCE1}\n%description\nDemo\n%prep\n%autosetup -p1\ncp -a . %{_topdir}/result\n";
    fs::write(out.join("demo.spec"), spec).unwrap();
    let mut rpmbuild = Command::new("rpmbuild");
    for name in ["_topdir", "_sourcedir", "_tmppath", "_dbpath"] {
        rpmbuild.arg("--define").arg(format!("{name} {}", out.display()));
    }
    let run = Run::of(rpmbuild.args(["--nodeps", "-bp", "demo.spec"]).current_dir(&out));
    assert!(!run.succeeds().stderr.contains("Macro expanded"), "{}", run.stderr);
    assert_eq!(snapshot(&out.join("result")), after);
}

#[test]
fn git_am_takes_the_mbox_export() {
    let (demo, out, after) = exported("mbox");
    demo.clear();
    demo.patch("edit", &[]).succeeds();
    demo.git(&["am", "--keep-cr", out.join("demo-1.0.mbox").to_str().unwrap()]);
    assert_eq!(snapshot(&demo.dir.join(TREE)), after);
    assert_eq!(
        demo.git(&["log", "--format=%an", "pristine.."]),
        "Test Author\nUnknown\nTest Áuthor\n"
    );
}

#[test]
fn the_other_exports_apply_in_the_order_of_their_names() {
    for (format, folder, field) in [
        ("void", "patches/", "Forwarded: https://example.org/1"),
        ("buildroot", "", "\nUpstream: https://example.org/1\n"),
        ("yocto", "files/", "\nUpstream-Status: Submitted [https://example.org/1]\n"),
    ] {
        let (demo, out, after) = exported(format);
        let mut patches = snapshot(&out.join(folder));
        patches.retain(|name, _| !name.starts_with(".oxcart-"));
        assert_eq!(
            Vec::from_iter(patches.keys()),
            ["0001-first.patch", "0002-bare.patch", "0003-awkward.patch"]
        );
        assert!(patches["0001-first.patch"].1.to_string().contains(field), "{format}");
        patches.extend(tree_of(&[("series", bstr::join("\n", patches.keys()))]));
        lay_out(&patches, &demo.dir.join(STACK));
        assert_eq!(demo.patched(), after, "{format}");
        if format == "yocto" {
            let list = fs::read_to_string(out.join("demo-patches.inc")).unwrap();
            assert!(
                list.starts_with("SRC_URI += \" \\\n    file://0001-first.patch \\\n"),
                "{list}"
            );
        }
    }
}

#[test]
fn an_export_replaces_no_file_unasked() {
    let demo = Demo::numbered(&[("a.diff", &change("n.txt", 5, "five"))]);
    demo.write("debian/patches/series", "mine.diff\n");
    demo.patch("export", &["--format", "debian", "--out", "."]).refuses(&["series exists"]);
    assert_eq!(snapshot(&demo.dir.join("debian/patches")), tree_of(&[("series", "mine.diff\n")]));
    demo.patch("export", &["--format", "debian", "--out", ".", "--force"]).succeeds();
    assert_eq!(demo.read("debian/patches/series"), "a.diff\n");
}

fn two_patches() -> Demo {
    Demo::numbered(&[
        ("a.diff", &change("n.txt", 5, "five")),
        ("b.diff", &change("n.txt", 15, "x")),
    ])
}

#[test]
fn an_export_after_a_drop_equals_a_fresh_one_and_spares_other_files() {
    for format in ["debian", "rpm", "void", "buildroot", "yocto", "mbox"] {
        let demo = two_patches();
        let export = |out| demo.patch("export", &["--format", format, "--out", out]);
        for out in ["again", "fresh"] {
            for mine in ["0009-mine.patch", "patches/0009-mine.patch", "debian/patches/mine.diff"] {
                demo.write(&format!("{out}/{mine}"), change("n.txt", 25, "mine"));
            }
        }
        export("again").succeeds();
        demo.patch("drop", &["a.diff"]).succeeds();
        export("again").succeeds();
        export("fresh").succeeds();
        assert_eq!(
            snapshot(&demo.dir.join("again")),
            snapshot(&demo.dir.join("fresh")),
            "{format}"
        );

        demo.patch("drop", &["b.diff"]).succeeds();
        export("again").succeeds();
        let left = snapshot(&demo.dir.join("again"));
        let patches = left.iter().filter(|(_, file)| file.1.to_string().contains("\n@@ "));
        assert_eq!(
            Vec::from_iter(patches.map(|(path, _)| path.contains("mine"))),
            [true; 3],
            "{format}"
        );
    }
}

#[test]
fn an_export_removes_no_file_that_may_be_a_persons() {
    let demo = two_patches();
    let export =
        |more: &[&str]| demo.patch("export", &[&["--format=void", "--out=out"], more].concat());
    export(&[]).succeeds();
    demo.edit("out/patches/0002-b.patch", "+x", "+edited");
    demo.patch("drop", &["b.diff"]).succeeds();
    export(&[]).refuses(&["0002-b.patch exists, with other content"]);

    // The first release left no record.
    fs::remove_file(demo.dir.join("out/.oxcart-demo-void.json")).unwrap();
    export(&[]).refuses(&["0002-b.patch may be left from an earlier export"]);
    export(&["--force"]).succeeds();
    export(&[]).succeeds();
    assert!(demo.read("out/patches/0002-b.patch").contains("+edited"));
}

#[test]
fn the_default_folder_loses_nothing_of_the_users() {
    let demo = Demo::numbered(&[("a.diff", &change("n.txt", 5, "five"))]);
    let (dir, export) = ("target/export/demo/debian/debian", ["--format", "debian"]);
    demo.write(&format!("{dir}/unrecorded"), "mine\n");
    demo.patch("export", &export).succeeds();
    assert!(snapshot(&demo.dir.join("target/abandoned")).values().any(|it| it.1 == "mine\n"));
    demo.write(&format!("{dir}/control"), "mine\n");
    demo.patch("export", &export).succeeds();
    assert_eq!(demo.read(&format!("{dir}/control")), "mine\n");
    demo.write(&format!("{dir}/patches/series"), "mine\n");
    demo.patch("export", &export).refuses(&["series exists, with other content"]);
}
