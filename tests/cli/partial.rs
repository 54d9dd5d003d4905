//! A capture that is not whole never passes as healthy.
