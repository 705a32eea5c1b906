//! The one type that a shell talks to.

use crate::effect::Effect;
use crate::field::FieldInput;
use crate::frame::Frame;
use crate::theme::Theme;
use crate::update::{self, Mouse};
use crate::window::Window;
use crate::window::closing::{self, Closing};
use docent_protocol::SessionId;

/// One window. It touches nothing itself: after any input, a shell shows [`Viewer::frame`], carries out
/// [`Viewer::take_effects`], and soon after calls [`Viewer::settle`] and carries out the effects of that.
pub struct Viewer {
    window: Window,
}

impl Viewer {
    /// `stored` is what earlier viewers left with [`Effect::Store`]. `seed` must be random, and `clock` must be
    /// greater than any earlier viewer's plus the number of operations that it made.
    pub fn new(
        columns: usize,
        rows: usize,
        wanted_session: Option<SessionId>,
        stored: &[(String, String)],
        seed: u64,
        clock: u64,
    ) -> Self {
        Viewer { window: Window::new(columns, rows, wanted_session, stored, seed, clock) }
    }

    /// Makes it a window that can close: on a key from the idle page, and by itself once `session` is over.
    pub fn run_in_terminal(&mut self, session: Option<SessionId>) {
        self.window.closing = Some(Closing { with_session: session, is_asked: false });
    }

    pub fn should_close(&self) -> bool {
        closing::is_due(&self.window)
    }

    /// Shows a few words of the shell's in the bar.
    pub fn say(&mut self, notice: String) {
        self.window.say(notice);
    }

    /// How many of the person's operations the host has yet to confirm.
    pub fn unsent_count(&self) -> usize {
        self.window.outbox.count()
    }

    /// Takes a key by its name in the table of keys. Returns whether it meant anything.
    pub fn key(&mut self, key: &str) -> bool {
        update::keys::press(&mut self.window, key)
    }

    /// Takes a key that is repeating because it is held down.
    pub fn held_key(&mut self, key: &str) -> bool {
        update::keys::repeat(&mut self.window, key)
    }

    pub fn mouse(&mut self, mouse: Mouse) {
        update::mouse::handle(&mut self.window, mouse);
    }

    pub fn field_input(&mut self, input: FieldInput) {
        update::field::input(&mut self.window, input);
    }

    pub fn resize(&mut self, columns: usize, rows: usize) {
        self.window.set_options(self.window.options.resized(columns, rows));
    }

    /// Says whether the surroundings are dark, which decides the theme unless the configuration does.
    pub fn prefer_dark(&mut self, dark: bool) {
        update::settings::prefer_dark(&mut self.window, dark);
    }

    /// Has the host read the files again. Call it when the window regains focus.
    pub fn look_again(&mut self) {
        update::finish::look_again(&mut self.window);
    }

    pub fn connected(&mut self) {
        update::host::connected(&mut self.window);
    }

    pub fn disconnected(&mut self) {
        update::host::disconnected(&mut self.window);
    }

    /// Takes the text of one frame from the host's socket.
    pub fn receive(&mut self, frame: &str) {
        update::host::receive(&mut self.window, frame);
    }

    /// Call it every few seconds, so that what the store refused is tried again.
    pub fn tick(&mut self) {
        update::operations::retry_failed(&mut self.window);
    }

    /// Draws the screen. What it has counts as seen, and later clicks are taken to be on it, so it must be shown.
    pub fn frame(&mut self) -> Frame {
        let window = &mut self.window;
        if window.page.is_none()
            && let Some(session) = &mut window.session
        {
            session.reveal_file_in_tree(window.options);
            window.exposure.record(&session.view(window.options));
        }
        let (frame, clicks) = crate::draw::draw(window);
        window.clicks = clicks;
        frame
    }

    /// Tells the host where the person is and what to send next. Call it after drawing, so that a key's own frame
    /// never waits for it.
    pub fn settle(&mut self) {
        closing::return_to_own_session(&mut self.window);
        update::host::settle(&mut self.window);
    }

    pub fn take_effects(&mut self) -> Vec<Effect> {
        std::mem::take(&mut self.window.effects)
    }

    /// Whether it has more to show than the idle page.
    pub fn is_active(&self) -> bool {
        self.window.session.is_some() || self.window.page.is_some()
    }

    /// Whether it has not yet heard what to show.
    pub fn is_starting(&self) -> bool {
        self.window.connection.is_starting()
    }

    pub fn is_selecting(&self) -> bool {
        self.window.session.as_ref().is_some_and(|session| session.viewport.is_selecting())
    }

    /// Whether [`Viewer::tick`] has anything to send again.
    pub fn has_failed_sends(&self) -> bool {
        self.window.outbox.has_failed()
    }

    pub fn theme(&self) -> &'static Theme {
        self.window.options.theme
    }
}
