//! The state of the link to the host, and what has been said over it.

use docent_protocol::{Build, Focus, RequestId, SessionId, ViewportRequest};

pub struct Connection {
    status: Status,
    /// Unset until the first connection.
    pub daemon: Option<Build>,
    /// The hash of the viewer that the first daemon had.
    page_hash: Option<String>,
    /// The session in the URL, until the host has said what to show.
    pub wanted_session: Option<SessionId>,
    pub last_request: RequestId,
    has_heard_what_to_show: bool,
    sent_request: Option<ViewportRequest>,
    sent_focus: Option<Focus>,
}

#[derive(PartialEq)]
enum Status {
    Connecting,
    Up,
    Down,
}

impl Connection {
    pub(super) fn new(wanted_session: Option<SessionId>) -> Self {
        Connection {
            status: Status::Connecting,
            daemon: None,
            page_hash: None,
            wanted_session,
            last_request: RequestId::default(),
            has_heard_what_to_show: false,
            sent_request: None,
            sent_focus: None,
        }
    }

    pub fn is_up(&self) -> bool {
        self.status == Status::Up
    }

    /// Before the first try has ended, it is neither up nor down.
    pub fn is_down(&self) -> bool {
        self.status == Status::Down
    }

    pub fn is_starting(&self) -> bool {
        !self.has_heard_what_to_show && !self.is_down()
    }

    pub fn came_up(&mut self) {
        self.status = Status::Up;
        self.forget_sent();
    }

    pub fn went_down(&mut self) {
        self.status = Status::Down;
    }

    /// Takes the daemon's greeting, and returns whether its viewer is another than this page was loaded with.
    pub fn welcome(&mut self, build: Build, page_hash: String) -> bool {
        self.daemon = Some(build);
        *self.page_hash.get_or_insert_with(|| page_hash.clone()) != page_hash
    }

    pub fn heard_what_to_show(&mut self) {
        self.wanted_session = None;
        self.stop_waiting();
    }

    /// Lets the window be drawn with whatever it has.
    pub fn stop_waiting(&mut self) {
        self.has_heard_what_to_show = true;
    }

    /// Has the viewport request and the focus sent again, even if they stay the same.
    pub fn forget_sent(&mut self) {
        self.sent_request = None;
        self.sent_focus = None;
    }

    /// Returns the viewport request if the host does not have it yet.
    pub fn unsent_request(&mut self, request: ViewportRequest) -> Option<ViewportRequest> {
        remember_if_new(&mut self.sent_request, request)
    }

    /// Returns the focus if the host does not have it yet.
    pub fn unsent_focus(&mut self, focus: Focus) -> Option<Focus> {
        remember_if_new(&mut self.sent_focus, focus)
    }
}

fn remember_if_new<T: Clone + PartialEq>(sent: &mut Option<T>, value: T) -> Option<T> {
    if sent.as_ref() == Some(&value) {
        return None;
    }
    *sent = Some(value.clone());
    Some(value)
}
