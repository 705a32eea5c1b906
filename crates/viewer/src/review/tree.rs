//! The files as a tree of folders, in the order of the view. A folder stands where its first file does.

use super::Review;
use docent_protocol::FileId;
use std::cell::{Cell, OnceCell};
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Tree {
    nodes: OnceCell<Vec<Node>>,
    collapsed: HashSet<String>,
    /// The first row in view, and the file that it was last scrolled to.
    scroll: Cell<(usize, Option<FileId>)>,
}

pub struct Node {
    pub depth: usize,
    pub name: String,
    /// Unset for a folder.
    pub file: Option<FileId>,
    pub folder: String,
}

impl Tree {
    pub(super) fn invalidate(&mut self) {
        self.nodes.take();
    }

    pub fn is_collapsed(&self, folder: &str) -> bool {
        self.collapsed.contains(folder)
    }

    pub fn toggle(&mut self, folder: String) {
        if !self.collapsed.remove(&folder) {
            self.collapsed.insert(folder);
        }
        self.invalidate();
    }

    pub fn scroll(&self, rows: isize) {
        self.scroll.update(|(first, file)| (first.saturating_add_signed(rows), file));
    }

    /// Adds `files`, which all lie in the folder that their first `known` bytes name.
    fn grow(&self, nodes: &mut Vec<Node>, files: &[(&str, FileId)], known: usize, depth: usize) {
        let folder_of = |path: &str| path[known..].trim_end_matches('/').find('/').map(|end| known + end + 1);
        let mut groups: Vec<Vec<_>> = Vec::new();
        let mut by_folder = HashMap::new();
        for file in files {
            let index =
                folder_of(file.0).map_or(groups.len(), |end| *by_folder.entry(&file.0[..end]).or_insert(groups.len()));
            groups.resize(groups.len().max(index + 1), Vec::new());
            groups[index].push(*file);
        }
        for group in &groups {
            let first = group[0].0;
            if folder_of(first).is_none() {
                nodes.push(Node { depth, name: first[known..].into(), file: Some(group[0].1), folder: String::new() });
                continue;
            }
            // Folders that hold only one another share a row.
            let shared = |other: &str| {
                first.bytes().zip(other.trim_end_matches('/').bytes()).take_while(|(a, b)| a == b).count()
            };
            let shared = group.iter().map(|(path, _)| shared(path)).min().unwrap_or(0);
            let end =
                first.as_bytes()[..shared].iter().rposition(|byte| *byte == b'/').map_or(known, |slash| slash + 1);
            nodes.push(Node { depth, name: first[known..end].into(), file: None, folder: first[..end].into() });
            if !self.is_collapsed(&first[..end]) {
                self.grow(nodes, group, end, depth + 1);
            }
        }
    }
}

impl Review {
    /// The rows of the tree that are in view. It follows the cursor from file to file.
    pub fn tree_rows(&self, height: usize) -> &[Node] {
        let nodes = self.tree.nodes.get_or_init(|| {
            let files: Vec<_> = self
                .files
                .iter()
                .filter(|file| self.passes_filter(file))
                .map(|file| (file.path.as_str(), file.id))
                .collect();
            let mut nodes = Vec::new();
            self.tree.grow(&mut nodes, &files, 0, 0);
            nodes
        });
        let ((mut first, followed), current) = (self.tree.scroll.get(), self.current_file().map(|file| file.id));
        let row = (current != followed && current.is_some())
            .then(|| nodes.iter().position(|node| node.file == current))
            .flatten();
        if let Some(row) = row.filter(|row| !(first..first + height).contains(row)) {
            first = row.saturating_sub(height / 2);
        }
        first = first.min(nodes.len().saturating_sub(height));
        self.tree.scroll.set((first, current));
        &nodes[first..nodes.len().min(first + height)]
    }
}
