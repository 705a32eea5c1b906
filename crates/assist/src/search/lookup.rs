//! The arguments of a search, shared by the command line and MCP. The fields' comments are their help text.

use super::{Index, Search};
use docent_error::Result;
use docent_protocol::{AssistProgress, LineNumber, Occurrence};
use docent_system::home::Home;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::path::Path;

const DEFAULT_LIMIT: usize = 50;

#[derive(Default, clap::Args, Deserialize, JsonSchema)]
#[command(about = None, long_about = None)]
pub struct IndexSelector {
    /// A remote repository, in place of this project
    #[arg(long)]
    pub url: Option<String>,
    /// A branch: by default the remote's main, or this project's working tree
    #[arg(long)]
    pub branch: Option<String>,
}

#[derive(clap::Args, Deserialize, JsonSchema)]
#[command(about = None, long_about = None)]
pub struct Lookup {
    /// A name, or words of one
    query: String,
    /// Only this very spelling, as a whole name
    #[arg(long)]
    #[serde(default)]
    exact: bool,
    /// The most places to list; 50 by default
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Answer from the index as it stands, without looking for edits
    #[arg(long)]
    #[serde(default)]
    cached: bool,
    #[command(flatten)]
    #[serde(flatten)]
    which: IndexSelector,
}

impl Lookup {
    pub fn run(&self, home: &Home, cwd: &Path, progress: &dyn Fn(AssistProgress)) -> Result<Vec<Occurrence>> {
        let index = Index::locate(home, cwd, &self.which)?;
        let search = Search { query: &self.query, exact: self.exact, limit: self.limit.unwrap_or(DEFAULT_LIMIT) };
        if self.cached { index.search(&search) } else { index.search_now(&search, progress) }
    }
}

/// The JSON reply to a search.
#[derive(Serialize)]
pub struct LookupReply<'a> {
    places: Vec<Place<'a>>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Place<'a> {
    path: &'a str,
    line: LineNumber,
    is_definition: bool,
    text: String,
}

impl<'a> LookupReply<'a> {
    pub fn new(found: &'a [Occurrence]) -> Self {
        let place = |found: &'a Occurrence| Place {
            path: &found.path,
            line: found.line,
            is_definition: found.is_definition,
            text: found.text.join("\n"),
        };
        LookupReply { places: found.iter().map(place).collect() }
    }
}
