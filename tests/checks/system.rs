//! `test-on --system`, on each machine that it boots.

use super::{SHIP, check, faulty};

const CHECKS: &str = r#"
[[check]]
name = "kernel"
part = "tools"
steps = [
    { board = ["{part}/bin/act", "copy", "/proc/meminfo", "memory.h"] },
    # A step on this machine sees the board's files, and the next one on the board sees its files.
    { cc = ["-E", "-P", "memory.h", "-o", "memory"] },
    { board = ["/usr/bin/cat", "memory"], prints = ['^MemTotal: 1\d{5} kB', '^SwapTotal: 0 kB'] },
    { board = ["{part}/bin/act", "say", "{memory-mb}"], prints = ['^192$'] },
]

[[check]]
name = "status"
part = "tools"
steps = [{ board = ["{part}/bin/act", "fail"] }]

[[check]]
name = "hangs"
part = "tools"
seconds = 1
steps = [{ board = ["{part}/bin/act", "hang"] }]

[[check]]
name = "floods"
part = "tools"
steps = [{ board = ["{part}/bin/act", "flood"] }]

[[check]]
name = "elsewhere"
part = "tools"
steps = [{ board = ["{part}/bin/act", "say"], cpu = "cortex-a76" }]
"#;

#[test]
fn a_booted_system_has_the_memory_asked_for_and_reports_failures() {
    let project = faulty(&format!("{SHIP}{CHECKS}")).in_lasting_store();
    let boot = |board, more: &[&str]| {
        project.run(&[&["test-on", board, "--system", "--memory"], more].concat())
    };
    boot("rpi3", &["192", "--filter", "kernel"])
        .exits(0, &["raspi3b with 192 MB", "Passed kernel"]);
    boot("rpi4", &["192"]).refuses(&[
        "virt with 192 MB",
        "Skipped elsewhere: it needs another CPU",
        "3 of 4 checks failed",
        "was stopped after printing 16 MB",
        "with status 3\n    it went wrong",
        "was stopped after 4 s",
    ]);
    boot("rpi4", &["192", "--filter", "elsewhere"]).refuses(&["without `--system`"]);
}

#[test]
fn a_booted_system_has_the_boards_pages_if_its_cpu_and_a_kernel_do() {
    let step = r"steps = [{ board = ['/usr/bin/cat', '/proc/self/smaps'], prints = ['^KernelPageSize: +16 kB'] }]";
    let project = faulty(&format!("{SHIP}{}", check("pages", step))).in_lasting_store();
    let boot = || project.run(&["test-on", "rpi5", "--system", "--memory=256"]);
    boot().exits(0, &["in 16 KB pages", "Passed pages"]);
    project.edit("toolchains/boards/rpi5.toml", "cortex-a76", "cortex-a72");
    boot().refuses(&["in 4 KB pages", "KernelPageSize:        4 kB"]);
}
