//! Our stack beside Debian's on an emulated board: sizes, the wait for a first result, and kernels
//! that nothing was tuned to. docs/benchmarks/board.md has the method and the figures.

mod clients;
mod driver;
mod memory;
#[path = "../verdict.rs"]
mod verdict;

use anyhow::{Result, ensure};
use clap::Parser;
use driver::{Driver, Figures, Kind};
use oxcart::build::Output;
use oxcart::catalog::Catalog;
use oxcart::catalog::board::QemuMachine;
use oxcart::check::install::Installation;
use oxcart::check::job::{self, Job};
use oxcart::check::system::{Hardware, System};
use oxcart::check::tools::Tools;
use oxcart::fetch::{self, Fetcher};
use oxcart::package::Part;
use oxcart::pipeline::Pipeline;
use oxcart::plan::{Options, Plan};
use oxcart::store::{self, Store};
use oxcart::support::files;
use regex::bytes::Regex;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// The sets that Debian's packages are added to. Ours runs on the same C library.
const BOARD: &str = "debian-board";
/// The families of clpeak's kernels that run, each at these vector widths.
const CLPEAK: [&str; 4] = ["compute_sp", "compute_hp", "compute_integer", "global_bandwidth"];
const WIDTHS: [u32; 2] = [1, 4];
const MOST_ISPC_MB: f64 = 50.0;
/// The kinds of kernel that `timed scale` builds at one and at ten times their size.
const SHAPES: [&str; 6] = ["table", "private", "global", "arithmetic", "branches", "switch"];
/// How much longer ten times the kernel may take to build.
const MOST_GROWTH: f64 = 15.0;

#[derive(Parser)]
struct Args {
    #[arg(long, default_value = "rpi3")]
    board: String,
    /// Each figure is the median of this many runs
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Measure only these
    #[arg(long, value_delimiter = ',', default_value = "size,first,clpeak,tracer,scaling")]
    only: Vec<Topic>,
    /// What ours is measured beside
    #[arg(long, value_delimiter = ',', default_value = "debian,backport", num_args = 0..)]
    beside: Vec<Kind>,
    /// Count instructions on a booted system, in place of timing user-mode emulation
    #[arg(long)]
    system: bool,
    #[arg(long, env = "OXCART_CACHE")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    downloads: fetch::Settings,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Topic {
    Size,
    First,
    Clpeak,
    Tracer,
    Scaling,
    Memory,
    Clients,
}

enum Target {
    /// The least ratio to Debian 13's figure that will do.
    Ratio(f64),
    /// The most that our own figure may be, and its unit.
    AtMost(f64, &'static str),
}

/// What the build gave.
struct Ours<'a> {
    programs: &'a Output,
    installation: Installation,
}

struct Bench<'a> {
    tools: Tools<'a>,
    ours: Ours<'a>,
    /// Ours comes first.
    kinds: Vec<Kind>,
    /// One of each kind, once a topic has needed them.
    drivers: OnceCell<Vec<Driver<'a>>>,
    runs: u8,
    system: bool,
}

fn main() -> Result<ExitCode> {
    let args = Args::parse();
    ensure!(args.system || !args.beside.contains(&Kind::Pocl), "PoCL needs --system");
    let store = Store::open(&args.cache.map_or_else(store::default_dir, Ok)?)?;
    let fetcher = Fetcher::new(store, args.downloads);
    let catalog = Catalog::load(Path::new(env!("CARGO_MANIFEST_DIR")))?;
    let suite =
        args.only.contains(&Topic::Clients).then(|| clients::SUITE.parse().expect("a name"));
    let options = Options { suite, ..Options::default() };
    let plan = Plan::new(&catalog, catalog.board(&args.board)?, &options)?;
    let pipeline = Pipeline { fetcher: &fetcher, catalog, plan, settings: Default::default() };
    let built = pipeline.build()?;
    let release = pipeline.package(&built)?;
    let part = |name: &str| {
        release.parts.iter().find(|part| part.manifest.part.as_str() == name).expect("a part")
    };

    let tools = pipeline.tools();
    let installation = Installation::new(tools, &[part("opencl")])?;
    let ours = Ours { programs: &built.outputs["checks"], installation };
    let kinds = [&[Kind::Ours], &args.beside[..]].concat();
    let drivers = OnceCell::new();
    let bench = Bench { tools, ours, kinds, drivers, runs: args.runs, system: args.system };
    let others: String =
        args.beside.iter().map(|it| format!(" {} | Ratio |", it.title())).collect();
    println!("{} for {}, under emulation\n", release.version, release.board);
    println!("| | Ours |{others} Target |\n|{}", "---|".repeat(args.beside.len() * 2 + 3));
    args.only.iter().try_for_each(|topic| match topic {
        Topic::Size => bench.sizes(part("opencl"), part("ispc")),
        Topic::First => bench.first_result(),
        Topic::Clpeak => bench.clpeak(),
        Topic::Tracer => bench.tracer(),
        Topic::Scaling => bench.scaling(),
        Topic::Memory => bench.least_memory(&job::jobs(tools, &built, None)?),
        Topic::Clients => bench.clients(&job::jobs(tools, &built, options.suite.as_ref())?),
    })?;
    Ok(verdict::exit_code())
}

fn megabytes(dir: &Path) -> Result<f64> {
    Ok(files::walk(dir)?.iter().map(|(_, metadata)| metadata.len()).sum::<u64>() as f64 / 1e6)
}

impl<'a> Bench<'a> {
    /// Prints a figure for each kind that has one. Less is better.
    fn row(&self, what: &str, figures: &[Option<f64>], target: Option<Target>) {
        let what = match what.strip_suffix(", s") {
            Some(what) if self.system => format!("{what}, billions of instructions"),
            _ => what.to_owned(),
        };
        let shown = |figure: f64| format!("{figure:.*}", if figure < 30.0 { 2 } else { 0 });
        let ours = figures[0].expect("ours has every figure");
        let cell = |figure: &Option<f64>| {
            figure.map_or(" | |".into(), |it| format!(" {} | {:.2}x |", shown(it), it / ours))
        };
        let debians = self.kinds.iter().position(|&kind| kind == Kind::Debian);
        let verdict = match (target, debians.and_then(|at| figures[at])) {
            (Some(Target::AtMost(most, unit)), _) => {
                format!("{most} {unit}, {}", verdict::of(ours <= most))
            }
            (Some(Target::Ratio(least)), Some(theirs)) => {
                format!("{least}x, {}", verdict::of(theirs / ours >= least))
            }
            _ => String::new(),
        };
        let cells: String = figures[1..].iter().map(cell).collect();
        println!("| {what} | {} |{cells} {verdict} |", shown(ours));
    }

    fn each<T>(&self, work: impl Fn(Kind) -> Result<T>) -> Result<Vec<T>> {
        self.kinds.iter().map(|&kind| work(kind)).collect()
    }

    fn drivers(&self) -> Result<&[Driver<'a>]> {
        if let Some(drivers) = self.drivers.get() {
            return Ok(drivers);
        }
        let counting = Hardware { machine: QemuMachine::Virt, memory_mb: 2048, counting: true };
        let hardware = self.system.then_some(counting);
        let drivers = self.each(|kind| Driver::new(self.tools, kind, &self.ours, hardware))?;
        Ok(self.drivers.get_or_init(|| drivers))
    }

    fn sizes(&self, opencl: &Part, ispc: &Part) -> Result<()> {
        let size = |sets: &[&str]| megabytes(&self.tools.unpacked(sets)?);
        let (board, ours) = (size(&[BOARD])?, megabytes(&opencl.files)?);
        let used = self.each(|kind| match kind {
            Kind::Ours => Ok(Some(ours)),
            Kind::Pocl => Ok(None),
            _ => kind.megabytes_used(self.tools).map(Some),
        })?;
        self.row("Driver, its libraries and libclc, MB", &used, Some(Target::Ratio(4.5)));
        let added = self.each(|kind| match kind {
            Kind::Ours => Ok(Some(ours)),
            Kind::Pocl => Ok(None),
            _ => Ok(Some(size(kind.sets())? - board)),
        })?;
        self.row("All that installing it adds, MB", &added, None);
        let compilers = self.each(|kind| match kind {
            Kind::Ours => megabytes(&ispc.files).map(Some),
            Kind::Debian => Ok(Some(size(&[BOARD, "debian-ispc"])? - board)),
            _ => Ok(None),
        })?;
        self.row(
            "ispc and its libraries, MB",
            &compilers,
            Some(Target::AtMost(MOST_ISPC_MB, "MB")),
        );
        Ok(())
    }

    fn least_memory(&self, jobs: &[Job]) -> Result<()> {
        let named = |name| jobs.iter().find(|job| job.name == name).expect("a check").clone();
        let jobs = memory::CHECKS.map(named);
        let least =
            self.each(|kind| memory::least(self.tools, kind, &self.ours, &jobs).map(Some))?;
        self.row("Least memory of a booted system, MB", &least, None);
        Ok(())
    }

    /// Each driver's medians of a run in an empty folder.
    fn measure(
        &self,
        run: impl Fn(&Driver, &Path) -> Result<Figures>,
    ) -> Result<impl Fn(&str) -> Vec<Option<f64>>> {
        let (drivers, store) = (self.drivers()?, &self.tools.fetcher.store);
        self.medians(move |index| run(&drivers[index], store.temp_dir()?.path()))
    }

    /// The medians of each kind, which `run` is given by its index. The kinds take turns, so that a
    /// busy spell slows them all.
    fn medians(
        &self,
        run: impl Fn(usize) -> Result<Figures>,
    ) -> Result<impl Fn(&str) -> Vec<Option<f64>>> {
        let mut all = vec![Vec::new(); self.kinds.len()];
        for _ in 0..self.runs {
            for (index, runs) in all.iter_mut().enumerate() {
                runs.push(run(index)?);
            }
        }
        Ok(move |name: &str| {
            Vec::from_iter(all.iter().map(|runs| {
                let mut values: Vec<_> = runs.iter().map(|figures| figures[name]).collect();
                values.sort_by(f64::total_cmp);
                values.get(values.len() / 2).copied()
            }))
        })
    }

    fn first_result(&self) -> Result<()> {
        let median = self.measure(|driver, work| {
            let mut figures = driver.time(work, &["first"])?;
            let warm = driver.time(work, &["first"])?;
            figures.extend(warm.into_iter().map(|(name, value)| (format!("warm {name}"), value)));
            Ok(figures)
        })?;
        self.row("First result, empty cache, s", &median("seconds"), Some(Target::Ratio(3.0)));
        self.row("First result, warm cache, s", &median("warm seconds"), Some(Target::Ratio(2.5)));
        self.row("Peak RSS, empty cache, MB", &median("megabytes"), Some(Target::Ratio(2.0)));
        self.row("Peak RSS, warm cache, MB", &median("warm megabytes"), None);
        Ok(())
    }

    /// clpeak itself would run for hours under emulation, so its kernels are taken from its strings.
    fn clpeak(&self) -> Result<()> {
        let program = fs_err::read(self.tools.unpacked(&[BOARD])?.join("usr/bin/clpeak"))?;
        let wanted = Regex::new(&format!("__kernel void ({})_v", CLPEAK.join("|")))?;
        let sources: Vec<_> =
            program.split(|&byte| byte == 0).filter(|text| wanted.is_match(text)).collect();
        let mut words = vec!["peak".to_owned(), "clpeak.cl".to_owned()];
        // PoCL has no half floats on this CPU.
        let is_offered = |it: &&str| *it != "compute_hp" || !self.kinds.contains(&Kind::Pocl);
        for family in CLPEAK.into_iter().filter(is_offered) {
            let suffix = if family == "global_bandwidth" { "_local_offset" } else { "" };
            words.extend(WIDTHS.map(|width| format!("{family}_v{width}{suffix}")));
        }
        let median = self.measure(|driver, work| {
            fs_err::write(work.join("clpeak.cl"), sources.join(&b'\n'))?;
            driver.time(work, &words.iter().map(String::as_str).collect::<Vec<_>>())
        })?;
        self.row("clpeak's kernels: build, s", &median("build"), Some(Target::Ratio(1.0)));
        self.row("clpeak's kernels: run, s", &median("run"), Some(Target::Ratio(1.0)));
        Ok(())
    }

    fn scaling(&self) -> Result<()> {
        let median = self.measure(|driver, work| driver.time(work, &["scale"]))?;
        for shape in SHAPES {
            let [small, large] = [1, 10].map(|times| {
                let seconds = median(&format!("{shape}-{times}"));
                let what = format!("Build of `{shape}` at {times}x, s");
                self.row(&what, &seconds, Some(Target::Ratio(1.0)));
                seconds
            });
            let growth = small.iter().zip(large).map(|(&small, large)| Some(large? / small?));
            let target = Target::AtMost(MOST_GROWTH, "times");
            self.row(&format!("`{shape}`: 10x over 1x"), &Vec::from_iter(growth), Some(target));
        }
        Ok(())
    }

    fn tracer(&self) -> Result<()> {
        ensure!(
            !self.kinds.contains(&Kind::Pocl),
            "the path tracer needs half floats, which PoCL lacks"
        );
        let source = format!("{}/share/tracer.cl", System::place(self.ours.programs));
        let median = self.measure(|driver, work| driver.time(work, &["trace", &source]))?;
        self.row("Path tracer: build, s", &median("build"), Some(Target::Ratio(1.0)));
        self.row("Path tracer: run, s", &median("run"), Some(Target::Ratio(1.0)));
        let all = Vec::from_iter(median("brightness").into_iter().flatten());
        ensure!(
            all.iter().all(|it| (all[0] / it - 1.0).abs() < 0.01),
            "the pictures differ: {all:?}"
        );
        Ok(())
    }
}
