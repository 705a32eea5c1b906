//! What HEAD's reflog tells about branches: where one was made from, and which commits were made on it here.

use docent_git::ReflogEntry;
use std::collections::{HashMap, HashSet};

const COMMITTING_COMMANDS: &[&str] = &["commit", "cherry-pick", "revert", "am"];
const REBASE_STEPS: &[&str] = &["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)", "(merge)"];

/// HEAD went from one branch to another. A detached HEAD is `None`.
#[derive(Debug, PartialEq)]
pub(super) struct Switch<'a> {
    pub from: Option<&'a str>,
    pub to: &'a str,
    pub is_rename: bool,
}

/// The switches that left HEAD on the same commit, and so took the work along. Latest first.
pub(super) fn switches_in_place(reflog: &[ReflogEntry]) -> Vec<Switch<'_>> {
    let in_place = reflog.windows(2).filter(|pair| pair[0].commit == pair[1].commit);
    in_place.rev().filter_map(|pair| parse_switch(&pair[1].message)).collect()
}

/// The commit that HEAD was last switched to.
pub(super) fn last_checkout(reflog: &[ReflogEntry]) -> Option<&str> {
    let entry = reflog.iter().rfind(|entry| parse_switch(&entry.message).is_some())?;
    Some(&entry.commit)
}

/// The branch that a detached HEAD was detached from, if it stayed on the same commit.
pub(super) fn detached_from(reflog: &[ReflogEntry]) -> Option<&str> {
    for pair in reflog.windows(2).rev() {
        if let Some(switch) = parse_switch(&pair[1].message) {
            return if pair[0].commit == pair[1].commit { switch.from } else { None };
        }
    }
    None
}

/// What a move of HEAD merged, by the name that `git merge` was given.
pub(super) fn merged_name(entry: &ReflogEntry) -> Option<&str> {
    let (name, _outcome) = entry.message.strip_prefix("merge ")?.split_once(": ")?;
    Some(name)
}

/// Where the work on a branch may have gone, since HEAD was last on it.
#[derive(Debug, PartialEq)]
pub(super) enum Destination<'a> {
    MergedInto(&'a str),
    /// No merge names the branch. This is the first commit that was made afterwards, which may be a squashed merge.
    CommitOn {
        branch: &'a str,
        commit: &'a str,
    },
}

pub(super) fn find_destination<'a>(reflog: &'a [ReflogEntry], name: &str) -> Option<Destination<'a>> {
    let leaves = |entry: &ReflogEntry| parse_switch(&entry.message).is_some_and(|switch| switch.from == Some(name));
    let last_departure = reflog.iter().rposition(leaves)?;
    let mut branch = "";
    let mut first_commit = None;
    for entry in &reflog[last_departure..] {
        if let Some(switch) = parse_switch(&entry.message) {
            branch = switch.to;
        } else if merged_name(entry) == Some(name) || entry.message.contains(&format!("Merge branch '{name}'")) {
            return Some(Destination::MergedInto(branch));
        } else if entry.message.starts_with("commit") {
            first_commit.get_or_insert(Destination::CommitOn { branch, commit: &entry.commit });
        }
    }
    first_commit
}

/// The commits that were made here on `branch` or on a branch that it was made from, and the tips
/// of what was merged into it, unless that was upstream.
pub(super) fn commits_made_on<'a>(
    reflog: &'a [ReflogEntry],
    branch: Option<&'a str>,
    is_upstream: impl Fn(&str) -> bool,
) -> HashSet<&'a str> {
    let first_switch = reflog.iter().find_map(|entry| parse_switch(&entry.message));
    let mut current = first_switch.map_or(branch, |switch| switch.from);
    let mut made: HashMap<Option<&str>, Vec<&str>> = HashMap::from([(current, Vec::new())]);
    // A rebase names its branch only when it ends, so its commits wait here until then.
    let mut picked = Vec::new();
    let mut previous_commit = "";
    for entry in reflog {
        let (action, detail) = entry.message.split_once(": ").unwrap_or((&entry.message, ""));
        if let Some(switch) = parse_switch(&entry.message) {
            // A branch that is first entered without moving HEAD was made from the one before,
            // and inherits its commits.
            let left = if switch.is_rename { current } else { switch.from };
            let inherited = match made.get(&left) {
                Some(commits) if entry.commit == previous_commit => commits.clone(),
                _ => Vec::new(),
            };
            let is_detached = is_commit_id(switch.to) || switch.to == "HEAD";
            current = if is_detached { None } else { Some(switch.to) };
            made.entry(current).or_insert(inherited);
        } else if let Some(name) = detail.strip_prefix("returning to refs/heads/") {
            current = Some(name);
            made.entry(current).or_default().append(&mut picked);
        } else if merged_name(entry).is_some_and(|name| !is_upstream(name)) {
            made.entry(current).or_default().push(&entry.commit);
        } else if REBASE_STEPS.iter().any(|step| action.ends_with(step)) {
            picked.push(entry.commit.as_str());
        } else if COMMITTING_COMMANDS.iter().any(|command| action.starts_with(command))
            || detail.starts_with("Merge made")
        {
            made.entry(current).or_default().push(&entry.commit);
        }
        previous_commit = &entry.commit;
    }
    made.remove(&branch).unwrap_or_default().into_iter().chain(picked).collect()
}

fn parse_switch(message: &str) -> Option<Switch<'_>> {
    if let Some(names) = message.strip_prefix("checkout: moving from ") {
        let (from, to) = names.split_once(" to ")?;
        let from = if is_commit_id(from) { None } else { Some(from) };
        return Some(Switch { from, to, is_rename: false });
    }
    let (from, to) = message.strip_prefix("Branch: renamed refs/heads/")?.split_once(" to refs/heads/")?;
    Some(Switch { from: Some(from), to, is_rename: true })
}

fn is_commit_id(name: &str) -> bool {
    name.len() >= 40 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[test]
fn a_commit_belongs_to_the_branch_that_it_was_made_on() {
    let reflog = [
        ("a", "commit (initial): start"),
        ("a", "checkout: moving from main to topic"),
        ("b", "commit: own"),
        ("a", "checkout: moving from topic to main"),
        ("c", "commit: upstream"),
        ("c", "rebase (start): checkout main"),
        ("d", "rebase (pick): own"),
        ("d", "rebase (finish): returning to refs/heads/topic"),
        ("e", "pull: Fast-forward"),
        ("f", "commit (amend): more"),
    ]
    .map(|(commit, message)| ReflogEntry { commit: commit.into(), message: message.into() });
    assert_eq!(commits_made_on(&reflog, Some("topic"), |_| true), HashSet::from(["a", "b", "d", "f"]));
    assert_eq!(switches_in_place(&reflog), [Switch { from: Some("main"), to: "topic", is_rename: false }]);
}
