//! What the server has listed, and to whom.

use serde_json::{Value, json};

use crate::analysis::session::test_capture::{
    TestCapture, notification, request, result, tool_call,
};
use crate::analysis::session::{
    EventId, Exchange, Kind, LineEnd, Listed, Message, Observer, Paging, Session, Stray,
    ToolsByCaller,
};

/// Follows a session as the rules do.
#[derive(Default)]
struct Watcher {
    tools: ToolsByCaller,
    /// For each call of the tool `a`, the title that its caller had been given for it.
    titles: Vec<Option<String>>,
    paging: Paging<usize>,
    /// For each page, its number within its listing.
    page_numbers: Vec<usize>,
}

impl Observer for Watcher {
    fn message(&mut self, session: &Session, message: &Message) {
        self.tools.observe(session, message);
        if message.kind == Kind::Request && message.method == "tools/call" {
            let tool = self.tools.current(session, message, "a");
            self.titles.push(tool.map(title));
        }
        self.paging.follow(session, message, |listing, _| {
            listing.state += 1;
            self.page_numbers.push(listing.state);
        });
    }

    fn stray(&mut self, _: &Session, _: &Stray) {}
    fn line_end(&mut self, _: &Session, _: &LineEnd) {}
    fn stderr(&mut self, _: &Session, _: EventId, _: &[u8]) {}
    fn exchange(&mut self, _: &Session, _: &Exchange) {}
}

fn watch(capture: &TestCapture) -> Watcher {
    let mut watcher = Watcher::default();
    capture.show_to(&mut watcher);
    watcher
}

fn title(item: &Listed) -> String {
    item.definition
        .root()
        .text_at("title")
        .unwrap()
        .into_owned()
}

fn list_tools(id: u32) -> Value {
    request(id, "tools/list", json!({}))
}

/// A page with one tool.
fn page(id: u32, name: &str, title: &str) -> Value {
    result(id, json!({"tools": [{"name": name, "title": title}]}))
}

#[test]
fn a_tool_keeps_its_place_and_gets_its_newest_definition() {
    let mut capture = TestCapture::new();
    capture.client(list_tools(1)).server(page(1, "b", "old b"));
    capture.client(list_tools(2)).server(page(2, "a", "a"));
    capture.client(list_tools(3)).server(page(3, "b", "new b"));
    let titles: Vec<_> = capture.session().catalog.tools().map(title).collect();
    assert_eq!(titles, ["new b", "a"]);
}

#[test]
fn a_prompt_does_not_replace_a_tool_of_its_name() {
    let mut capture = TestCapture::new();
    capture.client(list_tools(1)).server(page(1, "a", "tool"));
    capture.client(request(2, "prompts/list", json!({})));
    capture.server(result(
        2,
        json!({"prompts": [{"name": "a", "title": "prompt"}]}),
    ));
    let catalog = capture.session().catalog;
    assert_eq!(catalog.tools().map(title).collect::<Vec<_>>(), ["tool"]);
    assert_eq!(catalog.items.len(), 2);
}

#[test]
fn only_the_first_answer_to_a_listing_is_taken_in() {
    let mut capture = TestCapture::new();
    capture.client(list_tools(1)).server(page(1, "a", "first"));
    capture.server(page(1, "a", "again"));
    capture
        .client(tool_call(2, "a"))
        .server(page(2, "a", "no listing"));
    let titles: Vec<_> = capture.session().catalog.tools().map(title).collect();
    assert_eq!(titles, ["first"]);
}

#[test]
fn each_client_has_the_tools_that_it_was_given() {
    let mut capture = TestCapture::http();
    for (session, title) in [(1, "one"), (2, "two")] {
        capture.on(10 + session, Some(session)).post(list_tools(1));
        capture.respond_json(200, page(1, "a", title));
    }
    for session in [1, 2, 3] {
        capture
            .on(20 + session, Some(session))
            .post(tool_call(2, "a"));
    }
    let expected = [Some("one".to_owned()), Some("two".to_owned()), None];
    assert_eq!(watch(&capture).titles, expected);
}

#[test]
fn a_tool_is_unknown_from_an_announced_change_until_it_is_listed_again() {
    let mut capture = TestCapture::new();
    capture.client(list_tools(1)).server(page(1, "a", "old"));
    capture.server(notification("tools/list_changed", json!({})));
    capture.client(tool_call(2, "a"));
    capture.client(list_tools(3)).server(page(3, "a", "new"));
    capture.client(tool_call(4, "a"));
    assert_eq!(watch(&capture).titles, [None, Some("new".to_owned())]);
}

#[test]
fn a_listing_goes_on_only_with_the_cursor_that_was_offered() {
    let mut capture = TestCapture::new();
    let cursors = [
        (None, "x"),
        (Some("x"), "y"),
        (Some("made up"), "z"),
        (Some("y"), "w"),
    ];
    for (id, (cursor, next)) in (1..).zip(cursors) {
        capture.client(request(id, "tools/list", json!({"cursor": cursor})));
        capture.server(result(id, json!({"tools": [], "nextCursor": next})));
    }
    assert_eq!(watch(&capture).page_numbers, [1, 2, 1, 3]);
}
