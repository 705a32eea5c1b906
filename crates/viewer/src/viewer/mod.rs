//! One window: what it shows, and how keys, clicks and messages change that. It touches nothing
//! itself, and hands back [`Effect`]s for the shell to carry out.

mod assist;
mod editor;
mod effect;
mod finish;
mod input;
mod outbox;
mod outstanding;
mod rounds;

pub use editor::{Field, FieldKind};
pub use effect::{Effect, Event};
pub use input::Mouse;
pub use outstanding::{Outstanding, Weight};

use crate::draw::Screen;
use crate::keymap::Keymap;
use crate::paint::{DARK, Frame, LIGHT, Theme};
use crate::review::{ALL_APPROVED, Exposure, Look, Review};
use docent_protocol::keys::Action;
use docent_protocol::*;
use editor::{Draft, Editing};
use outbox::Outbox;

#[derive(Clone, Copy, PartialEq)]
pub enum PageKind {
    Help,
    Summary,
    Steps,
    Sessions,
    Checks,
    /// Where a name is defined and used.
    Places,
    /// What the model's work came to.
    Report,
}

pub struct Page {
    pub kind: PageKind,
    /// The chosen row of a list, or the first row in view of any other page.
    pub position: usize,
}

/// The start of the keys under which the files and steps that were on screen are stored.
const SHOWN_KEY: &str = "shown/";

/// What a second press of the same key would do.
#[derive(Clone, PartialEq)]
enum Confirmation {
    Delete(String),
    ApproveFile(ContentId),
    ApproveAll(ContentId),
}

#[derive(Clone, Copy, PartialEq)]
enum Link {
    Connecting,
    Up,
    Down,
}

pub struct Viewer {
    pub(crate) review: Option<Review>,
    pub(crate) page: Option<Page>,
    pub(crate) sessions: Vec<SessionEntry>,
    pub(crate) notice: Option<String>,
    pub(crate) daemon: Option<Build>,
    pub(crate) outbox: Outbox,
    pub(crate) assist: assist::Assist,
    pub(crate) farewell: Option<finish::Farewell>,
    /// Out of date while there is a review, which has its own.
    look: Look,
    settings: Settings,
    prefers_dark: bool,
    link: Link,
    /// The session in the URL, until the first connection.
    wanted: Option<String>,
    has_heard: bool,
    is_called_back: bool,
    page_hash: Option<String>,
    drafts: Vec<Draft>,
    editing: Option<Editing>,
    confirmation: Option<Confirmation>,
    is_dragging: bool,
    /// The number of the last request to look at the files again, and of the one made when the person asked to leave.
    last_look: u64,
    look_at_quit: u64,
    /// The summary has nothing to say so far, and goes by itself if the checks find nothing either.
    leaves_if_clear: bool,
    /// The sessions that the person has switched away from.
    left_sessions: Vec<String>,
    /// Out of date while there is a review, which has it.
    exposure: Exposure,
    /// Whether the last step was in diff view, for coming back from the whole change.
    diff_view: bool,
    screen: Screen,
    sent_wishes: Option<Wishes>,
    sent_focus: Option<Focus>,
    effects: Vec<Effect>,
}

impl Viewer {
    /// `stored` is what earlier pages left with [`Effect::Store`]. `seed` must be random, and
    /// `clock` must be later than any earlier page's.
    pub fn new(
        columns: usize,
        rows: usize,
        wanted: Option<String>,
        stored: &[(String, String)],
        seed: u64,
        clock: u64,
    ) -> Self {
        let settings = Settings::default();
        let look = Look {
            columns,
            rows,
            theme: &DARK,
            tab_width: settings.tab_width.into(),
            layout: settings.layout,
            tree: None,
            wrap: settings.wrap,
            ignore_whitespace: false,
        };
        let mut viewer = Viewer {
            review: None,
            page: None,
            sessions: Vec::new(),
            notice: None,
            daemon: None,
            outbox: Outbox::new(stored, seed, clock),
            assist: assist::Assist::default(),
            look,
            settings,
            prefers_dark: true,
            link: Link::Connecting,
            wanted,
            has_heard: false,
            is_called_back: false,
            page_hash: None,
            drafts: editor::restore(stored),
            editing: None,
            farewell: None,
            confirmation: None,
            is_dragging: false,
            last_look: 0,
            look_at_quit: 0,
            leaves_if_clear: false,
            left_sessions: Vec::new(),
            exposure: Exposure::default(),
            diff_view: false,
            screen: Screen::default(),
            sent_wishes: None,
            sent_focus: None,
            effects: Vec::new(),
        };
        let shown = |(key, json): &(String, String)| {
            Some((key.strip_prefix(SHOWN_KEY)?.into(), serde_json::from_str(json).ok()?))
        };
        viewer.exposure.sessions = stored.iter().filter_map(shown).collect();
        viewer.resize(columns, rows);
        viewer
    }

    /// Whether it has more to show than the idle page.
    pub fn is_active(&self) -> bool {
        self.review.is_some() || self.page.is_some()
    }

    /// Whether it has not yet heard what to show.
    pub fn is_starting(&self) -> bool {
        !self.has_heard && self.link != Link::Down
    }

    /// Whether [`Self::tick`] has anything to send again.
    pub fn has_failed_sends(&self) -> bool {
        self.outbox.has_failed()
    }

    pub fn theme(&self) -> &'static Theme {
        self.look().theme
    }

    pub fn frame(&mut self) -> Frame {
        self.screen = Screen::draw(self);
        if let Some(review) = self.review.as_mut().filter(|_| self.page.is_none()) {
            review.note_drawn();
        }
        std::mem::take(&mut self.screen.frame)
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.effects)
    }

    pub fn resize(&mut self, columns: usize, rows: usize) {
        self.set_look(Look { columns: columns.max(2), rows: rows.max(1), ..self.look().clone() });
    }

    pub fn prefer_dark(&mut self, dark: bool) {
        self.prefers_dark = dark;
        let dark =
            if self.settings.theme == ThemeChoice::Auto { dark } else { self.settings.theme == ThemeChoice::Dark };
        let theme = if dark { &DARK } else { &LIGHT };
        self.set_look(Look { theme, ..self.look().clone() });
        let (background, font, font_size) =
            (format!("#{:06x}", theme.page.0), self.settings.font.clone(), self.settings.font_size);
        self.effects.push(Effect::Emit(Event::Look { dark, background, font, font_size }));
    }

    pub fn connected(&mut self) {
        let view = self.review.as_ref().map(|review| &review.view);
        let session = view.map(|view| view.id.clone()).or(self.wanted.clone());
        let hello = ToHost::Hello {
            session,
            came_from: view.and_then(|view| view.came_from.clone()),
            reconnecting: self.daemon.is_some(),
            left: self.left_sessions.clone(),
        };
        (self.link, self.sent_wishes, self.sent_focus) = (Link::Up, None, None);
        self.effects.push(Effect::Send(hello));
        self.outbox.send_again();
        self.flush();
        // The new connection knows of no look, and the summary may be waiting for one.
        if self.look_at_quit > 0 {
            self.look_again();
        }
    }

    pub fn disconnected(&mut self) {
        (self.link, self.assist.progress) = (Link::Down, None);
    }

    /// Call it every few seconds, so that what the store refused is tried again.
    pub fn tick(&mut self) {
        if self.outbox.has_failed() {
            self.outbox.retry();
            self.flush();
        }
    }

    /// Takes one frame from the host.
    pub fn receive(&mut self, frame: &str) {
        // A daemon of another build may say things that this one cannot read.
        let Ok(messages) = serde_json::from_str::<Vec<ToViewer>>(frame) else {
            self.has_heard = true;
            return;
        };
        let mut for_review = Vec::new();
        for message in messages {
            match message {
                ToViewer::Welcome { build, page } => {
                    self.daemon = Some(build);
                    if *self.page_hash.get_or_insert_with(|| page.clone()) != page {
                        self.effects.push(Effect::Emit(Event::Stale));
                    }
                }
                ToViewer::Settings(settings) => self.configure(settings),
                ToViewer::Sessions(sessions) => self.list_sessions(sessions),
                ToViewer::Notice(notice) => self.notice = Some(notice),
                ToViewer::Waiting { title } => {
                    self.notice = Some(format!("{} switches to {title}", self.keymap().key(Action::Sessions)))
                }
                ToViewer::Unfinished { session } if self.review.is_none() => {
                    self.is_called_back = true;
                    self.farewell = None;
                    self.effects.push(Effect::Send(ToHost::Switch { session }));
                }
                ToViewer::Answer(answer) => self.answered(answer),
                ToViewer::Idle => self.leave(false),
                ToViewer::Show(view)
                    if self.review.as_ref().is_none_or(|review| {
                        (&review.view.id, review.view.since_round) != (&view.id, view.since_round)
                    }) =>
                {
                    self.enter(view)
                }
                ToViewer::Failed { operation, message } => self.failed(&operation, &message),
                ToViewer::Done { operation } => {
                    self.done(&operation);
                    for_review.push(ToViewer::Done { operation });
                }
                goto @ ToViewer::Goto { steer, .. } => {
                    // Being sent somewhere is no use behind a page.
                    self.page = self.page.take().filter(|_| !steer);
                    (self.sent_focus, self.sent_wishes) = (None, None);
                    for_review.push(goto);
                }
                other => for_review.push(other),
            }
        }
        if let Some(review) = self.review.as_mut().filter(|_| !for_review.is_empty()) {
            let unapproved = |review: &Review| review.audit.whole.as_ref().map(|whole| whole.unapproved_lines);
            let before = unapproved(review);
            review.receive(for_review, self.outbox.operations());
            let has_lapsed = |notice: &String| {
                notice == ALL_APPROVED && before.is_some_and(|before| unapproved(review) > Some(before))
            };
            let standing = self.notice.take().filter(|notice| !has_lapsed(notice));
            self.notice = review.notice.take().or(standing);
        }
        self.reopen_draft();
        self.leave_if_clear();
    }

    /// Tells the host where the person is and what to send next. Call it after drawing, so that a
    /// key's own frame never waits for it.
    pub fn settle(&mut self) {
        if let Some(exposure) = self.review.as_mut().map(|review| &mut review.exposure)
            && let Some(session) = exposure.unstored.take()
        {
            let json = exposure.sessions.get(&session).and_then(|shown| serde_json::to_string(shown).ok());
            self.effects.push(Effect::Store(format!("{SHOWN_KEY}{session}"), json));
        }
        let Some(review) = self.review.as_mut().filter(|_| self.link == Link::Up) else { return };
        let wishes = review.wishes();
        if self.sent_wishes.as_ref() != Some(&wishes) {
            self.effects.push(Effect::Send(ToHost::Want(self.sent_wishes.insert(wishes).clone())));
        }
        if let Some(focus) = review.focus().filter(|focus| self.sent_focus.as_ref() != Some(focus)) {
            self.sent_focus = Some(focus.clone());
            self.effects.push(Effect::Send(ToHost::Focus {
                session: review.view.id.clone(),
                epoch: review.epoch,
                focus,
            }));
        }
        self.effects.extend(review.search_request().map(Effect::Send));
    }

    pub(crate) fn look(&self) -> &Look {
        self.review.as_ref().map_or(&self.look, |review| &review.look)
    }

    pub(crate) fn keymap(&self) -> Keymap<'_> {
        let on_summary = self.page.as_ref().is_some_and(|page| page.kind == PageKind::Summary);
        Keymap { custom: &self.settings.keys, walk: self.review.as_ref().is_some_and(Review::is_walk), on_summary }
    }

    pub(crate) fn is_disconnected(&self) -> bool {
        self.link == Link::Down
    }

    fn list_sessions(&mut self, sessions: Vec<SessionEntry>) {
        self.sessions = sessions;
        self.note_delivery();
        let is_open = |id: &String| self.sessions.iter().any(|session| session.id == *id && !session.finished);
        let in_view = self.review.as_ref().map(|review| &review.view.id);
        let known = self.review.as_ref().map_or(&self.exposure, |review| &review.exposure).sessions.keys();
        let over: Vec<_> = known.filter(|id| !is_open(id) && Some(*id) != in_view).cloned().collect();
        self.left_sessions.retain(is_open);
        for session in over {
            self.forget_shown(&session);
        }
    }

    /// The next round starts with nothing shown.
    fn forget_shown(&mut self, session: &str) {
        self.review.as_mut().map_or(&mut self.exposure, |review| &mut review.exposure).sessions.remove(session);
        self.effects.push(Effect::Store(format!("{SHOWN_KEY}{session}"), None));
    }

    fn set_look(&mut self, look: Look) {
        match &mut self.review {
            Some(review) => review.set_look(look),
            None => self.look = look,
        }
    }

    /// What the person has toggled stays, unless the configuration has changed.
    fn configure(&mut self, settings: Settings) {
        if settings != self.settings {
            self.set_look(Look {
                tab_width: settings.tab_width.max(1).into(),
                layout: settings.layout,
                wrap: settings.wrap,
                ..self.look().clone()
            });
            self.settings = settings;
            self.prefer_dark(self.prefers_dark);
        }
    }

    fn enter(&mut self, view: SessionView) {
        // The person has finished it, and the host has yet to hear.
        if self
            .outbox
            .operations()
            .any(|operation| operation.session == view.id && matches!(operation.deed, Deed::Finish(_)))
        {
            return self.leave(false);
        }
        let old = self.review.as_ref().map(|review| &review.view);
        let is_return =
            old.is_some_and(|old| old.id == view.id || old.came_from.as_ref().is_some_and(|step| step.walk == view.id));
        if view.came_from.is_none() && !is_return {
            self.leave(false);
            self.diff_view = false;
            self.effects.push(Effect::Emit(Event::Start { session_id: view.id.clone(), title: view.title.clone() }));
        }
        self.put_away();
        self.outbox.watch(&view.id);
        self.left_sessions.retain(|id| *id != view.id);
        self.farewell = None;
        let mut review = Review::new(view, self.look.clone(), self.diff_view);
        review.exposure = std::mem::take(&mut self.exposure);
        self.review = Some(review);
        let notice =
            std::mem::take(&mut self.is_called_back).then(|| "Edited after you finished, so it is open again".into());
        (self.wanted, self.has_heard, self.notice) = (None, true, notice);
    }

    fn leave(&mut self, finished: bool) {
        (self.wanted, self.has_heard) = (None, true);
        if self.assist.progress.take().is_some() {
            self.effects.push(Effect::Send(ToHost::Ask(Ask::Cancel)));
        }
        if let Some(view) = self.put_away() {
            let session_id = view.came_from.map_or(view.id, |step| step.walk);
            self.effects.push(Effect::Emit(Event::Finish { session_id, finished }));
        }
    }

    fn put_away(&mut self) -> Option<SessionView> {
        (self.page, self.sent_wishes, self.sent_focus) = (None, None, None);
        let review = self.review.take()?;
        // A comment that is being typed stays open, and still goes where it was meant to.
        if !matches!(self.editing, Some(Editing::Comment { .. })) {
            self.close_field();
        }
        if review.is_walk() {
            self.diff_view = review.diff_view;
        }
        self.look = review.look;
        self.exposure = review.exposure;
        self.look_at_quit = 0;
        Some(review.view)
    }
}
