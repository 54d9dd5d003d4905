//! `tapline explain`.

use anyhow::Result;

use super::{Outcome, terminal};
use crate::analysis::rules::Rule;
use crate::output::rules;

#[derive(clap::Args)]
pub struct Args {
    /// A rule's id, such as glued-text
    rule: Option<String>,
    /// Print all rules as Markdown
    #[arg(long, conflicts_with = "rule")]
    markdown: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    let rule = args.rule.as_deref().map(Rule::named).transpose()?;
    terminal::print(Outcome::Fine, |out| {
        Ok(match rule {
            Some(rule) => rules::explain(out, rule),
            None if args.markdown => rules::markdown(out),
            None => rules::list(out),
        }?)
    })
}
