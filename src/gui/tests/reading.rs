//! Anything can be read: long text, JSON inside text, and images.

use std::fs;
use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use egui::Key;
use image::{ImageFormat, RgbaImage};
use serde_json::{Value, json};

use super::window::Window;
use super::{opened, record_call, record_tool};

/// About 500 KB, with an aardvark in sections 97 and 110.
fn manual() -> String {
    let section = |number| {
        let animal = if [97, 110].contains(&number) {
            "aardvark"
        } else {
            "fox"
        };
        let filler = "It sleeps all day. ".repeat(220);
        format!("## Section {number}\n\n{filler}\n\nThe **{animal}** of section {number}.\n\n")
    };
    (1..=120).map(section).collect::<String>() + "See [the end](https://docs.example/end)."
}

fn window_with_result(text: &str) -> Window {
    let mut window = Window::empty();
    record_tool(&opened(window.record("docs")), 1, "read", json!({}), text);
    window.click("Event 5:");
    window
}

fn save_as(window: &mut Window, name: &str) -> Vec<u8> {
    let path = window.home().join(name);
    window.type_into("File", &path.display().to_string());
    window.press(Key::Enter);
    window.see("Saved ");
    fs::read(path).unwrap()
}

#[test]
fn a_long_result_is_searched_read_to_its_end_and_saved() {
    let mut window = window_with_result(&manual());
    window.click("Save text.md");
    assert_eq!(save_as(&mut window, "manual.md"), manual().as_bytes());

    window.type_into("Filter", "aardvark");
    window.see("The aardvark of section 97.");
    window.press_with_ctrl(Key::F);
    window.see("Hit 1 of 2");
    window.press(Key::Enter);
    window.see("The aardvark of section 110.");
    window.type_on("section 12");
    window.see("Hit 1 of 4");
    window.press(Key::Escape);

    window.press(Key::Z);
    window.see_no("Traffic over time");
    window.press(Key::End);
    window.see("See the end <https://docs.example/end>.");
    window.press(Key::Escape);
    window.see("Traffic over time");
}

#[test]
fn json_in_text_is_a_tree_whose_folds_open_for_a_hit() {
    let rows: Vec<Value> = (0..4000)
        .map(|id| json!({"id": id, "city": format!("Bern {id}")}))
        .collect();
    let mut window =
        window_with_result(&json!(rows).to_string().replace("Bern 3999", r"Z\u00fcrich"));
    window.see("2: id: 2, city: Bern 2");

    for mode in ["Rendered", "Tree"] {
        window.click(mode);
        window.press_with_ctrl(Key::F);
        window.type_on("zürich");
        window.see("city: \"Zürich\"");
    }
    window.click("city: \"Zürich\"");
    window.press(Key::C);
    assert_eq!(window.clipboard, "Zürich");
}

#[test]
fn an_image_opens_whole_and_is_saved() {
    let mut png = Cursor::new(Vec::new());
    RgbaImage::new(300, 200)
        .write_to(&mut png, ImageFormat::Png)
        .unwrap();
    let data = BASE64_STANDARD.encode(png.get_ref());
    let image = json!({"type": "image", "mimeType": "image/png", "data": data});
    let mut window = Window::empty();
    record_call(
        &window.record("easel"),
        1,
        "draw",
        json!({"content": [image]}),
    );

    window.click("Event 2: draw");
    window.click("The image in this message");
    window.see("Image of 300 × 200");
    window.click("Save the image…");
    assert_eq!(save_as(&mut window, "drawn.png"), png.into_inner());
}
