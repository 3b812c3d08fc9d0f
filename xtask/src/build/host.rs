//! What a build needs of the machine, and how to get whatever is missing.

use super::forecast::Forecast;
use super::memory;
use super::tree::TREES;
use crate::catalog::Pin;
use crate::fetch::{Fetcher, apt};
use crate::refuse;
use crate::support::error::describe;
use crate::support::{parallel, process};
use anyhow::Result;
use indicatif::HumanBytes;
use std::collections::BTreeMap;
use std::path::Path;

/// A download's size, together with what it unpacks to, as a multiple of the download.
const UNPACKED_RATIO: u64 = 6;

#[derive(serde::Serialize)]
pub struct Finding {
    pub subject: &'static str,
    pub detail: String,
    /// What to do, if this stops a build.
    pub remedy: Option<String>,
}

fn fine(subject: &'static str, detail: impl Into<String>) -> Finding {
    Finding { subject, detail: detail.into(), remedy: None }
}

fn lacking(subject: &'static str, detail: impl Into<String>, remedy: impl Into<String>) -> Finding {
    Finding { subject, detail: detail.into(), remedy: Some(remedy.into()) }
}

/// Fails with every finding that stops a build.
pub fn require(findings: &[Finding]) -> Result<()> {
    let problems = findings
        .iter()
        .filter_map(|finding| Some((finding.detail.as_str(), finding.remedy.as_deref()?)));
    let (details, remedies): (Vec<_>, Vec<_>) = problems.unzip();
    if !details.is_empty() {
        refuse!("this machine cannot build yet: {}", details.join("; "); "{}", remedies.join("; "));
    }
    Ok(())
}

pub fn machine() -> Finding {
    let system = rustix::system::uname();
    match system.machine().to_string_lossy().as_ref() {
        "x86_64" => fine("machine", format!("x86-64, {} cores", parallel::cores())),
        other => lacking(
            "machine",
            format!("it is {other}, and the locked toolchain is for x86-64"),
            "build on an x86-64 Linux machine",
        ),
    }
}

/// `fetch_error` says why the store has no stand-in, if one was wanted.
pub fn program(name: &'static str, package: &str, fetch_error: Option<&anyhow::Error>) -> Finding {
    let path = process::locate(name);
    if path.is_absolute() {
        return fine(name, path.display().to_string());
    }
    let why = fetch_error
        .map(|error| format!(" and cannot be fetched ({})", describe(error)))
        .unwrap_or_default();
    lacking(
        name,
        format!("{package} is not installed{why}"),
        format!("install it: `sudo apt-get install {package}`"),
    )
}

/// Whether bubblewrap may make the namespaces and mounts that a build uses.
pub fn sandbox() -> Finding {
    let mut probe = process::command(process::locate("bwrap"));
    probe.args(["--unshare-all", "--unshare-user", "--new-session", "--ro-bind", "/", "/"]);
    probe.args(["--proc", "/proc", "--dev", "/dev", "/bin/sh", "-c", ":"]);
    let Err(error) = process::run(&mut probe, b"") else {
        return fine("sandbox", "user namespaces work");
    };
    let remedy = namespace_remedy(|name| std::fs::read_to_string(format!("/proc/sys/{name}")).ok());
    let said = error.to_string().lines().last().unwrap_or_default().trim().to_owned();
    lacking("sandbox", format!("bubblewrap cannot use user namespaces ({said})"), remedy)
}

/// How to be allowed user namespaces, by the kernel's settings.
fn namespace_remedy(setting: impl Fn(&str) -> Option<String>) -> &'static str {
    let is = |name, value| setting(name).is_some_and(|text| text.trim() == value);
    if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
        "AppArmor forbids them: `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, or give bwrap a profile that allows `userns`"
    } else if is("kernel/unprivileged_userns_clone", "0") {
        "turn them on: `sudo sysctl kernel.unprivileged_userns_clone=1`"
    } else if is("user/max_user_namespaces", "0") {
        "turn them on: `sudo sysctl user.max_user_namespaces=10000`"
    } else {
        "in a container, start it with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`"
    }
}

/// Whether the store has room for the `downloads` that it lacks and the trees that will be made.
pub fn disk(fetcher: &Fetcher, forecasts: &[Forecast], downloads: &[&Pin]) -> Finding {
    let dir = fetcher.store.dir();
    let sizes: BTreeMap<_, _> = downloads
        .iter()
        .filter(|pin| !fetcher.has(pin))
        .map(|pin| (pin.sha256, pin.size))
        .collect();
    let new_tree = |forecast: &&Forecast| {
        !forecast.is_fresh() && !dir.join(TREES).join(forecast.step.tree_name()).exists()
    };
    let trees = forecasts
        .iter()
        .filter(new_tree)
        .map(|forecast| forecast.step.disk_mb().saturating_mul(1 << 20));
    let needed = trees
        .chain(sizes.values().map(|size| size.saturating_mul(UNPACKED_RATIO)))
        .fold(0, u64::saturating_add);
    let free = rustix::fs::statvfs(dir).map_or(u64::MAX, |disk| disk.f_bavail * disk.f_frsize);
    let detail = format!(
        "{} has {} free, and the build needs about {}",
        dir.display(),
        HumanBytes(free),
        HumanBytes(needed)
    );
    match free >= needed {
        true => fine("disk", detail),
        false => lacking(
            "disk",
            detail,
            "free some space (see `oxcart clean`), or set OXCART_CACHE to a folder on a larger disk",
        ),
    }
}

pub fn memory(forecasts: &[Forecast]) -> Finding {
    let job_mb = forecasts.iter().map(|forecast| forecast.step.job_memory_mb()).max().unwrap_or(0);
    let available = memory::available_mb(Path::new("/"))
        .map_or("an unknown amount".to_owned(), |mb| format!("{mb} MB"));
    fine(
        "memory",
        format!(
            "{available} available: {} jobs of up to {job_mb} MB",
            memory::jobs_that_fit(job_mb)
        ),
    )
}

pub fn downloads(fetcher: &Fetcher) -> Finding {
    let detail = match (fetcher.debian_mirror().is_some(), apt::is_installed()) {
        (true, true) => "from the Debian mirror, through apt",
        (true, false) => "from the Debian mirror, over HTTP",
        (false, _) => {
            "from Debian's snapshot service, which is slow; set OXCART_DEBIAN_MIRROR to a mirror near you"
        }
    };
    fine("downloads", detail)
}

#[test]
fn each_bar_to_user_namespaces_has_its_remedy() {
    for (name, value, remedy) in [
        ("kernel/apparmor_restrict_unprivileged_userns", "1\n", "AppArmor forbids"),
        ("kernel/apparmor_restrict_unprivileged_userns", "0\n", "in a container"),
        ("kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"),
        ("user/max_user_namespaces", "0\n", "max_user_namespaces=10000"),
    ] {
        let said = namespace_remedy(|asked| (asked == name).then(|| value.to_owned()));
        assert!(said.contains(remedy), "{name}: {said}");
    }
}
