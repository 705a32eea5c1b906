//! A pull request, fetched into docent's cache. Git alone is enough: no host's API is called.

use docent_error::{Context, Error, Result};
use docent_git::{Base, Cache, Git, Query, Remote, RemoteUrl, Repo, Tip};
use docent_store::Input;
use docent_system::home::Home;
use std::path::Path;

/// In a fork, requests are on the repository that it came from.
const REMOTES: [&str; 2] = ["upstream", "origin"];
/// Where the cache has the remote's default branch, and all of its branches.
const DEFAULT_BRANCH: &str = "refs/docent/default";
const BRANCHES: &str = "refs/docent/branches";

/// Returns its title, and its changes since its merge base.
pub fn fetch(home: &Home, cwd: &Path, request: &str, progress: &dyn Fn(String)) -> Result<(String, Input)> {
    let (url, number) = locate(cwd, request)?;
    let own = Repo::find(cwd).ok().flatten().filter(|repo| is_clone_of(repo, &url));
    let mut remote = Remote::new(home, &url);
    remote.checkout = own.as_ref();
    progress(format!("Fetching #{number} from {url}"));
    let folders = [format!("refs/pull/{number}"), format!("refs/merge-requests/{number}")];
    // Gitee writes the last in capitals.
    let names = folders.iter().flat_map(|folder| ["head", "merge", "MERGE"].map(|name| format!("{folder}/{name}")));
    let found = remote.find_refs(&names.collect::<Vec<_>>().iter().map(String::as_str).collect::<Vec<_>>())?;
    let (their_heads, their_merges): (Vec<_>, Vec<_>) = found.iter().partition(|theirs| theirs.name.ends_with("/head"));
    let their_head =
        their_heads.first().ok_or_else(|| Error::not_found(format!("{url} has no pull request {number}")))?;
    let [head, merge, base] = ["head", "target", "base"].map(|name| format!("refs/docent/{number}/{name}"));
    let cache = remote.cache("pulls", their_head)?;
    let their_merge = their_merges.first().map(|theirs| (theirs.name.as_str(), merge.as_str()));
    cache.fetch(&[(&their_head.name, &head), their_merge.unwrap_or(("HEAD", DEFAULT_BRANCH))], false)?;
    let git = Git::new(cache.repo.clone());
    let head_id = git.resolve(&head)?;
    let mut base_id = match their_merge {
        Some(_) => target_of_merge(&cache, &git, &merge, &head_id, progress)?,
        None => git.resolve(DEFAULT_BRANCH)?,
    };
    if git.repo.is_within(&head_id, &base_id)? {
        base_id = git.repo.merged_onto(&head_id, &base_id)?.ok_or_else(|| {
            Error::invalid(format!("#{number} was merged by fast-forward, so git cannot tell where it began"))
                .hint("Review its commits with `docent diff A..B`.")
        })?;
    } else if their_merge.is_none() {
        progress("The host has no trial merge for it, so it is compared with the default branch.".into());
    }
    cache.set_ref(&base, &base_id)?;
    // Comments belong to a working tree, so each request gets an empty one of its own.
    let root = cache.repo.root.join(number.to_string());
    std::fs::create_dir_all(&root).context(root.display())?;
    let query = Query { base: Base::Fork(base, head.clone()), tip: Tip::Revision(head), pathspecs: Vec::new() };
    Ok((format!("{} #{number}", url.name()), Input::Diff { repo: Repo { root, ..cache.repo.clone() }, query }))
}

/// The host's trial merge has the target branch as its first parent. A host does not always make it again after a
/// push, and the request may since have taken in more of that branch, which is then known by having that parent.
fn target_of_merge(cache: &Cache, git: &Git, merge: &str, head: &str, progress: &dyn Fn(String)) -> Result<String> {
    let then = git.resolve(&format!("{merge}^"))?;
    if git.find(&format!("{merge}^2"))?.as_deref() == Some(head) {
        return Ok(then);
    }
    cache.fetch(&[("HEAD", DEFAULT_BRANCH)], false)?;
    let default = git.resolve(DEFAULT_BRANCH)?;
    let (target, compared_with) = if git.repo.is_within(&then, &default)? {
        (default, "the default branch")
    } else {
        cache.fetch(&[("refs/heads/*", &format!("{BRANCHES}/*"))], false)?;
        match &Vec::from_iter(git.repo.tips_between(BRANCHES, &then, head)?)[..] {
            [only] => (only.clone(), "its target branch as that is now"),
            _ => (then, "its target branch as that was then, and may show later commits of that branch as its own"),
        }
    };
    progress(format!("The host's trial merge is of an earlier push, so the request is compared with {compared_with}."));
    Ok(target)
}

fn is_clone_of(repo: &Repo, url: &RemoteUrl) -> bool {
    let own = repo.remote_url(&REMOTES).ok().flatten().and_then(|own| RemoteUrl::without_login(&own).ok());
    own.is_some_and(|own| own.identity() == url.identity())
}

fn locate(cwd: &Path, request: &str) -> Result<(RemoteUrl, u64)> {
    if let Ok(number) = request.trim_start_matches(['#', '!']).parse() {
        let url = Repo::discover(cwd)?.remote_url(&REMOTES)?;
        let url = url.ok_or_else(|| Error::invalid("this repository has no remote").hint("Give the request's URL."))?;
        return Ok((RemoteUrl::without_login(&url)?, number));
    }
    let unknown = || {
        Error::invalid("that is not a pull request")
            .hint("Give its number, or a URL that ends in /pull/N, /pulls/N or /-/merge_requests/N.")
    };
    let split = |mark: &&str| {
        let (repository, rest) = request.rsplit_once(mark)?;
        Some((repository, rest.split(['/', '?', '#', '.']).next()?.parse().ok()?))
    };
    let marks = ["/-/merge_requests/", "/merge_requests/", "/pull/", "/pulls/"];
    let (repository, number) = marks.iter().find_map(split).ok_or_else(unknown)?;
    Ok((RemoteUrl::parse(&format!("{}.git", repository.trim_end_matches(".git")))?, number))
}
