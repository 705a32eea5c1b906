//! The commands that `docent run` has recorded.

use crate::api::select::Selector;
use crate::api::{Api, Outcome, Reply, Request, text};
use clap::Args;
use docent_error::Result;
use docent_protocol::{Run, visible};
use docent_review::Checks;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;

/// List the commands recorded by `docent run`, and whether they are stale
#[derive(Args, Serialize, Deserialize, JsonSchema)]
pub struct GetRuns {
    #[command(flatten)]
    #[serde(flatten)]
    session: Selector,
}

#[derive(Serialize, Deserialize)]
pub struct RunList {
    runs: Vec<Run>,
}

impl Request for GetRuns {
    type Reply = RunList;

    fn handle(self, api: &Api, cwd: &Path) -> Result<Outcome<RunList>> {
        let session = self.session.find(&api.hub, cwd)?;
        Ok(Outcome::Done(RunList { runs: Checks::of(&session).runs()? }))
    }
}

impl Reply for RunList {
    fn text(&self) -> String {
        if self.runs.is_empty() {
            return "No runs. Record one with `docent run -- COMMAND`.\n".into();
        }
        let mut out = String::new();
        for run in &self.runs {
            out += &format!("{}: {} (exit {})\n", visible(&run.label()), run.verdict(), run.exit_code);
            out += &format!("  {}\n", text::indented(&run.output));
        }
        out
    }
}

/// Tells the daemon that another process has written to the store, as `docent run` does.
#[derive(Serialize, Deserialize)]
pub struct Refresh {}

#[derive(Serialize, Deserialize)]
pub struct Refreshed {}

impl Request for Refresh {
    type Reply = Refreshed;

    fn handle(self, api: &Api, _: &Path) -> Result<Outcome<Refreshed>> {
        api.hub.services.store.note_outside_write();
        api.hub.services.notifier.notify();
        Ok(Outcome::Done(Refreshed {}))
    }
}

impl Reply for Refreshed {}
