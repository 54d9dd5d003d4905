//! Links each symptom to its cause, and puts the findings in the order of a report.

use std::cmp::Reverse;

use crate::analysis::rules::{Finding, Severity};
use crate::analysis::session::EventId;

/// Orders findings whose events are sorted: the gravest cause first, each followed by its
/// symptoms. Afterwards every `caused_by` points at a finding that nothing else explains.
pub fn rank(mut findings: Vec<Finding>) -> Vec<Finding> {
    link_by_events(&mut findings);
    link_to_roots(&mut findings);
    in_order(&findings)
}

/// Decides between findings that are otherwise equal. The fields count in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct TieBreak {
    /// An earlier input comes first, and for one input an earlier concern or a narrower rule.
    found_at: u64,
    rule: &'static str,
    /// This decides only among the findings of one rule.
    index: usize,
}

impl TieBreak {
    fn of(findings: &[Finding], index: usize) -> Self {
        Self {
            found_at: findings[index].found_at,
            rule: findings[index].rule.id,
            index,
        }
    }
}

/// A finding's sort key. The fields count in this order. Those of the cause come first, which
/// keeps a cause and its symptoms together.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    cause_severity: Reverse<Severity>,
    cause_is_costly: Reverse<bool>,
    cause_first_event: Option<EventId>,
    cause_tie_break: TieBreak,
    is_symptom: bool,
    first_event: Option<EventId>,
    tie_break: TieBreak,
}

impl Place {
    /// A finding that nothing explains counts as its own cause.
    fn of(findings: &[Finding], index: usize) -> Self {
        let finding = &findings[index];
        let cause_index = finding.caused_by.unwrap_or(index);
        let cause = &findings[cause_index];
        Self {
            cause_severity: Reverse(cause.severity),
            cause_is_costly: Reverse(cause.is_costly),
            cause_first_event: cause.events.first().copied(),
            cause_tie_break: TieBreak::of(findings, cause_index),
            is_symptom: cause_index != index,
            first_event: finding.events.first().copied(),
            tie_break: TieBreak::of(findings, index),
        }
    }
}

/// Turns each `follows_event` into a `caused_by`: the error that has that event as evidence.
fn link_by_events(findings: &mut [Finding]) {
    for index in 0..findings.len() {
        if let Some(event) = findings[index].follows_event {
            findings[index].caused_by = error_at(findings, event);
        }
    }
}

/// The first error that has this event as evidence, and does not itself follow from an event.
fn error_at(findings: &[Finding], event: EventId) -> Option<usize> {
    let covers_event = |finding: &Finding| {
        finding.severity == Severity::Error
            && finding.follows_event.is_none()
            && finding.events.binary_search(&event).is_ok()
    };
    (0..findings.len())
        .filter(|&index| covers_event(&findings[index]))
        .min_by_key(|&index| TieBreak::of(findings, index))
}

/// Points every symptom straight at a finding that nothing else explains. One that is graver than
/// that finding stands alone, or it would be hidden behind a lesser one.
fn link_to_roots(findings: &mut [Finding]) {
    // Cutting one link changes the chains that run through it, so the order has to be fixed.
    let mut order: Vec<usize> = (0..findings.len()).collect();
    order.sort_by_key(|&index| TieBreak::of(findings, index));
    for index in order {
        let severity = findings[index].severity;
        let root = root_of(findings, index);
        findings[index].caused_by = root.filter(|&root| findings[root].severity >= severity);
    }
}

/// The end of a finding's chain of causes. It has none if nothing explains it, or in a circle.
fn root_of(findings: &[Finding], index: usize) -> Option<usize> {
    let mut cause = findings[index].caused_by?;
    // A chain with more links than there are findings is a circle.
    for _ in 0..findings.len() {
        match findings[cause].caused_by {
            Some(deeper) => cause = deeper,
            None => return Some(cause),
        }
    }
    None
}

/// Sorts the findings by their [`Place`], and renumbers each `caused_by` to match.
fn in_order(findings: &[Finding]) -> Vec<Finding> {
    let mut order: Vec<usize> = (0..findings.len()).collect();
    order.sort_by_key(|&index| Place::of(findings, index));
    let mut new_index = vec![0; findings.len()];
    for (new, &old) in order.iter().enumerate() {
        new_index[old] = new;
    }
    let renumbered = |finding: &Finding| Finding {
        caused_by: finding.caused_by.map(|old| new_index[old]),
        ..finding.clone()
    };
    order
        .iter()
        .map(|&old| renumbered(&findings[old]))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::rules::Rule;

    fn error(name: &str, event: EventId) -> Finding {
        Finding {
            headline: name.to_owned(),
            severity: Severity::Error,
            events: vec![event],
            ..Finding::new(Rule::all().next().unwrap(), 0)
        }
    }

    fn warning(name: &str, event: EventId) -> Finding {
        Finding {
            severity: Severity::Warning,
            ..error(name, event)
        }
    }

    fn costly(finding: Finding) -> Finding {
        Finding {
            is_costly: true,
            ..finding
        }
    }

    fn symptom_of(cause: usize, finding: Finding) -> Finding {
        Finding {
            caused_by: Some(cause),
            ..finding
        }
    }

    fn following(event: EventId, finding: Finding) -> Finding {
        Finding {
            follows_event: Some(event),
            ..finding
        }
    }

    /// The names in their order, with a symptom written as `symptom<cause`.
    fn ranked(findings: Vec<Finding>) -> Vec<String> {
        let findings = rank(findings);
        let name = |finding: &Finding| match finding.caused_by {
            Some(cause) => format!("{}<{}", finding.headline, findings[cause].headline),
            None => finding.headline.clone(),
        };
        findings.iter().map(name).collect()
    }

    #[test]
    fn severity_counts_first_then_cost_then_time() {
        let findings = vec![
            costly(warning("warning", 0)),
            error("late", 5),
            error("early", 1),
            costly(error("costly", 9)),
        ];
        assert_eq!(ranked(findings), ["costly", "early", "late", "warning"]);
    }

    #[test]
    fn symptoms_follow_the_root_of_their_chain() {
        let findings = vec![
            symptom_of(3, error("silence", 8)),
            error("other", 4),
            error("print", 3),
            symptom_of(2, warning("crash", 1)),
        ];
        let expected = ["print", "crash<print", "silence<print", "other"];
        assert_eq!(ranked(findings), expected);
    }

    #[test]
    fn an_error_is_no_symptom_of_a_warning() {
        let findings = vec![warning("slow", 1), symptom_of(0, error("crash", 2))];
        assert_eq!(ranked(findings), ["crash", "slow"]);
    }

    #[test]
    fn a_circle_of_causes_is_cut() {
        let findings = vec![
            symptom_of(1, error("hen", 1)),
            symptom_of(0, error("egg", 2)),
        ];
        assert_eq!(ranked(findings), ["hen", "egg<hen"]);
    }

    #[test]
    fn only_an_error_at_the_event_explains_what_follows_from_it() {
        let findings = vec![
            following(1, error("crash", 5)),
            following(2, warning("reply", 6)),
            error("garbage", 1),
            warning("odd", 2),
        ];
        let expected = ["garbage", "crash<garbage", "odd", "reply"];
        assert_eq!(ranked(findings), expected);
    }

    #[test]
    fn a_tie_goes_to_the_earlier_round_and_then_to_the_id() {
        let mut rules: Vec<&Rule> = Rule::all().collect();
        rules.sort_by_key(|rule| rule.id);
        let found = |name, rule, found_at| Finding {
            rule,
            found_at,
            ..error(name, 1)
        };
        let mut findings = vec![
            found("first", rules[2], 0),
            found("second", rules[0], 1),
            found("third", rules[1], 1),
        ];
        assert_eq!(ranked(findings.clone()), ["first", "second", "third"]);
        findings.reverse();
        assert_eq!(ranked(findings), ["first", "second", "third"]);
    }
}
