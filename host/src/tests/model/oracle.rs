//! What the person has read, kept as plain copies of the files, with no diff and no merge.
//!
//! Two copies are the same work if they are equal but for upstream's lines. Where the contract lets
//! docent show code again because it cannot tell, the oracle accepts either answer. It never accepts
//! "approved" or "seen" for a line that the person has not had before them.

use super::super::World;
use super::agent::TWIN;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::PermissionsExt;

pub const UPSTREAM: &str = "# up";
const CONFLICT_LABEL: &str = "[as you read it before the rebase] ";

#[derive(Clone, Debug, PartialEq)]
pub struct Copy {
    pub text: String,
    pub is_executable: bool,
}

pub type Tree = BTreeMap<String, Copy>;

pub fn read_tree(world: &World) -> Tree {
    let files = std::fs::read_dir(&world.cwd).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != ".git");
    let read = |entry: std::fs::DirEntry| {
        let is_executable = entry.metadata().unwrap().permissions().mode() & 0o100 != 0;
        let path = entry.file_name().into_string().unwrap();
        (path.clone(), Copy { text: world.read(&path), is_executable })
    };
    files.map(read).collect()
}

impl Copy {
    fn work(&self) -> (Vec<&str>, bool) {
        (self.text.lines().filter(|line| !line.starts_with(UPSTREAM)).collect(), self.is_executable)
    }

    /// Whether upstream has a line below one of the agent's, where a merge may conflict.
    fn is_entangled(&self) -> bool {
        self.text.lines().skip_while(|line| line.starts_with(UPSTREAM)).any(|line| line.starts_with(UPSTREAM))
    }
}

/// The files as the person last approved them, or last saw them.
pub struct Memory {
    pub tree: Tree,
    /// The paths that docent may ask about again although they have the same work.
    doubtful: BTreeSet<String>,
    /// Former names of a file that has been read under a later one.
    superseded: BTreeSet<String>,
    /// Files that had left the view. The person may last have had any of their versions before them.
    pub unknown: BTreeSet<String>,
    /// Every line that has been read, in any file.
    pub lines: BTreeSet<String>,
}

impl Memory {
    pub fn of(tree: &Tree) -> Self {
        let lines = lines_of(tree).into_iter().map(String::from).collect();
        Memory {
            tree: tree.clone(),
            doubtful: BTreeSet::new(),
            superseded: BTreeSet::new(),
            unknown: BTreeSet::new(),
            lines,
        }
    }

    pub fn read_all(&mut self, now: &Tree) {
        let earlier = std::mem::replace(self, Memory::of(now));
        self.lines.extend(earlier.lines);
    }

    pub fn read(&mut self, path: &str, now: &Tree) {
        self.tree.remove(path);
        self.tree.extend(now.get(path).map(|copy| (path.to_owned(), copy.clone())));
        self.lines.extend(now.get(path).iter().flat_map(|copy| copy.text.lines()).map(String::from));
        self.doubtful.remove(path);
        self.superseded.remove(path);
    }

    pub fn supersede(&mut self, path: &str) {
        self.superseded.insert(path.into());
    }

    /// Upstream's edit has come into the base. It conflicts with a deletion, and may do so with work close by.
    pub fn base_moved(&mut self, [before, after]: [&Tree; 2], renames: &[(String, String)]) {
        for (path, copy) in after.iter().filter(|(path, copy)| before.get(*path) != Some(copy)) {
            let names = names_of(path, renames);
            let is_gone = names.iter().all(|name| !self.tree.contains_key(*name));
            if is_gone || copy.is_entangled() || names.len() > 1 {
                self.doubtful.extend(names.into_iter().map(String::from));
            }
        }
    }

    pub fn has_same_work(&self, path: &str, now: &Tree) -> bool {
        self.tree.get(path).map(Copy::work) == now.get(path).map(Copy::work)
    }

    /// The paths with work that is not what was read.
    pub fn unread<'a>(&'a self, now: &'a Tree) -> BTreeSet<&'a str> {
        let differs = |path: &&String| !self.has_same_work(path, now);
        let is_excused = |path: &&String| self.superseded.contains(*path) && !now.contains_key(*path);
        self.tree
            .keys()
            .chain(now.keys())
            .filter(differs)
            .filter(|path| !is_excused(path))
            .map(String::as_str)
            .collect()
    }

    pub fn is_sure(&self, now: &Tree) -> bool {
        // The agent may have moved or removed one of upstream's lines along with a function.
        let has_same_upstream = |(path, then): (&String, &Copy)| {
            now.get(path).is_none_or(|copy| copy == then || !(copy.is_entangled() || then.is_entangled()))
        };
        self.doubtful.is_empty() && self.superseded.is_empty() && self.tree.iter().all(has_same_upstream)
    }

    /// Checks the rows of the next round, as [`World::next_round`] gives them.
    pub fn verify_round(&self, now: &Tree, base: &Tree, rows: &[String]) {
        let is_known = |path: &str| !self.unknown.contains(path);
        let known = |tree: &Tree| -> Tree { tree.clone().into_iter().filter(|(path, _)| is_known(path)).collect() };
        let (known_then, known_now) = (known(&self.tree), known(now));
        let (seen, present) = (lines_of(&self.tree), lines_of(now));
        let has_row =
            |sign: char, line: &str| rows.iter().any(|row| row.replace(CONFLICT_LABEL, "") == format!("{sign}{line}"));
        for line in lines_of(&known_now).difference(&seen).filter(|line| !line.starts_with(UPSTREAM)) {
            assert!(has_row('+', line), "the round lacks the unseen {line}: {rows:#?}");
        }
        for line in lines_of(&known_then).difference(&present).filter(|line| !line.starts_with(UPSTREAM)) {
            assert!(has_row('-', line), "the round lacks the removal of {line}: {rows:#?}");
        }
        let unread = self.unread(now);
        for path in unread.iter().filter(|path| is_known(path)) {
            let is_listed = rows.iter().any(|row| row.split(" > ").any(|name| name == *path));
            assert!(is_listed, "the round lacks {path}: {rows:#?}");
        }
        let mut path = "";
        for row in rows {
            if !row.starts_with(['+', '-']) {
                path = row.rsplit(" > ").next().unwrap();
                assert!(
                    unread.contains(path) || !is_known(path) || !self.is_sure(now),
                    "{path} has been seen: {rows:#?}"
                );
            }
            // A file that comes or goes whole has upstream's lines in it, and so has a function that is moved.
            let versions = [self.tree.get(path), now.get(path), base.get(path)];
            let is_apart = is_known(path) && versions.iter().all(|copy| copy.is_some_and(|copy| !copy.is_entangled()));
            let is_upstreams = row[1..].starts_with(UPSTREAM);
            assert!(!is_upstreams || !is_apart || self.doubtful.contains(path), "{row} is upstream's: {rows:#?}");
        }
    }
}

/// A path, and each name that its file has been given since.
pub fn names_of<'a>(path: &'a str, renames: &'a [(String, String)]) -> Vec<&'a str> {
    let mut names = vec![path];
    for (from, to) in renames {
        if names.contains(&from.as_str()) {
            names.push(to);
        }
    }
    names
}

pub fn differing(one: &Tree, other: &Tree) -> Vec<String> {
    one.keys().chain(other.keys()).filter(|path| one.get(*path) != other.get(*path)).cloned().collect()
}

fn lines_of(tree: &Tree) -> BTreeSet<&str> {
    tree.values().flat_map(|copy| copy.text.lines()).collect()
}

/// What makes a line itself: its text, and for a twin the function that it is in.
pub fn identity(copy: &Copy, number: usize) -> String {
    let lines: Vec<_> = copy.text.lines().take(number).collect();
    let function = lines.iter().rfind(|line| line.starts_with("def ")).filter(|_| lines[number - 1] == TWIN);
    format!("{}{}", function.unwrap_or(&""), lines[number - 1])
}
