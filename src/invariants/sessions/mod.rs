//! Generated sessions are judged healthy, and damaged ones get a rule that fits the damage.
//!
//! Random bytes seldom get past the framing, so these tests begin with a valid session: a `plan`
//! becomes a `script` of messages, which `damage` may change, and `recording` writes as a capture.
//! They know a report's rules and severities, and none of its words.
//!
//! To look further, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

mod damage;
mod plan;
mod recording;
mod script;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use self::plan::{Plan, Transport};
use self::recording::{Recording, Shutdown};
use self::script::Script;
use super::{assert_printable, load};
use crate::analysis::rules::Severity;
use crate::analysis::verdict::Report;

/// Text that a careless `print` might write. It is no JSON, and opens none.
const PRINTED: &str = "[A-Zé][a-z]{2,8}[a-z0-9 .:=é]{0,20}";

/// The rules that can name a message whose bytes are no longer JSON.
const UNREADABLE: &[&str] = &[
    "bad-encoding",
    "glued-text",
    "invalid-json",
    "split-message",
    "stray-json",
    "stray-text",
    "truncated-message",
];

/// The rules that may stand beside one of those. Once its id or its `jsonrpc` is gone, nothing ties
/// a reply to its call, and a byte that is not UTF-8 may also spoil a key.
const FOLLOWS_UNREADABLE: &[&str] = &[
    "invalid-envelope",
    "invalid-shape",
    "stream-cut",
    "unanswered-request",
];

/// What a report must keep wherever the bytes are cut, for one finding.
#[derive(Debug, PartialEq)]
struct Found {
    rule: &'static str,
    severity: Severity,
    count: usize,
    caused_by: Option<usize>,
}

fn found_in(report: &Report) -> Vec<Found> {
    let findings = report.findings.iter();
    findings
        .map(|finding| Found {
            rule: finding.rule.id,
            severity: finding.severity,
            count: finding.count,
            caused_by: finding.caused_by,
        })
        .collect()
}

/// Records the script, and returns the rules of the errors and warnings that no other explains. On
/// the way, it asserts that the report is printable, and that the findings stay the same when the
/// bytes are cut into other reads.
fn faults(plan: &Plan, script: &Script, shutdown: Shutdown) -> Vec<&'static str> {
    let recording = Recording::of(plan, script, shutdown);
    let whole = recording.capture();
    // The test harness shows this only after a failure.
    println!("{}", String::from_utf8_lossy(&whole));

    let loaded = load(&whole).unwrap();
    assert_printable(&loaded);
    let recut = load(&recording.cut_into(&plan.read_sizes).capture()).unwrap();
    assert_eq!(found_in(&recut.report), found_in(&loaded.report));
    loaded.report.faults().map(|fault| fault.rule.id).collect()
}

/// At least one fault names the unreadable message, and any others can follow from that.
#[track_caller]
fn assert_unreadable(faults: &[&str]) {
    let is_named = faults.iter().any(|rule| UNREADABLE.contains(rule));
    let fits = |rule| UNREADABLE.contains(rule) || FOLLOWS_UNREADABLE.contains(rule);
    assert!(is_named && faults.iter().all(fits), "{faults:?}");
}

fn config() -> ProptestConfig {
    ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(13),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_valid_session_is_healthy(plan in plan::over_any_transport()) {
        let faults = faults(&plan, &Script::of(&plan), Shutdown::Clean);
        assert!(faults.is_empty(), "{faults:?}");
    }

    #[test]
    fn a_printed_line_is_stray_text(
        plan in plan::over(Transport::Stdio),
        place: Index,
        text in PRINTED,
    ) {
        let mut script = Script::of(&plan);
        damage::print_line(&mut script, place, &text);
        assert_eq!(faults(&plan, &script, Shutdown::Clean), ["stray-text"]);
    }

    #[test]
    fn text_before_a_reply_is_glued(
        plan in plan::over(Transport::Stdio),
        reply: Index,
        text in PRINTED,
    ) {
        let mut script = Script::of(&plan);
        damage::glue_before(&mut script, reply, &text);
        assert_eq!(faults(&plan, &script, Shutdown::Clean), ["glued-text"]);
    }

    #[test]
    fn text_after_a_reply_is_glued(
        plan in plan::over(Transport::Stdio),
        reply: Index,
        text in PRINTED,
    ) {
        let mut script = Script::of(&plan);
        damage::glue_after(&mut script, reply, &text);
        assert_eq!(faults(&plan, &script, Shutdown::Clean), ["glued-text"]);
    }

    #[test]
    fn a_dropped_reply_leaves_a_request_unanswered(
        plan in plan::over_any_transport(),
        reply: Index,
    ) {
        let mut script = Script::of(&plan);
        damage::drop_reply(&mut script, reply);
        assert_eq!(faults(&plan, &script, Shutdown::Clean), ["unanswered-request"]);
    }

    #[test]
    fn a_doubled_reply_is_a_duplicate(plan in plan::over_any_transport(), reply: Index) {
        let mut script = Script::of(&plan);
        damage::double_reply(&mut script, reply);
        assert_eq!(faults(&plan, &script, Shutdown::Clean), ["duplicate-response"]);
    }

    #[test]
    fn an_id_of_the_other_type_is_a_mismatch(plan in plan::over_any_transport(), reply: Index) {
        let mut script = Script::of(&plan);
        damage::retype_id(&mut script, reply);
        assert_eq!(faults(&plan, &script, Shutdown::Clean), ["id-mismatch"]);
    }

    #[test]
    fn an_exit_before_a_reply_is_a_crash(plan in plan::over(Transport::Stdio), reply: Index) {
        let mut script = Script::of(&plan);
        damage::stop_before(&mut script, reply);
        assert_eq!(faults(&plan, &script, Shutdown::Crash), ["server-crash"]);
    }

    #[test]
    fn a_reply_without_its_end_is_unreadable(
        plan in plan::over_any_transport(),
        reply: Index,
        place: Index,
    ) {
        let mut script = Script::of(&plan);
        damage::cut_short(&mut script, reply, place);
        assert_unreadable(&faults(&plan, &script, Shutdown::Clean));
    }

    #[test]
    fn a_flipped_bit_is_found_if_it_breaks_the_json(
        plan in plan::over_any_transport(),
        reply: Index,
        place: Index,
        bit in 0..u8::BITS,
    ) {
        let mut script = Script::of(&plan);
        let changed = damage::flip_bit(&mut script, reply, place, bit);
        let faults = faults(&plan, &script, Shutdown::Clean);
        // What is still JSON may be another valid message, or break any rule at all.
        if serde_json::from_slice::<serde_json::Value>(&changed).is_err() {
            assert_unreadable(&faults);
        }
    }
}
