//! Traffic, faults and failed calls over time. A drag on it narrows the tables to a range of time.

use std::ops::RangeInclusive;

use egui::{
    Align2, CursorIcon, Painter, Pos2, Rect, Response, Role, Sense, Stroke, StrokeKind, Ui, Vec2,
    WidgetInfo, pos2, vec2,
};

use crate::analysis::query::traffic::{Bucket, Traffic};
use crate::base::text;
use crate::gui::model::captures::Captures;
use crate::gui::widgets::palette;
use crate::gui::widgets::theme::{MONO, Palette, TINY};

const HEIGHT: f32 = 38.0;
/// The room between the strip's border and its bars.
const PADDING: Vec2 = vec2(6.0, 3.0);
/// The width of a bar with the gap after it.
const BAR_PITCH: f32 = 4.0;
const BAR_WIDTH: f32 = 3.0;
const SHORTEST_BAR: f32 = 2.0;
/// The room above the tallest bar, for the signs of faults.
const SIGN_HEIGHT: f32 = 12.0;
/// How far below the border signs and the pointer's time begin.
const TEXT_MARGIN: f32 = 2.0;

/// Draws the strip. A drag on it sets `range`, and a click clears it.
pub fn show(ui: &mut Ui, captures: &Captures, range: &mut Option<RangeInclusive<u64>>) {
    let size = vec2(ui.available_width(), HEIGHT);
    let (rect, response) = ui.allocate_exact_size(size, Sense::CLICK | Sense::DRAG);
    let response = response
        .on_hover_cursor(CursorIcon::Crosshair)
        .on_hover_text("Drag to narrow the view, click to widen it again");
    response.widget_info(|| {
        let failed = text::counted(captures.failed_calls(), "failed call");
        WidgetInfo::labeled(
            Role::Figure,
            true,
            format!("Traffic over time, with {failed}"),
        )
    });
    let strip = Strip {
        painter: ui.painter_at(rect),
        palette: palette(ui),
        rect,
        inner: rect.shrink2(PADDING),
        // One past the last event, so that it is never 0 and that event falls inside.
        end: captures.end().saturating_add(1),
    };

    if let Some(dragged) = strip.dragged_range(&response) {
        *range = Some(dragged);
    } else if response.clicked() {
        *range = None;
    }

    strip.paint_background();
    strip.paint_traffic(&strip.count_traffic(captures));
    if let Some(range) = range {
        strip.paint_range(range);
    }
    if let Some(pointer) = response.hover_pos() {
        strip.paint_pointer(pointer);
    }
}

/// The strip during one frame.
struct Strip {
    painter: Painter,
    palette: &'static Palette,
    rect: Rect,
    /// Where the bars go.
    inner: Rect,
    /// The time at the right edge of `inner`.
    end: u64,
}

impl Strip {
    fn time_at(&self, x: f32) -> u64 {
        let fraction = ((x - self.inner.left()) / self.inner.width()).clamp(0.0, 1.0);
        (f64::from(fraction) * self.end as f64).ceil() as u64
    }

    fn x_at(&self, time: u64) -> f32 {
        let fraction = time as f64 / self.end as f64;
        self.inner.left() + self.inner.width() * fraction as f32
    }

    /// The time between the start of a drag and the pointer, while there is a drag.
    fn dragged_range(&self, response: &Response) -> Option<RangeInclusive<u64>> {
        if !response.dragged() {
            return None;
        }
        let from = response.ctx.input(|input| input.pointer.press_origin())?.x;
        let to = response.interact_pointer_pos()?.x;
        Some(self.time_at(from.min(to))..=self.time_at(from.max(to)))
    }

    /// A bucket for each bar that there is room for.
    fn count_traffic(&self, captures: &Captures) -> Traffic {
        let bars = (self.inner.width() / BAR_PITCH).max(1.0) as usize;
        let mut traffic = Traffic::new(self.end, bars);
        for capture in captures.iter() {
            traffic.add(
                capture.session,
                capture.report,
                &capture.state.failed,
                capture.offset,
            );
        }
        traffic
    }

    fn paint_background(&self) {
        let fill = self.palette.background;
        self.painter.rect(
            self.rect,
            4.0,
            fill,
            self.palette.outline(),
            StrokeKind::Inside,
        );
    }

    /// Paints the bars, and a sign above the first of each run that has the same fault.
    fn paint_traffic(&self, traffic: &Traffic) {
        let peak = traffic.peak();
        let mut previous_fault = None;
        for bucket in &traffic.buckets {
            let starts_run = bucket.fault != previous_fault;
            previous_fault = bucket.fault;
            if bucket.events == 0 {
                continue;
            }
            let bar = self.bar(bucket, peak);
            if bucket.fault.is_none() {
                self.painter.rect_filled(bar, 1.0, self.palette.traffic());
                self.paint_failures(bucket, bar);
                continue;
            }
            let badge = self.palette.badge(bucket.fault);
            self.painter.rect_filled(bar, 1.0, badge.colour);
            if starts_run {
                let above = pos2(bar.center().x, self.rect.top() + TEXT_MARGIN);
                self.painter
                    .text(above, Align2::CENTER_TOP, badge.sign, TINY, badge.colour);
            }
        }
    }

    /// A dot above the bar, and its foot in the same colour: the share of failures, but never too
    /// little to see.
    fn paint_failures(&self, bucket: &Bucket, bar: Rect) {
        if bucket.failed_calls == 0 {
            return;
        }
        let share = (2.0 * bucket.failed_calls as f32 / bucket.events as f32).min(1.0);
        let foot = bar.with_min_y(bar.bottom() - (bar.height() * share).max(2.0 * SHORTEST_BAR));
        self.painter.rect_filled(foot, 1.0, self.palette.error);
        let above = pos2(bar.center().x, self.rect.top() + SIGN_HEIGHT * 0.7);
        self.painter
            .circle_filled(above, BAR_WIDTH * 0.8, self.palette.error);
    }

    /// Heights go by the square root, so that a burst does not flatten all else.
    fn bar(&self, bucket: &Bucket, peak: usize) -> Rect {
        let tallest = self.inner.height() - SIGN_HEIGHT;
        let height = tallest * (bucket.events as f32 / peak as f32).sqrt();
        let left = self.x_at(bucket.time.start);
        let bottom = self.inner.bottom();
        Rect::from_min_max(
            pos2(left, bottom - height.max(SHORTEST_BAR)),
            pos2(left + BAR_WIDTH, bottom),
        )
    }

    fn paint_range(&self, range: &RangeInclusive<u64>) {
        let x_range = self.x_at(*range.start())..=self.x_at(*range.end());
        let area = Rect::from_x_y_ranges(x_range, self.rect.y_range());
        let border = Stroke::new(1.0, self.palette.client);
        self.painter.rect(
            area,
            0.0,
            self.palette.chosen_range(),
            border,
            StrokeKind::Inside,
        );
    }

    /// A line at the pointer, with its time on the side that has more room.
    fn paint_pointer(&self, pointer: Pos2) {
        let line = Stroke::new(1.0, self.palette.faint);
        self.painter.vline(pointer.x, self.rect.y_range(), line);

        let anchor = if pointer.x < self.rect.center().x {
            Align2::LEFT_TOP
        } else {
            Align2::RIGHT_TOP
        };
        let time = format!(" {} ", text::duration(self.time_at(pointer.x)));
        let position = pos2(pointer.x, self.rect.top() + TEXT_MARGIN);
        self.painter
            .text(position, anchor, time, MONO, self.palette.text);
    }
}
