//! Holds each tool's outcomes against the verdicts.

use crate::corpus::Corpus;
use crate::oxcart_side::{self, Imported};
use crate::{judge, rivals};
use anyhow::{Context, Result};
use oxcart::support::{process, progress};
use std::collections::BTreeMap;

const MAX_SILENTLY_WRONG: usize = 2;
const MAX_NEEDLESS_STOPS: usize = 8;

/// By the name of the patch.
pub type Outcomes = BTreeMap<String, String>;

#[derive(Default)]
struct Misses {
    silently_wrong: Vec<String>,
    needless_stops: Vec<String>,
}

impl Misses {
    fn add(&mut self, case: String, outcome: &str, verdict: &str) {
        let list = match (outcome, verdict) {
            ("clean" | "merged", "clean" | "merged") | ("upstream", "upstream") => return,
            ("conflict", "needs-person" | "target-gone") => return,
            ("conflict", _) => &mut self.needless_stops,
            _ => &mut self.silently_wrong,
        };
        list.push(format!("{case}: {outcome}, for {verdict}"));
    }
}

pub fn run(corpus: &Corpus) -> Result<()> {
    let mut tools = ["quilt", "git", "oxcart"].map(|name| (name, Misses::default()));
    for bump in &corpus.bumps {
        progress::status("Scoring", bump.title());
        let mut dry_run = Imported::new(corpus, bump)?.dry_run(corpus.fetcher.store.dir());
        let ours = oxcart_side::outcomes(&process::output(&mut dry_run, b"")?.stdout)?;
        let [quilt, git] = rivals::outcomes(corpus, bump)?;
        for ((tool, misses), outcomes) in tools.iter_mut().zip([quilt, git, ours]) {
            for (patch, verdict) in &bump.verdicts {
                let outcome = outcomes
                    .get(patch)
                    .with_context(|| format!("{tool} did not report {patch}"))?;
                misses.add(format!("{}, {patch}", bump.title()), outcome, verdict);
            }
        }
    }
    let cases: usize = corpus.bumps.iter().map(|bump| bump.verdicts.len()).sum();
    println!("| Of {cases} | Silently wrong | Needless stops |\n|---|---|---|");
    for (tool, misses) in &tools {
        println!("| {tool} | {} | {} |", misses.silently_wrong.len(), misses.needless_stops.len());
    }
    let [.., (_, Misses { silently_wrong, needless_stops })] = tools;
    silently_wrong.iter().chain(&needless_stops).for_each(|miss| println!("  {miss}"));
    judge(
        &format!("at most {MAX_SILENTLY_WRONG} silently wrong"),
        silently_wrong.len() <= MAX_SILENTLY_WRONG,
    );
    judge(
        &format!("at most {MAX_NEEDLESS_STOPS} needless stops"),
        needless_stops.len() <= MAX_NEEDLESS_STOPS,
    );
    Ok(())
}
