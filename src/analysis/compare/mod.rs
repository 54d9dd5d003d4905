//! Says whether two answers, or two captures, differ in anything that matters.
//!
//! It knows nothing of where the answers came from, or of how a difference is shown. Messages are
//! first put into a form in which only real differences remain (`canonical`, `comparer`), and a
//! [`Delta`] then says where two such values differ.

mod answers;
mod canonical;
mod captures;
mod comparer;
mod delta;
mod difference;
mod latency;
mod listings;
mod places;
mod stamps;
#[cfg(test)]
mod tests;

pub use self::canonical::{FreshTokens, request_key};
pub use self::captures::compare;
pub use self::comparer::Comparer;
pub use self::delta::Delta;
pub use self::difference::Difference;
pub use self::places::{Place, Places, inside_result};
