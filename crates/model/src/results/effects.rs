//! The one shape in which every method reports.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::{Cause, Programme};
use crate::linalg::Matrix;
use crate::notice::Notice;
use crate::parallel;
use crate::stats::benjamini_hochberg;

macro_rules! statuses {
    ($($status:ident $code:literal $reason:literal,)*) => {
        /// Why values are missing from a row, or what to bear in mind about it.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
        #[serde(rename_all = "snake_case")]
        pub enum Status {
            #[default]
            $(#[doc = $reason] $status,)*
        }

        impl Status {
            pub const ALL: &[Self] = &[$(Self::$status),*];

            /// The word used in files.
            pub fn code(self) -> &'static str {
                match self { $(Self::$status => $code,)* }
            }

            pub fn reason(self) -> &'static str {
                match self { $(Self::$status => $reason,)* }
            }
        }
    };
}

statuses! {
    Ok "ok" "Tested.",
    Ambiguous "ambiguous" "The gene changed, but the data cannot tell whether in this cell type or another.",
    Borrowed "borrowed" "The call rests on how the other genes and cell types changed, more than on this cell type's own data.",
    MeanNotPositive "mean_not_positive" "Tested, but a group mean is estimated at or below zero, so there is no fold change.",
    MeanAboveOne "mean_above_one" "Tested, but a group's methylation is estimated above 1, which no cell can have.",
    OverallTest "overall_test" "Tested across all groups at once, so there is no single effect.",
    NotConverged "not_converged" "The fit did not converge.",
    NoVariance "no_variance" "Not tested: the estimate has no variance.",
    Singular "singular" "Not tested: the data do not determine this effect.",
    CellTypeAbsent "cell_type_absent" "Not tested: the cell type is absent from a whole group.",
    Constant "constant" "Not tested: the gene has the same value in every sample.",
    LowExpression "low_expression" "Not tested: too few reads.",
    MissingValues "missing_values" "Not tested: the gene has too many missing values for this method.",
}

/// One gene in one cell type. NaN stands for no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    /// Tested minus reference (or the change per unit of a numeric phenotype), on the data's scale.
    pub effect: f64,
    pub standard_error: f64,
    /// The 95% interval of `effect`.
    pub lower: f64,
    pub upper: f64,
    pub mean_reference: f64,
    pub mean_tested: f64,
    pub log2_fold_change: f64,
    pub statistic: f64,
    pub p_value: f64,
    pub fdr: f64,
    pub status: Status,
}

impl Estimate {
    /// No values yet.
    pub const EMPTY: Self = Self::untested(Status::Ok);

    pub const fn untested(status: Status) -> Self {
        const NAN: f64 = f64::NAN;
        Self {
            effect: NAN,
            standard_error: NAN,
            lower: NAN,
            upper: NAN,
            mean_reference: NAN,
            mean_tested: NAN,
            log2_fold_change: NAN,
            statistic: NAN,
            p_value: NAN,
            fdr: NAN,
            status,
        }
    }

    /// The two means, their difference and, if both are positive, their fold change.
    #[inline]
    pub fn from_means(mean_reference: f64, mean_tested: f64) -> Self {
        let estimate =
            Self { effect: mean_tested - mean_reference, mean_reference, mean_tested, ..Self::EMPTY };
        if mean_reference > 0.0 && mean_tested > 0.0 {
            Self { log2_fold_change: (mean_tested / mean_reference).log2(), ..estimate }
        } else {
            Self { status: Status::MeanNotPositive, ..estimate }
        }
    }

    /// Adds the standard error, the interval of `critical` errors either side, and the ratio as the statistic.
    #[inline]
    pub fn with_error(self, standard_error: f64, critical: f64) -> Self {
        if standard_error > 0.0 {
            let (lower, upper) =
                (self.effect - critical * standard_error, self.effect + critical * standard_error);
            Self { standard_error, lower, upper, statistic: self.effect / standard_error, ..self }
        } else {
            Self { standard_error, status: Status::NoVariance, ..self }
        }
    }
}

/// Values that only some methods report.
#[derive(Clone, Debug, PartialEq)]
pub struct Extra {
    /// The column's name in files.
    pub name: String,
    /// One sentence for the user.
    pub meaning: String,
    pub values: Vec<f64>,
}

impl Extra {
    pub fn new(name: &str, meaning: &str, values: Vec<f64>) -> Self {
        Self { name: name.to_owned(), meaning: meaning.to_owned(), values }
    }
}

/// A hierarchy of cell types.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
pub struct Tree {
    /// Set for a leaf.
    pub cell_type: Option<String>,
    pub height: f64,
    /// The genes with some evidence of a change at or below this node.
    pub genes: usize,
    pub children: Vec<Tree>,
}

/// What one method found in one study.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    pub cell_types: Vec<String>,
    /// Gene by gene, a gene's cell types being adjacent.
    pub estimates: Vec<Estimate>,
    /// A value for each estimate.
    pub extras: Vec<Extra>,
    /// A value for each gene, such as a joint test of all cell types.
    pub gene_extras: Vec<Extra>,
    /// One for each gene, from a method that tells the mix from the cells; otherwise empty.
    pub causes: Vec<Cause>,
    pub programmes: Vec<Programme>,
    /// Numbers that describe the whole fit.
    pub scalars: Vec<(String, f64)>,
    /// The method's own proportions, samples in rows, if it refines or estimates them.
    pub proportions: Option<Matrix>,
    pub tree: Option<Tree>,
    /// Each gene's fitted parameters, from which the method can rebuild per-sample profiles.
    pub parameters: Option<Matrix>,
    pub notices: Vec<Notice>,
}

impl Effects {
    /// Room for `genes` genes.
    pub fn empty(genes: usize, cell_types: &[String]) -> Self {
        // On all threads: first touching this memory is a fifth of a linear method's time.
        let mut estimates = Vec::new();
        parallel::extend(&mut estimates, Estimate::EMPTY, genes * cell_types.len());
        Self { cell_types: cell_types.to_vec(), estimates, ..Self::default() }
    }

    pub fn genes(&self) -> usize {
        self.estimates.len() / self.cell_types.len()
    }

    /// Makes these the effects of `genes` among `all`; the other genes are untested, with `status`.
    pub fn spread(&mut self, genes: &[usize], all: usize, status: Status) {
        fn spread<T: Copy>(values: &[T], genes: &[usize], all: usize, none: T) -> Vec<T> {
            let width = values.len() / genes.len();
            let mut out = vec![none; all * width];
            for (row, &gene) in genes.iter().enumerate() {
                out[gene * width..][..width].copy_from_slice(&values[row * width..][..width]);
            }
            out
        }
        self.estimates = spread(&self.estimates, genes, all, Estimate::untested(status));
        self.causes = spread(&self.causes, genes, all, Cause::UNKNOWN);
        for extra in self.extras.iter_mut().chain(&mut self.gene_extras) {
            extra.values = spread(&extra.values, genes, all, f64::NAN);
        }
        if let Some(parameters) = &mut self.parameters {
            *parameters =
                Matrix::new(all, parameters.cols(), spread(parameters.values(), genes, all, f64::NAN));
        }
        let members = self.programmes.iter_mut().flat_map(|programme| &mut programme.genes);
        members.for_each(|(gene, _)| *gene = genes[*gene]);
    }

    /// Marks the estimates that no methylation level can be, as those at or below zero are.
    pub fn mark_means_above_one(&mut self) {
        for estimate in self.estimates.iter_mut().filter(|estimate| estimate.status == Status::Ok) {
            if estimate.mean_reference > 1.0 || estimate.mean_tested > 1.0 {
                estimate.status = Status::MeanAboveOne;
            }
        }
    }

    pub fn get(&self, gene: usize, cell_type: usize) -> &Estimate {
        &self.estimates[gene * self.cell_types.len() + cell_type]
    }

    pub fn of_cell_type(&self, cell_type: usize) -> impl ExactSizeIterator<Item = &Estimate> + Clone {
        self.estimates.iter().skip(cell_type).step_by(self.cell_types.len())
    }

    /// The extra column called `name`, of either kind.
    pub fn extra(&self, name: &str) -> Option<&[f64]> {
        self.extras
            .iter()
            .chain(&self.gene_extras)
            .find(|extra| extra.name == name)
            .map(|extra| &extra.values[..])
    }

    pub fn scalar(&self, name: &str) -> Option<f64> {
        self.scalars.iter().find(|(other, _)| other == name).map(|&(_, value)| value)
    }

    /// Sets each `fdr` by Benjamini-Hochberg within its cell type.
    pub fn adjust_p_values(&mut self) {
        let p_values: Vec<f64> = self.estimates.iter().map(|estimate| estimate.p_value).collect();
        self.set_fdr(&p_values, benjamini_hochberg);
    }

    /// Sets each `fdr` to `rule` of the cell type's `evidence`, which has a value for each estimate.
    pub fn set_fdr(&mut self, evidence: &[f64], rule: fn(&[f64]) -> Vec<f64>) {
        const BLOCK: usize = 1024;
        let types = self.cell_types.len();
        let of_type = |k| evidence.iter().skip(k).step_by(types).copied().collect::<Vec<_>>();
        let rates = parallel::map(0..types, |k| rule(&of_type(k)));
        parallel::for_each(self.estimates.chunks_mut(BLOCK * types).enumerate(), |(block, rows)| {
            for (gene, estimates) in (block * BLOCK..).zip(rows.chunks_mut(types)) {
                estimates.iter_mut().zip(&rates).for_each(|(estimate, rates)| estimate.fdr = rates[gene]);
            }
        });
    }
}

/// One gene's estimated level in each cell type, sample by sample or subject by subject.
#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct Profile {
    /// Sample or subject ids.
    pub units: Vec<String>,
    /// A row for each cell type, a column for each unit.
    pub levels: Matrix,
}

/// What all genes' profiles share, made once.
pub struct Profiler<'a> {
    pub units: Vec<String>,
    pub cell_types: usize,
    pub levels: Box<Levels<'a>>,
}

/// Writes a gene's levels in one cell type, unit by unit.
pub type Levels<'a> = dyn Fn(usize, usize, &mut [f64]) + Sync + 'a;

impl Profiler<'_> {
    pub fn of(&self, gene: usize) -> Profile {
        let mut levels = Matrix::zeros(self.cell_types, self.units.len());
        (0..self.cell_types).for_each(|k| (self.levels)(gene, k, levels.row_mut(k)));
        Profile { units: self.units.clone(), levels }
    }
}
