//! `docent index`.

use crate::api::{Format, Reply, wire};
use crate::output::{print, print_reply, progress, say};
use docent_assist::search::{Index, IndexSelector, Lookup, LookupReply, Status};
use docent_error::Result;
use docent_protocol::visible;
use docent_system::home::Home;
use serde::Serialize;
use std::path::Path;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether the index is missing, indexing, ready, stale or failed
    Status(IndexSelector),
    /// Index what has changed
    Rebuild {
        /// Index every file again
        #[arg(long)]
        full: bool,
        #[command(flatten)]
        which: IndexSelector,
    },
    /// List a name's definitions, then its uses. camelCase and snake_case match each other
    Search(Lookup),
}

#[derive(Serialize)]
struct IndexStatus {
    #[serde(flatten)]
    status: Status,
    /// How many files a rebuild has just read.
    #[serde(skip_serializing_if = "Option::is_none")]
    indexed: Option<usize>,
}

pub fn run(home: &Home, command: Command, cwd: &Path, format: Format) -> Result<()> {
    match command {
        Command::Status(which) => {
            let status = Index::locate(home, cwd, &which)?.status()?;
            print_reply(&IndexStatus { status, indexed: None }, format)
        }
        Command::Rebuild { full, which } => {
            let index = Index::locate(home, cwd, &which)?;
            let (indexed, status) = index.update(index.turn(&progress)?, full, &progress)?;
            print_reply(&IndexStatus { status, indexed: Some(indexed) }, format)
        }
        Command::Search(lookup) => search(home, &lookup, cwd, format),
    }
}

fn search(home: &Home, lookup: &Lookup, cwd: &Path, format: Format) -> Result<()> {
    let places = lookup.run(home, cwd, &progress)?;
    if format == Format::Json {
        return print(&wire::to_json(&LookupReply::new(&places)));
    }
    if places.is_empty() {
        say("Nothing matches.");
        return Ok(());
    }
    let mut out = String::new();
    for place in &places {
        let kind = if place.is_definition { "definition" } else { "use" };
        out += &format!("{}:{}: {kind}: {}\n", visible(&place.path), place.line, visible(place.text[0].trim()));
    }
    print(&out)
}

impl Reply for IndexStatus {
    fn text(&self) -> String {
        let status = &self.status;
        let mut out = format!("state: {}\nfiles: {}\n", <&str>::from(status.state), status.files);
        for (name, value) in [("branch", &status.branch), ("commit", &status.commit), ("error", &status.error)] {
            if let Some(value) = value {
                out += &format!("{name}: {}\n", visible(value));
            }
        }
        if let Some(indexed) = self.indexed {
            out += &format!("indexed now: {indexed}\n");
        }
        out
    }
}
