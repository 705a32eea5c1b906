//! A session as one request sees it, and the files, lines and hunks that requests name.

use super::Line;
use docent_error::{Error, Result};
use docent_protocol::{Comment, Focus, Hunk, Judgement, Side, Status};
use docent_review::Session;
use docent_review::change::{Changeset, File, Origin};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Scene {
    pub session: Arc<Session>,
    pub changeset: Arc<Changeset>,
    cwd: PathBuf,
}

impl Scene {
    pub fn new(session: Arc<Session>, cwd: &Path) -> Result<Self> {
        Ok(Scene { changeset: session.changeset()?, session, cwd: cwd.into() })
    }

    /// For reading comments, which must work even if the repository is gone.
    pub fn lenient(session: Arc<Session>, cwd: &Path) -> Self {
        Scene { changeset: session.changeset_or_last(), session, cwd: cwd.into() }
    }

    /// An agent sees a model's finding only once the person has kept it, or answered it.
    pub fn comments(&self) -> Result<Arc<Vec<Comment>>> {
        let comments = self.session.comments(&self.changeset)?;
        let is_hidden = |comment: &Comment| {
            comment.verdict == Some(Judgement::Pending)
                && !comments.iter().any(|reply| reply.parent.as_ref() == Some(&comment.id))
        };
        Ok(if comments.iter().any(is_hidden) {
            Arc::new(comments.iter().filter(|comment| !is_hidden(comment)).cloned().collect())
        } else {
            comments.clone()
        })
    }

    /// By its path or its previous one: from the root, from the caller's folder, or absolute.
    pub fn file(&self, name: &str) -> Result<&Arc<File>> {
        let by_path = |path: &str| {
            let files = self.changeset.named(path).chain(self.changeset.renamed_from(path));
            let shown = files.filter(|file| file.is_step() || !matches!(file.patch(), Ok(None)) || !file.is_dropped());
            // A series of patches can delete a file and add it again.
            shown.min_by_key(|file| (file.path != path, file.status() == Status::Deleted)).map(|file| file.id)
        };
        let by_location = || {
            let given = self.cwd.join(name);
            let real = given
                .parent()
                .and_then(|folder| dunce::canonicalize(folder).ok())
                .zip(given.file_name())
                .map_or(given.clone(), |(folder, name)| folder.join(name));
            let is_there = |file: &&Arc<File>| {
                matches!(&file.origin, Origin::Step { disk, .. } if *disk == real)
                    || self.cwd.join(&file.path) == given && file.root().is_none()
            };
            let subject = self.session.subject();
            let from_root = subject
                .input
                .root()
                .and_then(|root| real.strip_prefix(root).ok())
                .and_then(|path| by_path(&path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")));
            from_root.or_else(|| self.changeset.files.iter().find(is_there).map(|file| file.id))
        };
        let by_step = || self.changeset.steps.iter().find(|step| step.name == name).map(|step| step.file);
        let found = by_path(name.trim_start_matches("./"))
            .or_else(by_step)
            .or_else(by_location)
            .and_then(|id| self.changeset.file(id));
        found.ok_or_else(|| {
            Error::not_found(format!("no file {name:?} in this session"))
                .hint("`docent session review` lists its files.")
        })
    }

    /// The file that the person is in, and the hunk.
    pub fn selected(&self) -> Option<(&Arc<File>, usize)> {
        let (_, focus) = self.session.focus();
        let step = self.changeset.steps.get(focus.step.unwrap_or(0) as usize);
        let named = step
            .map(|step| step.file)
            .or(focus.file)
            .and_then(|id| self.changeset.file(id))
            .filter(|file| !matches!(file.patch(), Ok(None)) || !file.is_dropped());
        let line = named.and(focus.line.or(step.map(|step| (step.span.side, step.span.lines.first))));
        let file = named.or_else(|| self.changeset.confirmed().next())?;
        Some((file, line.map_or(0, |(side, line)| hunk_index(file, side, line))))
    }

    /// The step in which to show a line: the current one if it will do.
    pub fn step_at(&self, file: &File, line: Option<u32>) -> Option<u32> {
        let current = self.session.focus().1.step.unwrap_or(0);
        let steps = (0..).zip(&self.changeset.steps).filter(|(_, step)| step.file == file.id);
        steps
            .min_by_key(|(index, step)| (!line.is_some_and(|line| step.span.lines.contains(line)), *index != current))
            .map(|(index, _)| index)
    }

    pub fn go_to(&self, file: &File, line: Option<(Side, u32)>, comment: Option<&Comment>) {
        let step = comment.and_then(|comment| comment.step).or_else(|| self.step_at(file, line.map(|(_, line)| line)));
        self.session.steer(Focus {
            step,
            file: Some(file.id),
            line,
            comment: comment.map(|comment| comment.id.clone()),
            ..Focus::default()
        });
    }
}

impl Line {
    pub fn given(&self) -> impl Iterator<Item = (Side, u32)> {
        [self.old_line.map(|line| (Side::Old, line)), self.new_line.map(|line| (Side::New, line))].into_iter().flatten()
    }
}

pub fn hunks(file: &File) -> &[Hunk] {
    file.good_patch().map_or(&[], |patch| &patch.hunks)
}

/// The hunk that holds a line, else the nearest.
pub fn hunk_index(file: &File, side: Side, line: u32) -> usize {
    let hunks = hunks(file);
    let after = hunks.partition_point(|hunk| hunk.lines[side].end <= line);
    let distance = |index: &usize| {
        hunks[*index].lines[side]
            .start
            .saturating_sub(line)
            .max((line + 1).saturating_sub(hunks[*index].lines[side].end))
    };
    (after.saturating_sub(1)..hunks.len().min(after + 1)).min_by_key(distance).unwrap_or(0)
}

/// The line that a hunk number, from 1, stands for: its first added line, else its first deleted one.
pub fn hunk_line(file: &File, number: u32) -> Result<(Side, u32)> {
    let missing = || {
        Error::not_found(format!("{} has no hunk {number}: it has {}, counted from 1", file.path, hunks(file).len()))
    };
    let patch = file.patch()?.ok_or_else(missing)?;
    let hunk = patch.hunks.get((number as usize).wrapping_sub(1)).ok_or_else(missing)?;
    let first = |side: Side| {
        patch
            .changes
            .iter()
            .map(|change| &change[side])
            .find(|lines| !lines.is_empty() && hunk.lines[side].contains(&lines.start))
            .map(|lines| (side, lines.start))
    };
    Ok(first(Side::New).or_else(|| first(Side::Old)).unwrap_or((Side::New, hunk.lines.new.start)))
}
