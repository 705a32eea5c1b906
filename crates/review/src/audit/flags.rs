//! Applies the rules to a change, and drops what was only moved, reformatted or rewritten.

use super::rules::{GENERATED_MARKER, RULES, Rule, VENDORED};
use crate::change::{Changeset, File, Sighting, is_generated_marker};
use docent_protocol::{Flag, Side, Status};
use std::collections::HashMap;
use std::sync::LazyLock;
use syntect::parsing::{Regex, Region};

/// A longer line is minified or data.
const MAX_LINE_BYTES: usize = 1000;
/// A file with more changed lines than this was written by a machine.
const MAX_CHANGED_LINES: u32 = 20_000;

struct Compiled {
    paths: Regex,
    line: Regex,
    under: Option<[Regex; 2]>,
}

static COMPILED: LazyLock<Vec<Compiled>> = LazyLock::new(|| {
    let regex = |pattern: &str| Regex::new(pattern.into());
    RULES
        .iter()
        .map(|rule| Compiled {
            paths: regex(rule.paths),
            line: regex(rule.line),
            under: rule.under.map(|(a, b)| [regex(a), regex(b)]),
        })
        .collect()
});

pub fn find(changeset: &Changeset) -> Vec<Flag> {
    let all = changeset
        .shown()
        .flat_map(|file| file.sightings.get_or_init(|| sight(file)).iter().map(move |sighting| (file, sighting)));
    let (suspects, excuses): (Vec<_>, Vec<_>) =
        all.partition(|(_, sighting)| sighting.side == RULES[sighting.rule].side);
    let mut unused: HashMap<_, Vec<_>> = HashMap::new();
    excuses.iter().for_each(|(file, excuse)| {
        unused.entry((RULES[excuse.rule].kind, &excuse.key)).or_default().push((file.id, excuse))
    });
    let locate =
        |(file, suspect): &(&std::sync::Arc<File>, &Sighting)| (RULES[suspect.rule].kind, file.id, suspect.hunk);
    let mut left = Vec::new();
    for found @ (file, suspect) in suspects {
        let twins = unused.entry((RULES[suspect.rule].kind, &suspect.key)).or_default();
        // The nearest twin goes first, so that the one that is left is the one that is flagged.
        match (0..twins.len()).min_by_key(|nth| (twins[*nth].0 != file.id, twins[*nth].1.hunk.abs_diff(suspect.hunk))) {
            Some(nearest) => drop(twins.swap_remove(nearest)),
            None => left.push(found),
        }
    }
    // What is left on the other side of a hunk is a rewriting of whichever suspect starts most like it.
    let mut rewrites: Vec<_> = unused.into_values().flatten().filter(|(_, excuse)| RULES[excuse.rule].nets).collect();
    rewrites.sort_by_key(|(_, excuse)| excuse.line);
    for (file, excuse) in rewrites {
        let near = left
            .iter()
            .enumerate()
            .filter(|(_, (own, suspect))| (own.id, suspect.rule, suspect.hunk) == (file, excuse.rule, excuse.hunk));
        let likeness =
            |suspect: &Sighting| suspect.key.bytes().zip(excuse.key.bytes()).take_while(|(a, b)| a == b).count();
        if let Some((index, _)) = near.rev().max_by_key(|(_, (_, suspect))| likeness(suspect)) {
            left.remove(index);
        }
    }
    // A removed test's assertions go with it, and a deleted file of tests is one flag.
    let removals: Vec<_> = left.iter().map(locate).filter(|(kind, ..)| *kind == "test-removed").collect();
    left.retain(|found| !matches!(locate(found), ("assertion-removed", file, hunk) if removals.contains(&("test-removed", file, hunk))));
    left.dedup_by(|a, b| a.0.id == b.0.id && a.1.rule == b.1.rule && a.0.status() == Status::Deleted);
    left.into_iter().map(|(file, sighting)| flag(file, sighting, &RULES[sighting.rule])).collect()
}

fn flag(file: &File, sighting: &Sighting, rule: &Rule) -> Flag {
    let message = match (&sighting.name, file.status()) {
        (_, Status::Deleted) => format!("{}, with its whole file", rule.message),
        (Some(name), _) => format!("{}: {name}", rule.message),
        (None, _) => rule.message.into(),
    };
    Flag {
        kind: rule.kind.into(),
        file: file.id,
        path: file.path.clone(),
        side: sighting.side,
        line: sighting.line,
        message,
        skipped: false,
    }
}

fn is_match(regex: &Regex, text: &str) -> bool {
    regex.search(text, 0, text.len(), None)
}

fn sight(file: &File) -> Vec<Sighting> {
    static IS_VENDORED: LazyLock<Regex> = LazyLock::new(|| Regex::new(VENDORED.into()));
    let is_vendored = is_match(&IS_VENDORED, &file.path);
    let rules: Vec<_> = COMPILED
        .iter()
        .enumerate()
        .filter(|(index, rule)| {
            (!is_vendored || RULES[*index].kind == "hidden-character") && is_match(&rule.paths, &file.path)
        })
        .collect();
    let is_by_hand = !rules.is_empty() && file.changed_lines() <= MAX_CHANGED_LINES && !file.is_generated(None);
    let Some(patch) = is_by_hand.then(|| file.full_patch().ok()?).flatten() else { return Vec::new() };
    let (encoding, lines, mut region) = (file.patch_encoding(), patch.lines().collect::<Vec<_>>(), Region::new());
    let squeezed =
        |text: &str| text.chars().filter(|c| !c.is_whitespace() && !"'\"`;,".contains(*c)).collect::<String>();
    let mut sightings = Vec::new();
    for (index, line) in
        lines.iter().enumerate().filter(|(_, line)| line.is_changed() && line.bytes.len() <= MAX_LINE_BYTES)
    {
        let ((side, number), decoded) = (line.place(), encoding.decode_without_bom_handling(line.bytes).0);
        let text = decoded.strip_prefix('\u{feff}').filter(|_| number == 1).unwrap_or(&decoded).trim();
        for (rule, compiled) in &rules {
            if !compiled.line.search(text, 0, text.len(), Some(&mut region)) || !is_under(file, side, number, compiled)
            {
                continue;
            }
            if RULES[*rule].line == GENERATED_MARKER && !is_generated_marker((number, text)) {
                continue;
            }
            let name = region.pos(1).map(|(start, end)| text[start..end].to_owned());
            // An attribute, or a comment on a line of its own, is known by the line that it is about.
            let subject = lines[index + 1..]
                .iter()
                .find(|next| next.numbers[side].is_some())
                .filter(|_| text.starts_with(['#', '@', '/']) || text.ends_with('('));
            let unnamed = || {
                squeezed(text)
                    + &subject
                        .map_or(String::new(), |next| squeezed(&encoding.decode_without_bom_handling(next.bytes).0))
            };
            let names = match name {
                Some(list) if RULES[*rule].is_list => listed_names(&list).map(Some).collect(),
                name => vec![name],
            };
            let hunk = patch.hunks.partition_point(|hunk| hunk.lines[side].end <= number);
            sightings.extend(names.into_iter().map(|name| Sighting {
                rule: *rule,
                side,
                line: number,
                hunk,
                key: name.clone().unwrap_or_else(unnamed),
                name,
            }));
        }
    }
    // Only now, since it needs the file's text.
    if !sightings.is_empty() && file.is_generated(file.good_text(Side::New).as_deref()) {
        // Calling a file generated must not also hide what else was done to it.
        match file.good_text(Side::Old) {
            Some(old) if file.is_generated(Some(&old)) => sightings.clear(),
            Some(_) => {}
            None => sightings.retain(|sighting| RULES[sighting.rule].line == GENERATED_MARKER),
        }
    }
    sightings
}

/// The name that each quoted entry starts with, without its version.
fn listed_names(list: &str) -> impl Iterator<Item = String> {
    let entries = list.split(',').filter_map(|entry| entry.trim_start().strip_prefix(['"', '\'']));
    entries.map(|entry| entry.chars().take_while(|c| c.is_alphanumeric() || "@/._-".contains(*c)).collect())
}

fn is_under(file: &File, side: Side, line: u32, rule: &Compiled) -> bool {
    let Some([heading, wanted]) = &rule.under else { return true };
    file.good_text(side).is_some_and(|text| {
        (1..line)
            .rev()
            .map(|line| text.line(line).trim())
            .find(|line| is_match(heading, line))
            .is_some_and(|line| is_match(wanted, line))
    })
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
