//! ICeD-T (Wilson et al., 2020): log-normal errors, with a wider variance for genes that misbehave.

use super::matched::Matched;
use super::regression::{Regression, nonnegative_fits};
use super::{EstimatorOptions, Mixtures, ProportionsError};
use crate::linalg::simd::{LANES, Lanes, add_scaled, dot, load, map_in_place, store, sum};
use crate::linalg::{Matrix, Nnls, Simplex, cholesky, row_products};
use crate::notice::Notice;
use crate::progress::Progress;
use crate::stats::{mean, median, quantile};

/// The least fraction of any cell type.
const FLOOR: f64 = 1e-4;
const ROUNDS: usize = 100;
/// Keeps the likelihood finite when a sample is an exact mixture.
const LEAST_VARIANCE: f64 = 1e-12;

/// One sample's parameters.
#[derive(Clone, Debug, PartialEq)]
pub struct IcedtFit {
    /// The tumour has the rest.
    pub fractions: Vec<f64>,
    /// Of consistent genes, then of aberrant ones.
    pub variances: [f64; 2],
    pub share_consistent: f64,
}

/// Each sample's amounts. The tumour comes first, and is added to `cell_types`, if it can be estimated.
pub(super) fn estimate(
    mixtures: &Mixtures,
    matched: &mut Matched,
    cell_types: &mut Vec<String>,
    options: &EstimatorOptions,
    progress: &Progress,
) -> Result<Vec<Option<Vec<f64>>>, ProportionsError> {
    let mut purity = mixtures.purity.map_or_else(|| vec![f64::NAN; mixtures.samples.len()], <[f64]>::to_vec);
    if let Some(at) = purity.iter().position(|value| !value.is_nan() && !(0.0..=0.99).contains(value)) {
        return Err(ProportionsError::BadPurity { sample: mixtures.samples[at].clone(), purity: purity[at] });
    }
    let has_tumour = match_scales(matched, &mut purity, progress)?;
    lift_zeros(matched, options.mend_zeros);
    let prepare = |genes: &[usize]| Icedt::new(&matched.columns.select_columns(genes), None);
    let paths = matched
        .fit_each(progress, prepare, |icedt, i, sample| icedt.path(sample, purity[i], options.converge))?;
    let round = if options.converge { usize::MAX } else { first_quiet_round(paths.iter().flatten()) };
    if has_tumour {
        let taken = cell_types.iter().any(|name| name == "tumour");
        cell_types.insert(0, if taken { "unexplained" } else { "tumour" }.to_owned());
    }
    let amounts = |path: Vec<IcedtFit>| {
        let fractions = &path[round.min(path.len() - 1)].fractions;
        has_tumour.then(|| 1.0 - sum(fractions)).into_iter().chain(fractions.iter().copied()).collect()
    };
    Ok(paths.into_iter().map(|path| path.map(amounts)).collect())
}

/// The model reads the tumour's share off the scale of the data. Where the signature's scale is plainly
/// another, puts each sample on it instead. Returns whether there is a tumour share to report.
fn match_scales(
    matched: &mut Matched,
    purity: &mut [f64],
    progress: &Progress,
) -> Result<bool, ProportionsError> {
    let known = purity.iter().filter(|value| !value.is_nan()).count();
    let fits = nonnegative_fits(matched, &progress.part(0.0))?;
    let scale =
        |(fit, purity): (&Option<Vec<f64>>, &f64)| fit.as_deref().map_or(1.0, sum) / (1.0 - purity.max(0.0));
    let scales: Vec<f64> = fits.iter().zip(purity.iter()).map(scale).collect();
    let plausible = if known == purity.len() { 0.5..1.5 } else { 0.02..1.5 };
    if plausible.contains(&median(&mut scales.clone())) {
        if known < purity.len() {
            matched.notices.push(Notice::warning(
                "Without a purity, \"tumour\" is whatever the signature leaves unexplained. It is right only if the bulk data and the signature are in the same units.",
            ));
        }
        return Ok(true);
    }
    if known > 0 && known < purity.len() {
        return Err(ProportionsError::Unsuitable(
            "the bulk data and the signature are in different units, so ICeD-T needs the purity of every sample or of none; fill in the missing purities, or give both files in TPM".to_owned(),
        ));
    }
    for (sample, scale) in scales.into_iter().enumerate() {
        matched.samples.row_mut(sample).iter_mut().for_each(|value| *value /= scale);
        purity[sample] = purity[sample].max(0.0);
    }
    let consequence =
        if known == 0 { " The tumour's share cannot be estimated without a purity." } else { "" };
    matched.notices.push(Notice::repair(format!(
        "The bulk data and the signature are in different units, so each sample was rescaled.{consequence}"
    )));
    Ok(known > 0)
}

/// A zero has no logarithm. Mended, it becomes half of the sample's least positive value.
fn lift_zeros(matched: &mut Matched, mend: bool) {
    if mend {
        for sample in matched.samples.values_mut().chunks_mut(matched.genes.len()) {
            let least = sample.iter().copied().filter(|&value| value > 0.0).fold(f64::INFINITY, f64::min);
            sample.iter_mut().filter(|value| **value <= 0.0).for_each(|value| *value = least / 2.0);
        }
        return;
    }
    for values in [matched.samples.values_mut(), matched.columns.values_mut()] {
        if values.iter().any(|&value| value < 1e-4) {
            values.iter_mut().for_each(|value| *value += 1e-5);
        }
    }
}

/// The package's stopping rule: the first round in which no fraction of any sample moves by 0.001.
pub(super) fn first_quiet_round<'a>(paths: impl Iterator<Item = &'a Vec<IcedtFit>> + Clone) -> usize {
    let quiet = |round: usize, path: &Vec<IcedtFit>| {
        path.get(round).is_none_or(|fit| largest_move(&fit.fractions, &path[round - 1].fractions) < 1e-3)
    };
    (1..).find(|&round| paths.clone().all(|path| quiet(round, path))).unwrap_or_default()
}

fn largest_move(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f64::max)
}

/// The model for one signature.
pub struct Icedt {
    regression: Regression,
    with_intercept: Regression,
    /// Each gene's variance relative to the others', and its inverse.
    spreads: Vec<f64>,
    precisions: Vec<f64>,
}

impl Icedt {
    /// `columns` holds a cell type in each row; `variances`, genes × cell types, are on the log scale.
    pub fn new(columns: &Matrix, variances: Option<&Matrix>) -> Self {
        let spreads = variances.map_or_else(|| vec![1.0; columns.cols()], relative_spreads);
        Self {
            regression: Regression::new(columns.clone()),
            with_intercept: Regression::with_intercept(columns),
            precisions: spreads.iter().map(|spread| 1.0 / spread).collect(),
            spreads,
        }
    }

    /// The start and the fit after each round of EM; or, to `converge`, just the last fit.
    ///
    /// `sample` must be positive. `purity` is NaN if unknown.
    pub fn path(&self, sample: &[f64], purity: f64, converge: bool) -> Option<Vec<IcedtFit>> {
        let mut em = Em::start(self, sample, purity)?;
        let (mut path, mut before) = (vec![em.current()], em.fit.fractions.clone());
        for _ in 0..ROUNDS {
            before.copy_from_slice(&em.fit.fractions);
            em.round();
            if !converge {
                path.push(em.current());
                continue;
            }
            let moved = largest_move(&before, &em.fit.fractions);
            if moved < 1e-7 {
                break;
            }
            // Near the end only the two classes of gene still creep, and they are cheap to update alone.
            if moved < 1e-3 {
                em.update_classes();
                em.update_classes();
            }
        }
        Some(if converge { vec![em.current()] } else { path })
    }
}

fn relative_spreads(variances: &Matrix) -> Vec<f64> {
    let largest: Vec<f64> =
        variances.iter_rows().map(|row| row.iter().copied().fold(0.0, f64::max)).collect();
    let [low, middle, high] =
        [0.15, 0.5, 0.85].map(|probability| quantile(&mut largest.clone(), probability));
    largest.iter().map(|value| value.clamp(low, high) / middle).collect()
}

/// One sample's fit in progress.
struct Em<'a> {
    model: &'a Icedt,
    sample: &'a [f64],
    /// What the fractions sum to: exactly with a purity, at most without.
    total: f64,
    exact_total: bool,
    fit: IcedtFit,
    fitted: Vec<f64>,
    /// `ln(sample / fitted)`.
    errors: Vec<f64>,
    /// Each gene's chance of being consistent.
    consistent: Vec<f64>,
    precision: Vec<f64>,
    work: Vec<f64>,
    information: Vec<f64>,
    /// How far the fractions have moved since the information was formed.
    drift: f64,
    solver: CappedSolver,
    right: Vec<f64>,
    trial: Vec<f64>,
}

impl<'a> Em<'a> {
    fn start(model: &'a Icedt, sample: &'a [f64], purity: f64) -> Option<Self> {
        let (types, genes) = (model.regression.size(), sample.len());
        let mut equations = model.with_intercept.scratch();
        let slopes = &model.with_intercept.unconstrained(sample, &mut equations)?[..types];
        let mut fractions: Vec<f64> = slopes.iter().map(|slope| slope.max(FLOOR)).collect();
        let total = 1.0 - if purity.is_nan() { FLOOR } else { purity };
        let scale = total / sum(&fractions);
        fractions.iter_mut().for_each(|fraction| *fraction *= scale);
        let [fitted, errors, consistent, precision, work] = [(); 5].map(|()| vec![0.0; genes]);
        let mut em = Self {
            model,
            sample,
            total,
            exact_total: !purity.is_nan(),
            trial: fractions.clone(),
            fit: IcedtFit { fractions, variances: [1.0; 2], share_consistent: 0.5 },
            fitted,
            errors,
            consistent,
            precision,
            work,
            information: vec![0.0; types * types],
            drift: f64::INFINITY,
            solver: CappedSolver::new(types),
            right: vec![0.0; types],
        };
        em.evaluate_trial();
        let misses: Vec<f64> = sample.iter().zip(&em.fitted).map(|(y, f)| (y - f).abs()).collect();
        let limit = quantile(&mut misses.clone(), 0.75);
        em.consistent = misses.iter().map(|&miss| f64::from(miss <= limit)).collect();
        em.update_variances();
        Some(em)
    }

    /// The fit, with the narrower class named consistent.
    fn current(&self) -> IcedtFit {
        let mut fit = self.fit.clone();
        if fit.variances[0] > fit.variances[1] {
            fit.variances.reverse();
            fit.share_consistent = 1.0 - fit.share_consistent;
        }
        fit
    }

    fn update_classes(&mut self) {
        self.update_memberships();
        self.update_variances();
        self.fit.share_consistent = mean(&self.consistent);
    }

    fn round(&mut self) {
        self.update_classes();
        for _ in 0..100 {
            if self.step_fractions() < 1e-5 {
                break;
            }
            self.update_variances();
        }
    }

    fn evaluate_trial(&mut self) {
        self.model.regression.fitted(&self.trial, &mut self.fitted);
        self.errors.iter_mut().zip(self.sample.iter().zip(&self.fitted)).for_each(|(d, (y, f))| *d = y / f);
        map_in_place(&mut self.errors, Lanes::ln);
    }

    fn update_memberships(&mut self) {
        let IcedtFit { variances: [narrow, wide], share_consistent: share, .. } = self.fit;
        let prior = ((1.0 - share) / share).ln() + 0.5 * (narrow / wide).ln();
        let (per_square, per_spread) = (0.5 * (1.0 / narrow - 1.0 / wide), (narrow - wide) / 8.0);
        for (index, chances) in self.consistent.chunks_mut(LANES).enumerate() {
            let [error, spread, precision] = [&self.errors, &self.model.spreads, &self.model.precisions]
                .map(|values| load(&values[index * LANES..], 1.0));
            let log_odds = error * error * precision * per_square + spread * per_spread + prior;
            store(
                Lanes::ONE
                    / (log_odds.fast_min(Lanes::splat(300.0)).fast_max(Lanes::splat(-30.0)).exp() + 1.0),
                chances,
            );
        }
    }

    fn update_variances(&mut self) {
        let Icedt { spreads, precisions, .. } = self.model;
        self.work.iter_mut().zip(self.errors.iter().zip(precisions)).for_each(|(to, (d, p))| *to = d * d * p);
        let all = [spreads.len() as f64, sum(spreads), sum(&self.work)];
        let consistent =
            [sum(&self.consistent), dot(&self.consistent, spreads), dot(&self.consistent, &self.work)];
        let aberrant = std::array::from_fn(|i| all[i] - consistent[i]);
        self.fit.variances = [consistent, aberrant].map(|[count, spread, squares]: [f64; 3]| {
            (2.0 * squares / ((count * count + spread * squares).sqrt() + count)).max(LEAST_VARIANCE)
        });
    }

    /// The part of minus twice the expected log likelihood that depends on the fractions.
    fn loss(&mut self) -> f64 {
        self.work
            .iter_mut()
            .zip(self.errors.iter().zip(&self.precision))
            .for_each(|(to, (d, p))| *to = d * p + 1.0);
        dot(&self.work, &self.errors)
    }

    /// One step of Fisher scoring within the constraints, halved until it helps. Returns its size.
    fn step_fractions(&mut self) -> f64 {
        let (regression, [narrow, wide]) = (&self.model.regression, self.fit.variances.map(f64::recip));
        for (to, (chance, precision)) in
            self.precision.iter_mut().zip(self.consistent.iter().zip(&self.model.precisions))
        {
            *to = (wide + chance * (narrow - wide)) * precision;
        }
        // The information only steers, so it can be reused while the fit barely moves.
        if self.drift > 1e-3 {
            self.work
                .iter_mut()
                .zip(self.precision.iter().zip(&self.fitted))
                .for_each(|(to, (p, f))| *to = p / (f * f));
            regression.gram.fill(&self.work, &mut self.information);
            self.drift = 0.0;
        }
        let before = self.loss();
        self.work.iter_mut().zip(&self.fitted).for_each(|(slope, f)| *slope = (*slope - 0.5) / f);
        regression.project(&self.work, &mut self.right);

        let types = self.trial.len();
        self.trial
            .iter_mut()
            .zip(&self.fit.fractions)
            .for_each(|(above, fraction)| *above = fraction - FLOOR);
        row_products(&self.trial, &self.information, types, &mut self.work[..types]);
        add_scaled(&mut self.right, 1.0, &self.work[..types]);
        let room = self.total - FLOOR * types as f64;
        self.solver.solve(&self.information, &self.right, room, self.exact_total, &mut self.trial);
        self.trial.iter_mut().for_each(|above| *above += FLOOR);
        for _ in 0..30 {
            self.evaluate_trial();
            let moved = largest_move(&self.trial, &self.fit.fractions);
            if self.loss() <= before + 1e-12 * before.abs() {
                self.fit.fractions.copy_from_slice(&self.trial);
                self.drift += moved + 5e-5;
                return moved;
            }
            self.drift = f64::INFINITY;
            self.trial.iter_mut().zip(&self.fit.fractions).for_each(|(to, from)| *to = (*to + from) / 2.0);
        }
        self.trial.copy_from_slice(&self.fit.fractions);
        self.evaluate_trial();
        0.0
    }
}

/// Minimises `x'Ax/2 - b'x` over `x ≥ 0` whose sum is limited or given.
struct CappedSolver {
    nnls: Nnls,
    simplex: Simplex,
    matrix: Vec<f64>,
    right: Vec<f64>,
}

impl CappedSolver {
    fn new(size: usize) -> Self {
        Self {
            nnls: Nnls::new(size),
            simplex: Simplex::new(size),
            matrix: vec![0.0; size * size],
            right: vec![0.0; size],
        }
    }

    fn solve(&mut self, a: &[f64], b: &[f64], total: f64, exactly: bool, x: &mut [f64]) {
        if !exactly {
            self.nnls.solve(a, b, x);
            if sum(x) <= total {
                return;
            }
        }
        // Any constant that keeps the objective above zero serves.
        let size = b.len();
        self.matrix.copy_from_slice(a);
        self.right.copy_from_slice(b);
        cholesky::factor(&mut self.matrix, size);
        cholesky::solve_lower(&self.matrix, &mut self.right);
        let constant = 2.0 * dot(&self.right, &self.right) / (total * total);
        self.right.iter_mut().zip(b).for_each(|(to, b)| *to = b / total);
        self.simplex.minimise(a, &self.right, constant, x);
        x.iter_mut().for_each(|share| *share *= total);
    }
}
