//! Boots Debian's kernel under QEMU's system emulation, and talks to it over its console.

use crate::build::sandbox::Sandbox;
use crate::check::emulator::Emulator;
use crate::check::tools::{Tools, working_in};
use crate::refuse;
use crate::support::{files, process};
use anyhow::{Context, Result};
use fs_err as fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

/// Where the folders that the system mounts are, both for QEMU and on the board.
pub const FILES: &str = "/oxcart/files";
pub const SHARE: &str = "/oxcart/share";

const KERNEL_SET: &[&str] = &["system-kernel"];
/// What mounts a folder of the host, in the order of loading. Some kernels have some built in.
const MODULES: [&str; 8] =
    ["virtio", "virtio_ring", "virtio_mmio", "netfs", "fscache", "9pnet", "9pnet_virtio", "9p"];
const BOOT_LIMIT: Duration = Duration::from_secs(600);

/// A running system. It is switched off when this is dropped.
pub struct Console {
    qemu: Child,
    lines: Receiver<String>,
    memory_mb: u64,
}

impl Console {
    /// `mount` puts the board's root at `board` below [`FILES`], and a folder at [`SHARE`].
    pub fn boot(
        tools: Tools,
        memory_mb: u64,
        mount: impl FnOnce(Sandbox) -> Sandbox,
    ) -> Result<Self> {
        let kernel = tools.unpacked(KERNEL_SET)?;
        let is_image = |path: &&std::path::PathBuf| {
            path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"vmlinuz"))
        };
        let boot = crate::store::children(&kernel.join("boot"))?;
        let image = boot.iter().find(is_image).context("the set `system-kernel` has no kernel")?;
        let temp = tools.fetcher.store.temp_dir()?;
        let initramfs = temp.path().join("initramfs");
        fs::write(&initramfs, make_initramfs(tools, &kernel)?)?;

        let sandbox = Sandbox::new(&tools.unpacked(&["system-emulator"])?)
            .read_only(image, "/oxcart/kernel")
            .read_only(&initramfs, "/oxcart/initramfs");
        let options = format!(
            "qemu-system-aarch64 -nodefaults -display none -serial stdio -no-reboot \
             -machine virt -cpu {} -smp 4 -accel tcg,thread=single -m {memory_mb} \
             -kernel /oxcart/kernel -initrd /oxcart/initramfs \
             -fsdev local,id=files,path={FILES},security_model=none,multidevs=remap,readonly=on \
             -fsdev local,id=share,path={SHARE},security_model=none \
             -device virtio-9p-device,fsdev=files,mount_tag=files \
             -device virtio-9p-device,fsdev=share,mount_tag=share -append",
            tools.plan.board.facts.cpu
        );
        let mut command = mount(sandbox).command(options.split(' '));
        let (reader, writer) = std::io::pipe()?;
        command.arg("console=ttyAMA0 quiet panic=-1");
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        let qemu = process::spawn(&mut command)?;
        // It holds the pipe open.
        drop(command);
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        let console = Self { qemu, lines, memory_mb };
        console.status(BOOT_LIMIT).map(|_| console)
    }

    /// Has the shared command run. Returns its status, and what the kernel said meanwhile.
    pub fn run(&mut self, limit: Duration) -> Result<(i32, String)> {
        // If the system has stopped, its last words tell more than this error would.
        let _ = self.qemu.stdin.as_mut().expect("it was piped").write_all(b"\n");
        self.status(limit)
    }

    fn status(&self, limit: Duration) -> Result<(i32, String)> {
        let (started, mut said) = (Instant::now(), String::new());
        while let Ok(line) = self.lines.recv_timeout(limit.saturating_sub(started.elapsed())) {
            match line.trim_end().split_once("oxcart: status ") {
                Some((_, status)) => return Ok((status.parse()?, said)),
                None if line.trim().is_empty() => {}
                None => said += &format!("{}\n", line.trim_end()),
            }
        }
        refuse!("the emulated system stopped answering\n{}", process::indent(&said); "if {} MB is too little for it, give a larger `--memory`", self.memory_mb);
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.qemu.kill();
        let _ = self.qemu.wait();
    }
}

/// BusyBox, `init.sh` and the modules, archived by that same BusyBox.
fn make_initramfs(tools: Tools, kernel: &Path) -> Result<Vec<u8>> {
    let temp = tools.fetcher.store.temp_dir()?;
    let dir = temp.path();
    files::copy(&kernel.join("usr/bin/busybox"), &dir.join("busybox"))?;
    fs::write(dir.join("init"), include_str!("init.sh"))?;
    files::set_executable(&dir.join("init"), true)?;
    let modules = kernel.join("usr/lib/modules");
    for (path, _) in files::walk(&modules)? {
        if let Some(order) = MODULES.iter().position(|name| path.ends_with(format!("{name}.ko"))) {
            files::copy(&modules.join(path), &dir.join(format!("{order}.ko")))?;
        }
    }
    let names: String =
        files::walk(dir)?.iter().map(|(path, _)| format!("{}\n", path.display())).collect();
    let emulator =
        Emulator::new(tools, KERNEL_SET, None)?.within(|sandbox| working_in(sandbox, dir));
    process::run(
        &mut emulator.command(["/usr/bin/busybox", "cpio", "-o", "-H", "newc"]),
        names.as_bytes(),
    )
}
