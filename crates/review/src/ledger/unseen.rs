//! Turns a whole change into the diff from the versions that the person has seen to the files as they are now.

use super::carry::Carrier;
use super::readings::{Readings, TrackKind};
use super::reverted::{Reverted, find_reverted};
use super::{Ledger, is_addition, is_deletion};
use crate::change::{Blob, Changeset, Derived, File, NewSide, Purpose, RENAME_CANDIDATES, Replaced, renamed_to};
use docent_error::{Error, LogError, Result};
use docent_protocol::Side;
use std::collections::HashSet;
use std::sync::Arc;

/// How much of one file's change the person has seen.
enum Seen {
    Nothing,
    /// They saw this version, which is neither of the file's two sides.
    Earlier(Option<Blob>),
    All,
}

pub(super) fn only_unseen(
    ledger: &Ledger,
    whole: Changeset,
    pathspecs: &[String],
    previous: &Changeset,
) -> Result<Changeset> {
    let scope = whole.scopes[0].clone();
    if ledger.store.round(&scope.version_key)?.is_none() {
        return Err(Error::not_found("no round has been finished in this review").hint("Finish a review first."));
    }
    let readings = Readings::new(ledger, Some(&scope), &scope.version_key, TrackKind::Seen)?;
    let reverted = find_reverted(ledger, &readings, &whole, pathspecs)?;
    let git = ledger.lister.git(&scope.repo);
    let mut files = Vec::new();
    for file in whole.shown() {
        match load_seen(&readings, file)? {
            Seen::Nothing => files.push(Derived::Same(file.clone())),
            Seen::Earlier(seen) => files.push(Derived::Replaced(Replaced {
                git: git.clone(),
                old: seen,
                new: NewSide::Of(file.clone()),
                purpose: Purpose::SinceSeen { files: vec![file.clone()], reverted: Vec::new() },
            })),
            Seen::All => {}
        }
    }
    for Reverted { key, read, now } in reverted {
        files.push(Derived::Replaced(Replaced {
            git: git.clone(),
            old: read,
            new: NewSide::Fixed(now.map(Blob::from)),
            purpose: Purpose::SinceSeen { files: Vec::new(), reverted: vec![key] },
        }));
    }
    pair_renames(Carrier::new(ledger, Some(&git)), &mut files)?;
    files.sort_by_cached_key(path_of);
    let mut changeset = ledger.lister.derive(whole, files, previous);
    changeset.scopes = vec![scope];
    Ok(changeset)
}

fn load_seen(readings: &Readings, file: &File) -> Result<Seen> {
    if readings.is_known_by_stamp(file)? {
        return Ok(Seen::All);
    }
    if !readings.has_any(file) {
        return Ok(Seen::Nothing);
    }
    // A file that cannot be read stays in the list as it is, with its own row to say so.
    let Some(new) = file.load_version(Side::New).or_debug("reading a file that was seen") else {
        return Ok(Seen::Nothing);
    };
    let Some(read) = readings.load(file)? else { return Ok(Seen::Nothing) };
    if read.lacks_rename {
        return Ok(Seen::Nothing);
    }
    if read.version() == new.as_ref() {
        return Ok(Seen::All);
    }
    if read.version() == file.load_version(Side::Old)?.as_ref() {
        return Ok(Seen::Nothing);
    }
    Ok(Seen::Earlier(read.blob))
}

/// Joins each seen file that has gone with a new file that has much the same text. Git never had the seen version, so
/// it cannot detect such a rename, which would otherwise show as a deletion and a whole new file.
fn pair_renames(carrier: Carrier, files: &mut Vec<Derived>) -> Result<()> {
    let mut candidates: Vec<_> = files.iter().filter_map(as_unseen_addition).take(RENAME_CANDIDATES).cloned().collect();
    let mut paired = HashSet::new();
    for gone in files.iter_mut().filter(|file| is_seen_and_gone(file)).take(RENAME_CANDIDATES) {
        let Derived::Replaced(Replaced { old: Some(seen), new, purpose, .. }) = gone else { continue };
        let Purpose::SinceSeen { files: stands_for, .. } = purpose else { continue };
        let Some(bytes) = carrier.load(seen)? else { continue };
        let found = renamed_to(&candidates, |file| file.decode(&bytes)).next().map(|(file, _)| file.clone());
        if let Some(file) = found {
            candidates.retain(|candidate| !Arc::ptr_eq(candidate, &file));
            paired.insert(file.id);
            stands_for.push(file.clone());
            *new = NewSide::Of(file);
        }
    }
    files.retain(|file| !matches!(file, Derived::Same(file) if paired.contains(&file.id)));
    Ok(())
}

fn as_unseen_addition(file: &Derived) -> Option<&Arc<File>> {
    match file {
        Derived::Same(file) if is_addition(file) => Some(file),
        _ => None,
    }
}

fn is_seen_and_gone(file: &Derived) -> bool {
    match file {
        Derived::Replaced(Replaced { old: Some(_), new: NewSide::Fixed(None), .. }) => true,
        Derived::Replaced(Replaced { old: Some(_), new: NewSide::Of(file), .. }) => is_deletion(file),
        _ => false,
    }
}

fn path_of(file: &Derived) -> String {
    match file {
        Derived::Same(file) | Derived::Replaced(Replaced { new: NewSide::Of(file), .. }) => file.path.clone(),
        Derived::Replaced(Replaced { new: NewSide::Fixed(Some(blob)), .. })
        | Derived::Replaced(Replaced { old: Some(blob), .. }) => blob.version.path.clone(),
        Derived::Replaced(_) => String::new(),
    }
}
