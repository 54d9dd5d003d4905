//! The state of the page on which a person calls a server by hand.

pub mod choice;
pub mod completions;
pub mod connection;
pub mod editor;
pub mod history;
pub mod recorded;
pub mod saved;
mod signing_in;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use self::choice::ServerChoice;
use self::connection::{Connection, Phase};
use self::editor::Editor;
use self::history::History;
use self::recorded::Recorded;
use super::Repaint;
use super::recorded_server::RecordedServer;
use crate::analysis::query::catalog::Category;
use crate::live::client::caller::Callable;
use crate::protocol::draft::Draft;

/// Names a tool, a prompt, a resource or a template.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    /// Which list it is in.
    pub category: Category,
    /// What a request calls it.
    pub name: String,
}

/// One connection at a time, and what outlives it: the forms and the history.
pub struct Calling {
    /// It stays after the server has gone, so that its forms and its verdict can still be seen.
    pub connection: Option<Connection>,
    /// A capture whose server waits for the person's consent.
    pub proposal: Option<(Recorded, RecordedServer)>,
    /// Whether the form's first field is to take the keyboard, as soon as it is there.
    pub wants_focus: bool,
    /// What the form is for.
    pub selected: Option<Item>,
    /// Every call that was made while the window has been open.
    pub history: History,
    /// What went wrong with the last thing that the person asked for.
    pub problem: Option<anyhow::Error>,
    /// A recorded call whose own server was not wanted.
    set_aside: Option<Recorded>,
    home: PathBuf,
    /// By the server's description, and the item.
    editors: HashMap<(String, Item), Editor>,
    /// Is started once the present server has gone, which may hold a port or a lock.
    next: Option<ServerChoice>,
    /// Is sent as soon as the new server has listed it.
    waiting_call: Option<Item>,
}

impl Calling {
    /// With no server yet. Captures go into the store in `home`.
    pub fn new(home: &Path) -> Self {
        Self {
            connection: None,
            proposal: None,
            wants_focus: false,
            selected: None,
            history: History::default(),
            problem: None,
            set_aside: None,
            home: home.to_owned(),
            editors: HashMap::new(),
            next: None,
            waiting_call: None,
        }
    }

    /// Takes in what the server has sent, and does what was waiting for it.
    pub fn catch_up(&mut self, window: &impl Repaint) {
        if let Some(connection) = &mut self.connection {
            connection.catch_up(window, &mut self.history);
        }
        let is_free = self.connection.iter().all(|it| it.phase == Phase::Ended);
        if is_free && let Some(choice) = self.next.take() {
            let earlier = self.connection.take();
            self.connection = Some(Connection::start(window, choice, &self.home, earlier));
        }
        let (Some(connection), None) = (&self.connection, &self.next) else {
            return;
        };
        if connection.phase == Phase::Ended {
            self.waiting_call = None;
        }
        let is_listed = |item: &mut Item| connection.has_listed(item.category);
        if let Some(item) = self.waiting_call.take_if(is_listed) {
            self.problem = self.send_item(item).err();
        }
    }

    /// Whether the server waits for the person.
    pub fn has_question(&self) -> bool {
        self.connection.iter().any(|it| !it.questions.is_empty())
    }

    /// Whether the server that calls go to is up, and has answered for this list.
    pub fn has_listed(&self, category: Category) -> bool {
        self.next.is_none() && self.connection.iter().any(|it| it.has_listed(category))
    }

    /// Connects to this server, in place of the present one.
    pub fn connect(&mut self, choice: ServerChoice) {
        if self.server() != choice.description() {
            self.selected = None;
        }
        self.disconnect();
        self.proposal = None;
        self.next = Some(choice);
        if let Some(recorded) = self.set_aside.take() {
            self.fill_from(recorded);
        }
    }

    /// Ends the server.
    pub fn disconnect(&mut self) {
        self.next = None;
        self.waiting_call = None;
        self.problem = None;
        if let Some(connection) = &mut self.connection {
            connection.leave();
        }
    }

    /// Starts the same server anew, as after an edit to its code.
    pub fn restart(&mut self) {
        if let Some(connection) = &self.connection {
            self.set_aside = None;
            self.connect(connection.choice.clone());
        }
    }

    /// Connects to the same server anew, and signs in whenever it asks.
    pub fn sign_in(&mut self) {
        if let Some(connection) = &mut self.connection {
            connection.choice.signs_in = true;
        }
        self.restart();
    }

    /// Sends the form. A server that has gone is started again first.
    pub fn send(&mut self) {
        match self.connection.as_ref().map(|it| it.phase) {
            Some(Phase::Open) => {
                let sent = self.selected.clone().map(|item| self.send_item(item));
                self.problem = sent.and_then(Result::err);
            }
            Some(Phase::Opening) => self.waiting_call = self.selected.clone(),
            Some(Phase::Leaving | Phase::Ended) => self.restart_and_send(),
            None => {}
        }
    }

    /// Sends the form to a fresh start of the server.
    pub fn restart_and_send(&mut self) {
        self.restart();
        self.waiting_call = self.selected.clone();
    }

    /// Fills the form from a capture. If that is of another server, it first needs consent.
    pub fn start_from(&mut self, window: &impl Repaint, recorded: Recorded) {
        match &self.connection {
            Some(connection) if recorded.is_of(connection) && recorded.signs_in => self.sign_in(),
            Some(connection) if recorded.is_of(connection) => self.fill_from(recorded),
            _ => {
                let server =
                    RecordedServer::new(window, &recorded.header, &recorded.capture, &self.home);
                self.proposal = Some((recorded, server));
            }
        }
    }

    /// Connects to the server that was proposed.
    pub fn accept_proposal(&mut self) -> Result<()> {
        let (recorded, server) = self.proposal.as_mut().context("no server is proposed")?;
        let choice = recorded.choice(server)?;
        self.set_proposal_aside();
        self.connect(choice);
        Ok(())
    }

    /// Keeps the proposal's call for whichever server is chosen next.
    pub fn set_proposal_aside(&mut self) {
        self.set_aside = self.proposal.take().map(|(recorded, _)| recorded);
    }

    /// The item as the server lists it now or, if it does not, with nothing known of it.
    pub fn callable(&self, item: &Item) -> Callable {
        let listed = self.connection.as_ref().and_then(|it| it.find(item));
        let unlisted = || Callable::unlisted(item.category, &item.name);
        listed.cloned().unwrap_or_else(unlisted)
    }

    /// The form of an item, held against the item's present schema.
    pub fn editor(&mut self, item: &Item) -> &mut Editor {
        let callable = self.callable(item);
        let editor = self.editors.entry((self.server(), item.clone()));
        let editor = editor.or_insert_with(|| Editor::starting(callable.schema()));
        editor.use_schema(callable.schema());
        editor
    }

    /// Puts these arguments into an item's form.
    pub fn fill(&mut self, item: &Item, arguments: Draft) {
        self.editor(item).set_arguments(arguments);
    }

    /// Describes the server that calls go to, which tells its forms and history from those of others.
    pub fn server(&self) -> String {
        let present = self.connection.as_ref().map(|it| &it.choice);
        let choice = self.next.as_ref().or(present);
        choice.map(ServerChoice::description).unwrap_or_default()
    }

    fn fill_from(&mut self, recorded: Recorded) {
        let Some(item) = recorded.item else { return };
        if let Some(arguments) = recorded.arguments {
            self.fill(&item, arguments);
        }
        self.selected = Some(item);
        self.proposal = None;
        self.wants_focus = true;
    }

    fn send_item(&mut self, item: Item) -> Result<()> {
        let arguments = self.editor(&item).arguments_to_send()?;
        let request = self.callable(&item).request(&arguments)?;
        let server = self.server();
        let connection = self.connection.as_ref().context("there is no server")?;
        let number = connection.caller.send(request);
        let capture = connection.capture().unwrap_or_default();
        self.history.begin(server, item, arguments, number, capture);
        Ok(())
    }
}
