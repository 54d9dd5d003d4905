//! Sums and lists over a session, worked out once for every front end.
