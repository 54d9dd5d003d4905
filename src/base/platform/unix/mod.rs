mod files;
mod pipes;
mod process;
mod signals;
mod witness;

pub use files::*;
pub use pipes::*;
pub use process::*;
pub use signals::*;
pub use witness::*;
