//! CeDAR (Chen, Li and Wu, 2023): TOAST's regression under a prior in which related cell types change together.

mod posterior;
mod tree;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use self::posterior::{Chances, Patterns};
use self::tree::Node;
use super::linear::{Fits, RobustTests, Statistic, Tests, uncalibrated};
use super::{About, MethodError};
use crate::linalg::Matrix;
use crate::notice::Notice;
use crate::progress::Progress;
use crate::results::{Effects, Extra, Status};
use crate::stats::{mean, running_mean_fdr};
use crate::study::{CovariateRole, MixtureModel, Study};

pub const ABOUT: About = About {
    name: "CeDAR",
    summary: "Ranks genes well when related cell types change together, by sharing evidence along a tree of them.",
    citation: "Chen, Li and Wu (2023), CeDAR: incorporating cell type hierarchy improves cell type-specific \
               differential analyses in bulk omics data",
    overall_test: true,
    max_cell_types: 12,
    cost: 0.1,
    ..About::REGRESSION
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TreeShape {
    /// # Learned
    /// Cell types whose p-values rise and fall together are joined first.
    Learned,
    /// # Single layer
    /// All cell types are equally related.
    Single,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TreeGenes {
    /// # By FDR
    /// Genes under the cutoff in some cell type's FDR. Without two of them the tree has a single layer.
    Fdr,
    /// # By p-value
    /// Genes under the cutoff in some cell type's p-value. On weak data the tree is then mostly noise.
    PValue,
    /// # By FDR, else by p-value
    /// Turns to p-values when fewer than two genes pass by FDR, as the authors do in their example.
    FdrElsePValue,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Tree
    /// How the cell types are taken to be related.
    pub tree: TreeShape,
    /// # Genes for the tree
    /// Which genes the tree is learned from.
    pub tree_genes: TreeGenes,
    /// # Cutoff for the tree
    /// Genes under this FDR or p-value help to learn the tree.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub tree_cutoff: f64,
    /// # Cutoff for the prior
    /// Genes under this p-value count as changed when the prior chance of a change is estimated.
    #[schemars(range(min = 0.0, max = 1.0))]
    pub prior_cutoff: f64,
    /// # Robust errors
    /// Takes the FDR from tests with robust errors, weighted by the tree. Without this it is the mean of 1 − posterior, which is far too low.
    #[schemars(extend("fault" = true))]
    pub robust_errors: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            tree: TreeShape::Learned,
            tree_genes: TreeGenes::Fdr,
            tree_cutoff: 0.01,
            prior_cutoff: 0.01,
            robust_errors: true,
        }
    }
}

impl Options {
    pub fn published() -> Self {
        Self { tree_genes: TreeGenes::FdrElsePValue, robust_errors: false, ..Self::default() }
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let model = MixtureModel::new(study, CovariateRole::Shared)?;
    let fits = Fits::new(study, &model, &progress.part(0.2))?;
    let tests = Tests::new(study, &model, fits.residual_df);
    let variances = if options.robust_errors { fits.variances() } else { fits.floored_variances() };
    let mut effects = fits.test(study, &tests, &variances, &progress.part(0.1))?;
    if options.robust_errors {
        RobustTests::new(study, &model, Statistic::Student, &effects)
            .correct(&mut effects, &progress.part(0.2))?;
    } else {
        progress.advance(0.2)?;
        effects.notices.push(uncalibrated(ABOUT.name));
    }

    let (types, terms) = (study.cell_types.len(), study.design.tested.len());
    let leaves: Vec<usize> = (0..types).filter(|&k| tests.positions[k].len() == terms).collect();
    let mut root = choose_tree(&mut effects, &leaves, options);
    root.count_genes(&changed_patterns(&effects, &leaves, options.prior_cutoff));
    let blocks: Vec<&[usize]> = leaves.iter().map(|&k| &tests.positions[k][..]).collect();
    let patterns = Patterns::new(&fits, &blocks, &root.prior(study.genes()), study.samples.len());
    let chances = patterns.chances(&fits, &leaves, types, &progress.part(0.5))?;

    if options.robust_errors {
        weigh_p_values(&mut effects, &chances);
        effects.adjust_p_values();
    } else {
        effects.set_fdr(&chances.iter().map(|chance| chance.unchanged).collect::<Vec<_>>(), running_mean_fdr);
        effects.estimates.iter_mut().for_each(|e| (e.statistic, e.p_value) = (f64::NAN, f64::NAN));
    }
    let unjudged = effects.estimates.iter_mut().filter(|e| {
        e.fdr.is_nan() && matches!(e.status, Status::Ok | Status::MeanNotPositive | Status::OverallTest)
    });
    unjudged.for_each(|estimate| estimate.status = Status::NoVariance);
    let posterior = chances.iter().map(|chance| 1.0 - chance.unchanged).collect();
    let meaning =
        "The model's own probability of a change in this cell type: a score to rank by, not an error rate.";
    effects.extras.push(Extra::new("posterior", meaning, posterior));
    effects.tree = Some(root.named(&leaves.iter().map(|&k| &study.cell_types[k]).collect::<Vec<_>>()));
    Ok(effects)
}

/// Divides each p-value by a weight that follows what the other cell types lead one to expect, and averages 1.
/// Benjamini-Hochberg then keeps its rate (Genovese, Roeder and Wasserman, 2006).
fn weigh_p_values(effects: &mut Effects, chances: &[Chances]) {
    let types = effects.cell_types.len();
    for k in 0..types {
        let expected = || chances[k..].iter().step_by(types).map(|chance| chance.expected);
        let typical = mean(&expected().filter(|chance| !chance.is_nan()).collect::<Vec<_>>());
        for (estimate, expected) in effects.estimates[k..].iter_mut().step_by(types).zip(expected()) {
            // Half is even, so that a tree that is wrong costs at most a factor of two.
            let weight = if typical > 0.0 { 0.5 + 0.5 * expected / typical } else { 1.0 };
            estimate.p_value = (estimate.p_value / weight).clamp(0.0, 1.0);
        }
    }
}

/// Learns the tree if that is asked for and possible, and tells the user what was done instead.
fn choose_tree(first_pass: &mut Effects, leaves: &[usize], options: &Options) -> Node {
    if options.tree == TreeShape::Single || leaves.len() < 3 {
        return Node::single(leaves.len());
    }
    let cutoff = options.tree_cutoff;
    if options.tree_genes != TreeGenes::PValue {
        first_pass.adjust_p_values();
        if let Some(root) = Node::learn(&evidence(first_pass, leaves, |_, fdr| fdr < cutoff)) {
            return root;
        }
    }
    let by_p_value = (options.tree_genes != TreeGenes::Fdr)
        .then(|| Node::learn(&evidence(first_pass, leaves, |p_value, _| p_value < cutoff)))
        .flatten();
    if by_p_value.is_none() {
        first_pass.notices.push(Notice::info(format!(
            "Too few genes passed the cutoff of {cutoff} for CeDAR to learn a tree, so all cell types are taken to be equally related."
        )));
    } else if options.tree_genes == TreeGenes::FdrElsePValue {
        first_pass.notices.push(Notice::warning(format!(
            "Too few genes had an FDR under {cutoff}, so CeDAR learned its tree from those with a p-value under it. The tree may be noise."
        )));
    }
    by_p_value.unwrap_or_else(|| Node::single(leaves.len()))
}

/// `-log₁₀ p`, a row for each leaf, of the genes for which `passes(p_value, fdr)` in some leaf.
fn evidence(first_pass: &Effects, leaves: &[usize], passes: impl Fn(f64, f64) -> bool) -> Matrix {
    let passes =
        |&gene: &usize| leaves.iter().map(|&k| first_pass.get(gene, k)).any(|e| passes(e.p_value, e.fdr));
    let genes: Vec<usize> = (0..first_pass.genes()).filter(passes).collect();
    let row = |&k: &usize| {
        let smallest = first_pass.of_cell_type(k).map(|e| e.p_value).filter(|&p| p > 0.0).fold(1.0, f64::min);
        let for_zero = if smallest < 1e-300 { smallest } else { 0.001 * smallest };
        genes.iter().map(|&gene| -first_pass.get(gene, k).p_value.max(for_zero).log10()).collect::<Vec<_>>()
    };
    Matrix::from_rows(genes.len(), leaves.iter().map(row))
}

/// How many genes have each pattern of leaves with a p-value under `cutoff`.
fn changed_patterns(first_pass: &Effects, leaves: &[usize], cutoff: f64) -> Vec<usize> {
    let mut genes = vec![0; 1 << leaves.len()];
    for gene in 0..first_pass.genes() {
        let bit = |(leaf, &k): (usize, &usize)| usize::from(first_pass.get(gene, k).p_value < cutoff) << leaf;
        genes[leaves.iter().enumerate().map(bit).sum::<usize>()] += 1;
    }
    genes
}
