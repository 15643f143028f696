use std::sync::Arc;

/// A step's latest result, and the inputs that it came from.
pub(super) struct Cached<K, T>(Option<(K, Arc<T>)>);

impl<K, T> Default for Cached<K, T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<K: PartialEq, T> Cached<K, T> {
    pub fn get_or_make<E>(&mut self, key: K, make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        if let Some((_, value)) = self.0.as_ref().filter(|(old, _)| *old == key) {
            return Ok(value.clone());
        }
        // The old result goes first: there may not be room for both.
        self.0 = None;
        Ok(self.0.insert((key, Arc::new(make()?))).1.clone())
    }
}
