//! A list of any length, of which only the visible rows are drawn. Its position is a row number in an `f64`, which
//! stays exact where a scroll area's pixels in an `f32` do not.

use egui::{Key, Modifiers, Rect, Sense, Ui, UiBuilder, WidgetInfo, pos2, vec2};

use super::theme::{ROW, palette};

pub const BAR: f32 = 10.0;

#[derive(Default)]
pub struct List {
    top: f64,
    visible: f64,
    wanted: Option<usize>,
    /// It stays at the end as rows are added.
    pub follows: bool,
}

impl List {
    pub fn scroll_to(&mut self, row: usize) {
        (self.wanted, self.follows) = (Some(row), false);
    }

    /// The row that the arrow, page, Home and End keys lead to from `current`.
    pub fn row_by_keys(&mut self, ui: &Ui, current: Option<usize>, count: usize) -> Option<usize> {
        let (page, all) = (self.visible.max(2.0) as isize - 1, count as isize);
        let keys = [
            (Key::ArrowUp, -1),
            (Key::ArrowDown, 1),
            (Key::PageUp, -page),
            (Key::PageDown, page),
            (Key::Home, -all),
            (Key::End, all),
        ];
        let presses = keys.map(|(key, rows)| {
            ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)) as isize * rows
        });
        let distance =
            Some(presses.iter().sum::<isize>()).filter(|&distance| distance != 0 && count > 0)?;
        let from = current.map_or(self.top.ceil() as isize - distance.signum().max(0), |row| {
            row as isize
        });
        let row = (from + distance).clamp(0, all - 1) as usize;
        self.scroll_to(row);
        Some(row)
    }

    pub fn show(
        &mut self,
        ui: &mut Ui,
        name: &str,
        count: usize,
        mut draw: impl FnMut(&Ui, usize, Rect),
    ) {
        let (area, _) = ui.allocate_exact_size(ui.available_size(), Sense::hover());
        self.visible = f64::from(area.height() / ROW);
        let last_top = (count as f64 - self.visible).max(0.0);
        let before = self.top;
        if ui.rect_contains_pointer(area) {
            self.top -= f64::from(ui.input(|input| input.smooth_scroll_delta.y) / ROW);
        }
        let mut ui = ui.new_child(UiBuilder::new().id_salt(name).max_rect(area));
        ui.shrink_clip_rect(area);
        if last_top > 0.0 {
            self.scroll_bar(&ui, area.with_min_x(area.right() - BAR), count, last_top);
        }
        self.follows &= self.top >= before.min(last_top);
        match self.wanted.take().map(|row| row as f64) {
            Some(row) if row < self.top - 1.0 || row > self.top + self.visible + 1.0 => {
                self.top = (row - self.visible / 2.0).floor()
            }
            Some(row) => self.top = self.top.max(row + 1.0 - self.visible).min(row),
            None if self.follows => self.top = last_top,
            None => {}
        }
        self.top = self.top.clamp(0.0, last_top);
        for row in self.top as usize..count.min((self.top + self.visible).ceil() as usize) {
            let y = area.top() + ((row as f64 - self.top) as f32 * ROW).round();
            draw(
                &ui,
                row,
                Rect::from_min_size(pos2(area.left(), y), vec2(area.width() - BAR, ROW)),
            );
        }
    }

    fn scroll_bar(&mut self, ui: &Ui, track: Rect, count: usize, last_top: f64) {
        let response = ui.interact(track, ui.scope_id().with("bar"), Sense::CLICK | Sense::DRAG);
        response.widget_info(|| WidgetInfo::labeled(egui::Role::ScrollBar, true, "Scroll"));
        let length = (track.height() * (self.visible / count as f64) as f32)
            .max(24.0)
            .min(track.height());
        let travel = (track.height() - length).max(1.0);
        if let Some(pointer) = response.interact_pointer_pos() {
            self.top =
                f64::from(((pointer.y - track.top() - length / 2.0) / travel).clamp(0.0, 1.0))
                    * last_top;
        }
        let top = track.top() + travel * (self.top / last_top).clamp(0.0, 1.0) as f32;
        let thumb = Rect::from_min_size(pos2(track.left() + 2.0, top), vec2(BAR - 4.0, length));
        ui.painter().rect_filled(
            thumb,
            3.0,
            if response.hovered() || response.dragged() {
                palette(ui).faint
            } else {
                palette(ui).line
            },
        );
    }
}
