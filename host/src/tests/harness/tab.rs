//! The real viewer, joined to the daemon's core by a feed and no socket.

use super::{PATIENCE, WHILE, World};
use docent_protocol::{ToHost, ToViewer};
use docent_review::{Connection, Feed, Hub, MessageBatch};
use docent_viewer::{Effect, Field, FieldButton, FieldInput, Viewer};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// A window, and the person at it.
pub struct Tab {
    pub viewer: Viewer,
    /// What the browser's storage holds.
    pub storage: BTreeMap<String, String>,
    /// The text field as it was opened, while it is open.
    pub field: Option<Field>,
    pub clipboard: Option<String>,
    hub: Arc<Hub>,
    connection: Option<(Connection, Feed)>,
    /// The number of the last look that was asked for, and of the last that was answered.
    looks: (u64, u64),
    is_offline: bool,
}

impl Tab {
    pub(super) fn open(world: &World, session: &str, storage: &BTreeMap<String, String>) -> Tab {
        let stored: Vec<_> = storage.clone().into_iter().collect();
        let (rows, columns) = world.size;
        let viewer = Viewer::new(columns.into(), rows.into(), Some(session.into()), &stored, fastrand::u64(..), 1);
        let hub = world.api.hub.clone();
        let mut tab = Tab {
            viewer,
            storage: storage.clone(),
            field: None,
            clipboard: None,
            hub,
            connection: None,
            looks: (0, 0),
            is_offline: true,
        };
        tab.reconnect(world);
        tab
    }

    /// Presses keys, named as in the table of keys, and lets the host answer each.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.split(' ') {
            self.viewer.key(key);
            self.pump();
        }
        self
    }

    /// Opens the text field with a key, types, and sends.
    pub fn enter(&mut self, key: &str, text: &str) -> &mut Self {
        self.press(key).submit(text)
    }

    pub fn submit(&mut self, text: &str) -> &mut Self {
        assert!(self.field.is_some(), "no field is open on\n{}", self.text());
        self.viewer.field_input(FieldInput::Text(text.into()));
        self.viewer.field_input(FieldInput::Press(FieldButton::Submit));
        self.pump()
    }

    /// Presses `q`, waits for the checks, and returns the screen.
    pub fn quit(&mut self) -> String {
        self.press("q").wait_for_look().text()
    }

    /// Finishes, by way of the summary if there is one.
    pub fn finish(&mut self) -> &mut Self {
        if self.quit().contains("for the agent") { self.press("enter") } else { self }
    }

    /// Approves the whole change from the summary. A comment is needed to get there if there is nothing else to say.
    pub fn approve_all(&mut self) -> &mut Self {
        assert!(self.quit().contains("for the agent"), "there was no summary");
        self.press("a");
        if self.viewer.is_active() { self.press("a") } else { self }
    }

    /// Approves the cursor's file, with a second press if it asks for one.
    pub fn approve_file(&mut self) -> &mut Self {
        if self.press("A").text().contains("Press A again") { self.press("A") } else { self }
    }

    /// As when the window regains focus: waits until it has the files and the checks as they are now.
    pub fn sync(&mut self) -> &mut Self {
        self.hub.services.clock.advance(WHILE);
        self.pump().viewer.look_again();
        self.wait_for_look()
    }

    pub fn text(&mut self) -> String {
        self.viewer.frame().text()
    }

    /// Waits until the screen has all of these, and returns it.
    #[track_caller]
    pub fn sees(&mut self, wanted: &[&str]) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let text = self.pump().text();
            if wanted.iter().all(|one| text.contains(one)) {
                return text;
            }
            assert!(Instant::now() < deadline, "never saw {wanted:?} on\n{text}");
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    pub fn go_offline(&mut self) {
        self.viewer.disconnected();
        self.is_offline = true;
        if let Some((connection, _)) = self.connection.take() {
            connection.close();
        }
    }

    pub fn reconnect(&mut self, world: &World) -> &mut Self {
        self.go_offline();
        self.hub = world.api.hub.clone();
        self.is_offline = false;
        self.viewer.connected();
        self.sync()
    }

    pub fn wait_for_look(&mut self) -> &mut Self {
        let deadline = Instant::now() + PATIENCE;
        while self.pump().looks.1 < self.looks.0 && self.viewer.is_active() && !self.is_offline {
            assert!(Instant::now() < deadline, "the checks never finished on\n{}", self.text());
            std::thread::sleep(Duration::from_micros(500));
        }
        self
    }

    /// Passes messages both ways until neither side has more to say.
    pub fn pump(&mut self) -> &mut Self {
        let mut has_news = true;
        loop {
            if has_news {
                self.viewer.frame();
                self.viewer.settle();
            }
            let effects = self.viewer.take_effects();
            let had_effects = !effects.is_empty();
            for effect in effects {
                self.carry_out(effect);
            }
            let MessageBatch { messages, has_more: more } =
                self.connection.as_mut().map(|(_, feed)| feed.next_batch()).unwrap_or_default();
            has_news = !messages.is_empty();
            for message in &messages {
                if let ToViewer::Audit(audit) = message {
                    self.looks.1 = audit.look;
                }
            }
            if has_news {
                self.viewer.receive(&serde_json::to_string(&messages).unwrap());
            }
            if !has_news && !had_effects && !more {
                return self;
            }
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Send(_) if self.is_offline => {}
            Effect::Send(hello @ ToHost::Hello { .. }) => {
                let connection = Connection::open(&self.hub, hello).unwrap();
                let feed = connection.feed();
                self.connection = Some((connection, feed));
            }
            Effect::Send(message) => {
                if let ToHost::LookAgain(look) = message {
                    self.looks.0 = look;
                }
                let (connection, _) = self.connection.as_ref().expect("the window said hello first");
                connection.receive(message);
            }
            Effect::Store(key, Some(value)) => drop(self.storage.insert(key, value)),
            Effect::Store(key, None) => drop(self.storage.remove(&key)),
            Effect::OpenField(field) | Effect::UpdateField(field) => self.field = Some(field),
            Effect::CloseField => self.field = None,
            Effect::Copy(text) => self.clipboard = Some(text),
            Effect::Log(problem) => panic!("the viewer could not read what it was given: {problem}"),
            Effect::Emit(_) => {}
        }
    }
}

impl Drop for Tab {
    fn drop(&mut self) {
        self.go_offline();
    }
}
