//! `verify FILE`, and `dist --sign`.

use super::{digests, file, greet, host, make, out, plain, text, unpack};
use crate::support::{Project, Run};
use std::fs;
use std::path::Path;

fn verify(project: &Project, path: &Path) -> Run {
    project.run(&["verify", text(path)])
}

#[test]
fn a_folder_and_each_file_pass_until_something_is_changed_missing_or_extra() {
    let project = plain();
    make(&project, "dist");
    let dist = out(&project);
    for name in digests(&dist).keys().map(String::as_str).chain([""]) {
        verify(&project, &dist.join(name)).exits(0, &["0 faults"]);
    }
    let sums = project.read("target/dist/SHA256SUMS");
    project.write("target/dist/SHA256SUMS", format!("\u{feff}{}", sums.replace('\n', "\r\n")));
    verify(&project, &dist).succeeds();

    let (deb, rpm) = (file(&project, "tools", ".deb"), file(&project, "tools", ".rpm"));
    let name = |path: &Path| text(path).rsplit('/').next().unwrap().to_owned();
    fs::write(&deb, "!<arch>\ncut").unwrap();
    fs::remove_file(&rpm).unwrap();
    project.write("target/dist/more/notes", "");
    let (changed, missing) =
        (format!("changed: {}", name(&deb)), format!("missing: {}", name(&rpm)));
    verify(&project, &dist).refuses(&[&changed, &missing, "extra: more/notes"]);
    verify(&project, &deb).refuses(&[&changed]);
    // The manifest still knows a file whose line has gone too.
    project.write(
        "target/dist/SHA256SUMS",
        String::from_iter(sums.split_inclusive('\n').filter(|line| !line.contains(&name(&rpm)))),
    );
    verify(&project, &dist).refuses(&[&missing]);
    project.write("target/dist/SHA256SUMS", format!("{}  ../outside\n", "0".repeat(64)));
    verify(&project, &dist).refuses(&["SHA256SUMS:1"]);
}

#[test]
fn a_file_alone_is_checked_against_the_lists_inside_it() {
    let project = plain();
    make(&project, "dist");
    let tools = unpack(&project, "tools");
    verify(&project, &tools).succeeds();
    host(
        &project.dir,
        &["dpkg-deb", "--raw-extract", text(&file(&project, "tools", ".deb")), "deb"],
    )
    .succeeds();
    for home in [&tools, &project.dir.join("deb/usr/lib/oxcart-tools-rpi3")] {
        fs::write(home.join("bin/greet"), "changed").unwrap();
        fs::write(home.join("more"), "").unwrap();
        fs::remove_file(home.join("licenses/plain/COPYING")).unwrap();
    }
    project.write("deb/DEBIAN/postinst", "#!/bin/sh\n");
    host(&project.dir, &["dpkg-deb", "--nocheck", "--build", "deb", "repacked.deb"]).succeeds();
    host(&project.dir, &["tar", "-czf", "repacked.tar.gz", "-C", text(&tools), "."]).succeeds();
    for path in [text(&tools), "repacked.tar.gz", "repacked.deb"] {
        let verdict = project.run(&["verify", path, "--json"]).refuses(&[]).json();
        let faults = verdict["faults"].as_array().unwrap();
        for (kind, name) in [("changed", "bin/greet"), ("extra", "more"), ("missing", "COPYING")] {
            assert!(
                faults
                    .iter()
                    .any(|it| it["kind"] == kind && it["file"].as_str().unwrap().ends_with(name)),
                "{verdict}"
            );
        }
    }
    project.run(&["verify", "repacked.deb"]).refuses(&["extra: repacked.deb: DEBIAN/postinst"]);
    for extension in [".gz", ".deb", ".rpm"] {
        let bytes = fs::read(file(&project, "tools", extension)).unwrap();
        project.write("cut", &bytes[..bytes.len() - 20]);
        project.run(&["verify", "cut"]).refuses(&["cannot read cut"]);
    }
    project.run(&["verify", "release.lock"]).refuses(&["no tarball or package"]);
}

/// `generate` makes the key pair `NAME` and `NAME.pub`; `own_check` is the signer's own program.
fn check_signing(generate: impl Fn(&str) -> String, own_check: &str) {
    let project = plain();
    let shell = |script: &str| host(&project.dir, &["sh", "-ec", script]);
    ["ours", "theirs"].iter().for_each(|name| _ = shell(&generate(name)).succeeds());
    let with_key = |path: &Path, key| project.run(&["verify", text(path), "--key", key]);
    let dist = out(&project);
    make(&project, "dist");
    with_key(&dist, "ours.pub").refuses(&["not signed"]);
    project.run(&["dist", "rpi3", "--sign", "ours"]).succeeds();
    shell(own_check).succeeds();
    with_key(&dist, "ours.pub").exits(0, &["signature is good"]);
    with_key(&file(&project, "tools", ".deb"), "ours.pub").succeeds();
    with_key(&dist, "theirs.pub").refuses(&["not signed with theirs.pub"]);
    verify(&project, &dist).exits(0, &["not checked without --key"]);

    let (signed, sums) = (digests(&dist), project.read("target/dist/SHA256SUMS"));
    project.write("target/dist/SHA256SUMS", format!("{sums}\n"));
    with_key(&dist, "ours.pub").refuses(&["signature is bad"]);
    project.write("target/dist/SHA256SUMS", sums);
    greet(&project, "two");
    project.write("broken", &project.read("ours")[..40]);
    project.run(&["dist", "rpi3", "--sign", "broken"]).refuses(&["cannot sign"]);
    assert_eq!(digests(&dist), signed);
    project.run(&["dist", "rpi3"]).exits(0, &["does not cover the new release"]);
    verify(&project, &dist).exits(0, &["no signature"]);
}

#[test]
fn ssh_keys_sign() {
    check_signing(
        |name| format!("ssh-keygen -q -t ed25519 -N '' -f {name}"),
        "echo \"me $(cat ours.pub)\" >signers; cd target/dist
         ssh-keygen -Y verify -f ../../signers -I me -n file -s SHA256SUMS.sig <SHA256SUMS",
    );
}

#[test]
#[ignore = "needs minisign"]
fn minisign_keys_sign() {
    check_signing(
        |name| format!("minisign -G -W -s {name} -p {name}.pub"),
        "minisign -V -p ours.pub -m target/dist/SHA256SUMS",
    );
}
