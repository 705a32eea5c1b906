//! Files whose sides are not the ones that git would compare.

use super::File;
use docent_diff::patch::SUBMODULE;
use docent_diff::text;
use docent_diff::version::Version;
use docent_error::{Error, Result};
use docent_git::Git;
use docent_store::Store;
use std::sync::Arc;

/// A version, with its bytes if neither the store nor git has them.
#[derive(Clone, Debug)]
pub struct Blob {
    pub version: Version,
    pub bytes: Option<Arc<[u8]>>,
}

pub struct Replaced {
    pub git: Arc<Git>,
    pub old: Option<Blob>,
    pub new: NewSide,
    pub purpose: Purpose,
}

pub enum NewSide {
    /// The new side of a file that git listed.
    Of(Arc<File>),
    Fixed(Option<Blob>),
    Unreadable(Error),
}

pub enum Purpose {
    /// It is a file of the change like any other.
    Change,
    /// The old side is the version that the person saw in the last round.
    SinceSeen {
        /// The files of the whole change that it stands for.
        files: Vec<Arc<File>>,
        /// The paths that it stands for, and that are as in the base again.
        reverted: Vec<String>,
    },
    /// The old side is a version that the person approved, and the file is as in the base again.
    Withdrawn {
        /// The path under which the approval is recorded.
        key: String,
    },
}

impl From<Version> for Blob {
    fn from(version: Version) -> Self {
        Blob { version, bytes: None }
    }
}

impl Blob {
    /// `None` if it is binary, or if its bytes are no longer to be had.
    pub fn load(&self, store: &Store, git: Option<&Git>) -> Result<Option<Vec<u8>>> {
        if let Some(bytes) = &self.bytes {
            return Ok(Some(bytes.to_vec()));
        }
        let id = &self.version.id;
        let bytes = match (store.find_content(id)?, git) {
            (Some(bytes), _) => Some(bytes),
            (None, _) if self.version.mode == SUBMODULE => Some(submodule_line(id).into()),
            (None, Some(git)) => match git.find_blob(id) {
                Err(error) if error.kind == docent_error::ErrorKind::TooLarge => None,
                found => found?,
            },
            (None, None) => None,
        };
        Ok(bytes.filter(|bytes| !text::looks_binary(bytes)))
    }
}

/// How git shows a submodule in a diff.
pub fn submodule_line(commit: &str) -> String {
    format!("Subproject commit {commit}\n")
}
