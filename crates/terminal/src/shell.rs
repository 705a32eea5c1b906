//! Runs the viewer: after each input it carries out the effects and draws the frame.

use crate::events::{self, Repeats};
use crate::inbox::{Inbox, Message};
use crate::socket::{self, Endpoint};
use crate::storage::Storage;
use crate::tty::{self, Tty};
use crate::{editor, signals};
use docent_error::{Context, Error, LogError, Result};
use docent_protocol::SessionId;
use docent_system::home::Home;
use docent_viewer::{
    AnsiEncoder, CellPosition, DrawnField, Effect, FieldButton, FieldInput, FieldRequest, Mouse, Viewer,
};
use std::io;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant, UNIX_EPOCH};
use termina::escape::osc::{ColorOrQuery, DynamicColorNumber, Osc, Selection};
use termina::event::{KeyCode, KeyEvent, KeyEventKind, Modifiers, MouseEventKind};
use termina::{Event, EventReader};

/// The time between tries at sending what the store has refused.
const RETRY_INTERVAL: Duration = Duration::from_secs(3);
/// How long a window that is closing waits for the daemon to confirm what is on its way.
const DRAIN_LIMIT: Duration = Duration::from_secs(2);
/// A Ctrl-C in the person's editor reaches docent too, and is read within this long of the editor's end.
const SIGNAL_DELAY: Duration = Duration::from_secs(1);

pub struct Options {
    /// The session to show. The window ends when that does. With none, it stays and takes whatever comes.
    pub session: Option<SessionId>,
    pub deadline: Option<Instant>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ending {
    /// Its session is over, or the person has left the idle page.
    Done,
    /// By Ctrl-C, or because the terminal has gone.
    Closed,
    TimedOut,
}

pub struct Outcome {
    pub ending: Ending,
    /// What the person did that the daemon has not confirmed. The next terminal window sends it.
    pub unsent: usize,
}

struct Shell {
    viewer: Viewer,
    tty: Tty,
    storage: Storage,
    encoder: AnsiEncoder,
    field: Option<DrawnField>,
    /// Unset while there is no connection.
    socket: Option<Sender<String>>,
    keys: Repeats<KeyEvent>,
    clicks: Repeats<(usize, usize)>,
    editor_ended_at: Option<Instant>,
    is_closed: bool,
}

/// Returns once the terminal has been given back.
pub fn run(
    home: &Home,
    options: Options,
    locate: impl FnMut() -> Result<Endpoint> + Send + 'static,
) -> Result<Outcome> {
    let mut shell = Shell::new(home, options.session)?;
    let events = shell.tty.events();
    let (sender, messages) = mpsc::channel();
    let inbox = Inbox { sender, waker: events.waker() };
    signals::forward(inbox.clone()).context("cannot listen for signals")?;
    shell.tty.take().context("cannot take the terminal")?;
    socket::keep_connected(locate, inbox);

    let ending = shell.serve(&events, &messages, options.deadline).or_debug("using the terminal");
    shell.tty.give_back();
    shell.drain(&messages);
    Ok(Outcome { ending: ending.unwrap_or(Ending::Closed), unsent: shell.viewer.unsent_count() })
}

impl Shell {
    fn new(home: &Home, session: Option<SessionId>) -> Result<Self> {
        let tty = Tty::open().context("cannot open the terminal")?;
        let storage = Storage::new(home);
        let (columns, rows) = tty.size();
        let seed = getrandom::u64().map_err(Error::failed)?;
        let microseconds = UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
        let mut viewer = Viewer::new(columns, rows, session.clone(), &storage.load(), seed, microseconds);
        viewer.run_in_terminal(session);
        Ok(Shell {
            viewer,
            tty,
            storage,
            encoder: AnsiEncoder::for_tty(tty::colour_depth()),
            field: None,
            socket: None,
            keys: Repeats::new(),
            clicks: Repeats::new(),
            editor_ended_at: None,
            is_closed: false,
        })
    }

    /// An error means that the terminal has gone.
    fn serve(
        &mut self,
        events: &EventReader,
        messages: &Receiver<Message>,
        deadline: Option<Instant>,
    ) -> io::Result<Ending> {
        let mut next_retry = Instant::now() + RETRY_INTERVAL;
        loop {
            let wake_at = deadline.map_or(next_retry, |deadline| deadline.min(next_retry));
            let mut may_skip_frame = false;
            if events.poll(Some(wake_at.saturating_duration_since(Instant::now())), |_| true)? {
                let event = events.read(|_| true)?;
                let is_continuous = self.is_continuous(&event);
                self.handle(event)?;
                may_skip_frame = is_continuous && events.poll(Some(Duration::ZERO), |_| true)?;
            }
            if Instant::now() >= next_retry {
                next_retry = Instant::now() + RETRY_INTERVAL;
                self.viewer.tick();
            }
            self.carry_out_effects()?;
            for message in messages.try_iter() {
                self.receive(message);
                self.carry_out_effects()?;
            }
            if self.is_closed || !self.tty.is_taken() {
                return Ok(Ending::Closed);
            }
            if self.viewer.should_close() {
                return Ok(Ending::Done);
            }
            if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
                return Ok(Ending::TimedOut);
            }
            if !may_skip_frame {
                self.draw()?;
            }
            self.viewer.settle();
            self.carry_out_effects()?;
        }
    }

    /// Whether it is one of a stream, such as typing or scrolling, in which only the last needs a frame. Any other key
    /// gets its own, since the next may approve what that frame shows.
    fn is_continuous(&self, event: &Event) -> bool {
        match event {
            Event::Key(key) => self.field.is_some() && matches!(key.code, KeyCode::Char(_)),
            Event::Mouse(mouse) => !matches!(mouse.kind, MouseEventKind::Down(_) | MouseEventKind::Up(_)),
            _ => false,
        }
    }

    fn handle(&mut self, event: Event) -> io::Result<()> {
        match event {
            Event::Key(key) if key.kind != KeyEventKind::Release => self.press(key)?,
            Event::Mouse(report) => match (self.clicks.mouse(report, Instant::now()), &mut self.field) {
                (Some(Mouse::Press { x, y }), Some(field)) => {
                    let request = field.click(CellPosition { column: x, row: y });
                    self.fulfil(request)?;
                }
                (Some(mouse @ Mouse::Wheel { .. }), _) | (Some(mouse), None) => self.viewer.mouse(mouse),
                _ => {}
            },
            // With no field to take it, a paste is dropped. Its letters must not act as keys.
            Event::Paste(text) => {
                let input = self.field.as_mut().and_then(|field| field.paste(&text));
                self.fulfil(input.map(FieldRequest::Input))?;
            }
            Event::WindowResized(_) => self.start_afresh(),
            Event::FocusIn => self.viewer.look_again(),
            Event::Osc(Osc::ChangeDynamicColors(DynamicColorNumber::TextBackgroundColor, colours)) => {
                if let [ColorOrQuery::Color(colour)] = colours[..] {
                    let brightness = 3 * u32::from(colour.red) + 6 * u32::from(colour.green) + u32::from(colour.blue);
                    self.viewer.prefer_dark(brightness < 10 * 128);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn press(&mut self, event: KeyEvent) -> io::Result<()> {
        let is_held = self.keys.is_held(event, Instant::now());
        let Some(key) = events::key_press(event) else { return Ok(()) };
        let with_control = |letter| event.modifiers.contains(Modifiers::CONTROL) && event.code == KeyCode::Char(letter);
        if with_control('c') && self.field.is_some() {
            self.viewer.field_input(FieldInput::Press(FieldButton::Dismiss));
        } else if with_control('c') {
            self.is_closed = true;
        } else if with_control('z') {
            self.tty.give_back();
            signals::suspend()?;
            self.take_terminal_again()?;
        } else if let Some(field) = &mut self.field {
            let request = field.press(&key);
            self.fulfil(request)?;
        } else if let Some(name) = key.names().first() {
            let is_known = if is_held { self.viewer.held_key(name) } else { self.viewer.key(name) };
            // Another program may have written over the screen.
            if !is_known && with_control('l') {
                self.start_afresh();
            }
        }
        Ok(())
    }

    fn fulfil(&mut self, request: Option<FieldRequest>) -> io::Result<()> {
        match request {
            None => {}
            Some(FieldRequest::Input(input)) => self.viewer.field_input(input),
            Some(FieldRequest::Edit(text)) => self.run_editor(&text)?,
        }
        Ok(())
    }

    fn run_editor(&mut self, text: &str) -> io::Result<()> {
        self.tty.give_back();
        match editor::edit(text, &self.storage) {
            Ok(edited) => {
                let input = self.field.as_mut().and_then(|field| field.replace_text(&edited));
                self.fulfil(input.map(FieldRequest::Input))?;
            }
            Err(error) => self.viewer.say(error.message),
        }
        self.editor_ended_at = Some(Instant::now());
        // The draft is stored first, since the terminal may have gone meanwhile.
        self.carry_out_effects()?;
        self.take_terminal_again()
    }

    fn take_terminal_again(&mut self) -> io::Result<()> {
        self.tty.take()?;
        self.start_afresh();
        Ok(())
    }

    /// Has the next frame written whole, at the size that the terminal has now.
    fn start_afresh(&mut self) {
        self.encoder.forget();
        let (columns, rows) = self.tty.size();
        self.viewer.resize(columns, rows);
    }

    fn receive(&mut self, message: Message) {
        match message {
            Message::Connected(socket) => {
                self.socket = Some(socket);
                self.viewer.connected();
            }
            Message::Frame(frame) => self.viewer.receive(&frame),
            Message::Disconnected => {
                self.socket = None;
                self.viewer.disconnected();
            }
            Message::Interrupted if self.editor_ended_at.is_some_and(|at| at.elapsed() < SIGNAL_DELAY) => {}
            Message::Interrupted => self.is_closed = true,
            Message::Signal(signal) => {
                self.tty.give_back();
                signals::die_of(signal);
            }
        }
    }

    fn draw(&mut self) -> io::Result<()> {
        if self.viewer.is_starting() {
            return Ok(());
        }
        let mut frame = self.viewer.frame();
        if let Some(field) = &mut self.field {
            field.draw(&mut frame, self.viewer.theme());
        }
        // The terminal's own cursor is where an input method shows its candidates.
        frame.shows_cursor = self.field.is_some();
        let codes = self.encoder.encode(frame);
        self.tty.write(&codes)
    }

    fn carry_out_effects(&mut self) -> io::Result<()> {
        let mut copied = None;
        for effect in self.viewer.take_effects() {
            match effect {
                Effect::Send(message) => {
                    let frame = serde_json::to_string(&message).expect("a message is plain data");
                    if let Some(socket) = &self.socket {
                        socket.send(frame).or_debug("sending to the daemon");
                    }
                }
                Effect::Store(key, value) => {
                    if let Err(error) = self.storage.store(&key, value.as_deref()) {
                        self.viewer.say(format!("Drafts are not being saved: {error}"));
                    }
                }
                Effect::OpenField(field) => self.field = Some(DrawnField::open(field)),
                Effect::UpdateField(field) => {
                    if let Some(drawn) = &mut self.field {
                        drawn.update(field);
                    }
                }
                Effect::CloseField => self.field = None,
                Effect::Copy(text) => copied = Some(text),
                Effect::Emit(_) => {}
                Effect::Log(message) => tracing::warn!("{message}"),
            }
        }
        // This comes last, so that a terminal which has gone costs no comment.
        match copied {
            Some(text) => self.tty.write(&Osc::SetSelection(Selection::CLIPBOARD, &text).to_string()),
            None => Ok(()),
        }
    }

    /// A comment that was sent just before Ctrl-C belongs with those that are then printed.
    fn drain(&mut self, messages: &Receiver<Message>) {
        let deadline = Instant::now() + DRAIN_LIMIT;
        while self.viewer.unsent_count() > 0 && self.socket.is_some() {
            let Ok(message) = messages.recv_timeout(deadline.saturating_duration_since(Instant::now())) else { return };
            self.receive(message);
            self.carry_out_effects().or_debug("writing to the terminal");
        }
    }
}
