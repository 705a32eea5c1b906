//! A session as one request sees it, and the files, lines and hunks that requests name.

use clap::Args;
use docent_error::{Error, Result};
use docent_protocol::{Comment, Focus, Hunk, Judgement, LineNumber, Side, Source, Status};
use docent_review::Session;
use docent_review::change::{Changeset, File, Origin};
use docent_review::comments::SessionComments;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;

/// Holds one changeset for the whole of a request, so that an edit meanwhile cannot mix two in a reply.
pub struct RequestContext {
    pub session: Arc<Session>,
    pub changeset: Arc<Changeset>,
    /// The caller's folder, from which a file's name may start.
    cwd: PathBuf,
}

/// A line of one side of a file, counted from 1.
pub type SideLine = (Side, LineNumber);

/// Where the person is.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub file: &'a Arc<File>,
    /// Counted from 0. It is 0 in a file with no hunks too.
    pub hunk_index: usize,
}

// The two ways to name a line, of which a request must give one. A doc comment here would go into the MCP schemas.
#[derive(Args, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LineArgs {
    /// A line of the old side, from 1
    #[arg(long, value_name = "N")]
    old_line: Option<LineNumber>,
    /// A line of the new side, from 1
    #[arg(long, value_name = "N")]
    new_line: Option<LineNumber>,
}

impl RequestContext {
    pub fn new(session: Arc<Session>, cwd: &Path) -> Result<Self> {
        Ok(RequestContext { changeset: session.own_view().load_changeset()?, session, cwd: cwd.into() })
    }

    /// For reading comments, which must work even if the repository is gone.
    pub fn with_last_known_files(session: Arc<Session>, cwd: &Path) -> Self {
        RequestContext { changeset: session.own_view().load_changeset_or_last(), session, cwd: cwd.into() }
    }

    pub fn session_comments(&self) -> SessionComments {
        SessionComments::of(&self.session)
    }

    /// An agent sees a model's finding only once the person has kept it, or answered it.
    pub fn comments(&self) -> Result<Arc<Vec<Comment>>> {
        let comments = self.session_comments().shown(&self.changeset)?;
        let has_reply = |comment: &Comment| comments.iter().any(|reply| reply.parent.as_ref() == Some(&comment.id));
        let is_hidden = |comment: &Comment| comment.verdict == Some(Judgement::Pending) && !has_reply(comment);
        if !comments.iter().any(is_hidden) {
            return Ok(comments);
        }
        Ok(Arc::new(comments.iter().filter(|comment| !is_hidden(comment)).cloned().collect()))
    }

    /// A comment is out of view if it is on a file that the change does not have. A walk shows all of its comments.
    pub fn is_in_view(&self, comment: &Comment) -> bool {
        comment.place.is_none() || comment.file().is_some() || !self.changeset.steps.is_empty()
    }

    /// How many of the comments in view are from `source`.
    pub fn count_in_view(&self, comments: &[Comment], source: Source) -> usize {
        comments.iter().filter(|comment| self.is_in_view(comment) && comment.source == source).count()
    }

    /// Sorts by file, and keeps the order within a file. Comments on no file come first, and those out of view last.
    pub fn sorted_by_file<'a>(&self, comments: impl IntoIterator<Item = &'a Comment>) -> Vec<Comment> {
        let mut comments: Vec<_> = comments.into_iter().cloned().collect();
        comments.sort_by_key(|comment| {
            let place = comment.place.as_ref()?;
            let position = place.file.and_then(|file| self.changeset.position(file));
            Some(position.unwrap_or(usize::MAX))
        });
        comments
    }

    /// Finds a file by its path or its previous one: from the root, from the caller's folder, or absolute.
    pub fn file(&self, name: &str) -> Result<&Arc<File>> {
        let found = self
            .file_by_path(name.trim_start_matches("./"))
            .or_else(|| self.file_by_step_name(name))
            .or_else(|| self.file_by_location(&self.cwd.join(name)));
        found.ok_or_else(|| {
            Error::not_found(format!("no file {name:?} in this session"))
                .hint("`docent session review` lists its files.")
        })
    }

    /// For a `--file` that narrows a request to one file.
    pub fn optional_file(&self, name: Option<&str>) -> Result<Option<&Arc<File>>> {
        name.map(|name| self.file(name)).transpose()
    }

    /// `None` if the change has no files.
    pub fn selection(&self) -> Option<Selection<'_>> {
        let focus = self.session.focus();
        let step = self.changeset.steps.get(focus.step.unwrap_or(0) as usize);
        let file_id = step.map(|step| step.file).or(focus.file);
        match file_id.and_then(|id| self.changeset.file(id)) {
            Some(file) if !is_dropped(file) => {
                let line = focus.line.or(step.map(|step| (step.span.side, step.span.lines.first)));
                Some(Selection { file, hunk_index: hunk_index(file, line) })
            }
            _ => Some(Selection { file: self.changeset.confirmed().next()?, hunk_index: 0 }),
        }
    }

    /// The step in which to show a line. One that holds the line is best, and among equals the current one.
    pub fn step_at(&self, file: &File, line: Option<LineNumber>) -> Option<u32> {
        let focus = self.session.focus();
        let current = focus.step.unwrap_or(0);
        let steps_on_file = (0..).zip(&self.changeset.steps).filter(|(_, step)| step.file == file.id);
        let (index, _) = steps_on_file.min_by_key(|(index, step)| {
            let holds_line = line.is_some_and(|line| step.span.lines.contains(line));
            (!holds_line, *index != current)
        })?;
        Some(index)
    }

    /// Moves the person's view.
    pub fn go_to(&self, file: &File, line: Option<SideLine>, comment: Option<&Comment>) {
        let step = comment.and_then(|comment| comment.step).or_else(|| self.step_at(file, line.map(|(_, line)| line)));
        self.session.steer(Focus {
            step,
            file: Some(file.id),
            line,
            comment: comment.map(|comment| comment.id.clone()),
            ..Focus::default()
        });
    }

    fn file_by_path(&self, path: &str) -> Option<&Arc<File>> {
        let files = self.changeset.named(path).chain(self.changeset.renamed_from(path));
        let shown = files.filter(|file| file.is_step() || !is_dropped(file));
        // A series of patches can delete a file and add it again, and then the added one is meant.
        let best = shown.min_by_key(|file| (file.path != path, file.status() == Status::Deleted))?;
        self.changeset.file(best.id)
    }

    fn file_by_step_name(&self, name: &str) -> Option<&Arc<File>> {
        let step = self.changeset.steps.iter().find(|step| step.name == name)?;
        self.changeset.file(step.file)
    }

    fn file_by_location(&self, given: &Path) -> Option<&Arc<File>> {
        let real = with_real_folder(given);
        if let Some(root) = self.session.subject().input.root()
            && let Ok(from_root) = real.strip_prefix(root)
            && let Some(file) = self.file_by_path(&from_root.to_string_lossy().replace(MAIN_SEPARATOR, "/"))
        {
            return Some(file);
        }
        self.changeset.files.iter().find(|file| {
            let is_step_there = matches!(&file.origin, Origin::Step { disk, .. } if *disk == real);
            is_step_there || (file.root().is_none() && self.cwd.join(&file.path) == given)
        })
    }
}

impl LineArgs {
    pub fn given(&self) -> Vec<SideLine> {
        let old = self.old_line.map(|line| (Side::Old, line));
        let new = self.new_line.map(|line| (Side::New, line));
        old.into_iter().chain(new).collect()
    }
}

pub fn hunks(file: &File) -> &[Hunk] {
    file.load_patch_or_none().map_or(&[], |patch| &patch.hunks)
}

/// The index of the hunk that holds a line, or else of the nearest. With no line or no hunks it is 0.
pub fn hunk_index(file: &File, line: Option<SideLine>) -> usize {
    let Some((side, line)) = line else { return 0 };
    let hunks = hunks(file);
    let next = hunks.partition_point(|hunk| hunk.lines[side].end <= line);
    let distance = |index: &usize| {
        let lines = &hunks[*index].lines[side];
        let above = lines.start.distance_below(line);
        let below = (line + 1).distance_below(lines.end);
        above.max(below)
    };
    let neighbours = next.saturating_sub(1)..hunks.len().min(next + 1);
    neighbours.min_by_key(distance).unwrap_or(0)
}

/// The line that a hunk number, from 1, stands for: its first added line, or else its first deleted one.
pub fn hunk_line(file: &File, number: u32) -> Result<SideLine> {
    let missing = || {
        Error::not_found(format!("{} has no hunk {number}: it has {}, counted from 1", file.path, hunks(file).len()))
    };
    let patch = file.load_patch()?.ok_or_else(missing)?;
    let index = number.checked_sub(1).ok_or_else(missing)?;
    let hunk = patch.hunks.get(index as usize).ok_or_else(missing)?;
    for side in [Side::New, Side::Old] {
        let mut changes = patch.changes.iter().map(|change| &change[side]);
        if let Some(lines) = changes.find(|lines| !lines.is_empty() && hunk.lines[side].contains(lines.start)) {
            return Ok((side, lines.start));
        }
    }
    Ok((Side::New, hunk.lines.new.start))
}

/// `None` for a comment on a whole file, or on none.
pub fn first_line(comment: &Comment) -> Option<SideLine> {
    comment.span().map(|span| (span.side, span.lines.first))
}

/// Whether git listed a file that then proved to have no change. Asking for the patch is what finds that out.
fn is_dropped(file: &File) -> bool {
    matches!(file.load_patch(), Ok(None)) && file.is_dropped()
}

/// Resolves the links in a path's folder but not the file itself, which may be a link under review, or deleted.
fn with_real_folder(path: &Path) -> PathBuf {
    match (path.parent().map(dunce::canonicalize), path.file_name()) {
        (Some(Ok(folder)), Some(name)) => folder.join(name),
        _ => path.into(),
    }
}
