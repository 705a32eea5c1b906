//! Finds quoted lines again after their file has been edited. A match needs both the lines' own text and their
//! surroundings, so that a comment never lands on identical code in another function.

use crate::patch::line_changes;
use crate::text::Text;
use docent_protocol::{Change, LineNumber, LineRange, Lines, Side, across};
use std::sync::Arc;

/// Text with fewer letters and digits than this, such as a closing brace, is too common to identify a place.
const MIN_DISTINCTIVE_LETTERS: usize = 6;
/// How many lines on each side of a quote are compared as its neighbours. Blank lines are skipped.
const NEIGHBOURS: usize = 3;
/// A quote with this many distinctive lines can be recognised without its surroundings.
const SELF_EVIDENT_LINES: usize = 3;

/// Where a quote is in the current version of its file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found {
    pub lines: Lines,
    /// The text is gone, and `lines` is what stands in its place.
    pub outdated: bool,
}

/// The diff between two versions of a file, by which lines are followed from one to the other.
pub struct LineTracker {
    pub then: Arc<Text>,
    pub now: Arc<Text>,
    pub changes: Vec<Change>,
}

/// Some lines in one of the two versions.
#[derive(Clone, Copy)]
struct Excerpt<'a> {
    text: &'a Text,
    lines: Lines,
}

impl LineTracker {
    pub fn new(then: Arc<Text>, now: Arc<Text>) -> Self {
        LineTracker { changes: line_changes(&then, &now), then, now }
    }

    /// Finds where `lines` of the old version are in the new one.
    pub fn follow(&self, lines: Lines) -> Found {
        let quote: Vec<_> = lines.range().map(|line| self.then.line(line)).collect();
        let from = Excerpt { text: &self.then, lines };
        let span = lines.last - lines.first;
        let starting_at = |first: LineNumber| Excerpt { text: &self.now, lines: Lines { first, last: first + span } };
        let mapped_first = across(&self.changes, Side::Old, lines.first);
        let mapped_last = across(&self.changes, Side::Old, lines.last);

        // Both ends are tried, because among repeated lines a diff can split a block that is still whole.
        let starts = [mapped_first.ok(), mapped_last.ok().map(|last| LineNumber(last.0.saturating_sub(span)))];
        let mut has_rejected_match = false;
        for first in starts.into_iter().flatten() {
            if !has_quote_at(&self.now, first, &quote) {
                continue;
            }
            let to = starting_at(first);
            if self.is_same_place(from, to, &quote) {
                return Found { lines: to.lines, outdated: false };
            }
            has_rejected_match = true;
        }
        if let Some(to) = self.find_moved(from, &quote).map(starting_at)
            && self.is_same_scope(from, to)
        {
            return Found { lines: to.lines, outdated: false };
        }

        let stand_in = if has_rejected_match {
            // The diff paired the quote with identical code elsewhere, so its mapping would mislead.
            starting_at(self.estimate_from_heading(from)).lines
        } else {
            let (Ok(first) | Err(first)) = mapped_first;
            let last = mapped_last.unwrap_or_else(|_| self.end_of_replacement(lines.last).unwrap_or(first));
            Lines { first, last: last.max(first) }
        };
        Found { lines: clamp_to(&self.now, stand_in), outdated: true }
    }

    /// Whether `to`, which the diff pairs with `from` and which has the same text, is really the same code.
    fn is_same_place(&self, from: Excerpt, to: Excerpt, quote: &[&str]) -> bool {
        if self.changes.is_empty() {
            return true;
        }
        if !self.is_same_scope(from, to) {
            return false;
        }
        from.shares_a_neighbour(to)
            || (find_unique(&self.then, quote).is_some() && find_unique(&self.now, quote).is_some())
    }

    /// The line of the new version that is as far below the outermost heading as `from` was.
    fn estimate_from_heading(&self, from: Excerpt) -> LineNumber {
        let Some(&old_heading) = from.headings().last() else { return from.lines.first };
        let (Ok(new_heading) | Err(new_heading)) = across(&self.changes, Side::Old, old_heading);
        new_heading + (from.lines.first - old_heading)
    }

    /// The last new line of the change that removed `old_line`.
    fn end_of_replacement(&self, old_line: LineNumber) -> Option<LineNumber> {
        let change = self.changes.iter().find(|change| change.old.contains(old_line))?;
        Some(change.new.end - 1)
    }

    /// The first line of a quote that has moved together with its surroundings. The block that moved must occur
    /// exactly once in each version.
    fn find_moved(&self, from: Excerpt, quote: &[&str]) -> Option<LineNumber> {
        let is_self_evident = quote.iter().filter(|line| is_distinctive([**line])).count() >= SELF_EVIDENT_LINES;
        // Each block extends the quote to the nearest distinctive line above it, below it, or both.
        let above = from.lines_above().find(|line| is_distinctive([from.text.line(*line)]));
        let below = from.lines_below().find(|line| is_distinctive([from.text.line(*line)]));
        let blocks = [
            above.zip(below).map(|(first, last)| Lines { first, last }),
            above.map(|first| Lines { first, ..from.lines }),
            below.map(|last| Lines { last, ..from.lines }),
            is_self_evident.then_some(from.lines),
        ];
        for block in blocks.into_iter().flatten() {
            let lines: Vec<_> = block.range().map(|line| from.text.line(line)).collect();
            if find_unique(&self.then, &lines).is_some()
                && let Some(block_start) = find_unique(&self.now, &lines)
            {
                return Some(block_start + (from.lines.first - block.first));
            }
        }
        None
    }

    /// Whether two excerpts are inside the same functions and blocks.
    fn is_same_scope(&self, from: Excerpt, to: Excerpt) -> bool {
        let (old, new) = (from.headings(), to.headings());
        let is_same = |(old_line, new_line): (&LineNumber, &LineNumber)| {
            let (old, new) = (self.then.line(*old_line), self.now.line(*new_line));
            let was_edited_in_place = || {
                let change = self.changes.iter().find(|change| change.old.contains(*old_line));
                change.is_some_and(|change| change.new.contains(*new_line))
            };
            // An edited heading that keeps its name has only a new signature or condition. One with a new name
            // may start a different function, so it counts only if the lines around the quote are unchanged.
            old == new || (was_edited_in_place() && (name_of(old) == name_of(new) || from.has_same_body(to)))
        };
        old.len() == new.len() && old.iter().zip(&new).all(is_same)
    }
}

impl<'a> Excerpt<'a> {
    /// Nearest first.
    fn lines_above(self) -> impl Iterator<Item = LineNumber> + use<> {
        LineNumber::FIRST.until(self.lines.first).rev()
    }

    fn lines_below(self) -> LineRange {
        (self.lines.last + 1).until(self.text.line_numbers().end)
    }

    /// The lines that open the blocks around the excerpt, innermost first. They are found by indentation.
    fn headings(self) -> Vec<LineNumber> {
        let mut own = self.lines.range().map(|line| self.text.line(line)).filter(|line| !line.trim().is_empty());
        let mut depth = own.next().map_or(0, indentation);
        let mut headings = Vec::new();
        for number in self.lines_above() {
            if depth == 0 {
                break;
            }
            let line = self.text.line(number);
            // A comment, a lone brace and the closing line of a long signature are not headings.
            let is_heading = line.trim_start().starts_with(|c: char| c.is_alphanumeric() || "_<\"'(-.$@".contains(c));
            if is_heading && indentation(line) < depth {
                depth = indentation(line);
                headings.push(number);
            }
        }
        headings
    }

    /// The nearest lines above it and below it that are neither blank nor conflict markers, nearest first.
    fn neighbours(self) -> [Vec<&'a str>; 2] {
        let is_marker =
            |line: &str| ["<<<<<<<", "|||||||", "=======", ">>>>>>>"].iter().any(|start| line.starts_with(start));
        let counts = |line: &str| !line.trim().is_empty() && !is_marker(line);
        let nearest = |numbers: &mut dyn Iterator<Item = LineNumber>| {
            numbers.map(|line| self.text.line(line)).filter(|line| counts(line)).take(NEIGHBOURS).collect()
        };
        [nearest(&mut self.lines_above()), nearest(&mut self.lines_below())]
    }

    /// Whether the nearest line above, or the nearest below, is the same. The start and end of a file count as lines.
    fn shares_a_neighbour(self, other: Excerpt) -> bool {
        self.neighbours().iter().zip(other.neighbours()).any(|(own, other)| own.first() == other.first())
    }

    /// Whether the neighbours inside the outermost heading are the same, and distinctive enough for that to matter.
    fn has_same_body(self, other: Excerpt) -> bool {
        let body = |site: Excerpt<'_>| {
            let depth = site.headings().last().map_or(0, |line| indentation(site.text.line(*line)));
            site.neighbours().map(|lines| {
                lines.into_iter().take_while(|line| indentation(line) > depth).map(String::from).collect::<Vec<_>>()
            })
        };
        let own = body(self);
        own == body(other) && is_distinctive(own.iter().flatten().map(String::as_str))
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The name that a heading declares, or its keyword if it starts a condition or a loop.
fn name_of(heading: &str) -> &str {
    let heading = heading.trim_start();
    let keywords = ["if ", "elif ", "else if ", "while ", "for "];
    if let Some(keyword) = keywords.into_iter().find(|keyword| heading.starts_with(keyword)) {
        return keyword;
    }
    let before_parameters = heading.split(['(', '=', '{', ':', '<']).next().unwrap_or(heading);
    before_parameters.split_whitespace().next_back().unwrap_or(heading)
}

fn is_distinctive<'a>(lines: impl IntoIterator<Item = &'a str>) -> bool {
    lines.into_iter().flat_map(str::chars).filter(|c| c.is_alphanumeric()).nth(MIN_DISTINCTIVE_LETTERS - 1).is_some()
}

/// Whether at least half of the text is the same, which is git's test for a rename.
pub fn is_same_file(then: &Text, now: &Text) -> bool {
    let size = |text: &Text, lines: LineRange| lines.map(|line| text.line(line).trim().len()).sum::<usize>();
    let old_size = size(then, then.line_numbers());
    let new_size = size(now, now.line_numbers());
    let removed: usize = line_changes(then, now).into_iter().map(|change| size(then, change.old)).sum();
    old_size > 0 && (old_size - removed) * 2 >= old_size.max(new_size)
}

/// Finds a quote by its text and the lines stored around it. This is the fallback for when the version that was
/// commented on is no longer available, so that there is no diff to follow.
pub fn find_quote(quote: &str, [above, below]: &[Vec<String>; 2], lines: Lines, now: &Text) -> Found {
    let quote: Vec<_> = quote.split('\n').collect();
    let between = |above: &[String], below: &[String]| {
        let lines: Vec<_> = above
            .iter()
            .map(String::as_str)
            .chain(quote.iter().copied())
            .chain(below.iter().map(String::as_str))
            .collect();
        find_unique(now, &lines).map(|first| first + above.len() as u32)
    };
    let can_identify = |context: &[String]| is_distinctive(context.iter().map(String::as_str));
    let mut first = between(above, below);
    if first.is_none() && can_identify(above) {
        first = between(above, &[]);
    }
    if first.is_none() && can_identify(below) {
        first = between(&[], below);
    }
    match first {
        Some(first) => Found { lines: Lines { first, last: first + quote.len() as u32 - 1 }, outdated: false },
        None => Found { lines: clamp_to(now, lines), outdated: true },
    }
}

fn clamp_to(text: &Text, lines: Lines) -> Lines {
    let last = text.last_line();
    Lines::between(lines.first.clamp(LineNumber::FIRST, last), lines.last.clamp(LineNumber::FIRST, last))
}

fn has_quote_at(text: &Text, first: LineNumber, quote: &[&str]) -> bool {
    let lines = LineRange::counted(first, quote.len() as u32);
    first >= LineNumber::FIRST
        && lines.end <= text.line_numbers().end
        && quote.iter().zip(lines).all(|(line, number)| text.line(number) == *line)
}

/// The line on which `quote` starts, if it is distinctive and occurs exactly once.
fn find_unique(text: &Text, quote: &[&str]) -> Option<LineNumber> {
    if !is_distinctive(quote.iter().copied()) {
        return None;
    }
    let mut places = text.line_numbers().filter(|first| has_quote_at(text, *first, quote));
    let first = places.next()?;
    if places.next().is_some() { None } else { Some(first) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(lines: &[impl AsRef<str>]) -> Text {
        Text::new("x", lines.iter().map(|line| format!("{}\n", line.as_ref())).collect())
    }

    fn follow(then: &str, now: &str, line: u32) -> Option<u32> {
        let [then, now] = [then, now].map(|lines| text(&lines.split('|').collect::<Vec<_>>()));
        let found = LineTracker::new(then.into(), now.into()).follow(Lines::one(LineNumber(line)));
        (!found.outdated).then_some(found.lines.first.0)
    }

    #[test]
    fn a_line_is_followed_when_it_moves_but_not_to_its_twin() {
        assert_eq!(follow("def moved():|  return 1|a|b|c", "a|b|c|def moved():|  return 1", 2), Some(5));
        assert_eq!(follow("a lone line|a|b|c", "a|b|c|a lone line", 1), None);
        assert_eq!(follow("f|return None|g|h|return None", "f|g|h|return None", 2), None);
        assert_eq!(follow("}|a|b|c", "a|b|c|}", 1), None);
    }

    #[test]
    fn a_twin_in_another_function_is_no_evidence() {
        let charge = "def charge():|  try:|    pay_now()|  except Exception:|    pass";
        let cleanup = "def cleanup():|  try:|    unlink_all()|  except Exception:|    pass";
        let fixed = "def charge():|  try:|    pay_now()|  except Declined:|    raise";
        for now in [format!("{fixed}|{cleanup}"), format!("{cleanup}|{fixed}"), cleanup.into()] {
            assert_eq!(follow(charge, &now, 4), None, "{now}");
        }
        assert_eq!(follow(charge, &format!("{cleanup}|{charge}"), 4), Some(9));
    }

    #[test]
    fn a_new_signature_or_name_keeps_the_comment() {
        let then = "def charge():|  check_card()|  pay_now()|  send_receipt()";
        assert_eq!(follow(then, "async def charge(user):|  verify()|  pay_now()|  notify()", 3), Some(3));
        assert_eq!(follow(then, "def bill():|  check_card()|  pay_now()|  send_receipt()", 3), Some(3));
        assert_eq!(follow(then, "def refund():|  lookup()|  pay_now()|  notify()", 3), None);
    }

    /// Each line carries its identity through the edits. Every third line is one of two that repeat.
    #[test]
    fn under_random_edits_a_comment_stays_on_its_own_text() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..2000 {
            let original: Vec<_> = (0..45)
                .map(|n| {
                    (
                        Some(n),
                        if n % 3 == 1 {
                            ["}", "return None"][random.usize(..2)].into()
                        } else {
                            format!("statement {n}")
                        },
                    )
                })
                .collect();
            let first = random.usize(..42);
            let own = first..first + random.usize(1..4);
            let mut edited = original.clone();
            // One edit in each third of the file: a repeated line that lost both its neighbours
            // could not be told from its twin by anyone.
            for third in [30, 15, 0] {
                let at = third + random.usize(1..13);
                let fresh = (0..random.usize(0..4)).map(|n| (None, format!("fresh {third} {n}")));
                edited.splice(at..at + random.usize(0..2), fresh);
            }
            let [then, now] =
                [&original, &edited].map(|lines| text(&lines.iter().map(|(_, line)| line).collect::<Vec<_>>()));
            let intact =
                edited.windows(own.len()).position(|lines| lines.iter().map(|(id, _)| *id).eq(own.clone().map(Some)));
            let found = LineTracker::new(then.into(), now.into())
                .follow(Lines { first: LineNumber::from_index(own.start), last: LineNumber::from_index(own.end - 1) });
            assert_eq!((!found.outdated).then_some(found.lines.first.index()), intact, "{own:?} in {edited:?}");
        }
    }
}
