//! Compares two captures, area by area.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::difference::{Area, ChangeKind};
use super::listings::Offers;
use super::{Comparer, Delta, Difference, answers, latency};
use crate::analysis::Loaded;
use crate::analysis::session::Opening;
use crate::analysis::verdict::Report;

/// Each area that the server lists, with the capability that declares it.
const LISTED_AREAS: [(Area, &str); 3] = [
    (Area::Tool, "tools"),
    (Area::Resource, "resources"),
    (Area::Prompt, "prompts"),
];

/// Values that are compared with the ones of the same name.
type NamedValues = BTreeMap<String, Value>;

/// All that differs between two captures, whatever the order of their calls.
pub fn compare(old: &Loaded, new: &Loaded, comparer: &Comparer) -> Vec<Difference> {
    let mut found = compare_versions(&old.session.opening, &new.session.opening);

    let old_capabilities = capabilities(&old.session.opening, comparer);
    let new_capabilities = capabilities(&new.session.opening, comparer);
    found.extend(compare_named(
        Area::Capability,
        &old_capabilities,
        &new_capabilities,
    ));

    let old_offers = Offers::read(old);
    let new_offers = Offers::read(new);
    for (area, capability) in LISTED_AREAS {
        let before = old_offers.definitions(capability, comparer);
        let after = new_offers.definitions(capability, comparer);
        found.extend(compare_named(area, &before, &after));
    }

    found.extend(answers::compare(old, new, comparer));
    found.extend(faults_only_in(
        &old.report,
        &new.report,
        ChangeKind::Removed,
    ));
    found.extend(faults_only_in(&new.report, &old.report, ChangeKind::Added));
    found.extend(latency::compare(&old.session, &new.session));
    found
}

/// Compares the version of the protocol, and that of the server.
fn compare_versions(old: &Opening, new: &Opening) -> Vec<Difference> {
    let protocol = version_change("protocol", old.agreed(), new.agreed());
    let old_server = old.server.describe();
    let new_server = new.server.describe();
    let server = version_change("server", old_server.as_deref(), new_server.as_deref());
    [protocol, server].into_iter().flatten().collect()
}

fn version_change(name: &str, old: Option<&str>, new: Option<&str>) -> Option<Difference> {
    if old == new {
        return None;
    }
    let summary = format!("{} → {}", old.unwrap_or("none"), new.unwrap_or("none"));
    Some(Difference::new(
        Area::Version,
        ChangeKind::Changed,
        name,
        &summary,
    ))
}

/// What both sides declared, under names such as `server tools`, and the server's instructions.
fn capabilities(opening: &Opening, comparer: &Comparer) -> NamedValues {
    let mut all = NamedValues::new();
    for (side, peer) in [("client", &opening.client), ("server", &opening.server)] {
        let Some(declared) = &peer.capabilities else {
            continue;
        };
        for (name, value) in declared.root().members() {
            let name = name.as_str().unwrap_or_default();
            all.insert(format!("{side} {name}"), comparer.value(value));
        }
    }
    if let Some(instructions) = opening.instructions.as_deref() {
        all.insert("server instructions".to_owned(), instructions.into());
    }
    all
}

/// The values that have changed or gone, then those that are new.
fn compare_named(area: Area, old: &NamedValues, new: &NamedValues) -> Vec<Difference> {
    let mut found = Vec::new();
    for (name, before) in old {
        let Some(after) = new.get(name) else {
            found.push(Difference::new(area, ChangeKind::Removed, name, ""));
            continue;
        };
        if let Some(delta) = Delta::between(before, after) {
            found.push(Difference::of_delta(area, name, delta));
        }
    }
    for name in new.keys() {
        if !old.contains_key(name) {
            found.push(Difference::new(area, ChangeKind::Added, name, ""));
        }
    }
    found
}

/// One difference for each rule that finds a fault in `report` and none in `other`.
fn faults_only_in(report: &Report, other: &Report, change: ChangeKind) -> Vec<Difference> {
    let mut seen: BTreeSet<&str> = other.faults().map(|finding| finding.rule.id).collect();
    let mut found = Vec::new();
    for finding in report.faults() {
        let rule = finding.rule.id;
        // This skips both the rules of `other`, and a rule's later findings in `report`.
        if seen.insert(rule) {
            found.push(Difference::new(
                Area::Finding,
                change,
                rule,
                &finding.sentence(),
            ));
        }
    }
    found
}
