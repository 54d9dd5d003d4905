//! The banner that comes first: what went wrong, what to change, and where the conversation stopped.

use egui::text::{LayoutJob, TextWrapping};
use egui::{Color32, FontId, Label, RichText, Ui};

use super::actions::Action;
use super::scene::{Open, Scene, Spot};
use super::theme::{BODY, palette};
use crate::analysis::rules::{Finding, Reached, own_frame};
use crate::analysis::session::Stage;
use crate::base::text;

/// The event that shows a finding best.
pub fn evidence(open: &Open, finding: &Finding) -> Option<Spot> {
    finding
        .excerpt
        .as_ref()
        .map(|excerpt| excerpt.event)
        .or(finding.events.first().copied())
        .map(|event| open.spot(event))
}

fn two_lines(ui: &mut Ui, text: &str, font: FontId, colour: Color32) {
    let mut job = LayoutJob::simple(text.to_owned(), font, colour, ui.available_width());
    job.wrap = TextWrapping {
        max_rows: 2,
        ..job.wrap
    };
    let galley = ui.painter().layout_job(job);
    ui.add(Label::new(galley));
}

pub fn show(ui: &mut Ui, scene: &Scene, actions: &mut Vec<Action>) {
    let (open, palette) = (scene.worst(), palette(ui));
    let (report, (sign, colour)) = (open.report, palette.severity(open.report.severity()));
    let frame = egui::Frame::new()
        .fill(palette.tint(colour))
        .inner_margin(egui::Margin::symmetric(14, 10));
    egui::Panel::top("verdict").frame(frame).show(ui, |ui| {
        ui.horizontal_top(|ui| {
            ui.label(RichText::new(sign).size(19.0).color(colour));
            ui.vertical(|ui| {
                ui.spacing_mut().item_spacing.y = 3.0;
                let whose = if scene.is_merged() {
                    format!("{}: ", open.session.header.title())
                } else {
                    String::new()
                };
                two_lines(
                    ui,
                    &format!("{whose}{}", report.summary),
                    FontId::proportional(15.5),
                    palette.strong,
                );
                if let Some(cause) = report.cause() {
                    let place = own_frame(&cause.origin).map(|frame| {
                        text::printable(format!("It comes from {}:{}. ", frame.file, frame.line))
                    });
                    two_lines(
                        ui,
                        &format!(
                            "{}Fix, for {}: {}",
                            place.unwrap_or_default(),
                            cause.side.describe(),
                            cause.fix
                        ),
                        BODY,
                        palette.text,
                    );
                }
                ui.horizontal(|ui| {
                    for (stage, reached) in Stage::ALL.iter().zip(report.stages) {
                        let (sign, colour) = match reached {
                            Reached::Yes => palette.severity(None),
                            Reached::Failed => (sign, colour),
                            Reached::No => ("–", palette.faint),
                        };
                        ui.colored_label(colour, format!("{sign} {}  ", stage.name()));
                    }
                    if let Some(spot) = report.cause().and_then(|cause| evidence(open, cause))
                        && ui.button("Show the cause").clicked()
                    {
                        actions.push(Action::Reveal(spot, true));
                    }
                    ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
                        about(ui, scene)
                    });
                });
            });
        });
        for open in &scene.open {
            if let Some(problem) = &open.state.problem {
                super::widgets::problem(ui, problem);
            }
        }
    });
}

fn about(ui: &mut Ui, scene: &Scene) {
    if let Some(fraction) = scene.open.iter().find_map(|open| open.state.loading) {
        ui.add(
            egui::ProgressBar::new(fraction)
                .desired_width(120.0)
                .desired_height(6.0),
        )
        .accessible_name("Reading the capture");
        ui.weak("reading");
        return;
    }
    if scene.open.iter().any(|open| open.state.is_live) {
        ui.colored_label(palette(ui).good, "● live");
    }
    let names: Vec<String> = scene
        .open
        .iter()
        .map(|open| open.session.header.title())
        .collect();
    let events = text::plural(
        scene
            .open
            .iter()
            .map(|open| open.session.events.len())
            .sum(),
        "event",
    );
    ui.add(
        Label::new(RichText::new(format!("{} · {events}", names.join(" + "))).weak()).truncate(),
    );
}
