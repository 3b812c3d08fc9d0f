//! `doctor`

use super::request::Request;
use super::{Context, table};
use crate::build::forecast;
use crate::build::host::{self, Finding};
use anyhow::Result;

pub fn run(context: &Context) -> Result<()> {
    let pipeline = Request::default().pipeline_to(context, None, None)?;
    let mut findings =
        pipeline.examine(&forecast::forecast(&pipeline.fetcher.store, &pipeline.plan)?)?;
    findings.push(host::downloads(pipeline.fetcher));
    let row = |Finding { subject, detail, remedy }: &Finding| {
        [if remedy.is_some() { "lacking" } else { "ok" }, subject, detail].map(str::to_owned)
    };
    context.print(&serde_json::json!({ "findings": findings }), table(findings.iter().map(row)))?;
    host::require(&findings)
}
