//! The rules' own text, for `explain` and docs/rules.md.

use std::io::{self, Write};

use super::style::{self, STRONG};
use crate::analysis::rules::{GROUPS, Rule};

/// Writes a line for each rule, under the title of its group.
pub fn list(out: &mut impl Write) -> io::Result<()> {
    for (title, rules) in GROUPS {
        writeln!(out, "{STRONG}{title}{STRONG:#}")?;
        for rule in *rules {
            write_summary(out, rule)?;
        }
    }
    Ok(())
}

fn write_summary(out: &mut impl Write, rule: &Rule) -> io::Result<()> {
    let Rule { id, summary, .. } = rule;
    let style = style::of(Some(rule.severity));
    let severity = rule.severity.name();
    writeln!(out, "  {id:<23} {style}{severity:<7}{style:#}  {summary}")
}

/// Writes all that one rule says of itself.
pub fn explain(out: &mut impl Write, rule: &Rule) -> io::Result<()> {
    let Rule { id, summary, .. } = rule;
    let style = style::of(Some(rule.severity));
    let severity = rule.severity.name();
    writeln!(
        out,
        "{style}{severity}[{id}]{style:#}: {STRONG}{summary}{STRONG:#}"
    )?;
    writeln!(out, "\n{}", rule.explanation)?;
    writeln!(out, "\n{STRONG}Fix:{STRONG:#} {}", rule.fix)?;
    if let Some(url) = rule.spec_url() {
        writeln!(out, "\n{STRONG}Specification:{STRONG:#} {url}")?;
    }
    Ok(())
}

/// Writes the whole of docs/rules.md.
pub fn markdown(out: &mut impl Write) -> io::Result<()> {
    out.write_all(include_bytes!("rules_preface.md"))?;
    for (title, rules) in GROUPS {
        writeln!(out, "\n## {title}")?;
        for rule in *rules {
            write_section(out, rule)?;
        }
    }
    Ok(())
}

fn write_section(out: &mut impl Write, rule: &Rule) -> io::Result<()> {
    let severity = rule.severity.name();
    writeln!(out, "\n### {}", rule.id)?;
    writeln!(out, "\n*{severity}.* {} {}", rule.summary, rule.explanation)?;
    writeln!(out, "\n**Fix:** {}", rule.fix)?;
    if let Some(url) = rule.spec_url() {
        writeln!(out, "([specification]({url}))")?;
    }
    Ok(())
}
