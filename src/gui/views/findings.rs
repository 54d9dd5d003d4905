//! Every finding, with its symptoms under it.

use egui::text::LayoutJob;
use egui::{RichText, Ui};

use crate::analysis::rules::{Finding, Severity, own_frame};
use crate::gui::actions::Action;
use crate::gui::scene::{Open, Scene};
use crate::gui::theme::palette;
use crate::gui::{verdict, widgets};
use crate::output::terminal;

pub fn show(ui: &mut Ui, scene: &Scene, actions: &mut Vec<Action>) {
    widgets::page(ui, "findings", |ui| {
        for open in &scene.open {
            if scene.is_merged() {
                ui.heading(open.session.header.title());
            }
            if open.report.findings.is_empty() {
                ui.weak("No rule has found anything.");
            }
            for (index, finding) in open
                .report
                .findings
                .iter()
                .enumerate()
                .filter(|(_, finding)| finding.caused_by.is_none())
            {
                ui.push_id((open.index, index), |ui| {
                    widgets::card(ui).show(ui, |ui| card(ui, open, index, finding, actions))
                });
            }
        }
    });
}

fn card(ui: &mut Ui, open: &Open, index: usize, finding: &Finding, actions: &mut Vec<Action>) {
    let palette = palette(ui);
    let (sign, colour) = palette.severity(Some(finding.severity));
    ui.take_available_width();
    ui.horizontal(|ui| {
        ui.colored_label(colour, format!("{sign} {}", finding.severity.name()));
        ui.label(widgets::mono(finding.rule.id).strong());
        if finding.count > 1 {
            ui.weak(format!("{} times", finding.count));
        }
        ui.with_layout(egui::Layout::right_to_left(egui::Align::Center), |ui| {
            if let Some(spot) = verdict::evidence(open, finding) {
                if ui.button("Show the bytes").clicked() {
                    actions.push(Action::Reveal(spot, true));
                }
                if ui.button("Filter by this rule").clicked() {
                    actions.push(Action::AddFilter(format!("rule:{}", finding.rule.id)));
                }
            }
            ui.weak(terminal::place(open.session, finding).unwrap_or_default());
        });
    });
    ui.label(RichText::new(finding.sentence()).size(14.5).strong());
    if let Some(excerpt) = &finding.excerpt {
        let mut job = LayoutJob::default();
        widgets::append(
            &mut job,
            &excerpt.text,
            palette.text,
            vec![excerpt.mark.clone()],
            colour.gamma_multiply(0.3),
        );
        if !excerpt.label.is_empty() {
            widgets::append(
                &mut job,
                &format!("\n{}", excerpt.label),
                colour,
                Vec::new(),
                palette.hit,
            );
        }
        widgets::code(ui, job);
    }
    if !finding.notes.is_empty() {
        ui.label(finding.notes.join(" "));
    }
    if let Some(frame) = own_frame(&finding.origin)
        && let Some(line) = terminal::source_line(frame)
    {
        widgets::code(ui, widgets::mono(format!("{} | {line}", frame.line)));
    }
    for symptom in open
        .report
        .findings
        .iter()
        .filter(|symptom| symptom.caused_by == Some(index))
    {
        let link = ui.link(format!(
            "Led to: {} ({})",
            symptom.headline, symptom.rule.id
        ));
        actions.extend(
            verdict::evidence(open, symptom)
                .filter(|_| link.clicked())
                .map(|spot| Action::Reveal(spot, true)),
        );
    }
    match finding.severity {
        Severity::Info => ui.weak(&finding.fix),
        _ => ui.colored_label(
            palette.good,
            format!("Fix, for {}: {}", finding.side.describe(), finding.fix),
        ),
    };
    ui.collapsing("About this rule", |ui| {
        ui.label(format!(
            "{} {}",
            finding.rule.summary, finding.rule.explanation
        ));
        _ = finding
            .rule
            .spec_url()
            .map(|url| ui.hyperlink_to("The specification", url));
    });
}
