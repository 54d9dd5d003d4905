//! Says whether two answers, or two captures, differ in anything that matters.

mod captures;
mod listings;
mod values;

pub use captures::{Difference, compare};
pub use values::{Comparer, Delta, request_key};
