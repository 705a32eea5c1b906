//! A working tree's changes and status, outside any session.

use docent_error::{Error, ErrorKind, Result};
use docent_git::{Query, RemoteUrl, Repo, Tip};
use docent_protocol::Status;
use docent_review::change::{Changeset, File};
use docent_review::ledger;
use docent_review::ledger::{Ledger, ListOptions};
use docent_store::{Input, Subject};
use docent_system::home::Home;
use serde::Serialize;
use std::path::Path;

/// A folder in a repository. File names count from the folder.
pub struct Project {
    pub repo: Repo,
    /// From the root, ending in `/`; or empty.
    pub folder: String,
}

#[derive(Serialize)]
pub struct Change {
    pub file: String,
    pub status: &'static str,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RepositoryStatus {
    pub is_repository: bool,
    pub root: Option<String>,
    pub branch: Option<String>,
    pub remote_url: Option<String>,
    pub changes: Vec<Change>,
}

pub fn list(home: &Home, input: &Input) -> Result<Changeset> {
    ledger::list(&Ledger::open(home)?, input, ListOptions::default())
}

/// The repository that a session is about, else the one that it was opened in.
pub fn repo_of(subject: &Subject) -> Result<Repo> {
    match subject.input.repo().filter(|_| subject.input.walk().is_none()) {
        Some(repo) => Ok(repo.clone()),
        None => {
            Repo::discover(subject.input.root().unwrap_or(&subject.cwd)).map_err(|error| Error { hint: None, ..error })
        }
    }
}

/// Not being in a repository is no error.
pub fn status(home: &Home, folder: &Path) -> Result<RepositoryStatus> {
    let Some(project) = Project::find(folder)? else { return Ok(RepositoryStatus::default()) };
    let remote = project.repo.remote_url(&["origin"])?.and_then(|url| RemoteUrl::without_login(&url).ok());
    Ok(RepositoryStatus {
        is_repository: true,
        root: Some(project.repo.root.display().to_string()),
        branch: project.repo.branch()?,
        remote_url: remote.map(|url| url.to_string()),
        changes: project.changes(home)?,
    })
}

/// A file's part of a diff that `git apply` can read.
pub fn diff_text(file: &File) -> Result<String> {
    let Some(patch) = file.load_patch_with_lines()? else { return Ok(String::new()) };
    let (text, _) = file.patch_encoding().decode_without_bom_handling(&patch.raw);
    let path = &file.path;
    if file.status() != Status::Untracked {
        return Ok(text.into());
    }
    let quoted = |prefix: &str| match format!("{prefix}/{path}") {
        plain if !plain.contains(['"', '\\', '\n', '\t']) => plain,
        odd => {
            format!("\"{}\"", odd.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\t', "\\t"))
        }
    };
    let (old, new) = (quoted("a"), quoted("b"));
    let body = match patch.bodies.first() {
        _ if patch.binary => format!("Binary files /dev/null and {new} differ\n"),
        Some(first) => format!("--- /dev/null\n+++ {new}\n{}", String::from_utf8_lossy(&patch.raw[first.start..])),
        None => String::new(),
    };
    Ok(format!("diff --git {old} {new}\nnew file mode {:o}\n{body}", patch.modes.new.unwrap_or(0o100644)))
}

impl Project {
    pub fn whole(repo: &Repo) -> Self {
        Project { repo: repo.clone(), folder: String::new() }
    }

    pub fn open(folder: &Path) -> Result<Self> {
        let folder = dunce::canonicalize(folder)
            .ok()
            .filter(|folder| folder.is_dir())
            .ok_or_else(|| Error::not_found(format!("no folder {}", folder.display())))?;
        let repo = Repo::discover(&folder)?;
        let parts = folder.strip_prefix(&repo.root).into_iter().flatten();
        Ok(Project { folder: parts.map(|part| format!("{}/", part.to_string_lossy())).collect(), repo })
    }

    /// `None` if the folder is in no repository.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        match Self::open(folder) {
            Err(Error { kind: ErrorKind::InvalidInput, .. }) => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// The changes to `files`, or with none to the whole project.
    pub fn compare(&self, home: &Home, query: Query, files: &[String]) -> Result<Changeset> {
        let changeset = self.list(home, query, files)?;
        changeset.complete();
        Ok(changeset)
    }

    fn list(&self, home: &Home, query: Query, files: &[String]) -> Result<Changeset> {
        let is_outside = |file: &&String| Path::new(file).is_absolute() || file.split('/').any(|part| part == "..");
        if let Some(file) = files.iter().find(|file| is_outside(file) || file.contains('\0')) {
            return Err(Error::invalid(format!("{file:?} is not a name inside the project")));
        }
        let only = |paths: Vec<String>| {
            let pathspecs = paths.iter().filter(|path| !path.is_empty()).map(|path| format!(":(literal){path}"));
            let query = Query { pathspecs: pathspecs.collect(), ..query.clone() };
            let lister = Ledger::open(home)?.lister;
            let nothing = Changeset::default();
            let listed = lister.list_query(&self.repo, &query, &nothing, &Default::default())?;
            Ok::<_, Error>(lister.with_each_path_once(listed, &nothing))
        };
        let mut changeset = only(vec![self.folder.clone()])?;
        if !files.is_empty() {
            let paths: Vec<_> = files.iter().map(|file| format!("{}{file}", self.folder)).collect();
            // Git only sees a rename if it is given both names.
            let previous =
                paths.iter().filter_map(|path| changeset.named(path).next()?.previous_path.clone()).collect();
            changeset = only([paths, previous].concat())?;
        }
        Ok(changeset)
    }

    /// HEAD against the working tree, with untracked files.
    pub fn uncommitted(&self, home: &Home, files: &[String]) -> Result<Changeset> {
        self.compare(home, Query::uncommitted(), files)
    }

    pub fn changes(&self, home: &Home) -> Result<Vec<Change>> {
        let changeset = self.list(home, Query::uncommitted(), &[])?;
        let modified = self.repo.list_modified()?;
        let staged = self.list(home, Query { tip: Tip::Index, ..Query::uncommitted() }, &[])?;
        // A file can be the same as in HEAD only if it has both staged and unstaged edits, or neither.
        let is_unsure = |file: &File| modified.contains(&file.path) == staged.file(file.id).is_some();
        let unsure = changeset.files.iter().filter(|file| file.status() == Status::Modified && is_unsure(file));
        docent_review::change::compare(&unsure.cloned().collect::<Vec<_>>(), &|| {});
        Ok(changeset.shown().map(|file| self.change(file)).collect())
    }

    pub fn change(&self, file: &File) -> Change {
        let status = match file.status() {
            Status::Added | Status::Untracked | Status::Copied => "ADDED",
            Status::Deleted => "DELETED",
            Status::Renamed => "RENAMED",
            Status::Modified | Status::Conflicted | Status::Unchanged => "MODIFIED",
        };
        Change { file: self.name(&file.path).into(), status }
    }

    pub fn name<'a>(&self, path: &'a str) -> &'a str {
        path.strip_prefix(&self.folder).unwrap_or(path)
    }
}
