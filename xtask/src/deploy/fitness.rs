//! What a release needs of a board, and whether a real one has it.

use super::ssh::Connection;
use crate::catalog::release::Facts;
use crate::check::job::Job;
use crate::check::tools::Tools;
use crate::package::{Release, elf};
use crate::refuse;
use crate::support::{files, process};
use anyhow::{Context, Result};
use indicatif::HumanBytes;
use std::collections::{BTreeMap, BTreeSet};

/// The macro with which the compiler announces a CPU feature, and Linux's name for the feature.
const FEATURES: [(&str, &str); 16] = [
    ("__ARM_NEON", "asimd"),
    ("__ARM_FEATURE_AES", "aes"),
    ("__ARM_FEATURE_ATOMICS", "atomics"),
    ("__ARM_FEATURE_BF16", "bf16"),
    ("__ARM_FEATURE_COMPLEX", "fcma"),
    ("__ARM_FEATURE_CRC32", "crc32"),
    ("__ARM_FEATURE_DOTPROD", "asimddp"),
    ("__ARM_FEATURE_FP16_SCALAR_ARITHMETIC", "fphp"),
    ("__ARM_FEATURE_FP16_VECTOR_ARITHMETIC", "asimdhp"),
    ("__ARM_FEATURE_JCVT", "jscvt"),
    ("__ARM_FEATURE_MATMUL_INT8", "i8mm"),
    ("__ARM_FEATURE_QRDMX", "asimdrdm"),
    ("__ARM_FEATURE_RCPC", "lrcpc"),
    ("__ARM_FEATURE_SHA2", "sha2"),
    ("__ARM_FEATURE_SVE", "sve"),
    ("__ARM_FEATURE_SVE2", "sve2"),
];
/// For folders, half-filled blocks and what the checks write.
const SPARE_BYTES: u64 = 16 << 20;

#[derive(Default)]
pub struct Needs {
    pub libraries: BTreeSet<String>,
    glibc: Vec<u32>,
    features: Vec<&'static str>,
    bytes: u64,
}

fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|number| number.parse().ok()).collect()
}

impl Needs {
    pub fn of(tools: Tools, release: &Release, jobs: &[Job]) -> Result<Self> {
        let mut needs = Self { bytes: SPARE_BYTES, ..Self::default() };
        for manifest in release.parts.iter().map(|part| &part.manifest) {
            needs.bytes += manifest.files.values().map(|file| file.size).sum::<u64>();
            manifest.libraries.iter().for_each(|(name, versions)| needs.load(name, versions));
        }
        for output in super::site::outputs(jobs).values() {
            let found = files::walk(output)?;
            for (path, metadata) in found.iter().filter(|(_, metadata)| metadata.is_file()) {
                needs.bytes += metadata.len();
                for (name, versions) in
                    elf::read(&output.join(path))?.iter().flat_map(|elf| &elf.libraries)
                {
                    needs.load(name, versions);
                }
            }
            needs.libraries.retain(|name| !found.iter().any(|(path, _)| path.ends_with(name)));
        }
        let shipped = release.parts.iter().flat_map(|part| part.manifest.files.keys());
        needs.libraries.retain(|name| !shipped.clone().any(|path| path.as_ref().ends_with(name)));

        let empty = tools.fetcher.store.temp_dir()?;
        let question = ["-dM", "-E", "-xc", "/dev/null"].map(str::to_owned);
        let macros = process::run(&mut tools.cc(&question, empty.path(), empty.path())?, &[])?;
        let macros = String::from_utf8_lossy(&macros);
        let used = FEATURES.iter().filter(|(name, _)| macros.contains(&format!("#define {name} ")));
        needs.features = used.map(|(_, feature)| *feature).collect();
        Ok(needs)
    }

    fn load<'a>(&mut self, library: &str, versions: impl IntoIterator<Item = &'a String>) {
        self.libraries.insert(library.to_owned());
        for version in versions.into_iter().filter_map(|version| version.strip_prefix("GLIBC_")) {
            // Packed relocations came with glibc 2.36.
            let version = numbers(if version == "ABI_DT_RELR" { "2.36" } else { version });
            self.glibc = self.glibc.clone().max(version);
        }
    }
}

/// What `probe.sh` found.
pub struct Probe(BTreeMap<String, String>);

impl Probe {
    pub fn take(
        connection: &Connection,
        prefix: &str,
        libraries: &BTreeSet<String>,
    ) -> Result<Self> {
        let words =
            ["sh", "-s", "--", prefix].into_iter().chain(libraries.iter().map(String::as_str));
        let printed =
            connection.run(&Vec::from_iter(words), include_str!("probe.sh").as_bytes())?;
        let printed = String::from_utf8_lossy(&printed);
        // A login script may print lines of its own.
        let facts =
            printed.lines().filter_map(|line| line.strip_prefix("oxcart ")?.split_once('='));
        let probe = Self(
            facts.map(|(name, value)| (name.to_owned(), value.trim_start().to_owned())).collect(),
        );
        if !probe.0.contains_key("missing") {
            refuse!("{} did not run a shell script to its end", connection.destination; "the account needs a shell and coreutils");
        }
        Ok(probe)
    }

    pub fn fact(&self, name: &str) -> &str {
        self.0.get(name).map_or("", String::as_str)
    }

    /// Refuses a board on which the release could not be installed or would not run.
    pub fn require(&self, needs: &Needs, facts: &Facts) -> Result<()> {
        let (machine, bits) = (self.fact("machine"), self.fact("bits"));
        if (machine, bits) != ("aarch64", "64") {
            refuse!("it runs a {bits}-bit system on {machine}, and the release is for 64-bit ARM"; "put a 64-bit system on the board, such as Raspberry Pi OS (64-bit); a 64-bit kernel is not enough");
        }
        let libc = Some(self.fact("libc")).filter(|libc| !libc.is_empty()).unwrap_or("no glibc");
        if numbers(libc.trim_start_matches("glibc ")) < needs.glibc {
            let needed = Vec::from_iter(needs.glibc.iter().map(u32::to_string)).join(".");
            refuse!("it has {libc}, and the release needs glibc {needed}"; "upgrade the board's system; Debian and Raspberry Pi OS 12 are new enough");
        }
        let has = |feature: &&str| self.fact("features").split(' ').any(|other| other == *feature);
        let lacking: Vec<_> =
            needs.features.iter().copied().filter(|feature| !has(feature)).collect();
        if !lacking.is_empty() {
            refuse!("its CPU lacks features that the release was built for: {}", lacking.join(", "); "name the right board; `oxcart boards` lists them");
        }
        let missing: Vec<_> = self.fact("missing").split_whitespace().collect();
        if !missing.is_empty() {
            let packages =
                missing.iter().filter_map(|library| facts.debian.get(*library)?.split(' ').next());
            refuse!("it lacks {}", missing.join(", "); "install what provides that; on Debian: sudo apt install {}", Vec::from_iter(packages).join(" "));
        }
        let blocks = self.fact("free-blocks").split(' ').map(str::parse::<u64>);
        let free: u64 =
            blocks.product::<Result<_, _>>().context("it did not tell its free space")?;
        if free < needs.bytes {
            refuse!("{} has {} free, and the release needs {}", self.fact("prefix"), HumanBytes(free), HumanBytes(needs.bytes); "free some space there, or choose another --prefix");
        }
        Ok(())
    }
}
