//! `tapline completions` and `tapline man`, which are made from the commands' own help.

use std::io::{self, Write};

use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use super::{Cli, Outcome, terminal};

/// Prints the script that completes Tapline's commands and flags in this shell.
pub fn print_completions(shell: Shell) -> Result<Outcome> {
    terminal::print(|out| shell.try_generate(&all_commands(), out))?;
    Ok(Outcome::Fine)
}

/// Prints one page for all commands.
pub fn print_man_page() -> Result<Outcome> {
    terminal::print(write_man_page)?;
    Ok(Outcome::Fine)
}

/// The whole command line, built so that each command knows its full name.
fn all_commands() -> Command {
    let mut tapline = Cli::command()
        .bin_name("tapline")
        .disable_help_subcommand(true);
    tapline.build();
    tapline
}

fn write_man_page(out: &mut terminal::Out) -> io::Result<()> {
    let tapline = all_commands();
    let page = Man::new(tapline.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_extra_section(out)?;
    for command in tapline.get_subcommands() {
        if !command.is_hide_set() {
            write_section(out, command)?;
        }
    }
    Ok(())
}

/// Writes what would be the command's own page, with its sections turned into subsections.
fn write_section(out: &mut impl Write, command: &Command) -> io::Result<()> {
    let page = Man::new(command.clone());
    let mut sections = Vec::new();
    page.render_synopsis_section(&mut sections)?;
    page.render_description_section(&mut sections)?;
    page.render_options_section(&mut sections)?;
    // In roff, the language of man pages, `.SH` starts a section and `.SS` a subsection.
    let subsections = String::from_utf8_lossy(&sections).replace(".SH ", ".SS ");
    let title = command.get_name().to_uppercase();
    write!(out, ".SH {title}\n{subsections}")
}
