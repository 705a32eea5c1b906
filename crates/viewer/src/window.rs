//! The state of one window. `update` changes it and `draw` reads it, and it knows of neither.

mod assist;
mod clicks;
pub mod closing;
mod connection;
mod drafts;
mod editor;
mod outbox;
mod outstanding;
mod page;
mod sessions;
pub mod storage;

pub use assist::ModelJob;
pub use clicks::{Click, ClickMap};
pub use drafts::{Draft, DraftPurpose};
pub use editor::FieldPurpose;
pub use outstanding::{Outstanding, Severity, SummaryLink, outstanding};
pub use page::{Page, PageKind};
pub use sessions::LastFinish;

use crate::document::SessionInfo;
use crate::effect::Effect;
use crate::keymap::Keymap;
use crate::navigate::Navigator;
use crate::options::ViewOptions;
use crate::session::{Exposure, OpenSession, View};
use assist::Assist;
use connection::Connection;
use docent_protocol::{Ask, CommentId, ContentId, RequestId, SessionId, Settings, ToHost, Verdict, owed};
use drafts::Drafts;
use editor::Editor;
use outbox::Outbox;
use sessions::SessionList;

pub struct Window {
    pub settings: Settings,
    /// Whether the surroundings are dark, which counts unless the settings name a theme.
    pub prefers_dark: bool,
    pub options: ViewOptions,
    pub session: Option<OpenSession>,
    /// What is shown in place of the session, if anything.
    pub page: Option<Page>,
    /// A few words in the bar, which stay until the next action.
    pub notice: Option<String>,
    pub confirmation: Option<Confirmation>,
    pub connection: Connection,
    pub sessions: SessionList,
    pub outbox: Outbox,
    pub drafts: Drafts,
    pub editor: Editor,
    pub assist: Assist,
    pub exposure: Exposure,
    pub leaving: Leaving,
    /// Set only in a terminal.
    pub closing: Option<closing::Closing>,
    /// What the cells of the last frame mean.
    pub clicks: ClickMap,
    /// Whether the mouse's button went down on a row, and has not come up.
    pub is_dragging: bool,
    /// What the shell has yet to carry out.
    pub effects: Vec<Effect>,
}

/// What a second press of the same key would do.
#[derive(Clone, PartialEq)]
pub enum Confirmation {
    Delete(CommentId),
    ApproveFile(ContentId),
    ApproveAll(ContentId),
}

/// How far the checks have got that the person must see before they leave a session.
#[derive(Default)]
pub struct Leaving {
    /// The number of the last request to look at the files again.
    pub last_look: u64,
    /// The number of the one that was made when the person asked to leave.
    pub awaited_look: Option<u64>,
    /// The summary has nothing to say so far, and goes by itself if the checks find nothing either.
    pub leaves_if_clear: bool,
}

impl Window {
    pub fn new(
        columns: usize,
        rows: usize,
        wanted_session: Option<SessionId>,
        stored: &[(String, String)],
        seed: u64,
        clock: u64,
    ) -> Self {
        let settings = Settings::default();
        let mut effects = Vec::new();
        Window {
            options: ViewOptions::new(columns, rows, &settings),
            settings,
            prefers_dark: true,
            session: None,
            page: None,
            notice: None,
            confirmation: None,
            connection: Connection::new(wanted_session),
            sessions: SessionList::default(),
            outbox: Outbox::restore(stored, seed, clock, &mut effects),
            drafts: Drafts::restore(stored, &mut effects),
            editor: Editor::default(),
            assist: Assist::default(),
            exposure: Exposure::restore(storage::SHOWN.load(stored, &mut effects).into_iter().collect()),
            leaving: Leaving::default(),
            closing: None,
            clicks: ClickMap::default(),
            is_dragging: false,
            effects,
        }
    }

    pub fn view(&self) -> Option<View<'_>> {
        self.session.as_ref().map(|session| session.view(self.options))
    }

    pub fn navigator(&mut self) -> Option<Navigator<'_>> {
        Navigator::new(&mut self.session, &mut self.options, &mut self.notice)
    }

    /// Runs a command on the open session, if there is one.
    pub fn navigate(&mut self, command: impl FnOnce(&mut Navigator)) {
        if let Some(mut navigator) = self.navigator() {
            command(&mut navigator);
        }
    }

    pub fn info(&self) -> Option<&SessionInfo> {
        self.session.as_ref().map(|session| &*session.document.info)
    }

    pub fn is_walk(&self) -> bool {
        self.info().is_some_and(|info| info.is_walk())
    }

    pub fn keymap(&self) -> Keymap<'_> {
        Keymap {
            custom: &self.settings.keys,
            walk: self.is_walk(),
            on_summary: self.is_on_summary(),
            is_in_terminal: self.closing.is_some(),
        }
    }

    pub fn is_on_summary(&self) -> bool {
        self.page.as_ref().is_some_and(|page| page.kind == PageKind::Summary)
    }

    pub fn open_page(&mut self, kind: PageKind, position: usize) {
        self.page = Some(Page { kind, position });
    }

    pub fn say(&mut self, notice: impl Into<String>) {
        self.notice = Some(notice.into());
    }

    /// Returns the id that the answers will carry.
    pub fn ask(&mut self, ask: Ask) -> RequestId {
        let id = self.connection.last_request.advance();
        self.send(ToHost::Ask { id, ask });
        id
    }

    pub fn send(&mut self, message: ToHost) {
        self.effects.push(Effect::Send(message));
    }

    pub fn set_options(&mut self, options: ViewOptions) {
        match self.navigator() {
            Some(mut navigator) => navigator.set_options(options),
            None => self.options = options,
        }
    }

    /// The drafts of the session in view.
    pub fn session_drafts(&self) -> impl Iterator<Item = &Draft> {
        self.drafts.iter().filter(|draft| self.info().is_some_and(|info| draft.belongs_to(info)))
    }

    /// Whether the host has checked the files as they were when the person asked to leave.
    pub fn has_checked(&self) -> bool {
        let Some(OpenSession { document, .. }) = &self.session else { return false };
        let has_looked = self.leaving.awaited_look.is_none_or(|look| document.checks.audit.look >= look);
        document.threads.has_arrived() && document.checks.has_arrived && has_looked
    }

    /// The verdict that Enter on the summary would give.
    pub fn expected_verdict(&self) -> Verdict {
        let Some(OpenSession { document, .. }) = &self.session else { return Verdict::None };
        let is_all_approved = document.checks.audit.whole.as_ref().is_some_and(|whole| whole.is_approved());
        Verdict::of(!owed(document.threads.all()).is_empty(), is_all_approved)
    }
}
