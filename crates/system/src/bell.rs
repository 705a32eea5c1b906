//! Tells windows and waiting callers that something changed. Each then looks for itself at what it
//! cares about, so nothing queues up behind one that is slow.

use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct Bell(watch::Sender<()>);

impl Bell {
    pub fn ring(&self) {
        self.0.send_replace(());
    }

    pub fn listen(&self) -> watch::Receiver<()> {
        self.0.subscribe()
    }
}
