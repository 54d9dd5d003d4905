//! Traffic and faults over time. A drag on it narrows the view.

use std::ops::RangeInclusive;

use egui::{Align2, Rect, Sense, Stroke, Ui, WidgetInfo, pos2, vec2};

use super::scene::Scene;
use super::theme::{MONO, palette};
use crate::analysis::rules::Severity;
use crate::base::text;

const HEIGHT: f32 = 38.0;
const BAR: f32 = 4.0;

pub fn show(ui: &mut Ui, scene: &Scene, range: &mut Option<RangeInclusive<u64>>) {
    let (rect, response) = ui.allocate_exact_size(
        vec2(ui.available_width(), HEIGHT),
        Sense::CLICK | Sense::DRAG,
    );
    let response = response
        .on_hover_cursor(egui::CursorIcon::Crosshair)
        .on_hover_text("Drag to narrow the view, click to widen it again");
    response.widget_info(|| WidgetInfo::labeled(egui::Role::Figure, true, "Traffic over time"));
    let (palette, painter, inner) = (
        palette(ui),
        ui.painter_at(rect),
        rect.shrink2(vec2(6.0, 3.0)),
    );
    let (end, buckets) = (
        scene.end().saturating_add(1),
        (inner.width() / BAR).max(1.0) as usize,
    );
    let time_at = |x: f32| {
        (f64::from(((x - inner.left()) / inner.width()).clamp(0.0, 1.0)) * end as f64).ceil() as u64
    };
    let x_at = |time: u64| inner.left() + inner.width() * (time as f64 / end as f64) as f32;
    painter.rect(
        rect,
        4.0,
        palette.background,
        Stroke::new(1.0, palette.line),
        egui::StrokeKind::Inside,
    );

    // Events are in order of time, so each bar takes a few binary searches however many there are.
    let edges: Vec<u64> = (0..=buckets)
        .map(|bucket| (end as u128 * bucket as u128 / buckets as u128) as u64)
        .collect();
    let (mut counts, mut faults) = (vec![0; buckets], vec![None; buckets]);
    for open in &scene.open {
        let firsts: Vec<usize> = edges
            .iter()
            .map(|&edge| {
                open.session
                    .events
                    .partition_point(|event| open.offset.saturating_add(event.t) < edge)
            })
            .collect();
        for (bucket, span) in firsts
            .windows(2)
            .enumerate()
            .filter(|(_, span)| span[1] > span[0])
        {
            counts[bucket] += span[1] - span[0];
            for finding in open.report.faults() {
                let next = finding.events.get(
                    finding
                        .events
                        .partition_point(|&event| (event as usize) < span[0]),
                );
                faults[bucket] = faults[bucket].max(
                    next.filter(|&&event| (event as usize) < span[1])
                        .map(|_| finding.severity),
                );
            }
        }
    }
    let most = counts.iter().copied().max().unwrap_or(0).max(1) as f32;
    for (bucket, (&count, &fault)) in counts
        .iter()
        .zip(&faults)
        .enumerate()
        .filter(|(_, (count, _))| **count > 0)
    {
        let (x, height) = (
            x_at(edges[bucket]),
            (inner.height() - 12.0) * (count as f32 / most).sqrt(),
        );
        let bar = Rect::from_min_max(
            pos2(x, inner.bottom() - height.max(2.0)),
            pos2(x + BAR - 1.0, inner.bottom()),
        );
        let (sign, colour) = palette.severity(fault);
        painter.rect_filled(
            bar,
            1.0,
            if fault > Some(Severity::Info) {
                colour
            } else {
                palette.client.gamma_multiply(0.7)
            },
        );
        if fault.is_some() && (bucket == 0 || faults[bucket - 1] != fault) {
            painter.text(
                pos2(bar.center().x, rect.top() + 2.0),
                Align2::CENTER_TOP,
                sign,
                egui::FontId::proportional(10.0),
                colour,
            );
        }
    }

    let origin = ui.input(|input| input.pointer.press_origin());
    if let Some((from, to)) = origin
        .zip(response.interact_pointer_pos())
        .filter(|_| response.dragged())
    {
        *range = Some(time_at(from.x.min(to.x))..=time_at(from.x.max(to.x)));
    } else if response.clicked() {
        *range = None;
    }
    if let Some(range) = range {
        let chosen =
            Rect::from_x_y_ranges(x_at(*range.start())..=x_at(*range.end()), rect.y_range());
        painter.rect(
            chosen,
            0.0,
            palette.client.gamma_multiply(0.15),
            Stroke::new(1.0, palette.client),
            egui::StrokeKind::Inside,
        );
    }
    if let Some(pointer) = response.hover_pos() {
        let align = if pointer.x < rect.center().x {
            Align2::LEFT_TOP
        } else {
            Align2::RIGHT_TOP
        };
        painter.vline(pointer.x, rect.y_range(), Stroke::new(1.0, palette.faint));
        painter.text(
            pos2(pointer.x, rect.top() + 2.0),
            align,
            format!(" {} ", text::duration(time_at(pointer.x))),
            MONO,
            palette.text,
        );
    }
}
