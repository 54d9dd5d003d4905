//! Finds a server again after another program has added or removed others.

use anyhow::{Result, bail};

use crate::base::text;
use crate::hosts::{Config, Server};

/// Names a server without using its index.
pub struct ServerKey {
    name: String,
    project: Option<String>,
    /// How many servers of that name and project stand before it.
    earlier_matches: usize,
}

impl ServerKey {
    /// The key of the config's `index`th server.
    pub fn of(config: &Config, index: usize) -> Self {
        let server = &config.servers[index];
        let mut key = Self {
            name: server.name.clone(),
            project: server.project.clone(),
            earlier_matches: 0,
        };
        let earlier = config.servers[..index].iter();
        key.earlier_matches = earlier.filter(|other| key.matches(other)).count();
        key
    }

    /// Where the server is in another version of its config.
    pub fn index_in(&self, config: &Config) -> Result<usize> {
        let servers = config.servers.iter().enumerate();
        let mut matching = servers.filter(|(_, server)| self.matches(server));
        let Some((index, _)) = matching.nth(self.earlier_matches) else {
            let name = text::quote(&self.name);
            let path = config.path.display();
            bail!("{name} is no longer in {path}, so nothing was changed");
        };
        Ok(index)
    }

    fn matches(&self, server: &Server) -> bool {
        server.name == self.name && server.project == self.project
    }
}
