//! Follows a sandbox's processes, and notes each file that they use under the job that used it.

use super::QUESTIONS;
use super::accesses::{Access, Accesses, Job, PathId, PathTable, Trace};
use super::conditions::{Compile, Conditions, Digests};
use super::paths::{FileType, Resolver};
use super::ptrace::{self, Event};
use super::syscalls::{self, Operand, Operation};
use crate::plan::layout::Area;
use crate::support::digest::Digest;
use crate::support::files;
use anyhow::{Context, Result};
use bstr::ByteSlice;
use fs_err as fs;
use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Shows `launch.sh` that there is a tracer to ask.
const PRESENT: &str = "present";

/// A process or a thread. A new one starts as a copy of its parent.
#[derive(Clone, Default)]
struct Process {
    role: Role,
    /// Whether it runs dash, whose `test -f` calls `stat`.
    is_shell: bool,
    /// The run of a compiler that it is a part of.
    compile: Option<Rc<RefCell<Compile>>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    /// bubblewrap.
    #[default]
    Sandbox,
    /// The program that the sandbox was made for.
    Program,
    /// With its place in [`Trace::jobs`], and whether it is that job's first process.
    Job(usize, bool),
}

pub struct Tracer<'a, F> {
    /// The host's side of [`QUESTIONS`].
    questions: &'a Path,
    on_start: F,
    resolver: Resolver<'a>,
    digests: Digests,
    processes: HashMap<i32, Process>,
    /// New processes that wait until their parent has been seen to start them.
    unclaimed: HashSet<i32>,
    /// The launchers whose compiler really ran, so that they have nothing to check.
    compiled: HashSet<String>,
    trace: Option<Trace>,
}

impl<'a, F: FnMut(i32) -> Result<()>> Tracer<'a, F> {
    pub fn new(questions: &'a Path, table: &'a mut PathTable, on_start: F) -> Result<Self> {
        fs::write(questions.join(PRESENT), "")?;
        let (processes, unclaimed, compiled, digests) = Default::default();
        let resolver = Resolver::new(table);
        Ok(Self {
            questions,
            on_start,
            resolver,
            digests,
            processes,
            unclaimed,
            compiled,
            trace: None,
        })
    }

    /// Returns when all processes have ended. There is no trace if the program never started.
    pub fn follow(mut self) -> Result<Option<Trace>> {
        while let Some((pid, event)) = ptrace::wait() {
            match event {
                Event::Ready if !self.processes.contains_key(&pid) => {
                    self.unclaimed.insert(pid);
                    continue;
                }
                Event::Started { child, is_thread } => self.started(pid, child, is_thread),
                Event::Executed { former_id } => self.executed(pid, former_id)?,
                Event::Call { number, arguments } => self.called(pid, number, arguments)?,
                Event::Ended(code) => self.ended(pid, code),
                _ => {}
            }
            ptrace::resume(pid, &event);
        }
        Ok(self.trace)
    }

    fn started(&mut self, parent: i32, child: i32, is_thread: bool) {
        let mut process = self.processes.entry(parent).or_default().clone();
        match (process.role, &mut self.trace) {
            (Role::Program, Some(trace)) if !is_thread => {
                process.role = Role::Job(trace.jobs.len(), true);
                trace.jobs.push(Job::default());
            }
            (Role::Job(job, _), _) => process.role = Role::Job(job, false),
            _ => {}
        }
        self.processes.insert(child, process);
        if self.unclaimed.remove(&child) {
            ptrace::resume(child, &Event::Ready);
        }
    }

    fn executed(&mut self, pid: i32, former_id: i32) -> Result<()> {
        if former_id != pid {
            self.processes.remove(&former_id);
        }
        let mut process = self.processes.remove(&pid).unwrap_or_default();
        if self.trace.is_none() && self.is_in_sandbox(pid) {
            self.resolver.enter(of_process(pid, "root"));
            (process.role, self.trace) = (Role::Program, Some(Trace::default()));
            (self.on_start)(pid)?;
        }
        if let (Role::Job(job, _), Some(trace)) = (process.role, &mut self.trace) {
            let command_line = || Digest::of_file(&of_process(pid, "cmdline")).ok();
            trace.jobs[job].command = trace.jobs[job].command.or_else(command_line);
        }
        // For a script this is the interpreter, which the kernel opened with no system call.
        let program = of_process(pid, "exe").read_link().unwrap_or_default();
        process.is_shell = program.ends_with("dash");
        self.used(&process, &program.to_string_lossy(), Operation::Read);
        self.processes.insert(pid, process);
        Ok(())
    }

    fn is_in_sandbox(&self, pid: i32) -> bool {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        identity(&of_process(pid, &format!("root{QUESTIONS}"))) == identity(self.questions)
    }

    fn ended(&mut self, pid: i32, code: Option<i32>) {
        self.unclaimed.remove(&pid);
        let Some(Process { role, .. }) = self.processes.remove(&pid) else { return };
        if let (Role::Job(job, true), Some(trace)) = (role, &mut self.trace) {
            trace.jobs[job].exit_code = code;
        }
        // One that is killed just as it starts a child never reports that child.
        if code.is_none() {
            for child in std::mem::take(&mut self.unclaimed) {
                let role = if let Role::Job(job, _) = role { Role::Job(job, false) } else { role };
                self.processes.insert(child, Process { role, ..Process::default() });
                ptrace::resume(child, &Event::Ready);
            }
        }
    }

    fn called(&mut self, pid: i32, number: i64, arguments: [u64; 6]) -> Result<()> {
        let Some(process) = self.processes.get(&pid).filter(|found| found.role != Role::Sandbox)
        else {
            return Ok(());
        };
        let process = process.clone();
        let mut followed = false;
        for operand in syscalls::operands(number) {
            let Ok(path) = absolute_path(pid, operand, arguments) else {
                followed = false;
                break;
            };
            followed = true;
            let operation = match operand.operation {
                Operation::Open(flags) => opening(arguments[flags] as i32),
                Operation::OpenHow(how) => opening(ptrace::read_number(pid, arguments[how]) as i32),
                other => other,
            };
            match path.as_ref().map(|path| (path, path.strip_prefix(QUESTIONS))) {
                Some((_, Some(question))) => self.answer(pid, question.trim_start_matches('/'))?,
                Some((path, None)) => self.used(&process, path, operation),
                None => {}
            }
        }
        if !followed {
            self.with_accesses(&process, |accesses| accesses.incomplete = true);
        }
        Ok(())
    }

    /// Notes that `process` is about to do `operation` with `path`.
    fn used(&mut self, process: &Process, path: &str, operation: Operation) {
        if process.role == Role::Sandbox {
            return;
        }
        let on_name = matches!(operation, Operation::Replace | Operation::Rename);
        let resolved = self.resolver.resolve(path, !on_name);
        for id in resolved.way {
            let area = Area::of(self.resolver.path(id));
            let is_folder = self.resolver.file_type(id, area) == FileType::Folder;
            self.note(process, id, if is_folder { Access::Lookup } else { Access::Read });
        }
        let Some((id, file_type)) = resolved.end else { return };
        let access = match (operation, &file_type) {
            _ if !resolved.reached => Access::Lookup,
            (Operation::MakeFolder, FileType::Absent) => Access::Write,
            (Operation::Change | Operation::Replace | Operation::Rename, _) => Access::Write,
            (Operation::Read, FileType::File | FileType::Folder) => Access::Read,
            (Operation::Stat, FileType::File)
                if process.role == Role::Program || process.is_shell =>
            {
                Access::Stat
            }
            // ccache, for one, takes a file whose `stat` is unchanged as read.
            (Operation::Stat, FileType::File) => Access::Read,
            _ => Access::Lookup,
        };
        self.note(process, id, access);
        if let Some(compile) = process.compile.as_ref().filter(|_| file_type == FileType::Absent) {
            compile.borrow_mut().absent.insert(id);
        }
        if access == Access::Write {
            // It needs the folders above, which another job may have made.
            let path = PathBuf::from(self.resolver.path(id));
            for folder in path.ancestors().skip(1).filter_map(Path::to_str) {
                if let Some(id) = self.resolver.table.find(folder) {
                    self.note(process, id, Access::Lookup);
                }
            }
        }
        // Each file in a renamed folder gets a name that no system call has shown.
        if (operation, file_type) == (Operation::Rename, FileType::Folder)
            && Area::of(self.resolver.path(id)) == Area::Build
            && process.role != Role::Program
        {
            self.with_accesses(process, |accesses| accesses.incomplete = true);
        }
    }

    fn note(&mut self, process: &Process, id: PathId, access: Access) {
        self.with_accesses(process, |accesses| accesses.note(id, access));
    }

    fn with_accesses(&mut self, process: &Process, mut change: impl FnMut(&mut Accesses)) {
        process.compile.iter().for_each(|compile| change(&mut compile.borrow_mut().accesses));
        match (process.role, &mut self.trace) {
            (Role::Job(job, _), Some(trace)) => change(&mut trace.jobs[job].accesses),
            (_, Some(trace)) => change(&mut trace.own),
            (_, None) => {}
        }
    }

    /// A script asks by looking for the file `LAUNCHER.QUESTION`, and is stopped meanwhile. Its
    /// answer is that file. `LAUNCHER` is the id of the process that runs `launch.sh`.
    fn answer(&mut self, pid: i32, name: &str) -> Result<()> {
        let Some((launcher, question)) =
            name.split_once('.').filter(|(launcher, _)| launcher.parse::<u32>().is_ok())
        else {
            return Ok(());
        };
        let process = self.processes.get_mut(&pid).expect("it has just made a call");
        let answer = match (question, &process.compile) {
            ("begin", _) => {
                process.compile = starting_compile(pid).ok().map(|new| Rc::new(new.into()));
                self.compiled.insert(launcher.to_owned());
                return Ok(());
            }
            // An object with no conditions is never taken from the cache.
            ("conditions", compile) => (compile.as_ref())
                .and_then(|compile| {
                    Conditions::of(&compile.borrow(), &mut self.resolver, &mut self.digests).ok()
                })
                .map_or(Ok(Vec::new()), |conditions| serde_json::to_vec(&conditions))?,
            ("is-stale", _) => {
                let process = process.clone();
                if self.compiled.remove(launcher) || self.cached_object_holds(&process, launcher) {
                    return files::remove(&self.questions.join(name));
                }
                Vec::new()
            }
            _ => return Ok(()),
        };
        files::write_atomic(&self.questions.join(name), answer)
    }

    fn cached_object_holds(&mut self, process: &Process, launcher: &str) -> bool {
        let printed = std::fs::read(self.questions.join(format!("{launcher}.printed")));
        let conditions = serde_json::from_slice::<Conditions>(&printed.unwrap_or_default());
        let (Ok(conditions), Role::Job(job, _), Some(trace)) =
            (conditions, process.role, &self.trace)
        else {
            return false;
        };
        let mut looked_at = Accesses::default();
        let holds = conditions.cover_links(&mut self.resolver, &trace.jobs[job].accesses)
            && conditions.hold(&mut self.resolver, &mut self.digests, &mut looked_at);
        self.with_accesses(process, |accesses| accesses.extend(&looked_at));
        holds
    }
}

fn of_process(pid: i32, name: &str) -> PathBuf {
    format!("/proc/{pid}/{name}").into()
}

/// What opening a file with these flags does.
fn opening(flags: i32) -> Operation {
    match () {
        () if flags & libc::O_TMPFILE == libc::O_TMPFILE => Operation::Lookup,
        () if flags & libc::O_PATH != 0 => Operation::Stat,
        () if flags & (libc::O_ACCMODE | libc::O_CREAT | libc::O_TRUNC) != 0 => Operation::Change,
        () => Operation::Read,
    }
}

/// The path in a system call; none if the call is about a descriptor, which was seen to be opened.
/// It fails for a path that cannot be followed.
fn absolute_path(pid: i32, operand: &Operand, arguments: [u64; 6]) -> Result<Option<String>> {
    let path = match ptrace::read_string(pid, arguments[operand.path]) {
        // The call itself will fail, or has no path.
        Err(error) if error.raw_os_error() == Some(libc::EFAULT) => return Ok(None),
        path => String::from_utf8(path?)?,
    };
    let folder = match operand.folder.map(|index| arguments[index] as i32) {
        _ if path.is_empty() => return Ok(None),
        _ if path.starts_with('/') => {
            // Such as `/proc/self/cwd/a.h`.
            let through_proc = path.starts_with("/proc/")
                && matches!(path.split('/').nth(3), Some("cwd" | "root"))
                && path.split('/').count() > 4;
            anyhow::ensure!(!through_proc, "its links lead elsewhere for the tracer");
            return Ok(Some(path));
        }
        None | Some(libc::AT_FDCWD) => "cwd".to_owned(),
        Some(descriptor) => format!("fd/{descriptor}"),
    };
    // With no such descriptor, the call itself will fail.
    let Ok(folder) = of_process(pid, &folder).read_link() else { return Ok(None) };
    Ok(Some(format!("{}/{path}", folder.to_str().context("it is not UTF-8")?)))
}

/// The compile whose command line the process `pid` has as its arguments.
fn starting_compile(pid: i32) -> Result<Compile> {
    let words = fs::read(of_process(pid, "cmdline"))?;
    let words = Vec::from_iter(words.split_str("\0"));
    let depfile = words.windows(2).rfind(|pair| pair[0] == b"-MF").context("it has no depfile")?;
    Ok(Compile {
        folder: fs::read_link(of_process(pid, "cwd"))?.to_string_lossy().into_owned(),
        depfile: depfile[1].to_str()?.to_owned(),
        accesses: Accesses::default(),
        absent: HashSet::new(),
    })
}
