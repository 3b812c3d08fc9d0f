//! ccache's remote storage. It holds single compiles, and whole steps' outputs as well.

use super::relay::{self, Relay, Server};
use crate::build::sandbox::Sandbox;
use crate::build::{KIND, PREFIX, trace};
use crate::catalog::{Root, Toolchain};
use crate::fetch::{Fetcher, archive, root};
use crate::plan::{Step, layout};
use crate::refuse;
use crate::store::Entry;
use crate::support::digest::Digest;
use crate::support::{files, process, progress, timeline};
use anyhow::{Context, Result};
use fs_err as fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

const FOLDER: &str = "/oxcart/shared-cache";
/// `launch.sh` names it too.
const SETTINGS: &str = "/oxcart/ccache.conf";
/// ccache's own default.
const CONNECT_TIMEOUT_MS: u64 = 100;
const WORK: &str = "/oxcart/work";
/// ccache holds an entry in memory. A larger output is shared only as its compiles.
const MAX_OUTPUT_BYTES: u64 = 500 << 20;
/// ccache keeps what a compiler writes. This one hands it the packed output, if there is one.
const HAND_OVER: &str = "#!/bin/sh\nexec mv packed output\n";

#[derive(Clone)]
pub struct SharedCache {
    /// As ccache's `remote_storage` has it. It may hold a password, so it is never shown.
    storage: String,
    folder: Option<PathBuf>,
    pub(super) servers: Vec<Server>,
    pub(super) root: Root,
}

impl std::fmt::Debug for SharedCache {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("SharedCache")
    }
}

impl SharedCache {
    /// `setting` is a URL or a folder, and then any of ccache's attributes, each after a `|`.
    pub fn new(setting: &str, toolchain: &Toolchain) -> Result<Self> {
        let (place, attributes) = setting.split_at(setting.find('|').unwrap_or(setting.len()));
        if attributes.contains(char::is_whitespace)
            || place.contains("://")
                && !place.starts_with("file")
                && place.contains(char::is_whitespace)
        {
            refuse!("the shared cache's URL has white space in it"; "write a space as %20");
        }
        let (storage, folder, servers) = match place.split_once("://") {
            Some(("http" | "redis", _)) => {
                let Some((url, servers)) = servers(place, attributes) else {
                    refuse!("the shared cache's URL names no host and port"; "write redis://HOST[:PORT] or http://HOST[:PORT]/PATH");
                };
                (url + attributes, None, servers)
            }
            Some(("file", _)) | None => {
                let folder = place.trim_start_matches("file://").trim_start_matches("file:");
                let Some(folder) = fs::canonicalize(folder).ok().filter(|path| path.is_dir())
                else {
                    refuse!("the shared cache is neither a URL nor a folder that exists"; "write redis://HOST or http://HOST/PATH, or create the folder");
                };
                (format!("file:{FOLDER}{attributes}"), Some(folder), Vec::new())
            }
            Some((scheme, _)) => {
                refuse!("ccache cannot reach a shared cache over `{scheme}`"; "write redis://HOST, http://HOST/PATH or a folder; for TLS, run a tunnel or a proxy on loopback")
            }
        };
        Ok(Self { storage, folder, servers, root: toolchain.root(&["base"])? })
    }

    /// Whether the setting has a password, a token or a header in it.
    pub fn has_secret(&self) -> bool {
        ["@", "|bearer-token", "|header"].iter().any(|sign| self.storage.contains(sign))
    }

    pub fn uses_network(&self) -> bool {
        self.folder.is_none()
    }

    /// Points ccache in `sandbox` at the storage. `scratch` must last as long as the sandbox.
    pub(super) fn mount(&self, sandbox: Sandbox, scratch: &Path) -> Result<Sandbox> {
        // In a variable, the password would reach any build that records its environment.
        let settings = scratch.join("ccache.conf");
        let storage = self.storage.replace('$', "$$");
        files::write_private(&settings, &format!("remote_storage = {storage}\nreshare = true\n"))?;
        let sandbox = sandbox.read_only(&settings, SETTINGS);
        Ok(self.folder.iter().fold(sandbox, |sandbox, folder| sandbox.writable(folder, FOLDER)))
    }

    /// The step's output, brought into the store, if the cache has it.
    pub fn take(&self, fetcher: &Fetcher, step: &Step, key: Digest) -> Result<Option<Entry>> {
        let work = fetcher.store.temp_dir()?;
        if !self.ask(fetcher, step, key, work.path())? {
            return Ok(None);
        }
        let entry = fetcher.store.ensure(KIND, key, |entry| {
            archive::unpack(&work.path().join("output"), entry, &|_| true)
                .with_context(|| format!("{}: its output in the shared cache", step.label()))?;
            fs::create_dir_all(entry.join(PREFIX))?;
            files::set_times(entry, layout::UNPATCHED_TIME)
        })?;
        progress::status("Took", format!("{} from the shared cache", step.label()));
        Ok(Some(entry))
    }

    /// Offers the cache a step's output.
    pub fn give(&self, fetcher: &Fetcher, step: &Step, key: Digest, entry: &Entry) -> Result<()> {
        let (work, found) = (fetcher.store.temp_dir()?, files::walk(&entry.files)?);
        let size: u64 = found.iter().map(|(_, file)| file.len()).sum();
        if found.is_empty() || size > MAX_OUTPUT_BYTES {
            return Ok(());
        }
        let mut tar =
            tar::Builder::new(BufWriter::new(fs::File::create(work.path().join("packed"))?));
        tar.follow_symlinks(false);
        for (path, _) in found {
            tar.append_path_with_name(entry.files.join(&path), Path::new("output").join(path))?;
        }
        tar.into_inner()?.flush()?;
        self.ask(fetcher, step, key, work.path()).map(drop)
    }

    /// Has ccache "compile" the key in `work`. Returns whether that gave an output.
    fn ask(&self, fetcher: &Fetcher, step: &Step, key: Digest, work: &Path) -> Result<bool> {
        let sandbox = Sandbox::new(&root::assemble(fetcher, &self.root)?.files);
        let _span = timeline::span(step.name(), "Sharing");
        fs::write(work.join("key.i"), format!("oxcart step {key}\n"))?;
        files::write_script(&work.join("hand-over"), HAND_OVER)?;
        let sandbox = self
            .mount(relay::mount(sandbox, &self.servers, work)?, work)?
            .writable(work, WORK)
            .with(["--chdir", WORK])
            .env("CCACHE_CONFIGPATH", SETTINGS)
            .env("CCACHE_COMPILERCHECK", "none")
            .env("CCACHE_NODIRECT", "1")
            .env("CCACHE_REMOTE_ONLY", "1")
            .env("CCACHE_STATSLOG", format!("{WORK}/statistics"));
        let words = ["ccache", "./hand-over", "-c", "key.i", "-o", "output"].map(str::to_owned);
        let (questions, mut relay) = (fetcher.store.temp_dir()?, None);
        let connect = |pid| Relay::start(pid, &self.servers).map(|new| relay = Some(new));
        let run = |mut command| process::output(&mut command, b"");
        let (output, _) =
            trace::run(sandbox, &words, questions.path(), &mut Default::default(), connect, run)?;
        warn_of_failures(&std::fs::read_to_string(work.join("statistics")).unwrap_or_default());
        Ok(output.status.success())
    }
}

/// The URL as a sandbox must write it, and the servers behind it. With the attribute
/// `shards=a(3),b`, there is one for each name in the place of the URL's `*`.
fn servers(url: &str, attributes: &str) -> Option<(String, Vec<Server>)> {
    let form = regex::Regex::new(r"^(\w+)://(?:[^/]*@)?(\[[^]]+\]|[^:/]+)(?::([^/]+))?(?:/|$)");
    let parts = form.expect("it is valid").captures(url)?;
    let (host, default_port) = (parts.get(2)?, if &parts[1] == "http" { "80" } else { "6379" });
    let (name, port) = (
        host.as_str().trim_matches(['[', ']']),
        parts.get(3).map_or(default_port, |port| port.as_str()),
    );
    let attribute = |key| attributes.split('|').find_map(|pair| pair.strip_prefix(key));
    let timeout = attribute("connect-timeout=").and_then(|text| text.parse().ok());
    let server = |shard: &str| {
        let shard = shard.split('(').next()?;
        Some(Server {
            host: name.replace('*', shard),
            port: port.replace('*', shard).parse().ok()?,
            connect_timeout: Duration::from_millis(timeout.unwrap_or(CONNECT_TIMEOUT_MS)),
        })
    };
    let servers = attribute("shards=").unwrap_or_default().split(',').map(server);
    let url = [&url[..host.start()], &relay::name_inside(name), &url[host.end()..]].concat();
    Some((url, servers.collect::<Option<_>>()?))
}

/// ccache goes on without a word when its storage fails. `statistics` is its log of them.
pub(in crate::build) fn warn_of_failures(statistics: &str) {
    static WARNED: Once = Once::new();
    if statistics
        .lines()
        .any(|line| matches!(line, "remote_storage_error" | "remote_storage_timeout"))
    {
        WARNED.call_once(|| {
            progress::warn("the shared cache refused a request or did not answer; check its address, password and size limit, and for a distant one add `|connect-timeout=1000`")
        });
    }
}
