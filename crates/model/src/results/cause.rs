//! Why and where a gene changed, and the genes that change together.

use serde::Serialize;
use ts_rs::TS;

/// Some of a study's cell types, by position. It holds the first [`CellTypeSet::MOST`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CellTypeSet(pub u32);

impl CellTypeSet {
    pub const MOST: usize = u32::BITS as usize;

    pub fn of(cell_types: impl IntoIterator<Item = usize>) -> Self {
        Self(cell_types.into_iter().fold(0, |set, k| set | 1 << k))
    }

    pub fn has(self, cell_type: usize) -> bool {
        cell_type < Self::MOST && self.0 >> cell_type & 1 == 1
    }

    pub fn members(self) -> impl Iterator<Item = usize> + Clone {
        (0..Self::MOST).filter(move |&k| self.has(k))
    }
}

/// A log2 fold change of the whole tissue (for methylation, a difference in beta), with its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[ts(rename = "ChangePart")]
pub struct Part {
    pub change: f64,
    pub lower: f64,
    pub upper: f64,
}

impl Part {
    pub const UNKNOWN: Self = Self { change: f64::NAN, lower: f64::NAN, upper: f64::NAN };
}

/// One gene's change in the tissue, split by its cause. NaN stands for no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cause {
    /// What the shift in the mix of cells would do by itself.
    pub mix: Part,
    /// The rest, which comes from inside the cells.
    pub within: Part,
    /// Of any change inside cells.
    pub within_fdr: f64,
    /// Small when there is evidence that the change inside cells is a small part of the tissue's.
    pub mix_fdr: f64,
    /// The smallest set that holds a changed type with a chance of 95%; None if that takes them all.
    pub cell_types: Option<CellTypeSet>,
    /// The position of the programme that the gene's hit rests on.
    pub programme: Option<usize>,
}

impl Cause {
    pub const UNKNOWN: Self = Self {
        mix: Part::UNKNOWN,
        within: Part::UNKNOWN,
        within_fdr: f64::NAN,
        mix_fdr: f64::NAN,
        cell_types: None,
        programme: None,
    };

    /// The same with parts that add up to the `tissue`'s own change. What a method took for chance, or shrank away,
    /// is shared out by the parts' variances, and widens their intervals.
    pub fn adding_up_to(self, tissue: f64) -> Self {
        let gap = tissue - self.mix.change - self.within.change;
        let variances = [self.mix, self.within].map(|part| (part.upper - part.change).powi(2));
        let [mix, within] =
            [(self.mix, variances[0]), (self.within, variances[1])].map(|(part, variance)| {
                let step = gap * variance / (variances[0] + variances[1]);
                let (change, reach) = (part.change + step, (variance + step * step).sqrt());
                Part { change, lower: change - reach, upper: change + reach }
            });
        if within.change.is_nan() {
            return self;
        }
        let mix_fdr = if mix.change.abs() > within.change.abs() { self.mix_fdr } else { 1.0 };
        Self { mix, within, mix_fdr, ..self }
    }
}

/// Genes that move together from sample to sample, and shift with the groups.
#[derive(Clone, Debug, PartialEq)]
pub struct Programme {
    /// Such as "P1".
    pub name: String,
    /// Positions among the study's genes, with signed loadings, the strongest first.
    pub genes: Vec<(usize, f64)>,
    /// Where it acts; None if it could not be placed.
    pub cell_types: Option<CellTypeSet>,
    /// One for each sample of the study; NaN if the sample took no part.
    pub scores: Vec<f64>,
    /// In the units of the scores, tested minus reference.
    pub shift: f64,
    pub statistic: f64,
    pub p_value: f64,
    /// The sample sheet's column, or the technical measure, that the scores follow.
    pub follows: Option<String>,
    /// The gene set that it is richest in. A method leaves this to whoever has gene sets.
    pub gene_set: Option<String>,
}

impl Programme {
    /// The loading of its strongest gene. A factor's sign is arbitrary, so this says which way is up.
    pub fn lead(&self) -> f64 {
        self.genes.first().map_or(0.0, |&(_, loading)| loading)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_add_up_and_the_smaller_one_is_not_credited() {
        let part = |change: f64| Part { change, lower: change - 0.3, upper: change + 0.3 };
        let cause = Cause { mix: part(1.0), within: part(0.1), mix_fdr: 0.01, ..Cause::UNKNOWN };
        let Cause { mix, within, mix_fdr, .. } = cause.adding_up_to(1.9);
        let gaps = [mix.change - 1.4, within.change - 0.5, within.upper - 1.0, mix_fdr - 0.01];
        assert!(gaps.iter().all(|gap| gap.abs() < 1e-12), "{gaps:?}");
        assert_eq!(Cause { within: part(1.2), ..cause }.adding_up_to(2.2).mix_fdr, 1.0);
        assert_eq!(cause.adding_up_to(f64::NAN).within, cause.within);
    }
}
