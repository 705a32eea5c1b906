//! Whole-screen pages, which are a title over either some text or a list to choose from.

use super::checks::{check_detail, check_row, table_row};
use super::{Canvas, help, idle, summary};
use crate::document::Document;
use crate::session::View;
use crate::style::{StyledLine, TextSpan, bold, indented, paragraphs, plain};
use crate::text::{tail, width};
use crate::theme::Theme;
use crate::window::{Click, PageKind, Window};
use crate::wording;
use docent_protocol::{Occurrence, SessionEntry};

const MAX_COLUMNS: usize = 120;
const TITLE_ROW: usize = 1;
const FIRST_BODY_ROW: usize = 3;
const DETAIL_INDENT: usize = 4;

struct PageContent {
    title: StyledLine,
    /// The rows to choose from.
    items: Vec<StyledLine>,
    /// What shows under the chosen one.
    detail: Vec<StyledLine>,
    /// What shows if there are no rows to choose from.
    text: Vec<StyledLine>,
}

pub fn draw(canvas: &mut Canvas, window: &Window, view: Option<&View>) {
    let theme = window.options.theme;
    let columns = window.options.columns.saturating_sub(4).min(MAX_COLUMNS);
    let position = window.page.as_ref().map_or(0, |page| page.position);
    let titled = |title: &str| PageContent::titled(vec![bold(theme.accent, title)]);
    let content = match (window.page.as_ref().map(|page| &page.kind), view) {
        (Some(PageKind::Summary), Some(view)) => return summary::draw(canvas, window, view, columns, position),
        (Some(PageKind::Help), _) => {
            PageContent { text: help::text(window.keymap(), columns, theme), ..titled("Keys") }
        }
        (Some(PageKind::Report(text)), _) => {
            PageContent { text: paragraphs(theme.text, text, columns), ..titled("Report") }
        }
        (Some(PageKind::Sessions), _) => {
            let text = paragraphs(theme.text, "No sessions.", columns);
            PageContent { items: sessions(window), text, ..titled("Sessions") }
        }
        (Some(PageKind::Steps), Some(view)) => PageContent { items: steps(view.document, theme), ..titled("Steps") },
        (Some(PageKind::Checks), Some(view)) => checks(view.document, theme, position, columns),
        (Some(PageKind::Places), _) => places(window, position, columns),
        (None, _) | (Some(PageKind::Summary | PageKind::Steps | PageKind::Checks), None) => {
            PageContent { text: idle::text(window), ..titled("docent") }
        }
    };
    content.draw(canvas, theme, columns, position);
}

impl PageContent {
    fn titled(title: StyledLine) -> Self {
        PageContent { title, items: Vec::new(), detail: Vec::new(), text: Vec::new() }
    }

    fn draw(mut self, canvas: &mut Canvas, theme: &Theme, columns: usize, position: usize) {
        let screen_columns = 0..canvas.frame.columns();
        let margin = (screen_columns.end - columns) / 2;
        let height = canvas.frame.rows().saturating_sub(FIRST_BODY_ROW + 1);
        let wanted_first = if self.items.is_empty() { position } else { position.saturating_sub(height / 4) };
        let mut title = std::mem::take(&mut self.title);
        let rows = self.into_rows(position);
        let overflow = rows.len().saturating_sub(height);
        let first = wanted_first.min(overflow);
        canvas.clicks.page_overflow = overflow;

        title.extend(summary::scroll_position(first, height, rows.len(), theme));
        canvas.frame.writer(TITLE_ROW, screen_columns.clone(), theme.page).pad(margin).spans(&title);
        for (y, (item, line)) in (FIRST_BODY_ROW..).zip(rows.iter().skip(first).take(height)) {
            let mut writer = canvas.frame.writer(y, screen_columns.clone(), theme.page);
            writer.pad(margin);
            if let Some(index) = *item {
                canvas.clicks.add(y, screen_columns.clone(), Click::Item(index));
                if index == position {
                    writer.background = theme.page.mix(theme.accent, 18);
                }
                writer.add(theme.accent, if index == position { "▌" } else { " " });
            }
            writer.within(margin + columns, |writer| {
                writer.spans(line);
            });
            writer.background = theme.page;
        }
    }

    /// Every row under the title, each with its index in the list if it can be chosen.
    fn into_rows(self, chosen: usize) -> Vec<(Option<usize>, StyledLine)> {
        if self.items.is_empty() {
            return self.text.into_iter().map(|line| (None, line)).collect();
        }
        let mut rows: Vec<_> = self.items.into_iter().enumerate().map(|(index, line)| (Some(index), line)).collect();
        if !self.detail.is_empty() {
            let mut detail = vec![(None, StyledLine::new())];
            detail.extend(self.detail.into_iter().map(|line| (None, indented(DETAIL_INDENT, line))));
            detail.push((None, StyledLine::new()));
            rows.splice(chosen + 1..chosen + 1, detail);
        }
        rows
    }
}

fn checks(document: &Document, theme: &Theme, chosen: usize, columns: usize) -> PageContent {
    let mut content = PageContent::titled(vec![bold(theme.accent, "Receipts, runs and flags")]);
    match (document.checks.has_arrived, document.checks.audit.failures.first()) {
        (false, _) => content.title.push(plain(theme.yellow, "  Still checking.")),
        (true, Some(failure)) => {
            content.title.push(plain(theme.yellow, format!("  A check failed: {}", wording::check_failure(failure))))
        }
        (true, None) => content.text = paragraphs(theme.text, "Nothing to show.", columns),
    }
    let checks = document.checks.list();
    content.items = checks.iter().map(|check| check_row(*check, theme)).collect();
    if let Some(check) = checks.get(chosen) {
        content.detail = check_detail(*check, document, theme, columns.saturating_sub(DETAIL_INDENT));
    }
    content
}

fn places(window: &Window, chosen: usize, columns: usize) -> PageContent {
    let theme = window.options.theme;
    let lookup = &window.assist.lookup;
    let name = |(index, name): (usize, &String)| {
        bold(if index == lookup.chosen { theme.accent } else { theme.faint }, format!("{name}  "))
    };
    let row = |place: &Occurrence| {
        let (colour, what) = if place.is_definition { (theme.green, "definition") } else { (theme.dim, "use") };
        let first_line = place.text.first().map_or("", |line| line.trim());
        table_row(colour, what, &format!("{}:{}", place.path, place.line), first_line, theme)
    };
    let mut content = PageContent::titled(lookup.names.iter().enumerate().map(name).collect());
    content.items = lookup.places().iter().map(row).collect();
    if let Some(place) = lookup.places().get(chosen).filter(|place| place.text.len() > 1) {
        content.detail = place.text.iter().map(|line| vec![plain(theme.text, line.replace('\t', "    "))]).collect();
    }
    content.text = paragraphs(theme.text, if lookup.places.is_some() { "Not found." } else { "Looking…" }, columns);
    content
}

fn sessions(window: &Window) -> Vec<StyledLine> {
    let theme = window.options.theme;
    let entries = window.sessions.entries();
    let title_columns = title_columns(entries.iter().map(|entry| &entry.title));
    let row = |entry: &SessionEntry| {
        let (colour, state) = if window.info().is_some_and(|info| info.id == entry.id) {
            (theme.dim, "this window")
        } else if entry.finished {
            (theme.dim, "finished")
        } else if entry.windows == 0 {
            (theme.yellow, "waiting")
        } else {
            (theme.dim, "in another window")
        };
        vec![
            plain(colour, format!(" {state:19}")),
            padded_title(&entry.title, title_columns, theme),
            plain(theme.dim, format!("  {}", tail(&entry.folder, 50))),
        ]
    };
    entries.iter().map(row).collect()
}

fn steps(document: &Document, theme: &Theme) -> Vec<StyledLine> {
    let steps = document.info.steps();
    let title_columns = title_columns(steps.iter().map(|step| &step.title));
    let mut rows = Vec::new();
    for (index, step) in (0..).zip(steps) {
        let path = document.files.get(step.file).map_or(&step.name, |file| &file.path);
        let mut row = vec![
            plain(theme.dim, format!("{:3}  ", index + 1)),
            padded_title(&step.title, title_columns, theme),
            plain(theme.dim, format!("  {}:{}", tail(path, 50), step.span.lines)),
        ];
        let comments = document.threads.on_step(index).count();
        if comments > 0 {
            row.push(plain(theme.accent, format!("  💬 {comments}")));
        }
        rows.push(row);
    }
    rows
}

/// It has a limit, so that one long title does not push all the rest aside.
fn title_columns<'a>(titles: impl Iterator<Item = &'a String>) -> usize {
    titles.map(|title| width(title)).max().unwrap_or(0).min(MAX_COLUMNS / 3)
}

fn padded_title(title: &str, columns: usize, theme: &Theme) -> TextSpan {
    bold(theme.text, format!("{title}{}", " ".repeat(columns.saturating_sub(width(title)))))
}
