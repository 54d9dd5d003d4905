//! Findings and events as people and programs read them. The JSON forms are contracts, with types of their own.

pub mod events;
pub mod export;
pub mod json;
pub mod junit;
pub mod rules;
pub mod sarif;
pub mod style;
pub mod terminal;

use crate::analysis::rules::{Finding, Report, Rule, Severity};

/// Which findings fail a run.
#[derive(Clone, Debug)]
pub struct Gate {
    pub fail_on: Severity,
    pub allowed: Vec<&'static Rule>,
}

impl Gate {
    pub fn fails(&self, report: &Report, finding: &Finding) -> bool {
        let is_allowed =
            |finding: &Finding| self.allowed.iter().any(|rule| rule.id == finding.rule.id);
        (finding.severity >= self.fail_on || finding.is_data_loss)
            && !is_allowed(finding)
            && !is_allowed(report.root(finding))
    }

    pub fn passes(&self, report: &Report) -> bool {
        !report
            .findings
            .iter()
            .any(|finding| self.fails(report, finding))
    }
}
