//! Finds lines again after their file has been edited.

use crate::patch::line_changes;
use crate::text::Text;
use docent_protocol::{Change, Lines, Side, across};
use std::sync::Arc;

/// Text with fewer letters and digits than this, a closing brace say, could be anyone's.
const DISTINCT_LETTERS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Found {
    pub lines: Lines,
    /// The text is gone, and `lines` is what stands in its place.
    pub outdated: bool,
}

/// The way from one version of a file to another.
pub struct Trail {
    then: Arc<Text>,
    now: Arc<Text>,
    changes: Vec<Change>,
}

impl Trail {
    pub fn new(then: Arc<Text>, now: Arc<Text>) -> Self {
        Trail { changes: line_changes(&then, &now), then, now }
    }

    pub fn follow(&self, lines: Lines) -> Found {
        let quote: Vec<_> = lines.range().map(|line| self.then.line(line)).collect();
        let ends = [lines.first, lines.last].map(|line| across(&self.changes, Side::Old, line));
        // Either end will do: among repeated lines, a diff can split a block that is still whole.
        let starts = [ends[0].ok(), ends[1].ok().and_then(|last| last.checked_sub(lines.last - lines.first))];
        let kept = starts.into_iter().flatten().find(|first| holds(&self.now, *first, &quote));
        let moved = || only_place(&self.then, &quote).and(only_place(&self.now, &quote));
        if let Some(first) = kept.or_else(moved) {
            return Found { lines: Lines { first, last: first + lines.last - lines.first }, outdated: false };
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

    /// Whether at least half of the lines are the same, which is git's test for a rename.
    pub fn is_same_file(&self) -> bool {
        let removed: u32 = self.changes.iter().map(|change| change.old.len() as u32).sum();
        self.then.count() > 0 && (self.then.count() - removed) * 2 >= self.then.count().max(self.now.count())
    }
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
    match between(above, below)
        .or_else(|| between(above, &[]))
        .or_else(|| between(&[], below))
        .or_else(|| between(&[], &[]))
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
    quote.iter().flat_map(|line| line.chars()).filter(|c| c.is_alphanumeric()).nth(DISTINCT_LETTERS - 1)?;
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
        assert_eq!(follow("moved line|a|b|c", "a|b|c|moved line", 1), Some(4));
        assert_eq!(follow("f|return None|g|h|return None", "f|g|h|return None", 2), None);
        assert_eq!(follow("}|a|b|c", "a|b|c|}", 1), None);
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
