//! HIRE (Luo, Yang and Wei, 2019): latent cell types and their changes, from methylation alone.

mod em;
mod start;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::em::Parameters;
use self::em::Run;
use super::linear::{Fits, Tests, change};
use super::{About, MethodError};
use crate::linalg::{LeastSquares, Matrix};
use crate::notice::{Notice, count, list};
use crate::order::Order;
use crate::parallel;
use crate::progress::Progress;
use crate::results::{Effects, Estimate};
use crate::stats::tails::{critical_value, student_two_sided};
use crate::stats::{ascending_order, mean, variance};
use crate::study::{CovariateRole, DataKind, DesignError, Expression, MixtureModel, Study, Term};

const ROLE: CovariateRole = CovariateRole::PerCellType;

pub const ABOUT: About = About {
    name: "HIRE",
    summary: "For methylation without known proportions: finds unnamed cell types and their changes together.",
    citation: "Luo, Yang and Wei (2019), Nature Communications 10:3113",
    caveat: Some(
        "Its cell types are blends of the real ones, and its tests take their proportions as known. Trust the site \
         more than the cell type, and prefer measured or reference-based proportions.",
    ),
    kinds: &[DataKind::Methylation],
    covariates: Some(ROLE),
    overall_test: true,
    paired: false,
    needs_proportions: false,
    cost: 8.0,
    ..About::REGRESSION
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Latent cell types
    /// How many to look for. Of several runs, prefer the one with the lowest penalised BIC.
    #[schemars(range(min = 2, max = 10))]
    pub cell_types: u32,
    /// # Random starts
    /// The fit with the highest likelihood is kept. About one start in six ends in a poor fit.
    #[schemars(range(min = 1, max = 100))]
    pub starts: u32,
    /// # Sites for the proportions
    /// The proportions are learned from this many of the most variable sites. All sites are tested.
    #[schemars(range(min = 100))]
    pub sites: u32,
    /// # Effects from the likelihood
    /// As in the package: fits all sites, which is slow, and reports effects other than those that are tested.
    #[schemars(extend("fault" = true))]
    pub likelihood_effects: bool,
    /// # Seed
    /// The same seed gives the same starts.
    pub seed: u32,
}

impl Default for Options {
    fn default() -> Self {
        Self { cell_types: 3, starts: 4, sites: 2000, likelihood_effects: false, seed: 1 }
    }
}

impl Options {
    pub fn published() -> Self {
        Self { likelihood_effects: true, ..Self::default() }
    }
}

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let (types, samples) = (options.cell_types as usize, study.samples.len());
    let study = &with_numbers_centred(study);
    let covariates = covariates(study, options)?;
    let by_spread = sites_by_spread(&study.expression);
    if by_spread.len() <= types {
        return Err(MethodError::Unsuitable(format!(
            "HIRE cannot find {types} cell types in {}; load more sites",
            count(by_spread.len(), "site")
        )));
    }
    let top = |count: usize| study.expression.select_genes(&by_spread[..count.min(by_spread.len())]);
    let sites =
        if options.likelihood_effects { study.expression.clone() } else { top(options.sites as usize) };
    let for_start = top(if sites.genes() <= 1000 {
        sites.genes()
    } else {
        (3 * samples).max(sites.genes() / 10).min(sites.genes())
    });

    let (for_start, each) = (for_start.to_matrix(), progress.part(0.95 / f64::from(options.starts)));
    let mut best: Option<Run> = None;
    for index in 0..options.starts as usize {
        let proportions =
            start::proportions(&for_start, &study.samples, types, options.seed, index, progress)?;
        let Some(start) = start::parameters(&sites, proportions) else {
            each.advance(1.0)?;
            continue;
        };
        let run = em::run(&sites, &covariates, start, &each)?;
        if run.log_likelihood > best.as_ref().map_or(f64::NEG_INFINITY, |best| best.log_likelihood) {
            best = Some(run);
        }
    }
    let best = best.ok_or_else(|| too_many_types(types))?;
    report(study, options, &sites, best.largest_type_first(), &progress.part(0.05))
}

/// [`run`] on all sites from one given start, with numeric covariates as they are.
#[cfg(test)]
pub(crate) fn run_from(
    study: &Study,
    options: &Options,
    start: Parameters,
    progress: &Progress,
) -> Result<Effects, MethodError> {
    let run = em::run(&study.expression, &covariates(study, options)?, start, &progress.part(0.95))?;
    report(study, options, &study.expression, run, &progress.part(0.05))
}

fn too_many_types(types: usize) -> MethodError {
    MethodError::Unsuitable(format!(
        "HIRE could not tell {types} latent cell types apart in these data; ask for fewer"
    ))
}

/// EM moves levels and slopes in turn, so with ages far from zero it crawls and stops short.
fn with_numbers_centred(study: &Study) -> Study {
    let mut study = study.clone();
    let covariates = study.design.covariates.iter_mut().flat_map(|covariate| &mut covariate.terms);
    // A phenotype tested within a stratum is zero outside it, and must stay so.
    let tested = study.design.tested.iter_mut().filter(|_| study.design.within.is_none());
    for term in covariates.chain(tested).filter(|term| term.level.is_none()) {
        let middle = mean(&term.values);
        term.values.iter_mut().for_each(|value| *value -= middle);
        term.typical = 0.0;
    }
    study
}

/// The tested terms and then all others.
fn terms(study: &Study) -> Vec<Term> {
    let others = study.design.terms(ROLE);
    [study.design.tested.clone(), others.per_cell_type, others.shared].concat()
}

/// A term in each row. Unless their effects are reported, they are centred and made orthogonal:
/// the fit is then the same however groups are coded, and it converges sooner.
fn covariates(study: &Study, options: &Options) -> Result<Matrix, MethodError> {
    let (terms, samples) = (terms(study), study.samples.len());
    let coefficients = options.cell_types as usize * (1 + terms.len());
    if samples <= coefficients {
        return Err(DesignError::TooFewSamples { samples, coefficients }.into());
    }
    let ones = vec![1.0; samples];
    let columns =
        Matrix::from_rows(samples, [&ones].into_iter().chain(terms.iter().map(|term| &term.values)));
    let solver = LeastSquares::factor(&columns).map_err(|dependent| {
        let mut names: Vec<_> =
            dependent.0.iter().filter(|&&j| j > 0).map(|j| &terms[j - 1].variable).collect();
        names.dedup();
        DesignError::Confounded { variables: list(names) }
    })?;
    let rows = if options.likelihood_effects { &columns } else { solver.basis() };
    Ok(Matrix::from_rows(samples, rows.iter_rows().skip(1)))
}

/// The most variable site first; equals go by name.
fn sites_by_spread(expression: &Expression) -> Vec<usize> {
    let spread = |values: &mut Vec<f64>, site: usize| {
        expression.read(site, values);
        // Single precision hides the rounding that the order of the samples causes.
        f64::from(-variance(values) as f32)
    };
    let spreads = parallel::numbers(expression.genes(), || vec![0.0; expression.samples()], spread);
    let mut order = ascending_order(&spreads);
    for tied in order.chunk_by_mut(|&a, &b| spreads[a] == spreads[b]) {
        tied.order_by_key(|&site| expression.gene_name(site));
    }
    order
}

/// Tests every site by least squares on the estimated proportions.
fn report(
    study: &Study,
    options: &Options,
    sites: &Expression,
    run: Run,
    progress: &Progress,
) -> Result<Effects, MethodError> {
    let types = run.parameters.proportions.cols();
    let cell_types = (1..=types).map(|k| format!("Latent{k}")).collect();
    let latent = Study { cell_types, proportions: run.parameters.proportions.clone(), ..study.clone() };
    let model = MixtureModel::new(&latent, ROLE).map_err(|_| too_many_types(types))?;
    let fits = Fits::new(&latent, &model, &progress.part(0.6))?;
    let tests = Tests::new(&latent, &model, fits.residual_df);
    let mut effects = fits.test(&latent, &tests, &fits.variances(), &progress.part(0.3))?;
    effects.adjust_p_values();
    effects.gene_extras = fits.joint_test(&fits.variances());
    if options.likelihood_effects {
        use_likelihood_effects(&mut effects, study, &run, tests.critical());
    }

    let bic = penalised_bic(
        &Study { expression: sites.clone(), ..latent },
        run.log_likelihood,
        &progress.part(0.1),
    )?;
    effects.scalars = [
        ("log_likelihood", run.log_likelihood),
        ("penalised_bic", bic),
        ("iterations", run.iterations as f64),
    ]
    .map(|(name, value)| (name.to_owned(), value))
    .into();
    if run.iterations == em::MOST_ITERATIONS {
        effects.notices.push(Notice::warning(format!(
            "HIRE stopped after {} without converging; fewer latent cell types may suit these data.",
            count(run.iterations, "iteration")
        )));
    }
    effects.proportions = Some(run.parameters.proportions);
    Ok(effects)
}

fn use_likelihood_effects(effects: &mut Effects, study: &Study, run: &Run, critical: f64) {
    let (types, terms) = (effects.cell_types.len(), terms(study));
    for (row, estimate) in effects.estimates.iter_mut().enumerate().filter(|(_, e)| !e.effect.is_nan()) {
        let (site, k) = (row / types, row % types);
        let slope = |term: usize| run.slopes[(site, term * types + k)];
        let adjustment: f64 = terms.iter().enumerate().map(|(m, term)| term.typical * slope(m)).sum();
        let fitted = change(run.parameters.levels[(site, k)] + adjustment, slope(0));
        let fitted = fitted.with_error(estimate.standard_error, critical);
        *estimate = Estimate {
            statistic: estimate.statistic,
            p_value: estimate.p_value,
            fdr: estimate.fdr,
            ..fitted
        };
    }
}

/// The authors' criterion for the number of cell types, in which only significant slopes count as parameters.
fn penalised_bic(latent: &Study, log_likelihood: f64, progress: &Progress) -> Result<f64, MethodError> {
    let mut all = latent.clone();
    all.design.tested = terms(latent);
    (all.design.other_groups, all.design.covariates) = (Vec::new(), Vec::new());
    let (sites, types, samples) = (all.genes(), all.cell_types.len(), all.samples.len());
    let model = MixtureModel::new(&all, ROLE).map_err(|_| too_many_types(types))?;
    let fits = Fits::new(&all, &model, progress)?;

    let threshold = 0.01 / (sites * types * all.design.tested.len()) as f64;
    let least = critical_value(threshold, |t| student_two_sided(t, fits.residual_df)).powi(2);
    let significant = |site: usize| {
        let fit = fits.get(site);
        fit.tested
            .iter()
            .enumerate()
            .filter(|&(j, b)| b * b >= least * fit.variance * fits.covariance[(j, j)])
            .count()
    };
    let parameters =
        (types - 1) * samples + sites * (1 + 2 * types) + (0..sites).map(significant).sum::<usize>();
    Ok(-2.0 * log_likelihood + (samples as f64).ln() * parameters as f64)
}
