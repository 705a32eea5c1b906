//! Gives revisions and paths on the command line the meanings that git gives them.

use super::args::DiffArgs;
use docent_error::{Error, Result};
use docent_git::{Base, Git, Query, Tip};
use std::path::Path;

/// The query for `docent diff`, and the words that name it.
pub fn diff(git: &Git, cwd: &Path, what: &DiffArgs) -> Result<(Query, String)> {
    let &DiffArgs { ref targets, ref paths, staged, .. } = what;
    // Git lets paths follow the revisions with no `--`, if they exist.
    let mut count = 0;
    while let Some(target) = targets.get(count)
        && (!paths.is_empty() || !cwd.join(target).exists() || git.find_revision(target)?.is_some())
    {
        count += 1;
    }
    let (revisions, bare_paths) = targets.split_at(count);
    if let Some(missing) = bare_paths.iter().find(|path| !cwd.join(path).exists()) {
        return Err(Error::not_found(format!("no such path: {missing}"))
            .hint("Revisions come first, and paths that are gone come after `--`."));
    }
    let local = if staged { Tip::Index } else { Tip::WorkingTree { untracked: !what.exclude_untracked } };
    let (base, tip) = match revisions {
        [one] if what.merge_base && !one.contains("..") => (Base::Fork(one.clone(), "HEAD".into()), local),
        [a, b] if what.merge_base => (Base::Fork(a.clone(), b.clone()), Tip::Revision(b.clone())),
        _ if what.merge_base => return Err(Error::invalid("--merge-base takes one revision or two, and no range")),
        [] => (if staged { Base::Head } else { Base::Index }, local),
        [one] if one == "HEAD" => (Base::Head, local),
        [one] => one_argument(one, local),
        [a, b] => (Base::Revision(a.clone()), Tip::Revision(b.clone())),
        _ => return Err(Error::invalid("diff takes at most two revisions").hint("Paths go after `--`.")),
    };
    if staged && tip != Tip::Index {
        return Err(Error::invalid("--staged compares the index with one revision, not with a range"));
    }
    if !matches!(tip, Tip::Revision(_)) {
        require_working_tree(git)?;
    }
    let names = if what.merge_base { format!("--merge-base {}", revisions.join(" ")) } else { revisions.join(" ") };
    let label = match (names, staged) {
        (names, true) if names.is_empty() => "staged changes".into(),
        (names, false) if names.is_empty() => "working tree".into(),
        (names, true) => format!("staged changes against {names}"),
        (names, false) => names,
    };
    Ok((Query { base, tip, pathspecs: pathspecs(&git.repo.root, cwd, &[bare_paths, paths].concat()) }, label))
}

/// The two sides that one argument of `diff` names. A lone revision is compared with `local`.
fn one_argument(argument: &str, local: Tip) -> (Base, Tip) {
    if let Some((a, b)) = argument.split_once("...") {
        (Base::Fork(or_head(a), or_head(b)), Tip::Revision(or_head(b)))
    } else if let Some((a, b)) = argument.split_once("..") {
        (Base::Revision(or_head(a)), Tip::Revision(or_head(b)))
    } else if let Some(commit) = argument.strip_suffix("^!") {
        (Base::ParentOf(commit.into()), Tip::Revision(commit.into()))
    } else {
        (Base::Revision(argument.into()), local)
    }
}

/// One commit against its first parent, or what the commits of a range do together. They are pinned,
/// so that a new commit does not replace them under the person's eyes.
pub fn commits(git: &Git, name: &str, pathspecs: Vec<String>) -> Result<Query> {
    let commit = |name: &str| {
        let id = git.find_revision(&format!("{}^{{commit}}", git.resolve(&or_head(name))?))?;
        id.ok_or_else(|| Error::invalid(format!("{name} is not a commit")))
    };
    // `:/text` looks for a message, which may hold dots.
    let range = name.split_once("..").filter(|_| !name.starts_with(":/"));
    let Some((since, until)) = range else {
        let id = commit(name.trim_end_matches("^!"))?;
        return Ok(Query { base: Base::ParentOf(id.clone()), tip: Tip::Revision(id), pathspecs });
    };
    if until.starts_with('.') {
        return Err(
            Error::invalid("the commits of two branches are not one change").hint("Use A..B, or `docent diff A B`.")
        );
    }
    let since = commit(since)?;
    let until = commit(until)?;
    if git.repo.is_ancestor(&until, &since)? {
        return Err(Error::not_found(format!("{name} has no commits")));
    }
    Ok(Query { base: Base::Fork(since, until.clone()), tip: Tip::Revision(until), pathspecs })
}

pub fn require_working_tree(git: &Git) -> Result<()> {
    if git.repo.is_bare() {
        return Err(Error::invalid(format!("{} has no working tree", git.repo.root.display()))
            .hint("Name commits, as in `docent show HEAD` or `docent diff A B`."));
    }
    Ok(())
}

fn or_head(name: &str) -> String {
    if name.is_empty() { "HEAD" } else { name }.into()
}

/// Rewrites paths from the caller's folder as pathspecs from the root, where git runs. The name of a file that exists is never a pattern.
pub fn pathspecs(root: &Path, cwd: &Path, paths: &[String]) -> Vec<String> {
    let prefix = cwd.strip_prefix(root).unwrap_or(Path::new(""));
    let from_root = |path: &str| prefix.join(path).to_string_lossy().into_owned();
    let pathspec = |path: &String| {
        if cwd.join(path).symlink_metadata().is_ok() {
            format!(":(literal){}", from_root(path))
        } else if let Some(excluded) = path.strip_prefix(":!").or(path.strip_prefix(":^"))
            && !excluded.starts_with('/')
        {
            format!(":(exclude){}", from_root(excluded))
        } else if let Some((magic, pattern)) = path.strip_prefix(":(").and_then(|rest| rest.split_once(')'))
            && !magic.contains("top")
        {
            format!(":({magic}){}", from_root(pattern))
        } else if path.starts_with(':') {
            // Any other magic already counts from the root.
            path.clone()
        } else {
            from_root(path)
        }
    };
    paths.iter().map(pathspec).collect()
}
