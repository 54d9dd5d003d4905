mod files;
mod pipes;
mod process;
mod signals;

pub use files::*;
pub use pipes::*;
pub use process::*;
pub use signals::*;
