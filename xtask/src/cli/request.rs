//! The options that choose what is built, shared by the commands that build.

use super::Context;
use crate::build::remote::workers::{Worker, Workers};
use crate::build::remote::{Remote, cache::SharedCache};
use crate::build::{self, jobs::MAX_JOBS};
use crate::catalog::{Catalog, Name, Toolchain};
use crate::pipeline::Pipeline;
use crate::plan::configure::shell_words;
use crate::plan::{Options, Plan};
use crate::refuse;
use anyhow::Result;
use clap::builder::RangedU64ValueParser;
use std::path::PathBuf;

const SHARED_CACHE: &str = "OXCART_SHARED_CACHE";

#[derive(Clone, Default, clap::Args)]
#[command(next_help_heading = "What to build")]
pub struct Request {
    /// Turn on a variant of the recipes, such as `gl`
    #[arg(long, value_name = "VARIANT", value_delimiter = ',')]
    with: Vec<Name>,
    /// `debug` adds assertions and debug information to every recipe, `debug=A,B` to those named
    #[arg(long, value_name = "release|debug[=RECIPES]", value_parser = profile)]
    profile: Option<Profile>,
    /// Build RECIPE from the folder DIR as it stands, with no patches applied
    #[arg(long, value_name = "RECIPE=DIR", value_parser = source)]
    source: Vec<(Name, PathBuf)>,
    /// How many compilers run at once [default: as many as cores and memory allow]
    #[arg(short, long, env = "OXCART_JOBS", value_parser = job_count())]
    jobs: Option<usize>,
    /// A compiler cache that machines share: redis://HOST, http://HOST/PATH or a folder
    #[arg(long, env = SHARED_CACHE, hide_env_values = true, value_name = "URL|DIR")]
    shared_cache: Option<String>,
    /// Machines that run `oxcart worker`, with commas between them
    #[arg(long, env = "OXCART_WORKERS", value_name = "HOST[:PORT][/JOBS]", value_delimiter = ',')]
    workers: Vec<Worker>,
    /// `test-on` sets this.
    #[arg(skip)]
    pub suite: Option<Name>,
}

#[derive(Clone)]
enum Profile {
    Release,
    DebugAll,
    Debug(Vec<Name>),
}

pub fn job_count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=MAX_JOBS as u64)
}

fn profile(text: &str) -> Result<Profile, String> {
    match (text, text.strip_prefix("debug=")) {
        ("release", _) => Ok(Profile::Release),
        ("debug", _) => Ok(Profile::DebugAll),
        (_, Some(recipes)) => {
            recipes.split(',').map(str::parse).collect::<Result<_, _>>().map(Profile::Debug)
        }
        _ => Err("write `release`, `debug` or `debug=RECIPE,RECIPE`".to_owned()),
    }
}

fn source(text: &str) -> Result<(Name, PathBuf), String> {
    let (recipe, dir) = text.split_once('=').ok_or("write RECIPE=DIR")?;
    // A shell leaves a `~` after `=` as it is.
    let home = dir.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    let dir =
        fs_err::canonicalize(home.unwrap_or(dir.into())).map_err(|error| error.to_string())?;
    if !dir.is_dir() {
        return Err(format!("{} is not a folder", dir.display()));
    }
    Ok((recipe.parse()?, dir))
}

impl Request {
    /// The pipeline that makes a release for `board`.
    pub fn pipeline<'a>(&self, context: &'a Context, board: &str) -> Result<Pipeline<'a>> {
        self.pipeline_to(context, Some(board), None)
    }

    /// The pipeline that ends with `recipe`, or else with a release; for `board`, or else for the
    /// catalog's default.
    pub fn pipeline_to<'a>(
        &self,
        context: &'a Context,
        board: Option<&str>,
        recipe: Option<&str>,
    ) -> Result<Pipeline<'a>> {
        let catalog = context.catalog()?;
        let board_name =
            board.map_or_else(|| default_board(&catalog), |board| Ok(board.to_owned()))?;
        let board = catalog.board(&board_name)?;
        let options = self.options(&catalog)?;
        let plan = match recipe {
            Some(recipe) => {
                Plan::for_recipes(&catalog, board, &options, &[&catalog.recipe(recipe)?.name])?
            }
            None => Plan::new(&catalog, board, &options)?,
        };
        let settings = build::Settings {
            jobs: self.jobs,
            remote: self.remote(context, &plan.toolchain)?,
            shell_options: shell_options(context, board_name, &options),
        };
        Ok(Pipeline { fetcher: context.fetcher()?, catalog, plan, settings })
    }

    fn remote(&self, context: &Context, toolchain: &Toolchain) -> Result<Remote> {
        let online = !context.global.downloads.offline;
        let setting = self.shared_cache.as_ref().filter(|setting| !setting.is_empty());
        let cache = setting.map(|setting| SharedCache::new(setting, toolchain)).transpose()?;
        if cache.as_ref().is_some_and(SharedCache::has_secret)
            && std::env::var(SHARED_CACHE).ok().as_ref() != setting
        {
            refuse!("a password on the command line shows in the process list"; "put the shared cache's URL in {SHARED_CACHE}");
        }
        let workers =
            (online && !self.workers.is_empty()).then(|| Workers::new(&self.workers, toolchain));
        Ok(Remote {
            cache: cache.filter(|cache| online || !cache.uses_network()),
            workers: workers.transpose()?,
        })
    }

    fn options(&self, catalog: &Catalog) -> Result<Options> {
        let debuggable =
            |name: &&Name| catalog.recipes[*name].variants.contains_key(crate::plan::DEBUG);
        let debug = match &self.profile {
            None | Some(Profile::Release) => Vec::new(),
            Some(Profile::DebugAll) => catalog.recipes.keys().filter(debuggable).cloned().collect(),
            Some(Profile::Debug(recipes)) => recipes.clone(),
        };
        for name in &debug {
            if !debuggable(&&catalog.recipe(name.as_str())?.name) {
                refuse!("{name} has no debug build"; "add `[variants.debug]` to recipes/{name}.toml");
            }
        }
        Ok(Options {
            with: self.with.clone(),
            debug,
            sources: self.source.iter().cloned().collect(),
            suite: self.suite.clone(),
        })
    }
}

/// The Raspberry Pi 3, if the catalog has it, and else its first.
pub fn default_board(catalog: &Catalog) -> Result<String> {
    let names: Vec<_> = catalog.boards()?.into_iter().map(|board| board.name.to_string()).collect();
    let Some(name) = names.iter().find(|name| *name == "rpi3").or(names.first()) else {
        refuse!("the catalog has no board"; "add a file to toolchains/boards");
    };
    Ok(name.clone())
}

fn shell_options(context: &Context, board: String, options: &Options) -> String {
    let list = |names: &[Name]| names.iter().map(Name::as_str).collect::<Vec<_>>().join(",");
    let mut words = vec!["--board".to_owned(), board];
    words.extend(context.global.catalog.iter().map(|dir| format!("--catalog={}", dir.display())));
    let from_environment = std::env::var_os("OXCART_CACHE").map(PathBuf::from);
    let store = context.global.cache.iter().filter(|&dir| Some(dir) != from_environment.as_ref());
    words.extend(store.map(|dir| format!("--cache={}", dir.display())));
    words.extend((!options.with.is_empty()).then(|| format!("--with={}", list(&options.with))));
    words.extend(
        (!options.debug.is_empty()).then(|| format!("--profile=debug={}", list(&options.debug))),
    );
    words.extend(
        options.sources.iter().map(|(name, dir)| format!("--source={name}={}", dir.display())),
    );
    shell_words(&words)
}
