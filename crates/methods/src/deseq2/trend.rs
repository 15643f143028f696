//! The typical dispersion as a function of the mean count.

use super::local::LocalCurve;
use super::{GeneWise, TrendShape};
use crate::notice::Notice;
use crate::order::Order;
use crate::stats::mean;

pub enum Trend {
    /// `a₀ + a₁ / mean`.
    Parametric([f64; 2]),
    /// Log dispersion against log mean.
    Local(LocalCurve),
    Constant(f64),
}

impl Trend {
    /// Fits `shape` to the `informative` genes, or else the next simpler shape that fits, and says so.
    pub fn fit(
        all: &[GeneWise],
        informative: &[GeneWise],
        shape: TrendShape,
        notices: &mut Vec<Notice>,
    ) -> Self {
        if shape == TrendShape::Parametric
            && let Some(coefficients) = parametric(informative)
        {
            return Self::Parametric(coefficients);
        }
        if shape != TrendShape::Mean {
            let points =
                informative.iter().map(|gene| [gene.base_mean.ln(), gene.dispersion.ln(), gene.base_mean]);
            if let Some(curve) = LocalCurve::fit(&points.collect::<Vec<_>>()) {
                if shape == TrendShape::Parametric {
                    notices.push(Notice::info(
                        "DESeq2's parametric trend does not fit these dispersions, so a local regression was used.",
                    ));
                }
                return Self::Local(curve);
            }
            notices.push(Notice::info(
                "Too few genes for a dispersion trend, so DESeq2 used their mean dispersion.",
            ));
        }
        let mut dispersions: Vec<f64> =
            all.iter().map(|gene| gene.dispersion).filter(|&alpha| alpha > 1e-7).collect();
        dispersions.order_by(f64::total_cmp);
        let trimmed = dispersions.len() / 1000;
        Self::Constant(mean(&dispersions[trimmed..dispersions.len() - trimmed]))
    }

    pub fn at(&self, base_mean: f64) -> f64 {
        match self {
            Self::Parametric(coefficients) => hyperbola(*coefficients, base_mean),
            Self::Local(curve) => curve.at(base_mean.ln()).exp(),
            Self::Constant(dispersion) => *dispersion,
        }
    }
}

fn hyperbola([level, extra]: [f64; 2], base_mean: f64) -> f64 {
    level + extra / base_mean
}

/// Gamma regressions, each leaving out the genes that are far from the one before.
fn parametric(genes: &[GeneWise]) -> Option<[f64; 2]> {
    let mut coefficients = [0.1, 1.0];
    for _ in 0..11 {
        let near = |gene: &GeneWise| {
            (1e-4..15.0).contains(&(gene.dispersion / hyperbola(coefficients, gene.base_mean)))
        };
        let (next, converged) =
            gamma_regression(&genes.iter().copied().filter(near).collect::<Vec<_>>(), coefficients)?;
        if next.iter().any(|&coefficient| coefficient <= 0.0) {
            return None;
        }
        let change: f64 = next.iter().zip(coefficients).map(|(new, old)| (new / old).ln().powi(2)).sum();
        if converged && change < 1e-6 {
            return Some(next);
        }
        coefficients = next;
    }
    None
}

/// With the identity link. Also says whether it converged.
fn gamma_regression(genes: &[GeneWise], mut coefficients: [f64; 2]) -> Option<([f64; 2], bool)> {
    // NaN if the curve is not positive at some gene.
    let deviance = |coefficients| {
        let ratios = genes.iter().map(|gene| gene.dispersion / hyperbola(coefficients, gene.base_mean));
        2.0 * ratios.map(|ratio| ratio - 1.0 - ratio.ln()).sum::<f64>()
    };
    let mut previous = deviance(coefficients);
    for _ in 0..25 {
        let [w, wx, wxx, wy, wxy] = genes.iter().fold([0.0; 5], |sums, gene| {
            let (x, y, w) =
                (1.0 / gene.base_mean, gene.dispersion, hyperbola(coefficients, gene.base_mean).powi(-2));
            let terms = [w, w * x, w * x * x, w * y, w * x * y];
            std::array::from_fn(|i| sums[i] + terms[i])
        });
        let extra = (w * wxy - wx * wy) / (w * wxx - wx * wx);
        let full_step = [(wy - extra * wx) / w, extra];
        let halved = |step: &[f64; 2]| Some([0, 1].map(|i| (step[i] + coefficients[i]) / 2.0));
        let steps = std::iter::successors(Some(full_step), halved).take(26);
        let current;
        (coefficients, current) =
            steps.map(|step| (step, deviance(step))).find(|(_, value)| value.is_finite())?;
        if (current - previous).abs() < 1e-8 * (current + 0.1) {
            return coefficients.iter().all(|value| value.is_finite()).then_some((coefficients, true));
        }
        previous = current;
    }
    Some((coefficients, false))
}
