//! The file tree.

use super::Canvas;
use super::files::{line_counts, status_label};
use crate::frame::RowWriter;
use crate::session::{TreeNode, View};
use crate::style::{StyledLine, line_width, plain};
use crate::text::{tail, without_middle};
use crate::window::Click;
use docent_protocol::FileEntry;

/// Deeper folders are not indented further, or no room would be left for their names.
const MAX_DEPTH: usize = 6;

pub fn draw(canvas: &mut Canvas, view: &View) {
    let columns = view.stream.geometry.tree_width;
    if columns == 0 {
        return;
    }
    let theme = view.theme();
    let current_file = view.current_file().map(|file| file.id);
    let nodes = view.tree.nodes(&view.document.files, &view.stream.outline.filter);
    for index in 0..view.stream.body_height() {
        let y = view.stream.head_height() + index;
        let mut row = canvas.frame.writer(y, 0..columns, theme.page);
        if let Some(node) = nodes.get(view.tree.first_row() + index) {
            if node.file.is_some() && node.file == current_file {
                row.background = theme.page.mix(theme.accent, 18);
            }
            row.within(columns - 1, |row| draw_node(row, view, node));
            row.background = theme.page;
            let click = node.file.map_or_else(|| Click::Folder(node.folder.clone()), Click::File);
            canvas.clicks.add(y, 0..columns, click);
        }
        row.pad_to(columns - 1).add(theme.panel.mix(theme.faint, 40), "│");
    }
}

fn draw_node(row: &mut RowWriter, view: &View, node: &TreeNode) {
    let theme = view.theme();
    row.pad(1 + node.depth.min(MAX_DEPTH));
    let Some(file) = node.file.and_then(|file| view.document.files.get(file)) else {
        row.add(theme.faint, if view.tree.is_collapsed(&node.folder) { "▸ " } else { "▾ " });
        row.add(theme.dim, &tail(&node.name, row.room()));
        return;
    };
    let is_approved = view.document.approvals.is_whole(file.id);
    if is_approved {
        row.add(theme.green, "✓");
    } else {
        let status = status_label(file.status, theme);
        row.add(status.colour, status.letter);
    }
    let marks = marks(view, file);
    let name_end = row.end().saturating_sub(line_width(&marks) + 1);
    row.pad(1).within(name_end, |row| {
        row.add(if is_approved { theme.dim } else { theme.text }, &without_middle(&node.name, row.room()));
    });
    row.spans(&marks);
}

/// What stands after a file's name: its open comments, whether it is flagged, and its counts.
fn marks(view: &View, file: &FileEntry) -> StyledLine {
    let theme = view.theme();
    let mut marks = Vec::new();
    let comments = view.document.threads.on_file(Some(file.id));
    let open_threads = comments.filter(|comment| comment.parent.is_none() && !comment.resolved).count();
    if open_threads > 0 {
        marks.push(plain(theme.accent, format!(" •{open_threads}")));
    }
    if view.document.checks.audit.flags.iter().any(|flag| flag.file == file.id) {
        marks.push(plain(theme.yellow, " ⚑"));
    }
    for count in line_counts(file.counts.unwrap_or_default(), theme) {
        marks.push(plain(count.foreground.mix(theme.page, 25), count.text));
    }
    marks
}
