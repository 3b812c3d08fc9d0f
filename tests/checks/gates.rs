//! Each ELF gate stops a file with its fault, and lets a sound one through.

use super::faulty;

/// The part `part`, of files from the output.
fn part(part: &str, files: &[&str], more: &str) -> String {
    let files: Vec<_> = files.iter().map(|file| format!("'lib/{file}' = '{file}'")).collect();
    format!("[ship.{part}]\nfiles = {{ {} }}\n{more}\n", files.join(", "))
}

#[test]
fn each_gate_names_the_file_and_its_fault() {
    // A part, its files, the rest of its table, and its fault.
    let cases: &[(&str, &[&str], &str, Option<&str>)] = &[
        (
            "library",
            &["library.so"],
            "",
            Some("needs libraries that no set in `expects` or `board` has: libabsent.so"),
        ),
        (
            "loader",
            &["loader.so"],
            "",
            Some("needs libraries that no set in `expects` or `board` has: libOpenCL.so.1"),
        ),
        ("expected", &["loader.so"], "expects = ['opencl']", None),
        ("together", &["library.so", "libabsent.so"], "", None),
        (
            "version",
            &["version.so"],
            "",
            Some("needs symbol versions that the board lacks: offered@GLIBC_2.99"),
        ),
        ("symbol", &["symbol.so"], "", Some("needs symbols that the board lacks: offered")),
        (
            "exports",
            &["libabsent.so"],
            "exports = ['offered']",
            Some("exports symbols that are not in `exports`: stray"),
        ),
        (
            "alignment",
            &["alignment.so"],
            "",
            Some("is aligned to 16384 bytes, so it does not load where pages are 64 KB"),
        ),
        ("machine", &["machine.so"], "", Some("is not an aarch64 file")),
        (
            "newer",
            &["newer.so"],
            "",
            Some(
                "has instructions that this cortex-a53 lacks: `ldadd` in add_atomically, `aese` in encrypt",
            ),
        ),
        (
            "dispatched",
            &["newer.so"],
            "dispatched = ['add_*']",
            Some("has instructions that this cortex-a53 lacks: `aese` in encrypt"),
        ),
        ("sound", &["sound.so"], "exports = ['count', 'skip_data']", None),
    ];
    let project =
        faulty(&cases.iter().map(|case| part(case.0, case.1, case.2)).collect::<String>());
    let report = project.run(&["test-on", "rpi3", "--json"]).refuses(&["9 of 12"]).json();
    for (part, files, _, fault) in cases {
        let checks = report["checks"].as_array().unwrap();
        let check = checks.iter().find(|check| check["name"] == format!("elf/{part}")).unwrap();
        let expected = fault.map(|fault| format!("lib/{} {fault}", files[0]));
        assert_eq!(check["failure"].as_str(), expected.as_deref(), "{part}");
    }

    // What a CPU lacks is a fact of the board.
    let newer = ["test-on", "rpi3", "--filter", "newer"];
    project.edit("toolchains/boards/rpi3.toml", "cortex-a53", "cortex-a76");
    project.run(&newer).refuses(&["this cortex-a76 lacks: `aese` in encrypt\n"]);
    project.edit("toolchains/boards/rpi3.toml", "crypto = false", "crypto = true");
    project.run(&newer).succeeds();
}
