fn main() -> std::process::ExitCode {
    tapline::main()
}
