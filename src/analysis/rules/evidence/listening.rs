//! Recognises a server's own word that it listens on a port.

use lazy_regex::regex;

use crate::analysis::session::{EventId, Session};

/// The last line, of stderr or of stray stdout, in which the server says that it listens on a port.
pub fn port_announcement(session: &Session) -> Option<(EventId, &str)> {
    let mut newest_first = session.process.last_words.iter().rev();
    let (event, line) = newest_first.find(|(_, line)| announces_port(line))?;
    Some((*event, line.trim()))
}

fn announces_port(line: &str) -> bool {
    let names_port = regex!(
        r"(?xi)
          \b (listen\w*|running|serving|started|starting|available|ready|bound|binding) \b .*
          (
              \b port \W{0,3} (\(s\):\x20)? \d{2,5}  # on port 8080, or on port(s): 8080
            | (
                  https?://[\w.\[\]:-]+              # at http://host:8080
                | localhost                          # at localhost:8080
                | \d+\.\d+\.\d+\.\d+                 # on 0.0.0.0:8080
                | \[::1?\]                           # on [::]:8080
                | \s                                 # on :8080
              ) :\d{2,5} \b
          )
        | https?://[\w.]+:\d{2,5} \W* \x20started    # http://host:8080 started
        "
    );
    // A server on stdio may well open a port for one of these.
    let other_purpose = regex!(r"(?i)debugger|inspector|stdio|dashboard|metrics|callback");
    names_port.is_match(line) && !other_purpose.is_match(line)
}
