//! The files as a tree of folders, in the order of the view. A folder stands where its first file does.

use super::filter::Filter;
use crate::document::FileList;
use crate::tracked::{Memo, Revision, Tracked};
use docent_protocol::FileId;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

#[derive(Default)]
pub struct FileTree {
    /// The paths of the folders that are collapsed.
    collapsed: Tracked<HashSet<String>>,
    first_row: usize,
    /// The file that it was last scrolled to.
    followed_file: Option<FileId>,
    /// By the revisions of the files' paths, the filter and the collapsed folders.
    nodes: Memo<[Revision; 3], Vec<TreeNode>>,
}

pub struct TreeNode {
    pub depth: usize,
    pub name: String,
    /// Unset for a folder.
    pub file: Option<FileId>,
    /// A folder's whole path. It is empty for a file.
    pub folder: String,
}

type ListedFile<'a> = &'a (FileId, String);

impl FileTree {
    pub fn nodes(&self, files: &FileList, filter: &Tracked<Filter>) -> Rc<Vec<TreeNode>> {
        let paths = files.paths();
        self.nodes.get([paths.revision(), filter.revision(), self.collapsed.revision()], || {
            let admitted: Vec<_> = paths
                .iter()
                .zip(files.entries())
                .filter(|(_, file)| filter.admits(file))
                .map(|(path, _)| path)
                .collect();
            let mut nodes = Vec::new();
            self.add_nodes(&mut nodes, &admitted, 0, 0);
            nodes
        })
    }

    /// The index of the first node in view.
    pub fn first_row(&self) -> usize {
        self.first_row
    }

    pub fn is_collapsed(&self, folder: &str) -> bool {
        self.collapsed.contains(folder)
    }

    pub fn toggle(&mut self, folder: String) {
        let collapsed = self.collapsed.edit();
        if !collapsed.remove(&folder) {
            collapsed.insert(folder);
        }
    }

    pub fn scroll(&mut self, rows: isize) {
        self.first_row = self.first_row.saturating_add_signed(rows);
    }

    /// Scrolls to `file` if it is another than last time, so that the person's own scrolling otherwise stands.
    pub(super) fn follow(&mut self, nodes: &[TreeNode], file: Option<FileId>, height: usize) {
        if file.is_some()
            && file != self.followed_file
            && let Some(row) = nodes.iter().position(|node| node.file == file)
            && !(self.first_row..self.first_row + height).contains(&row)
        {
            self.first_row = row.saturating_sub(height / 2);
        }
        self.first_row = self.first_row.min(nodes.len().saturating_sub(height));
        self.followed_file = file;
    }

    /// Adds `files`, which all lie in the folder that the first `prefix` bytes of their paths name.
    fn add_nodes(&self, nodes: &mut Vec<TreeNode>, files: &[ListedFile], prefix: usize, depth: usize) {
        for group in group_by_subfolder(files, prefix) {
            let (file, path) = group[0];
            if subfolder(path, prefix).is_none() {
                nodes.push(TreeNode { depth, name: path[prefix..].into(), file: Some(*file), folder: String::new() });
                continue;
            }
            // Folders that hold only one another share a row.
            let folder = common_folder(&group);
            nodes.push(TreeNode { depth, name: folder[prefix..].into(), file: None, folder: folder.into() });
            if !self.is_collapsed(folder) {
                self.add_nodes(nodes, &group, folder.len(), depth + 1);
            }
        }
    }
}

/// The start of `path`, to the first slash after `prefix`. The slash that ends a nested repository's path is not one.
fn subfolder(path: &str, prefix: usize) -> Option<&str> {
    let slash = path[prefix..].trim_end_matches('/').find('/')?;
    Some(&path[..=prefix + slash])
}

/// A file that is in no subfolder is a group of its own.
fn group_by_subfolder<'a>(files: &[ListedFile<'a>], prefix: usize) -> Vec<Vec<ListedFile<'a>>> {
    let mut groups: Vec<Vec<ListedFile>> = Vec::new();
    let mut group_by_folder = HashMap::new();
    for &file in files {
        let index = match subfolder(&file.1, prefix) {
            Some(folder) => *group_by_folder.entry(folder).or_insert(groups.len()),
            None => groups.len(),
        };
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(file);
    }
    groups
}

/// The deepest folder that holds all of these files, with its final slash.
fn common_folder<'a>(files: &[ListedFile<'a>]) -> &'a str {
    let first = files[0].1.as_str();
    let shared_with = |other: &str| {
        first.bytes().zip(other.trim_end_matches('/').bytes()).take_while(|(own, other)| own == other).count()
    };
    let shared = files.iter().map(|(_, path)| shared_with(path)).min().unwrap_or(0);
    let end = first.as_bytes()[..shared].iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
    &first[..end]
}
