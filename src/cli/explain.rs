//! `tapline explain`: prints what the rules say of themselves.

use anyhow::Result;

use super::{Outcome, terminal};
use crate::analysis::rules::Rule;
use crate::output::rules;

/// The flags of `tapline explain`.
#[derive(clap::Args)]
pub struct Args {
    /// A rule's id, such as glued-text
    rule: Option<String>,
    /// Print all rules as Markdown
    #[arg(long, conflicts_with = "rule")]
    markdown: bool,
}

/// Explains the rule that is named, or else lists them all.
pub fn run(args: Args) -> Result<Outcome> {
    if let Some(id) = &args.rule {
        let rule = Rule::named(id)?;
        terminal::print(|out| rules::explain(out, rule))?;
    } else if args.markdown {
        terminal::print(rules::markdown)?;
    } else {
        terminal::print(rules::list)?;
    }
    Ok(Outcome::Fine)
}
