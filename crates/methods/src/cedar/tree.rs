//! The tree of cell types and the prior that it gives to each pattern of changes.
//!
//! A pattern is a set of leaves, written as the bits of an integer.

use crate::linalg::Matrix;
use crate::results::Tree;
use crate::stats::correlation;

/// Merges whose heights differ by rounding alone make one node.
const SAME_HEIGHT: f64 = 1e-10;

#[derive(Clone, Debug, Default)]
pub struct Node {
    leaves: usize,
    height: f64,
    genes: usize,
    children: Vec<Node>,
}

impl Node {
    fn leaves(count: usize) -> Vec<Self> {
        (0..count).map(|leaf| Self { leaves: 1 << leaf, ..Self::default() }).collect()
    }

    fn join(height: f64, parts: impl IntoIterator<Item = Self>) -> Self {
        let mut children = Vec::new();
        for part in parts {
            let fuses = !part.children.is_empty() && height - part.height < SAME_HEIGHT;
            if fuses { children.extend(part.children) } else { children.push(part) }
        }
        Self { leaves: children.iter().map(|child| child.leaves).sum(), height, genes: 0, children }
    }

    /// All leaves hang from the root.
    pub fn single(leaves: usize) -> Self {
        Self::join(1.0, Self::leaves(leaves))
    }

    /// Complete linkage on the correlations of the rows of `evidence`; None if they have none.
    pub fn learn(evidence: &Matrix) -> Option<Self> {
        let count = evidence.rows();
        let distance = |i, j| (1.0 - correlation(evidence.row(i), evidence.row(j))) / 2.0;
        let mut distances: Vec<f64> =
            (0..count).flat_map(|i| (i + 1..count).map(move |j| distance(i, j))).collect();
        if evidence.cols() < 2 || distances.iter().any(|distance| !distance.is_finite()) {
            return None;
        }
        let mut nodes = Self::leaves(count);
        for step in kodama::linkage(&mut distances, count, kodama::Method::Complete).steps() {
            let parts = [step.cluster1, step.cluster2].map(|part| std::mem::take(&mut nodes[part]));
            nodes.push(Self::join(step.dissimilarity.max(0.0), parts));
        }
        nodes.pop()
    }

    /// Counts the genes that changed at or below each node, given how many have each pattern.
    pub fn count_genes(&mut self, genes: &[usize]) {
        self.genes =
            genes.iter().enumerate().filter(|(pattern, _)| pattern & self.leaves != 0).map(|(_, n)| n).sum();
        self.children.iter_mut().for_each(|child| child.count_genes(genes));
    }

    /// The prior probability of every pattern, this node being the root.
    pub fn prior(&self, all_genes: usize) -> Vec<f64> {
        (0..=self.leaves).map(|pattern| self.chance(pattern, self.genes as f64 / all_genes as f64)).collect()
    }

    /// The probability of the part of `pattern` at and below this node, which is on with probability `on`.
    fn chance(&self, pattern: usize, on: f64) -> f64 {
        let share =
            |child: &Self| if self.genes == 0 { 0.0 } else { child.genes.max(1) as f64 / self.genes as f64 };
        let silent = pattern & self.leaves == 0;
        let if_on = if self.children.is_empty() {
            f64::from(!silent)
        } else {
            self.children.iter().map(|child| child.chance(pattern, share(child))).product()
        };
        on * if_on + (1.0 - on) * f64::from(silent)
    }

    pub fn named(&self, names: &[&String]) -> Tree {
        let leaf = names.get(self.leaves.trailing_zeros() as usize).filter(|_| self.children.is_empty());
        Tree {
            cell_type: leaf.map(|&name| name.clone()),
            height: self.height,
            genes: self.genes,
            children: self.children.iter().map(|child| child.named(names)).collect(),
        }
    }
}
