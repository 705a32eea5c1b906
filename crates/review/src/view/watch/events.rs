//! What the system's watcher has reported, and nobody has yet looked at.

use super::targets::Targets;
use crate::change::Touched;
use notify::event::ModifyKind;
use notify::{Event, EventKind};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Events {
    pub touched: Touched,
    /// Below these there may be folders that are not watched yet.
    pub new_folders: Vec<PathBuf>,
    /// The index or a rule has been written, so other paths may now be ignored.
    pub has_new_ignore_rules: bool,
}

impl Events {
    /// What one event means for a view, unless it means nothing. `None` stands for an error of the watcher.
    pub fn of(event: Option<Event>, targets: &Targets, hides_untracked: bool) -> Option<Self> {
        let mut events = Events::default();
        // What has been lost is found by looking at everything again.
        if event.as_ref().is_none_or(Event::need_rescan) {
            events.new_folders.push(targets.root());
            events.touched.insert(targets.root());
        }
        let Some(event) = event else { return Some(events) };
        let may_add_a_folder = matches!(event.kind, EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(_)));
        for path in event.paths.into_iter().filter(|path| targets.concerns(path)) {
            // Where untracked files are hidden, only the folders of tracked files are watched, and the index names those.
            if path.ends_with("info/exclude") || (hides_untracked && path.ends_with("index")) {
                events.new_folders.push(targets.root());
            } else if path.ends_with(".gitignore") {
                events.new_folders.extend(path.parent().map(Path::to_owned));
            } else if may_add_a_folder && path.is_dir() {
                events.new_folders.push(path.clone());
            }
            events.has_new_ignore_rules |= path.ends_with(".gitignore") || targets.is_in_a_git_folder(&path);
            events.touched.insert(path);
        }
        if events.touched.is_empty() { None } else { Some(events) }
    }

    pub fn add(&mut self, later: Events) {
        self.touched.extend(later.touched);
        self.new_folders.extend(later.new_folders);
        self.has_new_ignore_rules |= later.has_new_ignore_rules;
    }
}
