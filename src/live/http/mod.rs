//! Streamable HTTP: forwards exchanges to one target, and records them. Judges nothing, as the shim does not.

mod admission;
mod connector;
mod decode;
mod downstream;
mod proxy;
mod route;
mod tap;
mod upstream;

pub use admission::Admission;
pub use decode::decoder;
use hyper::Uri;
pub use proxy::serve;
pub use tap::AnyBody;
pub use upstream::Upstream;

use crate::capture::Header;
use crate::redact::Redactor;

/// The header of a capture of traffic to `url`.
pub fn capture_header(url: &Uri, name: Option<String>) -> Header {
    let (mut shown, mut redactor) = (url.to_string(), Redactor::default());
    redactor.mask_text(&mut shown);
    let name = name
        .or(url.authority().map(ToString::to_string))
        .unwrap_or_default();
    Header {
        url: Some(shown),
        masked: redactor.count > 0,
        ..Header::new(name, "http")
    }
}

pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}
