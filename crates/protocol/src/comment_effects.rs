//! What an operation does to the comments of a session.
//!
//! The host applies these effects to its stored records. A window applies the same effects to what it shows, so that
//! what the person sees before the host has answered is what the host will say.

use crate::{Body, Comment, CommentId, Judgement, Operation, OperationKind, Source, StepRef, Target};

/// The facts about a comment on which the effects of an operation depend.
pub trait ThreadedComment {
    fn id(&self) -> &CommentId;
    /// The id of the first comment of its thread, if it is a reply.
    fn parent(&self) -> Option<&CommentId>;
    fn source(&self) -> Source;
    fn is_resolved(&self) -> bool;
    /// Whether it is a model's finding, which the person can keep or dismiss.
    fn is_finding(&self) -> bool;
    /// Whether an agent has removed it. The host keeps such a comment so that the person can reopen it.
    fn is_removed(&self) -> bool;
}

/// One change to the comments. Each end fills in what only it knows, such as anchors and times.
#[derive(Debug, PartialEq)]
pub enum CommentEffect<'a, C> {
    /// Starts a thread by the person, with the operation's id. The target is never a reply.
    StartThread {
        target: &'a Target,
        step: Option<&'a StepRef>,
        body: &'a Body,
    },
    /// Adds a reply by the person, with the operation's id, to the thread that `to` is in.
    Reply {
        to: &'a C,
        step: Option<&'a StepRef>,
        body: &'a Body,
    },
    SetBody {
        comment: &'a C,
        body: &'a Body,
    },
    Resolve(&'a C),
    /// Marks it unresolved, and brings it back if an agent had removed it.
    Reopen(&'a C),
    /// A dismissed finding stays on record, so that it is not raised again, but no window shows it.
    SetVerdict {
        finding: &'a C,
        verdict: Judgement,
    },
    /// Makes a reply the first comment of a thread of its own, in the place that its parent had.
    Detach {
        reply: &'a C,
        parent: &'a C,
    },
    Delete(&'a C),
}

/// Works out what `operation` does to `comments`. Whatever has happened to them since the person acted, no effect
/// loses words that the person wrote and did not ask to delete.
pub fn comment_effects<'a, C: ThreadedComment>(
    operation: &'a Operation,
    comments: impl IntoIterator<Item = &'a C>,
) -> Vec<CommentEffect<'a, C>> {
    let comments: Vec<&C> = comments.into_iter().collect();
    let find = |id: &CommentId| comments.iter().copied().find(|comment| comment.id() == id);
    let find_shown = |id: &CommentId| find(id).filter(|comment| !comment.is_removed());
    let find_own = |id: &CommentId| find_shown(id).filter(|comment| comment.source() == Source::User);
    let replies_to = |id: &'a CommentId| comments.iter().copied().filter(move |comment| comment.parent() == Some(id));
    let is_already_added = find(&operation.id.added_comment()).is_some();

    let mut effects = Vec::new();
    match &operation.kind {
        OperationKind::Add { body, .. } | OperationKind::Edit { body, .. } if body.is_empty() || is_already_added => {}
        OperationKind::Add { target: Target::Reply { to }, step, body } => match find_shown(to) {
            Some(to) => {
                // The person has more to say, so the thread is not done with.
                let first = to.parent().map_or(Some(to), find_shown);
                if let Some(first) = first.filter(|first| first.is_resolved()) {
                    effects.push(CommentEffect::Reopen(first));
                }
                effects.push(CommentEffect::Reply { to, step: step.as_ref(), body });
            }
            None => effects.push(CommentEffect::StartThread { target: &Target::Review, step: step.as_ref(), body }),
        },
        OperationKind::Add { target, step, body } => {
            effects.push(CommentEffect::StartThread { target, step: step.as_ref(), body });
        }
        OperationKind::Edit { comment, body } => effects.push(match find_own(comment) {
            Some(comment) => CommentEffect::SetBody { comment, body },
            None => CommentEffect::StartThread { target: &Target::Review, step: None, body },
        }),
        OperationKind::Delete { comment: id } => {
            if let Some(comment) = find_own(id) {
                effects.push(CommentEffect::Delete(comment));
                effects.extend(replies_to(id).map(CommentEffect::Delete));
            }
        }
        OperationKind::Resolve { comment, resolved: true } => effects.extend(find(comment).map(CommentEffect::Resolve)),
        OperationKind::Resolve { comment, resolved: false } => effects.extend(find(comment).map(CommentEffect::Reopen)),
        OperationKind::Judge { comment: id, verdict } => {
            let Some(finding) = find_shown(id).filter(|comment| comment.is_finding()) else { return effects };
            effects.push(CommentEffect::SetVerdict { finding, verdict: *verdict });
            if *verdict == Judgement::Dismissed {
                // The person's replies outlive a finding that they dismiss. Anyone else's go with it.
                for reply in replies_to(id).filter(|reply| !reply.is_removed()) {
                    effects.push(match reply.source() {
                        Source::User => CommentEffect::Detach { reply, parent: finding },
                        Source::Agent | Source::Ai => CommentEffect::Delete(reply),
                    });
                }
            }
        }
        OperationKind::Approve(_) | OperationKind::Finish(_) => {}
    }
    effects
}

impl ThreadedComment for Comment {
    fn id(&self) -> &CommentId {
        &self.id
    }

    fn parent(&self) -> Option<&CommentId> {
        self.parent.as_ref()
    }

    fn source(&self) -> Source {
        self.source
    }

    fn is_resolved(&self) -> bool {
        self.resolved
    }

    fn is_finding(&self) -> bool {
        self.verdict.is_some()
    }

    /// A window is never sent a comment that has been removed.
    fn is_removed(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::CommentEffect::*;
    use super::*;

    fn comment(id: &str, source: Source, parent: Option<&str>) -> Comment {
        Comment { id: id.into(), source, parent: parent.map(CommentId::from), ..Comment::default() }
    }

    fn operation(kind: OperationKind) -> Operation {
        Operation { id: "new".into(), session: "session".into(), review: None, kind }
    }

    fn body() -> Body {
        Body { text: "Words".into(), ..Body::default() }
    }

    fn reply_to(id: &str) -> Operation {
        operation(OperationKind::Add { target: Target::Reply { to: id.into() }, step: None, body: body() })
    }

    #[test]
    fn dismissing_a_finding_keeps_only_the_persons_replies() {
        let finding = Comment { verdict: Some(Judgement::Pending), ..comment("finding", Source::Ai, None) };
        let mine = comment("mine", Source::User, Some("finding"));
        let agents = comment("agent's", Source::Agent, Some("finding"));
        let dismiss = operation(OperationKind::Judge { comment: "finding".into(), verdict: Judgement::Dismissed });
        assert_eq!(
            comment_effects(&dismiss, [&finding, &mine, &agents]),
            [
                SetVerdict { finding: &finding, verdict: Judgement::Dismissed },
                Detach { reply: &mine, parent: &finding },
                Delete(&agents)
            ]
        );
    }

    #[test]
    fn a_reply_reopens_its_thread() {
        let first = Comment { resolved: true, ..comment("first", Source::User, None) };
        let answer = comment("answer", Source::Agent, Some("first"));
        assert_eq!(
            comment_effects(&reply_to("answer"), [&first, &answer]),
            [Reopen(&first), Reply { to: &answer, step: None, body: &body() }]
        );
    }

    #[test]
    fn words_for_a_comment_that_is_gone_land_on_the_whole_review() {
        for operation in [reply_to("gone"), operation(OperationKind::Edit { comment: "gone".into(), body: body() })] {
            assert_eq!(
                comment_effects::<Comment>(&operation, []),
                [StartThread { target: &Target::Review, step: None, body: &body() }]
            );
        }
    }

    #[test]
    fn only_the_persons_own_thread_can_be_deleted() {
        let mine = comment("mine", Source::User, None);
        let answer = comment("answer", Source::Agent, Some("mine"));
        let delete = |id: &str| operation(OperationKind::Delete { comment: id.into() });
        assert_eq!(comment_effects(&delete("mine"), [&mine, &answer]), [Delete(&mine), Delete(&answer)]);
        assert_eq!(comment_effects(&delete("answer"), [&mine, &answer]), []);
    }

    #[test]
    fn an_empty_or_repeated_comment_adds_nothing() {
        let add = |body| operation(OperationKind::Add { target: Target::Review, step: None, body });
        assert_eq!(comment_effects::<Comment>(&add(Body::default()), []), []);
        assert_eq!(comment_effects(&add(body()), [&comment("new", Source::User, None)]), []);
    }
}
