//! Keeps what is computed from growing captures up to date, without computing it in every frame.

use std::time::Instant;

use super::Repaint;

/// A new version is taken up no sooner than this many times as long as the last took to compute.
const PAUSE_FACTOR: u32 = 10;

/// A value that depends on a key and a version.
///
/// The key is what the person has chosen, so a new key takes effect at once. The version goes up
/// as the captures grow, and following it never takes more than a tenth of the time.
#[derive(Default)]
pub struct Derived<K, T> {
    /// The value as it was last computed.
    pub value: T,
    basis: Option<Basis<K>>,
}

/// What a value was computed from.
struct Basis<K> {
    key: K,
    version: u64,
    /// Until then, a newer version with the same key has to wait.
    next_allowed: Instant,
}

impl<K: PartialEq, T> Derived<K, T> {
    /// Has `compute` update the value, if that is needed and due.
    pub fn refresh(
        &mut self,
        window: &impl Repaint,
        key: K,
        version: u64,
        compute: impl FnOnce(&mut T),
    ) {
        let now = Instant::now();
        if let Some(basis) = &self.basis
            && basis.key == key
        {
            if basis.version == version {
                return;
            }
            if now < basis.next_allowed {
                window.repaint_after(basis.next_allowed - now);
                return;
            }
        }
        compute(&mut self.value);
        self.basis = Some(Basis {
            key,
            version,
            next_allowed: now + now.elapsed() * PAUSE_FACTOR,
        });
    }
}
