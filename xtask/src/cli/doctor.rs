//! `doctor`

use super::request::default_board;
use super::{Context, table};
use crate::build::forecast;
use crate::build::host::{self, Finding};
use crate::pipeline::Pipeline;
use crate::plan::{Options, Plan};
use anyhow::Result;

pub fn run(context: &Context) -> Result<()> {
    let (catalog, fetcher) = (context.catalog()?, context.fetcher()?);
    let board = catalog.board(&default_board(&catalog)?)?;
    let plan = Plan::widest(&catalog, board, &Options::default())?;
    let pipeline = Pipeline { fetcher, catalog, plan, settings: Default::default() };
    let mut findings = pipeline.examine(&forecast::forecast(&fetcher.store, &pipeline.plan)?)?;
    findings.push(host::downloads(fetcher));
    let row = |Finding { subject, detail, remedy }: &Finding| {
        [if remedy.is_some() { "lacking" } else { "ok" }, subject, detail].map(str::to_owned)
    };
    context.print(&serde_json::json!({ "findings": findings }), table(findings.iter().map(row)))?;
    host::require(&findings)
}
