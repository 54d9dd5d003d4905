//! A value that another thread computes anew whenever what it depends on changes.

use super::Repaint;
use super::task::Task;

/// The last result stays until the next is there, and only one thread works at a time.
pub struct Latest<K, T> {
    done: Option<(K, T)>,
    running: Option<(K, Task<T>)>,
}

impl<K, T> Default for Latest<K, T> {
    fn default() -> Self {
        Self {
            done: None,
            running: None,
        }
    }
}

impl<K: PartialEq + Clone, T: Send + 'static> Latest<K, T> {
    /// Starts the work that `prepare` returns, unless the value is that of `key` already. Returns
    /// whether it is.
    pub fn update<W>(&mut self, window: &impl Repaint, key: &K, prepare: impl FnOnce() -> W) -> bool
    where
        W: FnOnce() -> T + Send + 'static,
    {
        self.take_in();
        if !self.is_of(key) && self.running.is_none() {
            let task = Task::spawn(window, prepare()).wait_briefly();
            self.running = Some((key.clone(), task));
            self.take_in();
        }
        self.is_of(key)
    }

    /// The last result, which may be of an earlier key.
    pub fn value(&self) -> Option<&T> {
        self.done.as_ref().map(|(_, value)| value)
    }

    /// The last result, if it is of this key.
    pub fn value_of(&self, key: &K) -> Option<&T> {
        match &self.done {
            Some((done, value)) if done == key => Some(value),
            _ => None,
        }
    }

    /// The last result, to be changed. Work that is under way knows nothing of that, and so is dropped
    /// by [`Self::forget_running`].
    pub fn value_mut(&mut self) -> Option<&mut T> {
        self.done.as_mut().map(|(_, value)| value)
    }

    /// Drops the work that is under way.
    pub fn forget_running(&mut self) {
        self.running = None;
    }

    fn is_of(&self, key: &K) -> bool {
        self.value_of(key).is_some()
    }

    fn take_in(&mut self) {
        if let Some((key, task)) = self.running.take_if(|(_, task)| task.result().is_some()) {
            self.done = Task::take_if_done(&mut Some(task)).map(|value| (key, value));
        }
    }
}
