//! Tells windows and waiting callers that something has changed. Each then looks for itself at what
//! it cares about, so nothing queues up behind one that is slow.

use tokio::sync::watch;

#[derive(Clone, Default)]
pub struct ChangeNotifier(watch::Sender<()>);

impl ChangeNotifier {
    pub fn notify(&self) {
        self.0.send_replace(());
    }

    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.0.subscribe()
    }
}
