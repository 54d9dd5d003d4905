pub fn run(_: Vec<std::path::PathBuf>) -> anyhow::Result<()> {
    Ok(())
}
