//! Comments as Markdown: what the commands print and the viewer copies.

use crate::{Comment, visible, visible_lines};
use std::fmt::Write;

/// A longer quote is cut, since the heading says which lines to read.
const QUOTED_LINES: usize = 12;

pub fn render(comments: &[&Comment]) -> String {
    let mut out = String::new();
    for comment in comments.iter().filter(|comment| comment.parent.is_none()) {
        let replies: Vec<_> = comments.iter().filter(|reply| reply.parent.as_ref() == Some(&comment.id)).collect();
        heading(&mut out, comment, comment.is_new || replies.iter().any(|reply| reply.is_new));
        if let Some(place) = comment.place.as_ref().filter(|place| !place.quote.is_empty()) {
            let lines: Vec<_> = place.quote.lines().collect();
            fenced(&mut out, "", &lines[..lines.len().min(QUOTED_LINES)].join("\n"));
            if lines.len() > QUOTED_LINES {
                let _ = writeln!(out, "({} more lines)\n", lines.len() - QUOTED_LINES);
            }
        }
        body(&mut out, comment, comment.source != crate::Source::User);
        for reply in replies {
            body(&mut out, reply, true);
        }
    }
    if out.is_empty() { "No comments.\n".into() } else { format!("{}\n", out.trim_end()) }
}

fn heading(out: &mut String, comment: &Comment, is_new: bool) {
    let mut facts: Vec<String> = comment.step.map(|step| format!("step {}", step + 1)).into_iter().collect();
    facts.extend(comment.span().filter(|span| span.side == crate::Side::New).map(|_| "new side".into()));
    facts.extend(comment.labels().map(String::from));
    facts.extend(is_new.then(|| "new this round".into()));
    facts.push(format!("id {}", comment.id));
    let _ = writeln!(out, "## {}\n\n_{}_\n", visible(&comment.location()), visible(&facts.join(", ")));
}

fn body(out: &mut String, comment: &Comment, signed: bool) {
    if signed {
        let _ = write!(out, "**{}:** ", visible(comment.author_name()));
    }
    let _ = writeln!(out, "{}\n", visible_lines(&comment.body.prose()));
    if let Some(suggestion) = &comment.body.suggestion {
        fenced(out, "suggestion", suggestion);
    }
}

fn fenced(out: &mut String, language: &str, code: &str) {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let _ = writeln!(out, "{fence}{language}\n{}\n{fence}\n", visible_lines(code));
}

#[cfg(test)]
mod tests {
    use crate::*;

    #[test]
    fn a_thread_has_its_place_quote_and_replies() {
        let place = Place {
            file: None,
            path: "a.md".into(),
            span: Some(Span::line(Side::Old, 3)),
            quote: "```".into(),
            outdated: true,
            elsewhere: false,
        };
        let body = |text: &str| Body { text: text.into(), ..Body::default() };
        let first = Comment { id: "c1".into(), body: body("Why\x1b?"), place: Some(place), ..Comment::default() };
        let reply =
            Comment { parent: Some("c1".into()), source: Source::Agent, body: body("Gone."), ..Comment::default() };
        assert_eq!(
            markdown::render(&[&first, &reply]),
            "## a.md:3 (old side)\n\n_outdated, id c1_\n\n````\n```\n````\n\nWhy␛?\n\n**agent:** Gone.\n"
        );
    }
}
