//! A user's own program: with Debian's packages, starting others, and on a booted system.

use super::{SHIP, faulty};
use crate::support::{Project, Run};

fn test_on(project: &Project, options: &str, words: &[&str]) -> Run {
    let options = Vec::from_iter(options.split(' '));
    project.run(&[&["test-on", "rpi3"], &options[..], &["--"], words].concat())
}

#[test]
fn a_debian_package_is_added_by_name_and_its_programs_start_others() {
    let project = faulty(SHIP).in_lasting_store();
    let lock = project.read("toolchains/packages.lock");
    // `awk` is a link that mawk's script makes, and `opencl` is a set.
    let script = "echo 6 7 | awk '{ print $1 * $2 }'; ls /usr/bin/clinfo; sh -c 'echo $0'";
    let run = test_on(&project, "--packages mawk,opencl", &["sh", "-c", script]);
    assert_eq!(run.succeeds().stdout, "42\n/usr/bin/clinfo\nsh\n");
    assert_eq!(project.read("toolchains/packages.lock"), lock);

    // A child has the board's CPU, even with no environment.
    test_on(&project, "--offline --packages mawk", &["sh", "-c", "env -i /opt/oxcart/bin/act dot"])
        .refuses(&["signal 4"]);
    test_on(&project, "--packages no-such-package", &["act"]).refuses(&["no-such-package"]);
    test_on(&project, "--packages mawk-", &["act"]).refuses(&["no package called `mawk-`"]);
    test_on(&project, "--packages opencl --debian trixie", &["act"]).refuses(&["only sets"]);
}

#[test]
fn a_package_that_wants_a_driver_brings_no_other_along() {
    let project = faulty(SHIP).in_lasting_store();
    let script = "ls /etc/OpenCL/vendors /usr/lib/*/libpocl*; ls /usr/lib/*/libOpenCL.so.1";
    let run = test_on(&project, "--packages python3-pyopencl", &["sh", "-c", script]);
    assert!(!run.exits(0, &["libOpenCL.so.1"]).stdout.contains("pocl"), "{}", run.stdout);
}

#[test]
fn a_booted_system_tells_whether_a_program_fits_and_its_peak() {
    let project = faulty(SHIP).in_lasting_store();
    let boot = |words: &[&str]| test_on(&project, "--system --memory 192 --json", words);
    let memory = &boot(&["act", "hold", "40", "30"]).exits(0, &["Fits"]).json()["memory"];
    assert!((70..80).contains(&memory["peak-mb"].as_u64().unwrap()), "{memory}");

    // The program itself ends well, but its child was killed.
    let report = boot(&["act", "hold", "50", "130"]).refuses(&["does not fit in 192 MB"]).json();
    assert_eq!((&report["status"], &report["memory"]["fits"]), (&0.into(), &false.into()));

    project.write("in", "text");
    let modified = || project.dir.join("in").metadata().unwrap().modified().unwrap();
    let (before, outside) = (modified(), project.output("faulty").join("act"));
    std::fs::create_dir(project.dir.join("it's")).unwrap();
    boot(&[outside.to_str().unwrap(), "copy", "in", "it's/out"]).succeeds();
    assert_eq!((project.read("it's/out").as_str(), modified()), ("text", before));

    std::fs::copy(outside, project.dir.join("n=1")).unwrap();
    boot(&["./n=1", "fail"]).refuses(&["`=` in its path"]);
    std::fs::File::create(project.dir.join("large")).unwrap().set_len(300 << 20).unwrap();
    boot(&["act", "say"]).refuses(&["over 256 MB"]);
}
