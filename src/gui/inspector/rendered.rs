//! A message as its reader would meet it: text, JSON inside text, images, and errors by name.

use base64::prelude::*;
use egui::{ColorImage, Context, TextureHandle, Ui};

use crate::base::text;
use crate::gui::widgets::{self, mono, readable};
use crate::protocol::json::{Json, Node};
use crate::protocol::jsonrpc::{self, Envelope};

const MOST_BLOCKS: usize = 60;
const LARGEST_SIDE: u32 = 1024;
const PRETTY_BYTES: usize = 1 << 20;

pub enum Block {
    Title(String),
    Problem(String),
    Text(String),
    Code(String),
    Image(TextureHandle),
}

fn code(node: Node) -> Block {
    Block::Code(if node.raw().len() > PRETTY_BYTES {
        readable(node.raw())
    } else {
        readable(&node.pretty())
    })
}

fn text_or_json(text: &str) -> Block {
    let json = (text.len() <= PRETTY_BYTES && text.trim_start().starts_with(['{', '[']))
        .then(|| Json::parse(text))
        .flatten();
    json.map_or_else(|| Block::Text(readable(text)), |json| code(json.root()))
}

pub fn blocks(ctx: &Context, json: Option<&Json>, bytes: &[u8]) -> Vec<Block> {
    let Some(root) = json.map(Json::root) else {
        return vec![Block::Code(readable(&text::uncoloured(
            &String::from_utf8_lossy(&bytes[..bytes.len().min(PRETTY_BYTES)]),
        )))];
    };
    let (envelope, mut blocks) = (Envelope::of(root), Vec::new());
    if let Some(error) = envelope.failure() {
        let name = envelope.error_code().map(|code| {
            format!(
                " {code} ({})",
                jsonrpc::error_name(code).unwrap_or("the sender's own code")
            )
        });
        blocks.extend([
            Block::Problem(format!("Error{}", name.unwrap_or_default())),
            Block::Text(readable(&envelope.error_message())),
        ]);
        blocks.extend(error.get("data").map(code));
        return blocks;
    }
    let body = envelope.result.or(envelope.params).unwrap_or(root);
    blocks.extend(
        body.get("isError")
            .filter(|flag| flag.is_true())
            .map(|_| Block::Problem("The tool reports a failure".to_owned())),
    );
    for part in ["content", "contents", "messages"]
        .into_iter()
        .filter_map(|key| body.get(key))
        .flat_map(jsonrpc::members)
        .take(MOST_BLOCKS)
    {
        blocks.extend(
            part.text_at("role")
                .map(|role| Block::Title(text::clip(&*role, 40))),
        );
        let inner = part
            .get("content")
            .into_iter()
            .flat_map(jsonrpc::members)
            .take(MOST_BLOCKS);
        inner
            .chain(part.get("content").is_none().then_some(part))
            .for_each(|part| add_content(ctx, part, &mut blocks));
    }
    for item in ["tools", "prompts", "resources"]
        .into_iter()
        .filter_map(|key| body.get(key))
        .flat_map(Node::items)
        .take(MOST_BLOCKS)
    {
        blocks.extend(
            item.text_at("name")
                .map(|name| Block::Title(text::clip(&*name, 200))),
        );
        blocks.extend(
            item.text_at("description")
                .map(|description| Block::Text(readable(&description))),
        );
    }
    for (key, title) in [
        ("arguments", "Arguments"),
        ("structuredContent", "Structured content"),
    ] {
        blocks.extend(
            body.get(key)
                .into_iter()
                .flat_map(|value| [Block::Title(title.to_owned()), code(value)]),
        );
    }
    if blocks.is_empty() {
        blocks.push(code(body));
    }
    blocks
}

fn add_content(ctx: &Context, part: Node, blocks: &mut Vec<Block>) {
    let part = part.get("resource").unwrap_or(part);
    blocks.extend(
        part.text_at("uri")
            .map(|uri| Block::Title(text::clip(&*uri, 300))),
    );
    if let Some(text) = part.text_at("text") {
        return blocks.push(text_or_json(&text));
    }
    let Some(data) = part.text_at("data").or(part.text_at("blob")) else {
        return blocks.push(code(part));
    };
    let Ok(bytes) = BASE64_STANDARD.decode(&*data) else {
        return blocks.push(Block::Problem("This data is not base64".to_owned()));
    };
    let about = format!(
        "{}, {}",
        text::clip(&*part.text_at("mimeType").unwrap_or_default(), 80),
        text::size(bytes.len() as u64)
    );
    let Ok(image) = image::load_from_memory(&bytes) else {
        return blocks.push(Block::Title(about));
    };
    blocks.push(Block::Title(format!(
        "{about}, {} × {}",
        image.width(),
        image.height()
    )));
    let image = if image.width().max(image.height()) > LARGEST_SIDE {
        image.thumbnail(LARGEST_SIDE, LARGEST_SIDE)
    } else {
        image
    }
    .into_rgba8();
    let pixels = ColorImage::from_rgba_unmultiplied(
        [image.width() as usize, image.height() as usize],
        &image,
    );
    blocks.extend(
        (!image.is_empty())
            .then(|| Block::Image(ctx.load_texture("content", pixels, Default::default()))),
    );
}

pub fn show(ui: &mut Ui, blocks: &[Block]) {
    for block in blocks {
        match block {
            Block::Title(title) => _ = ui.strong(title),
            Block::Problem(problem) => widgets::problem(ui, problem),
            Block::Text(text) => _ = ui.label(text),
            Block::Code(code) => _ = ui.label(mono(code)),
            Block::Image(texture) => {
                _ = ui.add(
                    egui::Image::new(texture)
                        .max_width(ui.available_width())
                        .alt_text("The image in this message"),
                )
            }
        }
    }
}
