//! The tab that replays a capture, the calls that pass the filter, or one call. It says what will
//! be run before the person agrees to it.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use egui::{Context, Ui};

use super::replay_results::ReplayResults;
use crate::base::text;
use crate::capture::Destination;
use crate::gui::model::action::Action;
use crate::gui::model::captures::{Capture, Captures, EventRef};
use crate::gui::model::derived::Derived;
use crate::gui::model::differences::Ignored;
use crate::gui::model::filter::{FilterKey, TableFilter};
use crate::gui::model::recorded_server::RecordedServer;
use crate::gui::model::replay::{Plan, ReplayRun};
use crate::gui::model::target;
use crate::gui::panels::server_form;
use crate::gui::widgets::{self, mono};
use crate::hosts::Target;

/// The form, and the replay that it has started.
#[derive(Default)]
pub struct ReplayTab {
    /// The index of the capture that the person has chosen, where several are open.
    chosen: Option<u16>,
    /// An event of the one call to replay, if that is all.
    only: Option<EventRef>,
    /// A command or URL to use in place of the recorded one.
    other_server: String,
    /// By the index of their captures.
    servers: HashMap<u16, RecordedServer>,
    /// One for each capture.
    plans: Derived<(FilterKey, Option<EventRef>), Vec<Plan>>,
    /// Why the last replay could not start.
    problem: Option<anyhow::Error>,
    /// With the index of their capture.
    results: Option<(u16, ReplayResults)>,
    /// It outlasts one replay, since the next has the same noise.
    ignored: Vec<Ignored>,
}

/// What the tab is handed for one frame.
pub struct Surroundings<'a> {
    /// What can be replayed.
    pub captures: &'a Captures<'a>,
    /// The index of the capture that is meant, unless the person chooses another.
    pub current: u16,
    /// Which calls are replayed.
    pub filter: &'a TableFilter,
    /// Where the new capture goes.
    pub home: &'a Path,
}

impl ReplayTab {
    /// Goes to the form for replaying this event's operation, and stops any replay.
    pub fn choose_call(&mut self, event: EventRef) {
        self.only = Some(event);
        self.chosen = Some(event.capture);
        self.results = None;
    }

    /// Makes no more calls, and keeps the results so far. It forgets what it has worked out of the
    /// captures, since the files may be others by the time that they are read again.
    pub fn put_away(&mut self) {
        if let Some((_, results)) = &mut self.results {
            results.stop();
        }
        self.plans = Derived::default();
        self.servers.clear();
        self.only = None;
    }

    /// Whether it shows a replay, and not the form.
    pub fn has_results(&self) -> bool {
        self.results.is_some()
    }

    /// Draws the results if there are any, or else the form.
    pub fn show(&mut self, ui: &mut Ui, around: &Surroundings, actions: &mut Vec<Action>) {
        let Some((index, results)) = &mut self.results else {
            return widgets::page(ui, "replay", |ui| self.show_form(ui, around));
        };
        let is_dismissed = results.show(ui, around.captures.at(*index), &mut self.ignored, actions);
        if is_dismissed {
            self.results = None;
        }
    }

    fn show_form(&mut self, ui: &mut Ui, around: &Surroundings) {
        // The capture may have been rewound or rewritten since the call was chosen.
        self.only.take_if(|&mut event| !around.captures.has(event));
        self.refresh_plans(ui.ctx(), around);
        let capture = around.captures.at(self.meant_capture(around));
        ui.horizontal(|ui| self.show_heading(ui, capture));
        if around.captures.is_merged() && self.only.is_none() {
            ui.horizontal_wrapped(|ui| {
                self.show_choice_of_server(ui, around.captures, capture.index)
            });
        }

        let target = self.target(
            ui.ctx(),
            capture,
            around.home,
            RecordedServer::unchecked_target,
        );
        let is_recorded = self.other_server.trim().is_empty();
        let server = self.server(ui.ctx(), capture, around.home);
        server_form::show(ui, server, &target, is_recorded);
        let is_looking = server.is_looking();
        let hint = "leave empty for the recorded one";
        widgets::field(ui, "Another command or URL", hint, &mut self.other_server);

        let kinds = &self.plans.value[usize::from(capture.index)].kinds;
        let obstacle = if around.filter.unsearched(around.captures) > 0
            && !around.captures.is_live()
            || is_looking
        {
            Some("Wait a moment: the search is not over.")
        } else if target.is_err() {
            Some("There is no server to replay against.")
        } else {
            kinds.is_empty().then_some("There is no call to replay.")
        };
        if kinds.is_empty() && around.filter.narrows() {
            ui.label(format!(
                "No call matches the filter. It was taken to mean: {}.",
                around.filter.meaning()
            ));
        } else {
            ui.label("Tools have side effects. It will open a session, and make these calls:");
            widgets::code(ui, mono(kinds.join(", ")));
        }
        if widgets::button_unless(ui, "Run the replay", obstacle) {
            self.problem = self.start(ui.ctx(), capture, around.home).err();
        }
        if let Some(problem) = &self.problem {
            widgets::problem(ui, problem);
        }
    }

    fn refresh_plans(&mut self, ctx: &Context, around: &Surroundings) {
        let Surroundings {
            captures, filter, ..
        } = around;
        let version = captures.version + filter.matcher().searched();
        self.plans
            .refresh(ctx, (filter.key(captures), self.only), version, |plans| {
                let only_in =
                    |capture: &Capture| self.only.filter(|it| it.capture == capture.index);
                let plan_of =
                    |capture| Plan::new(capture, filter, only_in(capture).map(|it| it.event));
                *plans = captures.iter().map(plan_of).collect();
            });
    }

    /// The one that was chosen, or else the current one if it has a call to replay, or else any such.
    fn meant_capture(&self, around: &Surroundings) -> u16 {
        let has_calls = |&index: &u16| !self.plans.value[usize::from(index)].kinds.is_empty();
        let all = around.captures.iter().map(|capture| capture.index);
        let likely = std::iter::once(around.current).chain(all).find(has_calls);
        self.chosen.or(likely).unwrap_or(around.current)
    }

    fn show_heading(&mut self, ui: &mut Ui, capture: &Capture) {
        let plan = &self.plans.value[usize::from(capture.index)];
        ui.heading(match (self.only, &plan.requests) {
            (Some(_), _) => "Replay the selected call".to_owned(),
            (None, Some(requests)) => format!(
                "Replay the {} that the filter shows",
                text::counted(requests.len(), "call")
            ),
            (None, None) => "Replay the whole capture".to_owned(),
        });
        if self.only.is_some() && ui.button("Replay the others too").clicked() {
            self.only = None;
        }
    }

    fn show_choice_of_server(&mut self, ui: &mut Ui, captures: &Captures, meant: u16) {
        ui.weak("Server:");
        for capture in captures.iter() {
            let radio = ui.radio(capture.index == meant, capture.title());
            if radio
                .accessible_name(format!("Replay {}", capture.title()))
                .clicked()
            {
                self.chosen = Some(capture.index);
            }
        }
    }

    fn server(&mut self, ctx: &Context, capture: &Capture, home: &Path) -> &mut RecordedServer {
        // The file may have been rewritten, and name another server by now.
        let started = capture.session.header.started;
        self.servers
            .retain(|&index, server| index != capture.index || server.header.started == started);
        let find = || RecordedServer::new(ctx, &capture.session.header, capture.path, home);
        self.servers.entry(capture.index).or_insert_with(find)
    }

    /// The server in the field or, if that is blank, what `recorded` makes of the capture's.
    fn target(
        &mut self,
        ctx: &Context,
        capture: &Capture,
        home: &Path,
        recorded: fn(&mut RecordedServer) -> Result<Target>,
    ) -> Result<Target> {
        let typed =
            (!self.other_server.trim().is_empty()).then(|| target::parse(&self.other_server));
        let server = self.server(ctx, capture, home);
        match typed {
            Some(typed) => server.with_additions(typed?),
            None => recorded(server),
        }
    }

    fn start(&mut self, ctx: &Context, capture: &Capture, home: &Path) -> Result<()> {
        // The person has agreed now, so the recorded folder may be checked, unlike in the form.
        let target = self.target(ctx, capture, home, RecordedServer::target)?;
        let destination = Destination {
            file: None,
            home: Some(home.to_owned()),
        };
        let plan = &self.plans.value[usize::from(capture.index)];
        let run = ReplayRun::start(ctx, capture, plan, target, &destination)?;
        self.results = Some((capture.index, ReplayResults::new(run)));
        Ok(())
    }
}
