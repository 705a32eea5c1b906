//! Turns an opening command into a request that no longer depends on the caller: the repository is
//! found, and stdin and temporary files are read.

use super::args::{ChangeArgs, DiffArgs, OpenFlags, Opening, StashCommand};
use super::pairs::{Pairing, is_substituted};
use super::revisions;
use crate::api::keys::conform;
use crate::api::{AgentContext, Open, Walk};
use crate::client::Client;
use crate::server::MAX_REQUEST_BYTES;
use docent_diff::patch::MAX_PATCH_BYTES;
use docent_error::{Error, ErrorKind, Result};
use docent_git::{Base, Git, Query, Repo, Tip};
use docent_protocol::Sides;
use docent_review::ledger::{Ledger, Occasion};
use docent_store::{Input, Subject};
use docent_system::home::Home;
use docent_system::input::parse_json;
use serde_json::Value;
use std::io::{IsTerminal, Read};
use std::path::Path;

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
        let notes = flags.agent_context.as_deref().map(|file| self.notes(file)).transpose()?;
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
                revisions::require_working_tree(&git)?;
                let pathspecs = revisions::pathspecs(&git.repo.root, self.cwd, &paths);
                Input::review(git.repo, pathspecs)
            }
            Some(Opening::Diff { what, .. }) if what.since_review => {
                let git = git()?;
                let (range, label) = revisions::diff(&git, self.cwd, &what)?;
                match (&range.base, &range.tip) {
                    (Base::Index, _) => Input::since_round(git.repo, range.pathspecs),
                    (_, Tip::Revision(_)) => (
                        titled(&git, &format!("{label} since the last round")),
                        Input::Since { repo: git.repo, pathspecs: range.pathspecs.clone(), range: Some(range) },
                    ),
                    _ => return Err(Error::invalid("--since-review takes a range of commits, or none")),
                }
            }
            Some(Opening::Diff { what, .. }) => match (git(), &what.targets[..]) {
                (git, [old, new]) if Pairing::applies(self.cwd, git.as_ref().ok(), &what) => {
                    let names = Sides { old: old.as_str(), new: new.as_str() };
                    let pairs =
                        self.pairing(git.as_ref().ok(), false).pairs(Sides::each(|side| names[side].as_ref()), None)?;
                    (format!("{old} → {new}"), Input::Files(pairs))
                }
                (git, _) => {
                    let git = git?;
                    let (query, label) = revisions::diff(&git, self.cwd, &what)?;
                    (titled(&git, &label), Input::Diff { repo: git.repo, query })
                }
            },
            Some(Opening::Show { revision, paths, .. }) => {
                let git = git()?;
                let query =
                    revisions::commits(&git, &revision, revisions::pathspecs(&git.repo.root, self.cwd, &paths))?;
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
                let query = revisions::commits(&git, &name, Vec::new()).map_err(missing)?;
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
                let pairs = self
                    .pairing(None, true)
                    .pairs(Sides { old: &left, new: &right }, name.filter(|name| !name.is_empty()))?;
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
        let names_only_paths =
            |git: &Git| -> Result<bool> { Ok(revisions::diff(git, self.cwd, &what)?.0.base == Base::Index) };
        let git = Repo::discover(self.cwd).map(Git::new);
        let is_two_files = Pairing::applies(self.cwd, git.as_ref().ok(), &what);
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

    pub fn json(&mut self, file: &Path) -> Result<Value> {
        parse_json(&self.read(file, MAX_REQUEST_BYTES, "a request")?).map_err(|error| error.about(name_of(file)))
    }

    fn notes(&mut self, file: &Path) -> Result<AgentContext> {
        let mut body = self.json(file)?;
        let warnings =
            conform::<AgentContext>(&mut body).iter().map(|warning| format!("--agent-context: {warning}")).collect();
        let notes =
            serde_path_to_error::deserialize(body).map_err(|error| Error::invalid(error).about(name_of(file)))?;
        Ok(AgentContext { warnings, ..notes })
    }

    fn walk(&mut self, file: &Path, base: Option<String>, notes: Option<AgentContext>) -> Result<Open> {
        let mut body = match self.json(file)? {
            body @ Value::Object(_) => body,
            steps => Value::from_iter([("steps", steps)]),
        };
        let warnings = conform::<Walk>(&mut body);
        body["action"] = "start".into();
        let walk: Walk = serde_path_to_error::deserialize(body).map_err(Error::invalid)?;
        let cwd = walk.cwd.as_ref().map_or(self.cwd.into(), |cwd| self.cwd.join(cwd));
        let walk = Walk { base: base.or(walk.base), repo: Repo::of_caller(&cwd), cwd: Some(cwd), warnings, ..walk };
        Ok(Open::Walk { walk: walk.into(), notes })
    }

    fn patch(&mut self, file: &Path) -> Result<(String, Input)> {
        let hash = match self.paged {
            Some(bytes) => self.upload(bytes)?,
            None => self.read(file, MAX_PATCH_BYTES, "a patch").and_then(|bytes| self.upload(&bytes))?,
        };
        Ok((format!("patch from {}", name_of(file)), Input::Patch(hash)))
    }

    fn pairing<'b>(&'b self, git: Option<&'b Git>, copies_files: bool) -> Pairing<'b> {
        Pairing { home: self.home, cwd: self.cwd, git, copies_files }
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

fn name_of(file: &Path) -> String {
    if file == Path::new("-") { "stdin".into() } else { file.display().to_string() }
}
