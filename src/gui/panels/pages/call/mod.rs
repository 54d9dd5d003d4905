//! The page on which a person calls a server by hand: its lists on the left, a form in the middle,
//! and what came back on the right.

mod catalog;
mod connect;
mod form;
mod question;
mod request;
mod response;

use std::path::Path;

use egui::{Button, Frame, Label, Panel, Ui};

use self::catalog::Catalog;
use self::connect::ConnectForm;
use self::request::RequestPanel;
use self::response::ResponsePanel;
use crate::base::text;
use crate::gui::model::action::{Action, Command, Tab};
use crate::gui::model::calling::Calling;
use crate::gui::model::calling::connection::{Connection, Phase};
use crate::gui::model::captures::Captures;
use crate::gui::panels::tabs::findings;
use crate::gui::panels::verdict;
use crate::gui::widgets::still::Still;
use crate::gui::widgets::{self, commands, layout, mono, palette, right_to_left};

const CATALOG_WIDTH: f32 = 230.0;
/// The least width of each of the three columns.
const NARROWEST: f32 = 150.0;
const MOST_NAME_BYTES: usize = 60;

/// The state of the page's panels.
pub struct CallPage {
    connect: ConnectForm,
    /// Whether the form that connects is shown although there is a connection.
    is_choosing: bool,
    still: Still,
    catalog: Catalog,
    request: RequestPanel,
    response: ResponsePanel,
}

impl CallPage {
    /// A page whose saved calls are in `home`.
    pub fn new(home: &Path) -> Self {
        Self {
            connect: ConnectForm::default(),
            is_choosing: false,
            still: Still::default(),
            catalog: Catalog::default(),
            request: RequestPanel::new(home),
            response: ResponsePanel::default(),
        }
    }

    /// Whether a form is in sight that a key could send.
    pub fn shows_form(&self, calling: &Calling) -> bool {
        calling.connection.is_some() && calling.proposal.is_none() && !self.is_choosing
    }

    /// Draws the page.
    pub fn show(&mut self, ui: &mut Ui, calling: &mut Calling, actions: &mut Vec<Action>) {
        if !self.shows_form(calling) {
            self.is_choosing = self.connect.show(ui, calling);
            return;
        }
        Panel::top("connection")
            .frame(layout::toolbar(ui, 6))
            .show(ui, |ui| self.show_toolbar(ui, calling, actions));

        let document = calling
            .connection
            .as_ref()
            .and_then(|it| it.document.clone());
        let state = document.as_ref().and_then(|document| document.lock());
        if document.is_some() && state.is_none() {
            return self.still.show(ui);
        }
        let locked = document.iter().zip(&state);
        let locked: Vec<_> = locked.map(|(it, state)| (&*it.path, &**state)).collect();
        let captures = Captures::new(&locked);

        let mut asked = Vec::new();
        self.still.begin(ui);
        self.show_columns(ui, calling, captures.as_ref(), &mut asked);
        self.still.end(ui);
        let is_about_capture = |action: &Action| {
            matches!(
                action,
                Action::Do(_) | Action::Reveal(_) | Action::RevealBytes(_) | Action::AddFilter(_)
            )
        };
        if let [Action::SignInTo(_)] = asked[..] {
            return calling.sign_in();
        }
        // These name events of this capture, so it has to be the open one by then.
        if asked.iter().any(is_about_capture) {
            actions.push(Action::OpenCallCapture);
        }
        actions.append(&mut asked);
    }

    /// Opens the bar that finds text in the result.
    pub fn find(&mut self) {
        self.response.find.open();
    }

    fn show_toolbar(&mut self, ui: &mut Ui, calling: &mut Calling, actions: &mut Vec<Action>) {
        let Some(connection) = &calling.connection else {
            return;
        };
        let is_up = matches!(connection.phase, Phase::Opening | Phase::Open);
        let mut wants_disconnect = false;
        ui.horizontal(|ui| {
            show_phase(ui, connection);
            right_to_left(ui, |ui| {
                self.is_choosing |= ui.button("Another server…").clicked();
                wants_disconnect = ui
                    .add_enabled(is_up, Button::new("Disconnect"))
                    .on_disabled_hover_text("The server is not running.")
                    .clicked();
                commands::button(ui, "Restart", Command::RestartServer, actions);
                if connection.document.is_some() && ui.button("Timeline").clicked() {
                    actions.push(Action::OpenCallCapture);
                    actions.push(Action::Do(Command::ShowTab(Tab::Timeline)));
                }
                let description = mono(connection.choice.description()).weak();
                layout::left_to_right(ui, |ui| ui.add(Label::new(description).truncate()));
            });
        });
        if let Some(address) = connection.visit.address() {
            ui.horizontal(|ui| {
                ui.strong("Sign in in your browser.");
                if ui.button("Copy the address").clicked() {
                    ui.ctx().copy_text(address.clone());
                }
                ui.add(Label::new(mono(address).weak()).truncate());
            });
        }
        for remark in &connection.remarks {
            let remark = text::printable(remark);
            ui.colored_label(palette(ui).warning, format!("⚠ {remark}"));
        }
        if wants_disconnect {
            calling.disconnect();
        }
    }

    fn show_columns(
        &mut self,
        ui: &mut Ui,
        calling: &mut Calling,
        captures: Option<&Captures>,
        actions: &mut Vec<Action>,
    ) {
        if let Some(captures) = captures {
            verdict::show(ui, captures, actions);
        }
        let Some(connection) = &mut calling.connection else {
            return;
        };
        let has_failed_to_open = connection.phase == Phase::Ended && connection.opened.is_none();
        if let Some(captures) = captures
            && has_failed_to_open
        {
            return findings::show(ui, captures, actions);
        }

        let panel = Frame::new().fill(palette(ui).panel).inner_margin(8);
        Panel::left("catalog")
            .frame(panel)
            .default_size(CATALOG_WIDTH)
            .size_range(NARROWEST..=2.0 * CATALOG_WIDTH)
            .show(ui, |ui| {
                self.catalog.show(ui, connection, &mut calling.selected)
            });
        let widest = (ui.available_width() - NARROWEST).max(NARROWEST);
        Panel::right("response")
            .frame(Frame::NONE)
            .default_size(ui.available_width() / 2.0)
            .size_range(NARROWEST..=widest)
            .show(ui, |ui| {
                ui.take_available_space();
                match &mut calling.connection {
                    Some(connection) if !connection.questions.is_empty() => {
                        question::show(ui, connection)
                    }
                    _ => {
                        let capture = captures.map(|captures| captures.at(0));
                        self.response.show(ui, calling, capture, actions)
                    }
                }
            });
        match calling.selected.clone() {
            Some(item) => self.request.show(ui, calling, &item),
            None => widgets::page(ui, "nothing", |ui| {
                ui.weak("Choose a tool, a resource or a prompt on the left.");
            }),
        }
    }
}

/// Whether the server is up, with its name and its revision.
fn show_phase(ui: &mut Ui, connection: &Connection) {
    let palette = palette(ui);
    let (colour, words) = match connection.phase {
        Phase::Opening => (palette.warning, "● Connecting…"),
        Phase::Open => (palette.good, "● Connected"),
        Phase::Leaving => (palette.warning, "● Disconnecting…"),
        Phase::Ended => (palette.faint, "○ Not connected"),
    };
    ui.colored_label(colour, words);
    if let Some(opened) = &connection.opened {
        let name = opened.server_name().unwrap_or_default();
        ui.strong(text::clip(name, MOST_NAME_BYTES));
        ui.weak(text::clip(&opened.version, MOST_NAME_BYTES));
    }
}
