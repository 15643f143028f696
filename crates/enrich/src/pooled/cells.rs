//! Whether a set shifts inside cells, given the mix.
//!
//! A change in one cell type moves each gene in each sample by that type's share of the gene's level there. So the
//! genes that move most, and the samples in which they do, both tell the type.

use super::SetShift;
use super::contrast::{Contrast, Layout};
use super::genes::{Genes, OFFSET, leading, remove_shared, shifts, standardise};
use super::place::{Evidence, Patterns};
use crate::linalg::simd::{add_scaled, dot, ln_positive, map_in_place, sum};
use crate::linalg::{Matrix, cholesky, combine_rows, orthonormal, row_products};
use crate::results::CellTypeSet;
use crate::stats::tails::normal_two_sided;
use crate::stats::{mean, median, quantile, simes};

/// So many genes show how noisy each sample is, within these multiples of the usual variance.
const GENES_FOR_WEIGHTS: usize = 1000;
const NOISE: (f64, f64) = (0.5, 20.0);
/// Every gene's noise is raised by that of this quantile, so that none outweighs a set by chance.
const QUIETEST: f64 = 0.1;
/// The size of a large change: e-fold, or this much in beta at a site that is half methylated.
const LARGE_IN_BETA: f64 = 0.15;
/// The samples' covariance is steadied by as much as this many samples of independent genes.
const IMAGINED_SAMPLES: f64 = 6.0;
/// A gene's levels are allowed to be in error if there are this many residuals for each.
const DIMENSIONS_A_LEVEL: usize = 4;

pub struct Cells<'a> {
    layout: &'a Layout<'a>,
    genes: &'a Genes<'a>,
    contrast: Contrast<'a>,
    /// For each cell type and unit, the proportion times the tested term.
    exposure: Matrix,
    /// A change in type k moves gene g in unit i by `levels[g, k] × dilution[g, i]` times the type's proportion.
    levels: Matrix,
    dilution: Matrix,
    /// What the mix leaves of each gene, in its standard deviations.
    values: Matrix,
    shifts: Vec<f64>,
    /// Their mean square in the background, whether from noise or from true changes.
    usual_square: f64,
    /// The proportions, a row for each cell type, and the tested term about its middle, on the exposure's scale.
    mix: Matrix,
    position: Vec<f64>,
    /// How many of a gene's levels may be in error when a set is placed: all or none.
    held_levels: usize,
    patterns: Patterns,
}

/// A set's score statistics for a change in each cell type, by their sources.
struct Parts {
    /// Cell types × units: the scores, and their products with the exposure.
    scores: Matrix,
    of_units: Matrix,
    /// Cell types × genes.
    of_genes: Matrix,
}

impl<'a> Cells<'a> {
    /// None if the mix leaves nothing to test.
    pub fn new(layout: &'a Layout, genes: &'a Genes, of_features: &Matrix) -> Option<Self> {
        let (units, types, is_beta) = (layout.units.count(), of_features.cols(), layout.is_methylation());
        let by_type = layout.study.proportions.transposed();
        let mix = Matrix::from_rows(units, by_type.iter_rows().map(|shares| layout.units.means(shares)));
        let typical = Vec::from_iter(by_type.iter_rows().map(mean));
        let means = gene_levels(genes, of_features, |levels, k| match is_beta {
            true => levels[k],
            false => levels[k] / dot(levels, &typical),
        });
        let mut values = genes.read(layout, &layout.study.expression);
        let dilution = take_out_mix(&mut values, &means, &mix, is_beta);

        let weights = unit_weights(&values, genes, &Contrast::new(layout, 0, Some(&mix), vec![1.0; units])?);
        let contrast = Contrast::new(layout, 0, Some(&mix), weights)?;
        let mut spreads = standardise(&mut values, &contrast);
        let floor = quantile(&mut spreads[..genes.background].to_vec(), QUIETEST);
        spreads.iter_mut().for_each(|spread| *spread = spread.hypot(floor));
        // A site has most room to change where it is half methylated.
        let room = is_beta.then(|| {
            gene_levels(genes, of_features, |betas, k| (4.0 * betas[k] * (1.0 - betas[k])).max(0.1))
        });
        let scaled =
            |all: &Matrix| Matrix::from_fn(all.rows(), types, |gene, k| all[(gene, k)] / spreads[gene]);
        let levels = scaled(room.as_ref().unwrap_or(&means));

        let [exposure, squares] = [&contrast.tested, &contrast.squares]
            .map(|term| Matrix::from_fn(types, units, |k, i| mix[(k, i)] * term[i]));
        let mut slopes = dilution.times_transposed(&squares);
        slopes.values_mut().iter_mut().zip(levels.values()).for_each(|(slope, level)| *slope *= level);
        // What all of a type's genes do together is error in its proportion, not a change in a set.
        let markers = if is_beta { scaled(&means) } else { Matrix::zeros(means.rows(), 0) };
        let loadings = slopes.iter_rows().zip(markers.iter_rows()).map(|(own, more)| [own, more].concat());
        remove_shared(&mut values, &Matrix::from_rows(types + markers.cols(), loadings), genes);

        let shifts = shifts(&values, &contrast);
        let usual_square =
            mean(&Vec::from_iter(shifts[..genes.background].iter().map(|shift| shift * shift)));
        let position = layout.centred_term().iter().map(|value| value / contrast.length).collect();
        // Beta values mix linearly, so the contrast has already allowed for their levels.
        let can_spare = !is_beta && contrast.dimensions() >= (DIMENSIONS_A_LEVEL * types) as f64;
        let held_levels = if can_spare { types } else { 0 };
        let patterns = Patterns::new(layout.study);
        Some(Self {
            layout,
            genes,
            contrast,
            exposure,
            levels,
            dilution,
            values,
            shifts,
            usual_square,
            mix,
            position,
            held_levels,
            patterns,
        })
    }

    pub fn types(&self) -> usize {
        self.exposure.rows()
    }

    fn parts(&self, rows: &[usize]) -> Parts {
        let (types, units) = (self.types(), self.exposure.cols());
        let (mut scores, mut of_genes) = (Matrix::zeros(types, units), Matrix::zeros(rows.len(), types));
        let mut diluted = vec![0.0; units];
        for (at, &row) in rows.iter().enumerate() {
            multiply(self.values.row(row), self.dilution.row(row), &mut diluted);
            row_products(&diluted, self.exposure.values(), units, of_genes.row_mut(at));
            for (k, &level) in self.levels.row(row).iter().enumerate() {
                add_scaled(scores.row_mut(k), level, &diluted);
                of_genes[(at, k)] *= level;
            }
        }
        let of_units = Matrix::from_fn(types, units, |k, i| scores[(k, i)] * self.exposure[(k, i)]);
        Parts { scores, of_units, of_genes: of_genes.transposed() }
    }

    /// Writes how a gene's value in each unit answers to `changes` in the cell types, times the tested term.
    fn response(&self, row: usize, changes: &[f64], weights: &mut [f64], out: &mut [f64]) {
        multiply(changes, self.levels.row(row), weights);
        combine_rows(weights, self.exposure.values(), out);
        out.iter_mut().zip(self.dilution.row(row)).for_each(|(out, dilution)| *out *= dilution);
    }

    /// Of any change inside cells: Simes's rule over a change in each type alone, and one in all alike.
    pub fn p_value(&self, members: &[u32]) -> f64 {
        let (rows, types, units) = (self.genes.rows(members), self.types(), self.exposure.cols());
        let (parts, alike) = (self.parts(&rows), vec![1.0; types]);
        let (mut squares, mut shared) = (Matrix::zeros(types, units), vec![0.0; units]);
        let (mut weights, mut work) = (vec![0.0; types], vec![0.0; units]);
        for &row in &rows {
            multiply(self.dilution.row(row), self.dilution.row(row), &mut work);
            (0..types).for_each(|k| add_scaled(squares.row_mut(k), self.levels[(row, k)].powi(2), &work));
            self.response(row, &alike, &mut weights, &mut work);
            shared.iter_mut().zip(&work).for_each(|(share, response)| *share += response * response);
        }
        let test = |of_units: &[f64], of_genes: &[f64], shares: &[f64]| {
            self.contrast.p_value(of_units, shares).max(self.against_random_genes(of_genes, sum(shares)))
        };
        let alone = |k: usize| {
            let shares = Vec::from_iter((0..units).map(|i| squares[(k, i)] * self.exposure[(k, i)].powi(2)));
            test(parts.of_units.row(k), parts.of_genes.row(k), &shares)
        };
        let totals = |all: &Matrix| Vec::from_iter((0..all.cols()).map(|at| all.column(at).sum::<f64>()));
        let together = test(&totals(&parts.of_units), &totals(&parts.of_genes), &shared);
        simes(&mut Vec::from_iter((0..types).map(alone).chain([together]))).unwrap_or(1.0)
    }

    /// Whether the genes' `parts` add up to more than those of random genes would, without the one that adds most.
    /// `weight` is the variance of that sum for genes that are only noise.
    fn against_random_genes(&self, parts: &[f64], weight: f64) -> f64 {
        let total = sum(parts);
        let excess = total.abs() - parts.iter().fold(0.0, |most: f64, part| most.max(part * total.signum()));
        if excess > 0.0 { normal_two_sided(excess / (weight * self.usual_square).sqrt()) } else { 1.0 }
    }

    /// Where a set acts that has this `within_fdr`, and its shift in each cell type.
    pub fn place(&self, members: &[u32], within_fdr: f64) -> (Option<CellTypeSet>, Vec<SetShift>) {
        let rows = self.genes.rows(members);
        let (parts, contrast) = (self.parts(&rows), &self.contrast);
        let large =
            contrast.length / contrast.span * if self.layout.is_methylation() { LARGE_IN_BETA } else { 1.0 };
        let posterior = self.patterns.posterior(&self.evidence(&rows, large), large);
        let shifts = Vec::from_iter(rows.iter().map(|&row| self.shifts[row]));
        let shift = |k: usize| {
            let (change, doubt) = posterior.changes[k];
            SetShift {
                effect: change / contrast.length * self.layout.unit_of_effects(),
                p_value: f64::NAN,
                fdr: within_fdr + (1.0 - within_fdr) * doubt,
                leading: leading(members, &shifts, parts.of_genes.row(k), change.signum()),
                scores: self.layout.by_sample(parts.scores.row(k)),
            }
        };
        (posterior.place, (0..self.types()).map(shift).collect())
    }

    /// A gene's values, and in rows how they answer to a change in each cell type. If the samples can spare it, both
    /// are without what an error in the gene's levels would explain: where the mix shifts, that would pass for a change.
    fn linearised(&self, row: usize) -> (Vec<f64>, Matrix) {
        let (types, dilution) = (self.types(), self.dilution.row(row));
        let answer = |k: usize, scale: &dyn Fn(usize) -> f64| {
            let own = self.mix.row(k).iter().zip(dilution).enumerate();
            let mut values = Vec::from_iter(own.map(|(i, (share, dilution))| share * dilution * scale(i)));
            self.contrast.adjust(&mut values);
            values
        };
        let errors = (0..self.held_levels).map(|k| answer(k, &|_| 1.0));
        let errors = orthonormal(&Matrix::from_rows(dilution.len(), errors));
        let beyond_errors = |mut values: Vec<f64>| {
            errors.iter_rows().for_each(|error| {
                let overlap = dot(error, &values);
                add_scaled(&mut values, -overlap, error);
            });
            values
        };
        let slopes = |k: usize| beyond_errors(answer(k, &|i| self.levels[(row, k)] * self.position[i]));
        (
            beyond_errors(self.values.row(row).to_vec()),
            Matrix::from_rows(dilution.len(), (0..types).map(slopes)),
        )
    }

    /// The scores' information, and their covariance over samples and over genes about the best fit.
    fn evidence(&self, rows: &[usize], large: f64) -> Evidence {
        let (types, units, contrast) = (self.types(), self.exposure.cols(), &self.contrast);
        let genes = Vec::from_iter(rows.iter().map(|&row| self.linearised(row)));
        let (mut scores, mut information) = (vec![0.0; types], Matrix::zeros(types, types));
        for (values, slopes) in &genes {
            scores.iter_mut().zip(slopes.iter_rows()).for_each(|(score, own)| *score += dot(own, values));
            add_scaled(information.values_mut(), 1.0, slopes.times_transposed(slopes).values());
        }
        let mut steadied = information.clone();
        (0..types).for_each(|k| steadied[(k, k)] += (2.0 * large).powi(-2));
        let (mut factor, mut changes) = (steadied.clone(), scores.clone());
        cholesky::factor(factor.values_mut(), types);
        cholesky::solve(factor.values(), &mut changes);

        let (mut left, mut misfit) = (Matrix::zeros(types, units), 0.0);
        let (mut residuals, mut parts) = (vec![0.0; units], vec![0.0; units]);
        for (values, slopes) in &genes {
            combine_rows(&changes, slopes.values(), &mut residuals);
            residuals.iter_mut().zip(values).for_each(|(fitted, value)| *fitted = value - *fitted);
            misfit += dot(&residuals, &contrast.tested).powi(2);
            for k in 0..types {
                multiply(slopes.row(k), &residuals, &mut parts);
                add_scaled(left.row_mut(k), 1.0, &parts);
            }
        }
        let kept = 1.0 - self.held_levels as f64 / contrast.dimensions();
        let left = Matrix::from_fn(types, units, |k, i| left[(k, i)] / (kept * contrast.free[i]).sqrt());
        let (seen, mut whitened) = (left.times_transposed(&left), left.transposed());
        whitened
            .values_mut()
            .chunks_exact_mut(types)
            .for_each(|row| cholesky::solve_lower(factor.values(), row));
        let inflation = (dot(whitened.values(), whitened.values()) / types as f64).max(1.0);
        // The genes of a set seldom change by the same amount.
        let unevenness = (misfit / rows.len().saturating_sub(types).max(1) as f64 - 1.0).max(0.0);
        let df = contrast.df(&contrast.squares) + IMAGINED_SAMPLES;
        let imagined = IMAGINED_SAMPLES / df;
        let covariance = Matrix::from_fn(types, types, |k, l| {
            (1.0 - imagined) * seen[(k, l)]
                + imagined * inflation * steadied[(k, l)]
                + unevenness * information[(k, l)]
        });
        Evidence { scores, information, covariance, df }
    }
}

/// Each gene's mean over its features of `value(levels, cell type)`. A feature without levels is alike in all types.
fn gene_levels(genes: &Genes, of_features: &Matrix, value: impl Fn(&[f64], usize) -> f64) -> Matrix {
    Matrix::from_fn(genes.features.len(), of_features.cols(), |gene, k| {
        let values = genes.features[gene].iter().map(|&feature| value(of_features.row(feature), k));
        let values = values.map(|value| if value.is_finite() { value } else { 1.0 });
        values.sum::<f64>() / genes.features[gene].len() as f64
    })
}

/// Subtracts what the `mix` makes of each gene's `levels`. Returns the slopes of the values' scale at those fits.
fn take_out_mix(values: &mut Matrix, levels: &Matrix, mix: &Matrix, is_beta: bool) -> Matrix {
    let (mut dilution, mut fitted) =
        (Matrix::filled(values.rows(), values.cols(), 1.0), vec![0.0; values.cols()]);
    for (gene, levels) in levels.iter_rows().enumerate() {
        combine_rows(levels, mix.values(), &mut fitted);
        if !is_beta {
            dilution.row_mut(gene).iter_mut().zip(&fitted).for_each(|(slope, fit)| *slope /= fit + OFFSET);
            map_in_place(&mut fitted, |fits| ln_positive(fits + OFFSET));
        }
        add_scaled(values.row_mut(gene), -1.0, &fitted);
    }
    dilution
}

/// The inverse of each unit's noise, as a standard deviation, with a mean square of 1.
fn unit_weights(values: &Matrix, genes: &Genes, even: &Contrast) -> Vec<f64> {
    let rows =
        values.iter_rows().take(genes.background).step_by(genes.background.div_ceil(GENES_FOR_WEIGHTS));
    let mut some = Matrix::from_rows(values.cols(), rows);
    standardise(&mut some, even);
    let noise =
        |i: usize| some.column(i).map(|value| value * value).sum::<f64>() / (even.free[i] + even.squares[i]);
    let noise = Vec::from_iter((0..values.cols()).map(noise));
    let usual = median(&mut noise.clone()).max(f64::MIN_POSITIVE);
    let precisions = Vec::from_iter(noise.iter().map(|own| 1.0 / (own / usual).clamp(NOISE.0, NOISE.1)));
    let typical = mean(&precisions);
    precisions.iter().map(|precision| (precision / typical).sqrt()).collect()
}

fn multiply(a: &[f64], b: &[f64], out: &mut [f64]) {
    out.iter_mut().zip(a.iter().zip(b)).for_each(|(out, (a, b))| *out = a * b);
}
