//! A pull request, fetched into docent's cache. Git alone is enough: no host's API is called.

use docent_error::{Context, Error, LogError, Result};
use docent_git::{Base, Cache, Git, Query, Remote, RemoteRef, RemoteUrl, Repo, Tip};
use docent_store::Input;
use docent_system::home::Home;
use std::path::Path;

/// The remotes to look for, in order. In a fork, pull requests are on the repository that it was forked from.
const REMOTES: [&str; 2] = ["upstream", "origin"];
/// The ref under which the cache has the remote's default branch.
const DEFAULT_BRANCH: &str = "refs/docent/default";
/// The prefix under which the cache has all of the remote's branches.
const BRANCHES: &str = "refs/docent/branches";

struct PullRequest {
    url: RemoteUrl,
    number: u64,
    /// The user's repository, if it is a clone of `url`.
    checkout: Option<Repo>,
}

/// The refs that a host keeps for a pull request.
struct HostRefs {
    head: RemoteRef,
    /// The host's trial merge of the request into its target branch.
    merge: Option<RemoteRef>,
}

/// Fetches a pull request, given by its number or URL. Returns a title, and its changes since its merge base.
pub fn fetch(home: &Home, cwd: &Path, request: &str, progress: &dyn Fn(String)) -> Result<(String, Input)> {
    let PullRequest { url, number, checkout } = locate(cwd, request)?;
    let mut remote = Remote::new(home, &url);
    remote.checkout = checkout.as_ref();
    progress(format!("Fetching #{number} from {url}"));
    let Some(host_refs) = find_host_refs(&remote, number)? else {
        return Err(Error::not_found(format!("{url} has no pull request {number}")));
    };

    let [head, merge, base] = ["head", "target", "base"].map(|name| format!("refs/docent/{number}/{name}"));
    let cache = remote.cache("pulls", &host_refs.head)?;
    let target_refspec = match &host_refs.merge {
        Some(host_merge) => (host_merge.name.as_str(), merge.as_str()),
        None => ("HEAD", DEFAULT_BRANCH),
    };
    cache.fetch(&[(&host_refs.head.name, &head), target_refspec], false)?;

    let git = Git::new(cache.repo.clone());
    let head_id = git.resolve(&head)?;
    let mut base_id = match host_refs.merge {
        Some(_) => find_target(&cache, &git, &merge, &head_id, progress)?,
        None => git.resolve(DEFAULT_BRANCH)?,
    };
    if git.repo.is_ancestor(&head_id, &base_id)? {
        // The request has been merged, so it is compared with its target as that was just before.
        base_id = git.repo.merged_onto(&head_id, &base_id)?.ok_or_else(|| {
            Error::invalid(format!("#{number} was merged by fast-forward, so git cannot tell where it began"))
                .hint("Review its commits with `docent diff A..B`.")
        })?;
    } else if host_refs.merge.is_none() {
        progress("The host has no trial merge for it, so it is compared with the default branch.".into());
    }
    cache.set_ref(&base, &base_id)?;

    // Comments belong to a working tree, so each request gets an empty one of its own.
    let root = cache.repo.root.join(number.to_string());
    std::fs::create_dir_all(&root).context(root.display())?;
    let query = Query { base: Base::Fork(base, head.clone()), tip: Tip::Revision(head), pathspecs: Vec::new() };
    Ok((format!("{} #{number}", url.name()), Input::Diff { repo: Repo { root, ..cache.repo.clone() }, query }))
}

/// Asks the remote for a request's refs, under the names of every kind of host. `None` if it has no such request.
fn find_host_refs(remote: &Remote, number: u64) -> Result<Option<HostRefs>> {
    let mut names = Vec::new();
    for folder in ["pull", "merge-requests"] {
        // Gitee writes `MERGE` in capitals.
        for name in ["head", "merge", "MERGE"] {
            names.push(format!("refs/{folder}/{number}/{name}"));
        }
    }
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let (heads, merges): (Vec<_>, Vec<_>) =
        remote.find_refs(&names)?.into_iter().partition(|found| found.name.ends_with("/head"));
    let Some(head) = heads.into_iter().next() else { return Ok(None) };
    Ok(Some(HostRefs { head, merge: merges.into_iter().next() }))
}

/// Finds the commit of the target branch to compare a request with, which is normally the first parent of the host's
/// trial merge. A host does not always redo that merge after a push, and the request may since have merged in later
/// commits of its target. In that case the target's present tip is fetched: it is the branch that contains that parent.
fn find_target(cache: &Cache, git: &Git, merge: &str, head: &str, progress: &dyn Fn(String)) -> Result<String> {
    let first_parent = git.resolve(&format!("{merge}^"))?;
    let is_merge_current = git.find_revision(&format!("{merge}^2"))?.as_deref() == Some(head);
    if is_merge_current {
        return Ok(first_parent);
    }
    cache.fetch(&[("HEAD", DEFAULT_BRANCH)], false)?;
    let default = git.resolve(DEFAULT_BRANCH)?;
    let (target, compared_with) = if git.repo.is_ancestor(&first_parent, &default)? {
        (default, "the default branch")
    } else {
        cache.fetch(&[("refs/heads/*", &format!("{BRANCHES}/*"))], false)?;
        let candidates = Vec::from_iter(git.repo.tips_between(BRANCHES, &first_parent, head)?);
        match &candidates[..] {
            [only] => (only.clone(), "its target branch as that is now"),
            _ => (
                first_parent,
                "its target branch as that was then, and may show later commits of that branch as its own",
            ),
        }
    };
    progress(format!("The host's trial merge is of an earlier push, so the request is compared with {compared_with}."));
    Ok(target)
}

/// Works out which request is meant. A bare number is one of the repository that holds `cwd`.
fn locate(cwd: &Path, request: &str) -> Result<PullRequest> {
    if let Ok(number) = request.trim_start_matches(['#', '!']).parse() {
        let repo = Repo::discover(cwd)?;
        let Some(url) = read_remote_url(&repo)? else {
            return Err(Error::invalid("this repository has no remote").hint("Give the request's URL."));
        };
        return Ok(PullRequest { url, number, checkout: Some(repo) });
    }
    let Some((repository, number)) = split_request_url(request) else {
        return Err(Error::invalid("that is not a pull request")
            .hint("Give its number, or a URL that ends in /pull/N, /pulls/N or /-/merge_requests/N."));
    };
    let url = RemoteUrl::parse(&format!("{}.git", repository.trim_end_matches(".git")))?;
    // The clone only chooses the credential helper, so the request can be fetched without it.
    let checkout = find_clone(cwd, &url).or_debug("looking for a clone of the request's repository").flatten();
    Ok(PullRequest { url, number, checkout })
}

/// Splits a request's URL into its repository's URL and its number.
fn split_request_url(request: &str) -> Option<(&str, u64)> {
    ["/-/merge_requests/", "/merge_requests/", "/pull/", "/pulls/"].iter().find_map(|separator| {
        let (repository, rest) = request.rsplit_once(separator)?;
        let digits = rest.split(['/', '?', '#', '.']).next()?;
        Some((repository, digits.parse().ok()?))
    })
}

/// The repository that holds `cwd`, if it is a clone of `url`.
fn find_clone(cwd: &Path, url: &RemoteUrl) -> Result<Option<Repo>> {
    let Some(repo) = Repo::find(cwd)? else { return Ok(None) };
    let is_clone = read_remote_url(&repo)?.is_some_and(|remote| remote.identity() == url.identity());
    Ok(is_clone.then_some(repo))
}

fn read_remote_url(repo: &Repo) -> Result<Option<RemoteUrl>> {
    match repo.remote_url(&REMOTES)? {
        Some(url) => RemoteUrl::without_login(&url).map(Some),
        None => Ok(None),
    }
}
