//! `docent index`.

use super::progress;
use crate::api::shapes::merge;
use crate::cli::{print, say};
use docent_assist::search::{Index, Lookup, Status, Which};
use docent_error::Result;
use docent_protocol::visible;
use docent_system::home::Home;
use serde_json::json;
use std::path::Path;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether the index is missing, indexing, ready, stale or failed
    Status(Which),
    /// Index what has changed
    Rebuild {
        /// Index every file again
        #[arg(long)]
        full: bool,
        #[command(flatten)]
        which: Which,
    },
    /// List a name's definitions, then its uses. camelCase and snake_case match each other
    Search(Lookup),
}

pub fn run(home: &Home, command: Command, cwd: &Path, json: bool) -> Result<()> {
    match command {
        Command::Status(which) => {
            let status = Index::locate(home, cwd, &which)?.status()?;
            print(&if json { json!(status).to_string() } else { describe(&status) })
        }
        Command::Rebuild { full, which } => {
            let index = Index::locate(home, cwd, &which)?;
            let (indexed, status) = index.update(index.turn(&progress)?, full, &progress)?;
            print(&match json {
                true => merge(json!(status), json!({ "indexed": indexed })).to_string(),
                false => format!("{}\nindexed now: {indexed}", describe(&status)),
            })
        }
        Command::Search(lookup) => {
            let places = lookup.run(home, cwd, &progress)?;
            if json {
                return print(&Lookup::shape(&places).to_string());
            }
            let lines = places.iter().map(|place| {
                let kind = if place.is_definition { "definition" } else { "use" };
                format!("{}:{}: {kind}: {}\n", visible(&place.path), place.line, visible(place.text[0].trim()))
            });
            if places.is_empty() {
                say("Nothing matches.");
                return Ok(());
            }
            print(&lines.collect::<String>())
        }
    }
}

fn describe(status: &Status) -> String {
    let facts = [("branch", &status.branch), ("commit", &status.commit), ("error", &status.error)];
    let facts = facts.into_iter().filter_map(|(name, fact)| Some(format!("\n{name}: {}", visible(fact.as_ref()?))));
    format!("state: {}\nfiles: {}{}", status.state, status.files, facts.collect::<String>())
}
