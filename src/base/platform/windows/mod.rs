//! The platform on Windows, under the names that Unix has. What Windows cannot do is a function
//! that does nothing, so callers need not know which system they are on.

mod files;
mod pipes;
mod process;
mod signals;

pub use files::*;
pub use pipes::*;
pub use process::*;
pub use signals::*;
