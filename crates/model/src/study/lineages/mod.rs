//! The tree that cell types form.

mod names;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

pub use names::ancestry;

use crate::linalg::Matrix;
use crate::order::Order;
use crate::stats::{correlation, mean};

/// Cell types that are more like each other than like the rest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Lineage {
    /// Such as "T and NK cells".
    pub name: String,
    /// Ascending positions among the cell types: at least two, and not all.
    pub cell_types: Vec<usize>,
}

/// The inner branches of the tree, smallest first. Any two are apart, or one holds the other.
/// There are none if nothing is known of the cell types.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
pub struct Lineages(pub Vec<Lineage>);

impl Lineages {
    /// From the cell types' names, or where most of those are unknown, from their `profiles` (genes × types).
    pub fn of(cell_types: &[String], profiles: Option<&Matrix>) -> Self {
        let ancestries: Vec<_> = cell_types.iter().map(|name| ancestry(name)).collect();
        let known = ancestries.iter().filter(|kinds| !kinds.is_empty()).count();
        if let Some(profiles) = profiles.filter(|_| 2 * known <= cell_types.len()) {
            return Self::by_likeness(cell_types, profiles);
        }
        let branch = |kind: &&str| Lineage {
            name: (*kind).to_owned(),
            cell_types: (0..cell_types.len()).filter(|&k| ancestries[k].contains(kind)).collect(),
        };
        Self::tidied(ancestries.iter().flatten().map(branch).collect(), cell_types.len())
    }

    /// Average linkage, on the correlation of what sets each type's log levels apart from the mean of all.
    fn by_likeness(cell_types: &[String], profiles: &Matrix) -> Self {
        let types = cell_types.len();
        let genes = || profiles.iter_rows().filter(|levels| levels.iter().all(|level| level.is_finite()));
        // Keeps the noise of barely detected genes from counting.
        let floor = 0.1 * mean(&genes().map(mean).collect::<Vec<_>>());
        let mut contrasts = vec![Vec::new(); types];
        for levels in genes() {
            let logs: Vec<f64> = levels.iter().map(|level| (level + floor).ln()).collect();
            let centre = mean(&logs);
            contrasts.iter_mut().zip(&logs).for_each(|(contrast, log)| contrast.push(log - centre));
        }
        let likeness = Matrix::from_fn(types, types, |a, b| correlation(&contrasts[a], &contrasts[b]));
        let (mut clusters, mut branches) = (Vec::from_iter((0..types).map(|k| vec![k])), Vec::new());
        while clusters.len() > 2 {
            let between = |&(a, b): &(usize, usize)| {
                let pairs = clusters[a].iter().flat_map(|&i| clusters[b].iter().map(move |&j| (i, j)));
                pairs.map(|pair| likeness[pair]).sum::<f64>() / (clusters[a].len() * clusters[b].len()) as f64
            };
            let pairs = (0..clusters.len()).flat_map(|b| (0..b).map(move |a| (a, b)));
            let (a, b) = pairs.max_by(|x, y| between(x).total_cmp(&between(y))).expect("three clusters");
            let joined = clusters.remove(b);
            clusters[a].extend(joined);
            clusters[a].sort_unstable();
            let mut names: Vec<&str> = clusters[a].iter().map(|&k| &cell_types[k][..]).collect();
            names.sort_unstable();
            branches.push(Lineage { name: names.join(" and "), cell_types: clusters[a].clone() });
        }
        Self::tidied(branches, types)
    }

    /// Of branches with the same members the first is kept, whose name is the narrowest.
    fn tidied(branches: Vec<Lineage>, types: usize) -> Self {
        let mut kept: Vec<Lineage> = Vec::new();
        for branch in branches {
            let is_new = kept.iter().all(|other| other.cell_types != branch.cell_types);
            kept.extend((is_new && (2..types).contains(&branch.cell_types.len())).then_some(branch));
        }
        kept.order_by(|a, b| a.cell_types.len().cmp(&b.cell_types.len()).then(a.name.cmp(&b.name)));
        Self(kept)
    }

    /// The tree over new cell types, each of which is the sum of the old ones that `parts` lists for it.
    pub fn over(&self, parts: &[Vec<usize>]) -> Self {
        let branch = |Lineage { name, cell_types }: &Lineage| Lineage {
            name: name.clone(),
            cell_types: (0..parts.len()).filter(|&k| holds(cell_types, &parts[k])).collect(),
        };
        Self::tidied(self.0.iter().map(branch).collect(), parts.len())
    }

    /// The smallest lineage that holds these cell types and at least one more.
    pub fn above(&self, cell_types: &[usize]) -> Option<&Lineage> {
        let is_above = |own: &[usize]| own.len() > cell_types.len() && holds(own, cell_types);
        self.0.iter().find(|lineage| is_above(&lineage.cell_types))
    }

    /// "One of these cell types" in few words, with whole lineages under their own names.
    ///
    /// ```
    /// use cellsift_model::study::Lineages;
    /// let types = ["B cells", "CD4 T cells", "CD8 T cells", "NK cells", "Monocytes"].map(String::from);
    /// let lineages = Lineages::of(&types, None);
    /// assert_eq!(lineages.name(&[1, 2, 3], &types), "T or NK cells");
    /// assert_eq!(lineages.name(&[0, 1, 2, 4], &types), "B cells, T cells or Monocytes");
    /// ```
    pub fn name(&self, set: &[usize], cell_types: &[String]) -> String {
        let mut names = Vec::new();
        for k in (0..cell_types.len()).filter(|k| set.contains(k)) {
            let fits =
                |lineage: &&Lineage| lineage.cell_types.contains(&k) && holds(set, &lineage.cell_types);
            let widest = self.0.iter().rfind(fits).map(|lineage| lineage.name.replace(" and ", " or "));
            let name = widest.unwrap_or_else(|| cell_types[k].clone());
            names.extend((!names.contains(&name)).then_some(name));
        }
        let last = names.pop().unwrap_or_default();
        if names.is_empty() { last } else { format!("{} or {last}", names.join(", ")) }
    }
}

fn holds(whole: &[usize], part: &[usize]) -> bool {
    part.iter().all(|k| whole.contains(k))
}
