//! Carries what other threads hear to the shell, which sleeps in its terminal's `poll`.

use docent_error::LogError;
use std::sync::mpsc::Sender;
use termina::PlatformWaker;

pub enum Message {
    /// With the way to send over that connection.
    Connected(Sender<String>),
    Frame(String),
    Disconnected,
    /// SIGINT, which closes the window as Ctrl-C does.
    Interrupted,
    /// Any other signal that ends the process.
    Signal(i32),
}

#[derive(Clone)]
pub struct Inbox {
    pub sender: Sender<Message>,
    pub waker: PlatformWaker,
}

impl Inbox {
    /// Returns false once the shell has ended.
    pub fn post(&self, message: Message) -> bool {
        let is_taken = self.sender.send(message).is_ok();
        if is_taken {
            // This fails only if many wake-ups are already waiting.
            self.waker.wake().or_debug("waking the terminal");
        }
        is_taken
    }
}
