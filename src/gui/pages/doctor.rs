//! Runs the doctor on a typed command, and opens its capture.

use std::sync::mpsc::{self, Receiver};

use anyhow::{Context, Result};
use egui::Ui;
use lazy_regex::regex;

use crate::capture::Destination;
use crate::gui::actions::Action;
use crate::gui::task::Task;
use crate::gui::widgets;
use crate::hosts::Target;
use crate::live::client::doctor::{self, Notes, Visit};

#[derive(Default)]
pub struct Doctor {
    command: String,
    folder: String,
    task: Option<Task<Result<Notes>>>,
    steps: Option<(Receiver<String>, String)>,
    problem: Option<anyhow::Error>,
}

/// A URL, or a command as a shell would split it, with any `NAME=VALUE` in front.
pub fn typed_target(line: &str) -> Result<Target> {
    // On Windows a backslash separates folders, and escapes nothing.
    let line = if cfg!(windows) {
        line.replace('\\', "\\\\")
    } else {
        line.to_owned()
    };
    let words = shlex::split(&line).context("a quote is never closed")?;
    let assigned = words
        .iter()
        .take_while(|word| regex!(r"^[A-Za-z_][A-Za-z0-9_]*=").is_match(word))
        .count();
    words
        .get(assigned)
        .context("type the server's command or URL")?;
    let mut target = Target::from_words(words[assigned..].iter().map(Into::into).collect())?;
    if let Target::Command { variables, .. } = &mut target {
        variables.extend(
            words[..assigned]
                .iter()
                .filter_map(|word| word.split_once('='))
                .map(|(name, value)| (name.into(), value.into())),
        );
    }
    Ok(target)
}

impl Doctor {
    pub fn show(&mut self, ui: &mut Ui, destination: &Destination, actions: &mut Vec<Action>) {
        match Task::finish(&mut self.task) {
            Some(Ok(notes)) => actions.push(Action::Open(vec![notes.capture])),
            Some(Err(error)) => self.problem = Some(error),
            None => {}
        }
        widgets::page(ui, "doctor", |ui| {
            ui.set_max_width(680.0);
            ui.heading("Try a server with no host");
            ui.label("The doctor starts it with the short environment that hosts give, opens a session, asks for its lists and shuts it down. It calls no tool.");
            let command = widgets::field(
                ui,
                "Command or URL",
                "API_KEY=… python server.py",
                &mut self.command,
            );
            let folder = widgets::field(
                ui,
                "Folder to start in",
                "leave empty for the current one",
                &mut self.folder,
            );
            let is_entered = widgets::is_entered(&command) || widgets::is_entered(&folder);
            if (ui
                .add_enabled(self.task.is_none(), egui::Button::new("Examine the server"))
                .clicked()
                || is_entered)
                && self.task.is_none()
            {
                self.problem = self.start(ui.ctx(), destination).err();
            }
            if let Some((steps, step)) = self.steps.as_mut().filter(|_| self.task.is_some()) {
                _ = steps.try_iter().last().map(|last| *step = last);
                widgets::working(ui, step);
            }
            _ = self
                .problem
                .as_ref()
                .map(|problem| widgets::problem(ui, problem));
        });
    }

    fn start(&mut self, ctx: &egui::Context, destination: &Destination) -> Result<()> {
        let mut target = typed_target(&self.command)?;
        if let (Target::Command { cwd, .. }, folder @ [_, ..]) =
            (&mut target, self.folder.trim().as_bytes())
        {
            anyhow::ensure!(
                std::path::Path::new(self.folder.trim()).is_dir(),
                "there is no folder {}",
                crate::base::text::quote(folder)
            );
            *cwd = Some(self.folder.trim().into());
        }
        let visit = Visit {
            target,
            destination: destination.clone(),
            timeout: doctor::DEFAULT_TIMEOUT,
            call: None,
        };
        let ((tell, steps), window) = (mpsc::channel(), ctx.clone());
        self.steps = Some((steps, String::new()));
        self.task = Some(Task::spawn(ctx, move || {
            visit.run(&|step| {
                _ = tell.send(step.to_owned());
                window.request_repaint();
            })
        }));
        Ok(())
    }
}
