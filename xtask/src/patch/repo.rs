//! A git repository that holds a source: a commit tagged `pristine`, then one commit a patch.

use super::commit::{Commit, Message};
use super::diff::{quote, quote_names};
use super::header::Header;
use super::tree::{Changes, File};
use crate::support::{files, git, process};
use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use fs_err as fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub const PRISTINE: &str = "refs/tags/pristine";
pub const BRANCH: &str = "patches";
/// Tells oxcart's entries in the reflog from the user's.
pub const EMAIL: &str = "oxcart@invalid";

/// These outrank the source's own `.gitattributes` and the user's, so no byte is ever converted.
const ATTRIBUTES: &str = "* -text -eol -crlf -ident -filter -working-tree-encoding !diff !merge -whitespace -export-ignore -export-subst\n";
/// These outrank the user's settings, when the user runs git here.
const CONFIG: &str = "[core]\n\tautocrlf = false\n\texcludesFile = /dev/null\n\tcompression = 1\n[apply]\n\twhitespace = nowarn\n";

/// Binary files are diffed as text, since quilt cannot push git's binary form.
const DIFF: [&str; 4] = ["--patch", "--text", "--no-ext-diff", "--no-textconv"];
const RENAMES: &str = "--find-renames";

#[derive(Clone, Debug)]
pub struct Repo {
    pub dir: PathBuf,
}

impl Repo {
    /// Makes `dir` a repository with no commit.
    pub fn init(dir: &Path) -> Result<Self> {
        fs::create_dir_all(dir)?;
        let repo = Self { dir: dir.to_owned() };
        repo.run(&["init", "--quiet", "--template=", "--initial-branch", BRANCH])?;
        files::write_atomic(&dir.join(".git/info/attributes"), ATTRIBUTES)?;
        let config = dir.join(".git/config");
        fs::write(&config, fs::read_to_string(&config)? + CONFIG)?;
        Ok(repo)
    }

    /// git, in this repository.
    pub fn git(&self) -> Command {
        let mut git = git::command(&self.dir);
        git.args(["-c", "user.name=oxcart", "-c", &format!("user.email={EMAIL}")]);
        git
    }

    /// What git prints, given these arguments.
    pub fn run(&self, args: &[&str]) -> Result<Vec<u8>> {
        process::run(self.git().args(args), b"")
    }

    /// Commits every file of the folders `pristine`, then each of `steps`, in one run of git.
    /// Any earlier history is replaced. No file is checked out.
    pub fn fill(&self, pristine: &[&Path], steps: &[(Message, Changes)]) -> Result<()> {
        self.import(Some(pristine), steps)
    }

    /// Like [`Self::fill`], on the pristine commit that is there.
    pub fn refill(&self, steps: &[(Message, Changes)]) -> Result<()> {
        self.run(&["symbolic-ref", "HEAD", &format!("refs/heads/{BRANCH}")])?;
        self.import(None, steps)
    }

    fn import(&self, pristine: Option<&[&Path]>, steps: &[(Message, Changes)]) -> Result<()> {
        let mut git = self.git();
        git.args(["fast-import", "--quiet", "--force", "--done", "--depth=0"]);
        let mut child = process::spawn(git.stdin(Stdio::piped()).stderr(Stdio::piped()))?;
        let mut out = BufWriter::new(child.stdin.take().expect("it was piped"));
        let mut write = || -> Result<()> {
            match pristine {
                Some(folders) => write_pristine(&mut out, folders)?,
                None => writeln!(out, "reset refs/heads/{BRANCH}\nfrom {PRISTINE}^0")?,
            }
            for (position, (message, changes)) in steps.iter().enumerate() {
                open_commit(&mut out, message, position)?;
                // Deletions go first, since a file may take a folder's place.
                let (gone, kept): (Vec<_>, _) =
                    changes.iter().partition(|(_, file)| file.is_none());
                for (path, file) in gone.into_iter().chain(kept) {
                    write_change(&mut out, path, file)?;
                }
            }
            writeln!(out, "done")?;
            Ok(out.flush()?)
        };
        let written = write();
        drop(out);
        let output = child.wait_with_output()?;
        let said = process::indent(&output.stderr.to_str_lossy());
        written.with_context(|| format!("cannot commit the source\n{said}"))?;
        ensure!(output.status.success(), "git cannot commit the source\n{said}");
        Ok(())
    }

    /// Makes the folder's files those of the last commit.
    pub fn check_out(&self) -> Result<()> {
        self.run(&["reset", "--quiet", "--hard"]).map(drop)
    }

    /// The commits after the pristine one, oldest first.
    pub fn commits(&self) -> Result<Vec<Commit>> {
        self.commits_to("HEAD")
    }

    /// The same, up to the revision `last`.
    pub fn commits_to(&self, last: &str) -> Result<Vec<Commit>> {
        self.log(last, RENAMES)
    }

    /// The same, where `renames` is git's option for whether to look for them.
    fn log(&self, last: &str, renames: &str) -> Result<Vec<Commit>> {
        // No file can hold the name of the commit that holds it, so this mark is in no diff.
        let mark = format!("{}:", self.run(&["rev-parse", last])?.trim_ascii().as_bstr());
        let format = format!("--format={mark}%H%x00%an <%ae>%x00%ad%x00%aD%x00%B%x00");
        let range = format!("{PRISTINE}..{last}");
        let log = ["log", "--reverse", "--first-parent", "--date=raw", renames, &format, &range];
        let log = self.run(&[&log[..], &DIFF].concat())?;
        log.split_str(&mark).skip(1).map(Commit::parse).collect()
    }

    /// The change between two commits or trees, for `-p1`.
    pub fn diff(&self, from: &str, to: &str) -> Result<Vec<u8>> {
        Ok(quote_names(&self.run(&[&["diff", RENAMES][..], &DIFF, &[from, to]].concat())?))
    }
}

/// The diff of each step, where each follows the one before and the first follows `before`.
pub fn render(before: &Changes, steps: &[&Changes]) -> Result<Vec<Vec<u8>>> {
    render_with(RENAMES, before, steps)
}

/// Like [`render`], but a file that moves is deleted and created.
pub fn render_without_renames(before: &Changes, steps: &[&Changes]) -> Result<Vec<Vec<u8>>> {
    render_with("--no-renames", before, steps)
}

fn render_with(renames: &str, before: &Changes, steps: &[&Changes]) -> Result<Vec<Vec<u8>>> {
    let dir = tempfile::tempdir()?;
    let repo = Repo::init(dir.path())?;
    let step = |changes: &&Changes| (Message::default(), (*changes).clone());
    repo.fill(&[], &[before].iter().chain(steps).map(step).collect::<Vec<_>>())?;
    repo.run(&["update-ref", PRISTINE, &format!("HEAD~{}", steps.len())])?;
    Ok(repo.log("HEAD", renames)?.into_iter().map(|commit| commit.diff).collect())
}

fn write_pristine(out: &mut impl Write, folders: &[&Path]) -> Result<()> {
    let header = Header { subject: "The pristine source".into(), ..Header::default() };
    open_commit(out, &Message { name: None, header }, 0)?;
    let mut found = std::collections::BTreeMap::new();
    for folder in folders {
        found.extend(files::walk(folder)?.into_iter().map(|(path, _)| (path, folder)));
    }
    for (path, folder) in found.iter().filter(|(path, _)| !path.iter().any(|part| part == ".git")) {
        write_change(out, path, &File::read(&folder.join(path))?)?;
    }
    Ok(writeln!(out, "reset {PRISTINE}\nfrom refs/heads/{BRANCH}")?)
}

fn open_commit(out: &mut impl Write, message: &Message, position: usize) -> Result<()> {
    let (stamp, text) = (message.stamp(position), message.text());
    writeln!(out, "commit refs/heads/{BRANCH}\nauthor {stamp}\ncommitter {stamp}")?;
    Ok(writeln!(out, "data {}\n{text}", text.len())?)
}

fn write_change(out: &mut impl Write, path: &Path, file: &Option<File>) -> Result<()> {
    let Some(file) = file else {
        return Ok(out.write_all(&[b"D ", &quote(path)[..], b"\n"].concat())?);
    };
    write!(out, "M {:o} inline ", file.mode as u32)?;
    out.write_all(&quote(path))?;
    writeln!(out, "\ndata {}", file.bytes.len())?;
    out.write_all(&file.bytes)?;
    Ok(writeln!(out)?)
}
