//! What a capture gives to start from: its server, and perhaps one of its calls.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::Item;
use super::choice::ServerChoice;
use super::connection::Connection;
use crate::analysis::query::catalog::Category;
use crate::analysis::session::CallId;
use crate::base::text;
use crate::capture::{Header, Lack, Payloads};
use crate::gui::model::captures::Capture;
use crate::gui::model::recorded_server::{RecordedServer, unchecked_target};
use crate::hosts::Target;
use crate::live::client::caller::Callable;
use crate::output::calling::command::{self, Shell};
use crate::protocol::draft::Draft;
use crate::protocol::json::Json;
use crate::protocol::mcp::Revision;

/// The largest request that is put into a form.
const MOST_BYTES: usize = 1 << 20;

/// A recorded server. Nothing that it names is run or looked at before the person agrees.
#[derive(Clone)]
pub struct Recorded {
    /// How the server was started or reached.
    pub header: Header,
    /// What to show the form of.
    pub item: Option<Item>,
    /// What to put into that form.
    pub arguments: Option<Draft>,
    /// The revision of the recorded call, in which the server is to answer again.
    pub revision: Option<Revision>,
    /// Whether the person wants to sign in to it.
    pub signs_in: bool,
    /// Where it is recorded.
    pub capture: PathBuf,
}

impl Recorded {
    /// A capture's server, with the form of one of its items as that stands.
    pub fn server_of(capture: &Capture, item: Option<Item>) -> Self {
        Self {
            header: capture.session.header.clone(),
            item,
            arguments: None,
            revision: None,
            signs_in: false,
            capture: capture.path.to_owned(),
        }
    }

    /// The operation that a call belongs to, with its recorded arguments.
    pub fn call(capture: &Capture, call: Option<CallId>) -> Result<Self> {
        let session = capture.session;
        let no_form =
            "Only a call of a tool, a prompt or a resource has a form. Shift+R replays any call.";
        let first = session.call(call.context(no_form)?).operation;
        let category = Category::used_by(session.method(first)).context(no_form)?;
        ensure!(
            !session.header.lacks(Lack::Payloads),
            "This capture was imported from a log that shows no arguments."
        );
        let event = session.request(first);
        let most = text::size(MOST_BYTES as u64);
        ensure!(
            event.place.len as usize <= MOST_BYTES,
            "A request of more than {most} is too large for a form."
        );
        let bytes = Payloads::new(capture.source).read(event.place, MOST_BYTES)?;
        let request = Json::parse(event.text(&bytes)).context("The request is not JSON.")?;
        let params = request.root().get("params");
        let name = params.and_then(|it| it.text_at("name").or(it.text_at("uri")));
        let item = Item {
            category,
            name: name.context("The request names nothing.")?.into_owned(),
        };
        let arguments = params.and_then(|it| Draft::parse_object(it.get("arguments")?.raw()).ok());
        Ok(Self {
            arguments: Some(arguments.unwrap_or_default()),
            revision: session.call(first).revision,
            ..Self::server_of(capture, Some(item))
        })
    }

    /// The server, once the person has agreed.
    pub(super) fn choice(&self, server: &mut RecordedServer) -> Result<ServerChoice> {
        let mut choice = ServerChoice::of(server.target()?);
        choice.revision = self.revision;
        choice.signs_in = self.signs_in;
        choice.entry = server.entry_words();
        choice.recorded_in = Some(self.capture.clone());
        Ok(choice)
    }

    /// The `tapline call` that makes its call again. It holds no variable's value.
    pub fn command(&self, server: &mut RecordedServer) -> Result<String> {
        let item = self.item.as_ref().context("no call is chosen")?;
        let callable = Callable::unlisted(item.category, &item.name);
        let words = match server.entry_words() {
            Some(words) => words,
            None => ServerChoice::of(unchecked_target(&self.header)?).words(),
        };
        command::line(
            &callable,
            &self.arguments.clone().unwrap_or_default(),
            &words,
            Shell::HERE,
        )
    }

    /// Whether the person has already chosen this same server.
    pub(super) fn is_of(&self, connection: &Connection) -> bool {
        let Some(document) = &connection.document else {
            return false;
        };
        if document.path == self.capture
            || connection.choice.recorded_in.as_ref() == Some(&self.capture)
        {
            return true;
        }
        let is_same_server = |target: Target| match (&target, &connection.choice.target) {
            (Target::Url { url, .. }, Target::Url { url: chosen, .. }) => url == chosen,
            (
                Target::Command { command, cwd, .. },
                Target::Command {
                    command: chosen,
                    cwd: chosen_cwd,
                    ..
                },
            ) => {
                let chosen_cwd = chosen_cwd.clone().or(std::env::current_dir().ok());
                command == chosen && *cwd == chosen_cwd
            }
            _ => false,
        };
        unchecked_target(&self.header).is_ok_and(is_same_server)
    }
}
