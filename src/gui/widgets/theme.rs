//! Every colour and type size, by name. Nothing else makes a colour.

use egui::epaint::FontColorTransferFunction;
use egui::style::WidgetVisuals;
use egui::{
    Align, Color32, Context, FontDefinitions, FontFamily, FontId, Stroke, Style, TextFormat,
    TextStyle, Theme, Ui, Visuals, vec2,
};

use crate::analysis::rules::Severity;
use crate::analysis::session::Status;
use crate::gui::model::outline::{self, Face};

/// The height of a row in any list.
pub const ROW_HEIGHT: f32 = 20.0;
/// For traffic, code and the cells of tables.
pub const MONO: FontId = FontId::monospace(12.0);
/// For prose and controls.
pub const BODY: FontId = FontId::proportional(13.5);
/// For the verdict's sentence.
pub const VERDICT: FontId = FontId::proportional(15.5);
/// The size of the sign beside the verdict.
pub const VERDICT_SIGN_SIZE: f32 = 19.0;
/// The size of a finding's sentence.
pub const FINDING_SIZE: f32 = 14.5;
/// For the signs of faults in the strip of traffic.
pub const TINY: FontId = FontId::proportional(10.0);
/// Leaves an image in its own colours.
pub const UNTINTED: Color32 = Color32::WHITE;

/// Below 1, it thickens the strokes of dark text, which are otherwise paler than their colour.
const DARK_TEXT_GAMMA: f32 = 0.6;
const HEADING: FontId = FontId::proportional(17.0);
const SMALL: FontId = FontId::proportional(11.5);

/// The colours of the light or the dark theme.
pub struct Palette {
    /// Behind tables, pages and code.
    pub background: Color32,
    /// Behind toolbars, cards and the sidebar.
    pub panel: Color32,
    /// Behind a button.
    control: Color32,
    /// Borders and rules.
    pub line: Color32,
    /// The borders of fields, and the thumb of a scroll bar.
    pub edge: Color32,
    /// Behind the selected row.
    pub selection: Color32,
    /// Text that should be read first.
    pub strong: Color32,
    /// Ordinary text.
    pub text: Color32,
    /// Text that can be passed over.
    pub faint: Color32,
    /// What the client sent. It is also the colour of links and of focus.
    pub client: Color32,
    /// What the server sent.
    pub server: Color32,
    /// Success, and what a diff adds.
    pub good: Color32,
    /// Warnings, and calls that still wait.
    pub warning: Color32,
    /// Errors, and what a diff removes.
    pub error: Color32,
    /// Behind what a search has found.
    pub hit: Color32,
    /// Behind the hit that the person is on.
    current_hit: Color32,
}

/// How a severity is shown. It has a sign, since status is never shown by colour alone.
#[derive(Clone, Copy)]
pub struct Badge {
    /// One character.
    pub sign: &'static str,
    /// For the sign, and for whatever goes with it.
    pub colour: Color32,
}

const fn rgb(hex: u32) -> Color32 {
    Color32::from_rgb((hex >> 16) as u8, (hex >> 8) as u8, hex as u8)
}

static DARK: Palette = Palette {
    background: rgb(0x15171c),
    panel: rgb(0x1d2027),
    control: rgb(0x2b303a),
    line: rgb(0x323843),
    edge: rgb(0x687182),
    selection: rgb(0x203656),
    strong: rgb(0xf4f6fa),
    text: rgb(0xd2d7e0),
    faint: rgb(0xa0a9b8),
    client: rgb(0x6cb0ff),
    server: rgb(0xc4a2ff),
    good: rgb(0x62c982),
    warning: rgb(0xf0b849),
    error: rgb(0xff7d75),
    hit: rgb(0x66541a),
    current_hit: rgb(0xa84f00),
};

static LIGHT: Palette = Palette {
    background: rgb(0xffffff),
    panel: rgb(0xf4f5f8),
    control: rgb(0xe4e7ed),
    line: rgb(0xd8dce3),
    edge: rgb(0x828b99),
    selection: rgb(0xd6e7ff),
    strong: rgb(0x0b0e13),
    text: rgb(0x222831),
    faint: rgb(0x4d5664),
    client: rgb(0x1156b8),
    server: rgb(0x6c37b8),
    good: rgb(0x126a32),
    warning: rgb(0x805200),
    error: rgb(0xb21f26),
    hit: rgb(0xffe68a),
    current_hit: rgb(0xffab4d),
};

/// The colours of the theme that is in use.
pub fn palette(ui: &Ui) -> &'static Palette {
    if ui.visuals().dark_mode {
        &DARK
    } else {
        &LIGHT
    }
}

/// One of an outline's fonts.
pub fn font(face: Face) -> FontId {
    match face {
        Face::Mono => MONO,
        Face::Body => BODY,
        Face::Large => VERDICT,
    }
}

/// A background that marks the part of a text that a finding or an error is about.
pub fn highlight(colour: Color32) -> Color32 {
    colour.gamma_multiply(0.3)
}

impl Palette {
    /// The badge of a severity or, for `None`, of all being well.
    pub fn badge(&self, severity: Option<Severity>) -> Badge {
        let (sign, colour) = match severity {
            Some(Severity::Error) => ("✖", self.error),
            Some(Severity::Warning) => ("⚠", self.warning),
            Some(Severity::Info) => ("ℹ", self.faint),
            None => ("✔", self.good),
        };
        Badge { sign, colour }
    }

    /// The badge of something that was not reached, or not judged.
    pub fn neutral_badge(&self) -> Badge {
        Badge {
            sign: "–",
            colour: self.faint,
        }
    }

    /// The colour of a call's status.
    pub fn status(&self, status: Status) -> Color32 {
        match status {
            Status::Ok => self.good,
            Status::Pending => self.warning,
            Status::Cancelled => self.faint,
            Status::Error | Status::Lost => self.error,
        }
    }

    /// How an outline's text of this style is drawn.
    pub fn format(&self, style: outline::Style) -> TextFormat {
        use outline::Style::*;
        let colour = match style {
            Plain | Prose | Emphasis | Struck => self.text,
            Faint => self.faint,
            Key | Address => self.client,
            String => self.good,
            Literal => self.server,
            Problem => self.error,
            Strong | Heading => self.strong,
        };
        let line_if = |has_line: bool| Stroke::new(f32::from(has_line), colour);
        TextFormat {
            italics: style == Emphasis,
            strikethrough: line_if(style == Struck),
            underline: line_if(style == Heading),
            valign: Align::Center,
            ..TextFormat::simple(font(style.face()), colour)
        }
    }

    /// The same text where a search has hit it.
    pub fn as_hit(&self, format: TextFormat, is_current: bool) -> TextFormat {
        TextFormat {
            color: self.strong,
            background: if is_current {
                self.current_hit
            } else {
                self.hit
            },
            ..format
        }
    }

    /// A background that leans towards `colour`.
    pub fn tint(&self, colour: Color32) -> Color32 {
        self.background.lerp_to_gamma(colour, 0.09)
    }

    /// The stroke of borders and rules.
    pub fn outline(&self) -> Stroke {
        Stroke::new(1.0, self.line)
    }

    /// The colour of a bar of traffic in which nothing went wrong.
    pub fn traffic(&self) -> Color32 {
        self.client.gamma_multiply(0.7)
    }

    /// What is laid over the chosen range of time.
    pub fn chosen_range(&self) -> Color32 {
        self.client.gamma_multiply(0.15)
    }

    /// The colour of a line of a diff.
    pub fn diff_line(&self, line: &str) -> Color32 {
        match line.chars().next() {
            Some('-') => self.error,
            Some('+') => self.good,
            _ => self.faint,
        }
    }

    /// egui's own light or dark look, in these colours.
    fn applied_to(&self, mut visuals: Visuals) -> Visuals {
        visuals.panel_fill = self.panel;
        visuals.window_fill = self.panel;
        visuals.faint_bg_color = self.panel;
        visuals.extreme_bg_color = self.background;
        visuals.window_stroke = self.outline();
        visuals.hyperlink_color = self.client;
        visuals.warn_fg_color = self.warning;
        visuals.error_fg_color = self.error;
        visuals.weak_text_color = Some(self.faint);
        visuals.selection.bg_fill = self.selection;
        visuals.selection.stroke.color = self.strong;
        // A blinking cursor would keep an idle window drawing.
        visuals.text_cursor.blink = false;

        let widgets = &mut visuals.widgets;
        widgets.noninteractive.bg_stroke = self.outline();
        widgets.noninteractive.fg_stroke.color = self.text;
        widgets.inactive.bg_stroke = Stroke::new(1.0, self.edge);
        colour_control(&mut widgets.inactive, self.control, self.text);
        colour_control(&mut widgets.hovered, self.line, self.strong);
        colour_control(&mut widgets.active, self.selection, self.strong);
        colour_control(&mut widgets.open, self.control, self.strong);
        visuals
    }
}

/// Gives egui the fonts, sizes and colours of both themes.
pub fn install(ctx: &Context) {
    ctx.set_fonts(fonts());
    ctx.set_visuals_of(Theme::Dark, DARK.applied_to(Visuals::dark()));
    let mut light = LIGHT.applied_to(Visuals::light());
    light.text_options.color_transfer_function = FontColorTransferFunction::Gamma(DARK_TEXT_GAMMA);
    ctx.set_visuals_of(Theme::Light, light);
    ctx.all_styles_mut(set_sizes);
}

/// Only the monospace font has arrows, so the proportional one falls back on it.
fn fonts() -> FontDefinitions {
    let mut fonts = FontDefinitions::default();
    let monospace = fonts.families.get(&FontFamily::Monospace);
    if let Some(name) = monospace.and_then(|names| names.first()).cloned() {
        let proportional = fonts.families.entry(FontFamily::Proportional);
        proportional.or_default().push(name);
    }
    fonts
}

fn set_sizes(style: &mut Style) {
    style.text_styles.extend([
        (TextStyle::Body, BODY),
        (TextStyle::Button, BODY),
        (TextStyle::Monospace, MONO),
        (TextStyle::Heading, HEADING),
        (TextStyle::Small, SMALL),
    ]);
    style.spacing.item_spacing = vec2(8.0, 6.0);
    style.spacing.button_padding = vec2(8.0, 3.0);
    style.spacing.interact_size.y = 22.0;
}

fn colour_control(control: &mut WidgetVisuals, fill: Color32, text: Color32) {
    control.bg_fill = fill;
    control.weak_bg_fill = fill;
    control.fg_stroke.color = text;
    control.corner_radius = 4.into();
}

#[cfg(test)]
mod tests {
    use egui::Rgba;

    use super::*;

    /// The contrast ratio of WCAG 2.
    fn contrast(a: Color32, b: Color32) -> f32 {
        let luminance = |it: Rgba| 0.2126 * it.r() + 0.7152 * it.g() + 0.0722 * it.b() + 0.05;
        let ratio = luminance(a.into()) / luminance(b.into());
        ratio.max(1.0 / ratio)
    }

    #[test]
    fn all_text_meets_wcag_aa_on_every_background_that_it_has() {
        for it in [&LIGHT, &DARK] {
            let inks = [
                it.strong, it.text, it.faint, it.client, it.server, it.good, it.warning, it.error,
            ];
            let mut grounds = vec![it.background, it.panel, it.control, it.selection];
            grounds.extend(inks.map(|ink| it.tint(ink)));
            let mut pairs = Vec::new();
            for ink in inks {
                pairs.extend(grounds.iter().map(|&ground| (ink, ground)));
                pairs.push((it.strong, it.background.blend(highlight(ink))));
            }
            pairs.extend([it.hit, it.current_hit, it.line].map(|ground| (it.strong, ground)));

            for (ink, ground) in pairs {
                assert!(contrast(ink, ground) >= 4.5, "{ink:?} on {ground:?}");
            }
            assert!(contrast(it.edge, it.panel) >= 3.0, "{:?}", it.edge);
        }
    }
}
