//! Turns an opening command into a request that no longer depends on the caller: the repository is
//! found, and stdin and temporary files are read.

use super::args::{ChangeArgs, DiffArgs, Opening, OpeningCommand, StashCommand};
use super::input::{InputReader, Stdin, display_name};
use super::pairs::{FileContents, PairReader, names_two_files};
use super::revisions;
use crate::api::notes::AgentContext;
use crate::api::open::Open;
use crate::api::walk::Walk;
use crate::client::Client;
use crate::output::say;
use docent_diff::patch::MAX_PATCH_BYTES;
use docent_error::{Error, Result};
use docent_git::{Base, Git, Query, Repo, Tip};
use docent_protocol::{Sides, visible};
use docent_review::ledger;
use docent_review::ledger::{Ledger, Occasion};
use docent_store::{Input, Subject};
use docent_system::home::Home;
use std::path::Path;

pub struct Resolver<'a> {
    home: &'a Home,
    cwd: &'a Path,
    reader: InputReader<'a>,
    /// The patch, if the pager has already read it.
    paged: Option<&'a [u8]>,
}

/// A session's title, and what it compares.
type TitledInput = (String, Input);

impl<'a> Resolver<'a> {
    pub fn new(home: &'a Home, cwd: &'a Path, stdin: Stdin) -> Self {
        Resolver { home, cwd, reader: InputReader::new(cwd, stdin), paged: None }
    }

    pub fn with_paged(self, paged: &'a [u8]) -> Self {
        Resolver { paged: Some(paged), ..self }
    }

    pub fn resolve(mut self, OpeningCommand { opening, flags, paths }: OpeningCommand) -> Result<Open> {
        let notes = flags.agent_context.as_deref().map(|file| self.read_notes(file)).transpose()?;
        match (&flags.base, &opening) {
            // A walk's base is its own, and is not remembered.
            (None, _) | (_, Some(Opening::Walk { .. })) => {}
            (Some(base), None | Some(Opening::Diff { what: DiffArgs { since_review: true, .. }, .. })) => {
                self.choose_base(base)?;
            }
            (Some(_), Some(_)) => {
                return Err(Error::invalid("--base is for the whole review, and this command names its own two sides")
                    .hint("Run `docent --base REV` alone."));
            }
        }
        let (title, input) = match opening {
            None => self.whole_review(&paths)?,
            Some(Opening::Diff { what, .. }) => self.diff(&what)?,
            Some(Opening::Show { revision, paths, .. }) => self.show(&revision, &paths)?,
            Some(Opening::Stash(StashCommand::Show { stash, .. })) => self.stash(stash.as_deref())?,
            Some(Opening::Pr { request, .. }) => {
                let progress = |text: String| say(&visible(&text));
                docent_assist::forge::fetch(self.home, self.cwd, &request, &progress)?
            }
            Some(Opening::Patch { file, .. }) => self.patch(&file)?,
            Some(Opening::Pager { file, .. }) => self.patch(&file.unwrap_or("-".into()))?,
            Some(Opening::Difftool { left, right, name, .. }) => {
                self.difftool(Sides { old: &left, new: &right }, name)?
            }
            Some(Opening::Walk { file, .. }) => {
                let mut walk = Walk::from_file(self.reader.read_json(&file)?)?;
                walk.set_caller(self.cwd);
                walk.base = flags.base.or(walk.base);
                return Ok(Open::Walk { walk: walk.into(), notes });
            }
        };
        Ok(Open::Change { subject: Subject::new(title, input, self.cwd).into(), notes })
    }

    /// For the commands that take the arguments of `diff`. With no revision named, they mean what a bare `docent` shows.
    pub fn resolve_change(self, ChangeArgs { what, base }: ChangeArgs) -> Result<Subject> {
        if let Some(base) = &base {
            self.choose_base(base)?;
        }
        let (title, input) = if self.names_its_own_sides(&what)? {
            self.diff(&what)?
        } else if what.exclude_untracked {
            self.tracked_files_of_review(&[what.targets, what.paths].concat())?
        } else {
            self.whole_review(&[what.targets, what.paths].concat())?
        };
        Ok(Subject::new(title, input, self.cwd))
    }

    fn names_its_own_sides(&self, what: &DiffArgs) -> Result<bool> {
        let git = self.git();
        if what.staged || what.since_review || names_two_files(self.cwd, git.as_ref().ok(), what) {
            return Ok(true);
        }
        let (query, _) = revisions::diff(&git?, self.cwd, what)?;
        Ok(query.base != Base::Index)
    }

    fn git(&self) -> Result<Git> {
        Repo::discover(self.cwd).map(Git::new)
    }

    fn choose_base(&self, revision: &str) -> Result<()> {
        ledger::choose_base(&Ledger::open(self.home)?, &Repo::discover(self.cwd)?, revision)
    }

    fn read_notes(&mut self, file: &Path) -> Result<AgentContext> {
        let content = self.reader.read_json(file)?;
        let notes = AgentContext::from_file(content).map_err(|error| error.about(display_name(file)))?;
        match notes.version {
            None | Some(1) => Ok(notes),
            Some(version) => {
                Err(Error::invalid(format!("--agent-context has version {version}, and this docent reads version 1")))
            }
        }
    }

    fn whole_review(&self, paths: &[String]) -> Result<TitledInput> {
        let git = self.git()?;
        revisions::require_working_tree(&git)?;
        let pathspecs = revisions::pathspecs(&git.repo.root, self.cwd, paths);
        Ok(Input::review(git.repo, pathspecs))
    }

    fn tracked_files_of_review(&self, paths: &[String]) -> Result<TitledInput> {
        let repo = Repo::discover(self.cwd)?;
        let base = ledger::review_scope(&Ledger::open(self.home)?, &repo, Occasion::Reading)?.base.commit.clone();
        let pathspecs = revisions::pathspecs(&repo.root, self.cwd, paths);
        let query = Query { base: Base::Revision(base), tip: Tip::WorkingTree { untracked: false }, pathspecs };
        Ok((title(&repo, "tracked files"), Input::Diff { repo, query }))
    }

    fn diff(&self, what: &DiffArgs) -> Result<TitledInput> {
        if what.since_review {
            return self.since_review(what);
        }
        // Two files can be compared outside any repository.
        let git = self.git();
        if let [old, new] = &what.targets[..]
            && names_two_files(self.cwd, git.as_ref().ok(), what)
        {
            let reader = self.pair_reader(git.as_ref().ok(), FileContents::FollowedOnDisk);
            let pairs = reader.pairs(Sides { old: old.as_ref(), new: new.as_ref() }, None)?;
            return Ok((format!("{old} → {new}"), Input::Files(pairs)));
        }
        let git = git?;
        let (query, label) = revisions::diff(&git, self.cwd, what)?;
        Ok((title(&git.repo, &label), Input::Diff { repo: git.repo, query }))
    }

    fn since_review(&self, what: &DiffArgs) -> Result<TitledInput> {
        let git = self.git()?;
        let (range, label) = revisions::diff(&git, self.cwd, what)?;
        match (&range.base, &range.tip) {
            (Base::Index, _) => Ok(Input::since_round(git.repo, range.pathspecs)),
            (_, Tip::Revision(_)) => Ok((
                title(&git.repo, &format!("{label} since the last round")),
                Input::Since { repo: git.repo, pathspecs: range.pathspecs.clone(), range: Some(range) },
            )),
            _ => Err(Error::invalid("--since-review takes a range of commits, or none")),
        }
    }

    fn show(&self, revision: &str, paths: &[String]) -> Result<TitledInput> {
        let git = self.git()?;
        let query = revisions::commits(&git, revision, revisions::pathspecs(&git.repo.root, self.cwd, paths))?;
        Ok((title(&git.repo, &format!("show {revision}")), Input::Show { repo: git.repo, query }))
    }

    fn stash(&self, name: Option<&str>) -> Result<TitledInput> {
        let git = self.git()?;
        let revision = match name {
            None => "refs/stash".into(),
            Some(number) if number.parse::<u32>().is_ok() => format!("stash@{{{number}}}"),
            Some(name) => name.into(),
        };
        let label = name.map_or("stash".into(), |name| format!("stash {name}"));
        let Ok(query) = revisions::commits(&git, &revision, Vec::new()) else {
            let message = if name.is_some() { format!("no {label}") } else { "there is no stash".into() };
            return Err(Error::not_found(message).hint("`git stash list` lists them."));
        };
        Ok((title(&git.repo, &label), Input::Stash { repo: git.repo, query }))
    }

    fn patch(&mut self, file: &Path) -> Result<TitledInput> {
        let read;
        let bytes = match self.paged {
            Some(bytes) => bytes,
            None => {
                read = self.reader.read(file, MAX_PATCH_BYTES, "a patch")?;
                &read
            }
        };
        let hash = Client::connect_or_start(self.home)?.upload(bytes)?;
        Ok((format!("patch from {}", display_name(file)), Input::Patch(hash)))
    }

    fn difftool(&self, files: Sides<&Path>, name: Option<String>) -> Result<TitledInput> {
        // Git deletes its temporary files as soon as we return.
        let reader = self.pair_reader(None, FileContents::CopiedToStore);
        let pairs = reader.pairs(files, name.filter(|name| !name.is_empty()))?;
        let title = match &pairs[..] {
            [only] => format!("difftool {}", only.path),
            _ => "difftool".into(),
        };
        Ok((title, Input::Difftool(pairs)))
    }

    fn pair_reader<'b>(&'b self, git: Option<&'b Git>, contents: FileContents) -> PairReader<'b> {
        PairReader { home: self.home, cwd: self.cwd, git, contents }
    }
}

fn title(repo: &Repo, label: &str) -> String {
    format!("{} {label}", repo.name())
}
