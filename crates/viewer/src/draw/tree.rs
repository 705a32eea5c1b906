//! The file tree.

use super::{Click, Screen, head};
use crate::paint::{Line, tail, width};
use crate::review::{Node, Review};

/// Deeper folders are not indented further, or no room would be left for their names.
const MAX_DEPTH: usize = 6;

pub fn draw(screen: &mut Screen, review: &Review) {
    let (columns, theme) = (review.tree_width(), review.look.theme);
    if columns == 0 {
        return;
    }
    let nodes = review.tree_rows(review.body_height());
    for index in 0..review.body_height() {
        let (y, mut line) = (review.head_height() + index, Line::new(columns, theme.page));
        if let Some(node) = nodes.get(index) {
            line.within(columns - 1, |line| row(line, review, node));
            screen.on_click(0..columns, y, node.file.map_or_else(|| Click::Folder(node.folder.clone()), Click::File));
        }
        line.paper = theme.page;
        line.pad_to(columns - 1).add(theme.panel.mix(theme.faint, 40), "│");
        screen.put(0, y, line);
    }
}

fn row(line: &mut Line, review: &Review, node: &Node) {
    let theme = review.look.theme;
    let is_current = node.file.is_some() && node.file == review.current_file().map(|file| file.id);
    if is_current {
        line.paper = theme.page.mix(theme.accent, 18);
    }
    line.pad(1 + node.depth.min(MAX_DEPTH));
    let Some(file) = node.file.and_then(|file| review.entry(file)) else {
        line.add(theme.faint, if review.tree.is_collapsed(&node.folder) { "▸ " } else { "▾ " });
        line.add(theme.dim, &tail(&node.name, line.room()));
        return;
    };
    let is_approved = review.approvals.is_whole(file.id);
    let (letter, colour, _) = if is_approved { ("✓", theme.green, "") } else { head::status(file.status, theme) };
    let comments =
        review.threads.on_file(Some(file.id)).filter(|comment| comment.parent.is_none() && !comment.resolved).count();
    let mut marks: Vec<_> = (comments > 0).then(|| (theme.accent, format!(" •{comments}"))).into_iter().collect();
    marks.extend(review.audit.flags.iter().any(|flag| flag.file == file.id).then(|| (theme.yellow, " ⚑".into())));
    marks.extend(
        head::counts(file.counts.unwrap_or_default(), theme)
            .into_iter()
            .map(|(colour, text)| (colour.mix(theme.page, 25), text)),
    );
    let end = line.width.saturating_sub(marks.iter().map(|(_, text)| width(text)).sum::<usize>() + 1);
    line.add(colour, letter)
        .pad(1)
        .within(end, |line| _ = line.add(if is_approved { theme.dim } else { theme.text }, &node.name));
    for (colour, text) in marks {
        line.add(colour, &text);
    }
}
