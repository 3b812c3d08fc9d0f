//! Runs checks on a real board, against a release that is installed there but not yet active.

use super::ssh::Connection;
use crate::catalog::check::Action;
use crate::check::capture::{End, Finished, capture};
use crate::check::job::{Call, Job, Places, Site};
use crate::fetch::archive::{self, Writer};
use crate::package::{Part, Release};
use anyhow::Result;
use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// What `timeout` ends with when it has stopped its command.
const TIMED_OUT: i32 = 124;
/// How much longer than the board's own limit its answer is waited for.
const GRACE: Duration = Duration::from_secs(30);

pub struct Remote<'a> {
    pub connection: &'a Connection,
    pub release: &'a Release,
    /// The folder that holds each version's.
    pub home: &'a str,
    /// A folder that the user can write to.
    pub scratch: String,
}

/// The folders of the check programs, by a name that tells them apart.
pub fn outputs(jobs: &[Job]) -> BTreeMap<String, PathBuf> {
    let there = jobs.iter().filter(|job| job.output.prefix().exists());
    there.map(|job| (job.output.digest().short(), job.output.prefix())).collect()
}

impl Remote<'_> {
    pub fn folder(&self, part: &Part) -> String {
        format!("{}/{}", self.home, part.manifest.stem())
    }

    /// Copies the check programs, and registers the new drivers where only the checks look.
    pub fn prepare(&self, jobs: &[Job]) -> Result<()> {
        for (name, output) in outputs(jobs) {
            self.send(&output, &format!("{}/{name}", self.scratch))?;
        }
        let vendors = tempfile::tempdir()?;
        for part in &self.release.parts {
            if let Some(driver) = &part.manifest.icd {
                let entry = vendors.path().join(format!("oxcart-{}.icd", part.manifest.part));
                fs_err::write(entry, format!("{}/{driver}\n", self.folder(part)))?;
            }
        }
        self.send(vendors.path(), &format!("{}/vendors", self.scratch))
    }

    fn send(&self, from: &Path, to: &str) -> Result<()> {
        let mut tar = tar::Builder::new(Vec::new());
        tar.mode(tar::HeaderMode::Deterministic);
        tar.follow_symlinks(false);
        tar.append_dir_all(".", from)?;
        let unpack = r#"mkdir -p "$1" && cd "$1" && tar -xomf -"#;
        self.connection.run(&["sh", "-c", unpack, "sh", to], &tar.into_inner()?[..]).map(drop)
    }

    fn fetch(&self, from: &str, to: &Path) -> Result<()> {
        let tar = self
            .connection
            .run(&["sh", "-c", r#"cd "$1" && tar -cf - ."#, "sh", from], io::empty())?;
        let mut writer = Writer::new(to);
        archive::visit(&tar[..], |path, member| writer.add(path, member))?;
        writer.finish()
    }
}

impl Site for Remote<'_> {
    fn places(&self, job: &Job) -> Places {
        let part = self.release.parts.iter().find(|part| part.manifest.part == *job.part());
        Places {
            part: self.folder(part.expect("the checks were validated")),
            output: format!("{}/{}", self.scratch, job.output.digest().short()),
        }
    }

    fn run(&self, job: &Job, call: &Call, work: &Path) -> Result<Finished> {
        let there =
            format!("{}/work/{}", self.scratch, work.file_name().unwrap_or_default().display());
        let shared =
            job.check.steps.get_ref().iter().any(|step| matches!(step.action, Action::Cc(_)));
        if shared {
            self.send(work, &there)?;
        }
        // A check's own status 255 must not pass for a lost connection.
        let script =
            r#"mkdir -p "$1" && cd "$1" && shift && "$@"; s=$?; exit $((s == 255 ? 1 : s))"#;
        let (vendors, limit) =
            (format!("OCL_ICD_VENDORS={}/vendors", self.scratch), call.limit.as_secs().to_string());
        let variables: Vec<_> =
            call.env.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mut words = vec!["sh", "-c", script, "sh", &there, "env", &vendors];
        words.extend(variables.iter().map(String::as_str));
        words.extend(["timeout", "-k5", &limit]);
        words.extend(call.words.iter().map(String::as_str));
        let mut finished = capture(self.connection.command(&words)?, call.limit + GRACE)?;
        if let End::Exited(status) = finished.end {
            self.connection.require_link(status.code())?;
            if status.code() == Some(TIMED_OUT) {
                finished.end = End::TimedOut(call.limit);
            }
        }
        if shared && finished.end.is_success() {
            self.fetch(&there, work)?;
        }
        Ok(finished)
    }
}
