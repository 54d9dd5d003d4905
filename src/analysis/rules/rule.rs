//! What a rule says about itself.

use anyhow::{Result, bail};

use super::role::Role;
use super::{GROUPS, Severity};
use crate::base::text;

/// A kind of fault, in the words that `explain` and docs/rules.md show.
#[derive(Debug)]
pub struct Rule {
    /// Its name in reports, filters and flags. Users rely on it, so it never changes.
    pub id: &'static str,
    /// The highest that its findings have.
    pub severity: Severity,
    /// How its findings stand to those of other rules.
    pub(super) role: Role,
    /// The fault, in one sentence.
    pub summary: &'static str,
    /// How the fault comes about, and what it does to a session.
    pub explanation: &'static str,
    /// What to change, unless a finding has advice of its own.
    pub fix: &'static str,
    /// A page of the specification, such as `2026-07-28/basic/transports/stdio`, or nothing.
    pub spec: &'static str,
}

impl Rule {
    /// Every rule, in the order of the manual.
    pub fn all() -> impl Iterator<Item = &'static Rule> {
        GROUPS.iter().flat_map(|(_, rules)| rules.iter().copied())
    }

    /// The rule with this id. The error suggests the nearest one.
    pub fn named(id: &str) -> Result<&'static Rule> {
        if let Some(rule) = Self::all().find(|rule| rule.id == id) {
            return Ok(rule);
        }
        let ids = Self::all().map(|rule| rule.id);
        let nearest = text::nearest(id, ids).unwrap_or_default();
        let asked = text::quote(id);
        bail!("there is no rule {asked}: did you mean {nearest}?")
    }

    /// The address of its page in the specification, if it has one.
    pub fn spec_url(&self) -> Option<String> {
        if self.spec.is_empty() {
            return None;
        }
        let page = self.spec;
        Some(format!(
            "https://modelcontextprotocol.io/specification/{page}"
        ))
    }
}
