//! The tab of every finding, with its symptoms under it.

use egui::text::LayoutJob;
use egui::{Color32, RichText, Ui};

use crate::analysis::query::events;
use crate::analysis::rules::{Excerpt, Finding, Rule, Severity, own_frame};
use crate::gui::model::action::Action;
use crate::gui::model::captures::{Capture, Captures};
use crate::gui::widgets::text::{Marks, append, append_marked};
use crate::gui::widgets::theme::{self, FINDING_SIZE};
use crate::gui::widgets::{self, mono, palette, right_to_left};
use crate::output::terminal;

/// In a narrower card, the place and its buttons go under the title.
const LEAST_WIDTH_FOR_PLACE: f32 = 640.0;

/// Draws a card for each finding that is no symptom of another.
pub fn show(ui: &mut Ui, captures: &Captures, actions: &mut Vec<Action>) {
    widgets::page(ui, "findings", |ui| {
        for capture in captures.iter() {
            if captures.is_merged() {
                ui.heading(capture.title());
            }
            show_findings_of(ui, capture, actions);
        }
    });
}

fn show_findings_of(ui: &mut Ui, capture: &Capture, actions: &mut Vec<Action>) {
    let findings = &capture.report.findings;
    if findings.is_empty() {
        ui.weak("No rule has found anything.");
    }
    for (index, finding) in findings.iter().enumerate() {
        if finding.caused_by.is_none() {
            show_card(ui, capture, index, actions);
        }
    }
}

/// Draws the card of the finding with this index in the report.
pub fn show_card(ui: &mut Ui, capture: &Capture, index: usize, actions: &mut Vec<Action>) {
    ui.push_id((capture.index, index), |ui| {
        widgets::card(ui).show(ui, |ui| show_finding(ui, capture, index, actions));
    });
}

/// The contents of the card of the finding with this index in the report.
fn show_finding(ui: &mut Ui, capture: &Capture, index: usize, actions: &mut Vec<Action>) {
    let finding = &capture.report.findings[index];
    ui.take_available_width();
    let has_room = ui.available_width() >= LEAST_WIDTH_FOR_PLACE;
    ui.horizontal(|ui| {
        show_title(ui, finding);
        if has_room {
            right_to_left(ui, |ui| show_place(ui, capture, finding, actions));
        }
    });
    if !has_room {
        ui.horizontal_wrapped(|ui| show_place(ui, capture, finding, actions));
    }
    ui.label(
        RichText::new(finding.sentence())
            .size(FINDING_SIZE)
            .strong(),
    );
    if let Some(excerpt) = &finding.excerpt {
        show_excerpt(
            ui,
            excerpt,
            palette(ui).badge(Some(finding.severity)).colour,
        );
    }
    if !finding.notes.is_empty() {
        ui.label(finding.notes.join(" "));
    }
    // The line of code that wrote the bytes, if `--blame` recorded a stack.
    if let Some(frame) = own_frame(&finding.origin)
        && let Some(line) = terminal::source_line(frame)
    {
        widgets::code(ui, mono(format!("{} | {line}", frame.line)));
    }
    show_symptoms(ui, capture, index, actions);
    show_fix(ui, finding);
    ui.collapsing("About this rule", |ui| show_rule(ui, finding.rule));
}

/// The severity, the rule, and how often it was found.
fn show_title(ui: &mut Ui, finding: &Finding) {
    let badge = palette(ui).badge(Some(finding.severity));
    ui.colored_label(
        badge.colour,
        format!("{} {}", badge.sign, finding.severity.name()),
    );
    ui.label(mono(finding.rule.id).strong());
    if finding.count > 1 {
        ui.weak(format!("{} times", finding.count));
    }
}

/// Where it was found, and the buttons that lead there.
fn show_place(ui: &mut Ui, capture: &Capture, finding: &Finding, actions: &mut Vec<Action>) {
    if let Some(event) = events::evidence(finding) {
        if ui.button("Show the bytes").clicked() {
            actions.push(Action::RevealBytes(capture.event_ref(event)));
        }
        if ui.button("Filter by this rule").clicked() {
            actions.push(Action::AddFilter(format!("rule:{}", finding.rule.id)));
        }
    }
    ui.weak(terminal::place(capture.session, finding).unwrap_or_default());
}

/// The quoted traffic, with the part that is wrong marked in `colour`.
fn show_excerpt(ui: &mut Ui, excerpt: &Excerpt, colour: Color32) {
    let marks = Marks {
        ranges: vec![excerpt.mark.clone()],
        background: theme::highlight(colour),
        colour: palette(ui).strong,
    };
    let mut job = LayoutJob::default();
    append_marked(&mut job, &excerpt.text, palette(ui).text, marks);
    if !excerpt.label.is_empty() {
        append(&mut job, &format!("\n{}", excerpt.label), colour);
    }
    widgets::code(ui, job);
}

/// A link for each finding that the one with the index `cause` explains.
fn show_symptoms(ui: &mut Ui, capture: &Capture, cause: usize, actions: &mut Vec<Action>) {
    let findings = capture.report.findings.iter();
    for symptom in findings.filter(|finding| finding.caused_by == Some(cause)) {
        let link = ui.link(format!(
            "Led to: {} ({})",
            symptom.headline, symptom.rule.id
        ));
        if link.clicked()
            && let Some(event) = events::evidence(symptom)
        {
            actions.push(Action::RevealBytes(capture.event_ref(event)));
        }
    }
}

fn show_fix(ui: &mut Ui, finding: &Finding) {
    if finding.severity == Severity::Info {
        ui.weak(&finding.fix);
        return;
    }
    let fix = finding.placed_fix();
    ui.colored_label(palette(ui).good, fix);
}

fn show_rule(ui: &mut Ui, rule: &Rule) {
    ui.label(format!("{} {}", rule.summary, rule.explanation));
    if let Some(url) = rule.spec_url() {
        ui.hyperlink_to("The specification", url);
    }
}
