//! Finds the files that the person read as changed, and that have since gone back to the base's version. Git does not
//! list them, but undoing a change that was read is itself something to review.

use super::Ledger;
use super::carry::Carrier;
use super::readings::{Readings, TrackKind, load_base_versions};
use crate::change::{self, Blob, Changeset, Derived, NewSide, OldSide, Purpose, Replaced};
use docent_diff::version::{OnConflict, Version};
use docent_error::Result;
use docent_git::pathspec;
use docent_protocol::Status;
use docent_store::Reading;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// A record for a path that no file of the change has, which means that the path is as in the base.
pub(super) struct Reverted {
    /// The path under which the reading is recorded.
    pub key: String,
    pub read: Option<Blob>,
    pub now: Option<Version>,
}

/// Adds a file for each approval whose file has gone back to the base's version.
pub(super) fn with_withdrawn(
    ledger: &Ledger,
    whole: Changeset,
    pathspecs: &[String],
    previous: &Changeset,
) -> Result<Changeset> {
    let scope = whole.scopes[0].clone();
    let readings = Readings::new(ledger, Some(&scope), &scope.version_key, TrackKind::Approved)?;
    let mut reverted = find_reverted(ledger, &readings, &whole, pathspecs)?;
    reverted.retain(|reverted| !scope.later_paths.contains(&reverted.key));
    if reverted.is_empty() {
        return Ok(whole);
    }
    let git = ledger.lister.git(&scope.repo);
    let withdrawn = reverted.into_iter().map(|Reverted { key, read, now }| {
        Derived::Replaced(Replaced {
            git: git.clone(),
            old: read,
            new: NewSide::Fixed(now.map(Blob::from)),
            purpose: Purpose::Withdrawn { key },
        })
    });
    let files = withdrawn.chain(whole.shown().cloned().map(Derived::Same)).collect();
    let mut changeset = ledger.lister.derive(whole, files, previous);
    changeset.scopes = vec![scope];
    Ok(changeset)
}

/// The readings that no file of the change accounts for, and that differ from the base.
pub(super) fn find_reverted(
    ledger: &Ledger,
    readings: &Readings,
    whole: &Changeset,
    pathspecs: &[String],
) -> Result<Vec<Reverted>> {
    let Some(scope) = readings.scope else { return Ok(Vec::new()) };
    if readings.records.is_empty() {
        return Ok(Vec::new());
    }
    compare_possibly_unchanged(readings, whole)?;
    // Against any other old side, a file's absence from the list does not show that it is as in the base.
    if scope.old_side != OldSide::Base {
        return Ok(Vec::new());
    }
    let accounted = accounted_keys(readings, whole);
    let mut is_selected = pathspec::matcher(pathspecs);
    let mut unaccounted: BTreeMap<&str, &Reading> = BTreeMap::new();
    for key in readings.records.keys() {
        if !accounted.contains(key)
            && is_selected(key)
            && let Some(reading) = readings.main(key)
        {
            unaccounted.insert(key, reading);
        }
    }
    let is_as_in_base = |path: &str| {
        whole.named(path).all(|file| file.is_dropped())
            && whole.renamed_from(path).is_none()
            && readings.main(path).is_none()
    };
    // A file that was read as renamed may still be there under its new name, and be back under its old one too.
    let mut returned = BTreeSet::new();
    for (old_path, new_path) in &readings.renamed_to {
        if accounted.contains(new_path) && is_as_in_base(old_path) && is_selected(old_path) {
            returned.insert(old_path.as_str());
        }
    }

    let mut paths = Vec::new();
    for (key, reading) in &unaccounted {
        paths.extend([*key, path_in_base(key, reading)]);
    }
    paths.extend(&returned);
    let base = load_base_versions(scope, &paths)?;

    let mut reverted = Vec::new();
    for now in returned.into_iter().filter_map(|path| base.get(path)) {
        reverted.push(Reverted { key: now.path.clone(), read: None, now: Some(now.clone()) });
    }
    let git = ledger.lister.git(&scope.repo);
    let carrier = Carrier::new(ledger, Some(&git));
    for (key, reading) in unaccounted {
        let old_path = path_in_base(key, reading);
        let onto = base.get(old_path).or(base.get(key));
        let read = carrier.carry(reading, onto, OnConflict::Mark)?.blob;
        let now = match base.get(key) {
            Some(version) => Some(version),
            None if is_as_in_base(old_path) => onto,
            // The old name of the rename is in the change, so that file accounts for it.
            None => None,
        };
        if read.as_ref().map(|read| &read.version) != now {
            reverted.push(Reverted { key: key.into(), read, now: now.cloned() });
        }
    }
    Ok(reverted)
}

/// Git lists a file that was only touched, which is how one that has been put back looks. Comparing such files drops
/// those that turn out to be unchanged.
fn compare_possibly_unchanged(readings: &Readings, whole: &Changeset) -> Result<()> {
    let mut unsure = Vec::new();
    for file in &whole.files {
        if readings.has_any(file) && file.may_be_dropped() && !readings.is_known_by_stamp(file)? {
            unsure.push(file.clone());
        }
    }
    change::compare(&unsure, &|| {});
    Ok(())
}

/// The paths whose records belong to some file of the change.
fn accounted_keys(readings: &Readings, whole: &Changeset) -> HashSet<String> {
    let mut keys = HashSet::new();
    for file in whole.shown() {
        let (old_path, _) = file.listed_paths();
        if let Some(found) = readings.find(&file.path, old_path) {
            keys.extend(found.keys);
        }
        if file.status() == Status::Renamed
            && let Some(previous_path) = &file.previous_path
        {
            keys.insert(previous_path.clone());
        }
    }
    keys
}

/// The name that a file had in the base when it was read, which differs from `key` after a rename.
fn path_in_base<'a>(key: &'a str, reading: &'a Reading) -> &'a str {
    reading.base.as_ref().map_or(key, |base| &base.path)
}
