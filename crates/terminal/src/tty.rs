//! Takes the terminal over, and gives it back as it was.

use docent_error::LogError;
use docent_viewer::ColourDepth;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use termina::{EventReader, PlatformTerminal, Terminal};

/// In order: the alternate screen, no cursor, clicks, drags, mouse positions of any size, bracketed paste, focus
/// reports, and keys such as Shift+Enter told apart. A terminal ignores those that it does not know.
const TAKE: &str = "\x1b[?1049h\x1b[?25l\x1b[?1000h\x1b[?1002h\x1b[?1006h\x1b[?2004h\x1b[?1004h\x1b[>1u";
/// Ends any frame that was being drawn, and then undoes each of those.
const GIVE_BACK: &str =
    "\x1b[?2026l\x1b[m\x1b[<u\x1b[?1004l\x1b[?2004l\x1b[?1006l\x1b[?1002l\x1b[?1000l\x1b[?25h\x1b[?1049l";
/// The answer is an event like any other, so nothing waits for it.
const ASK_FOR_BACKGROUND: &str = "\x1b]11;?\x1b\\";
/// These show 24-bit colour, and `TERM` is all that says so over SSH.
const TRUE_COLOUR_TERMS: [&str; 6] = ["kitty", "ghostty", "alacritty", "wezterm", "foot", "-direct"];

/// It gives the terminal back when it is dropped, and before the message of a panic.
pub struct Tty {
    terminal: PlatformTerminal,
    is_taken: Arc<AtomicBool>,
}

impl Tty {
    /// Finds the terminal even if stdin and stdout are something else.
    pub fn open() -> io::Result<Self> {
        let mut terminal = PlatformTerminal::new()?;
        let is_taken = Arc::new(AtomicBool::new(false));
        let is_still_taken = is_taken.clone();
        terminal.set_panic_hook(move |output| {
            if is_still_taken.swap(false, SeqCst) {
                output.write_all(GIVE_BACK.as_bytes()).or_debug("giving the terminal back");
            }
        });
        Ok(Tty { terminal, is_taken })
    }

    pub fn take(&mut self) -> io::Result<()> {
        self.terminal.enter_raw_mode()?;
        self.is_taken.store(true, SeqCst);
        self.write(&format!("{TAKE}{ASK_FOR_BACKGROUND}"))
    }

    /// False after a panic on any thread, too.
    pub fn is_taken(&self) -> bool {
        self.is_taken.load(SeqCst)
    }

    /// After a hang-up there is nothing to give back, so a failure is no error.
    pub fn give_back(&mut self) {
        if self.is_taken.swap(false, SeqCst) {
            self.write(GIVE_BACK).or_debug("giving the terminal back");
            self.terminal.enter_cooked_mode().or_debug("restoring the terminal's modes");
        }
    }

    pub fn write(&mut self, codes: &str) -> io::Result<()> {
        self.terminal.write_all(codes.as_bytes())?;
        self.terminal.flush()
    }

    /// Columns and rows. A serial line or a new container may not know, and is then taken to be a VT100.
    pub fn size(&self) -> (usize, usize) {
        let size = self.terminal.get_dimensions().or_debug("asking for the terminal's size");
        size.map_or((80, 24), |size| (size.cols.into(), size.rows.into()))
    }

    pub fn events(&self) -> EventReader {
        self.terminal.event_reader()
    }
}

impl Drop for Tty {
    fn drop(&mut self) {
        self.give_back();
    }
}

pub fn colour_depth() -> ColourDepth {
    let variable = |name| std::env::var(name).unwrap_or_default();
    let term = variable("TERM");
    if !variable("NO_COLOR").is_empty() {
        ColourDepth::Monochrome
    } else if matches!(variable("COLORTERM").as_str(), "truecolor" | "24bit")
        || TRUE_COLOUR_TERMS.iter().any(|name| term.contains(name))
    {
        ColourDepth::TrueColour
    } else {
        ColourDepth::Indexed
    }
}
