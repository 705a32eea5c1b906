//! Git matches a pathspec only against files that it has, and a review also has records of files that are gone.

use gix_pathspec::{Defaults, Pattern, Search};
use std::path::Path;

/// Tells whether a path is among those that these pathspecs select. Both count from the top of the repository.
pub fn matcher(pathspecs: &[String]) -> impl FnMut(&str) -> bool + use<> {
    let patterns = pathspecs.iter().map(|pathspec| parse(pathspec));
    let patterns: Option<Vec<_>> = patterns.collect();
    // Git refuses a malformed pathspec, with its own words, when it is asked for the files.
    let mut search = patterns.and_then(|patterns| Search::from_specs(patterns, None, Path::new("")).ok());
    move |path| {
        let found = search.as_mut().and_then(|search| {
            search.pattern_matching_relative_path(path.into(), Some(false), &mut |_, _, _, _| false)
        });
        found.is_some_and(|found| !found.is_excluded())
    }
}

fn parse(pathspec: &str) -> Option<Pattern> {
    let mut pattern = gix_pathspec::parse(pathspec.as_bytes(), Defaults::default()).ok()?;
    pattern.normalize(Path::new(""), Path::new("")).ok()?;
    // The library takes the top folder for a name that starts with a dot. A lone colon selects all too.
    if pattern.path() == "." { parse(":") } else { Some(pattern) }
}

#[cfg(test)]
mod tests {
    use super::matcher;

    #[test]
    fn pathspecs_select_as_in_git() {
        let selected = |pathspecs: &[&str]| {
            let mut matches = matcher(&pathspecs.iter().map(ToString::to_string).collect::<Vec<_>>());
            ["a.py", "b.txt", "src/c.py", "*.py"].into_iter().filter(|path| matches(path)).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(selected(&[]), "a.py b.txt src/c.py *.py");
        assert_eq!(selected(&["."]), "a.py b.txt src/c.py *.py");
        assert_eq!(selected(&["*.py", ":!src"]), "a.py *.py");
        assert_eq!(selected(&[":!*.py"]), "b.txt");
        assert_eq!(selected(&[":(literal)*.py", ":(literal)src/../b.txt", "src/"]), "b.txt src/c.py *.py");
    }
}
