//! `worker`

use super::Context;
use super::request::job_count;
use crate::build::remote::daemon;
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

pub fn run(Args { listen, allow, jobs }: Args, context: &Context) -> Result<()> {
    daemon::serve(context.fetcher()?, &context.catalog()?, listen, allow, jobs)?;
    context.print(&json!({ "status": 0 }), [])
}
