//! `worker`

use super::Context;
use super::request::job_count;
use crate::build::remote::workers;
use crate::build::{host, memory};
use crate::fetch::stand_in;
use crate::refuse;
use crate::support::progress;
use anyhow::Result;
use serde_json::json;
use std::net::SocketAddr;

#[derive(clap::Args)]
pub struct Args {
    /// The address and port to listen on
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:3632")]
    listen: SocketAddr,
    /// Who may send work, as an address or a network such as 192.168.1.0/24 [default: this machine]
    #[arg(long, value_name = "NETWORK", value_delimiter = ',')]
    allow: Vec<String>,
    /// How many compilers run at once [default: as many as cores and memory allow]
    #[arg(short, long, value_parser = job_count())]
    jobs: Option<usize>,
}

pub fn run(Args { listen, mut allow, jobs }: Args, context: &Context) -> Result<()> {
    if allow.is_empty() && !listen.ip().is_loopback() {
        refuse!("whoever reaches {listen} could run code in the worker's sandbox"; "name the machines that you trust, as in `--allow 192.168.1.0/24`");
    }
    if allow.is_empty() {
        allow.push(if listen.is_ipv4() { "127.0.0.0/8" } else { "::1" }.to_owned());
    }
    let (catalog, fetcher) = (context.catalog()?, context.fetcher()?);
    host::require(&[host::machine()])?;
    stand_in::provide(fetcher, &catalog, &["bwrap"])?;
    host::require(&[host::sandbox()])?;
    let job_mb = catalog.recipes.values().filter_map(|recipe| recipe.build.job_memory_mb).max();
    let jobs = jobs.unwrap_or_else(|| memory::jobs_that_fit(job_mb.unwrap_or(0)));
    let name = if listen.ip().is_unspecified() {
        format!("HOST:{}", listen.port())
    } else {
        listen.to_string()
    };
    progress::status("Serving", format!("until stopped; build with OXCART_WORKERS={name}/{jobs}"));
    let status = workers::serve(fetcher, &catalog.toolchain()?, listen, &allow, jobs)?;
    if !status.success() {
        refuse!("distccd failed ({status})"; "its own message is above; check --allow, and that {listen} is this machine's and is free");
    }
    context.print(&json!({ "status": 0 }), [])
}
