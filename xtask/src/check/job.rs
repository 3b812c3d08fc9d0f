//! One run of one check, wherever the board is.

use super::capture::{Finished, capture};
use super::tools::{OUTPUT, Tools};
use crate::build::{Built, Output};
use crate::catalog::check::{Action, Check, Each, Word};
use crate::catalog::{Name, Recipe};
use crate::package::{Part, Release};
use crate::plan::Plan;
use crate::plan::configure::shell_words;
use crate::support::digest::Digest;
use crate::support::{files, process};
use anyhow::Result;
use globset::GlobBuilder;
use std::path::Path;
use std::time::Duration;

/// How many of a failed step's last lines are shown.
const TAIL: usize = 30;

/// Where the commands for the board run: under emulation, or on a real one.
pub trait Site: Sync {
    fn places(&self, job: &Job) -> Places;

    /// The most memory that the site has, if that may be less than the board's file says.
    fn memory_mb(&self) -> u64 {
        u64::MAX
    }

    /// Runs a command in a folder with the files of `work`, and leaves its own files in `work`.
    fn run(&self, job: &Job, call: &Call, work: &Path) -> Result<Finished>;
}

/// Folders, as a site's commands see them.
pub struct Places {
    /// The installed part.
    pub part: String,
    /// The files of [`Job::output`].
    pub output: String,
}

/// A command for the board.
#[derive(Clone)]
pub struct Call {
    pub words: Vec<String>,
    /// Its whole environment.
    pub env: Vec<(String, String)>,
    /// Another CPU than the board's. No job that [`Job::suits_a_real_board`] has one.
    pub cpu: Option<Name>,
    pub limit: Duration,
}

/// How a job ended.
pub enum Verdict {
    Pass,
    Skip,
    /// With what went wrong.
    Fail(String),
}

#[derive(Clone)]
pub struct Job<'a> {
    pub name: String,
    pub check: &'a Check,
    /// What the check's recipe built.
    pub output: &'a Output,
    /// The file that this run is for, as a sandbox sees it.
    each: String,
    /// What was found in that file.
    found: String,
}

/// The checks of `suite`, or those of no suite, each with its recipe.
pub fn checks<'a>(
    plan: &'a Plan,
    suite: Option<&Name>,
) -> impl Iterator<Item = (&'a Recipe, &'a Check)> {
    let all = plan.steps.iter().flat_map(|step| step.build.check.iter().map(|c| (&step.recipe, c)));
    all.filter(move |(_, check)| check.suite.as_ref() == suite)
}

/// The jobs of `suite`, or those that every release must pass.
pub fn jobs<'a>(tools: Tools<'a>, built: &'a Built, suite: Option<&Name>) -> Result<Vec<Job<'a>>> {
    let mut jobs = Vec::new();
    for (recipe, check) in checks(tools.plan, suite) {
        let output = &built.outputs[&recipe.name];
        let (name, [each, found]) = (check.name.to_string(), Default::default());
        let job = Job { name, check, output, each, found };
        let Some(each) = &check.each else {
            jobs.push(job);
            continue;
        };
        let matching = job.for_each(tools, each)?;
        if matching.is_empty() {
            let hint = "give a pattern below `{output}`, or an absolute one in the check's root";
            return Err(recipe.document.error_in(
                each.files.span(),
                "no file matches",
                hint.into(),
            ));
        }
        jobs.extend(matching);
    }
    Ok(jobs)
}

impl Job<'_> {
    pub fn part(&self) -> &Name {
        self.check.part.get_ref()
    }

    /// The parts of `release` that are installed for it.
    pub fn parts<'r>(&self, release: &'r Release) -> Vec<&'r Part> {
        let is_named =
            |part: &&Part| self.check.parts().any(|it| *it.get_ref() == part.manifest.part);
        release.parts.iter().filter(is_named).collect()
    }

    /// The digests of those parts.
    pub fn tarballs(&self, release: &Release) -> Vec<Digest> {
        self.parts(release).iter().map(|part| part.sha256).collect()
    }

    /// Whether it runs none but the release's and its recipe's programs, on the board's own CPU.
    pub fn suits_a_real_board(&self) -> bool {
        let is_debians = |action: &Action| matches!(action, Action::Board { words, .. } if words[0].expand(str::to_owned).starts_with('/'));
        !self.needs_another_cpu() && !self.actions().any(is_debians)
    }

    pub fn needs_another_cpu(&self) -> bool {
        self.actions().any(|action| matches!(action, Action::Board { cpu: Some(_), .. }))
    }

    fn actions(&self) -> impl Iterator<Item = &Action> {
        self.check.steps.get_ref().iter().map(|step| &step.action)
    }

    /// A job for each file that matches, named by what follows the pattern's plain folders.
    fn for_each(&self, tools: Tools, each: &Each) -> Result<Vec<Self>> {
        let pattern = each.files.get_ref().expand(|_| OUTPUT.to_owned());
        let plain = pattern.split(['*', '?', '[', '{']).next().unwrap_or_default();
        let (folder, rest) = pattern.split_at(plain.rfind('/').map_or(0, |slash| slash + 1));
        let on_host = match folder.strip_prefix(OUTPUT) {
            Some(below) => self.output.prefix().join(below.trim_start_matches('/')),
            None => tools.unpacked(&self.check.sets())?.join(folder.trim_start_matches('/')),
        };
        let glob = GlobBuilder::new(rest).literal_separator(true).build()?.compile_matcher();
        let all = if on_host.is_dir() { files::walk(&on_host)? } else { Vec::new() };
        let mut jobs = Vec::new();
        for (path, _) in all.iter().filter(|(path, _)| glob.is_match(path)) {
            if let Some(found) = search(each, &on_host.join(path))? {
                let name = format!("{}/{}", self.name, path.display());
                let each = format!("{folder}{}", path.display());
                jobs.push(Self { name, each, found, ..self.clone() });
            }
        }
        Ok(jobs)
    }

    /// Runs the steps, up to the first that fails or skips.
    pub fn perform(&self, tools: Tools, site: &dyn Site) -> Result<Verdict> {
        let work = tools.fetcher.store.temp_dir()?;
        let limit = Duration::from_secs(self.check.seconds.into());
        let places = site.places(self);
        let expand = |word: &Word, output: &str| {
            word.expand(|name| match name {
                "part" => places.part.clone(),
                "output" => output.to_owned(),
                "memory-mb" => tools.plan.board.facts.memory_mb.min(site.memory_mb()).to_string(),
                "each" => self.each.replacen(OUTPUT, output, 1),
                "found" => self.found.clone(),
                _ => unreachable!("the catalog admits no other placeholder"),
            })
        };
        for step in self.check.steps.get_ref() {
            let (shown, Finished { end, output }) = match &step.action {
                Action::Board { words, env, cpu } => {
                    let expand = |word| expand(word, &places.output);
                    let env = env.iter().map(|(name, value)| (name.to_string(), expand(value)));
                    let words = words.iter().map(expand).collect();
                    let call = Call { words, env: env.collect(), cpu: cpu.clone(), limit };
                    (shell_words(&call.words), site.run(self, &call, work.path())?)
                }
                Action::Cc(words) => {
                    let words: Vec<_> = words.iter().map(|word| expand(word, OUTPUT)).collect();
                    let command = tools.cc(&words, &self.output.prefix(), work.path())?;
                    (format!("cc {}", shell_words(&words)), capture(command, limit)?)
                }
            };
            let skips = step.skips.as_ref().is_some_and(|pattern| pattern.0.is_match(&output));
            let fault = match step.prints.iter().find(|pattern| !pattern.0.is_match(&output)) {
                _ if !end.is_success() => end.to_string(),
                _ if skips => return Ok(Verdict::Skip),
                Some(pattern) => format!("printed nothing that matches `{}`", pattern.0),
                None => continue,
            };
            let lines: Vec<_> = output.lines().collect();
            let tail = process::indent(&lines[lines.len().saturating_sub(TAIL)..].join("\n"));
            return Ok(Verdict::Fail(format!("`{shown}` {fault}\n{tail}").trim_end().to_owned()));
        }
        Ok(Verdict::Pass)
    }
}

/// The file's `{found}`, unless its text rules it out.
fn search(each: &Each, file: &Path) -> Result<Option<String>> {
    let bytes = fs_err::read(file)?;
    let text = String::from_utf8_lossy(&bytes);
    if each.lacking.as_ref().is_some_and(|pattern| pattern.0.is_match(&text)) {
        return Ok(None);
    }
    let Some(pattern) = &each.containing else { return Ok(Some(String::new())) };
    let first_group =
        |groups: regex::Captures| groups.get(1).map_or("", |it| it.as_str()).to_owned();
    Ok(pattern.0.captures(&text).map(first_group))
}
