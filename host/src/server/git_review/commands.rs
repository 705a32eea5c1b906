//! What each command and page message asks of [`docent_assist`].

use super::Request;
use super::frames::{Command, FileError, PageComment, PageMessage, ReplyData, ToPage};
use super::message_stream::MessageStream;
use docent_assist::model::review::{ModelReview, Novelty};
use docent_assist::model::{Material, Model, message};
use docent_assist::project;
use docent_assist::project::Project;
use docent_assist::search::{Index, IndexSelector};
use docent_error::{Error, Result};
use docent_git::{Git, Remote, RemoteUrl, save_token};
use docent_review::Services;
use docent_system::home::Home;
use docent_system::pool::Priority;
use std::collections::HashSet;

impl Request {
    /// Returns the `data` of the last frame.
    pub(super) fn command(&self, command: Command) -> Result<ReplyData> {
        let home = self.home();
        match command {
            Command::Diff => self.diff(),
            Command::Review => self.review(),
            Command::CommitMessage => self.commit_message(),
            Command::RepositoryStatus => Ok(ReplyData::Repository(project::status(home, &self.folder()?)?)),
            Command::Authorize => {
                let url = RemoteUrl::parse(self.frame.required_string("repoUrl")?)?;
                Remote::new(home, &url).authorize(self.frame.required_string("token")?)?;
                Ok(ReplyData::Authorized { authorized: true })
            }
            Command::SaveToken => {
                for url in RemoteUrl::of_platform(self.frame.required_string("platform")?)? {
                    save_token(home, &url, self.frame.required_string("token")?)?;
                }
                Ok(ReplyData::Saved { saved: true })
            }
            Command::IndexStatus => Ok(ReplyData::Index(self.index()?.status()?)),
            Command::Reindex => self.reindex(),
        }
    }

    pub(super) fn page_message(&self, message: PageMessage) -> Result<()> {
        match message {
            PageMessage::Ready => {
                let project = self.project()?;
                self.follow(&project)?;
                self.tell_page(ToPage::Init { changes: project.changes(self.home())? });
                Ok(())
            }
            PageMessage::GetChanges => {
                let result = self.send_changes();
                self.tell_page(ToPage::EndOfChanges { error: result.as_ref().err().map(Error::to_string) });
                result
            }
        }
    }

    fn send_changes(&self) -> Result<()> {
        let project = self.project()?;
        for file in project.uncommitted(self.home(), &[])?.shown() {
            let (diff_content, error) = match project::diff_text(file) {
                Ok(diff) => (diff, None),
                Err(error) => (String::new(), Some(error.to_string())),
            };
            self.tell_page(ToPage::Change { change: project.change(file), error, diff_content });
        }
        Ok(())
    }

    fn diff(&self) -> Result<ReplyData> {
        let project = self.project()?;
        let mut diff_content = String::new();
        let mut files = Vec::new();
        let mut errors = Vec::new();
        for file in project.uncommitted(self.home(), &self.frame.file_names("files")?)?.shown() {
            let name = project.name(&file.path).to_owned();
            match project::diff_text(file) {
                Ok(diff) => diff_content.push_str(&diff),
                Err(error) => errors.push(FileError { file: name.clone(), error: error.to_string() }),
            }
            files.push(name);
        }
        Ok(ReplyData::Diff { diff_content, files, errors })
    }

    fn review(&self) -> Result<ReplyData> {
        let home = self.home();
        let project = self.project_if_any()?;
        let files = self.frame.file_names("files")?;
        let review = ModelReview::for_repo(home, project.as_ref().map(|project| &project.repo))?;
        let material = match self.given_diff(project.as_ref(), review.git(), &files)? {
            Some(material) => material,
            None => review.material(&self.project()?.uncommitted(home, &files)?),
        };
        let mut sent = HashSet::new();
        let outcome = review.run(&material, &self.connection.closed, &|_| {}, &mut |finding| {
            let mut finding = finding.clone();
            if let Some((project, file)) = project.as_ref().zip(finding.file.as_mut()) {
                *file = project.name(file).into();
            }
            if !sent.insert(finding.words()) {
                return Ok(Novelty::Known);
            }
            self.stream(&format!("{}\n", finding.words()));
            // A page can only show a comment at a line, so the others are in the text alone.
            if let Some(line) = finding.line {
                let severity = finding.severity.name().to_uppercase();
                let comment = PageComment { file: finding.file, line, severity, comment: finding.comment };
                self.tell_page(ToPage::Findings { comments: vec![comment] });
            }
            Ok(Novelty::New)
        });
        self.stream(&format!("{}\n", outcome.report.summary()));
        match outcome.error {
            Some(error) => Err(error),
            None => Ok(ReplyData::end_of_stream(Some(outcome.report.left_out))),
        }
    }

    fn commit_message(&self) -> Result<ReplyData> {
        let home = self.home();
        let project = self.project_if_any()?;
        let files = self.frame.file_names("stagedFiles")?;
        let git = project.as_ref().map(|project| Git::new(project.repo.clone()));
        let turns = &self.connection.server.message_turns;
        let _turn = git.as_ref().map(|git| turns.take(&git.repo.root)).transpose()?;
        let model = Model::load(home)?;
        let material = match self.given_diff(project.as_ref(), git.as_ref(), &files)? {
            Some(material) => material,
            None => message::staged(home, &self.project()?, &files)?,
        };
        let cancel = &self.connection.closed;
        let mut stream = MessageStream::new(|text: &str| self.stream(text));
        let written = message::write(&model, git.as_ref(), &material, cancel, &|_| {}, &mut |piece| stream.take(piece));
        stream.release();
        Ok(ReplyData::end_of_stream(Some(written?.left_out)))
    }

    /// Answers at once, and rebuilds behind unless a rebuild is already under way.
    fn reindex(&self) -> Result<ReplyData> {
        let index = self.index()?;
        let turn = index.try_turn()?;
        let status = index.status()?;
        if let Some(turn) = turn {
            let request = Request { connection: self.connection.clone(), frame: self.frame.clone() };
            self.services().pool.spawn(Priority::Background, move |_| {
                if let Err(error) = index.update(turn, false, &|_| {}) {
                    request.tell_windows(&error);
                }
            });
        }
        Ok(ReplyData::Index(status))
    }

    fn given_diff(&self, project: Option<&Project>, git: Option<&Git>, files: &[String]) -> Result<Option<Material>> {
        let folder = project.map_or("", |project| &project.folder);
        let is_wanted = |path: &str| {
            files.is_empty() || files.iter().any(|file| file == path || path.strip_prefix(folder) == Some(file))
        };
        let diff = self.frame.string("diffContent")?.or(self.frame.content()?);
        diff.map(|diff| Material::of_diff(diff, git, folder, is_wanted)).transpose()
    }

    fn index(&self) -> Result<Index> {
        let url = self.frame.string("repoUrl")?.map(String::from);
        let branch = self.frame.string("branch")?.map(String::from);
        let root = if url.is_some() { Default::default() } else { self.project()?.repo.root };
        Index::locate(self.home(), &root, &IndexSelector { url, branch })
    }

    /// The error's hint is left out, since it is advice for someone at a command line.
    fn project(&self) -> Result<Project> {
        Project::open(&self.folder()?).map_err(|error| Error { hint: None, ..error })
    }

    /// A request that brings its own diff needs no project.
    fn project_if_any(&self) -> Result<Option<Project>> {
        let is_named = self.frame.has_path() || self.connection.path.is_some();
        if is_named { Project::find(&self.folder()?) } else { Ok(None) }
    }

    fn home(&self) -> &Home {
        &self.services().home
    }

    fn services(&self) -> &Services {
        &self.connection.server.api.hub.services
    }
}
