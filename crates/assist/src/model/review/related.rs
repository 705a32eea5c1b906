//! Code outside a change that bears on it: callers of what changed, and definitions of what it uses.

use super::split::Part;
use crate::search::{Index, Search, words};
use crate::secrets;
use docent_error::Result;
use docent_git::Git;
use docent_protocol::{LeftOut, Occurrence, visible};
use std::collections::{BTreeSet, HashSet};

const TITLE: &str = "\nRelated code, for reference only:\n";
/// How many changed names, and how many used names, are looked up for one part. Each costs a query.
const MAX_NAMES: usize = 40;
const MAX_CALLERS: usize = 6;
/// A name that is defined in more places, such as `new`, says nothing about this change.
const MAX_DEFINITIONS: usize = 3;

#[derive(Clone, Default)]
pub struct Related {
    pub text: String,
    /// The files that it quotes.
    pub paths: BTreeSet<String>,
}

/// Gathers at most `room` bytes of code that bears on `part`. Files that were `left_out` of the change are not quoted.
pub fn code(part: &Part, index: &Index, git: Option<&Git>, left_out: &[LeftOut], room: usize) -> Result<Related> {
    let PartNames { changed, used } = PartNames::of(part);
    // The lines that the model is already shown.
    let mut seen = HashSet::new();
    for excerpt in &part.excerpts {
        seen.extend(excerpt.rows.iter().map(|row| (excerpt.file.path.clone(), row.number)));
    }
    let mut text = String::from(TITLE);
    let mut paths = BTreeSet::new();
    let wanted = changed.iter().map(|name| (name, MAX_CALLERS)).chain(used.iter().map(|name| (name, 0)));
    for (name, callers) in wanted {
        // One more definition than is allowed shows that there are too many. Some uses will be in the change itself.
        let places = index.search(&Search { query: name, exact: true, limit: MAX_DEFINITIONS + 1 + 3 * callers })?;
        let (definitions, uses): (Vec<_>, Vec<_>) = places.into_iter().partition(|place| place.is_definition);
        if definitions.len() > MAX_DEFINITIONS {
            continue;
        }
        let mut is_new = |place: &Occurrence| seen.insert((place.path.clone(), Some(place.line)));
        let mut places: Vec<_> = definitions.into_iter().filter(&mut is_new).collect();
        places.extend(uses.into_iter().filter(is_new).take(callers));
        for place in places.into_iter().filter(|place| left_out.iter().all(|left| left.file != place.path)) {
            let what = if place.is_definition { "Definition" } else { "Use" };
            let entry =
                format!("{what} of {name} at {}:{}\n{}\n", visible(&place.path), place.line, place.text.join("\n"));
            // The index leaves out secrets, but a git filter can be set outside the working tree, where the index does
            // not notice it. So the path is checked again.
            if text.len() + entry.len() <= room && secrets::reason_for_path(place.path.as_bytes(), git)?.is_none() {
                text.push_str(&entry);
                paths.insert(place.path);
            }
        }
    }
    Ok(if paths.is_empty() { Related::default() } else { Related { text, paths } })
}

struct PartNames<'a> {
    /// The names whose definitions the part changes.
    changed: Vec<&'a str>,
    /// The other names on its changed lines.
    used: Vec<&'a str>,
}

impl<'a> PartNames<'a> {
    fn of(part: &Part<'a>) -> Self {
        let mut changed = Vec::new();
        let mut used = Vec::new();
        // The latest definition in this hunk, which the rows after it are taken to belong to.
        let mut enclosing = None;
        for row in part.excerpts.iter().flat_map(|excerpt| excerpt.rows) {
            if let Some(name) = words::defined(&row.text) {
                enclosing = Some(name);
            } else if row.sign == '@' {
                enclosing = None;
            }
            if matches!(row.sign, '+' | '-') {
                if let Some(name) = enclosing {
                    changed.push(name);
                }
                used.extend(words::names(&row.text).filter(|name| name.len() > 2));
            }
        }
        // Keywords and locals are short, so the longest names are the likeliest to be defined elsewhere.
        used.sort_by_key(|name| std::cmp::Reverse(name.len()));
        let mut seen = HashSet::new();
        let changed = first_unseen(changed, &mut seen);
        let used = first_unseen(used, &mut seen);
        PartNames { changed, used }
    }
}

/// The first [`MAX_NAMES`] names that are not in `seen`. A name of only underscores is skipped, as
/// it cannot be searched.
fn first_unseen<'a>(names: Vec<&'a str>, seen: &mut HashSet<&'a str>) -> Vec<&'a str> {
    let searchable = names.into_iter().filter(|name| words::parts(name).next().is_some());
    searchable.filter(|name| seen.insert(name)).take(MAX_NAMES).collect()
}
