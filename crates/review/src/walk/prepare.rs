//! Checks the steps that an agent sends against the files, and makes the subject of a walk from them.

use super::steps::{StepSpec, label, step};
use crate::change::{Changeset, File, Scope, Touched};
use crate::ledger::{Ledger, Occasion};
use crate::session::Prepared;
use crate::{Services, ledger};
use docent_diff::text::Text;
use docent_error::{Error, ErrorKind, Result};
use docent_git::{Git, Repo};
use docent_protocol::{Side, within_step};
use docent_store::{Input, Subject, Walk, WalkFile, WalkStep};
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

pub struct WalkRequest<'a> {
    pub steps: &'a [StepSpec],
    pub cwd: Option<&'a Path>,
    /// The caller's own repository, if git would not find it from the steps' files alone.
    pub repo: Option<&'a Repo>,
    pub base: WalkBase,
}

/// What a walk's files are compared with.
#[derive(Clone, Debug, PartialEq)]
pub enum WalkBase {
    Review,
    /// HEAD as it is when the walk starts, unless that leaves every step unchanged.
    HeadIfChanged,
    Revision(String),
}

impl WalkBase {
    /// From the `base` of a request, which is a revision or "branch".
    pub fn parse(base: Option<String>, default: WalkBase) -> Self {
        match base {
            None => default,
            Some(name) if name == "branch" => WalkBase::Review,
            Some(name) => WalkBase::Revision(name),
        }
    }
}

/// Returns also the text of each file, which the steps' lines count in.
pub(super) fn prepare(services: &Services, request: &WalkRequest) -> Result<(Prepared, Vec<Arc<Text>>)> {
    let ledger = services.load_ledger();
    let (mut walk, file_of_step) = find_files(request)?;
    let scopes = ledger::walk_scopes(&ledger, &walk, Occasion::Opening)?;
    pin_base(&ledger, &mut walk, &scopes, &request.base)?;
    let listed = ledger::list_walk(&ledger, &walk, scopes.clone(), &Changeset::default(), &Touched::new());
    let may_use_review_base = request.base == WalkBase::HeadIfChanged;

    // Files are numbered in the order of their first steps, so each is read when its first step is met.
    let mut texts: Vec<(Side, Arc<Text>)> = Vec::new();
    for (index, (spec, file)) in request.steps.iter().zip(file_of_step).enumerate() {
        if file == texts.len() {
            let side = if walk.files[file].path.exists() { Side::New } else { Side::Old };
            let is_pinned = walk.files[file].base.is_some();
            // A file whose deletion is committed is only in the review's base.
            if side == Side::Old
                && may_use_review_base
                && is_pinned
                && listed.files[file].load_text_or_none(side).is_none()
            {
                return prepare(services, &WalkRequest { base: WalkBase::Review, ..*request });
            }
            let text = text_to_show(&listed.files[file], side).map_err(|error| about_file(error, index, spec))?;
            texts.push((side, text));
        }
        let (side, text) = &texts[file];
        walk.steps.push(step(spec, index, file, *side, text.count()).map_err(|error| error.about(label(index)))?);
    }

    let is_pinned = walk.files.iter().any(|file| file.base.is_some());
    let uses_review_base =
        may_use_review_base && is_pinned && !walk.steps.iter().any(|step| has_changes(step, &listed));
    for (file, (_, text)) in walk.files.iter_mut().zip(&texts) {
        file.content = text.hash.clone();
        if uses_review_base {
            file.base = None;
        }
    }
    let cwd = request.cwd.map(|cwd| dunce::canonicalize(cwd).unwrap_or(cwd.into()));
    let first_repo = walk.files.iter().find_map(|file| file.repo.as_ref());
    let root = first_repo.map(|repo| repo.root.as_path()).or_else(|| Repo::nearest_root(cwd.as_ref()?));
    walk.root = root.map(Path::to_owned);
    let changeset = Arc::new(ledger::list_walk(&ledger, &walk, scopes, &listed, &Touched::new()));
    let cwd = cwd.or(walk.root.clone()).unwrap_or_default();
    let subject = Subject::new(title(&walk), Input::Walk(walk), &cwd);
    Ok((Prepared { subject, ledger, changeset }, texts.into_iter().map(|(_, text)| text).collect()))
}

/// A walk that has its files and no steps yet, and for each step the index of its file.
fn find_files(request: &WalkRequest) -> Result<(Walk, Vec<usize>)> {
    let mut paths: Vec<PathBuf> = Vec::new();
    let mut file_of_step = Vec::new();
    for (index, spec) in request.steps.iter().enumerate() {
        let path = resolve(&spec.file, request.cwd).map_err(|error| about_file(error, index, spec))?;
        let known = paths.iter().position(|known| *known == path);
        file_of_step.push(known.unwrap_or(paths.len()));
        if known.is_none() {
            paths.push(path);
        }
    }
    let repos = find_repos(&paths, request.repo)?;
    let files =
        paths.into_iter().zip(repos).map(|(path, repo)| WalkFile { path, repo, content: String::new(), base: None });
    let base_name = match &request.base {
        WalkBase::Revision(name) => Some(name.clone()),
        WalkBase::Review | WalkBase::HeadIfChanged => None,
    };
    Ok((Walk { root: None, files: files.collect(), steps: Vec::new(), base_name }, file_of_step))
}

/// Whatever is wrong with the file, it is the step that names it which must change.
fn text_to_show(file: &File, side: Side) -> Result<Arc<Text>> {
    match file.load_text(side) {
        Ok(Some(text)) => Ok(text),
        Ok(None) if side == Side::New => Err(Error::invalid("is binary, not text")),
        Ok(None) => Err(Error::invalid("no such file")),
        Err(error) => Err(Error { kind: ErrorKind::InvalidInput, ..error }),
    }
}

fn about_file(error: Error, index: usize, spec: &StepSpec) -> Error {
    error.about(format!("{}: file: {}", label(index), spec.file))
}

fn has_changes(step: &WalkStep, listed: &Changeset) -> bool {
    let patch = listed.files[step.file].load_patch_or_none();
    patch.is_some_and(|patch| patch.changes.iter().any(|change| within_step(change, step.span).is_some()))
}

fn title(walk: &Walk) -> String {
    let first_step = &walk.steps[0].title;
    match walk.root.as_ref().and_then(|root| root.file_name()) {
        Some(name) => format!("{} walk: {first_step}", name.to_string_lossy()),
        None => format!("walk: {first_step}"),
    }
}

/// A repository that git refuses is an error, since its files would otherwise pass for unchanged.
fn find_repos(paths: &[PathBuf], callers: Option<&Repo>) -> Result<Vec<Option<Repo>>> {
    let mut found = HashMap::new();
    let mut repos = Vec::new();
    for path in paths {
        let nearest = Repo::nearest_root(path);
        let is_nearest =
            |repo: &&Repo| path.starts_with(&repo.root) && nearest.is_none_or(|root| repo.root.starts_with(root));
        repos.push(match (callers.filter(is_nearest), nearest) {
            (Some(repo), _) => Some(repo.clone()),
            (None, Some(root)) => found.entry(root).or_insert_with(|| Repo::find(root)).clone()?,
            (None, None) => None,
        });
    }
    Ok(repos)
}

/// Gives each file the commit that it is compared with, so that a later commit does not empty its diff.
fn pin_base(ledger: &Ledger, walk: &mut Walk, scopes: &[Scope], base: &WalkBase) -> Result<()> {
    for scope in scopes {
        let git = ledger.lister.git(&scope.repo);
        let commit = match base {
            WalkBase::Review => None,
            WalkBase::HeadIfChanged => git.find_revision("HEAD")?.filter(|head| *head != scope.base.commit),
            WalkBase::Revision(name) => Some(fork_point(&git, name)?),
        };
        for file in walk.files.iter_mut().filter(|file| file.repo.as_ref() == Some(&scope.repo)) {
            file.base.clone_from(&commit);
        }
    }
    Ok(())
}

/// Where HEAD left the named revision, or that revision itself if the two have nothing in common.
fn fork_point(git: &Git, name: &str) -> Result<String> {
    let invalid = |why: &str| Error::invalid(format!("base: {name:?} {why}"));
    let object = git.find_revision(name)?.ok_or_else(|| invalid("is not a revision, nor \"branch\""))?;
    let commit = git.find_revision(&format!("{object}^{{commit}}"))?.ok_or_else(|| invalid("is not a commit"))?;
    let Some(head) = git.find_revision("HEAD")? else { return Ok(commit) };
    Ok(git.repo.merge_base(&head, std::slice::from_ref(&commit))?.unwrap_or(commit))
}

/// The absolute path with links resolved, as far as it exists.
fn resolve(name: &str, cwd: Option<&Path>) -> Result<PathBuf> {
    let path = match (Path::new(name).strip_prefix("~"), cwd) {
        _ if name.is_empty() => return Err(Error::invalid("is empty")),
        (Ok(rest), _) => dirs::home_dir().ok_or_else(|| Error::failed("there is no home folder"))?.join(rest),
        _ if Path::new(name).is_absolute() => name.into(),
        (_, Some(cwd)) if cwd.is_absolute() => cwd.join(name),
        _ => return Err(Error::invalid("a relative path needs an absolute `cwd` in the request")),
    };
    let (existing, real) = path
        .ancestors()
        .find_map(|part| Some((part, dunce::canonicalize(part).ok()?)))
        .ok_or_else(|| Error::not_found("no such file"))?;
    let rest = path.strip_prefix(existing).unwrap_or(&path);
    if rest.components().any(|part| part == Component::ParentDir) {
        return Err(Error::invalid("no such file"));
    }
    Ok(real.components().chain(rest.components()).collect())
}
