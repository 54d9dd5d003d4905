//! Every colour and type size, by name. Nothing else makes a colour.

use egui::{Color32, Context, FontFamily, FontId, Stroke, TextStyle, Theme, Ui, Visuals, vec2};

use crate::analysis::rules::Severity;
use crate::analysis::session::Status;

pub const ROW: f32 = 20.0;
pub const MONO: FontId = FontId::monospace(12.0);
pub const BODY: FontId = FontId::proportional(13.5);

pub struct Palette {
    pub background: Color32,
    pub panel: Color32,
    pub control: Color32,
    pub line: Color32,
    pub selection: Color32,
    pub strong: Color32,
    pub text: Color32,
    pub faint: Color32,
    pub client: Color32,
    pub server: Color32,
    pub good: Color32,
    pub warning: Color32,
    pub error: Color32,
    pub hit: Color32,
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

static DARK: Palette = Palette {
    background: rgb(0x15171c),
    panel: rgb(0x1d2027),
    control: rgb(0x2b303a),
    line: rgb(0x323843),
    selection: rgb(0x264068),
    strong: rgb(0xf4f6fa),
    text: rgb(0xd2d7e0),
    faint: rgb(0x949dac),
    client: rgb(0x6cb0ff),
    server: rgb(0xc4a2ff),
    good: rgb(0x62c982),
    warning: rgb(0xf0b849),
    error: rgb(0xff7d75),
    hit: rgb(0x66541a),
};

static LIGHT: Palette = Palette {
    background: rgb(0xffffff),
    panel: rgb(0xf4f5f8),
    control: rgb(0xe4e7ed),
    line: rgb(0xd8dce3),
    selection: rgb(0xd0e3ff),
    strong: rgb(0x0b0e13),
    text: rgb(0x222831),
    faint: rgb(0x5b6472),
    client: rgb(0x1560c9),
    server: rgb(0x7540c4),
    good: rgb(0x17773a),
    warning: rgb(0x8f5c00),
    error: rgb(0xc0262d),
    hit: rgb(0xffe68a),
};

pub fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode {
        &DARK
    } else {
        &LIGHT
    }
}

impl Palette {
    /// A severity's sign and colour: status is never shown by colour alone.
    pub fn severity(&self, severity: Option<Severity>) -> (&'static str, Color32) {
        match severity {
            Some(Severity::Error) => ("✖", self.error),
            Some(Severity::Warning) => ("⚠", self.warning),
            Some(Severity::Info) => ("ℹ", self.faint),
            None => ("✔", self.good),
        }
    }

    pub fn status(&self, status: Status) -> Color32 {
        match status {
            Status::Ok => self.good,
            Status::Pending => self.warning,
            Status::Cancelled => self.faint,
            Status::Error | Status::Lost => self.error,
        }
    }

    /// A background that leans towards `colour`.
    pub fn tint(&self, colour: Color32) -> Color32 {
        self.background.lerp_to_gamma(colour, 0.09)
    }

    pub fn diff_line(&self, line: &str) -> Color32 {
        match line.as_bytes().first() {
            Some(b'-') => self.error,
            Some(b'+') => self.good,
            _ => self.faint,
        }
    }
}

pub fn install(ctx: &Context) {
    // Only the monospace font has arrows.
    let mut fonts = egui::FontDefinitions::default();
    let monospace = fonts
        .families
        .get(&FontFamily::Monospace)
        .and_then(|names| names.first())
        .cloned();
    fonts
        .families
        .entry(FontFamily::Proportional)
        .or_default()
        .extend(monospace);
    ctx.set_fonts(fonts);
    for (theme, palette, visuals) in [
        (Theme::Dark, &DARK, Visuals::dark()),
        (Theme::Light, &LIGHT, Visuals::light()),
    ] {
        ctx.set_visuals_of(theme, coloured(visuals, palette));
    }
    ctx.all_styles_mut(|style| {
        let sizes = [
            (TextStyle::Body, BODY),
            (TextStyle::Button, BODY),
            (TextStyle::Monospace, MONO),
        ];
        style.text_styles.extend(sizes);
        style.text_styles.extend([
            (TextStyle::Heading, FontId::proportional(17.0)),
            (TextStyle::Small, FontId::proportional(11.5)),
        ]);
        style.spacing.item_spacing = vec2(8.0, 6.0);
        style.spacing.button_padding = vec2(8.0, 3.0);
        style.spacing.interact_size.y = 22.0;
    });
}

fn coloured(mut visuals: Visuals, palette: &Palette) -> Visuals {
    let line = Stroke::new(1.0, palette.line);
    (
        visuals.panel_fill,
        visuals.window_fill,
        visuals.faint_bg_color,
    ) = (palette.panel, palette.panel, palette.panel);
    (
        visuals.extreme_bg_color,
        visuals.window_stroke,
        visuals.hyperlink_color,
    ) = (palette.background, line, palette.client);
    (
        visuals.warn_fg_color,
        visuals.error_fg_color,
        visuals.weak_text_color,
    ) = (palette.warning, palette.error, Some(palette.faint));
    (visuals.selection.bg_fill, visuals.selection.stroke.color) =
        (palette.selection, palette.strong);
    // A blinking cursor would keep an idle window drawing.
    visuals.text_cursor.blink = false;
    let widgets = &mut visuals.widgets;
    (
        widgets.noninteractive.bg_stroke,
        widgets.noninteractive.fg_stroke.color,
    ) = (line, palette.text);
    widgets.inactive.bg_stroke = line;
    for (widget, fill, text) in [
        (&mut widgets.inactive, palette.control, palette.text),
        (&mut widgets.hovered, palette.line, palette.strong),
        (&mut widgets.active, palette.selection, palette.strong),
        (&mut widgets.open, palette.control, palette.strong),
    ] {
        (
            widget.bg_fill,
            widget.weak_bg_fill,
            widget.fg_stroke.color,
            widget.corner_radius,
        ) = (fill, fill, text, 4.into());
    }
    visuals
}
