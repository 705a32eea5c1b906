//! Applies the rules to a change, and drops what was only moved, reformatted or rewritten.

use super::rules::{RULES, Rule, VENDORED};
use crate::change::{Changeset, File, RuleMatch};
use docent_diff::patch::Patch;
use docent_error::LogError;
use docent_protocol::{Flag, FlagCause, LineNumber, Side, Status};
use std::collections::HashMap;
use std::sync::LazyLock;
use syntect::parsing::{Regex, Region};

/// A longer line is minified or data.
const MAX_LINE_BYTES: usize = 1000;
/// A file with more changed lines than this was written by a machine.
const MAX_CHANGED_LINES: u32 = 20_000;

struct CompiledRule {
    paths: Regex,
    line: Regex,
    under: Option<[Regex; 2]>,
}

static COMPILED_RULES: LazyLock<Vec<CompiledRule>> = LazyLock::new(|| {
    let regex = |pattern: &str| Regex::new(pattern.into());
    RULES
        .iter()
        .map(|rule| CompiledRule {
            paths: regex(rule.paths),
            line: regex(rule.line),
            under: rule.under.map(|(heading, wanted)| [regex(heading), regex(wanted)]),
        })
        .collect()
});

/// A changed line that a rule matches, with its file.
#[derive(Clone, Copy)]
struct Match<'a> {
    file: &'a File,
    line: &'a RuleMatch,
}

pub fn find(changeset: &Changeset) -> Vec<Flag> {
    // A match on its rule's own side is a suspect. A match on the other side is a counterpart, which can show that a
    // suspect was only moved or rewritten.
    let mut suspects = Vec::new();
    let mut counterparts = Vec::new();
    for file in changeset.shown() {
        for line in file.rule_matches.get_or_init(|| scan_file(file)) {
            let found = Match { file, line };
            if line.side == found.rule().side {
                suspects.push(found);
            } else {
                counterparts.push(found);
            }
        }
    }
    let unused = cancel_moved(&mut suspects, counterparts);
    cancel_rewritten(&mut suspects, unused);
    drop_implied(&mut suspects);
    suspects.into_iter().map(Match::to_flag).collect()
}

/// Drops each suspect that has a counterpart with the same key, anywhere in the change. Each counterpart cancels one
/// suspect. Returns the counterparts that were not used.
fn cancel_moved<'a>(suspects: &mut Vec<Match<'a>>, counterparts: Vec<Match<'a>>) -> Vec<Match<'a>> {
    let mut by_key: HashMap<_, Vec<Match>> = HashMap::new();
    for counterpart in counterparts {
        by_key.entry((counterpart.rule().cause.kind(), &counterpart.line.key)).or_default().push(counterpart);
    }
    suspects.retain(|suspect| {
        let Some(same) = by_key.get_mut(&(suspect.rule().cause.kind(), &suspect.line.key)) else { return true };
        // The nearest counterpart is used, which leaves the others for the suspects that are near them.
        let distance = |other: &Match| (other.file.id != suspect.file.id, other.line.hunk.abs_diff(suspect.line.hunk));
        let Some(nearest) = (0..same.len()).min_by_key(|index| distance(&same[*index])) else { return true };
        same.swap_remove(nearest);
        false
    });
    by_key.into_values().flatten().collect()
}

/// Takes each remaining counterpart for a rewrite of a suspect in its hunk, and drops the suspect whose key starts most
/// like its own.
fn cancel_rewritten(suspects: &mut Vec<Match>, mut counterparts: Vec<Match>) {
    counterparts.retain(|counterpart| counterpart.rule().allows_rewrite);
    counterparts.sort_by_key(|counterpart| counterpart.line.line);
    for rewrite in counterparts {
        let is_candidate = |suspect: &Match| suspect.is_in_hunk_of(&rewrite) && suspect.line.rule == rewrite.line.rule;
        let candidates = suspects.iter().enumerate().filter(|(_, suspect)| is_candidate(suspect));
        // `max_by_key` returns the last of equals, so reversing makes the earliest suspect win a tie.
        let best =
            candidates.rev().max_by_key(|(_, suspect)| common_prefix_length(&suspect.line.key, &rewrite.line.key));
        if let Some((index, _)) = best {
            suspects.remove(index);
        }
    }
}

/// Drops the flags that another already implies: a removed test's assertions go with it, and a deleted file gets one
/// flag for a run of matches of one rule.
fn drop_implied(suspects: &mut Vec<Match>) {
    let removed_tests: Vec<_> =
        suspects.iter().filter(|suspect| suspect.rule().cause == FlagCause::TestRemoved).copied().collect();
    suspects.retain(|suspect| {
        !matches!(suspect.rule().cause, FlagCause::AssertionRemoved | FlagCause::AssertionCannotFail)
            || !removed_tests.iter().any(|test| test.is_in_hunk_of(suspect))
    });
    suspects.dedup_by(|later, earlier| {
        later.file.id == earlier.file.id
            && later.line.rule == earlier.line.rule
            && later.file.status() == Status::Deleted
    });
}

fn common_prefix_length(left: &str, right: &str) -> usize {
    left.bytes().zip(right.bytes()).take_while(|(left, right)| left == right).count()
}

impl Match<'_> {
    fn rule(&self) -> &'static Rule {
        &RULES[self.line.rule]
    }

    fn is_in_hunk_of(&self, other: &Match) -> bool {
        self.file.id == other.file.id && self.line.hunk == other.line.hunk
    }

    fn to_flag(self) -> Flag {
        Flag {
            cause: self.rule().cause,
            file: self.file.id,
            path: self.file.path.clone(),
            side: self.line.side,
            line: self.line.line,
            name: self.line.name.clone(),
            is_file_deleted: self.file.status() == Status::Deleted,
            skipped: false,
        }
    }
}

fn is_match(regex: &Regex, text: &str) -> bool {
    regex.search(text, 0, text.len(), None)
}

/// Finds every changed line of a file that a rule matches, on either side.
fn scan_file(file: &File) -> Vec<RuleMatch> {
    let rules = rules_for(&file.path);
    if rules.is_empty() || file.changed_lines() > MAX_CHANGED_LINES || file.is_generated(None) {
        return Vec::new();
    }
    // A file that cannot be compared has its own row to say so.
    let Some(patch) = file.load_patch_with_lines().or_debug("scanning a file for flags").flatten() else {
        return Vec::new();
    };
    let mut matches = scan_patch(file, &patch, &rules);
    // A marker in the text can also say that the file is generated. That is checked last, since it loads the text.
    if !matches.is_empty() && file.is_generated(file.load_text_or_none(Side::New).as_deref()) {
        match file.load_text_or_none(Side::Old) {
            Some(old) if file.is_generated(Some(&old)) => matches.clear(),
            // This change added the marker, which must not also hide what else was done to the file.
            Some(_) => {}
            None => matches.retain(|found| RULES[found.rule].cause == FlagCause::MarkedAsGenerated),
        }
    }
    matches
}

/// The indexes of the rules that apply to a path.
fn rules_for(path: &str) -> Vec<usize> {
    static VENDORED_PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(VENDORED.into()));
    let is_vendored = is_match(&VENDORED_PATH, path);
    let applies = |index: &usize| {
        (!is_vendored || RULES[*index].cause == FlagCause::HiddenCharacter)
            && is_match(&COMPILED_RULES[*index].paths, path)
    };
    (0..RULES.len()).filter(applies).collect()
}

fn scan_patch(file: &File, patch: &Patch, rules: &[usize]) -> Vec<RuleMatch> {
    let encoding = file.patch_encoding();
    let lines: Vec<_> = patch.lines().collect();
    let mut captures = Region::new();
    let mut matches = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        if !line.is_changed() || line.bytes.len() > MAX_LINE_BYTES {
            continue;
        }
        let (side, number) = line.place();
        let (decoded, _) = encoding.decode_without_bom_handling(line.bytes);
        // At the start of a file, U+FEFF is a byte order mark and not a hidden character.
        let text =
            if number == LineNumber::FIRST { decoded.strip_prefix('\u{feff}').unwrap_or(&decoded) } else { &decoded };
        let text = text.trim();
        // With no name, a match is known by its text. An attribute, a comment or an opening parenthesis says little by
        // itself, so the line after it is added.
        let key_from_text = || {
            let mut key = without_formatting(text);
            if (text.starts_with(['#', '@', '/']) || text.ends_with('('))
                && let Some(next) = lines[index + 1..].iter().find(|next| next.numbers[side].is_some())
            {
                key += &without_formatting(&encoding.decode_without_bom_handling(next.bytes).0);
            }
            key
        };
        for &rule in rules {
            let compiled = &COMPILED_RULES[rule];
            if !compiled.line.search(text, 0, text.len(), Some(&mut captures))
                || !is_in_wanted_section(file, side, number, compiled)
            {
                continue;
            }
            if !(RULES[rule].confirm)(number, text) {
                continue;
            }
            let names = match captures.pos(1).map(|(start, end)| text[start..end].to_owned()) {
                Some(list) if RULES[rule].is_list => listed_names(&list).map(Some).collect(),
                name => vec![name],
            };
            let hunk = patch.hunks.partition_point(|hunk| hunk.lines[side].end <= number);
            for name in names {
                let key = name.clone().unwrap_or_else(key_from_text);
                matches.push(RuleMatch { rule, side, line: number, hunk, name, key });
            }
        }
    }
    matches
}

/// Drops the characters that a formatter may add, remove or change.
fn without_formatting(text: &str) -> String {
    text.chars().filter(|character| !character.is_whitespace() && !"'\"`;,".contains(*character)).collect()
}

/// The name that each quoted entry starts with, without its version.
fn listed_names(list: &str) -> impl Iterator<Item = String> {
    let entries = list.split(',').filter_map(|entry| entry.trim_start().strip_prefix(['"', '\'']));
    entries.map(|entry| entry.chars().take_while(|c| c.is_alphanumeric() || "@/._-".contains(*c)).collect())
}

/// Whether a line is under the heading that the rule asks for, if it asks for one.
fn is_in_wanted_section(file: &File, side: Side, line: LineNumber, rule: &CompiledRule) -> bool {
    let Some([any_heading, wanted_heading]) = &rule.under else { return true };
    let Some(text) = file.load_text_or_none(side) else { return false };
    let mut lines_above = LineNumber::FIRST.until(line).rev().map(|number| text.line(number).trim());
    let heading = lines_above.find(|line| is_match(any_heading, line));
    heading.is_some_and(|heading| is_match(wanted_heading, heading))
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles() {
        let patterns = super::RULES.iter().flat_map(|rule| {
            [Some(rule.paths), Some(rule.line), rule.under.map(|under| under.0), rule.under.map(|under| under.1)]
        });
        for pattern in patterns.flatten() {
            assert!(super::Regex::try_compile(pattern).is_none(), "{pattern}");
        }
    }
}
