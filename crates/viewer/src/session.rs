//! One session as a window shows it.
//!
//! Each part owns its own state. The [`Document`] is what the host sent, the [`Outline`] is which of that the person
//! has chosen to show, and the [`Viewport`] is where they are in it. A [`Stream`] reads the first two as one long run
//! of rows, and a [`View`] adds the third.

mod exposure;
mod filter;
mod outline;
mod prefetch;
mod search;
mod stream;
mod tree;
mod view;
mod viewport;

pub use exposure::{Exposure, Seen};
pub use outline::Outline;
pub use prefetch::viewport_request;
pub use search::{Search, line_order};
pub use stream::{Direction, Position, ScreenRow, Stream};
pub use tree::{FileTree, TreeNode};
pub use view::{Quote, View};
pub use viewport::{Jump, JumpTarget, Place, Viewport, line_after_edits};

use crate::document::Document;
use crate::options::ViewOptions;
use docent_protocol::SessionView;
use stream::StreamCaches;

pub struct OpenSession {
    pub document: Document,
    pub outline: Outline,
    pub viewport: Viewport,
    pub search: Option<Search>,
    pub tree: FileTree,
    /// That of the host's last `Goto`, which each report of the focus repeats.
    pub epoch: u64,
    caches: StreamCaches,
}

impl OpenSession {
    pub fn new(view: SessionView) -> Self {
        OpenSession {
            document: Document::new(view),
            outline: Outline::default(),
            viewport: Viewport::default(),
            search: None,
            tree: FileTree::default(),
            epoch: 0,
            caches: StreamCaches::default(),
        }
    }

    pub fn view(&self, options: ViewOptions) -> View<'_> {
        View {
            document: &self.document,
            stream: Stream::new(&self.document, &self.outline, options, &self.caches),
            viewport: &self.viewport,
            search: self.search.as_ref(),
            tree: &self.tree,
        }
    }

    /// The viewport to change, and the rows that it moves over.
    pub fn viewport_and_stream(&mut self, options: ViewOptions) -> (&mut Viewport, Stream<'_>) {
        (&mut self.viewport, Stream::new(&self.document, &self.outline, options, &self.caches))
    }

    /// Scrolls the file tree to the cursor's file, if the cursor has moved to another.
    pub fn reveal_file_in_tree(&mut self, options: ViewOptions) {
        let view = self.view(options);
        if view.stream.geometry.tree_width > 0 {
            let file = view.current_file().map(|file| file.id);
            let height = view.stream.body_height();
            let nodes = self.tree.nodes(&self.document.files, &self.outline.filter);
            self.tree.follow(&nodes, file, height);
        }
    }
}
