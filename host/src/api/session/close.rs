//! Ending a session.

use crate::api::select::Selector;
use crate::api::{Api, Outcome, Reply, Request, ResultReply};
use clap::Args;
use docent_error::Result;
use docent_protocol::SessionId;
use docent_store::Phase;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// End a session. Its comments are kept
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct CloseSession {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionClosed {
    session_id: SessionId,
    closed: bool,
}

impl Request for CloseSession {
    type Reply = ResultReply<SessionClosed>;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<Self::Reply>> {
        let session = self.session.find(&api.hub, cwd)?;
        api.hub.end(&session, Phase::Closed)?;
        Ok(Outcome::result(SessionClosed { session_id: session.id.clone(), closed: true }))
    }
}

impl Reply for SessionClosed {}
