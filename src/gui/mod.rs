//! The window. Panels are handed a [`scene::Scene`] to draw, keep no copy of the traffic, and answer with actions.
//! Whatever could take long runs on another thread.

mod actions;
mod app;
mod dialogs;
mod document;
mod filter_bar;
mod inspector;
mod library;
mod list;
mod pages;
mod playback;
mod rows;
mod scene;
mod search;
mod settings;
mod sidebar;
mod strip;
mod task;
#[cfg(test)]
mod tests;
mod theme;
mod verdict;
mod views;
mod widgets;
mod workspace;

use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
pub use app::App;

use crate::capture::store;

pub fn run(captures: Vec<PathBuf>) -> Result<()> {
    ensure!(
        crate::base::platform::has_display(),
        "there is no display for the window"
    );
    let home = store::home()?;
    let size = settings::Settings::load(&home)
        .unwrap_or_default()
        .window_size;
    let viewport = egui::ViewportBuilder::default()
        .with_app_id("tapline")
        .with_inner_size(size.map(|side| side.clamp(480.0, 8000.0)))
        .with_min_inner_size([720.0, 480.0])
        .with_icon(eframe::icon_data::from_png_bytes(include_bytes!(
            "../../assets/icon.png"
        ))?);
    let options = eframe::NativeOptions {
        viewport,
        ..Default::default()
    };
    let ended = eframe::run_native(
        "Tapline",
        options,
        Box::new(|creation| Ok(Box::new(App::new(&creation.egui_ctx, home, captures)))),
    );
    crate::live::process::end_all_servers();
    ended.map_err(|error| anyhow!("cannot open the window on this display ({error})"))
}

impl eframe::App for App {
    fn ui(&mut self, ui: &mut egui::Ui, _: &mut eframe::Frame) {
        self.show(ui);
    }

    fn on_exit(&mut self, _: Option<&eframe::glow::Context>) {
        self.save_settings();
    }
}
