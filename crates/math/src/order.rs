//! Sorting that is compiled once. The standard sorts add some 10 kB to the page for each comparison.

use std::cmp::Ordering;

/// Stable sorts, for all but the innermost loops: they allocate, and take about twice as long as the standard ones.
pub trait Order<T> {
    /// ```
    /// use cellsift_math::order::Order;
    /// let mut words = ["three", "one", "four", "two"];
    /// words.order_by(|a, b| a.len().cmp(&b.len()));
    /// assert_eq!(words, ["one", "two", "four", "three"]);
    /// ```
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering);

    fn order_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        self.order_by(|a, b| key(a).cmp(&key(b)));
    }
}

impl<T> Order<T> for [T] {
    fn order_by(&mut self, compare: impl Fn(&T, &T) -> Ordering) {
        let mut sources = sorted_positions(self.len(), &|a, b| compare(&self[a], &self[b]));
        // Each cycle of the permutation is walked once; a place that is done names itself.
        for start in 0..sources.len() {
            let mut place = start;
            while sources[place] != start {
                let source = std::mem::replace(&mut sources[place], place);
                self.swap(place, source);
                place = source;
            }
            sources[place] = place;
        }
    }
}

#[inline(never)]
fn sorted_positions(length: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut positions: Vec<usize> = (0..length).collect();
    positions.sort_by(|&a, &b| compare(a, b));
    positions
}
