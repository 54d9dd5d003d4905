//! The figures of docs/performance.md. `benches/run` runs it. Linux only.

mod check;
mod measure;
mod shim;
mod window;

fn main() {
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect();
    if wanted == ["serve"] {
        return shim::serve();
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, run) in [
        ("shim", shim::run as fn(&std::path::Path)),
        ("check", check::run),
        ("window", window::run),
    ] {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            println!("\n{name}");
            run(folder.path());
        }
    }
}
