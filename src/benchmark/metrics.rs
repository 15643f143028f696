//! Everything that is measured on one run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::VerdictScore;
use crate::linalg::Matrix;
use crate::results::Effects;
use crate::simulate::Simulation;
use crate::simulate::score::{Entry, Ranking, share, true_changes};
use crate::stats::mean;

macro_rules! labelled {
    ($(#[$doc:meta])* $name:ident { $($variant:ident $label:literal $meaning:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
        #[serde(rename_all = "snake_case")]
        pub enum $name {
            $(#[doc = $meaning] $variant,)*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn label(self) -> &'static str {
                match self { $(Self::$variant => $label,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

labelled! {
    /// One number about a run.
    BenchmarkMetric {
        Tdr "TDR" "The share of true changes among a cell type's top n genes, n being its number of true changes.",
        Top500 "TDR, top 500" "The share of true changes among a cell type's top 500 genes in 30,000.",
        Top1000 "TDR, top 1,000" "The share of true changes among a cell type's top 1,000 genes in 30,000.",
        Top1500 "TDR, top 1,500" "The share of true changes among a cell type's top 1,500 genes in 30,000.",
        Auc "AUC" "The chance that a true change ranks above an unchanged gene of the same cell type.",
        Power "Sensitivity" "The share of true changes that are called at a false discovery rate of 5%.",
        FirstTypePower "Sensitivity, first type" "The sensitivity in the first cell type, whose share a scenario can set.",
        Fdr "Observed FDR" "The share of false calls at a nominal false discovery rate of 5%.",
        Yield "Yield" "The share of true changes in the longest top list that is 95% right.",
        Calls "Calls" "The number of calls at a false discovery rate of 5%.",
        VerdictPower "Verdicts: found" "The share of truly changed genes that are said to have changed inside cells.",
        VerdictFdr "Verdicts: false" "The share of unchanged genes among those said to have changed inside cells.",
        VerdictPlaced "Verdicts: placed" "The share of truly changed genes that are found, and placed in a cell type or lineage that changed.",
        TruePositiveRate "True positive rate" "The share of true changes with p < 0.05.",
        FalsePositiveRate "False positive rate" "The share of unchanged genes with p < 0.05.",
        StartRmse "RMSE, start" "The root mean square error of the proportions that the method was given.",
        Rmse "RMSE" "The root mean square error of the proportions that the method ended with.",
        Divergence "K-L divergence" "The mean Kullback-Leibler divergence of a sample's final proportions from its true ones.",
        Seconds "Seconds" "The time that the method took.",
    }
}

labelled! {
    /// A list of numbers about a run, one for each of [`BenchmarkCurve::positions`].
    BenchmarkCurve {
        TopTdr "TDR along the top genes" "The share of true changes among a cell type's top genes, counted in 30,000.",
        Roc "ROC" "The true positive rate at each false positive rate.",
        Calibration "Observed against nominal FDR" "The share of false calls at each nominal false discovery rate.",
        PowerByExpression "Sensitivity by mean count" "The sensitivity among genes whose mean count is from this value up to the next.",
        FdrByExpression "Observed FDR by mean count" "The share of false calls among genes whose mean count is from this value up to the next.",
        PowerByCellType "Sensitivity by cell type" "The sensitivity in each cell type.",
    }
}

/// Top lists are counted as if a study had this many genes, so that small and large runs compare.
const GENOME: f64 = 30_000.0;
const STRATA: [f64; 9] = [0.0, 10.0, 20.0, 40.0, 80.0, 160.0, 320.0, 640.0, 1280.0];

impl BenchmarkCurve {
    /// The values along the horizontal axis; none for the curve over cell types.
    pub fn positions(self) -> Vec<f64> {
        match self {
            Self::TopTdr => (1..=15).map(|step| f64::from(100 * step)).collect(),
            // Denser near 0, where methods differ.
            Self::Roc => (0..=25).map(|step| f64::from(step * step) / 625.0).collect(),
            Self::Calibration => vec![0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3],
            Self::PowerByExpression | Self::FdrByExpression => STRATA.to_vec(),
            Self::PowerByCellType => Vec::new(),
        }
    }
}

/// What a run does not define, such as sensitivity where nothing changed, is absent or None.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
pub struct Measurements {
    pub metrics: BTreeMap<BenchmarkMetric, f64>,
    pub curves: BTreeMap<BenchmarkCurve, Vec<Option<f64>>>,
}

/// Measures a run on the rows `genes` of `simulation`, which began from the proportions `start`.
pub fn measure(effects: &Effects, genes: &[usize], start: &Matrix, simulation: &Simulation) -> Measurements {
    let mut all = Measurements::default();
    let end = effects.proportions.as_ref().unwrap_or(start);
    all.record(BenchmarkMetric::StartRmse, Some(rmse(start, &simulation.true_proportions)));
    all.record(BenchmarkMetric::Rmse, Some(rmse(end, &simulation.true_proportions)));
    all.record(BenchmarkMetric::Divergence, Some(divergence(end, &simulation.true_proportions)));
    if effects.estimates.iter().any(|estimate| estimate.fdr.is_finite()) {
        let ranking = Ranking::new(effects, genes, &simulation.truth);
        all.add_calls(&ranking, &simulation.bulk);
        if true_changes(&ranking.entries) > 0 {
            all.add_ranks(&ranking, simulation.genes.len());
        }
    }
    if let Some(score) = VerdictScore::of(effects, genes, &simulation.truth) {
        all.add_verdicts(score);
    }
    all
}

/// The share of `entries` that pass `test`; None if there are none.
fn rate<'a>(entries: impl Iterator<Item = &'a Entry>, test: impl Fn(&Entry) -> bool) -> Option<f64> {
    let (passed, all) =
        entries.fold((0, 0), |(passed, all), entry| (passed + usize::from(test(entry)), all + 1));
    (all > 0).then(|| share(passed, all))
}

impl Measurements {
    fn record(&mut self, metric: BenchmarkMetric, value: Option<f64>) {
        self.metrics.extend(value.filter(|value| value.is_finite()).map(|value| (metric, value)));
    }

    fn trace(&mut self, curve: BenchmarkCurve, value: impl Fn(f64) -> Option<f64>) {
        self.curves.insert(curve, curve.positions().into_iter().map(value).collect());
    }

    fn add_calls(&mut self, ranking: &Ranking, bulk: &Matrix) {
        let (entries, score) = (&ranking.entries, ranking.score());
        let changes: Vec<Entry> = entries.iter().copied().filter(|entry| entry.changed).collect();
        let if_changed = |value: f64| (!changes.is_empty()).then_some(value);
        self.record(BenchmarkMetric::Tdr, if_changed(score.tdr));
        self.record(BenchmarkMetric::Power, if_changed(score.power));
        self.record(BenchmarkMetric::Yield, if_changed(score.r#yield));
        self.record(BenchmarkMetric::Fdr, Some(score.fdr));
        self.record(BenchmarkMetric::Calls, Some(score.calls as f64));
        if entries.iter().any(|entry| entry.p_value.is_finite()) {
            let positive = |entry: &Entry| entry.p_value < 0.05;
            self.record(BenchmarkMetric::TruePositiveRate, rate(changes.iter(), positive));
            self.record(
                BenchmarkMetric::FalsePositiveRate,
                rate(entries.iter().filter(|entry| !entry.changed), positive),
            );
        }

        let power = |k| rate(changes.iter().filter(|entry| entry.cell_type == k), Entry::is_called);
        self.record(BenchmarkMetric::FirstTypePower, power(0));
        self.curves.insert(BenchmarkCurve::PowerByCellType, (0..ranking.cell_types).map(power).collect());
        let below = |level: f64| entries.iter().take_while(move |entry| entry.fdr < level);
        self.trace(BenchmarkCurve::Calibration, |level| {
            rate(below(level), |entry| !entry.changed).or(Some(0.0))
        });

        let stratum = |level: f64| STRATA[STRATA.partition_point(|&start| start <= level).saturating_sub(1)];
        let strata: Vec<f64> = bulk.iter_rows().map(mean).map(stratum).collect();
        self.trace(BenchmarkCurve::PowerByExpression, |start| {
            rate(changes.iter().filter(|entry| strata[entry.gene] == start), Entry::is_called)
        });
        self.trace(BenchmarkCurve::FdrByExpression, |start| {
            rate(entries[..score.calls].iter().filter(|entry| strata[entry.gene] == start), |entry| {
                !entry.changed
            })
        });
    }

    fn add_verdicts(&mut self, VerdictScore { changed, called, right, rightly_placed, .. }: VerdictScore) {
        let of_changed = |genes| (changed > 0).then(|| share(genes, changed));
        self.record(BenchmarkMetric::VerdictPower, of_changed(right));
        self.record(BenchmarkMetric::VerdictFdr, Some(share(called - right, called)));
        self.record(BenchmarkMetric::VerdictPlaced, of_changed(rightly_placed));
    }

    fn add_ranks(&mut self, ranking: &Ranking, genes: usize) {
        let top =
            |top: f64| Some(ranking.true_discovery_rate(|_| (top * genes as f64 / GENOME).ceil() as usize));
        self.record(BenchmarkMetric::Top500, top(500.0));
        self.record(BenchmarkMetric::Top1000, top(1000.0));
        self.record(BenchmarkMetric::Top1500, top(1500.0));
        self.trace(BenchmarkCurve::TopTdr, top);

        let curves: Vec<Roc> =
            (0..ranking.cell_types).filter_map(|k| Roc::of(ranking.of_cell_type(k))).collect();
        let average = |value: &dyn Fn(&Roc) -> f64| {
            (!curves.is_empty()).then(|| curves.iter().map(value).sum::<f64>() / curves.len() as f64)
        };
        self.record(BenchmarkMetric::Auc, average(&Roc::area));
        self.trace(BenchmarkCurve::Roc, |position| average(&|roc| roc.height_at(position)));
    }
}

/// The corners of a ROC curve: false and true positive rates. Tied genes make one straight stretch.
struct Roc(Vec<(f64, f64)>);

impl Roc {
    /// None unless there are both changed and unchanged genes.
    fn of<'a>(ranked: impl Iterator<Item = &'a Entry>) -> Option<Self> {
        let ranked: Vec<Entry> = ranked.copied().collect();
        let changes = true_changes(&ranked);
        let (mut corners, mut seen, mut found) = (vec![(0.0, 0.0)], 0, 0);
        for tied in ranked.chunk_by(|a, b| (a.fdr, a.p_value) == (b.fdr, b.p_value)) {
            (seen, found) = (seen + tied.len(), found + true_changes(tied));
            corners.push((share(seen - found, ranked.len() - changes), share(found, changes)));
        }
        (0 < changes && changes < ranked.len()).then_some(Self(corners))
    }

    fn area(&self) -> f64 {
        self.0.windows(2).map(|pair| (pair[1].0 - pair[0].0) * (pair[1].1 + pair[0].1) / 2.0).sum()
    }

    fn height_at(&self, position: f64) -> f64 {
        let next = self.0.partition_point(|corner| corner.0 <= position);
        let (x, y) = self.0[next - 1];
        self.0.get(next).map_or(y, |next| y + (next.1 - y) * (position - x) / (next.0 - x))
    }
}

fn rmse(estimate: &Matrix, truth: &Matrix) -> f64 {
    let squares = estimate.values().iter().zip(truth.values()).map(|(a, b)| (a - b).powi(2));
    (squares.sum::<f64>() / truth.values().len() as f64).sqrt()
}

fn divergence(estimate: &Matrix, truth: &Matrix) -> f64 {
    // Without a floor, one estimate of exactly 0 would make it infinite.
    const FLOOR: f64 = 1e-6;
    let terms =
        estimate.values().iter().zip(truth.values()).map(|(q, p)| p * (p.max(FLOOR) / q.max(FLOOR)).ln());
    terms.sum::<f64>() / truth.rows() as f64
}
