//! A piece of a message that can be copied or saved.

use std::io::Cursor;
use std::path::Path;

use image::ImageReader;
use lazy_regex::regex_is_match;

/// Its bytes, with no JSON escapes and no base64.
#[derive(Debug, PartialEq)]
pub struct Part {
    /// A name for its file. Nothing in it but a plain extension comes from the traffic.
    pub name: String,
    /// What goes into that file.
    pub bytes: Vec<u8>,
    /// Its width and height, if it is an image.
    pub size: Option<[u32; 2]>,
}

impl Part {
    /// Text, for a file of this name.
    pub fn text(name: &str, text: &str) -> Self {
        Self {
            name: name.to_owned(),
            bytes: text.into(),
            size: None,
        }
    }

    /// Data that came as base64, and that its sender says is of this type.
    pub fn binary(bytes: Vec<u8>, mime_type: &str) -> Self {
        let reader = ImageReader::new(Cursor::new(&bytes))
            .with_guessed_format()
            .ok();
        let format = reader.as_ref().and_then(ImageReader::format);
        let size = reader.and_then(|reader| reader.into_dimensions().ok());
        let extension = match format.and_then(|format| format.extensions_str().first()) {
            Some(extension) => extension,
            None => harmless_extension(mime_type),
        };
        let stem = if size.is_some() { "image" } else { "data" };
        Self {
            name: Path::new(stem)
                .with_extension(extension)
                .display()
                .to_string(),
            size: size.map(<[u32; 2]>::from).filter(|size| !size.contains(&0)),
            bytes,
        }
    }

    /// What goes to the clipboard, unless it is no text.
    pub fn as_text(&self) -> Option<&str> {
        std::str::from_utf8(&self.bytes).ok()
    }
}

/// A server must not get to name a file that a double click would run.
fn harmless_extension(mime_type: &str) -> &str {
    let subtype = mime_type.rsplit(['/', '-']).next().unwrap_or_default();
    match subtype {
        "mpeg" => "mp3",
        _ if regex_is_match!("^(wav|ogg|flac|mp3|mp4|webm|pdf|zip|csv|json)$", subtype) => subtype,
        _ => "bin",
    }
}
