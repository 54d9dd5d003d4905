//! What the tests share: a home of its own for each, and ways to run Tapline in it.
//!
//! Every wait and socket here gives up after [`PATIENCE`], so that a fault fails and does not hang.

mod captures;
mod compression;
mod home;
mod process;
mod proxy;
mod waiting;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use self::captures::{all_streams, records, recut, stream, utf16, with_header_field};
pub use self::compression::Compression;
pub use self::home::{Home, report_of};
pub use self::process::{Ran, Running, finish};
#[cfg(unix)]
pub use self::process::{is_gone, signal};
pub use self::proxy::{Proxy, read_to_close, read_until};
pub use self::waiting::{PATIENCE, eventually};

pub const TAPLINE: &str = env!("CARGO_BIN_EXE_tapline");

/// A path within the project's folder.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The files of this extension in one of the project's folders, sorted by name.
pub fn files_in(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(project(folder)).unwrap();
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|found| found == extension));
    files.sort();
    files
}

/// One member of each object in a JSON array.
pub fn column(objects: &Value, key: &str) -> Vec<Value> {
    let objects = objects.as_array().unwrap();
    objects.iter().map(|object| object[key].clone()).collect()
}
