//! What a person would call the server that a command starts: its script or package, not its
//! launcher.

use std::path::Path;

use crate::base::text;

/// Programs, and words of their command lines, that run something else.
const LAUNCHERS: &str = "\
    python pythonw py node npx npm pnpm yarn bun bunx deno tsx ts-node uv uvx pipx poetry pdm \
    hatch conda run exec dlx tool docker podman java dotnet go cargo php ruby bundle sh bash \
    zsh env cmd c wsl fastmcp";
/// Names that many servers share.
const GENERIC: &str = "\
    server index main app cli __main__ dist build src bin scripts lib out target release debug \
    venv mcp mcp-server mcp_server serve start dev stdio";
/// Launchers' options whose value is not the server.
const WITH_VALUE: &str = "\
    -c -e -v -p -w -u -cp --env --env-file --volume --mount --name --network --user --workdir \
    --with --python --transport --port";
/// Launchers' options whose value is the server's project or package.
const WITH_PROJECT: &str = "--directory --project --from --package --prefix";

/// What a name is clipped to.
const LONGEST_NAME: usize = 60;

/// The name for a server that runs `command` in the folder `cwd`.
pub fn name_of(command: &[String], cwd: Option<&str>) -> String {
    let mut operands = Vec::new();
    let mut projects = Vec::new();
    for (index, word) in command.iter().enumerate() {
        let previous = command[..index].last().map_or("", String::as_str);
        if is_in(WITH_PROJECT, previous) {
            projects.push(word.as_str());
        } else if !word.starts_with('-') && !word.contains('=') && !is_in(WITH_VALUE, previous) {
            operands.push(word.as_str());
        }
    }
    operands.retain(|word| !is_launcher(word));
    // In `mcp run weather.py`, the first word is the SDK's launcher.
    if operands.len() > 1
        && file_name(operands[0]) == "mcp"
        && command.iter().any(|word| word == "run")
    {
        operands.remove(0);
    }
    let Some(&server) = operands.first() else {
        return text::clip(
            command
                .first()
                .map_or(String::new(), |program| file_name(program)),
            LONGEST_NAME,
        );
    };
    let mut telling = [server].into_iter().chain(projects).find_map(telling_part);
    // A name such as `mcp-server` fits every server, so even the working folder says more.
    if telling.is_none() && file_name(server).contains("mcp") {
        telling = cwd.and_then(telling_part);
    }
    text::clip(telling.unwrap_or_else(|| file_name(server)), LONGEST_NAME)
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace()
        .any(|known| known.eq_ignore_ascii_case(word))
}

/// A version at the end, as in `python3`, is ignored.
fn is_launcher(word: &str) -> bool {
    is_in(
        LAUNCHERS,
        file_name(word).trim_end_matches(|c: char| c.is_ascii_digit()),
    )
}

/// The parts of a path or package, last first, without extensions, versions and the `@` of a scope.
fn parts(word: &str) -> impl Iterator<Item = String> {
    let bare = |part: &str| {
        let part = part.trim_start_matches('@');
        let name = part.split(['@', ':']).next().unwrap_or(part);
        Path::new(name)
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned()
    };
    word.rsplit(['/', '\\'])
        .map(bare)
        .filter(|part| !part.is_empty() && !part.starts_with('.'))
}

fn file_name(word: &str) -> String {
    parts(word).next().unwrap_or_default()
}

/// The last part that is not generic: `weather` in `weather/dist/index.js`.
fn telling_part(word: &str) -> Option<String> {
    parts(word).find(|part| !is_in(GENERIC, part))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_server_is_named_after_its_script_or_package() {
        for (command, name) in [
            ("python3.12 /home/u/orders/server.py", "orders"),
            ("python server.py", "server"),
            ("npx -y @scope/server-everything@1.2", "server-everything"),
            ("npx @kettle/mcp@latest", "kettle"),
            ("npx -y @kettle/mcp-server", "kettle"),
            ("uv --directory /x run weather.py", "weather"),
            ("uv --directory /srv/tides run mcp", "tides"),
            ("uv run --with mcp mcp run weather.py", "weather"),
            ("/srv/tides/.venv/bin/mcp run /srv/tides/server.py", "tides"),
            ("node /srv/tides/mcp/dist/index.js", "tides"),
            ("python mcp.py", "shop"),
            ("kettle mcp serve", "kettle"),
            ("docker run -i --rm -e TOKEN mcp/git:1.0", "git"),
            ("/bin/sh -c true", "sh"),
        ] {
            let words: Vec<String> = command.split(' ').map(String::from).collect();
            assert_eq!(super::name_of(&words, Some("/srv/shop")), name, "{command}");
        }
    }
}
