//! What a session shows, with everything that depends on the caller already resolved. It is stored
//! as JSON, so a change here is a change to the store's format.

use docent_git::{Query, Repo, Tip};
use docent_protocol::{Lines, Sides, Span};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// The working tree against the review's base.
    Review {
        repo: Repo,
        pathspecs: Vec<String>,
    },
    Diff {
        repo: Repo,
        query: Query,
    },
    Show {
        repo: Repo,
        query: Query,
    },
    Stash {
        repo: Repo,
        query: Query,
    },
    /// What the person has not seen of a change.
    Since {
        repo: Repo,
        pathspecs: Vec<String>,
        /// The change, if it is a range of commits and not the working tree.
        #[serde(default)]
        range: Option<Query>,
    },
    /// The hash under which the store has the patch.
    Patch(String),
    Files(Vec<Pair>),
    Difftool(Vec<Pair>),
    Walk(Walk),
}

/// The two sides of one file, in a comparison that git has no part in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pair {
    pub path: String,
    pub previous_path: Option<String>,
    pub contents: Sides<Option<Content>>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Disk(PathBuf),
    /// The hash of a content in the store.
    Stored(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Walk {
    /// The working tree in which the walk began.
    pub root: Option<PathBuf>,
    pub files: Vec<WalkFile>,
    pub steps: Vec<WalkStep>,
    /// The revision that the agent gave as the walk's base. Without one, the review's base is used.
    #[serde(default)]
    pub base_name: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WalkFile {
    /// Absolute, with links resolved.
    pub path: PathBuf,
    pub repo: Option<Repo>,
    /// The hash of the text that the steps' line numbers are about.
    pub content: String,
    /// The commit that it is compared with, if that is not the review's base.
    #[serde(default)]
    pub base: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WalkStep {
    /// An index into the walk's files.
    pub file: usize,
    /// The file as the agent named it.
    pub name: String,
    pub title: String,
    pub note: String,
    pub span: Span,
    pub highlight: Vec<Lines>,
}

impl Input {
    /// The whole of a working tree's review, with the start of its title.
    pub fn review(repo: Repo, pathspecs: Vec<String>) -> (String, Self) {
        (repo.name(), Input::Review { repo, pathspecs })
    }

    /// What has changed since the last round, with its title.
    pub fn since_round(repo: Repo, pathspecs: Vec<String>) -> (String, Self) {
        (format!("{} since the last round", repo.name()), Input::Since { repo, pathspecs, range: None })
    }

    pub fn pathspecs(&self) -> &[String] {
        match self {
            Input::Review { pathspecs, .. } | Input::Since { pathspecs, .. } => pathspecs,
            _ => self.query().map_or(&[], |(_, query)| &query.pathspecs),
        }
    }

    /// Whether it shows the working tree or the index, as opposed to commits.
    pub fn is_work_in_progress(&self) -> bool {
        match self {
            Input::Review { .. } | Input::Walk(_) => true,
            Input::Since { range, .. } => range.is_none(),
            Input::Diff { query, .. } => !matches!(query.tip, Tip::Revision(_)),
            Input::Show { .. } | Input::Stash { .. } | Input::Patch(_) | Input::Files(_) | Input::Difftool(_) => false,
        }
    }

    /// The `inputKind` of the session commands.
    pub fn kind(&self) -> &'static str {
        match self {
            Input::Review { .. } | Input::Diff { .. } | Input::Since { .. } => "vcs",
            Input::Show { .. } => "show",
            Input::Stash { .. } => "stash-show",
            Input::Patch(_) => "patch",
            Input::Files(_) => "diff",
            Input::Difftool(_) => "difftool",
            Input::Walk(_) => "walk",
        }
    }

    pub fn query(&self) -> Option<(&Repo, &Query)> {
        match self {
            Input::Diff { repo, query } | Input::Show { repo, query } | Input::Stash { repo, query } => {
                Some((repo, query))
            }
            _ => None,
        }
    }

    pub fn walk(&self) -> Option<&Walk> {
        if let Input::Walk(walk) = self { Some(walk) } else { None }
    }

    pub fn pairs(&self) -> &[Pair] {
        if let Input::Files(pairs) | Input::Difftool(pairs) = self { pairs } else { &[] }
    }

    /// For a walk, this is the repository of its first file that is in one.
    pub fn repo(&self) -> Option<&Repo> {
        match self {
            Input::Review { repo, .. } | Input::Since { repo, .. } => Some(repo),
            Input::Walk(walk) => walk.files.iter().find_map(|file| file.repo.as_ref()),
            _ => self.query().map(|(repo, _)| repo),
        }
    }

    pub fn root(&self) -> Option<&Path> {
        self.repo().map(|repo| repo.root.as_path()).or_else(|| self.walk()?.root.as_deref())
    }

    /// The commit whose message is shown on top.
    pub fn commit(&self) -> Option<&str> {
        match self {
            Input::Show { query: Query { tip: Tip::Revision(commit), .. }, .. }
            | Input::Stash { query: Query { tip: Tip::Revision(commit), .. }, .. } => Some(commit),
            _ => None,
        }
    }

    /// The hashes of the contents that the store must keep for as long as it keeps the session.
    pub(crate) fn stored_contents(&self) -> Vec<&str> {
        match self {
            Input::Patch(content) => vec![content],
            Input::Walk(walk) => walk.files.iter().map(|file| file.content.as_str()).collect(),
            Input::Files(pairs) | Input::Difftool(pairs) => {
                let mut hashes = Vec::new();
                for content in pairs.iter().flat_map(|pair| [&pair.contents.old, &pair.contents.new]) {
                    if let Some(Content::Stored(hash)) = content {
                        hashes.push(hash.as_str());
                    }
                }
                hashes
            }
            Input::Review { .. }
            | Input::Diff { .. }
            | Input::Show { .. }
            | Input::Stash { .. }
            | Input::Since { .. } => Vec::new(),
        }
    }
}
