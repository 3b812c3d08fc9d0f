//! Stands in for the two programs that oxcart needs of the host, where the host lacks them.

use super::{Fetcher, root};
use crate::catalog::Catalog;
use crate::support::digest::Digest;
use crate::support::{files, process};
use anyhow::{Context, Result};

/// The package set that holds them.
pub const SET: &str = "host";
pub const KIND: &str = "stand-ins";
pub const PROGRAMS: [&str; 2] = ["bwrap", "git"];

/// Has [`process::locate`] find each of `wanted`, fetching Debian's builds if the host has none.
pub fn provide(fetcher: &Fetcher, catalog: &Catalog, wanted: &[&str]) -> Result<()> {
    if wanted.iter().all(|program| process::locate(program).is_absolute()) {
        return Ok(());
    }
    let root = root::assemble(fetcher, &catalog.toolchain()?.root(&[SET])?)?.files;
    let root = root.to_str().context("the store's path is not UTF-8")?;
    let entry = fetcher.store.ensure(KIND, Digest::of(root), |dir| {
        for program in PROGRAMS {
            // Its own loader and libraries let it run on a host with an older C library.
            let script = format!(
                "#!/bin/sh\nroot={}\nlib=$root/usr/lib/x86_64-linux-gnu\n{}\
                 exec \"$lib/ld-linux-x86-64.so.2\" --library-path \"$lib\" \"$root/usr/bin/{program}\" \"$@\"\n",
                shlex::try_quote(root)?,
                if program == "git" { "export GIT_EXEC_PATH=\"${0%/*}\" GIT_TEMPLATE_DIR=\n" } else { "" },
            );
            files::write_script(&dir.join(program), &script)?;
        }
        Ok(())
    })?;
    process::use_stand_ins(entry.files);
    Ok(())
}
