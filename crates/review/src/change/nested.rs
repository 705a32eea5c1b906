//! A submodule, or another repository inside a working tree, as one text: its commit, and then its own uncommitted changes.

use super::replaced::submodule_line;
use super::{Blob, Changeset, File, Lister};
use docent_diff::patch::SUBMODULE;
use docent_diff::version::{ObjectFormat, Version};
use docent_error::Result;
use docent_git::{Git, Query, Repo};
use docent_protocol::Side;
use std::path::Path;

/// Past this much text, a changed file is only named, with the id of its content.
const MAX_SHOWN_BYTES: usize = 1 << 20;

pub(super) fn version(lister: &Lister, path: &str, folder: &Path) -> Result<Blob> {
    let repo = Repo::nested(folder)?;
    let commit = Git::new(repo.clone()).find_revision("HEAD")?;
    let inner = lister.list_query(&repo, &Query::uncommitted(), &Changeset::default(), &Default::default())?;
    let mut text = commit.as_deref().map_or("A repository with no commit yet\n".into(), submodule_line).into_bytes();
    for file in inner.complete().shown() {
        describe(file, &mut text)?;
    }
    let id = match commit {
        Some(commit) if inner.shown().next().is_none() => commit,
        _ => ObjectFormat::default().blob_id(&text),
    };
    Ok(Blob { version: Version { path: path.into(), id, mode: SUBMODULE }, bytes: Some(text.into()) })
}

fn describe(file: &File, text: &mut Vec<u8>) -> Result<()> {
    let from = file.previous_path.as_ref().map_or(String::new(), |previous| format!("from {previous}, "));
    let state = match file.load_version(Side::New).map_err(|error| error.about(&file.path))? {
        Some(Version { id, mode, .. }) => format!("mode {mode:o}, content {id}"),
        None => "deleted".into(),
    };
    text.extend(format!("Uncommitted in it: {} ({from}{state})\n", file.path).bytes());
    if let Some(patch) = file.load_patch_with_lines()?
        && let Some(first) = patch.bodies.first()
        && text.len() + patch.raw.len() <= MAX_SHOWN_BYTES
    {
        text.extend_from_slice(&patch.raw[first.start..]);
    }
    Ok(())
}
