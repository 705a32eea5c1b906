//! All the windows of a host, and which of them shows what.

use super::Window;
use crate::{Services, Session, Sessions};
use docent_protocol::{Notice, ToViewer};
use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

/// Windows try to reconnect at least this often.
const RECONNECT_INTERVAL: Duration = Duration::from_millis(1300);

/// Which window a session that has just been opened is for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Audience {
    AnyWindow,
    /// The caller is about to open a window for it, so no other is given it or told of it.
    CallersWindow,
}

pub struct Windows {
    services: Arc<Services>,
    list: Mutex<Vec<Arc<Window>>>,
    connected: Condvar,
    next_id: AtomicU64,
    /// Until then, the windows of the last daemon may still be on their way back.
    reconnect_deadline: Instant,
    /// Held from counting the windows until the count is on disk, so that an older count never overwrites a newer.
    noting: Mutex<()>,
}

impl Windows {
    pub(crate) fn new(services: Arc<Services>) -> Self {
        Windows {
            services,
            list: Mutex::default(),
            connected: Condvar::new(),
            next_id: AtomicU64::new(0),
            reconnect_deadline: Instant::now() + RECONNECT_INTERVAL,
            noting: Mutex::default(),
        }
    }

    pub fn count(&self) -> usize {
        self.list.lock().len()
    }

    /// Puts a session before the person.
    pub fn present(&self, session: &Arc<Session>, audience: Audience) {
        if audience == Audience::AnyWindow {
            self.offer(session);
        }
        Sessions::note_offered(session);
        self.services.notifier.notify();
    }

    /// Leaves a session in its own window, or gives it an idle one. With neither, the busy ones are told of it.
    fn offer(&self, session: &Arc<Session>) {
        let expects_windows = Instant::now() < self.reconnect_deadline && self.services.home.had_windows();
        let mut windows = self.list.lock();
        if expects_windows {
            self.connected.wait_while_until(&mut windows, |windows| windows.is_empty(), self.reconnect_deadline);
        }
        if session.window_count() == 0 {
            let idle = windows.iter().filter_map(|window| Some((window.idle_since()?, window)));
            if let Some((_, window)) = idle.max_by_key(|(since, _)| *since) {
                window.show(Some(session), None);
            } else {
                for window in windows.iter() {
                    window.send(ToViewer::Waiting { title: session.title() });
                }
            }
        }
    }

    pub fn tell_all(&self, notice: Notice) {
        self.tell(notice, |_| true);
    }

    pub fn tell(&self, notice: Notice, is_concerned: impl Fn(&Window) -> bool) {
        for window in self.list.lock().iter().filter(|window| is_concerned(window)) {
            window.send_notice(notice.clone());
        }
    }

    pub(crate) fn tell_those_of(&self, session: &Session, notice: Notice) {
        self.tell(notice, |window| window.belongs_to(session));
    }

    /// Gives a session's windows to another session, or makes them idle.
    pub(crate) fn hand_over(&self, from: &Session, to: Option<&Arc<Session>>) {
        for window in self.list.lock().iter().filter(|window| window.belongs_to(from)) {
            window.show(to, None);
        }
    }

    /// `assign` gives the window its session. No other window is given one meanwhile, so two cannot take the same.
    pub(super) fn add(&self, left: &[Arc<Session>], assign: impl FnOnce(&Window)) -> Arc<Window> {
        let window = Arc::new(Window::new(self.next_id.fetch_add(1, SeqCst), left, self.services.notifier.clone()));
        let mut windows = self.list.lock();
        assign(&window);
        windows.push(window.clone());
        drop(windows);
        self.connected.notify_all();
        self.note_in_home();
        window
    }

    pub(super) fn remove(&self, window: &Window) {
        self.list.lock().retain(|other| other.id != window.id);
        window.leave_all_sessions();
        self.note_in_home();
    }

    fn note_in_home(&self) {
        let _noting = self.noting.lock();
        self.services.home.note_windows(self.count() > 0);
    }
}
