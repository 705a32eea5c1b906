//! What a session is, apart from its files and comments.

use docent_protocol::{ReviewId, SessionId, SessionView, Step, StepRef};

/// A [`SessionView`], which describes each field, with the kind of session made explicit.
pub struct SessionInfo {
    pub id: SessionId,
    pub opening: u32,
    pub review: Option<ReviewId>,
    pub inherits: Vec<SessionId>,
    pub title: String,
    pub preface: String,
    pub content: Content,
    pub came_from: Option<StepRef>,
    pub since_round: bool,
    pub hides_untracked: bool,
    pub problem: Option<String>,
}

pub enum Content {
    /// A tour that shows one step at a time. It has at least one.
    Walk(Vec<Step>),
    /// All the files of a change, one after another.
    Change,
}

impl From<SessionView> for SessionInfo {
    fn from(view: SessionView) -> Self {
        SessionInfo {
            id: view.id,
            opening: view.opening,
            review: view.review,
            inherits: view.inherits,
            title: view.title,
            preface: view.preface,
            content: if view.steps.is_empty() { Content::Change } else { Content::Walk(view.steps) },
            came_from: view.came_from,
            since_round: view.since_round,
            hides_untracked: view.hides_untracked,
            problem: view.problem,
        }
    }
}

impl SessionInfo {
    pub fn is_walk(&self) -> bool {
        matches!(self.content, Content::Walk(_))
    }

    pub fn steps(&self) -> &[Step] {
        match &self.content {
            Content::Walk(steps) => steps,
            Content::Change => &[],
        }
    }

    pub fn step(&self, index: u32) -> Option<&Step> {
        self.steps().get(index as usize)
    }

    /// Whether what was written in `session` is this one's: it is this session, or a walk that this one replaced.
    pub fn owns(&self, session: &SessionId) -> bool {
        self.id == *session || self.inherits.iter().any(|inherited| inherited == session)
    }

    /// The session that the person opened. While they visit the whole change from a walk, that is the walk.
    pub fn home_id(&self) -> &SessionId {
        self.came_from.as_ref().map_or(&self.id, |step| &step.walk)
    }
}
