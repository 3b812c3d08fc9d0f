//! Downloads over HTTP(S), resumed and retried a bounded number of times.

use anyhow::{Result, anyhow, bail};
use fs_err::File;
use reqwest::blocking::{Client, Response};
use reqwest::{StatusCode, header, redirect};
use std::io::{Read, Seek, Write};
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const MAX_REDIRECTS: usize = 10;

pub struct Http {
    /// How long a server may stay silent.
    timeout: Duration,
    client: OnceLock<Client>,
}

/// Why one attempt ended early.
enum Stop {
    /// Another attempt may do better, after the pause that the server asked for, if any.
    Passing(anyhow::Error, Option<Duration>),
    Final(anyhow::Error),
}

impl From<std::io::Error> for Stop {
    fn from(error: std::io::Error) -> Self {
        Self::Final(error.into())
    }
}

impl Http {
    pub fn new(timeout: Duration) -> Self {
        Self { timeout, client: OnceLock::new() }
    }

    fn client(&self) -> Result<&Client> {
        if let Some(client) = self.client.get() {
            return Ok(client);
        }
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring builds in seconds, and nothing secret is downloaded")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let policy = redirect::Policy::custom(|attempt| {
            let secure = attempt.previous().iter().any(|url| url.scheme() == "https");
            if secure && attempt.url().scheme() != "https" {
                attempt.error("the server redirects from https to plain http")
            } else {
                redirect::Policy::limited(MAX_REDIRECTS).redirect(attempt)
            }
        });
        let agent = concat!("oxcart/", env!("CARGO_PKG_VERSION"));
        let client =
            Client::builder().user_agent(agent).timeout(self.timeout).redirect(policy).build()?;
        Ok(self.client.get_or_init(|| client))
    }

    /// Saves `url` as `path`, and refuses a body of more than `limit` bytes.
    pub fn download(&self, url: &str, path: &Path, limit: u64) -> Result<()> {
        let mut file = File::create(path)?;
        let mut attempt = 1;
        loop {
            match self.attempt(url, &mut file, limit) {
                Ok(()) => return Ok(()),
                Err(Stop::Passing(_, pause)) if attempt < ATTEMPTS => {
                    std::thread::sleep(
                        pause.unwrap_or(FIRST_PAUSE * (1 << (attempt - 1))).min(LONGEST_PAUSE),
                    );
                    attempt += 1;
                }
                Err(Stop::Passing(error, _)) => bail!("{error:#} ({ATTEMPTS} attempts)"),
                Err(Stop::Final(error)) => return Err(error),
            }
        }
    }

    /// The body of `url`, of at most `limit` bytes.
    pub fn get(&self, url: &str, limit: u64) -> Result<Vec<u8>> {
        let file = tempfile::NamedTempFile::new()?;
        self.download(url, file.path(), limit)?;
        Ok(fs_err::read(file.path())?)
    }

    fn attempt(&self, url: &str, file: &mut File, limit: u64) -> Result<(), Stop> {
        let mut have = file.stream_position()?;
        let mut response = self.request(url, have)?;
        if response.status() != StatusCode::PARTIAL_CONTENT {
            file.set_len(0)?;
            file.rewind()?;
            have = 0;
        }
        let mut buffer = vec![0; 1 << 16];
        loop {
            let count =
                response.read(&mut buffer).map_err(|error| Stop::Passing(error.into(), None))?;
            if count == 0 {
                return Ok(());
            }
            have += count as u64;
            if have > limit {
                return Err(Stop::Final(anyhow!("the server sends more than {limit} bytes")));
            }
            file.write_all(&buffer[..count])?;
        }
    }

    fn request(&self, url: &str, from: u64) -> Result<Response, Stop> {
        let mut request = self.client().map_err(Stop::Final)?.get(url);
        if from > 0 {
            request = request.header(header::RANGE, format!("bytes={from}-"));
        }
        let response = request.send().map_err(|error| {
            let hopeless = error.is_builder() || error.is_redirect();
            let error = error.without_url().into();
            if hopeless { Stop::Final(error) } else { Stop::Passing(error, None) }
        })?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let error = anyhow!("the server answers {status}");
        if !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS {
            return Err(Stop::Final(error));
        }
        let pause = response
            .headers()
            .get(header::RETRY_AFTER)
            .and_then(|value| value.to_str().ok()?.parse().ok());
        Err(Stop::Passing(error, pause.map(Duration::from_secs)))
    }
}
