//! Waiting for the person to finish.

use super::context::RequestContext;
use super::select::Selector;
use super::shapes::{CommentInfo, is_false};
use super::{Api, Outcome, Reply, Request, ResultReply};
use clap::Args;
use docent_error::{Error, Result};
use docent_protocol::{Comment, Side, Verdict, markdown, owed, visible};
use docent_review::{Conclusion, Reason, Session};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

/// Less than the two minutes that agents' shells commonly allow a command.
pub(super) const DEFAULT_WAIT_SECONDS: f64 = 90.0;
const LONGEST_WAIT_SECONDS: f64 = 7.0 * 24.0 * 3600.0;

/// Wait until the person finishes, for 90 s at most by default, and print their comments
#[derive(Args, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Wait {
    #[command(flatten)]
    #[serde(flatten)]
    pub session: Selector,
    /// Seconds to wait before answering that they have not finished
    #[arg(long, value_name = "S")]
    pub timeout: Option<f64>,
    /// The caller had a window of its own, which it has closed. It does not wait for that to come back.
    #[arg(skip)]
    #[schemars(skip)]
    #[serde(default)]
    pub has_closed_window: bool,
}

#[derive(Serialize, Deserialize)]
pub struct WaitResult {
    #[serde(flatten)]
    pub ending: WaitEnding,
    comments: Vec<CommentInfo>,
    #[serde(skip)]
    comments_for_text: Vec<Comment>,
    /// The old commit and the new one, if both sides are commits.
    #[serde(skip)]
    commits: Option<(String, String)>,
}

#[derive(Serialize, Deserialize)]
pub struct WaitEnding {
    finished: bool,
    pub reason: Reason,
    /// Set if the person finished.
    #[serde(flatten)]
    pub verdict: Option<VerdictInfo>,
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VerdictInfo {
    verdict: Verdict,
    warning: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    unapproved_index: bool,
    #[serde(skip)]
    sentence: String,
}

impl Request for Wait {
    type Reply = ResultReply<WaitResult>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let limit = wait_limit(self.wait_seconds())?;
        // Whoever was waiting when a session was closed still gets its comments, so an id finds a closed one too.
        let by_id = match &self.session {
            Selector { session_id: Some(id), repo: None } => api.hub.sessions.find(id),
            _ => None,
        };
        let session = match by_id {
            Some(session) => session,
            None => self.session.find(&api.hub, cwd)?,
        };
        let cwd = cwd.to_owned();
        Ok(Outcome::Wait {
            session: session.clone(),
            limit,
            reply: Box::new(move |reason| {
                let reason =
                    if reason == Reason::Timeout && self.has_closed_window { Reason::NoWindow } else { reason };
                let context = RequestContext::with_last_known_files(session, &cwd);
                Ok(ResultReply { result: WaitResult::collect(&context, reason)? })
            }),
        })
    }

    fn wait_seconds(&self) -> f64 {
        self.timeout.unwrap_or(DEFAULT_WAIT_SECONDS)
    }
}

impl WaitResult {
    fn collect(context: &RequestContext, reason: Reason) -> Result<Self> {
        let comments = context.sorted_by_file(owed(&context.comments()?));
        context.session.mark_collected();
        let commit_of = |side| context.changeset.commit_of(side).cloned();
        Ok(WaitResult {
            ending: WaitEnding::of(&context.session, reason),
            comments: CommentInfo::list(&context.changeset, &comments),
            comments_for_text: comments,
            commits: commit_of(Side::Old).zip(commit_of(Side::New)),
        })
    }
}

impl Reply for WaitResult {
    fn text(&self) -> String {
        let mut paragraphs = Vec::new();
        match &self.ending.verdict {
            Some(verdict) => {
                paragraphs.push(verdict.sentence.clone());
                if let Some(warning) = &verdict.warning {
                    paragraphs.push(visible(warning).to_string());
                }
            }
            None => paragraphs.push(format!("Not finished: {}. The comments so far:", self.ending.reason.explain())),
        }
        if let Some((old, new)) = &self.commits
            && !self.comments.is_empty()
        {
            paragraphs.push(format!("The change is from commit {old:.12} to commit {new:.12}."));
        }
        paragraphs.push(markdown::render(&Vec::from_iter(&self.comments_for_text)));
        paragraphs.join("\n\n")
    }
}

impl WaitEnding {
    pub(super) fn of(session: &Arc<Session>, reason: Reason) -> Self {
        let finished = reason == Reason::Finished;
        WaitEnding { finished, reason, verdict: finished.then(|| VerdictInfo::of(session)) }
    }
}

impl VerdictInfo {
    pub(super) fn of(session: &Arc<Session>) -> Self {
        let conclusion = Conclusion::of(session);
        VerdictInfo {
            sentence: conclusion.sentence().into(),
            verdict: conclusion.verdict,
            warning: conclusion.warning,
            unapproved_index: conclusion.has_unapproved_index,
        }
    }

    /// Whether `git commit` would now commit only what the person approved.
    pub fn approves_a_commit(&self) -> bool {
        self.verdict == Verdict::Approved && !self.unapproved_index
    }
}

pub fn wait_limit(seconds: f64) -> Result<Duration> {
    if seconds.is_nan() || seconds < 0.0 {
        return Err(Error::invalid("timeout: must be a number of seconds, 0 or more"));
    }
    Ok(Duration::from_secs_f64(seconds.min(LONGEST_WAIT_SECONDS)))
}
