//! The places in a change that are worth a second look.

use crate::api::select::Selector;
use crate::api::shapes::is_false;
use crate::api::{Api, Outcome, Reply, Request, text};
use clap::Args;
use docent_error::Result;
use docent_protocol::{Flag, LineNumber, Side};
use docent_review::Checks;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// List what is worth a second look: removed tests, suppressed checks, stubs and the like
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct GetFlags {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
}

#[derive(Serialize, Deserialize)]
pub struct FlagList {
    pub flags: Vec<FlagInfo>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FlagInfo {
    kind: String,
    file_path: String,
    side: Side,
    line: LineNumber,
    message: String,
    #[serde(default, skip_serializing_if = "is_false")]
    skipped_by_walk: bool,
}

impl Request for GetFlags {
    type Reply = FlagList;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<FlagList>> {
        let session = self.session.find(&api.hub, cwd)?;
        Ok(Outcome::Done(FlagList::new(Checks::of(&session).flags()?)))
    }
}

impl FlagList {
    pub fn new(flags: Vec<Flag>) -> Self {
        let flags = flags.into_iter().map(|flag| FlagInfo {
            message: flag.message(),
            kind: flag.cause.kind().into(),
            file_path: flag.path,
            side: flag.side,
            line: flag.line,
            skipped_by_walk: flag.skipped,
        });
        FlagList { flags: flags.collect() }
    }
}

impl Reply for FlagList {
    fn text(&self) -> String {
        if self.flags.is_empty() {
            return "No flags.\n".into();
        }
        let mut out = String::new();
        for FlagInfo { kind, file_path, side, line, message, .. } in &self.flags {
            let side = if *side == Side::Old { " (old side)" } else { "" };
            out += &text::line(&format!("{file_path}:{line}{side}  {kind}  {message}"));
        }
        out
    }
}
