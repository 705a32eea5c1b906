//! The walk protocol: one request with several actions, as `POST /terminal/walk` has it.

use super::audit::Coverage;
use super::shapes::is_false;
use super::wait::{DEFAULT_WAIT_SECONDS, WaitEnding, wait_limit};
use super::{Api, Outcome, Reply, Request, keys, select};
use docent_error::{Error, Result};
use docent_git::Repo;
use docent_protocol::{Comment, CommentId, Focus, Kind, SessionId, Side, owed};
use docent_review::change::Changeset;
use docent_review::comments::SessionComments;
use docent_review::walk::{Destination, StepSpec, WalkBase, WalkRequest, parse_steps};
use docent_review::{Audience, Session};
use docent_store::{Phase, WalkStep};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;
use std::path::{Path, PathBuf};
use std::sync::Arc;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Walk {
    #[serde(deserialize_with = "WalkAction::deserialize_name")]
    pub action: WalkAction,
    /// For start: the steps, in the order to read them
    #[schemars(with = "Option<Vec<StepSpec>>")]
    steps: Option<Value>,
    /// For start: what the steps' files are compared with. A revision, or "branch" for the review's base, which is the default
    pub base: Option<String>,
    /// With no `base`, compare with HEAD if that changes any step.
    #[serde(default)]
    #[schemars(skip)]
    defaults_to_head: bool,
    /// The id that start returned
    session_id: Option<SessionId>,
    /// The absolute folder that relative paths start from, and whose walk is meant
    cwd: Option<PathBuf>,
    /// For wait: seconds before answering that they have not finished
    timeout: Option<f64>,
    /// The caller's repository, if variables such as `GIT_DIR` in its environment choose one.
    #[schemars(skip)]
    repo: Option<Repo>,
    /// The caller's warnings about keys that it ignored, which the reply repeats.
    #[serde(default)]
    #[schemars(skip)]
    pub warnings: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum WalkAction {
    Start,
    Next,
    Prev,
    Stop,
    GetComments,
    Wait,
    Coverage,
}

#[derive(Serialize, Deserialize)]
pub struct WalkReply {
    ok: bool,
    /// Unset for `stop`, which has nothing more to say.
    #[serde(flatten)]
    pub result: Option<WalkResult>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    /// Set for `wait`.
    #[serde(flatten)]
    ending: Option<WaitEnding>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum WalkResult {
    Started {
        steps: Option<usize>,
        session_id: SessionId,
        url: String,
        /// All the windows that are connected, whatever they show.
        clients: usize,
        windows: usize,
        /// The walk that this one replaced, if nobody has read its comments.
        uncollected_session_id: Option<SessionId>,
    },
    Turned {
        step_index: u32,
        windows: usize,
    },
    Comments {
        comments: Vec<WalkComment>,
    },
    Coverage(Coverage),
}

/// The protocol has an empty string where a comment has no title, file, lines or quote.
#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WalkComment {
    step_index: usize,
    step_title: String,
    file: String,
    lines: String,
    text: String,
    timestamp: String,
    id: CommentId,
    side: Side,
    quote: String,
    kind: Option<Kind>,
    suggestion: Option<String>,
    parent_id: Option<CommentId>,
    #[serde(default, skip_serializing_if = "is_false")]
    outdated: bool,
}

impl Request for Walk {
    type Reply = WalkReply;

    /// The protocol names the caller's folder in the request itself.
    fn handle(mut self, api: &Api, _: &Path) -> Result<Outcome<WalkReply>> {
        let warnings = std::mem::take(&mut self.warnings);
        let result = match self.action {
            WalkAction::Start => {
                let walk = self.start(api, Destination::New, Audience::AnyWindow)?;
                Some(WalkResult::Started {
                    steps: walk.subject().input.walk().map(|walk| walk.steps.len()),
                    session_id: walk.id.clone(),
                    url: api.url(&walk),
                    clients: api.hub.windows.count(),
                    windows: walk.window_count(),
                    uncollected_session_id: walk.progress().uncollected,
                })
            }
            WalkAction::Next => Some(move_by(&*self.require(api)?, 1)),
            WalkAction::Prev => Some(move_by(&*self.require(api)?, -1)),
            WalkAction::Stop => {
                if let Some(walk) = self.find(api)?
                    && (walk.phase().is_unfinished() || walk.window_count() > 0)
                {
                    api.hub.end(&walk, Phase::Stopped)?;
                }
                None
            }
            WalkAction::GetComments => match self.find(api)? {
                Some(walk) => Some(collect_comments(&walk)?),
                None => Some(WalkResult::Comments { comments: Vec::new() }),
            },
            WalkAction::Coverage => Some(WalkResult::Coverage(Coverage::of(&self.require(api)?)?)),
            WalkAction::Wait => {
                let limit = wait_limit(self.wait_seconds())?;
                let walk = self.require(api)?;
                let session = walk.clone();
                let reply = Box::new(move |reason| {
                    let result = Some(collect_comments(&walk)?);
                    Ok(WalkReply { ok: true, result, warnings, ending: Some(WaitEnding::of(&walk, reason)) })
                });
                return Ok(Outcome::Wait { session, limit, reply });
            }
        };
        Ok(Outcome::Done(WalkReply { ok: true, result, warnings, ending: None }))
    }

    fn wait_seconds(&self) -> f64 {
        if self.action == WalkAction::Wait { self.timeout.unwrap_or(DEFAULT_WAIT_SECONDS) } else { 0.0 }
    }
}

impl Reply for WalkReply {}

impl Walk {
    /// Reads the body of `POST /terminal/walk`.
    pub fn from_http(mut body: Value) -> Result<Self> {
        let warnings = keys::conform::<Walk>(&mut body);
        let Some(object) = body.as_object() else {
            return Err(Error::invalid("invalid JSON").with("detail", "the body must be an object with an `action`"));
        };
        // The action is checked first, since the protocol fixes the wording of that error.
        match object.get("action") {
            Some(Value::String(name)) => WalkAction::parse(name)?,
            Some(other) => return Err(WalkAction::unknown(other)),
            None => return Err(WalkAction::unknown("(none)")),
        };
        let walk = serde_path_to_error::deserialize(body).map_err(Error::invalid)?;
        // Over HTTP, a walk that names no base is compared with HEAD, as that protocol has it.
        Ok(Walk { defaults_to_head: true, warnings, ..walk })
    }

    /// Reads the file of `docent walk`, which holds a list of steps or an object with `steps`.
    pub fn from_file(content: Value) -> Result<Self> {
        let mut body = if content.is_object() { content } else { Value::from_iter([("steps", content)]) };
        let warnings = keys::conform::<Walk>(&mut body);
        body["action"] = "start".into();
        let walk = serde_path_to_error::deserialize(body).map_err(Error::invalid)?;
        Ok(Walk { warnings, ..walk })
    }

    /// Fills in the folder and the repository, which only the calling process knows.
    pub fn set_caller(&mut self, callers_folder: &Path) {
        let cwd = match &self.cwd {
            Some(cwd) => callers_folder.join(cwd),
            None => callers_folder.into(),
        };
        self.repo = Repo::of_caller(&cwd);
        self.cwd = Some(cwd);
    }

    pub(super) fn start(self, api: &Api, destination: Destination, audience: Audience) -> Result<Arc<Session>> {
        let steps = parse_steps(self.steps)?;
        let default_base = if self.defaults_to_head { WalkBase::HeadIfChanged } else { WalkBase::Review };
        let base = WalkBase::parse(self.base, default_base);
        let request = WalkRequest { steps: &steps, cwd: self.cwd.as_deref(), repo: self.repo.as_ref(), base };
        docent_review::walk::start(&api.hub, request, destination, audience)
    }

    fn find(&self, api: &Api) -> Result<Option<Arc<Session>>> {
        select::walk(&api.hub, self.session_id.as_ref(), self.cwd.as_deref())
    }

    fn require(&self, api: &Api) -> Result<Arc<Session>> {
        self.find(api)?.ok_or_else(|| Error::not_found("no walk has been started"))
    }
}

impl WalkAction {
    fn parse(name: &str) -> Result<Self> {
        serde_json::from_value(name.into()).map_err(|_| Self::unknown(name))
    }

    fn unknown(name: impl std::fmt::Display) -> Error {
        Error::invalid(format!("unknown action: {name}"))
    }

    fn deserialize_name<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// Moves the view by some steps, and stops at either end.
fn move_by(walk: &Session, steps: i32) -> WalkResult {
    let last = walk.subject().input.walk().map_or(0, |walk| walk.steps.len() as u32 - 1);
    let focus = walk.focus();
    let from = focus.step.unwrap_or(0);
    let to = from.saturating_add_signed(steps).min(last);
    if to != from {
        walk.steer(Focus { step: Some(to), ..Focus::default() });
    }
    WalkResult::Turned { step_index: to, windows: walk.window_count() }
}

/// The person's comments that the agent has yet to deal with, oldest first.
fn collect_comments(walk: &Arc<Session>) -> Result<WalkResult> {
    let subject = walk.subject();
    let changeset = walk.own_view().load_changeset_or_last();
    let steps = subject.input.walk().map_or(&[][..], |walk| &walk.steps);
    let mut comments = Vec::new();
    for comment in owed(&SessionComments::of(walk).shown(&changeset)?) {
        let step_index = comment.step.unwrap_or(0) as usize;
        if comment.is_the_persons()
            && let Some(step) = steps.get(step_index)
        {
            comments.push(WalkComment::new(&changeset, step_index, step, comment));
        }
    }
    walk.mark_collected();
    Ok(WalkResult::Comments { comments })
}

impl WalkComment {
    fn new(changeset: &Changeset, step_index: usize, step: &WalkStep, comment: &Comment) -> Self {
        let steps_file = changeset.steps.get(step_index).map(|step| step.file);
        let file = match (&comment.place, steps_file) {
            (None, _) => String::new(),
            // From a step, the person can open the whole change and comment on any file in it.
            (Some(place), Some(steps_file)) if place.file != Some(steps_file) => {
                match changeset.file(steps_file).and_then(|file| file.root()) {
                    Some(root) => root.join(&place.path).display().to_string(),
                    None => place.path.clone(),
                }
            }
            (Some(_), _) => step.name.clone(),
        };
        let span = comment.span();
        WalkComment {
            step_index,
            step_title: if comment.step.is_some() { step.title.clone() } else { String::new() },
            file,
            lines: span.map_or(String::new(), |span| format!("{}-{}", span.lines.first, span.lines.last)),
            text: comment.body.text.clone(),
            timestamp: comment.created_at.clone(),
            id: comment.id.clone(),
            side: span.unwrap_or(step.span).side,
            quote: comment.place.as_ref().map_or(String::new(), |place| place.quote.clone()),
            kind: comment.body.kind,
            suggestion: comment.body.suggestion.clone(),
            parent_id: comment.parent.clone(),
            outdated: comment.is_outdated(),
        }
    }
}
