//! The `tapline` program.

fn main() -> std::process::ExitCode {
    tapline::main()
}
