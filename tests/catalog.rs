//! Mistakes in a catalog get the file, the line and a hint.

use crate::support::Project;

const BOARD: &str = "description = \"Tiny\"\ncpu = \"cortex-a53\"\ncrypto = false\nmemory-mb = 512\npage-size-kb = 4\nopencl-drivers = [\"llvmpipe\"]\n";

fn project() -> Project {
    let project = Project::new();
    project.recipe("tiny", "1.0", &[("a.c", "int a;\n")]);
    project.write("toolchains/boards/small.toml", BOARD);
    project
}

#[test]
fn mistakes_name_their_line() {
    let (recipe, board) = ("recipes/tiny.toml", "toolchains/boards/small.toml");
    let build = "system = \"none\"";
    let cases: &[(&str, &str, &str, &[&str])] = &[
        (
            recipe,
            "license =",
            "licence =",
            &["unknown key `licence`", "tiny.toml:2:1", "did you mean `license`?"],
        ),
        (recipe, "\"MIT\"", "\"MIT-ish\"", &["SPDX", "tiny.toml:2:11"]),
        (recipe, "\"1.0\"", "\"../1.0\"", &["is not a version", "tiny.toml:1:11"]),
        (recipe, "sha256 = \"", "sha256 = \"0", &["64 hexadecimal digits", "tiny.toml:7:10"]),
        (recipe, "size = ", "# size = ", &["not fully pinned", "tiny.toml:4"]),
        (recipe, build, "", &["names no system", "tiny.toml:9"]),
        (
            recipe,
            build,
            "system = \"none\"\nneeds = [\"tine\"]",
            &["no recipe `tine`", "tiny.toml:11", "did you mean `tiny`?"],
        ),
        (
            recipe,
            build,
            "system = \"none\"\ncflags = [\"-I{dep}\"]",
            &["placeholder `{dep}`", "tiny.toml:11", "`deps`"],
        ),
        (
            recipe,
            build,
            "system = \"none\"\nkeep = { a = \"source/../x\" }",
            &["not a relative path", "tiny.toml:11"],
        ),
        (
            recipe,
            build,
            "system = \"none\"\nkeep = { a = \"src/x\" }",
            &["in no tree", "tiny.toml:11"],
        ),
        (board, "= 4\n", "= 4096\n", &["4, 16 or 64 KB", "small.toml:5"]),
        (recipe, "\"none\"", "\"None\"", &["unknown value `None`", "did you mean `none`?"]),
        (recipe, "\n", "\r", &["LF or CRLF", "tiny.toml:1"]),
        (recipe, "version =", "```toml\nversion =", &["code fence", "tiny.toml:1"]),
        (recipe, "license =", "license\u{a0}=", &["no-break space", "tiny.toml:2"]),
        (board, "512", "\"512\"", &["without quotes", "small.toml:4"]),
        (board, "crypto = false\n", "", &["the key `crypto` is missing", "small.toml"]),
        (board, BOARD, "", &["the key `description` is missing", "small.toml"]),
        (board, "cpu =", "cup =", &["unknown key `cup`", "small.toml:2"]),
    ];
    for (file, old, new, expected) in cases {
        let project = project();
        project.edit(file, old, new);
        project.run(&["boards"]).refuses(expected);
    }
}

#[test]
fn files_saved_on_windows_read_the_same() {
    let project = project();
    let clean = project.run(&["boards", "--json"]).succeeds().json();
    assert_eq!(clean["boards"][0]["memory-mb"], 512);
    for file in ["recipes/tiny.toml", "toolchains/boards/small.toml"] {
        project.write(file, format!("\u{feff}{}", project.read(file).replace('\n', "\r\n")));
    }
    assert_eq!(project.run(&["boards", "--json"]).succeeds().json(), clean);
}

#[test]
fn an_extension_in_capitals_is_not_ignored() {
    let project = project();
    project.write("mine.TOML", BOARD);
    project.write("recipes/other.TOML", project.read("recipes/tiny.toml"));
    project
        .run(&["build-for", "mine.TOML", "--only=tiny", "--dry-run"])
        .exits(0, &["other.TOML is passed over; call it recipes/other.toml", "must run"]);
}
