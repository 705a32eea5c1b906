//! Brings the person back to their place when the file that they were reading goes and returns: it is renamed, emptied
//! by a save, stashed or filtered out.

use super::{Navigator, jump};
use crate::layout::Section;
use crate::session::{JumpTarget, Place, View};
use docent_protocol::{FileEntry, FileId};

/// Where the person is, in a change.
pub fn current(view: &View) -> Option<(FileId, Place)> {
    let file = view.current_file().filter(|_| !view.stream.is_walk() && view.viewport.is_placed)?;
    let place = Place {
        path: file.path.clone(),
        previous_path: file.previous_path.clone(),
        line: view.nearest_line(),
        cursor_y: view.cursor_y(),
        had_text: has_text(view, file.id) == Some(true),
    };
    Some((file.id, place))
}

/// Follows a change to the files in view, given where the person was before it.
pub fn keep(navigator: &mut Navigator, before: Option<(FileId, Place)>) {
    if let Some((file, place)) = before
        && navigator.session.viewport.lost_place.is_none()
        && !can_show(&navigator.view(), file, &place)
    {
        navigator.session.viewport.lost_place = Some(place);
    }
    let view = navigator.view();
    let Some(place) = view.viewport.lost_place.as_ref().filter(|_| !view.viewport.is_selecting()) else { return };
    let mut files = view.document.files.entries().iter();
    let Some(file) = files.find(|file| is_same_file(file, place) && can_show(&view, file.id, place)) else { return };
    let section = Section::File(file.id);
    let target = place.line.map_or(JumpTarget::Start, JumpTarget::Line);
    let cursor_y = place.cursor_y;
    jump::go(navigator, section, target);
    let (viewport, stream) = navigator.viewport_and_stream();
    if viewport.pending_jump.is_none() {
        viewport.put_cursor_at(&stream, cursor_y.clamp(0, stream.body_height() as isize - 1));
    }
}

fn is_same_file(file: &FileEntry, place: &Place) -> bool {
    let names = [Some(&place.path), place.previous_path.as_ref()];
    names.contains(&Some(&file.path)) || (file.previous_path.is_some() && names.contains(&file.previous_path.as_ref()))
}

fn can_show(view: &View, file: FileId, place: &Place) -> bool {
    let is_emptied = place.had_text && has_text(view, file) == Some(false);
    !is_emptied && view.stream.index_of(Section::File(file)).is_some()
}

/// Unset until its diff has arrived.
fn has_text(view: &View, file: FileId) -> Option<bool> {
    Some(view.document.diffs.get(file)?.texts.new.is_some_and(|text| text.lines > 0))
}
