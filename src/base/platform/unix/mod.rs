//! The platform on Linux, macOS and other Unix systems. It knows nothing of what the processes that
//! it starts are for.

mod files;
mod pipes;
mod process;
mod reading;
mod signals;
mod witness;

pub use files::*;
pub use pipes::*;
pub use process::*;
pub use reading::*;
pub use signals::*;
pub use witness::*;
