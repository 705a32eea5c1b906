//! Matches pathspecs without git. Git matches only files that it has, and a review also has records of files that are
//! gone.

use docent_error::LogError;
use gix_pathspec::{Defaults, Pattern, Search};
use std::path::Path;

/// Tells whether a path is among those that these pathspecs select. Both count from the top of the repository.
pub fn matcher(pathspecs: &[String]) -> impl FnMut(&str) -> bool + use<> {
    // A malformed pathspec matches nothing here. The user hears of it from git, when the files are listed.
    let mut search = compile(pathspecs);
    move |path| {
        let Some(search) = &mut search else { return false };
        let is_folder = Some(false);
        let found = search.pattern_matching_relative_path(path.into(), is_folder, &mut |_, _, _, _| false);
        found.is_some_and(|found| !found.is_excluded())
    }
}

fn compile(pathspecs: &[String]) -> Option<Search> {
    let patterns: Vec<_> = pathspecs.iter().map(|pathspec| parse(pathspec)).collect::<Option<_>>()?;
    Search::from_specs(patterns, None, Path::new("")).or_debug("compiling pathspecs")
}

fn parse(pathspec: &str) -> Option<Pattern> {
    let mut pattern = gix_pathspec::parse(pathspec.as_bytes(), Defaults::default()).or_debug("parsing a pathspec")?;
    pattern.normalize(Path::new(""), Path::new("")).or_debug("normalising a pathspec")?;
    // The library reads `.` as a file name, where git means the top folder. A lone colon selects everything too.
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
