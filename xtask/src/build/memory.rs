//! How many jobs fit in the memory that there is.

use crate::support::parallel;
use std::path::Path;

/// For oxcart itself, Ninja and the build systems.
const RESERVE_MB: u64 = 150;

/// As many jobs as there are cores, or as fit in memory at `job_mb` each.
pub fn jobs_that_fit(job_mb: u64) -> usize {
    let by_memory = available_mb(Path::new("/"))
        .map_or(u64::MAX, |mb| mb.saturating_sub(RESERVE_MB) / job_mb.max(1));
    by_memory.clamp(1, parallel::cores() as u64) as usize
}

/// The least of the free memory and the limits of this process's cgroups, read below `root`.
pub fn available_mb(root: &Path) -> Option<u64> {
    let free = field(&root.join("proc/meminfo"), "MemAvailable:").map(|kb| kb >> 10);
    let groups = std::fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let limits = groups.lines().flat_map(|line| {
        let (mount, files, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => ("", &["memory.max", "memory.high"][..], group),
            [_, "memory", group] => ("memory", &["memory.limit_in_bytes"][..], group),
            _ => ("", &[][..], ""),
        };
        let mount = root.join("sys/fs/cgroup").join(mount);
        let folders = Path::new(group.trim_start_matches('/'))
            .ancestors()
            .map(move |group| mount.join(group));
        folders.flat_map(move |dir| files.iter().filter_map(move |file| field(&dir.join(file), "")))
    });
    limits.map(|bytes| bytes >> 20).chain(free).min()
}

/// How many processes the kernel has killed for memory since it started.
pub fn kills() -> Option<u64> {
    field(Path::new("/proc/vmstat"), "oom_kill ")
}

/// The number after `name` at the start of a line of one of the kernel's files.
fn field(path: &Path, name: &str) -> Option<u64> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
}

#[cfg(test)]
mod tests {
    use crate::support::files::write_atomic;

    #[test]
    fn the_tightest_limit_counts() {
        let gib = "1073741824\n";
        let cases = [
            ("0::/a/b\n", vec![("a/b/memory.max", "max\n")], 8000),
            ("0::/a/b\n", vec![("a/b/memory.max", "max\n"), ("a/memory.max", gib)], 1024),
            ("0::/\n", vec![("memory.high", gib)], 1024),
            ("5:cpu:/x\n4:memory:/a\n0::/\n", vec![("memory/a/memory.limit_in_bytes", gib)], 1024),
        ];
        for (groups, limits, expected) in cases {
            let root = tempfile::tempdir().unwrap();
            let write =
                |path: &str, text: &str| write_atomic(&root.path().join(path), text).unwrap();
            write("proc/meminfo", "MemTotal: 9999999 kB\nMemAvailable:    8192000 kB\n");
            write("proc/self/cgroup", groups);
            limits.iter().for_each(|(file, text)| write(&format!("sys/fs/cgroup/{file}"), text));
            assert_eq!(super::available_mb(root.path()), Some(expected), "{limits:?}");
        }
    }
}
