//! Finds lines again after their file has been edited. They are followed only on evidence: their
//! own text, and what surrounds it. A twin in another function is no evidence.

use crate::patch::line_changes;
use crate::text::Text;
use docent_protocol::{Change, Lines, Side, across};
use std::sync::Arc;

/// Text with fewer letters and digits than this, a closing brace say, could be anyone's.
const DISTINCT_LETTERS: usize = 6;
/// How many lines on each side of a quote are its neighbours. Blank ones do not count.
const NEIGHBOURS: usize = 3;
/// A quote with this many lines that are not blank is its own evidence.
const SELF_EVIDENT_LINES: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found {
    pub lines: Lines,
    /// The text is gone, and `lines` is what stands in its place.
    pub outdated: bool,
}

/// The way from one version of a file to another.
pub struct Trail {
    pub then: Arc<Text>,
    pub now: Arc<Text>,
    pub changes: Vec<Change>,
}

/// Some lines in one of the two versions.
#[derive(Clone, Copy)]
struct Site<'a> {
    text: &'a Text,
    lines: Lines,
}

impl Trail {
    pub fn new(then: Arc<Text>, now: Arc<Text>) -> Self {
        Trail { changes: line_changes(&then, &now), then, now }
    }

    pub fn follow(&self, lines: Lines) -> Found {
        let quote: Vec<_> = lines.range().map(|line| self.then.line(line)).collect();
        let from = Site { text: &self.then, lines };
        let at = |first: u32| Site { text: &self.now, lines: Lines { first, last: first + lines.last - lines.first } };
        let ends = [lines.first, lines.last].map(|line| across(&self.changes, Side::Old, line));
        // Either end will do: among repeated lines, a diff can split a block that is still whole.
        let starts = [ends[0].ok(), ends[1].ok().and_then(|last| last.checked_sub(lines.last - lines.first))];
        let kept: Vec<_> =
            starts.into_iter().flatten().filter(|first| holds(&self.now, *first, &quote)).map(at).collect();
        let is_unique = || only_place(&self.then, &quote).and(only_place(&self.now, &quote)).is_some();
        let is_evident = |to: &Site| {
            self.changes.is_empty() || (self.is_same_scope(from, *to) && (from.shares_a_neighbour(*to) || is_unique()))
        };
        let moved = || self.moved(from, &quote).map(at).filter(|to| self.is_same_scope(from, *to));
        if let Some(to) = kept.iter().copied().find(is_evident).or_else(moved) {
            return Found { lines: to.lines, outdated: false };
        }
        if !kept.is_empty() {
            // The diff paired the quote with a twin, so only its heading can say where it was.
            let heading = from.headings().last().map(|line| (*line, across(&self.changes, Side::Old, *line)));
            let first = heading.map_or(lines.first, |(then, Ok(now) | Err(now))| now + (lines.first - then));
            return Found { lines: within(&self.now, at(first).lines), outdated: true };
        }
        let first = ends[0].unwrap_or_else(|start| start);
        let replacement_end = || {
            self.changes
                .iter()
                .find(|change| change.old.contains(&lines.last))
                .map_or(first, |change| change.new.end - 1)
        };
        Found {
            lines: within(&self.now, Lines { first, last: ends[1].unwrap_or_else(|_| replacement_end()).max(first) }),
            outdated: true,
        }
    }

    /// Where the quote has gone together with its surroundings, if both versions have that just once.
    fn moved(&self, from: Site, quote: &[&str]) -> Option<u32> {
        let is_self_evident = quote.iter().filter(|line| is_distinct([**line])).count() >= SELF_EVIDENT_LINES;
        // Each block is the quote with enough of the lines above it, or below it, to say something.
        let above = (1..from.lines.first).rev().find(|line| is_distinct([from.text.line(*line)]));
        let below = (from.lines.last + 1..=from.text.count()).find(|line| is_distinct([from.text.line(*line)]));
        let blocks = [
            above.zip(below).map(|(first, last)| Lines { first, last }),
            above.map(|first| Lines { first, ..from.lines }),
            below.map(|last| Lines { last, ..from.lines }),
            is_self_evident.then_some(from.lines),
        ];
        blocks.into_iter().flatten().find_map(|block| {
            let lines: Vec<_> = block.range().map(|line| from.text.line(line)).collect();
            only_place(&self.then, &lines)?;
            Some(only_place(&self.now, &lines)? + (from.lines.first - block.first))
        })
    }

    /// Whether two sites are inside the same functions and blocks.
    fn is_same_scope(&self, from: Site, to: Site) -> bool {
        let (old, new) = (from.headings(), to.headings());
        let is_same = |(old_line, new_line): (&u32, &u32)| {
            let (old, new) = (self.then.line(*old_line), self.now.line(*new_line));
            let was_edited_in_place = || {
                let change = self.changes.iter().find(|change| change.old.contains(old_line));
                change.is_some_and(|change| change.new.contains(new_line))
            };
            // A heading that keeps its name has a new signature or condition. One that does not
            // may head some other function, unless all around the quote is the same.
            old == new || (was_edited_in_place() && (name_of(old) == name_of(new) || from.has_same_body(to)))
        };
        old.len() == new.len() && old.iter().zip(&new).all(is_same)
    }
}

impl<'a> Site<'a> {
    /// The lines above it that are indented less and less, innermost first.
    fn headings(self) -> Vec<u32> {
        let mut own = self.lines.range().map(|line| self.text.line(line)).filter(|line| !line.trim().is_empty());
        let mut depth = own.next().map_or(0, indentation);
        let mut headings = Vec::new();
        for number in (1..self.lines.first).rev() {
            if depth == 0 {
                break;
            }
            let line = self.text.line(number);
            // A comment, a lone brace and the end of a long signature head nothing.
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
        let nearest = |numbers: &mut dyn Iterator<Item = u32>| {
            numbers.map(|line| self.text.line(line)).filter(|line| counts(line)).take(NEIGHBOURS).collect()
        };
        [nearest(&mut (1..self.lines.first).rev()), nearest(&mut (self.lines.last + 1..=self.text.count()))]
    }

    /// The top and the end of a file are neighbours too.
    fn shares_a_neighbour(self, other: Site) -> bool {
        self.neighbours().iter().zip(other.neighbours()).any(|(own, other)| own.first() == other.first())
    }

    /// Whether the neighbours inside its outermost heading are the same, and say something.
    fn has_same_body(self, other: Site) -> bool {
        let body = |site: Site<'_>| {
            let depth = site.headings().last().map_or(0, |line| indentation(site.text.line(*line)));
            site.neighbours().map(|lines| {
                lines.into_iter().take_while(|line| indentation(line) > depth).map(String::from).collect::<Vec<_>>()
            })
        };
        let own = body(self);
        own == body(other) && is_distinct(own.iter().flatten().map(String::as_str))
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// What a heading has before its parameters or its condition.
fn name_of(heading: &str) -> &str {
    let heading = heading.trim_start();
    let keyword =
        ["if ", "elif ", "else if ", "while ", "for "].into_iter().find(|keyword| heading.starts_with(keyword));
    let before_parameters = heading.split(['(', '=', '{', ':', '<']).next().unwrap_or(heading);
    keyword.unwrap_or(before_parameters.split_whitespace().next_back().unwrap_or(heading))
}

fn is_distinct<'a>(lines: impl IntoIterator<Item = &'a str>) -> bool {
    lines.into_iter().flat_map(str::chars).filter(|c| c.is_alphanumeric()).nth(DISTINCT_LETTERS - 1).is_some()
}

/// Whether at least half of the text is the same, which is git's test for a rename.
pub fn is_same_file(then: &Text, now: &Text) -> bool {
    let size = |text: &Text, lines: std::ops::Range<u32>| lines.map(|line| text.line(line).trim().len()).sum::<usize>();
    let (old_size, new_size) = (size(then, 1..then.count() + 1), size(now, 1..now.count() + 1));
    let removed: usize = line_changes(then, now).into_iter().map(|change| size(then, change.old)).sum();
    old_size > 0 && (old_size - removed) * 2 >= old_size.max(new_size)
}

/// For when the version that was commented on is not to be had.
pub fn find_quote(quote: &str, [above, below]: &[Vec<String>; 2], lines: Lines, now: &Text) -> Found {
    let quote: Vec<_> = quote.split('\n').collect();
    let between = |above: &[String], below: &[String]| {
        let lines: Vec<_> = above
            .iter()
            .map(String::as_str)
            .chain(quote.iter().copied())
            .chain(below.iter().map(String::as_str))
            .collect();
        only_place(now, &lines).map(|first| first + above.len() as u32)
    };
    let beside = |lines: &[String]| is_distinct(lines.iter().map(String::as_str));
    match between(above, below)
        .or_else(|| between(above, &[]).filter(|_| beside(above)))
        .or_else(|| between(&[], below).filter(|_| beside(below)))
    {
        Some(first) => Found { lines: Lines { first, last: first + quote.len() as u32 - 1 }, outdated: false },
        None => Found { lines: within(now, lines), outdated: true },
    }
}

fn within(text: &Text, lines: Lines) -> Lines {
    let last = text.count().max(1);
    Lines::between(lines.first.clamp(1, last), lines.last.clamp(1, last))
}

fn holds(text: &Text, first: u32, quote: &[&str]) -> bool {
    first > 0
        && first as usize + quote.len() <= text.count() as usize + 1
        && quote.iter().zip(first..).all(|(line, number)| text.line(number) == *line)
}

fn only_place(text: &Text, quote: &[&str]) -> Option<u32> {
    is_distinct(quote.iter().copied()).then_some(())?;
    let mut places = (1..=text.count()).filter(|first| holds(text, *first, quote));
    places.next().filter(|_| places.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(lines: &[impl AsRef<str>]) -> Text {
        Text::new("x", lines.iter().map(|line| format!("{}\n", line.as_ref())).collect())
    }

    fn follow(then: &str, now: &str, line: u32) -> Option<u32> {
        let [then, now] = [then, now].map(|lines| text(&lines.split('|').collect::<Vec<_>>()));
        let found = Trail::new(then.into(), now.into()).follow(Lines::one(line));
        (!found.outdated).then_some(found.lines.first)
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
            let found =
                Trail::new(then.into(), now.into()).follow(Lines { first: own.start as u32 + 1, last: own.end as u32 });
            assert_eq!((!found.outdated).then_some(found.lines.first as usize - 1), intact, "{own:?} in {edited:?}");
        }
    }
}
