//! Code outside a change that bears on it: callers of what changed, and definitions of what it uses.

use super::split::Part;
use crate::model::LeftOut;
use crate::search::{Index, Search, words};
use crate::secrets;
use docent_error::Result;
use docent_git::Git;
use docent_protocol::{Occurrence, visible};
use std::collections::{BTreeSet, HashSet};

const TITLE: &str = "\nRelated code, for reference only:\n";
/// Of each kind, in one part. Each costs a query.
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

/// At most `room` bytes. What was `left_out` of the change does not come back this way.
pub fn code(part: &Part, index: &Index, git: Option<&Git>, left_out: &[LeftOut], room: usize) -> Result<Related> {
    let (changed, used) = names(part);
    let rows =
        part.excerpts.iter().flat_map(|excerpt| excerpt.rows.iter().map(|row| (excerpt.file.path.clone(), row.number)));
    let (mut seen, mut text): (HashSet<_>, _) = (rows.collect(), String::from(TITLE));
    let mut paths = BTreeSet::new();
    let wanted = changed.iter().map(|name| (name, MAX_CALLERS)).chain(used.iter().map(|name| (name, 0)));
    for (name, callers) in wanted {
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
            // A filter can be set outside the working tree, where the index does not see it change.
            if text.len() + entry.len() <= room && secrets::in_path(place.path.as_bytes(), git)?.is_none() {
                text.push_str(&entry);
                paths.insert(place.path);
            }
        }
    }
    Ok(if paths.is_empty() { Related::default() } else { Related { text, paths } })
}

/// The names whose definitions the part changes, and the other names on its changed lines.
fn names<'a>(part: &Part<'a>) -> (Vec<&'a str>, Vec<&'a str>) {
    let (mut changed, mut used, mut enclosing) = (Vec::new(), Vec::new(), None);
    for row in part.excerpts.iter().flat_map(|excerpt| excerpt.rows) {
        enclosing = words::defined(&row.text).or(enclosing.filter(|_| row.sign != '@'));
        if matches!(row.sign, '+' | '-') {
            changed.extend(enclosing);
            used.extend(words::names(&row.text).filter(|name| name.len() > 2));
        }
    }
    // Keywords and locals are short, so the longest names are the likeliest to be defined elsewhere.
    used.sort_by_key(|name| std::cmp::Reverse(name.len()));
    let mut seen = HashSet::new();
    let mut is_new = |name: &&'a str| words::parts(name).next().is_some() && seen.insert(*name);
    let mut first = |names: Vec<&'a str>| names.into_iter().filter(&mut is_new).take(MAX_NAMES).collect();
    (first(changed), first(used))
}
