//! What the papers claim, as checks on a benchmark's figures.
//!
//! A claim is judged on the methods as published, in the preset's first setting unless it is about a trend.

use serde::Serialize;
use ts_rs::TS;

use super::BenchmarkMetric::{self, *};
use super::presets::{ASSESSED, NNLS_UPDATE};
use super::summary::average;
use super::{BenchmarkCell, BenchmarkCurve, BenchmarkPlan, BenchmarkSummary, Contender};
use crate::methods::Method::{self, *};

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
pub struct ClaimCheck {
    pub claim: String,
    /// What the figures must show for the claim to hold.
    pub criterion: String,
    /// None until the runs that it needs have finished.
    pub holds: Option<bool>,
    /// Whether the figures are within a standard error of going the other way.
    pub tie: bool,
    pub figures: String,
}

pub(super) struct Claim {
    text: &'static str,
    criterion: &'static str,
    /// The margin by which it holds, and the figures in words.
    judge: fn(&Figures) -> Option<(Figure, String)>,
}

impl Claim {
    pub fn check(&self, figures: &Figures) -> ClaimCheck {
        let (margin, figures) = (self.judge)(figures).unzip();
        ClaimCheck {
            claim: self.text.to_owned(),
            criterion: self.criterion.to_owned(),
            holds: margin.map(|margin| margin.mean > 0.0),
            tie: margin.is_some_and(|margin| margin.mean.abs() < margin.error),
            figures: figures.unwrap_or_default(),
        }
    }
}

pub(super) struct Figures<'a> {
    pub plan: &'a BenchmarkPlan,
    pub summary: &'a BenchmarkSummary,
}

/// A mean over replicates, and its standard error: 0 if that is not known.
#[derive(Clone, Copy)]
struct Figure {
    mean: f64,
    error: f64,
}

impl Figure {
    fn exact(mean: f64) -> Self {
        Self { mean, error: 0.0 }
    }

    fn of(cell: &BenchmarkCell, metric: BenchmarkMetric) -> Option<Self> {
        cell.metrics
            .get(&metric)
            .map(|value| Self { mean: value.mean, error: value.standard_error.unwrap_or(0.0) })
    }

    fn less(self, other: Self) -> Self {
        Self { mean: self.mean - other.mean, error: self.error.hypot(other.error) }
    }

    fn max(self, other: Self) -> Self {
        if other.mean > self.mean { other } else { self }
    }

    /// Of two margins that must both hold, the one that is fewer standard errors above zero.
    fn and(self, other: Self) -> Self {
        let sureness = |margin: Self| margin.mean / margin.error.max(1e-12);
        if sureness(other) < sureness(self) { other } else { self }
    }
}

/// Figures with their names.
struct Named(Vec<(String, Figure)>);

impl Named {
    fn of(pairs: impl IntoIterator<Item = (impl ToString, Option<Figure>)>) -> Option<Self> {
        pairs
            .into_iter()
            .map(|(name, value)| Some((name.to_string(), value?)))
            .collect::<Option<_>>()
            .map(Self)
    }

    fn values(&self) -> impl Iterator<Item = Figure> {
        self.0.iter().map(|&(_, value)| value)
    }

    fn lowest(&self) -> Figure {
        self.values().min_by(|a, b| a.mean.total_cmp(&b.mean)).unwrap_or(Figure::exact(f64::INFINITY))
    }

    fn highest(&self) -> Figure {
        self.values().fold(Figure::exact(f64::NEG_INFINITY), Figure::max)
    }

    /// The margin by which all lie within `width` of each other. Methods that are given the same draws move
    /// together, so their own errors say nothing of it.
    fn within(&self, width: f64) -> Figure {
        Figure::exact(width - (self.highest().mean - self.lowest().mean))
    }
}

impl std::fmt::Display for Named {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(
            &self
                .0
                .iter()
                .map(|(name, value)| format!("{name} {:.3}", value.mean))
                .collect::<Vec<_>>()
                .join(", "),
        )
    }
}

const FIRST_FOUR: [Method; 4] = [Toast, Celldmc, Tca, Carseq];

impl Figures<'_> {
    fn cell(&self, setting: usize, label: &str) -> Option<&BenchmarkCell> {
        self.summary
            .cell(setting, self.plan.contenders.iter().position(|contender| contender.label == label)?)
    }

    fn published(&self, setting: usize, method: Method) -> Option<&BenchmarkCell> {
        self.cell(setting, &Contender::published(method).label)
    }

    fn of(&self, methods: &[Method], metric: BenchmarkMetric) -> Option<Named> {
        Named::of(methods.iter().map(|&method| {
            (method.about().name, self.published(0, method).and_then(|cell| Figure::of(cell, metric)))
        }))
    }

    /// Whether all of `high` are above all of `low`.
    fn above(&self, high: &[Method], low: &[Method], metric: BenchmarkMetric) -> Option<(Figure, String)> {
        let (high, low) = (self.of(high, metric)?, self.of(low, metric)?);
        Some((high.lowest().less(low.highest()), format!("{high} against {low}")))
    }

    fn mean_of_first_four(
        &self,
        setting: usize,
        value: impl Fn(&BenchmarkCell) -> Option<Figure>,
    ) -> Option<Figure> {
        let values = FIRST_FOUR.iter().map(|&method| value(self.published(setting, method)?));
        let values: Vec<Figure> = values.collect::<Option<_>>()?;
        // The methods share their draws, so their errors do not cancel.
        Some(Figure {
            mean: average(values.iter().map(|v| v.mean))?,
            error: average(values.iter().map(|v| v.error))?,
        })
    }
}

pub(super) const LEADERS: Claim = Claim {
    text: "TOAST, CellDMC, TCA and CARseq lead.",
    criterion: "They have the four highest TDRs.",
    judge: |figures| figures.above(&FIRST_FOUR, &ASSESSED[4..], Tdr),
};

pub(super) const TWINS: Claim = Claim {
    text: "TOAST and CellDMC are nearly identical.",
    criterion: "Their TDRs are within 0.02.",
    judge: |figures| figures.of(&[Toast, Celldmc], Tdr).map(|rates| (rates.within(0.02), rates.to_string())),
};

pub(super) const TRAILERS: Claim = Claim {
    text: "DESeq2 and csSAM trail.",
    criterion: "Their TDRs are below those of TOAST, CellDMC, TCA and CARseq.",
    judge: |figures| figures.above(&FIRST_FOUR, &[Deseq2, Cssam], Tdr),
};

pub(super) const LRCDE_INFLATES: Claim = Claim {
    text: "LRCDE inflates false positives.",
    criterion: "Its false positive rate is above those of TOAST, CellDMC, TCA and CARseq.",
    judge: |figures| figures.above(&[Lrcde], &FIRST_FOUR, FalsePositiveRate),
};

pub(super) const WEAK_CHANGES: Claim = Claim {
    text: "At a log fold change of 0.5 the true discovery rate stays under 30%.",
    criterion: "The best method's TDR in the top 500 is under 0.3 at every group size.",
    judge: |figures| {
        let weak = figures
            .plan
            .settings
            .iter()
            .enumerate()
            .filter(|(_, setting)| setting.scenario.log2_fold_change == 0.5);
        let best = |position| {
            let rates = ASSESSED
                .iter()
                .filter_map(|&method| Figure::of(figures.published(position, method)?, Top500));
            rates.reduce(Figure::max)
        };
        let rates =
            Named::of(weak.map(|(position, setting)| {
                (format!("{} a group:", setting.scenario.cases), best(position))
            }))?;
        Some((Figure::exact(0.3).less(rates.highest()), rates.to_string()))
    },
};

pub(super) const LOW_COUNTS: Claim = Claim {
    text: "Sensitivity is poor below 20 counts.",
    criterion: "For TOAST, CellDMC, TCA and CARseq it is on average less than half of that from 1,280 counts up.",
    judge: |figures| {
        let power = |stratum| {
            figures.mean_of_first_four(0, |cell| {
                cell.point(BenchmarkCurve::PowerByExpression, stratum).map(Figure::exact)
            })
        };
        let (low, high) = (Named::of([("under 10:", power(0)), ("10 to 20:", power(1))])?, power(8)?);
        Some((Figure::exact(high.mean / 2.0).less(low.highest()), format!("{low} against {:.3}", high.mean)))
    },
};

pub(super) const LARGER_SHARES: Claim = Claim {
    text: "Sensitivity rises with a cell type's share.",
    criterion: "The mean of TOAST, CellDMC, TCA and CARseq rises at every step.",
    judge: |figures| {
        let power = |position| figures.mean_of_first_four(position, |cell| Figure::of(cell, FirstTypePower));
        let settings = figures.plan.settings.iter().enumerate();
        let powers =
            Named::of(settings.map(|(position, setting)| (format!("{}:", setting.label), power(position))))?;
        let rises = powers.values().skip(1).zip(powers.values()).map(|(next, last)| next.less(last));
        Some((rises.reduce(Figure::and)?, powers.to_string()))
    },
};

pub(super) const FEWER_FALSE_POSITIVES: Claim = Claim {
    text: "SCADIE has fewer false positives than the NNLS update, at similar power.",
    criterion: "Its false positive rate is lower, and its true positive rate at most 0.05 lower.",
    judge: |figures| {
        let (scadie, nnls) = (figures.published(0, Scadie)?, figures.cell(0, NNLS_UPDATE)?);
        let both = |metric| Figure::of(scadie, metric).zip(Figure::of(nnls, metric));
        let ((own_false, other_false), (own_true, other_true)) =
            (both(FalsePositiveRate)?, both(TruePositiveRate)?);
        let text = format!(
            "false {:.3} against {:.3}, true {:.3} against {:.3}",
            own_false.mean, other_false.mean, own_true.mean, other_true.mean
        );
        Some((other_false.less(own_false).and(own_true.less(other_true.less(Figure::exact(0.05)))), text))
    },
};

pub(super) const BEATS_RIVALS: Claim = Claim {
    text: "SCADIE beats csSAM and TOAST on its simulation.",
    criterion: "Its AUC is the highest of the three.",
    judge: |figures| figures.above(&[Scadie], &[Cssam, Toast], Auc),
};

pub(super) const STABLE_IN_ZETA: Claim = Claim {
    text: "SCADIE is stable for ζ from 1 to 8.",
    criterion: "The AUCs are within 0.02.",
    judge: |figures| {
        let published = figures.plan.contenders.iter().filter(|contender| contender.published);
        let area = |label: &str| Figure::of(figures.cell(0, label)?, Auc);
        let areas = Named::of(published.map(|contender| (&contender.label, area(&contender.label))))?;
        Some((areas.within(0.02), format!("from {:.3} to {:.3}", areas.lowest().mean, areas.highest().mean)))
    },
};
