//! The pages that cover the whole screen.

pub struct Page {
    pub kind: PageKind,
    /// The chosen row of a list, or the first row in view of any other page.
    pub position: usize,
}

#[derive(Clone, PartialEq)]
pub enum PageKind {
    Help,
    Summary,
    Steps,
    Sessions,
    /// Receipts, edits that nobody asked for, runs and flags.
    Checks,
    /// Where a name is defined and used.
    Places,
    /// Some text, such as what the model's work came to.
    Report(String),
}
