//! distcc's daemon, for `oxcart worker`.

use super::workers::{RECEIVE, SETS, receiver};
use crate::build::sandbox::Sandbox;
use crate::build::{host, memory};
use crate::catalog::Catalog;
use crate::fetch::{Fetcher, root, stand_in};
use crate::refuse;
use crate::support::{files, process, progress};
use anyhow::Result;
use std::net::SocketAddr;
use std::process::Stdio;

/// Runs distccd until it fails or oxcart is stopped. `allowed` are addresses or networks.
pub fn serve(
    fetcher: &Fetcher,
    catalog: &Catalog,
    listen: SocketAddr,
    mut allowed: Vec<String>,
    jobs: Option<usize>,
) -> Result<()> {
    if allowed.is_empty() {
        if !listen.ip().is_loopback() {
            refuse!("whoever reaches {listen} could run code in the worker's sandbox"; "name the machines that you trust, as in `--allow 192.168.1.0/24`");
        }
        allowed.push(if listen.is_ipv4() { "127.0.0.0/8" } else { "::1" }.to_owned());
    }
    host::require(&[host::machine()])?;
    stand_in::provide(fetcher, catalog, &["bwrap"])?;
    host::require(&[host::sandbox()])?;
    let job_mb = catalog.recipes.values().filter_map(|recipe| recipe.build.job_memory_mb).max();
    let jobs = jobs.unwrap_or_else(|| memory::jobs_that_fit(job_mb.unwrap_or(0)));
    let name = if listen.ip().is_unspecified() {
        format!("HOST:{}", listen.port())
    } else {
        listen.to_string()
    };
    progress::status("Serving", format!("until stopped; build with OXCART_WORKERS={name}/{jobs}"));

    let (root, scratch) = (catalog.toolchain()?.root(&SETS)?, fetcher.store.temp_dir()?);
    let (programs, temp) = (scratch.path().join("programs"), scratch.path().join("tmp"));
    files::write_script(&programs.join(receiver(&root)), RECEIVE)?;
    fs_err::create_dir_all(temp.join("headers"))?;
    let sandbox = Sandbox::new(&root::assemble(fetcher, &root)?.files)
        .with(["--share-net"])
        .read_only(&programs, "/oxcart/programs")
        .writable(&temp, "/tmp")
        .env("DISTCCD_PATH", "/oxcart/programs:/usr/bin");
    let mut command = sandbox.command([
        "distccd",
        "--daemon",
        "--no-detach",
        "--log-stderr",
        "--log-level=notice",
    ]);
    command.arg(format!("--listen={}", listen.ip())).arg(format!("--port={}", listen.port()));
    command.arg(format!("--jobs={jobs}"));
    command.args(allowed.iter().map(|network| format!("--allow={network}")));
    let status = process::spawn(command.stdin(Stdio::null()))?.wait()?;
    if !status.success() {
        refuse!("distccd failed ({status})"; "its own message is above; check --allow, and that {listen} is this machine's and is free");
    }
    Ok(())
}
