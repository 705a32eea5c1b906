//! The actions of `POST /terminal/walk`.

use super::session::Ending;
use super::shapes::{compact, merge, unless_empty};
use super::{Api, Outcome, Walk, select};
use docent_error::{Error, Result};
use docent_protocol::{Comment, Focus, owed};
use docent_review::{Session, WalkBase, WalkRequest, parse_steps};
use docent_store::Phase;
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;

impl Api {
    pub(super) fn walk(&self, mut request: Walk, limit: Duration) -> Result<Outcome> {
        let (session_id, cwd) = (request.session_id.clone(), request.cwd.clone());
        let find = || select::walk(&self.hub, session_id.as_deref(), cwd.as_deref());
        let warnings = compact(json!({ "warnings": unless_empty(std::mem::take(&mut request.warnings)) }));
        let none = || Error::not_found("no walk has been started");
        let reply = match request.action.clone().as_str() {
            "start" => {
                let walk = self.start_walk(&mut request, false, None)?;
                compact(json!({
                    "ok": true,
                    "steps": walk.subject().input.walk().map(|walk| walk.steps.len()),
                    "sessionId": walk.id,
                    "url": self.url(&walk),
                    "clients": self.hub.window_count(),
                    "windows": walk.windows(),
                    "uncollectedSessionId": walk.progress().uncollected,
                }))
            }
            action @ ("next" | "prev") => turn(&*find()?.ok_or_else(none)?, action == "next"),
            "stop" => {
                find()?
                    .filter(|walk| walk.phase().is_unfinished() || walk.windows() > 0)
                    .map(|walk| self.hub.end(&walk, Phase::Stopped))
                    .transpose()?;
                json!({ "ok": true })
            }
            "get-comments" => {
                json!({ "ok": true, "comments": find()?.map(|walk| collect(&walk)).transpose()?.unwrap_or_default() })
            }
            "coverage" => super::audit::coverage(&find()?.ok_or_else(none)?)?,
            "wait" => {
                let session = find()?.ok_or_else(none)?;
                let walk = session.clone();
                let then = Box::new(move |reason| {
                    let reply = merge(json!({ "ok": true, "comments": collect(&walk)? }), warnings);
                    Ok(merge(reply, json!(Ending::of(&walk, reason))).into())
                });
                return Ok(Outcome::Wait { session, limit, then });
            }
            other => return Err(Error::invalid(format!("unknown action: {other}"))),
        };
        Ok(Outcome::Done(merge(reply, warnings).into()))
    }

    /// It takes the steps out of the request. See [`docent_review::Hub::start_walk`].
    pub(super) fn start_walk(
        &self,
        request: &mut Walk,
        resume: bool,
        into: Option<&Arc<Session>>,
    ) -> Result<Arc<Session>> {
        let steps = parse_steps(request.steps.take())?;
        let default = if request.defaults_to_head { WalkBase::HeadIfChanged } else { WalkBase::Review };
        let base = WalkBase::parse(request.base.take(), default);
        let (cwd, repo) = (request.cwd.as_deref(), request.repo.as_ref());
        self.hub.start_walk(WalkRequest { steps: &steps, cwd, repo, base }, resume, into)
    }
}

fn turn(walk: &Session, forward: bool) -> Value {
    let last = walk.subject().input.walk().map_or(0, |walk| walk.steps.len() as u32 - 1);
    let from = walk.focus().1.step.unwrap_or(0);
    let to = if forward { (from + 1).min(last) } else { from.saturating_sub(1) };
    if to != from {
        walk.steer(Focus { step: Some(to), ..Focus::default() });
    }
    json!({ "ok": true, "stepIndex": to, "windows": walk.windows() })
}

/// What the person has said on a walk and is owed to the agent, oldest first.
fn collect(walk: &Arc<Session>) -> Result<Vec<Value>> {
    let (subject, changeset) = (walk.subject(), walk.changeset_or_last());
    let steps = subject.input.walk().map_or(&[][..], |walk| &walk.steps);
    let shape = |comment: &Comment| {
        let index = comment.step.unwrap_or(0) as usize;
        let (step, own_file) = (steps.get(index)?, changeset.steps.get(index).map(|step| step.file));
        // From a step, the person can open the whole change and comment on any file in it.
        let other = comment.place.as_ref().filter(|place| own_file.is_some() && place.file != own_file);
        let root = own_file.and_then(|file| changeset.file(file)?.root());
        let span = comment.span();
        let file = match (&comment.place, other) {
            (None, _) => String::new(),
            (_, Some(place)) => root.map_or(place.path.clone(), |root| root.join(&place.path).display().to_string()),
            (_, None) => step.name.clone(),
        };
        Some(compact(json!({
            "stepIndex": index,
            "stepTitle": comment.step.map_or("", |_| &step.title),
            "file": file,
            "lines": span.map_or(String::new(), |span| format!("{}-{}", span.lines.first, span.lines.last)),
            "text": comment.body.text,
            "timestamp": comment.created_at,
            "id": comment.id,
            "side": span.unwrap_or(step.span).side,
            "quote": comment.place.as_ref().map_or("", |place| &place.quote),
            "kind": comment.body.kind,
            "suggestion": comment.body.suggestion,
            "parentId": comment.parent,
            "outdated": comment.is_outdated().then_some(true),
        })))
    };
    let comments = walk.comments(&changeset)?;
    let comments = owed(&comments).into_iter().filter(|comment| comment.is_the_persons()).filter_map(shape).collect();
    walk.mark_collected();
    Ok(comments)
}
