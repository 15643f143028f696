//! LRCDE (Glass and Dozmorov, 2016): a regression in each group, and Welch's test of their difference.

mod power;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::linear::{Fits, Group, TASK, robust_regression, uncalibrated};
use super::{About, MethodError};
use crate::parallel::{self, fill_blocks};
use crate::progress::{Cancelled, Progress};
use crate::results::{Effects, Estimate, Extra, Status};
use crate::stats::tails::{Student95, student_two_sided};
use crate::study::Study;

pub const ABOUT: About = About {
    name: "LRCDE",
    summary: "A fast linear model that fits each of two groups apart, each with its own noise.",
    citation: "Glass and Dozmorov (2016), Improving sensitivity of linear regression-based cell type-specific \
               differential expression deconvolution with per-gene vs. global significance threshold",
    covariates: None,
    numeric_phenotype: false,
    paired: false,
    cost: 0.06,
    ..About::REGRESSION
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Test {
    /// # Welch's test
    /// Two-sided, with an FDR.
    #[default]
    Welch,
    /// # The package's test
    /// Only for comparing with the literature: it calls about a third of unchanged genes, and no decrease.
    Package,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// # Test
    /// How the two groups' estimates are compared.
    #[schemars(extend("fault" = true))]
    pub test: Test,
    /// # Report power
    /// Adds the chance of detecting a change as large as the one seen. It says nothing that the p-value does not.
    pub power: bool,
    /// # Robust errors
    /// Judges each estimate by the noise of the samples that it rests on. Without this, there are many false calls. The package's test ignores it.
    #[schemars(extend("fault" = true))]
    pub robust_errors: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { test: Test::Welch, power: false, robust_errors: true }
    }
}

impl Options {
    pub fn published() -> Self {
        Self { test: Test::Package, power: true, robust_errors: false }
    }
}

/// What the package puts in place of a negative estimate.
const LEAST_LEVEL: f64 = 1e-9;

pub fn run(study: &Study, options: &Options, progress: &Progress) -> Result<Effects, MethodError> {
    ABOUT.admit(study, options)?;
    let groups = Group::both(study)?;
    let (mut effects, df) = if options.robust_errors && options.test == Test::Welch {
        // One regression has both groups' estimates, and its robust errors keep their noise apart.
        let (effects, df) = robust_regression(study, progress)?;
        (effects, df.repeat(study.genes()))
    } else {
        plain_tests(study, groups, options.test, progress)?
    };
    if options.test == Test::Welch {
        effects.adjust_p_values();
    }
    if options.power {
        let most = study.samples.len() as f64;
        let critical = Student95::between(df.iter().copied().fold(f64::MAX, f64::min).min(most), most);
        let power =
            |(): &mut (), row: usize| power_of(&effects.estimates[row], options.test, &critical, df[row]);
        let power = parallel::numbers(df.len(), || (), power);
        effects.extras.push(Extra::new(
            "power",
            "The chance of detecting a change as large as the one seen.",
            power,
        ));
    }
    effects.extras.push(Extra::new("df", "The degrees of freedom of the test.", df));
    Ok(effects)
}

/// The package gives the p-value in this column wherever its test is not significant.
fn power_of(estimate: &Estimate, test: Test, critical: &Student95, df: f64) -> f64 {
    if estimate.p_value.is_nan() || (test == Test::Package && estimate.p_value > 0.025) {
        return estimate.p_value;
    }
    power::two_sided(estimate.statistic, critical.at(df), df)
}

fn plain_tests(
    study: &Study,
    groups: [Group; 2],
    test: Test,
    progress: &Progress,
) -> Result<(Effects, Vec<f64>), Cancelled> {
    let [reference, tested] = groups.map(|group| Side::fit(study, group, test, &progress.part(0.25)));
    let comparison = Comparison::new([reference?, tested?], test);

    let types = study.cell_types.len();
    let mut effects = Effects::empty(study.genes(), &study.cell_types);
    fill_blocks(
        &mut effects.estimates,
        types,
        TASK,
        &progress.part(0.5),
        || (),
        |(), genes, out| {
            for (gene, out) in genes.zip(out.chunks_exact_mut(types)) {
                out.iter_mut().enumerate().for_each(|(k, out)| *out = comparison.test(gene, k));
            }
        },
    )?;
    effects.notices.push(uncalibrated(ABOUT.name));
    let df_of = |row: usize| comparison.welch(row / types, row % types).map_or(f64::NAN, |welch| welch.df);
    let df = parallel::numbers(effects.estimates.len(), || (), |(), row| df_of(row));
    Ok((effects, df))
}

/// One group's fits.
struct Side {
    fits: Fits,
    /// For each cell type that the group has: its coefficient, and that one's variance for a residual variance of 1.
    cell_types: Vec<Option<(usize, f64)>>,
    df: f64,
}

impl Side {
    fn fit(study: &Study, group: Group, test: Test, progress: &Progress) -> Result<Self, Cancelled> {
        let fits =
            Fits::of_samples(&study.expression, &group.samples, &group.columns, &group.solver, progress)?;
        let size = group.samples.len() as f64;
        // The package takes a standard error for the spread of observations, and so divides by the size again.
        let (divisor, df) = if test == Test::Package { (size, size - 1.0) } else { (1.0, fits.residual_df) };
        let coefficient = |k| group.position(k).map(|j| (j, fits.covariance[(j, j)] / divisor));
        Ok(Self { cell_types: (0..study.cell_types.len()).map(coefficient).collect(), fits, df })
    }

    /// A gene's level in a cell type, and the variance of that.
    #[inline]
    fn level(&self, gene: usize, cell_type: usize) -> Option<(f64, f64)> {
        let fit = self.fits.get(gene);
        self.cell_types[cell_type].map(|(j, factor)| (fit.tested[j], factor * fit.variance))
    }
}

struct Welch {
    levels: [f64; 2],
    variance: f64,
    df: f64,
}

struct Comparison {
    sides: [Side; 2],
    test: Test,
    critical: Student95,
}

impl Comparison {
    fn new(sides: [Side; 2], test: Test) -> Self {
        let critical = Student95::between(sides[0].df.min(sides[1].df), sides[0].df + sides[1].df);
        Self { sides, test, critical }
    }

    #[inline]
    fn welch(&self, gene: usize, cell_type: usize) -> Option<Welch> {
        let [reference, tested] = &self.sides;
        let ((from, a), (to, b)) = (reference.level(gene, cell_type)?, tested.level(gene, cell_type)?);
        let df = (a + b).powi(2) * (reference.df * tested.df) / (a * a * tested.df + b * b * reference.df);
        Some(Welch { levels: [from, to], variance: a + b, df })
    }

    fn test(&self, gene: usize, cell_type: usize) -> Estimate {
        let Some(Welch { levels: [from, to], variance, df }) = self.welch(gene, cell_type) else {
            return Estimate::untested(Status::CellTypeAbsent);
        };
        let mut estimate = Estimate::from_means(from, to);
        if self.test == Test::Package {
            let raised = |level: f64| if level < 0.0 { LEAST_LEVEL } else { level };
            estimate.effect = raised(to) - raised(from);
        }
        let estimate = estimate.with_error(variance.sqrt(), self.critical.at(df));
        let two_sided = student_two_sided(estimate.statistic, df);
        let p_value = match self.test {
            Test::Welch => two_sided,
            Test::Package if estimate.statistic > 0.0 => two_sided / 2.0,
            Test::Package => 1.0 - two_sided / 2.0,
        };
        Estimate { p_value, ..estimate }
    }
}
