//! Roots that are put together from packages.

use crate::support::{Project, Run, tarball};

/// A catalog whose set `host` is the packages `one` and `two`, each with these files in `/bin`.
fn two_packages(files: [&[&str]; 2]) -> Project {
    let project = Project::tiny_catalog();
    let deb = |name: &str, files: &[&str]| {
        let data = tarball("./bin", &Vec::from_iter(files.iter().map(|file| (*file, name))));
        let mut deb = ar::Builder::new(Vec::new());
        deb.append(&ar::Header::new(b"data.tar.gz".to_vec(), data.len() as u64), &data[..])
            .unwrap();
        let pin = project.publish(&format!("{name}.deb"), &deb.into_inner().unwrap());
        format!(
            "[packages.\"trixie/{name}:amd64\"]\nversion = \"1\"\n{}",
            pin.replace("file =", "path =")
        )
    };
    let mut lock: toml::Table =
        (project.read("toolchains/packages.lock") + &deb("one", files[0]) + &deb("two", files[1]))
            .parse()
            .unwrap();
    lock["sets"]["host"]["packages"] = vec!["trixie/one:amd64", "trixie/two:amd64"].into();
    project.write("toolchains/packages.lock", lock.to_string());
    project
}

#[test]
fn a_packages_unread_files_are_empty() {
    let project = two_packages([&["big", "small"], &["bigger"]]);
    project.edit("toolchains/packages.toml", "[unread]", "[unread]\none = [\"usr/bin/big*\"]");
    project.command(&["doctor", "--offline"]).env("PATH", "").output().unwrap();
    let root = oxcart::store::children(&project.store.join("entries/roots")).unwrap().remove(0);
    let read = |name| std::fs::read_to_string(root.join("files/usr/bin").join(name)).unwrap();
    assert_eq!(["big", "small", "bigger"].map(read), ["", "one", "two"]);
}

#[test]
fn two_packages_that_own_one_file_are_both_named() {
    let project = two_packages([&["tool"], &["tool"]]);
    let run = Run::of(project.command(&["doctor", "--offline"]).env("PATH", ""));
    run.refuses(&["two packages own /usr/bin/tool: one:amd64 1 and two:amd64 1"]);
}
