//! Boots Debian's kernel under QEMU's system emulation, and talks to it over its console.

use crate::build::sandbox::Sandbox;
use crate::catalog::board::QemuMachine;
use crate::check::capture::MAX_OUTPUT_MB;
use crate::check::emulator::Emulator;
use crate::check::tools::{Tools, working_in};
use crate::plan::Plan;
use crate::refuse;
use crate::support::{files, process, progress};
use anyhow::{Context, Result};
use fs_err as fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

/// What ext4 takes, in the order of loading. Some kernels have some built in.
const FILE_SYSTEM: [&str; 5] = ["crc16", "mbcache", "jbd2", "crc32c_generic", "ext4"];
const BOOT_LIMIT: Duration = Duration::from_secs(600);

/// What is emulated.
#[derive(Clone, Copy)]
pub struct Hardware {
    pub machine: QemuMachine,
    pub memory_mb: u64,
    /// One core, whose clock counts an instruction as a nanosecond. Only for `virt`.
    pub counting: bool,
}

/// What differs between QEMU's machines.
struct Wiring {
    options: String,
    device_tree: Option<&'static str>,
    kernel_line: String,
    /// What reaches the disk.
    modules: &'static [&'static str],
}

impl Hardware {
    fn wiring(self, cpu: &str) -> Wiring {
        let Self { machine, memory_mb, counting } = self;
        let cores = if counting { "1 -icount shift=0,sleep=off" } else { "4" };
        match machine {
            QemuMachine::Virt => Wiring {
                options: format!(
                    "-machine virt -cpu {cpu} -smp {cores} -m {memory_mb} -serial stdio \
                     -device virtio-blk-device,drive=disk"
                ),
                device_tree: None,
                kernel_line: "console=ttyAMA0 disk=/dev/vda".to_owned(),
                modules: &["virtio", "virtio_ring", "virtio_mmio", "virtio_blk"],
            },
            // Its first serial port is Bluetooth's, and its memory is fixed.
            QemuMachine::Raspi3b => Wiring {
                options: "-machine raspi3b -serial null -serial stdio -device sd-card,drive=disk"
                    .to_owned(),
                device_tree: Some("bcm2837-rpi-3-b.dtb"),
                kernel_line: format!("console=ttyS1 disk=/dev/mmcblk0 mem={memory_mb}M"),
                modules: &["bcm2835"],
            },
        }
    }
}

/// The package set of the kernel to boot, and its size of page in KB: the board's, if the CPU has
/// that size and the toolchain a kernel for it.
fn choose_kernel(plan: &Plan) -> (String, u64) {
    let (facts, packages) = (&plan.board.facts, &plan.toolchain.packages);
    let page_kb = facts.page_size_kb;
    let set = format!("system-kernel-{page_kb}k");
    let boots = packages.sets.contains_key(set.as_str())
        && packages.cpus.get(&facts.cpu).is_some_and(|sizes| sizes.contains(&page_kb));
    if boots { (set, page_kb) } else { ("system-kernel".to_owned(), 4) }
}

/// A running system. It is switched off when this is dropped.
pub struct Console {
    qemu: Child,
    lines: Receiver<String>,
    memory_mb: u64,
}

impl Console {
    pub fn boot(tools: Tools, hardware: Hardware, disk: &Path) -> Result<Self> {
        let wiring = hardware.wiring(tools.plan.board.facts.cpu.as_str());
        let (Hardware { machine, memory_mb, .. }, (set, page_kb)) =
            (hardware, choose_kernel(tools.plan));
        progress::status("Booting", format!("{machine} with {memory_mb} MB in {page_kb} KB pages"));
        let root = tools.unpacked(&[&set])?;
        let kernel: Vec<_> = files::walk(&root)?.iter().map(|(path, _)| root.join(path)).collect();
        let require = |start: &str| {
            named(&kernel, start).with_context(|| format!("the set `{set}` has no {start}"))
        };
        let temp = tools.fetcher.store.temp_dir()?;
        let initramfs = temp.path().join("initramfs");
        fs::write(&initramfs, make_initramfs(tools, &set, &kernel, wiring.modules)?)?;

        let mut sandbox = Sandbox::new(&tools.unpacked(&["system-emulator"])?)
            .read_only(require("vmlinuz")?, "/oxcart/kernel")
            .read_only(&initramfs, "/oxcart/initramfs")
            .writable(disk, "/oxcart/disk");
        let mut options = format!(
            "qemu-system-aarch64 -nodefaults -display none -no-reboot -accel tcg,thread=single \
             -kernel /oxcart/kernel -initrd /oxcart/initramfs \
             -drive id=disk,if=none,format=raw,cache=unsafe,file=/oxcart/disk {}",
            wiring.options
        );
        if let Some(name) = wiring.device_tree {
            sandbox = sandbox.read_only(require(name)?, "/oxcart/tree");
            options += " -dtb /oxcart/tree";
        }
        let mut command = sandbox.command(options.split(' '));
        command.args(["-append", &format!("{} quiet panic=-1", wiring.kernel_line)]);
        command.stdin(Stdio::piped());
        let (qemu, reader) = process::spawn_merged(command)?;
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        let console = Self { qemu, lines, memory_mb };
        console.status(BOOT_LIMIT).map(|_| console)
    }

    /// Has the command in the disk's archive run. Returns its status, and what the kernel said.
    pub fn run(&mut self, megabytes: u64, limit: Duration) -> Result<(i32, String)> {
        // If the system has stopped, its last words tell more than this error would.
        let _ = writeln!(
            self.qemu.stdin.as_mut().expect("it was piped"),
            "{megabytes} {MAX_OUTPUT_MB}"
        );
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
            // QEMU's Raspberry Pi does not stop when its kernel does.
            if line.contains("Kernel panic") {
                break;
            }
        }
        refuse!("the emulated system stopped answering\n{}", process::indent(&said); "if {} MB is too little for it, give a larger `--memory`", self.memory_mb);
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        let _ = process::end(&mut self.qemu);
    }
}

fn named<'a>(paths: &'a [PathBuf], start: &str) -> Option<&'a PathBuf> {
    paths
        .iter()
        .find(|path| path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(start)))
}

/// BusyBox, `init.sh` and the modules, archived by that same BusyBox.
fn make_initramfs(tools: Tools, set: &str, kernel: &[PathBuf], disk: &[&str]) -> Result<Vec<u8>> {
    let temp = tools.fetcher.store.temp_dir()?;
    let dir = temp.path();
    files::copy(&tools.unpacked(&[set])?.join("usr/bin/busybox"), &dir.join("busybox"))?;
    files::write_script(&dir.join("init"), include_str!("init.sh"))?;
    let modules = disk.iter().chain(&FILE_SYSTEM);
    for (order, module) in modules.filter_map(|it| named(kernel, &format!("{it}.ko"))).enumerate() {
        files::copy(module, &dir.join(format!("{order:02}.ko")))?;
    }
    let names: String =
        files::walk(dir)?.iter().map(|(path, _)| format!("{}\n", path.display())).collect();
    let emulator = Emulator::new(tools, &[set], None)?.within(|sandbox| working_in(sandbox, dir));
    process::run(
        &mut emulator.command(["/usr/bin/busybox", "cpio", "-o", "-H", "newc"]),
        names.as_bytes(),
    )
}
