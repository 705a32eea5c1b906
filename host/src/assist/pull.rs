//! A pull request, fetched into docent's cache. Git alone is enough: no host's API is called.

use crate::change::Input;
use crate::error::{Context, Error, Result};
use crate::git::{Base, Git, Query, Remote, RemoteUrl, Repo, Tip};
use crate::home::Home;
use std::path::Path;

/// Returns its title, and its changes since its merge base.
pub fn fetch(home: &Home, cwd: &Path, request: &str, progress: &dyn Fn(String)) -> Result<(String, Input)> {
    let (url, number) = locate(cwd, request)?;
    let remote = Remote { home, url: &url };
    progress(format!("Fetching #{number} from {url}"));
    let folders = [format!("refs/pull/{number}"), format!("refs/merge-requests/{number}")];
    let theirs = folders.map(|folder| [format!("{folder}/head"), format!("{folder}/merge")]);
    let present = remote.has(&theirs.iter().flatten().map(String::as_str).collect::<Vec<_>>())?;
    let [their_head, their_merge] = theirs
        .iter()
        .find(|[head, _]| present.contains(head))
        .ok_or_else(|| Error::not_found(format!("{url} has no pull request {number}")))?;
    // The host's trial merge has the target branch as its first parent. Without one, the default
    // branch is the best that git can tell.
    let has_merge = present.contains(their_merge);
    let [head, target, base] = ["head", "target", "base"].map(|name| format!("refs/docent/{number}/{name}"));
    let cache = remote.cache("pulls")?;
    cache.fetch(&[(their_head, &head), (if has_merge { their_merge } else { "HEAD" }, &target)], false)?;
    let git = Git::new(cache.repo.clone());
    let (head_id, mut base_id) =
        (git.resolve(&head)?, git.resolve(&format!("{target}{}", if has_merge { "^" } else { "" }))?);
    if git.repo.is_within(&head_id, &base_id)? {
        base_id = git.repo.merged_onto(&head_id, &base_id)?.ok_or_else(|| {
            Error::invalid(format!("#{number} was merged by fast-forward, so git cannot tell where it began"))
                .hint("Review its commits with `docent diff A..B`.")
        })?;
    } else if !has_merge {
        progress("The host has no trial merge for it, so it is compared with the default branch.".into());
    }
    cache.set_ref(&base, &base_id)?;
    // Comments belong to a working tree, so each request gets an empty one of its own.
    let root = cache.repo.root.join(number.to_string());
    std::fs::create_dir_all(&root).context(root.display())?;
    let query = Query { base: Base::Fork(base, head.clone()), tip: Tip::Revision(head), pathspecs: Vec::new() };
    Ok((format!("{} #{number}", url.name()), Input::Diff { repo: Repo { root, ..cache.repo.clone() }, query }))
}

fn locate(cwd: &Path, request: &str) -> Result<(RemoteUrl, u64)> {
    if let Ok(number) = request.trim_start_matches(['#', '!']).parse() {
        // In a fork, requests are on the repository that it came from.
        let url = Repo::discover(cwd)?.remote_url(&["upstream", "origin"])?;
        let url = url.ok_or_else(|| Error::invalid("this repository has no remote").hint("Give the request's URL."))?;
        return Ok((RemoteUrl::without_login(&url)?, number));
    }
    let unknown = || {
        Error::invalid("that is not a pull request")
            .hint("Give its number, or a URL that ends in /pull/N or /-/merge_requests/N.")
    };
    let split = ["/-/merge_requests/", "/merge_requests/", "/pull/"].iter().find_map(|mark| request.rsplit_once(mark));
    let (repository, rest) = split.ok_or_else(unknown)?;
    let number = rest.split(['/', '?', '#']).next().and_then(|number| number.parse().ok()).ok_or_else(unknown)?;
    Ok((RemoteUrl::parse(&format!("{}.git", repository.trim_end_matches(".git")))?, number))
}
