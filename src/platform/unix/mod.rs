mod files;
mod pipes;
mod process;

pub use files::*;
pub use pipes::*;
pub use process::*;
