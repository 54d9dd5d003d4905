//! A message as its reader would meet it: text, JSON inside text, images, and errors by name.

use base64::prelude::{BASE64_STANDARD, Engine};
use egui::{ColorImage, Context, Image, TextureHandle, TextureOptions, Ui};
use image::DynamicImage;

use crate::base::text;
use crate::gui::model::payload::Payload;
use crate::gui::widgets::{self, mono, readable};
use crate::protocol::json::{Json, Node};
use crate::protocol::jsonrpc::{self, Envelope};

/// How many items are shown of each list in a message.
const MOST_ITEMS: usize = 60;
/// In pixels. A larger image is scaled down.
const LONGEST_IMAGE_SIDE: u32 = 1024;
/// Longer text is neither parsed nor indented.
const MOST_PRETTY_BYTES: usize = 1 << 20;
const MOST_ROLE_CHARACTERS: usize = 40;
const MOST_TYPE_CHARACTERS: usize = 80;
const MOST_NAME_CHARACTERS: usize = 200;
const MOST_URI_CHARACTERS: usize = 300;

/// The members that hold the content of a tool's result, a resource or a prompt.
const CONTENT_KEYS: [&str; 3] = ["content", "contents", "messages"];
/// The members that hold a listing's items.
const LISTING_KEYS: [&str; 3] = ["tools", "prompts", "resources"];
/// The members that are shown as JSON, each with its title.
const JSON_MEMBERS: [(&str, &str); 2] = [
    ("arguments", "Arguments"),
    ("structuredContent", "Structured content"),
];

/// A message taken apart into what is shown of it.
#[derive(Default)]
pub struct Rendered {
    blocks: Vec<Block>,
}

/// One paragraph or picture. Its text is already safe to show.
enum Block {
    Title(String),
    Problem(String),
    Text(String),
    Code(String),
    Image(TextureHandle),
}

impl Rendered {
    /// Takes a payload apart and decodes its images, which may take long.
    pub fn new(ctx: &Context, payload: &Payload) -> Self {
        let mut rendered = Self::default();
        match &payload.json {
            Some(json) => rendered.add_message(ctx, json.root()),
            None => rendered.add_plain_bytes(&payload.bytes),
        }
        rendered
    }

    /// Draws the blocks one under the other.
    pub fn show(&self, ui: &mut Ui) {
        for block in &self.blocks {
            match block {
                Block::Title(title) => _ = ui.strong(title),
                Block::Problem(problem) => widgets::problem(ui, problem),
                Block::Text(text) => _ = ui.label(text),
                Block::Code(code) => _ = ui.label(mono(code)),
                Block::Image(texture) => {
                    let image = Image::new(texture).max_width(ui.available_width());
                    ui.add(image.alt_text("The image in this message"));
                }
            }
        }
    }

    fn add_plain_bytes(&mut self, bytes: &[u8]) {
        let start = String::from_utf8_lossy(&bytes[..bytes.len().min(MOST_PRETTY_BYTES)]);
        self.blocks
            .push(Block::Code(readable(&text::uncoloured(&start))));
    }

    /// Adds the parts of a message that are known or, if it has none, its body as JSON.
    fn add_message(&mut self, ctx: &Context, message: Node) {
        let envelope = Envelope::of(message);
        if let Some(error) = envelope.failure() {
            return self.add_error(&envelope, error);
        }
        let body = envelope.result.or(envelope.params).unwrap_or(message);
        if body.get("isError").is_some_and(Node::is_true) {
            self.blocks
                .push(Block::Problem("The tool reports a failure".to_owned()));
        }

        let contents = CONTENT_KEYS.into_iter().filter_map(|key| body.get(key));
        // `members` gives an array's items, or else the value itself: content may be either.
        for item in contents.flat_map(jsonrpc::members).take(MOST_ITEMS) {
            self.add_content_item(ctx, item);
        }
        let listings = LISTING_KEYS.into_iter().filter_map(|key| body.get(key));
        for item in listings.flat_map(Node::items).take(MOST_ITEMS) {
            self.add_listed_item(item);
        }
        for (key, title) in JSON_MEMBERS {
            if let Some(value) = body.get(key) {
                self.blocks.push(Block::Title(title.to_owned()));
                self.add_json(value);
            }
        }
        if self.blocks.is_empty() {
            self.add_json(body);
        }
    }

    fn add_error(&mut self, envelope: &Envelope, error: Node) {
        let title = match envelope.error_code() {
            Some(code) => {
                let name = jsonrpc::error_name(code).unwrap_or("the sender's own code");
                format!("Error {code} ({name})")
            }
            None => "Error".to_owned(),
        };
        self.blocks.push(Block::Problem(title));
        self.blocks
            .push(Block::Text(readable(&envelope.error_message())));
        if let Some(data) = error.get("data") {
            self.add_json(data);
        }
    }

    /// Adds a tool's, prompt's or resource's name and description.
    fn add_listed_item(&mut self, item: Node) {
        self.add_title_from(item, "name", MOST_NAME_CHARACTERS);
        if let Some(description) = item.text_at("description") {
            self.blocks.push(Block::Text(readable(&description)));
        }
    }

    /// Adds a piece of content, or a prompt's message with its role and the content inside it.
    fn add_content_item(&mut self, ctx: &Context, item: Node) {
        self.add_title_from(item, "role", MOST_ROLE_CHARACTERS);
        let Some(inner) = item.get("content") else {
            return self.add_content(ctx, item);
        };
        for content in jsonrpc::members(inner).take(MOST_ITEMS) {
            self.add_content(ctx, content);
        }
    }

    /// Adds one text, image, sound or resource.
    fn add_content(&mut self, ctx: &Context, content: Node) {
        // An embedded resource has its text or data one level down.
        let content = content.get("resource").unwrap_or(content);
        self.add_title_from(content, "uri", MOST_URI_CHARACTERS);
        if let Some(text) = content.text_at("text") {
            self.add_text(&text);
        } else if let Some(data) = content.text_at("data").or(content.text_at("blob")) {
            self.add_binary(ctx, &data, &content.text_at("mimeType").unwrap_or_default());
        } else {
            self.add_json(content);
        }
    }

    /// Adds text, indented if it is itself JSON.
    fn add_text(&mut self, text: &str) {
        let may_be_json = text.trim_start().starts_with(['{', '[']);
        if may_be_json
            && text.len() <= MOST_PRETTY_BYTES
            && let Some(json) = Json::parse(text)
        {
            return self.add_json(json.root());
        }
        self.blocks.push(Block::Text(readable(text)));
    }

    /// Adds the type and size of base64 data, and the picture if it is one.
    fn add_binary(&mut self, ctx: &Context, base64: &str, mime_type: &str) {
        let Ok(bytes) = BASE64_STANDARD.decode(base64) else {
            return self
                .blocks
                .push(Block::Problem("This data is not base64".to_owned()));
        };
        let mime_type = text::clip(mime_type, MOST_TYPE_CHARACTERS);
        let title = format!("{mime_type}, {}", text::size(bytes.len() as u64));
        let Ok(image) = image::load_from_memory(&bytes) else {
            return self.blocks.push(Block::Title(title));
        };
        let title = format!("{title}, {} × {}", image.width(), image.height());
        self.blocks.push(Block::Title(title));
        if let Some(texture) = load_texture(ctx, image) {
            self.blocks.push(Block::Image(texture));
        }
    }

    fn add_json(&mut self, value: Node) {
        let code = if value.raw().len() > MOST_PRETTY_BYTES {
            readable(value.raw())
        } else {
            readable(&value.pretty())
        };
        self.blocks.push(Block::Code(code));
    }

    /// Adds the member `key` as a title, if it is there and is a string.
    fn add_title_from(&mut self, object: Node, key: &str, most_characters: usize) {
        if let Some(title) = object.text_at(key) {
            self.blocks
                .push(Block::Title(text::clip(&*title, most_characters)));
        }
    }
}

/// Hands an image to egui. `None` if it has no pixels.
fn load_texture(ctx: &Context, mut image: DynamicImage) -> Option<TextureHandle> {
    if image.width().max(image.height()) > LONGEST_IMAGE_SIDE {
        image = image.thumbnail(LONGEST_IMAGE_SIDE, LONGEST_IMAGE_SIDE);
    }
    let rgba = image.into_rgba8();
    if rgba.is_empty() {
        return None;
    }
    let size = [rgba.width() as usize, rgba.height() as usize];
    let pixels = ColorImage::from_rgba_unmultiplied(size, &rgba);
    Some(ctx.load_texture("content", pixels, TextureOptions::default()))
}
