//! Our stack beside Debian's on an emulated board: sizes, the wait for a first result, and kernels
//! that nothing was tuned to. docs/benchmarks/board.md has the method and the figures.

mod driver;

use anyhow::{Result, ensure};
use clap::Parser;
use driver::{Driver, Figures};
use oxcart::catalog::Catalog;
use oxcart::check::install::Installation;
use oxcart::check::tools::Tools;
use oxcart::fetch::{self, Fetcher};
use oxcart::package::Part;
use oxcart::pipeline::Pipeline;
use oxcart::plan::{Options, Plan};
use oxcart::store::Store;
use oxcart::support::files;
use regex::bytes::Regex;
use std::path::{Path, PathBuf};

/// The sets that Debian's packages are added to. Ours runs on the same C library.
const BOARD: &str = "debian-board";
/// The families of clpeak's kernels that run, each at these vector widths.
const CLPEAK: [&str; 4] = ["compute_sp", "compute_hp", "compute_integer", "global_bandwidth"];
const WIDTHS: [u32; 2] = [1, 4];

#[derive(Parser)]
struct Args {
    #[arg(long, default_value = "rpi3")]
    board: String,
    /// Each figure is the median of this many runs
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// Measure only these
    #[arg(long, value_delimiter = ',', default_value = "size,first,clpeak,tracer")]
    only: Vec<Topic>,
    #[arg(long, env = "OXCART_CACHE")]
    cache: Option<PathBuf>,
    #[command(flatten)]
    downloads: fetch::Settings,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Topic {
    Size,
    First,
    Clpeak,
    Tracer,
}

struct Bench<'a> {
    tools: Tools<'a>,
    /// Ours, then Debian 13's, then its backport.
    drivers: [Driver; 3],
    runs: u8,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let store = args.cache.or_else(|| Some(dirs::cache_dir()?.join("oxcart")));
    let fetcher = Fetcher::new(Store::open(&store.expect("a store"))?, args.downloads);
    let catalog = Catalog::load(Path::new(env!("CARGO_MANIFEST_DIR")))?;
    let plan = Plan::new(&catalog, catalog.board(&args.board)?, &Options::default())?;
    let pipeline = Pipeline { fetcher: &fetcher, catalog, plan, settings: Default::default() };
    let built = pipeline.build()?;
    let release = pipeline.package(&built)?;
    let part = |name: &str| {
        release.parts.iter().find(|part| part.manifest.part.as_str() == name).expect("a part")
    };

    let tools = pipeline.tools();
    let programs = built.outputs["checks"].prefix();
    let ours = Installation::new(tools, &[part("opencl")])?;
    let drivers = [
        Driver::ours(tools, &programs, &ours)?,
        Driver::debian(tools, &programs, &["debian-rusticl"])?,
        Driver::debian(tools, &programs, &["debian-backport", "debian-backport-needs"])?,
    ];
    let bench = Bench { tools, drivers, runs: args.runs };
    println!("{} for {}, under emulation\n", release.version, release.board);
    println!("| | Ours | Debian 13 | Ratio | Backport | Ratio | Target |");
    println!("|---|---|---|---|---|---|---|");
    args.only.iter().try_for_each(|topic| match topic {
        Topic::Size => bench.sizes(part("opencl"), part("ispc")),
        Topic::First => bench.first_result(),
        Topic::Clpeak => bench.clpeak(),
        Topic::Tracer => bench.tracer(),
    })
}

/// Prints figures of which less is better. `target` is the least ratio to Debian 13's that will do.
fn row(what: &str, figures: &[f64], target: Option<f64>) {
    let ours = figures[0];
    let shown = |figure: f64| format!("{figure:.*}", if figure < 30.0 { 2 } else { 0 });
    let other = |index| match figures.get(index) {
        Some(&figure) => format!("{} | {:.2}x", shown(figure), figure / ours),
        None => " | ".to_owned(),
    };
    let verdict =
        |least| format!("{least}x, {}", if figures[1] / ours >= least { "met" } else { "MISSED" });
    let target = target.map(verdict).unwrap_or_default();
    println!("| {what} | {} | {} | {} | {target} |", shown(ours), other(1), other(2));
}

fn megabytes(dir: &Path) -> Result<f64> {
    Ok(files::walk(dir)?.iter().map(|(_, metadata)| metadata.len()).sum::<u64>() as f64 / 1e6)
}

impl Bench<'_> {
    fn sizes(&self, opencl: &Part, ispc: &Part) -> Result<()> {
        let board = self.tools.unpacked(&[BOARD])?;
        let added = |root: &Path| Ok::<_, anyhow::Error>(megabytes(root)? - megabytes(&board)?);
        let ([_, debian, backport], ours) = (&self.drivers, megabytes(&opencl.files)?);
        let used = [ours, debian.megabytes_used(&board)?, backport.megabytes_used(&board)?];
        row("Driver, its libraries and libclc, MB", &used, Some(4.5));
        row(
            "All that installing it adds, MB",
            &[ours, added(&debian.root)?, added(&backport.root)?],
            None,
        );
        let debian_ispc = added(&self.tools.unpacked(&[BOARD, "debian-ispc"])?)?;
        row("ispc and its libraries, MB", &[megabytes(&ispc.files)?, debian_ispc], None);
        Ok(())
    }

    /// Each driver's medians. The drivers take turns, so that a busy spell slows them all.
    fn measure(
        &self,
        run: impl Fn(&Driver, &Path) -> Result<Figures>,
    ) -> Result<impl Fn(&str) -> [f64; 3]> {
        let mut all: [Vec<Figures>; 3] = Default::default();
        for _ in 0..self.runs {
            for (driver, runs) in self.drivers.iter().zip(&mut all) {
                runs.push(run(driver, self.tools.fetcher.store.temp_dir()?.path())?);
            }
        }
        Ok(move |name: &str| {
            all.each_ref().map(|runs| {
                let mut values: Vec<_> = runs.iter().map(|figures| figures[name]).collect();
                values.sort_by(f64::total_cmp);
                values[values.len() / 2]
            })
        })
    }

    fn first_result(&self) -> Result<()> {
        let median = self.measure(|driver, work| {
            let mut figures = driver.time(work, &["first"])?;
            let warm = driver.time(work, &["first"])?;
            figures.extend(warm.into_iter().map(|(name, value)| (format!("warm {name}"), value)));
            Ok(figures)
        })?;
        row("First result, empty cache, s", &median("seconds"), Some(3.0));
        row("First result, warm cache, s", &median("warm seconds"), Some(2.5));
        row("Peak RSS, empty cache, MB", &median("megabytes"), Some(2.0));
        row("Peak RSS, warm cache, MB", &median("warm megabytes"), None);
        Ok(())
    }

    /// clpeak itself would run for hours under emulation, so its kernels are taken from its strings.
    fn clpeak(&self) -> Result<()> {
        let program = fs_err::read(self.tools.unpacked(&[BOARD])?.join("usr/bin/clpeak"))?;
        let wanted = Regex::new(&format!("__kernel void ({})_v", CLPEAK.join("|")))?;
        let sources: Vec<_> =
            program.split(|&byte| byte == 0).filter(|text| wanted.is_match(text)).collect();
        let mut words = vec!["peak".to_owned(), "clpeak.cl".to_owned()];
        for family in CLPEAK {
            let suffix = if family == "global_bandwidth" { "_local_offset" } else { "" };
            words.extend(WIDTHS.map(|width| format!("{family}_v{width}{suffix}")));
        }
        let median = self.measure(|driver, work| {
            fs_err::write(work.join("clpeak.cl"), sources.join(&b'\n'))?;
            driver.time(work, &words.iter().map(String::as_str).collect::<Vec<_>>())
        })?;
        row("clpeak's kernels: build, s", &median("build"), Some(1.0));
        row("clpeak's kernels: run, s", &median("run"), Some(1.0));
        Ok(())
    }

    fn tracer(&self) -> Result<()> {
        let source = format!("{}/share/tracer.cl", oxcart::check::tools::OUTPUT);
        let median = self.measure(|driver, work| driver.time(work, &["trace", &source]))?;
        row("Path tracer: build, s", &median("build"), Some(1.0));
        row("Path tracer: run, s", &median("run"), Some(1.0));
        let [ours, _, backport] = median("brightness");
        ensure!((ours / backport - 1.0).abs() < 0.01, "the pictures differ: {ours}, {backport}");
        Ok(())
    }
}
