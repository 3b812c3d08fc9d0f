//! Patches that lie where no build would read them.

use super::*;

fn one_patch() -> Demo {
    Demo::numbered(&[("a.diff", &change("n.txt", 5, "five"))])
}

impl Demo {
    #[track_caller]
    fn is_stopped(&self, texts: &[&str]) {
        for run in [self.build(), self.patch("check", &[]), self.patch("list", &[])] {
            run.refuses(texts);
        }
    }

    fn set_version(&self, old: &str, new: &str) {
        let line = |version| format!("version = \"{version}\"");
        self.edit("recipes/demo.toml", &line(old), &line(new));
    }
}

#[test]
fn a_version_that_is_edited_by_hand_leaves_no_stack_behind() {
    for version in ["1.0.1", "0.9"] {
        let demo = one_patch();
        demo.set_version("1.0", version);
        demo.is_stopped(&["patches/demo/1.0 would be left behind", "oxcart bump demo"]);
        demo.write(&format!("patches/demo/{version}/series"), "");
        assert_eq!(demo.build_tree(), demo.source);
    }
}

#[test]
fn a_bump_that_drops_every_patch_builds_and_so_do_later_versions() {
    let demo = one_patch();
    let fixed = demo.built();
    demo.bump_to(&fixed).exits(0, &["upstream"]);
    assert_eq!(demo.build_tree(), fixed);
    // The first release gave no series to a version that was bumped from an empty one.
    demo.set_version("2.0", "10.0");
    demo.build().succeeds();

    demo.import(change("n.txt", 15, "x")).succeeds();
    demo.set_version("10.0", "11.0");
    demo.is_stopped(&["patches/demo/10.0 would be left behind"]);
}

#[test]
fn a_misnamed_series_or_folder_is_named() {
    for (from, to, cause) in [
        ("patches/demo/1.0/series", "patches/demo/1.0/Series", "rename `Series`"),
        ("patches/demo/1.0/series", "patches/demo/1.0/series.txt", "rename `series.txt`"),
        ("patches/demo/1.0/series", "elsewhere", "there is no patches/demo/1.0/series"),
        ("patches/demo/1.0", "patches/demo/v1.0", "patches/demo/v1.0 would be left behind"),
        ("patches/demo/1.0", "patches/demo-1.0", "no build reads patches/demo-1.0/a.diff"),
        ("patches/demo/1.0", "patches/1.0", "no build reads patches/1.0/a.diff"),
        ("patches/demo", "patches/Demo", "no build reads patches/Demo/1.0/a.diff"),
        ("patches/demo", "patches/demo-project", "no build reads patches/demo-project/"),
        ("patches", "patch", "no build reads patch/demo/1.0/a.diff"),
    ] {
        let demo = one_patch();
        fs::rename(demo.dir.join(from), demo.dir.join(to)).unwrap();
        demo.is_stopped(&[cause]);
    }
}

#[test]
fn a_patch_beside_a_sound_stack_is_listed_or_disabled() {
    let demo = one_patch();
    demo.write(
        "recipes/part.toml",
        "license = 'MIT'\nsource.recipe = 'demo'\nbuild.system = 'none'\n",
    );
    for (path, cause) in [
        ("demo/1.0/b.patch", "does not list b.patch"),
        ("demo/1.0/sub/a.diff", "does not list sub/a.diff"),
        ("demo/1.0/no-ending", "does not list no-ending"),
        ("demo/b.patch", "no build reads"),
        ("b.patch", "no build reads"),
        ("dmeo/1.0/b.patch", "no build reads"),
        ("part/1.0/b.patch", "the patches of demo go in patches/demo/1.0/"),
    ] {
        demo.write(&format!("patches/{path}"), change("n.txt", 15, "x"));
        demo.is_stopped(&[cause]);
        fs::remove_file(demo.dir.join("patches").join(path)).unwrap();
    }
    let harmless = [
        "demo/1.0/off.patch",
        "demo/1.0/a.diff~",
        "demo/1.0/README",
        "demo/0.9/b.patch",
        "deleted/1.0/b.patch",
    ];
    harmless.iter().for_each(|it| demo.write(&format!("patches/{it}"), change("n.txt", 15, "x")));
    demo.write(&format!("{STACK}/series"), "a.diff\n#off.patch\n");
    assert_eq!(demo.build_tree()["n.txt"].1, numbers(30, &[(5, "five")]));
}

#[test]
fn a_series_with_lone_carriage_returns_is_refused() {
    for series in ["# Fixes\ra.diff\r", "a.diff # first\rb.diff\r"] {
        let demo = one_patch();
        demo.write(&format!("{STACK}/series"), series);
        demo.is_stopped(&["series:1", "lone CR"]);
    }
}

#[test]
fn a_link_to_a_missing_folder_is_not_taken_for_no_patches() {
    for path in ["patches", "patches/demo", STACK] {
        let demo = one_patch();
        files::remove(&demo.dir.join(path)).unwrap();
        std::os::unix::fs::symlink("unmounted", demo.dir.join(path)).unwrap();
        demo.is_stopped(&[&format!("{path} is a link to nothing")]);
    }
}
