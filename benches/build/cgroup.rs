//! A memory limit for one command.

use anyhow::Result;
use fs_err as fs;
use std::path::{Path, PathBuf};

pub struct Limit {
    /// Starts the command under the limit.
    pub wrapper: Vec<String>,
    /// The cgroup that was made for it, below this process's own.
    made: Option<PathBuf>,
}

impl Limit {
    pub fn new(bytes: u64) -> Result<Self> {
        let groups = fs::read_to_string("/proc/self/cgroup")?;
        let Some((_, own)) = groups.lines().find_map(|line| line.split_once(":memory:/")) else {
            // With cgroup v2, it is systemd that hands out groups.
            let words =
                format!("systemd-run --user --scope -q -p MemoryMax={bytes} -p MemorySwapMax=0");
            return Ok(Self { wrapper: words.split(' ').map(str::to_owned).collect(), made: None });
        };
        let name = format!("oxcart-bench-{}", std::process::id());
        let dir = Path::new("/sys/fs/cgroup/memory").join(own).join(name);
        fs::create_dir(&dir)?;
        let join =
            ["sh", "-c", r#"echo $$ >"$0/cgroup.procs" && exec "$@""#, &dir.to_string_lossy()];
        let limit = Self { wrapper: join.map(str::to_owned).into(), made: Some(dir.clone()) };
        fs::write(dir.join("memory.limit_in_bytes"), bytes.to_string())?;
        fs::write(dir.join("memory.swappiness"), "0")?;
        Ok(limit)
    }
}

impl Drop for Limit {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.made.as_ref().map(fs::remove_dir) {
            eprintln!("warning: {error}");
        }
    }
}
