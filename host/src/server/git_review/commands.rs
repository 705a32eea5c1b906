//! What each command and page message asks of [`docent_assist`].

use super::message_stream::MessageStream;
use super::{Request, text};
use crate::api::shapes::{compact, merge};
use docent_assist::model::review::{Novelty, Review};
use docent_assist::model::{Material, Model, message};
use docent_assist::project;
use docent_assist::project::Project;
use docent_assist::search::{Index, Which};
use docent_error::{Error, Result};
use docent_git::{Git, Remote, RemoteUrl, save_token};
use docent_system::home::Home;
use serde_json::{Value, json};
use std::collections::HashSet;

impl Request {
    /// Returns the `data` of the last frame.
    pub(super) fn command(&self, command: &str) -> Result<Value> {
        let home = self.home();
        match command {
            "git_diff" => self.diff(),
            "git_review" => self.review(),
            "git_commit_message" => self.commit_message(),
            "git_repository_status" => Ok(json!(project::status(home, &self.folder()?)?)),
            "git_repo_authorize" => {
                Remote::new(home, &RemoteUrl::parse(self.required("repoUrl")?)?).authorize(self.required("token")?)?;
                Ok(json!({ "authorized": true }))
            }
            "git_save_token" => {
                let urls = RemoteUrl::of_platform(self.required("platform")?)?;
                urls.iter().try_for_each(|url| save_token(home, url, self.required("token")?))?;
                Ok(json!({ "saved": true }))
            }
            "git_code_knowledge_repo_status" => Ok(json!(self.index()?.status()?)),
            "git_code_knowledge_re_index" => self.re_index(),
            _ => Err(Error::invalid(format!("unknown command {command:?}"))),
        }
    }

    pub(super) fn page_message(&self, kind: &str) -> Result<()> {
        match kind {
            "code_review_page_ready" => {
                let project = self.project()?;
                self.follow(&project)?;
                self.to_page("code_review_receiver_page_init", json!({ "changes": project.changes(self.home())? }));
                Ok(())
            }
            "code_review_get_change_result" => {
                let result = self.change_results();
                self.to_page("code_review_get_change_result_end", compact(json!({ "error": said(&result) })));
                result
            }
            _ => Err(Error::invalid(format!("unknown page message {kind:?}"))),
        }
    }

    fn change_results(&self) -> Result<()> {
        let project = self.project()?;
        for file in project.uncommitted(self.home(), &[])?.shown() {
            let diff = project::diff_text(file);
            let rest = json!({ "error": said(&diff), "diffContent": diff.unwrap_or_default() });
            self.to_page("code_review_receiver_change_result", merge(json!(project.change(file)), compact(rest)));
        }
        Ok(())
    }

    fn diff(&self) -> Result<Value> {
        let (project, mut content, mut files, mut errors) = (self.project()?, String::new(), Vec::new(), Vec::new());
        for file in project.uncommitted(self.home(), &self.names("files")?)?.shown() {
            let name = project.name(&file.path).to_owned();
            match project::diff_text(file) {
                Ok(diff) => content.push_str(&diff),
                Err(error) => errors.push(json!({ "file": name, "error": error.to_string() })),
            }
            files.push(name);
        }
        let errors = Some(errors).filter(|errors| !errors.is_empty());
        Ok(compact(json!({ "diffContent": content, "files": files, "errors": errors })))
    }

    fn review(&self) -> Result<Value> {
        let (home, project, files) = (self.home(), self.project_if_any()?, self.names("files")?);
        let (model, git) = (Model::load(home)?, project.as_ref().map(|project| Git::new(project.repo.clone())));
        let index = git.as_ref().map(|git| Index::of_project(home, git.repo.clone()));
        let review =
            Review { model: &model, git: git.as_ref(), index, cancel: &self.connection.closed, progress: &|_| {} };
        let material = match self.given_diff(project.as_ref(), git.as_ref(), &files)? {
            Some(material) => material,
            None => review.material(&self.project()?.uncommitted(home, &files)?),
        };
        let mut sent = HashSet::new();
        let outcome = review.run(&material, &mut |finding| {
            let mut finding = finding.clone();
            if let Some((project, file)) = project.as_ref().zip(finding.file.as_mut()) {
                *file = project.name(file).into();
            }
            if !sent.insert(finding.words()) {
                return Ok(Novelty::Known);
            }
            self.stream(&format!("{}\n", finding.words()));
            // A page can only show a comment at a line, so the others are in the text alone.
            if finding.line.is_some() {
                let comment = merge(json!(finding), json!({ "severity": finding.severity.name().to_uppercase() }));
                self.to_page("code_review_receiver_code_review", json!({ "comments": [comment] }));
            }
            Ok(Novelty::New)
        });
        self.stream(&format!("{}\n", outcome.report()));
        outcome.error.map_or(Ok(json!({ "text": "", "ended": true, "leftOut": outcome.left_out })), Err)
    }

    fn commit_message(&self) -> Result<Value> {
        let (home, project, files) = (self.home(), self.project_if_any()?, self.names("stagedFiles")?);
        let git = project.as_ref().map(|project| Git::new(project.repo.clone()));
        let _turn = git.as_ref().map(|git| message::Turn::take(&git.repo.root)).transpose()?;
        let model = Model::load(home)?;
        let material = match self.given_diff(project.as_ref(), git.as_ref(), &files)? {
            Some(material) => material,
            None => message::staged(home, &self.project()?, &files)?,
        };
        let cancel = &self.connection.closed;
        let mut stream = MessageStream::new(|text: &str| self.stream(text));
        let written = message::write(&model, git.as_ref(), &material, cancel, &|_| {}, &mut |piece| stream.take(piece));
        stream.release();
        let written = written?;
        Ok(json!({ "text": "", "ended": true, "leftOut": written.left_out }))
    }

    fn re_index(&self) -> Result<Value> {
        let index = self.index()?;
        let turn = index.try_turn()?;
        let status = index.status()?;
        let request = Request { connection: self.connection.clone(), frame: json!({ "path": self.frame["path"] }) };
        if let Some(turn) = turn {
            std::thread::spawn(move || {
                index.update(turn, false, &|_| {}).map_err(|error| request.tell_windows(&error))
            });
        }
        Ok(json!(status))
    }

    fn given_diff(&self, project: Option<&Project>, git: Option<&Git>, files: &[String]) -> Result<Option<Material>> {
        let folder = project.map_or("", |project| &project.folder);
        let is_wanted = |path: &str| {
            files.is_empty() || files.iter().any(|file| file == path || path.strip_prefix(folder) == Some(file))
        };
        let diff = self.given("diffContent")?.or(text(&self.frame, "content")?);
        diff.map(|diff| Material::of_diff(diff, git, folder, is_wanted)).transpose()
    }

    fn index(&self) -> Result<Index> {
        let (url, branch) = (self.given("repoUrl")?.map(String::from), self.given("branch")?.map(String::from));
        let root = if url.is_some() { Default::default() } else { self.project()?.repo.root };
        Index::locate(self.home(), &root, &Which { url, branch })
    }

    fn project(&self) -> Result<Project> {
        Project::open(&self.folder()?).map_err(|error| Error { hint: None, ..error })
    }

    /// A request that brings its own diff needs no project.
    fn project_if_any(&self) -> Result<Option<Project>> {
        let is_named = !self.frame["path"].is_null() || self.connection.path.is_some();
        if is_named { Project::find(&self.folder()?) } else { Ok(None) }
    }

    fn home(&self) -> &Home {
        &self.connection.hub.services.home
    }
}

fn said<T>(result: &Result<T>) -> Option<String> {
    result.as_ref().err().map(Error::to_string)
}
