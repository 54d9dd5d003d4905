//! An image of a message, decoded on another thread.

use std::sync::Arc;

use egui::{Align2, ColorImage, Context, Painter, Rect, TextureHandle, TextureOptions, Ui, pos2};

use crate::gui::model::outline::Part;
use crate::gui::model::task::Task;
use crate::gui::widgets::palette;
use crate::gui::widgets::theme::{self, BODY};

/// An image that is ready to be painted, or soon will be.
pub struct Picture {
    /// Gives `None` if the data is damaged.
    texture: Task<Option<TextureHandle>>,
}

impl Picture {
    /// Starts to decode it. One that the graphics card cannot hold is scaled down.
    pub fn load(ctx: &Context, part: Arc<Part>) -> Self {
        let own_ctx = ctx.clone();
        let longest_side = ctx.input(|input| input.max_texture_side) as u32;
        let texture = Task::spawn(ctx, move || {
            let pixels = pixels(&part, longest_side)?;
            let options =
                TextureOptions::LINEAR.with_mipmap_mode(Some(egui::TextureFilter::Linear));
            Some(own_ctx.load_texture("content", pixels, options))
        });
        Self { texture }
    }

    /// Puts an image on the clipboard, at its full size.
    pub fn copy(ctx: &Context, part: Arc<Part>) {
        let own_ctx = ctx.clone();
        Task::spawn(ctx, move || {
            pixels(&part, u32::MAX).map(|it| own_ctx.copy_image(it))
        });
    }

    /// Paints it to fill `rect`.
    pub fn paint(&mut self, ui: &Ui, painter: &Painter, rect: Rect) {
        let whole = Rect::from_min_max(pos2(0.0, 0.0), pos2(1.0, 1.0));
        match self.texture.result() {
            Some(Some(texture)) => _ = painter.image(texture.id(), rect, whole, theme::UNTINTED),
            Some(None) => {
                let words = "✖ This image is damaged, or too large to decode.";
                painter.text(rect.min, Align2::LEFT_TOP, words, BODY, palette(ui).error);
            }
            None => _ = painter.rect_filled(rect, 0.0, palette(ui).panel),
        }
    }
}

fn pixels(part: &Part, longest_side: u32) -> Option<ColorImage> {
    let mut image = image::load_from_memory(&part.bytes).ok()?;
    if image.width().max(image.height()) > longest_side {
        image = image.thumbnail(longest_side, longest_side);
    }
    let rgba = image.into_rgba8();
    let size = [rgba.width() as usize, rgba.height() as usize];
    (!rgba.is_empty()).then(|| ColorImage::from_rgba_unmultiplied(size, &rgba))
}
