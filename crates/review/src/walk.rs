//! Checks the steps that an agent sends, and starts a walk with them.

use super::hub::Prepared;
use super::steps::{StepSpec, label, step};
use super::{Hub, Session};
use crate::change::{Changeset, Scope, Touched};
use crate::ledger::{Ledger, Occasion};
use docent_diff::text::Text;
use docent_error::{Error, ErrorKind, Result};
use docent_git::Repo;
use docent_protocol::{Focus, Side, Source, within_step};
use docent_store::{CommentRecord, Input, Phase, Subject, Walk, WalkFile, WalkStep};
use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

/// A walk inherits from this many walks before it, and from any earlier one that has an open comment.
const INHERITED_WALKS: usize = 20;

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

impl Hub {
    /// Starts a walk in place of the last one in its working tree. With `resume`, an unfinished walk
    /// with the very same steps is opened again, comments and all.
    pub fn start_walk(&self, request: WalkRequest, resume: bool, into: Option<&Arc<Session>>) -> Result<Arc<Session>> {
        let (prepared, texts) = self.prepare_walk(request, into)?;
        let opening = self.opening.lock();
        let is_rival = |other: &Arc<Session>| {
            let (theirs, ours) = (other.subject(), &prepared.subject);
            theirs.input.walk().is_some()
                && theirs.input.root() == ours.input.root()
                && (ours.input.root().is_some() || theirs.cwd == ours.cwd)
        };
        let mut rivals: Vec<_> = self.listed().into_iter().filter(is_rival).collect();
        let steps = |subject: &Subject| {
            subject
                .input
                .walk()
                .map(|walk| (walk.steps.clone(), walk.files.iter().map(|file| file.path.clone()).collect::<Vec<_>>()))
        };
        let same = rivals.iter().find(|rival| {
            resume && rival.phase().is_unfinished() && steps(&rival.subject()) == steps(&prepared.subject)
        });
        let session = match into.or(same).cloned() {
            Some(session) => {
                session.load(prepared, Phase::Open)?;
                into.inspect(|session| session.steer(Focus::default()));
                session
            }
            None => self.insert(prepared, Phase::Open)?,
        };
        rivals.retain(|rival| rival.id != session.id);
        session.inherit(&rivals)?;
        for rival in &rivals {
            self.hand_over(rival, Some(&session));
            let is_owed = |record: &Arc<CommentRecord>| record.source == Source::User && !record.resolved;
            if !rival.progress().collected && rival.records().is_ok_and(|records| records.iter().any(is_owed)) {
                session.update(|progress| progress.uncollected = Some(rival.id.clone()));
                self.tell(&session, "A new walk has replaced the last, and has your comments on it.");
            }
            rival.update(|progress| progress.phase = Phase::Replaced);
        }
        drop(opening);
        self.present(&session);
        // Only now, so that the first step does not wait for the disk. These let steps follow their code.
        let store = &self.services.store;
        let kept = texts
            .iter()
            .try_for_each(|text| store.put_content(text.content.as_bytes()).map(drop))
            .and(rivals.iter().chain([&session]).try_for_each(|walk| walk.save()));
        kept.unwrap_or_else(|error| eprintln!("docent: {error}"));
        Ok(session)
    }

    fn prepare_walk(
        &self,
        WalkRequest { steps: specs, cwd, repo, base }: WalkRequest,
        into: Option<&Arc<Session>>,
    ) -> Result<(Prepared, Vec<Arc<Text>>)> {
        let about_file =
            |index: usize| move |error: Error| error.about(format!("{}: file: {}", label(index), specs[index].file));
        let mut paths: Vec<PathBuf> = Vec::new();
        let mut owners = Vec::new();
        for (index, spec) in specs.iter().enumerate() {
            let path = resolve(&spec.file, cwd).map_err(about_file(index))?;
            owners.push(paths.iter().position(|known| *known == path).unwrap_or_else(|| {
                paths.push(path);
                paths.len() - 1
            }));
        }
        let repos = find_repos(&paths, repo)?;
        let ledger = self.services.new_ledger();
        let file = |(path, repo): (&PathBuf, &Option<Repo>)| WalkFile {
            path: path.clone(),
            repo: repo.clone(),
            content: String::new(),
            base: None,
        };
        let base_name = if let WalkBase::Revision(name) = &base { Some(name.clone()) } else { None };
        let mut walk =
            Walk { root: None, files: paths.iter().zip(&repos).map(file).collect(), steps: Vec::new(), base_name };
        let scopes = ledger.walk_scopes(&walk, Occasion::Opening)?;
        pin_base(&ledger, &mut walk, &scopes, &base)?;
        let known = ledger.list_walk(&walk, scopes.clone(), &Changeset::default(), &Touched::new());
        let (mut texts, mut steps) = (Vec::<(Side, Arc<Text>)>::new(), Vec::new());
        for (index, (spec, file)) in specs.iter().zip(owners).enumerate() {
            if file == texts.len() {
                let side = if paths[file].exists() { Side::New } else { Side::Old };
                // A file whose deletion is committed is only in the review's base.
                if side == Side::Old
                    && base == WalkBase::HeadIfChanged
                    && known.files[file].good_text(side).is_none()
                    && walk.files[file].base.is_some()
                {
                    return self.prepare_walk(WalkRequest { steps: specs, cwd, repo, base: WalkBase::Review }, into);
                }
                let missing = || {
                    if side == Side::New {
                        Error::invalid("is binary, not text")
                    } else {
                        Error::not_found("no such file")
                    }
                };
                let text = known.files[file].text(side).and_then(|text| text.ok_or_else(missing));
                texts.push((
                    side,
                    text.map_err(|error| about_file(index)(Error { kind: ErrorKind::InvalidInput, ..error }))?,
                ));
            }
            let (side, text) = &texts[file];
            steps.push(step(spec, index, file, *side, text.count()).map_err(|error| error.about(label(index)))?);
        }
        let cwd = cwd.map(|cwd| dunce::canonicalize(cwd).unwrap_or(cwd.into()));
        let root = repos
            .iter()
            .flatten()
            .next()
            .map(|repo| repo.root.clone())
            .or_else(|| Some(Repo::nearest_root(cwd.as_ref()?)?.into()));
        let name = root
            .as_ref()
            .and_then(|root| root.file_name())
            .map_or(String::new(), |name| format!("{} ", name.to_string_lossy()));
        let title = format!("{name}walk: {}", steps[0].title);
        let cwd = into.map(|session| session.subject().cwd.clone()).or(cwd).or(root.clone()).unwrap_or_default();
        let has_changes = |step: &WalkStep| {
            let changes = known.files[step.file].good_patch().map_or(&[][..], |patch| &patch.changes);
            changes.iter().any(|change| within_step(change, step.span).is_some())
        };
        let is_pinned = walk.files.iter().any(|file| file.base.is_some());
        let uses_review_base = base == WalkBase::HeadIfChanged && is_pinned && !steps.iter().any(has_changes);
        for (file, (_, text)) in walk.files.iter_mut().zip(&texts) {
            file.content = text.hash.clone();
            file.base = file.base.take().filter(|_| !uses_review_base);
        }
        let walk = Walk { root, steps, ..walk };
        let changeset = Arc::new(ledger.list_walk(&walk, scopes, &known, &Touched::new()));
        let prepared = Prepared { subject: Subject::new(title, Input::Walk(walk), &cwd), ledger, changeset };
        Ok((prepared, texts.into_iter().map(|(_, text)| text).collect()))
    }
}

impl Session {
    /// Takes over the comments and drafts of the walks that this one replaces.
    fn inherit(&self, replaced: &[Arc<Session>]) -> Result<()> {
        let earlier =
            replaced.iter().rev().flat_map(|walk| std::iter::once(walk.id.clone()).chain(walk.progress().inherits));
        let mut known = std::collections::HashSet::from([self.id.clone()]);
        let earlier = earlier.chain(self.progress().inherits).filter(|walk| known.insert(walk.clone()));
        let records = self.all_records()?;
        let has_open_comment = |walk: &String| {
            records.iter().any(|record| !record.resolved && record.step.as_ref().is_some_and(|step| step.walk == *walk))
        };
        let kept = earlier.enumerate().filter(|(nth, walk)| *nth < INHERITED_WALKS || has_open_comment(walk));
        let inherits = kept.map(|(_, walk)| walk).collect();
        self.update(|progress| progress.inherits = inherits);
        Ok(())
    }
}

/// A repository that git refuses is an error, since its files would otherwise pass for unchanged.
fn find_repos(paths: &[PathBuf], callers: Option<&Repo>) -> Result<Vec<Option<Repo>>> {
    let (mut found, mut repos) = (HashMap::new(), Vec::new());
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
            WalkBase::HeadIfChanged => git.find("HEAD")?.filter(|head| *head != scope.base.commit),
            WalkBase::Revision(name) => {
                let invalid = |why: &str| Error::invalid(format!("base: {name:?} {why}"));
                let named = git.find(name)?.ok_or_else(|| invalid("is not a revision, nor \"branch\""))?;
                let commit = git.find(&format!("{named}^{{commit}}"))?.ok_or_else(|| invalid("is not a commit"))?;
                let fork = git.find("HEAD")?.map(|head| scope.repo.merge_base(&head, std::slice::from_ref(&commit)));
                Some(fork.transpose()?.flatten().unwrap_or(commit))
            }
        };
        for file in walk.files.iter_mut().filter(|file| file.repo.as_ref() == Some(&scope.repo)) {
            file.base.clone_from(&commit);
        }
    }
    Ok(())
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
