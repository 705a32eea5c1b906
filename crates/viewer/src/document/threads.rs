//! A session's comments: the host's, with what this window has not yet delivered laid over them.

use super::SessionInfo;
use docent_protocol::comment_effects::{CommentEffect, comment_effects};
use docent_protocol::{Body, Comment, CommentId, FileId, Judgement, Operation, Place, Source, StepRef, Target};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Threads {
    has_arrived: bool,
    confirmed: Vec<Comment>,
    /// Oldest thread first, each followed by its replies.
    all: Vec<Comment>,
    /// Indices into `all`.
    by_file: HashMap<Option<FileId>, Vec<usize>>,
    /// The ids of those whose text the host does not have yet.
    unsent: HashSet<CommentId>,
}

/// A change to the list of comments.
enum ListChange {
    Put(Box<Comment>),
    Remove(CommentId),
}

impl Threads {
    /// Until the host has sent them, an empty list means nothing.
    pub fn has_arrived(&self) -> bool {
        self.has_arrived
    }

    pub fn all(&self) -> &[Comment] {
        &self.all
    }

    /// Replies count, as they do in what the agent is sent.
    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// A model's findings that have been neither kept nor dismissed.
    pub fn undecided(&self) -> impl Iterator<Item = &Comment> {
        self.all.iter().filter(|comment| comment.verdict == Some(Judgement::Pending))
    }

    pub fn get(&self, id: &CommentId) -> Option<&Comment> {
        self.all.iter().find(|comment| comment.id == *id)
    }

    pub fn is_unsent(&self, id: &CommentId) -> bool {
        self.unsent.contains(id)
    }

    /// `None` gives those on the whole review, and on files that are not in view.
    pub fn on_file(&self, file: Option<FileId>) -> impl Iterator<Item = &Comment> {
        self.by_file.get(&file).into_iter().flatten().map(|index| &self.all[*index])
    }

    /// A comment that belongs to no step is shown on the first.
    pub fn on_step(&self, step: u32) -> impl Iterator<Item = &Comment> {
        self.all.iter().filter(move |comment| comment.step.unwrap_or(0) == step)
    }

    /// Takes the host's comments, and returns whether an agent has just added one.
    pub(super) fn store(&mut self, complete: bool, changed: Vec<Comment>, removed: &[CommentId]) -> bool {
        if complete {
            self.confirmed = changed;
            self.has_arrived = true;
            return false;
        }
        let index_by_id = index_by_id(&self.confirmed);
        let mut has_new_agent_comment = false;
        for comment in changed {
            match index_by_id.get(&comment.id) {
                Some(index) => self.confirmed[*index] = comment,
                None => {
                    has_new_agent_comment |= comment.source != Source::User;
                    self.confirmed.push(comment);
                }
            }
        }
        let removed: HashSet<_> = removed.iter().collect();
        self.confirmed.retain(|comment| !removed.contains(&comment.id));
        has_new_agent_comment
    }

    /// Works out the comments to show from the confirmed ones and these operations.
    pub(super) fn overlay(&mut self, info: &SessionInfo, operations: &[&Operation]) {
        let mut comments = self.confirmed.clone();
        self.unsent.clear();
        for operation in operations.iter().filter(|operation| info.owns(&operation.session)) {
            let effects = comment_effects(operation, &comments);
            let changes: Vec<_> = effects.into_iter().map(|effect| self.expect(effect, operation, info)).collect();
            for change in changes {
                match change {
                    ListChange::Put(comment) => match comments.iter_mut().find(|known| known.id == comment.id) {
                        Some(known) => *known = *comment,
                        None => comments.push(*comment),
                    },
                    ListChange::Remove(id) => comments.retain(|known| known.id != id),
                }
            }
        }
        self.all = in_thread_order(comments);
        self.by_file.clear();
        for (index, comment) in self.all.iter().enumerate() {
            self.by_file.entry(comment.file()).or_default().push(index);
        }
    }

    /// What the host will send once it has applied an effect.
    fn expect(&mut self, effect: CommentEffect<Comment>, operation: &Operation, info: &SessionInfo) -> ListChange {
        let written = |body: &Body| Comment {
            id: operation.id.added_comment(),
            body: body.clone(),
            is_new: true,
            ..Comment::default()
        };
        let comment = match effect {
            CommentEffect::StartThread { target, step, body } => {
                self.unsent.insert(operation.id.added_comment());
                Comment { place: place_of(target), step: step_of(target, step, info), ..written(body) }
            }
            CommentEffect::Reply { to, body, .. } => {
                self.unsent.insert(operation.id.added_comment());
                let parent = Some(to.thread_id().clone());
                Comment { parent, place: to.place.clone(), step: to.step, ..written(body) }
            }
            CommentEffect::SetBody { comment, body } => {
                self.unsent.insert(comment.id.clone());
                Comment { body: body.clone(), ..comment.clone() }
            }
            CommentEffect::Resolve(comment) => Comment { resolved: true, ..comment.clone() },
            CommentEffect::Reopen(comment) => Comment { resolved: false, ..comment.clone() },
            CommentEffect::Delete(comment)
            | CommentEffect::SetVerdict { finding: comment, verdict: Judgement::Dismissed } => {
                return ListChange::Remove(comment.id.clone());
            }
            CommentEffect::SetVerdict { finding, verdict } => Comment { verdict: Some(verdict), ..finding.clone() },
            CommentEffect::Detach { reply, parent } => {
                Comment { parent: None, place: parent.place.clone(), ..reply.clone() }
            }
        };
        ListChange::Put(Box::new(comment))
    }
}

fn index_by_id(comments: &[Comment]) -> HashMap<CommentId, usize> {
    comments.iter().enumerate().map(|(index, comment)| (comment.id.clone(), index)).collect()
}

/// Puts each reply after its thread's first comment, and marks it resolved if that is.
fn in_thread_order(mut comments: Vec<Comment>) -> Vec<Comment> {
    let index_by_id = index_by_id(&comments);
    let first_of_thread = |comment: &Comment| index_by_id.get(comment.thread_id()).copied();
    for index in 0..comments.len() {
        if first_of_thread(&comments[index]).is_some_and(|first| comments[first].resolved) {
            comments[index].resolved = true;
        }
    }
    comments.sort_by_cached_key(first_of_thread);
    comments
}

fn place_of(target: &Target) -> Option<Place> {
    let (file, path, span, quote) = match target {
        Target::Review | Target::Reply { .. } => return None,
        Target::File { file, path } => (file, path, None, ""),
        Target::Lines { file, path, span, quote, .. } => (file, path, Some(*span), quote.as_str()),
    };
    Some(Place {
        file: Some(*file),
        path: path.clone(),
        span,
        quote: quote.into(),
        outdated: false,
        elsewhere: false,
        commit: None,
        written_on: None,
    })
}

/// The step that it was written on, if that is of this walk. Otherwise it is the first step that shows its file.
fn step_of(target: &Target, written_on: Option<&StepRef>, info: &SessionInfo) -> Option<u32> {
    if let Some(step) = written_on.filter(|step| step.walk == info.id) {
        return Some(step.step);
    }
    match target {
        Target::File { file, .. } | Target::Lines { file, .. } => {
            info.steps().iter().position(|step| step.file == *file).map(|index| index as u32)
        }
        Target::Review | Target::Reply { .. } => None,
    }
}
