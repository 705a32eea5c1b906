//! Turns an opening command into a request that no longer depends on the caller: the repository is
//! found, and stdin and temporary files are read.

use super::args::{ChangeArgs, DiffArgs, OpenFlags, Opening, StashCommand};
use super::revisions;
use crate::api::{AgentContext, Open};
use crate::change::{Content, Input, Pair};
use crate::client::Client;
use crate::error::{Error, ErrorKind, Result};
use crate::git::{Base, Git, Query, Repo, Tip};
use crate::home::Home;
use crate::ledger::{Ledger, Occasion};
use crate::patch::MAX_PATCH_BYTES;
use crate::review::parse_steps;
use crate::server::MAX_REQUEST_BYTES;
use crate::store::Subject;
use crate::text::{self, parse_json};
use docent_protocol::{Side, Sides};
use serde_json::Value;
use std::collections::BTreeSet;
use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

pub struct Resolver<'a> {
    home: &'a Home,
    cwd: &'a Path,
    /// Unset once it has been read, and over MCP.
    has_stdin: bool,
    /// What the pager has read.
    paged: Option<&'a [u8]>,
}

impl<'a> Resolver<'a> {
    pub fn new(home: &'a Home, cwd: &'a Path, has_stdin: bool) -> Self {
        Resolver { home, cwd, has_stdin, paged: None }
    }

    pub fn with_paged(self, paged: &'a [u8]) -> Self {
        Resolver { paged: Some(paged), ..self }
    }

    pub fn resolve(mut self, opening: Option<Opening>, flags: &OpenFlags, paths: Vec<String>) -> Result<Open> {
        let notes = flags.agent_context.as_deref().map(|file| self.json::<AgentContext>(file)).transpose()?;
        if let Some(version) = notes.as_ref().and_then(|notes| notes.version).filter(|version| *version != 1) {
            return Err(Error::invalid(format!(
                "--agent-context has version {version}, and this docent reads version 1"
            )));
        }
        let git = || Repo::discover(self.cwd).map(Git::new);
        let titled = |git: &Git, label: &str| format!("{} {label}", git.repo.name());
        match (&flags.base, &opening) {
            (None, _) | (_, Some(Opening::Walk { .. })) => {}
            (Some(base), None | Some(Opening::Diff { what: DiffArgs { since_review: true, .. }, .. })) => {
                self.choose_base(base)?
            }
            (Some(_), Some(_)) => {
                return Err(Error::invalid("--base is for the whole review, and this command names its own two sides")
                    .hint("Run `docent --base REV` alone."));
            }
        }
        let (title, input) = match opening {
            Some(Opening::Walk { file, .. }) => return self.walk(&file, flags.base.clone(), notes),
            None => {
                let git = git()?;
                let pathspecs = revisions::pathspecs(&git.repo.root, self.cwd, &paths);
                Input::review(git.repo, pathspecs)
            }
            Some(Opening::Diff { what: DiffArgs { since_review: true, targets, paths, .. }, .. }) => {
                let git = git()?;
                let (range, label) = revisions::diff(&git, self.cwd, &targets, &paths, false, true)?;
                match (&range.base, &range.tip) {
                    (Base::Index, _) => Input::since_round(git.repo, range.pathspecs),
                    (_, Tip::Revision(_)) => (
                        titled(&git, &format!("{label} since the last round")),
                        Input::Since { repo: git.repo, pathspecs: range.pathspecs.clone(), range: Some(range) },
                    ),
                    _ => return Err(Error::invalid("--since-review takes a range of commits, or none")),
                }
            }
            Some(Opening::Diff { what: DiffArgs { staged, exclude_untracked, targets, paths, .. }, .. }) => {
                match (git(), &targets[..]) {
                    (git, [old, new])
                        if !staged && paths.is_empty() && self.are_files(git.as_ref().ok(), [old, new]) =>
                    {
                        let pairs = self.pairs(Sides { old: old.as_ref(), new: new.as_ref() }, None, &|path| {
                            Ok(Content::Disk(path))
                        })?;
                        (format!("{old} → {new}"), Input::Files(pairs))
                    }
                    (git, _) => {
                        let git = git?;
                        let (query, label) =
                            revisions::diff(&git, self.cwd, &targets, &paths, staged, !exclude_untracked)?;
                        (titled(&git, &label), Input::Diff { repo: git.repo, query })
                    }
                }
            }
            Some(Opening::Show { revision, paths, .. }) => {
                let git = git()?;
                let query = revisions::commit(&git, &revision, revisions::pathspecs(&git.repo.root, self.cwd, &paths))?;
                (titled(&git, &format!("show {revision}")), Input::Show { repo: git.repo, query })
            }
            Some(Opening::Stash(StashCommand::Show { stash, .. })) => {
                let git = git()?;
                let name = stash.as_ref().map_or("refs/stash".into(), |name| {
                    if name.parse::<u32>().is_ok() { format!("stash@{{{name}}}") } else { name.clone() }
                });
                let missing = |_| {
                    Error::not_found(
                        stash.as_ref().map_or("there is no stash".into(), |name| format!("no stash {name}")),
                    )
                    .hint("`git stash list` lists them.")
                };
                let query = revisions::commit(&git, &name, Vec::new()).map_err(missing)?;
                (
                    titled(&git, &stash.map_or("stash".into(), |name| format!("stash {name}"))),
                    Input::Stash { repo: git.repo, query },
                )
            }
            Some(Opening::Pr { request, .. }) => super::assist::pull_request(self.home, self.cwd, &request)?,
            Some(Opening::Patch { file, .. }) => self.patch(&file)?,
            Some(Opening::Pager { file, .. }) => self.patch(&file.unwrap_or("-".into()))?,
            Some(Opening::Difftool { left, right, name, .. }) => {
                // Git deletes its temporary files as soon as we return.
                let keep = |path: PathBuf| {
                    Ok(Content::Stored(
                        self.upload(&text::read_file(&path).map_err(|error| error.about(path.display()))?)?,
                    ))
                };
                let pairs =
                    self.pairs(Sides { old: &left, new: &right }, name.filter(|name| !name.is_empty()), &keep)?;
                (
                    if let [only] = &pairs[..] { format!("difftool {}", only.path) } else { "difftool".into() },
                    Input::Difftool(pairs),
                )
            }
        };
        Ok(Open::Change { subject: Subject::new(title, input, self.cwd).into(), notes })
    }

    /// For the commands that take the arguments of `diff`. With nothing named, they mean what a bare `docent` shows.
    pub fn change(self, ChangeArgs { what, base }: ChangeArgs) -> Result<Open> {
        if let Some(base) = &base {
            self.choose_base(base)?;
        }
        let flags = OpenFlags::default();
        let names_only_paths = |git: &Git| -> Result<bool> {
            Ok(revisions::diff(git, self.cwd, &what.targets, &what.paths, false, true)?.0.base == Base::Index)
        };
        let git = Repo::discover(self.cwd).map(Git::new);
        let is_two_files = matches!(&what.targets[..], [old, new] if self.are_files(git.as_ref().ok(), [old, new]));
        if what.staged || what.since_review || is_two_files || !names_only_paths(git.as_ref().map_err(Clone::clone)?)? {
            return self.resolve(Some(Opening::Diff { what, flags: flags.clone() }), &flags, Vec::new());
        }
        let (repo, paths) = (git?.repo, [what.targets, what.paths].concat());
        if !what.exclude_untracked {
            return self.resolve(None, &flags, paths);
        }
        let base = Ledger::open(self.home)?.review_scope(&repo, Occasion::Looking)?.base.commit.clone();
        let pathspecs = revisions::pathspecs(&repo.root, self.cwd, &paths);
        let query = Query { base: Base::Revision(base), tip: Tip::WorkingTree { untracked: false }, pathspecs };
        let subject = Subject::new(format!("{} tracked files", repo.name()), Input::Diff { repo, query }, self.cwd);
        Ok(Open::Change { subject: subject.into(), notes: None })
    }

    fn choose_base(&self, revision: &str) -> Result<()> {
        Ledger::open(self.home)?.choose_base(&Repo::discover(self.cwd)?, revision)
    }

    pub fn json<T: serde::de::DeserializeOwned>(&mut self, file: &Path) -> Result<T> {
        parse_json(&self.read(file, MAX_REQUEST_BYTES, "a request")?).map_err(|error| error.about(name_of(file)))
    }

    fn walk(&mut self, file: &Path, base: Option<String>, notes: Option<AgentContext>) -> Result<Open> {
        let mut body: Value = self.json(file)?;
        let cwd = body["cwd"].as_str().map_or(self.cwd.into(), |cwd| self.cwd.join(cwd));
        let base = match (base, &body["base"]) {
            (Some(base), _) => Some(base),
            (None, Value::Null) => None,
            (None, Value::String(base)) => Some(base.clone()),
            (None, _) => return Err(Error::invalid("base: must be a revision, or \"branch\"")),
        };
        let steps = if body.is_array() { Some(body) } else { body.get_mut("steps").map(Value::take) };
        Ok(Open::Walk { steps: parse_steps(steps)?, cwd, base, notes })
    }

    fn patch(&mut self, file: &Path) -> Result<(String, Input)> {
        let hash = match self.paged {
            Some(bytes) => self.upload(bytes)?,
            None => self.read(file, MAX_PATCH_BYTES, "a patch").and_then(|bytes| self.upload(&bytes))?,
        };
        Ok((format!("patch from {}", name_of(file)), Input::Patch(hash)))
    }

    /// Two folders of a repository are paths to diff, and a revision wins over a file of its name.
    fn are_files(&self, git: Option<&Git>, names: [&String; 2]) -> bool {
        let Some(git) = git else { return true };
        let is_outside = |name: &&String| {
            dunce::canonicalize(self.cwd.join(name)).is_ok_and(|path| !path.starts_with(&git.repo.root))
        };
        names.iter().all(|name| {
            self.cwd.join(name).metadata().is_ok_and(|found| !found.is_dir() || names.iter().any(is_outside))
                && git.find(name).is_ok_and(|found| found.is_none())
        })
    }

    fn pairs(
        &self,
        given: Sides<&Path>,
        name: Option<String>,
        content: &dyn Fn(PathBuf) -> Result<Content>,
    ) -> Result<Vec<Pair>> {
        let tops = Sides::each(|side| self.cwd.join(given[side]));
        let pair = |path: String, previous_path, files: Sides<Option<PathBuf>>| {
            Ok(Pair {
                path,
                previous_path,
                contents: Sides { old: files.old.map(content).transpose()?, new: files.new.map(content).transpose()? },
            })
        };
        if tops.old.is_dir() && tops.new.is_dir() {
            let inside = |top: &PathBuf| {
                let entries = walkdir::WalkDir::new(top).into_iter().filter_entry(|entry| entry.file_name() != ".git");
                let files = entries
                    .map(|entry| entry.map_err(Error::invalid))
                    .filter(|entry| entry.as_ref().map_or(true, |entry| entry.path().is_file()));
                files
                    .map(|entry| entry.map(|entry| entry.path().strip_prefix(top).unwrap_or(entry.path()).to_owned()))
                    .collect::<Result<BTreeSet<_>>>()
            };
            let names = Sides { old: inside(&tops.old)?, new: inside(&tops.new)? };
            let files = |name: &PathBuf| Sides::each(|side| names[side].contains(name).then(|| tops[side].join(name)));
            return names
                .old
                .union(&names.new)
                .map(|name| pair(name.to_string_lossy().replace('\\', "/"), None, files(name)))
                .collect();
        }
        let file = |side: Side| match dunce::canonicalize(&tops[side]) {
            _ if given[side] == Path::new("/dev/null") => Ok(None),
            Ok(path) if path.is_file() => Ok(Some(path)),
            _ => Err(text::read_file(&tops[side])
                .err()
                .unwrap_or(Error::invalid("cannot be read"))
                .about(given[side].display())),
        };
        let files = Sides { old: file(Side::Old)?, new: file(Side::New)? };
        let shown = Sides::each(|side| given[side].display().to_string());
        let previous_path = (name.is_none() && files.old.is_some() && files.new.is_some() && shown.old != shown.new)
            .then(|| shown.old.clone());
        Ok(vec![pair(name.unwrap_or(if files.new.is_some() { shown.new } else { shown.old }), previous_path, files)?])
    }

    fn upload(&self, bytes: &[u8]) -> Result<String> {
        Client::connect_or_start(self.home)?.upload(bytes)
    }

    fn read(&mut self, file: &Path, limit: u64, what: &str) -> Result<Vec<u8>> {
        let too_large = || {
            Error::new(ErrorKind::TooLarge, format!("{what} may be at most {} MiB", limit >> 20)).about(name_of(file))
        };
        let unreadable = |error: std::io::Error| Error::invalid(error).about(name_of(file));
        let input: Box<dyn Read> = if file == Path::new("-") || file == Path::new("/dev/stdin") {
            if !std::mem::take(&mut self.has_stdin) || std::io::stdin().is_terminal() {
                return Err(Error::invalid("there is nothing to read on stdin").hint("Name a file, or pipe one in."));
            }
            Box::new(std::io::stdin().lock())
        } else {
            let path = self.cwd.join(file);
            match path.metadata().map_err(unreadable)? {
                found if !found.is_file() && !is_substituted(file) => {
                    return Err(Error::invalid("is not a regular file")
                        .about(name_of(file))
                        .hint("To read from a pipe, give `-`."));
                }
                found if found.len() > limit => return Err(too_large()),
                _ => Box::new(std::fs::File::open(path).map_err(unreadable)?),
            }
        };
        let mut bytes = Vec::new();
        input.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)?;
        if bytes.len() as u64 > limit { Err(too_large()) } else { Ok(bytes) }
    }
}

/// Whether it is a pipe that the shell has opened for us, as for `<(command)`. Any other could block for ever.
fn is_substituted(file: &Path) -> bool {
    let number = file.strip_prefix("/dev/fd").or(file.strip_prefix("/proc/self/fd")).ok();
    number.and_then(|number| number.to_str()?.parse::<u32>().ok()).is_some_and(|number| number > 2)
}

fn name_of(file: &Path) -> String {
    if file == Path::new("-") { "stdin".into() } else { file.display().to_string() }
}
