//! Tests of the filter language: what it reads, what it refuses, and which events it chooses.

use serde_json::json;

use super::quoting::unquoted;
use super::{Filter, completions, name_fits, quoted};
use crate::analysis::Loaded;
use crate::analysis::session::EventId;
use crate::analysis::session::test_capture::{TestCapture, error, request, tool_call, tool_result};
use crate::base::text::SECOND;

/// The comments give the numbers of its events.
fn sample() -> Loaded {
    let mut capture = TestCapture::new();
    // 0 and 1: a call that takes 200 ms.
    capture.client(tool_call(1, "get order")).wait(200_000);
    capture.server(tool_result(1, "Not Found"));
    // 2 and 3: one that fails after 2 s.
    capture.client(request("two", "prompts/list", json!({})));
    capture.wait(2 * SECOND).server(error("two", -32603));
    // 4 and 6: one whose reply is glued to the text 5.
    capture.client(tool_call(3, "get_user"));
    capture.data("server", "busy").server(tool_result(3, "Ada"));
    // 7: 1,024 bytes of stderr. 8: the exit.
    capture
        .data("stderr", &format!("{}\n", "x".repeat(1023)))
        .exit(1);
    capture.load()
}

fn parse(text: &str) -> Filter {
    text.parse().unwrap()
}

/// The events of the sample that pass a filter.
fn chosen(text: &str) -> Vec<EventId> {
    chosen_in(&sample(), text)
}

fn chosen_in(loaded: &Loaded, text: &str) -> Vec<EventId> {
    let filter = parse(text);
    let mut messages = loaded.messages();
    let passes = |&event: &EventId| {
        let answer = filter.matches(
            &loaded.session,
            &loaded.report,
            event,
            |search, searched| {
                let payload = messages.bytes(searched).unwrap();
                Some(search.hits(loaded.session.event(searched), &payload))
            },
        );
        answer.unwrap()
    };
    (0..loaded.session.events.len() as EventId)
        .filter(passes)
        .collect()
}

/// Whether the first search of a filter hits this payload.
fn finds(filter: &str, payload: &str) -> bool {
    let filter = parse(filter);
    let pattern = filter.searches().next().unwrap().pattern().unwrap();
    pattern.is_match(payload.as_bytes())
}

#[test]
fn each_field_chooses_its_events() {
    assert_eq!(chosen("method:tools"), [0, 1, 4, 6]);
    assert_eq!(chosen(r#"tool:"get order""#), [0, 1]);
    assert_eq!(chosen("id:3"), [4, 6]);
    assert_eq!(chosen("id:two"), [2, 3]);
    assert_eq!(chosen("FROM:Client"), [0, 2, 4]);
    assert_eq!(chosen("kind:stray"), [5]);
    assert_eq!(chosen("status:ok"), [0, 1]);
    assert_eq!(chosen("rule:glued-text kind:response"), [6]);
}

#[test]
fn a_lost_reply_is_an_error_too() {
    assert_eq!(chosen("status:lost"), [4, 6]);
    assert_eq!(chosen("status:error"), [2, 3, 4, 6]);
}

#[test]
fn terms_narrow_and_alternatives_widen() {
    assert_eq!(chosen("  ").len(), 9);
    assert_eq!(chosen("method:tools from:server"), [1, 6]);
    assert_eq!(chosen("kind:stray|stderr"), [5, 7]);
    assert_eq!(chosen("ada|id:1|two"), [0, 1, 2, 3, 6]);
    assert_eq!(chosen("-kind:request|response"), [5, 7, 8]);
}

#[test]
fn amounts_have_units_and_exact_bounds() {
    assert_eq!(chosen("latency>200ms"), [2, 3]);
    assert_eq!(chosen("latency>=200"), [0, 1, 2, 3]);
    assert_eq!(chosen("latency<0.2s"), [4, 6]);
    assert_eq!(chosen("latency<=200000us"), [0, 1, 4, 6]);
    assert_eq!(chosen("size>=1KB"), [7]);
    assert!(chosen("size>1kb").is_empty());
    assert_eq!(chosen("size<5"), [5]);
}

#[test]
fn a_text_is_searched_in_payloads_and_in_the_words_of_process_events() {
    assert_eq!(chosen(r#""not found""#), [1]);
    assert_eq!(chosen("exited"), [8]);
}

#[test]
fn a_text_is_found_however_json_escapes_it() {
    assert!(finds("café", r"CAF\u00C9"));
    assert!(finds("😀", r"\ud83d\ude00"));
    assert!(finds("https://a/b", r"https:\/\/a\/b"));
    assert!(finds(r#""say \"hi\"""#, r#"say \\\"hi\\\""#));
    assert!(finds(r#""a:b|c""#, "a:b|c"));
    assert!(!finds("a.c", "abc"));
}

#[test]
fn the_answer_waits_for_a_search_only_if_it_depends_on_it() {
    let loaded = sample();
    let answer = |text| parse(text).matches(&loaded.session, &loaded.report, 0, |_, _| None);
    assert_eq!(answer("word id:1"), None);
    assert_eq!(answer("-word"), None);
    assert_eq!(answer("word id:2"), Some(false));
    assert_eq!(answer("word|id:1"), Some(true));
}

#[test]
fn a_name_is_matched_whole_by_segments_or_with_wildcards() {
    let name = "resources/templates/list";
    for pattern in [
        name,
        "resources",
        "resources/",
        "*list",
        "res*temp*/*t",
        "*",
    ] {
        assert!(name_fits(pattern, name), "{pattern}");
    }
    for pattern in [
        "resource",
        "templates",
        "*templates",
        "*list*temp*",
        "resource?/*",
    ] {
        assert!(!name_fits(pattern, name), "{pattern}");
    }
    assert!(!name_fits("ab*ba", "aba"));
}

#[test]
fn an_error_names_the_term_at_fault_and_says_what_to_write() {
    let cases = [
        ("\"open id:1", "this quote is never closed"),
        ("-", "there is nothing to search for here"),
        ("a||b", "there is nothing to search for here"),
        ("tool:", "tool needs a colon and a value"),
        ("id>3", "id needs a colon and a value"),
        ("size:3", "write a size as in size>10kb or size<2mb"),
        (
            "latency>2h",
            "write a latency as in latency>200ms or latency<2s",
        ),
        (
            "status:ok|eror",
            "there is no status \"eror\": did you mean error?",
        ),
        (
            "rule:glued",
            "there is no rule \"glued\": did you mean glued-text?",
        ),
        (
            "methd:ping",
            "there is no field \"methd\": did you mean method? For an argument, write arg.methd:VALUE. \
             To search for this text, put it in quotes.",
        ),
    ];
    for (term, message) in cases {
        let text = format!("é {term}");
        let error = text.parse::<Filter>().unwrap_err();
        assert_eq!(error.message, message);
        assert_eq!(&text[error.span], term);
    }
}

#[test]
fn a_quoted_value_is_read_back_as_one_term() {
    for value in ["plain", "a b", "a|b", r#"a"b"#, r"a\", r#"\" x"#] {
        let spelled = quoted(value);
        assert_eq!(unquoted(&spelled), value);
        let filter = parse(&format!("tool:{spelled} id:1"));
        assert_eq!(filter.terms.len(), 2, "{spelled}");
        assert_eq!(filter.terms[0].alternatives.len(), 1, "{spelled}");
    }
}

#[test]
fn completions_replace_the_last_field_or_value() {
    let loaded = sample();
    let completed = |text: &str| -> Vec<String> {
        let (start, offers) = completions(text, &loaded.session, &loaded.report);
        let kept = &text[..start];
        offers
            .iter()
            .map(|offer| format!("{kept}{offer}"))
            .collect()
    };
    assert_eq!(
        completed("id:1 -s"),
        ["id:1 -server:", "id:1 -status:", "id:1 -size>"]
    );
    assert_eq!(completed("kind:stray|res"), ["kind:stray|response"]);
    assert_eq!(
        completed("tool:g"),
        [r#"tool:"get order""#, "tool:get_user"]
    );
    assert!(completed("status:ok").is_empty());
    assert!(completed("nothing:").is_empty());
}

#[test]
fn a_text_is_found_as_a_row_shows_it() {
    let in_text = json!({"text": r#"{"city": "Z\u00fcrich", "zip": 8001}"#}).to_string();
    for filter in [
        "Zürich",
        r#""city":"Zürich""#,
        r#""city: zürich, zip: 8001""#,
    ] {
        assert!(finds(filter, &in_text), "{filter}");
    }
    assert!(finds("customer_id:C-7", r#"{"customer_id":"C-7"}"#));
    assert!(finds(r#""two lines""#, r#""two\nlines""#));
    assert!(finds("it's", r#""it\u0027s""#));
    assert!(!finds(r#""city: Bern""#, &in_text));
}

#[test]
fn an_argument_is_found_by_its_whole_value_in_both_halves_of_its_call() {
    let mut capture = TestCapture::new();
    let arguments = [
        json!({"id": 7, "to": {"city": "Zürich"}, "tags": ["a", "b c"]}),
        json!({"id": 17, "to.city": "Bern", "note": ""}),
    ];
    for (id, arguments) in (1..).zip(arguments) {
        let params = json!({"name": "ship", "arguments": arguments});
        capture.client(request(id, "tools/call", params));
        capture.server(tool_result(id, r#"{"id": 7}"#));
    }
    let loaded = capture.load();
    let cases: [(&str, &[EventId]); 9] = [
        ("arg.id:7", &[0, 1]),
        ("arg.id:*7", &[0, 1, 2, 3]),
        ("arg.id:8|17", &[2, 3]),
        ("-arg.id:7 kind:request", &[2]),
        ("arg.to.city:ZÜRICH", &[0, 1]),
        ("arg.to.city:bern", &[2, 3]),
        (r#"arg.tags:"b c""#, &[0, 1]),
        (r#"arg.note:"""#, &[2, 3]),
        ("arg.to:*", &[0, 1]),
    ];
    for (filter, expected) in cases {
        assert_eq!(chosen_in(&loaded, filter), expected, "{filter}");
    }
    for wrong in ["arg.id", "arg.id:", "arg.:7", "arg:7"] {
        let error = wrong.parse::<Filter>().unwrap_err();
        assert!(error.message.contains("arg.city:Bern"), "{wrong}");
    }
}

#[test]
fn a_server_is_chosen_by_its_name() {
    let mut loaded = sample();
    loaded.session.header.name = Some("docs".to_owned());
    assert_eq!(chosen_in(&loaded, "server:do* id:1"), [0, 1]);
    assert!(chosen_in(&loaded, "server:tickets").is_empty());
}

#[test]
fn a_filter_says_what_it_means() {
    assert_eq!(
        parse("tool:a|b -kg latency>=2s").meaning(),
        "the tool, prompt or resource is \"a\" or the tool, prompt or resource is \"b\", and it is \
         not so that the content has the text \"kg\", and the latency is from 2.0 s up"
    );
}
