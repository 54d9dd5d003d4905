//! The figures of docs/performance.md. `benches/run` runs it. Linux only.

mod call;
mod check;
mod measure;
mod proxy;
mod shim;
mod window;

use std::path::Path;

/// One part of the benchmark, which may keep files in the folder that it is given.
type Part = fn(&Path);

const PARTS: [(&str, Part); 5] = [
    ("shim", shim::run),
    ("check", check::run),
    ("call", call::run),
    ("proxy", proxy::run),
    ("window", window::run),
];

fn main() {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    // Some parts start this program again as their server, or as a recorder.
    if wanted == ["serve"] {
        return shim::serve();
    }
    if wanted == ["serve-mcp"] {
        return call::serve();
    }
    if let [verb, capture, program, argument] = &wanted[..]
        && verb == "record"
    {
        return shim::record_barely(capture, program, argument);
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, run) in PARTS {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n{name}");
            run(folder.path());
        }
    }
}
