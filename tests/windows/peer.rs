//! A stand-in for a server, for the tests on Windows. Its first argument says what it does.

use std::io::{self, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

fn main() -> io::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.first().map_or("", String::as_str) {
        // Passes its input on, and ends with the status that follows.
        "cat" => {
            io::copy(&mut io::stdin(), &mut io::stdout())?;
            io::stdout().flush()?;
            std::process::exit(arguments[1].parse().map_err(io::Error::other)?)
        }
        "arguments" => println!("{}", serde_json::json!(arguments[1..])),
        // Starts a child, as a server opens a browser, and prints both their ids.
        "family" => {
            let mut child = Command::new(std::env::current_exe()?);
            child
                .arg("linger")
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            println!("{} {}", std::process::id(), child.spawn()?.id());
            linger();
        }
        "linger" => linger(),
        other => return Err(io::Error::other(format!("there is no mode {other:?}"))),
    }
    Ok(())
}

/// Outlasts any test, and ignores the end of its input.
fn linger() {
    std::thread::sleep(Duration::from_secs(300));
}
