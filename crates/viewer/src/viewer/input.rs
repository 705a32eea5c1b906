//! Keys and the mouse.

use super::editor::Editing;
use super::{Confirmation, Effect, Page, PageKind, Viewer};
use crate::draw::{Click, item_count};
use crate::review::{Aim, Section};
use docent_protocol::keys::Action;
use docent_protocol::{Deed, Judgement, Source, ToHost, markdown};

/// Positions are cells, and distances are rows and columns.
#[derive(Clone, Copy, Debug)]
pub enum Mouse {
    Press {
        x: usize,
        y: usize,
    },
    /// The second press of a double click, or a later one.
    PressAgain {
        x: usize,
        y: usize,
    },
    Drag {
        x: usize,
        y: usize,
    },
    Release,
    Wheel {
        x: usize,
        down: isize,
        right: isize,
    },
}

impl Viewer {
    /// Takes a key by its name in the table of keys. Returns whether it meant anything.
    pub fn key(&mut self, key: &str) -> bool {
        let keymap = self.keymap();
        match (keymap.action(key), key.parse::<usize>()) {
            (Some(action), _) => self.act(action),
            (None, Ok(number @ 1..)) if keymap.on_summary => self.follow_link(number - 1),
            (None, _) => return false,
        }
        true
    }

    /// Takes a key that is repeating because it is held down.
    pub fn held_key(&mut self, key: &str) -> bool {
        self.keymap().action(key).is_some_and(|action| self.needs_own_press(action)) || self.key(key)
    }

    /// Whether an action gives the person's word on something, so that a held key or a double click must not repeat it.
    fn needs_own_press(&self, action: Action) -> bool {
        match action {
            Action::Approve
            | Action::ApproveFile
            | Action::Delete
            | Action::Quit
            | Action::Cancel
            | Action::Postpone => true,
            Action::Open => self.keymap().on_summary,
            _ => false,
        }
    }

    pub fn is_selecting(&self) -> bool {
        self.review.as_ref().is_some_and(|review| review.is_selecting())
    }

    pub fn mouse(&mut self, mouse: Mouse) {
        match (mouse, self.page.is_some(), &mut self.review) {
            (Mouse::Release, ..) => self.is_dragging = false,
            (Mouse::Press { x, y }, ..) => {
                self.screen.click_at(x, y).cloned().into_iter().for_each(|click| self.click(click))
            }
            (Mouse::PressAgain { x, y }, ..) => match self.screen.click_at(x, y).cloned() {
                Some(Click::Action(action)) if self.needs_own_press(action) || self.keymap().on_summary => {}
                Some(click) => self.click(click),
                None => {}
            },
            (Mouse::Wheel { down, .. }, true, _) => self.move_on_page(down),
            (Mouse::Wheel { x, down, .. }, _, Some(review)) if x < review.tree_width() => review.tree.scroll(down),
            (Mouse::Wheel { down, right, .. }, _, Some(review)) => {
                review.scroll(down);
                review.scroll_sideways(right);
            }
            (Mouse::Drag { x, y }, false, Some(review)) if self.is_dragging => {
                // At either edge, a drag scrolls on.
                let rows = review.head_height() + 1..review.head_height() + review.body_height();
                if let Some(Click::Row(at, _)) =
                    self.screen.click_at(x.max(review.tree_width()), y.min(rows.end - 1).max(rows.start))
                {
                    review.drag_to(*at);
                }
                if !rows.contains(&y) {
                    review.scroll(if y < rows.start { -1 } else { 1 });
                }
            }
            _ => {}
        }
    }

    fn click(&mut self, click: Click) {
        match (click, &mut self.review, &mut self.page) {
            (Click::Action(action), ..) => self.act(action),
            (Click::Link(index), ..) => self.follow_link(index),
            (Click::Item(index), _, Some(page)) => {
                // Where a row has more to show, the first click shows it.
                let was_chosen = std::mem::replace(&mut page.position, index) == index;
                if was_chosen || !matches!(page.kind, PageKind::Checks | PageKind::Places) {
                    self.act(Action::Open);
                }
            }
            (Click::File(file), Some(review), _) => review.go(Section::File(file), Aim::Start),
            (Click::Folder(folder), Some(review), _) => review.tree.toggle(folder),
            (Click::Row(at, side), Some(review), _) => {
                review.point_at(at, side);
                (self.notice, self.is_dragging) = (review.notice.take(), true);
            }
            _ => {}
        }
    }

    fn act(&mut self, action: Action) {
        self.notice = None;
        self.leaves_if_clear = false;
        let confirmation = self.confirmation.take();
        if self.keymap().on_summary && self.act_on_summary(action, confirmation.clone()) {
            return;
        }
        match (action, self.page.as_ref().map(|page| page.kind), &mut self.review) {
            (Action::CopyComments, _, Some(review)) => {
                let comments = review.threads.all().iter().collect::<Vec<_>>();
                self.effects.push(Effect::Copy(markdown::render(&comments)));
                self.notice = Some("Copied all comments as Markdown".into());
            }
            (_, Some(kind), _) => self.act_on_page(kind, action),
            (Action::Help, ..) => self.open_page(PageKind::Help, 0),
            (Action::Sessions, ..) => self.open_page(
                PageKind::Sessions,
                self.sessions.iter().position(|session| !session.finished && session.windows == 0).unwrap_or(0),
            ),
            (_, _, None) => {}
            (Action::List, _, Some(review)) if review.is_walk() => {
                self.page = Some(Page { kind: PageKind::Steps, position: review.step as usize })
            }
            (Action::Search, ..) => self.prompt(Editing::Search),
            (Action::Filter, ..) => self.prompt(Editing::Filter),
            (
                Action::Comment
                | Action::Suggest
                | Action::CommentOnFile
                | Action::CommentOnReview
                | Action::Reply
                | Action::Edit,
                ..,
            ) => self.compose(action),
            (Action::Resolve, ..) => self.resolve(),
            (Action::Delete, ..) => self.delete(confirmation),
            (Action::Copy, ..) => self.copy(),
            (Action::PreReview | Action::CommitMessage | Action::LookUp, ..) => self.ask(action),
            (
                Action::Approve
                | Action::ApproveFile
                | Action::NextUnapproved
                | Action::Round
                | Action::Receipts
                | Action::Omitted
                | Action::NextFlag,
                ..,
            ) => self.act_on_round(action, confirmation),
            (Action::WholeChange, _, Some(review)) if review.is_walk() => self.visit(None),
            (Action::WholeChange, _, Some(review)) if review.view.came_from.is_none() => {}
            (Action::Quit | Action::WholeChange, ..) => self.quit(),
            (Action::Cancel, _, Some(review)) => {
                if !review.cancel() && (review.is_walk() || review.view.came_from.is_some()) {
                    self.quit();
                }
            }
            (_, _, Some(review)) => {
                review.act(action);
                self.notice = review.notice.take();
            }
        }
    }

    fn open_page(&mut self, kind: PageKind, position: usize) {
        self.page = Some(Page { kind, position });
    }

    fn act_on_page(&mut self, kind: PageKind, action: Action) {
        let (page, position) =
            (self.look().rows.saturating_sub(5) as isize, self.page.as_ref().map_or(0, |page| page.position));
        match (action, kind) {
            (Action::Cancel | Action::Quit | Action::Help | Action::List | Action::Sessions, _) => self.page = None,
            (Action::Omitted | Action::Receipts | Action::Round | Action::NextComment, PageKind::Summary) => {
                self.page = None;
                self.act(action);
            }
            (Action::Receipts, PageKind::Checks) => self.page = None,
            (Action::Open | Action::Approve | Action::Resolve, PageKind::Checks) => self.act_on_check(position, action),
            (Action::Left | Action::Right | Action::LookUp, PageKind::Places) => {
                self.look_up(if action == Action::Left { -1 } else { 1 })
            }
            (Action::Open, _) => {
                self.page = None;
                match (kind, &mut self.review) {
                    (PageKind::Steps, Some(review)) => {
                        review.go(Section::Step { index: position as u32, diff: review.diff_view }, Aim::Start)
                    }
                    (PageKind::Sessions, _) => self.switch_to(position),
                    (PageKind::Places, Some(review)) => {
                        let place = self.assist.places.iter().flatten().nth(position);
                        let file = place
                            .and_then(|place| review.files.iter().find(|file| file.path == place.path))
                            .filter(|_| !review.is_walk());
                        match file.map(|file| file.id).zip(place) {
                            Some((file, place)) => {
                                review.go_to_spot((file, Some((docent_protocol::Side::New, place.line))))
                            }
                            None => {
                                (self.page, self.notice) =
                                    (Some(Page { kind, position }), Some("That file is not in this change".into()))
                            }
                        }
                    }
                    _ => {}
                }
            }
            (Action::Down | Action::LineDown | Action::Next, _) => self.move_on_page(1),
            (Action::Up | Action::LineUp | Action::Previous, _) => self.move_on_page(-1),
            (Action::PageDown, _) => self.move_on_page(page),
            (Action::PageUp, _) => self.move_on_page(-page),
            (Action::Top, _) => self.move_on_page(isize::MIN),
            (Action::Bottom, _) => self.move_on_page(isize::MAX),
            _ => {}
        }
    }

    fn move_on_page(&mut self, rows: isize) {
        let last = self
            .page
            .as_ref()
            .and_then(|page| item_count(self, page.kind).checked_sub(1))
            .unwrap_or(self.screen.overflow);
        self.page.iter_mut().for_each(|page| page.position = page.position.saturating_add_signed(rows).min(last));
    }

    fn switch_to(&mut self, position: usize) {
        let Some(session) = self.sessions.get(position).map(|session| session.id.clone()) else { return };
        let view = self.review.as_ref().map(|review| &review.view);
        let own = view.map(|view| view.came_from.as_ref().map_or(&view.id, |step| &step.walk));
        self.left_sessions.extend(own.filter(|own| **own != session).cloned());
        self.effects.push(Effect::Send(ToHost::Switch { session }));
    }

    fn resolve(&mut self) {
        let Some(review) = &self.review else { return };
        let Some(comment) = review.comment_in_reach(|_| true) else {
            return self.notice = Some("Move to a comment to resolve it".into());
        };
        let deed = match comment.verdict {
            Some(Judgement::Pending) => Deed::Judge { comment: comment.id.clone(), verdict: Judgement::Dismissed },
            _ => Deed::Resolve {
                comment: comment.parent.clone().unwrap_or(comment.id.clone()),
                resolved: !comment.resolved,
            },
        };
        self.perform(None, review.view.id.clone(), deed);
    }

    fn delete(&mut self, confirmation: Option<Confirmation>) {
        let Some(review) = &self.review else { return };
        match review
            .comment_in_reach(|comment| comment.source == Source::User)
            .filter(|comment| comment.source == Source::User)
        {
            None => self.notice = Some("Move to a comment of yours to delete it".into()),
            Some(comment) if confirmation == Some(Confirmation::Delete(comment.id.clone())) => {
                self.perform(None, review.view.id.clone(), Deed::Delete { comment: comment.id.clone() })
            }
            Some(comment) => {
                let start: String = comment.body.text.chars().take_while(|c| *c != '\n').take(24).collect();
                self.notice = Some(format!("Press {} again to delete “{start}”", self.keymap().key(Action::Delete)));
                self.confirmation = Some(Confirmation::Delete(comment.id.clone()));
            }
        }
    }

    fn copy(&mut self) {
        let Some(review) = &mut self.review else { return };
        let comment =
            review.comment_at_cursor().filter(|_| !review.is_selecting()).map(|comment| (comment.body.prose(), true));
        let copied = comment
            .or_else(|| review.span().map(|span| review.quote(span)))
            .or_else(|| review.current_file().map(|file| (file.path.clone(), true)));
        self.notice = copied.as_ref().map(|(_, is_whole)| {
            if *is_whole { "Copied" } else { "Not copied: the selection is still loading, or is over 20,000 lines" }
                .into()
        });
        if let Some((text, true)) = copied {
            review.end_selection();
            self.effects.push(Effect::Copy(text));
        }
    }
}
