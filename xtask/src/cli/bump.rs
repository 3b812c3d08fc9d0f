//! `bump`

use super::{Context, table};
use crate::catalog::Version;
use crate::patch::bump::{Answer, Bumper, Outcome, PatchReport, Problem, Report};
use crate::support::error::{Status, hinted};
use crate::support::process::indent;
use anyhow::{Result, anyhow};

/// `--json` has all of a patch's conflicts.
const SHOWN_CONFLICTS: usize = 6;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("answer")
    .args(["resume", "fix", "skip", "abort"])
    .conflicts_with_all(["version", "source", "dry_run"]))]
pub struct Args {
    /// The recipe; after a stop, needed only if several bumps are under way
    #[arg(required_unless_present = "answer")]
    recipe: Option<String>,
    /// The version to move to, newer or older
    #[arg(required_unless_present = "answer")]
    version: Option<Version>,
    /// The new version's archive [default: from Debian, or from the recipe's URL template]
    #[arg(long, value_name = "ARCHIVE")]
    source: Option<String>,
    /// Report every patch's fate, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Take the patch as the work tree has it now, and go on
    #[arg(long = "continue")]
    resume: bool,
    /// Take the fix that was offered, and go on
    #[arg(long)]
    fix: bool,
    /// Leave the patch out, and go on
    #[arg(long)]
    skip: bool,
    /// Give up, and leave all as it was before the bump
    #[arg(long)]
    abort: bool,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    let bumper = Bumper { fetcher: context.fetcher()?, catalog: &context.catalog()? };
    let recipe = args.recipe.as_deref();
    let report = match recipe.zip(args.version) {
        Some((recipe, version)) if args.dry_run => {
            bumper.dry_run(recipe, version, args.source.as_deref())?
        }
        Some((recipe, version)) => bumper.start(recipe, version, args.source.as_deref())?,
        None if args.abort => {
            let recipe = bumper.abort(recipe)?;
            let line = format!("{recipe}: the bump is undone");
            return context.print(&serde_json::json!({ "aborted": recipe }), [line]);
        }
        None if args.fix => bumper.resume(recipe, Answer::Fix)?,
        None if args.skip => bumper.resume(recipe, Answer::Skip)?,
        None => bumper.resume(recipe, Answer::Resolved)?,
    };
    context.print(&report, lines(&report))?;
    let open: Vec<_> = report.patches.iter().filter(|patch| !patch.conflicts.is_empty()).collect();
    let Some(first) = open.first() else { return Ok(()) };
    let (error, hint) = match &report.stop {
        None => (
            anyhow!("{} of {} patches would need a person", open.len(), report.patches.len()),
            "nothing was changed; run it without --dry-run to resolve them".to_owned(),
        ),
        Some(stop) => {
            let tree = stop.tree.strip_prefix(std::env::current_dir()?).unwrap_or(&stop.tree);
            let fix = if first.fixable { "--fix takes the fix above, " } else { "" };
            (
                anyhow!("{} needs a person", stop.patch),
                format!(
                    "resolve it in {}, then run `oxcart bump --continue`; {fix}--skip drops the patch, --abort gives up",
                    tree.display()
                ),
            )
        }
    };
    Err(hinted(Status::Conflict, error, hint))
}

fn lines(report: &Report) -> Vec<String> {
    let stop = report.patches.iter().position(|patch| !patch.conflicts.is_empty());
    let shown = stop.filter(|_| report.stop.is_some()).map_or(report.patches.len(), |at| at + 1);
    let (patches, waiting) = report.patches.split_at(shown);
    let mut lines = vec![format!("{} {} -> {}", report.recipe, report.from, report.to)];
    let pin = &report.pin;
    lines.push(format!("  pin: {}, {} bytes, sha256 {}", pin.file, pin.size, pin.sha256));
    lines.extend(report.origin.iter().map(|origin| format!("  from: {origin}")));
    lines.extend(table(patches.iter().map(row)));
    if !waiting.is_empty() {
        let open = waiting.iter().filter(|patch| !patch.conflicts.is_empty()).count();
        lines.push(format!("  … {} more to come, {open} of them in conflict", waiting.len()));
    }
    for patch in patches.iter().filter(|patch| !patch.conflicts.is_empty()) {
        lines.push(format!("\n{}", patch.name));
        lines.extend(patch.conflicts.iter().take(SHOWN_CONFLICTS).flat_map(explain));
        let unseen = patch.conflicts.iter().skip(SHOWN_CONFLICTS);
        lines.extend(unseen.map(|problem| format!("  {}: {}", problem.place, problem.cause)));
    }
    if report.stop.is_none() {
        for change in &report.licenses {
            lines.push(format!(
                "\nthe licence file {} changed:\n{}",
                change.file,
                indent(&change.diff)
            ));
        }
    }
    lines.extend(report.notes.iter().map(|note| format!("note: {note}")));
    lines
}

fn row(patch: &PatchReport) -> [String; 3] {
    let outcome = format!("  {:?}", patch.outcome).to_lowercase();
    let usual = patch.outcome == Outcome::Clean && patch.reason == crate::patch::bump::EXACT;
    [outcome, patch.name.to_string(), if usual { String::new() } else { patch.reason.clone() }]
}

fn explain(problem: &Problem) -> Vec<String> {
    let mut lines = vec![format!("  {}: {}", problem.place, problem.cause)];
    let moved_to = Vec::from_iter(problem.moved_to.clone());
    let parts = [
        ("patch", &problem.patch),
        ("upstream", &problem.upstream),
        ("moved to", &moved_to),
        ("fix", &problem.fix),
    ];
    for (title, part) in parts {
        let titles = std::iter::once(title).chain(std::iter::repeat(""));
        lines.extend(titles.zip(part).map(|(title, line)| format!("    {title:8} | {line}")));
    }
    lines
}
