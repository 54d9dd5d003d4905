//! The banner that comes first: what went wrong, what to change, and where the conversation
//! stopped.

use egui::text::LayoutJob;
use egui::{Color32, FontId, Frame, Label, Margin, Panel, ProgressBar, RichText, Ui};

use crate::analysis::query::events;
use crate::analysis::rules::{Finding, Severity, own_frame};
use crate::analysis::session::Stage;
use crate::analysis::verdict::{Fate, Mark, Reached, Report};
use crate::base::text;
use crate::capture::Header;
use crate::gui::model::action::{Action, Command};
use crate::gui::model::captures::{Capture, Captures};
use crate::gui::widgets::theme::{BODY, VERDICT, VERDICT_SIGN_SIZE};
use crate::gui::widgets::{self, commands, palette, right_to_left};

const LEAST_ROOM_FOR_NAMES: f32 = 110.0;

/// Draws the verdict on the capture that is worst off, at the top of `ui`.
pub fn show(ui: &mut Ui, captures: &Captures, actions: &mut Vec<Action>) {
    let palette = palette(ui);
    let of_failures = (captures.failed_calls() > 0).then_some(Severity::Warning);
    let badge = palette.badge(captures.worst().report.severity().max(of_failures));
    let frame = Frame::new()
        .fill(palette.tint(badge.colour))
        .inner_margin(Margin::symmetric(14, 10));
    Panel::top("verdict").frame(frame).show(ui, |ui| {
        ui.horizontal_top(|ui| {
            ui.label(
                RichText::new(badge.sign)
                    .size(VERDICT_SIGN_SIZE)
                    .color(badge.colour),
            );
            ui.vertical(|ui| show_words(ui, captures, actions));
        });
        show_read_problems(ui, captures);
    });
}

/// All that stands beside the sign: the sentence, the fix and the line of stages.
fn show_words(ui: &mut Ui, captures: &Captures, actions: &mut Vec<Action>) {
    let palette = palette(ui);
    let capture = captures.worst();
    ui.spacing_mut().item_spacing.y = 3.0;

    show_two_lines(ui, sentence(captures), VERDICT, palette.strong);
    if let Some(cause) = capture.report.cause() {
        show_two_lines(ui, advice(cause), BODY, palette.text);
    } else if let Some(words) = first_failure(captures) {
        ui.add(Label::new(words).truncate());
    }
    ui.horizontal_wrapped(|ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        if captures.is_merged() && capture.report.cause().is_none() {
            show_servers(ui, captures);
        } else {
            show_stages(ui, capture.report);
        }
        show_cause_button(ui, capture, actions);
        show_failures_button(ui, captures, actions);
        show_sign_in_button(ui, capture, actions);
        show_restart_buttons(ui, captures, actions);
        if ui.available_size_before_wrap().x >= LEAST_ROOM_FOR_NAMES {
            right_to_left(ui, |ui| show_what_is_open(ui, captures));
        }
    });
    if !capture.report.sign_in.is_empty() {
        ui.horizontal_wrapped(|ui| show_ladder(ui, capture.report));
    }
    if !capture.report.earlier.is_empty() {
        ui.horizontal_wrapped(|ui| show_earlier_faults(ui, capture.report));
    }
}

/// A fault comes first. Failed calls are none, but "no faults" alone would hide them.
fn sentence(captures: &Captures) -> String {
    let worst = captures.worst();
    let summary = &worst.report.summary;
    let failed = captures.failed_calls();
    match worst.report.cause() {
        Some(_) if captures.is_merged() => format!("{}: {summary}", worst.title()),
        None if failed > 0 => format!(
            "{} failed, with no fault in the protocol.",
            text::counted(failed, "call")
        ),
        None if captures.is_merged() => {
            let so_far = if captures.is_live() { " so far" } else { "" };
            format!("No faults{so_far} in {} captures.", captures.iter().len())
        }
        _ => summary.clone(),
    }
}

/// What the rules say of the first call that failed, which names its exception if one is known.
fn first_failure(captures: &Captures) -> Option<String> {
    let mut failures = captures
        .iter()
        .filter_map(|it| Some((it, *it.state.failed.first()?)));
    let (capture, request) = failures.next()?;
    let response = capture.session.pair(capture.session.event(request))?;
    Some(format!(
        "The first: {}.",
        capture.report.at(response).next()?.headline
    ))
}

/// Each server with how it stands, where none has a fault to show the stages of.
fn show_servers(ui: &mut Ui, captures: &Captures) {
    for capture in captures.iter() {
        let (severity, failed) = match capture.state.failed.len() {
            0 => (capture.report.severity(), String::new()),
            count => (
                Some(Severity::Warning),
                format!(": {} failed", text::grouped(count as u64)),
            ),
        };
        let badge = palette(ui).badge(severity);
        ui.colored_label(
            badge.colour,
            format!("{} {}{failed}  ", badge.sign, capture.title()),
        )
        .on_hover_text(&capture.report.summary);
    }
}

fn show_failures_button(ui: &mut Ui, captures: &Captures, actions: &mut Vec<Action>) {
    if let count @ 1.. = captures.failed_calls() {
        let label = format!("Show {}", text::counted(count, "failed call"));
        commands::button(ui, &label, Command::ShowFailedCalls, actions);
    }
}

/// The line of code that the cause comes from, if that is known, and the fix.
fn advice(cause: &Finding) -> String {
    let fix = cause.placed_fix();
    let Some(frame) = own_frame(&cause.origin) else {
        return fix;
    };
    let place = format!("It comes from {}:{}. ", frame.file, frame.line);
    text::printable(place) + &fix
}

/// A label that is cut short after its second line.
fn show_two_lines(ui: &mut Ui, text: String, font: FontId, colour: Color32) {
    let mut job = LayoutJob::simple(text, font, colour, ui.available_width());
    job.wrap.max_rows = 2;
    let galley = ui.painter().layout_job(job);
    ui.add(Label::new(galley));
}

fn show_stages(ui: &mut Ui, report: &Report) {
    let palette = palette(ui);
    for (stage, reached) in Stage::ALL.iter().zip(report.stages) {
        let badge = match reached {
            Reached::Yes => palette.badge(None),
            Reached::Failed => palette.badge(report.severity()),
            Reached::No => palette.neutral_badge(),
        };
        ui.colored_label(badge.colour, format!("{} {}  ", badge.sign, stage.name()));
    }
}

/// The steps of signing in, each with its mark.
fn show_ladder(ui: &mut Ui, report: &Report) {
    let palette = palette(ui);
    ui.weak("sign-in:");
    for &(step, mark) in &report.sign_in {
        let badge = match mark {
            Mark::Ok => palette.badge(None),
            Mark::Warning => palette.badge(Some(Severity::Warning)),
            Mark::Error => palette.badge(Some(Severity::Error)),
            Mark::Unseen => palette.neutral_badge(),
        };
        ui.colored_label(
            badge.colour,
            format!("{} {}  ", badge.sign, <&str>::from(step)),
        );
    }
}

/// Tapline's token would be of no use to a host, so only its own sessions have this.
fn show_sign_in_button(ui: &mut Ui, capture: &Capture, actions: &mut Vec<Action>) {
    let session = capture.session;
    let is_wanted = session.header.is_of_own_client() && session.sign_in.is_wanted();
    if is_wanted && capture.report.cause().is_some() && ui.button("Sign in…").clicked() {
        actions.push(Action::SignInTo(capture.index));
    }
}

fn show_restart_buttons(ui: &mut Ui, captures: &Captures, actions: &mut Vec<Action>) {
    for capture in captures.iter() {
        if capture.report.generation.is_none() || capture.session.ended {
            continue;
        }
        let label = match captures.is_merged() {
            true => format!("Restart {}", capture.title()),
            false => "Restart".to_owned(),
        };
        if ui.button(label).clicked() {
            actions.push(Action::RestartWatched(capture.path.to_owned()));
        }
    }
}

/// What has become of the newest faults of earlier generations.
fn show_earlier_faults(ui: &mut Ui, report: &Report) {
    const MOST_SHOWN: usize = 4;
    let palette = palette(ui);
    ui.weak("earlier:");
    for fault in report.earlier.iter().rev().take(MOST_SHOWN) {
        let badge = match fault.fate {
            Fate::Fixed => palette.badge(None),
            Fate::StillThere => palette.badge(Some(Severity::Error)),
            Fate::Untried => palette.neutral_badge(),
        };
        let words = format!("{} {}: {}  ", badge.sign, fault.rule, fault.fate);
        ui.colored_label(badge.colour, words)
            .on_hover_text(fault.describe());
    }
}

fn show_cause_button(ui: &mut Ui, capture: &Capture, actions: &mut Vec<Action>) {
    let Some(event) = capture.report.cause().and_then(events::evidence) else {
        return;
    };
    if ui.button("Show the cause").clicked() {
        actions.push(Action::RevealBytes(capture.event_ref(event)));
    }
}

/// The captures' names and size or, while they are being read, how far that has got.
fn show_what_is_open(ui: &mut Ui, captures: &Captures) {
    if let Some(fraction) = captures.loading() {
        let bar = ProgressBar::new(fraction)
            .desired_width(120.0)
            .desired_height(6.0);
        ui.add(bar).accessible_name("Reading the capture");
        ui.weak("reading");
        return;
    }
    if captures.is_live() {
        ui.colored_label(palette(ui).good, "● live");
    }
    let names: Vec<String> = captures.iter().map(Capture::title).collect();
    let events = text::counted(captures.event_count(), "event");
    let headers = || captures.iter().map(|capture| &capture.session.header);
    if headers().any(|header| header.excerpt) {
        ui.colored_label(palette(ui).warning, "excerpt")
            .on_hover_text("It holds only some events of the session.");
    }
    if headers().any(Header::is_redacted) {
        ui.colored_label(palette(ui).warning, "redacted")
            .on_hover_text("Its secrets are masked.");
    }
    let words = RichText::new(format!("{} · {events}", names.join(" + ")));
    ui.add(Label::new(words.weak()).truncate());
}

fn show_read_problems(ui: &mut Ui, captures: &Captures) {
    for capture in captures.iter() {
        if let Some(problem) = &capture.state.problem {
            widgets::problem(ui, problem);
        }
    }
}
