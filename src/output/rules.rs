//! The rules' own text, for `explain` and docs/rules.md.

use std::io::{self, Write};

use super::style::{self, STRONG};
use crate::analysis::rules::{GROUPS, Rule};

pub fn list(out: &mut impl Write) -> io::Result<()> {
    for (title, rules) in GROUPS {
        writeln!(out, "{STRONG}{title}{STRONG:#}")?;
        for rule in *rules {
            let style = style::of(Some(rule.severity));
            writeln!(
                out,
                "  {:<23} {style}{:<7}{style:#}  {}",
                rule.id,
                rule.severity.name(),
                rule.summary
            )?;
        }
    }
    Ok(())
}

pub fn explain(out: &mut impl Write, rule: &Rule) -> io::Result<()> {
    let style = style::of(Some(rule.severity));
    writeln!(
        out,
        "{style}{}[{}]{style:#}: {STRONG}{}{STRONG:#}\n",
        rule.severity.name(),
        rule.id,
        rule.summary
    )?;
    writeln!(
        out,
        "{}\n\n{STRONG}Fix:{STRONG:#} {}",
        rule.explanation, rule.fix
    )?;
    rule.spec_url().map_or(Ok(()), |url| {
        writeln!(out, "\n{STRONG}Specification:{STRONG:#} {url}")
    })
}

pub fn markdown(out: &mut impl Write) -> io::Result<()> {
    out.write_all(include_bytes!("rules_preface.md"))?;
    for (title, rules) in GROUPS {
        writeln!(out, "\n## {title}")?;
        for rule in *rules {
            writeln!(
                out,
                "\n### {}\n\n*{}.* {} {}\n\n**Fix:** {}",
                rule.id,
                rule.severity.name(),
                rule.summary,
                rule.explanation,
                rule.fix
            )?;
            rule.spec_url()
                .map_or(Ok(()), |url| writeln!(out, "([specification]({url}))"))?;
        }
    }
    Ok(())
}
