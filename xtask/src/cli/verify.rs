//! `verify`

use super::Context;
use crate::package::sign::Key;
use crate::package::verify::{self, Fault, Signature};
use crate::refuse;
use crate::store;
use anyhow::Result;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Args {
    /// A release's folder, tarball or package [default: the store]
    file: Option<PathBuf>,
    /// The public SSH or minisign key that must have signed SHA256SUMS
    #[arg(long, value_name = "FILE", requires = "file")]
    key: Option<PathBuf>,
}

pub fn run(args: Args, context: &Context) -> Result<()> {
    match &args.file {
        Some(path) => release(path, args.key.as_deref(), context),
        None => store(context),
    }
}

fn release(path: &Path, key: Option<&Path>, context: &Context) -> Result<()> {
    let verdict = verify::verify(path, key.map(Key::open).transpose()?.as_ref())?;
    let faults = verdict
        .faults
        .iter()
        .map(|Fault { kind, file }| format!("{}: {file}", format!("{kind:?}").to_lowercase()));
    let signature = match verdict.signature {
        Signature::Absent => "no signature covers them",
        Signature::Unattributed => "they are signed, but by whom is not checked without --key",
        Signature::Good => "the signature is good",
        Signature::Bad => "the signature is bad",
    };
    let total =
        format!("{} files checked, {} faults; {signature}", verdict.checked, verdict.faults.len());
    context.print(&verdict, faults.chain([total]))?;
    let shown = path.display();
    match (&verdict.signature, key) {
        _ if !verdict.faults.is_empty() => {
            refuse!("{shown} is not as it was released"; "get the changed and missing files again, and trust no extra one")
        }
        (Signature::Absent | Signature::Bad, Some(key)) => {
            refuse!("{shown} is not signed with {}", key.display(); "put the release's SHA256SUMS and its signature beside it, and give the publisher's public key")
        }
        (Signature::Bad, None) => {
            refuse!("the signature is not that of this SHA256SUMS"; "get both again from where the release came from")
        }
        _ => Ok(()),
    }
}

fn store(context: &Context) -> Result<()> {
    let verdict = store::verify::verify(&context.fetcher()?.store)?;
    let (downloads, entries, corrupt) = (verdict.downloads, verdict.entries, verdict.corrupt.len());
    context.print(
        &verdict,
        [format!("{downloads} downloads and {entries} entries checked, {corrupt} corrupt")],
    )?;
    if corrupt > 0 {
        refuse!("the store was damaged in {corrupt} places"; "those are set aside, and the next build fetches or builds them again");
    }
    Ok(())
}
