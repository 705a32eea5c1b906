//! Which files differ between two states of a repository, and how.

use super::{Git, output, run, spawn, stream};
use bstr::{BString, ByteSlice};
use docent_diff::patch::{GitPatches, Patch};
use docent_diff::version::Version;
use docent_error::{Error, Result};
use docent_protocol::{Side, Status};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::ffi::OsString;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

const COMMON: &[&str] =
    &["-M", "-l1000", "--no-ext-diff", "--no-textconv", "--no-color", "--no-relative", "--ignore-submodules=none"];
const PATCH: &[&str] = &[
    "--patch",
    "--full-index",
    "--unified=3",
    "--inter-hunk-context=0",
    "--diff-algorithm=myers",
    "--indent-heuristic",
    "--src-prefix=a/",
    "--dst-prefix=b/",
    "--submodule=short",
];

/// The old side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Base {
    Index,
    /// Nothing, if there is no commit yet.
    Head,
    Revision(String),
    /// The merge base of two revisions.
    Fork(String, String),
    /// The first parent, or nothing for a root.
    ParentOf(String),
}

/// The new side.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tip {
    WorkingTree { untracked: bool },
    Index,
    Revision(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub base: Base,
    pub tip: Tip,
    /// Git pathspecs, from the root.
    pub pathspecs: Vec<String>,
}

/// A query with its revisions resolved.
pub struct Comparison {
    pub git: Arc<Git>,
    pub made_at: Instant,
    /// The id of the old side, unless that is the index.
    pub old_commit: Option<String>,
    /// The id of the new side, if that is a revision.
    pub new_commit: Option<String>,
    command: Vec<String>,
    pathspecs: Vec<String>,
    tip: Tip,
}

/// A file that may differ. One that was only touched is listed too, and then has no patch.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Entry {
    pub path: BString,
    pub previous_path: Option<BString>,
    pub status: Status,
    /// Modes and object ids: with the file's own date, they tell whether a patch still holds.
    pub state: BString,
}

impl Entry {
    /// Its path, then the one it had.
    pub fn paths(&self) -> impl Iterator<Item = &BString> {
        std::iter::once(&self.path).chain(&self.previous_path)
    }

    /// `None` on a side that lacks the file.
    pub fn mode(&self, side: Side) -> Option<u32> {
        let digits = self.state.fields().nth(side as usize)?.to_str().ok()?;
        u32::from_str_radix(digits.trim_start_matches(':'), 8).ok().filter(|mode| *mode != 0)
    }

    /// `None` on a side that lacks the file, and for a file in the working tree that git has not hashed.
    pub fn id(&self, side: Side) -> Option<String> {
        let id = self.state.fields().nth(2 + side as usize)?;
        id.iter().any(|digit| *digit != b'0').then(|| id.to_str_lossy().into())
    }

    /// The version on one side, if git's list names it.
    pub fn version(&self, side: Side) -> Option<Version> {
        let path = self.previous_path.as_ref().filter(|_| side == Side::Old).unwrap_or(&self.path);
        Some(Version { path: path.to_string(), id: self.id(side)?, mode: self.mode(side)? })
    }

    /// Git gives no id to a new side that differs from the index.
    fn may_be_unstaged(&self) -> bool {
        matches!(self.status, Status::Modified | Status::Deleted)
            && self.state.fields().nth(3).is_some_and(|id| id.iter().all(|digit| *digit == b'0'))
    }

    fn is_old_side_of(&self, patch: &Patch) -> bool {
        patch.old_id == self.id(Side::Old)
            && patch.modes.old.is_some_and(|mode| self.state.starts_with_str(format!(":{mode:06o} ")))
    }
}

impl Query {
    pub fn uncommitted() -> Self {
        Query { base: Base::Head, tip: Tip::WorkingTree { untracked: true }, pathspecs: Vec::new() }
    }
}

impl Comparison {
    pub fn new(git: &Arc<Git>, query: &Query) -> Result<Self> {
        // In a bare repository nothing is uncommitted.
        if git.repo.is_bare() && !matches!(query.tip, Tip::Revision(_)) {
            let head = git.find("HEAD")?.map_or_else(|| git.repo.empty_tree(), Ok)?;
            let base = if query.base == Base::Index { Base::Head } else { query.base.clone() };
            return Self::new(git, &Query { base, tip: Tip::Revision(head), ..query.clone() });
        }
        let line =
            |args: &[&str]| run(&mut git.repo.command(args)).map(|output| output.trim().to_str_lossy().into_owned());
        let or_nothing = |found: Option<String>| found.map_or_else(|| git.repo.empty_tree(), Ok);
        let base = match &query.base {
            Base::Index => None,
            Base::Head => Some(or_nothing(git.find("HEAD")?)?),
            Base::Revision(name) => Some(git.resolve(name)?),
            Base::ParentOf(name) => Some(or_nothing(git.find(&format!("{}^", git.resolve(name)?))?)?),
            Base::Fork(a, b) => {
                let found = line(&["merge-base", &git.resolve(a)?, &git.resolve(b)?]);
                Some(found.map_err(|_| Error::invalid(format!("{a} and {b} have no common ancestor")))?)
            }
        };
        let new_commit = if let Tip::Revision(tip) = &query.tip { Some(git.resolve(tip)?) } else { None };
        let words = |words: &[&str]| words.iter().map(|word| word.to_string()).collect();
        let command = match (&base, &query.tip) {
            (None, Tip::WorkingTree { .. }) => words(&["diff-files", "--ours", "--ita-invisible-in-index"]),
            (Some(base), Tip::WorkingTree { .. }) => words(&["diff-index", base]),
            (Some(base), Tip::Index) => words(&["diff-index", "--cached", "--ita-invisible-in-index", base]),
            (Some(base), Tip::Revision(_)) => {
                words(&["diff-tree", "-r", base, new_commit.as_deref().unwrap_or_default()])
            }
            (None, _) => return Err(Error::invalid("the index can only be compared with the working tree")),
        };
        Ok(Comparison {
            git: git.clone(),
            made_at: Instant::now(),
            old_commit: base,
            new_commit,
            command,
            pathspecs: query.pathspecs.clone(),
            tip: query.tip.clone(),
        })
    }

    pub fn reads_working_tree(&self) -> bool {
        matches!(self.tip, Tip::WorkingTree { .. })
    }

    /// Whether untracked files were asked for, and are left out by the user's setting.
    pub fn hides_untracked(&self) -> Result<bool> {
        Ok(self.tip == Tip::WorkingTree { untracked: true } && self.git.hides_untracked()?)
    }

    /// Git's files in git's order, then the untracked ones.
    pub fn list(&self) -> Result<Vec<Entry>> {
        let changed = spawn(self.diff(&self.command, &["--raw", "-z", "--no-abbrev"]).args(&self.pathspecs))?;
        let list_others = |untracked: bool| {
            let mut command = self.git.repo.command(["ls-files", "-z", "-t", "--unmerged"]);
            command.args(untracked.then_some(["--others", "--exclude-standard"]).into_iter().flatten());
            spawn(command.arg("--").args(&self.pathspecs))
        };
        let others = match self.tip {
            Tip::WorkingTree { untracked } => {
                // It starts before the setting is known, which is nearly always on, and is killed if that is off.
                let others = list_others(untracked)?;
                Some(if self.hides_untracked()? { list_others(false)? } else { others })
            }
            _ => None,
        };
        parse_list(&output(changed)?, &others.map(output).transpose()?.unwrap_or_default())
    }

    /// Hands over each patch as git makes it: of `entries`, or of everything.
    pub fn patches(&self, entries: Option<&[&Entry]>, mut take: impl FnMut(Patch)) -> Result<()> {
        let Some(entries) = entries else {
            return read_patches(self.diff(&self.command, PATCH).args(&self.pathspecs), take);
        };
        // `diff-index` takes quadratic time if it is given the index's first path. `diff-files` never
        // does, and prints the same for a file of which nothing is staged.
        let is_against_commit = self.reads_working_tree() && self.command[0] == "diff-index";
        let (mut unstaged, mut rest): (Vec<&Entry>, Vec<_>) =
            entries.iter().partition(|entry| is_against_commit && entry.may_be_unstaged());
        let paths: Vec<_> = unstaged.iter().map(|entry| &entry.path).collect();
        self.patches_by(&["diff-files".into()], paths, |patch| {
            if let Some(at) =
                unstaged.iter().position(|entry| entry.path == patch.path() && entry.is_old_side_of(&patch))
            {
                unstaged.swap_remove(at);
                take(patch);
            }
        })?;
        rest.append(&mut unstaged);
        self.patches_of(rest.iter().flat_map(|entry| entry.paths()).collect(), take)
    }

    pub fn patches_of(&self, paths: Vec<&BString>, take: impl FnMut(Patch)) -> Result<()> {
        self.patches_by(&self.command, paths, take)
    }

    /// Each file on its own, so that the others cannot make a rename of it.
    pub fn separate_patches_of(&self, paths: &[BString], take: impl FnMut(Patch)) -> Result<()> {
        read_patches(
            self.diff(&self.command, &[PATCH, &["--no-renames"]].concat()).args(paths.iter().map(literal)),
            take,
        )
    }

    fn patches_by(&self, command: &[String], paths: Vec<&BString>, take: impl FnMut(Patch)) -> Result<()> {
        if paths.is_empty() {
            Ok(())
        } else {
            read_patches(self.diff(command, PATCH).args(paths.into_iter().map(literal)), take)
        }
    }

    fn diff(&self, command: &[String], format: &[&str]) -> Command {
        let mut command = self.git.repo.command(command);
        command.args(COMMON).args(format).arg("--");
        command
    }
}

fn literal(path: &BString) -> OsString {
    OsString::from_iter([":(literal)".as_ref(), &*path.to_os_str_lossy()])
}

fn read_patches(command: &mut Command, mut take: impl FnMut(Patch)) -> Result<()> {
    // Git can die inside a patch, so the last one counts only once it has ended well.
    let last = stream(spawn(command)?, |reader| {
        let mut parser = GitPatches::new(reader)?;
        while let Some(patch) = parser.next_patch()? {
            if parser.is_at_end() {
                return Ok(Some(patch));
            }
            take(patch);
        }
        Ok(None)
    })?;
    last.into_iter().for_each(take);
    Ok(())
}

/// From `--raw`, and from `ls-files -t`.
fn parse_list(changed: &[u8], others: &[u8]) -> Result<Vec<Entry>> {
    let mut entries = parse_raw(changed)?;
    let mut conflicted = HashSet::new();
    for record in others.split_str("\0") {
        match record.strip_prefix(b"? ") {
            Some(path) => entries.push(Entry {
                path: path.into(),
                previous_path: None,
                status: Status::Untracked,
                state: BString::default(),
            }),
            None => conflicted.extend(record.split_once_str("\t").map(|(_, path)| path)),
        }
    }
    for entry in entries.iter_mut().filter(|entry| conflicted.contains(entry.path.as_slice())) {
        entry.status = Status::Conflicted;
    }
    Ok(entries)
}

pub(super) fn parse_raw(output: &[u8]) -> Result<Vec<Entry>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut fields = output.split_str("\0").filter(|field| !field.is_empty());
    while let Some(state) = fields.next() {
        let mut path =
            || fields.next().map(BString::from).ok_or_else(|| Error::failed("git's list of files broke off"));
        let status = match state.rsplit_str(" ").next().and_then(|status| status.first()) {
            Some(b'A') => Status::Added,
            Some(b'D') => Status::Deleted,
            Some(b'R') => Status::Renamed,
            Some(b'C') => Status::Copied,
            Some(b'U') => Status::Conflicted,
            _ => Status::Modified,
        };
        let previous_path = matches!(status, Status::Renamed | Status::Copied).then(&mut path).transpose()?;
        let path = path()?;
        match entries.last_mut() {
            // A conflicted file is listed once as such, and again against our side.
            Some(last) if last.status == Status::Conflicted && last.path == path => last.state = state.into(),
            _ => entries.push(Entry { path, previous_path, status, state: state.into() }),
        }
    }
    Ok(entries)
}

#[test]
fn damaged_lists_never_panic() {
    let samples = [
        ":100644 100644 1a 00 M\0a b\0:100644 100644 1a 2b R090\0old\0new\0",
        ":000000 100644 0 0 U\0c\0",
        "? d\0M 100644 1a 2\tc\0",
    ];
    docent_fuzz::mutations(&samples, |bytes| {
        for entry in parse_list(bytes, bytes).unwrap_or_default() {
            assert!(
                entry.paths().all(|path| !path.contains(&0)) && entry.id(Side::Old).is_none_or(|id| !id.is_empty())
            );
        }
    });
}
