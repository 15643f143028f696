//! The estimators and their options.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(rename_all = "snake_case")]
pub enum Estimator {
    /// # LogFit
    /// Fits folds and allows for the platform; the default for expression.
    Logfit,
    /// # DWLS
    /// Weighs genes so that rare cell types count.
    Dwls,
    /// # NNLS
    /// Plain least squares without negative proportions, led by the most highly expressed genes.
    Nnls,
    /// # Robust regression
    /// Discounts genes or sites that fit badly; the default for methylation.
    Rpc,
    /// # Support vector regression
    /// The approach of CIBERSORT, which tolerates noise and unknown content.
    Svr,
    /// # ICeD-T
    /// Immune cells in tumours, allowing for signature genes that misbehave.
    Icedt,
    /// # MuSiC
    /// Trusts the genes that are steady across the subjects of a single-cell reference.
    Music,
    /// # Reference-free (deconf)
    /// Finds unnamed components in the bulk data alone.
    Deconf,
}

/// An estimator's words for forms and reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
pub struct EstimatorAbout {
    /// As on the command line.
    pub name: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
    pub citation: &'static str,
}

impl Estimator {
    pub const ALL: &[Self] =
        &[Self::Logfit, Self::Dwls, Self::Nnls, Self::Rpc, Self::Svr, Self::Icedt, Self::Music, Self::Deconf];

    pub const REFERENCE_FREE_CAVEAT: &str = "Without a reference the components are patterns in the data, which may be cell types, batches or the disease itself. Name them from their marker genes, and trust their trends more than their sizes.";

    pub fn about(self) -> EstimatorAbout {
        let [name, title, summary, citation] = match self {
            Self::Logfit => [
                "logfit",
                "LogFit",
                "Fits the markers' log levels robustly, allowing for gene length and for each gene's bias on your platform.",
                "cellsift's own; its manual has the method under Cell type proportions",
            ],
            Self::Dwls => [
                "dwls",
                "DWLS",
                "Fits relative rather than absolute errors, so that the markers of rare cell types count.",
                "Tsoucas et al. (2019), Accurate estimation of cell-type composition from gene expression data",
            ],
            Self::Nnls => [
                "nnls",
                "NNLS",
                "Least squares without negative proportions: the plain baseline.",
                "Lawson and Hanson (1974), Solving Least Squares Problems",
            ],
            Self::Rpc => [
                "rpc",
                "Robust regression",
                "Gives less weight to the genes or sites that fit a sample badly.",
                "Teschendorff et al. (2017), A comparison of reference-based algorithms for correcting cell-type heterogeneity in Epigenome-Wide Association Studies",
            ],
            Self::Svr => [
                "svr",
                "Support vector regression",
                "Ignores small errors and limits the pull of large ones, as CIBERSORT does.",
                "Newman et al. (2015), Robust enumeration of cell subsets from tissue expression profiles",
            ],
            Self::Icedt => [
                "icedt",
                "ICeD-T",
                "Estimates immune cells in tumours and sets aside signature genes that misbehave there.",
                "Wilson, Jin, Ibrahim and Sun (2020), ICeD-T provides accurate estimates of immune cell abundance in tumor samples by allowing for aberrant gene expression patterns",
            ],
            Self::Music => [
                "music",
                "MuSiC",
                "Uses every gene of a single-cell reference, trusting those that are steady across subjects.",
                "Wang, Park, Susztak, Zhang and Li (2019), Bulk tissue cell type deconvolution with multi-subject single-cell expression reference",
            ],
            Self::Deconf => [
                "deconf",
                "deconf",
                "Needs no reference: finds components in the bulk data, which you name from their marker genes.",
                "Repsilber et al. (2010), Biomarker discovery in heterogeneous tissue samples - taking the in-silico deconfounding approach; Li and Wu (2019), TOAST: improving reference-free cell composition estimation by cross-cell type differential analysis",
            ],
        };
        EstimatorAbout { name, title, summary, citation }
    }
}

impl std::str::FromStr for Estimator {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names = || crate::notice::list(Self::ALL.iter().map(|estimator| estimator.about().name));
        (Self::ALL.iter().copied().find(|estimator| estimator.about().name.eq_ignore_ascii_case(name)))
            .ok_or_else(|| format!("there is no estimator {name:?}; the estimators are {}", names()))
    }
}

/// The most components that can be sought without a reference.
pub const MAX_COMPONENTS: u32 = 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, TS)]
#[serde(default, deny_unknown_fields)]
pub struct EstimatorOptions {
    /// # Estimator
    /// Leave it open for the one that suits your data and reference.
    pub estimator: Option<Estimator>,
    /// # Number of cell types
    /// How many components to seek without a reference. Leave it open to let the data suggest a number.
    #[schemars(range(min = 2, max = MAX_COMPONENTS))]
    pub cell_types: Option<u32>,
    /// # Seed
    /// Fixes the random starts of deconf and the gene subsets of DWLS.
    #[schemars(range(min = 0, max = u32::MAX))]
    pub seed: u32,
    /// # Run to convergence
    /// Iterates DWLS, ICeD-T and MuSiC until each sample settles; their packages stop much sooner.
    pub converge: bool,
    /// # Choose markers
    /// Keeps only the best markers of a table with many genes. Otherwise all are used, and DWLS is the default.
    pub choose_markers: bool,
    /// # Ignore the order of genes
    /// Sorts genes by id first. Otherwise the order of the signature's rows affects DWLS.
    pub sort_genes: bool,
    /// # Treat zeros as low values
    /// Otherwise MuSiC leaves out a sample's zeros, and ICeD-T takes them for extreme outliers.
    pub mend_zeros: bool,
    /// # SVR: scale each cell type alone
    /// As in EpiDISH. It overestimates the cell types whose signatures vary most.
    pub svr_scale_each_type: bool,
    /// # MuSiC: weigh by weighted residuals
    /// As in the MuSiC package, whose weights then swing from round to round and never settle.
    pub music_weighted_residuals: bool,
}

impl Default for EstimatorOptions {
    fn default() -> Self {
        Self {
            estimator: None,
            cell_types: None,
            seed: 1,
            converge: true,
            choose_markers: true,
            sort_genes: true,
            mend_zeros: true,
            svr_scale_each_type: false,
            music_weighted_residuals: false,
        }
    }
}

impl EstimatorOptions {
    /// The choices of the authors' packages.
    pub fn published() -> Self {
        Self {
            converge: false,
            choose_markers: false,
            sort_genes: false,
            mend_zeros: false,
            svr_scale_each_type: true,
            music_weighted_residuals: true,
            ..Self::default()
        }
    }
}
