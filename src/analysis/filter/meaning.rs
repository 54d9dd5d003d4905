//! Says in words what a filter was taken to mean, for a person whose filter has found nothing.

use std::ops::Range;

use super::{Condition, Filter, Search, Term};
use crate::base::text::{self, quote};

impl Filter {
    /// Such as `the tool is "weigh", and the content has the text "kg"`.
    pub fn meaning(&self) -> String {
        let terms: Vec<String> = self.terms.iter().map(Term::meaning).collect();
        terms.join(", and ")
    }
}

impl Term {
    fn meaning(&self) -> String {
        let alternatives: Vec<String> = self.alternatives.iter().map(Condition::meaning).collect();
        let any = alternatives.join(" or ");
        if self.is_negated {
            format!("it is not so that {any}")
        } else {
            any
        }
    }
}

impl Condition {
    fn meaning(&self) -> String {
        match self {
            Self::Method(name) => format!("the method is {}", quote(name)),
            Self::Tool(name) => format!("the tool, prompt or resource is {}", quote(name)),
            Self::Server(name) => format!("the server is {}", quote(name)),
            Self::Id(id) => format!("the JSON-RPC id is {}", quote(id)),
            Self::From(stream) => format!("the sender is {}", stream.name()),
            Self::Kind(kind) => format!("the kind of event is {}", kind.name()),
            Self::Status(status) => format!("the call's status is {}", status.name()),
            Self::Rule(rule) => format!("the rule {rule} points at the event"),
            Self::Latency(range) => format!("the latency is {}", bound(range, text::duration)),
            Self::Size(range) => format!("the size is {}", bound(range, text::size)),
            Self::Payload(Search::Text { text, .. }) => {
                format!("the content has the text {}", quote(text))
            }
            Self::Payload(Search::Argument { name, value }) => format!(
                "the whole argument {} is {} (a * stands for any part)",
                quote(name),
                quote(value)
            ),
        }
    }
}

fn bound(range: &Range<u64>, in_units: fn(u64) -> String) -> String {
    if range.end == u64::MAX {
        format!("from {} up", in_units(range.start))
    } else {
        format!("below {}", in_units(range.end))
    }
}
