//! What HEAD's reflog tells about branches: where one was made from, and which commits were made on it here.

use docent_git::ReflogEntry;
use std::collections::{HashMap, HashSet};

/// HEAD went from one branch to another. A detached HEAD is `None`.
#[derive(Debug, PartialEq)]
pub struct Switch<'a> {
    pub from: Option<&'a str>,
    pub to: &'a str,
    pub is_rename: bool,
}

/// The switches that left HEAD on the same commit, and so took the work along. Latest first.
pub fn switches_in_place(reflog: &[ReflogEntry]) -> Vec<Switch<'_>> {
    let in_place = reflog.windows(2).filter(|pair| pair[0].commit == pair[1].commit);
    in_place.rev().filter_map(|pair| parse_switch(&pair[1].message)).collect()
}

/// The commit that HEAD was last switched to.
pub fn last_checkout(reflog: &[ReflogEntry]) -> Option<&str> {
    Some(&reflog.iter().rfind(|entry| parse_switch(&entry.message).is_some())?.commit)
}

/// The branch that a detached HEAD was detached from, if it stayed on the same commit.
pub fn detached_from(reflog: &[ReflogEntry]) -> Option<&str> {
    let (pair, switch) = reflog.windows(2).rev().find_map(|pair| Some((pair, parse_switch(&pair[1].message)?)))?;
    switch.from.filter(|_| pair[0].commit == pair[1].commit)
}

/// What a move of HEAD merged, by the name that `git merge` was given.
pub fn merged_name(entry: &ReflogEntry) -> Option<&str> {
    Some(entry.message.strip_prefix("merge ")?.split_once(": ")?.0)
}

/// Where the work on a branch may have gone, since HEAD was last on it.
#[derive(Debug, PartialEq)]
pub enum Sequel<'a> {
    MergedInto(&'a str),
    /// The first commit that was made afterwards, which is how a squashed merge looks.
    CommitOn {
        branch: &'a str,
        commit: &'a str,
    },
}

pub fn sequel_of<'a>(reflog: &'a [ReflogEntry], name: &str) -> Option<Sequel<'a>> {
    let leaves = |entry: &ReflogEntry| parse_switch(&entry.message).is_some_and(|switch| switch.from == Some(name));
    let (mut branch, mut first_commit) = ("", None);
    for entry in &reflog[reflog.iter().rposition(leaves)?..] {
        if let Some(switch) = parse_switch(&entry.message) {
            branch = switch.to;
        } else if merged_name(entry) == Some(name) || entry.message.contains(&format!("Merge branch '{name}'")) {
            return Some(Sequel::MergedInto(branch));
        } else if entry.message.starts_with("commit") {
            first_commit.get_or_insert(Sequel::CommitOn { branch, commit: &entry.commit });
        }
    }
    first_commit
}

/// The commits that were made here on `branch` or on a branch that it was made from, and the tips
/// of what was merged into it, unless that was upstream.
pub fn commits_made_on<'a>(
    reflog: &'a [ReflogEntry],
    branch: Option<&'a str>,
    is_upstream: impl Fn(&str) -> bool,
) -> HashSet<&'a str> {
    let first_switch = reflog.iter().find_map(|entry| parse_switch(&entry.message));
    let mut current = first_switch.map_or(branch, |switch| switch.from);
    let mut made: HashMap<Option<&str>, Vec<&str>> = HashMap::from([(current, Vec::new())]);
    // A rebase names its branch only when it ends.
    let mut picked = Vec::new();
    let mut previous_commit = "";
    for entry in reflog {
        let (action, detail) = entry.message.split_once(": ").unwrap_or((&entry.message, ""));
        if let Some(switch) = parse_switch(&entry.message) {
            let left = if switch.is_rename { current } else { switch.from };
            let inherited = made.get(&left).filter(|_| entry.commit == previous_commit).cloned();
            current = Some(switch.to).filter(|name| !is_commit_id(name) && *name != "HEAD");
            made.entry(current).or_insert(inherited.unwrap_or_default());
        } else if let Some(name) = detail.strip_prefix("returning to refs/heads/") {
            current = Some(name);
            made.entry(current).or_default().append(&mut picked);
        } else if merged_name(entry).is_some_and(|name| !is_upstream(name)) {
            made.entry(current).or_default().push(&entry.commit);
        } else if REBASE_STEPS.iter().any(|step| action.ends_with(step)) {
            picked.push(entry.commit.as_str());
        } else if COMMITTING.iter().any(|command| action.starts_with(command)) || detail.starts_with("Merge made") {
            made.entry(current).or_default().push(&entry.commit);
        }
        previous_commit = &entry.commit;
    }
    made.remove(&branch).unwrap_or_default().into_iter().chain(picked).collect()
}

const COMMITTING: &[&str] = &["commit", "cherry-pick", "revert", "am"];
const REBASE_STEPS: &[&str] = &["(pick)", "(reword)", "(edit)", "(squash)", "(fixup)", "(continue)", "(merge)"];

fn parse_switch(message: &str) -> Option<Switch<'_>> {
    if let Some(names) = message.strip_prefix("checkout: moving from ") {
        let (from, to) = names.split_once(" to ")?;
        return Some(Switch { from: Some(from).filter(|name| !is_commit_id(name)), to, is_rename: false });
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
