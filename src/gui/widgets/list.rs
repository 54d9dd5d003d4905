//! A list of any length, of which only the visible rows are drawn.

use egui::{Key, Modifiers, Rect, Role, Sense, Ui, UiBuilder, WidgetInfo, pos2, vec2};

use super::theme::{ROW_HEIGHT, palette};

/// The room at a list's right edge, which is kept whether or not it scrolls.
pub const SCROLL_BAR_WIDTH: f32 = 10.0;
const SHORTEST_THUMB: f32 = 24.0;
/// The room on each side of the scroll bar's thumb.
const THUMB_MARGIN: f32 = 2.0;

/// How far a list is scrolled. The rows themselves are the caller's.
#[derive(Default)]
pub struct List {
    /// The row at the top edge. A row's number in an `f64` stays exact, where a scroll area's
    /// pixels in an `f32` do not.
    top: f64,
    /// How many rows fit.
    visible: f64,
    /// A row to bring into sight in the next frame.
    wanted: Option<usize>,
    /// Whether it stays at the end as rows are added.
    pub follows: bool,
}

impl List {
    /// Brings a row into sight, and stops following.
    pub fn scroll_to(&mut self, row: usize) {
        self.wanted = Some(row);
        self.follows = false;
    }

    /// The first row that is in sight.
    pub fn top_row(&self) -> usize {
        self.top as usize
    }

    /// Makes a row the first that is in sight, and stops following.
    pub fn set_top_row(&mut self, row: usize) {
        self.top = row as f64;
        self.follows = false;
    }

    /// If an arrow, page, Home or End key was pressed, scrolls to the row that it leads to from
    /// `current`, and returns that row.
    pub fn row_by_keys(&mut self, ui: &Ui, current: Option<usize>, count: usize) -> Option<usize> {
        let distance = self.distance_by_keys(ui, count);
        if distance == 0 || count == 0 {
            return None;
        }
        let first_visible = self.top.ceil() as isize;
        let from = match current {
            Some(row) => row as isize,
            // So that the first press of the down arrow lands on the first visible row.
            None if distance > 0 => first_visible - 1,
            None => first_visible,
        };
        let row = (from + distance).clamp(0, count as isize - 1) as usize;
        self.scroll_to(row);
        Some(row)
    }

    /// Consumes this frame's keys, and returns how many rows down they lead.
    fn distance_by_keys(&self, ui: &Ui, count: usize) -> isize {
        // A page is one row less than fits, and at least one.
        let page = self.visible.max(2.0) as isize - 1;
        let all = count as isize;
        let rows_by_key = [
            (Key::ArrowUp, -1),
            (Key::ArrowDown, 1),
            (Key::PageUp, -page),
            (Key::PageDown, page),
            (Key::Home, -all),
            (Key::End, all),
        ];
        let mut distance = 0;
        for (key, rows) in rows_by_key {
            let presses = ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key));
            distance += presses as isize * rows;
        }
        distance
    }

    /// Fills the rest of `ui` with `count` rows. `draw` is given the number and the area of each
    /// one that is in sight.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        name: &str,
        count: usize,
        mut draw: impl FnMut(&Ui, usize, Rect),
    ) {
        let (area, _) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
        self.visible = f64::from(area.height() / ROW_HEIGHT);
        // The value of `top` when the list is scrolled to its end.
        let last_top = (count as f64 - self.visible).max(0.0);
        let top_before = self.top.min(last_top);

        if ui.rect_contains_pointer(area) {
            self.top -= f64::from(ui.input(|input| input.smooth_scroll_delta.y) / ROW_HEIGHT);
        }
        let mut ui = ui.new_child(UiBuilder::new().id_salt(name).max_rect(area));
        ui.shrink_clip_rect(area);
        if last_top > 0.0 {
            let track = area.with_min_x(area.right() - SCROLL_BAR_WIDTH);
            self.scroll_bar(&ui, track, count, last_top);
        }
        let has_scrolled_up = self.top < top_before;
        if has_scrolled_up {
            self.follows = false;
        }
        self.settle(last_top);

        let end = count.min((self.top + self.visible).ceil() as usize);
        let row_size = vec2(area.width() - SCROLL_BAR_WIDTH, ROW_HEIGHT);
        for row in self.top as usize..end {
            let y = area.top() + ((row as f64 - self.top) as f32 * ROW_HEIGHT).round();
            draw(
                &ui,
                row,
                Rect::from_min_size(pos2(area.left(), y), row_size),
            );
        }
    }

    /// Goes to the wanted row, or to the end while following, and stays within the list.
    fn settle(&mut self, last_top: f64) {
        if let Some(row) = self.wanted.take() {
            self.top = self.top_that_shows(row as f64);
        } else if self.follows {
            self.top = last_top;
        }
        self.top = self.top.clamp(0.0, last_top);
    }

    /// A row that is far away goes to the middle. For one that is near, the list moves as little
    /// as it can.
    fn top_that_shows(&self, row: f64) -> f64 {
        let is_far = row < self.top - 1.0 || row > self.top + self.visible + 1.0;
        if is_far {
            return (row - self.visible / 2.0).floor();
        }
        // Far enough down to show the row's bottom, but not past its top.
        self.top.max(row + 1.0 - self.visible).min(row)
    }

    /// Paints the thumb, and scrolls to where it is dragged.
    fn scroll_bar(&mut self, ui: &Ui, track: Rect, count: usize, last_top: f64) {
        let response = ui.interact(track, ui.scope_id().with("bar"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(Role::ScrollBar, true, "Scroll"));
        let visible_part = (self.visible / count as f64) as f32;
        let length = (track.height() * visible_part)
            .max(SHORTEST_THUMB)
            .min(track.height());
        // How far the thumb can move.
        let travel = (track.height() - length).max(1.0);

        if let Some(pointer) = response.interact_pointer_pos() {
            let fraction = (pointer.y - track.top() - length / 2.0) / travel;
            self.top = f64::from(fraction.clamp(0.0, 1.0)) * last_top;
        }

        let fraction = (self.top / last_top).clamp(0.0, 1.0) as f32;
        let thumb = Rect::from_min_size(
            pos2(track.left() + THUMB_MARGIN, track.top() + travel * fraction),
            vec2(SCROLL_BAR_WIDTH - 2.0 * THUMB_MARGIN, length),
        );
        let colour = if response.hovered() || response.dragged() {
            palette(ui).text
        } else {
            palette(ui).edge
        };
        ui.painter().rect_filled(thumb, 3.0, colour);
    }
}
