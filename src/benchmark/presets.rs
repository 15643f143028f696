//! The experiments of Meng et al. (2023) and of Tang et al. (2022), and our own.

use serde_json::{Value, json};

use super::BenchmarkCurve::{self, *};
use super::BenchmarkMetric::{self, *};
use super::claims::{self, Claim, ClaimCheck, Figures};
use super::{BenchmarkPlan, BenchmarkSetting, BenchmarkSummary, Contender};
use crate::methods::Method::{self, *};
use crate::methods::scadie;
use crate::proportions::Estimator;
use crate::simulate::{ProfileDraw, Scenario};

/// What a quick preset should take in the page, leaving room for a slower machine.
const QUICK_SECONDS: f64 = 45.0;

pub struct Preset {
    /// The name used in flags and files.
    pub id: &'static str,
    pub title: &'static str,
    /// The paper whose experiment this is.
    pub source: Option<&'static str>,
    /// What to show.
    pub metrics: &'static [BenchmarkMetric],
    pub curves: &'static [BenchmarkCurve],
    /// The scenario's fields that vary, for the axes of a plot or a heat map.
    pub axes: &'static [&'static str],
    settings: fn() -> Vec<BenchmarkSetting>,
    contenders: fn() -> Vec<Contender>,
    replicates: u32,
    claims: &'static [Claim],
}

const ASSESSMENT: Preset = Preset {
    id: "",
    title: "",
    source: Some("Meng et al. (2023)"),
    metrics: &[],
    curves: &[],
    axes: &[],
    settings: || {
        vec![
            setting("Profiles drawn once a group, as published", assessed()),
            setting("Profiles drawn for each sample", Scenario::default()),
        ]
    },
    contenders: || side_by_side(&ASSESSED).chain([Contender::new(Sift)]).collect(),
    replicates: 20,
    claims: &[],
};

const SCADIE: Preset = Preset {
    source: Some("Tang et al. (2022)"),
    metrics: &[Auc, TruePositiveRate, FalsePositiveRate, Fdr],
    settings: || vec![setting("True proportions", Scenario::scadie()), rough(0.1)],
    replicates: 10,
    ..ASSESSMENT
};

const OURS: Preset =
    Preset { source: None, metrics: &[Tdr, Power, Fdr, Yield, Calls], replicates: 3, ..ASSESSMENT };

pub(super) const ASSESSED: [Method; 8] = [Toast, Celldmc, Tca, Carseq, Cedar, Lrcde, Deseq2, Cssam];
pub(super) const NNLS_UPDATE: &str = "NNLS update";

impl Preset {
    pub const ALL: &[Self] = &[
        Self {
            id: "baseline",
            title: "The assessment's baseline",
            metrics: &[Tdr, Auc, Power, FalsePositiveRate, Fdr],
            curves: &[TopTdr, Calibration, Roc],
            claims: &[claims::LEADERS, claims::TWINS, claims::TRAILERS, claims::LRCDE_INFLATES],
            ..ASSESSMENT
        },
        Self {
            id: "size_and_effect",
            title: "Samples a group and fold change",
            metrics: &[Top500, Top1000, Top1500],
            axes: &["controls", "log2_fold_change"],
            settings: || {
                grid([20, 50, 70, 100, 200], [0.5, 1.0, 2.0, 3.0, 4.0], |size, log2_fold_change| {
                    let scenario = Scenario { log2_fold_change, ..assessed().with_group_size(size) };
                    setting(format!("{size} a group, log2 fold change {log2_fold_change}"), scenario)
                })
            },
            claims: &[claims::WEAK_CHANGES],
            ..ASSESSMENT
        },
        Self {
            id: "expression",
            title: "Expression strata",
            curves: &[PowerByExpression, FdrByExpression],
            claims: &[claims::LOW_COUNTS],
            ..ASSESSMENT
        },
        Self {
            id: "share",
            title: "A cell type's share",
            metrics: &[FirstTypePower],
            axes: &["first_share"],
            settings: || {
                let at = |percent: u32| {
                    setting(
                        format!("Share {percent}%"),
                        Scenario { first_share: Some(f64::from(percent) / 100.0), ..assessed() },
                    )
                };
                [5, 15, 30, 60].map(at).into()
            },
            claims: &[claims::LARGER_SHARES],
            ..ASSESSMENT
        },
        Self {
            id: "spread",
            title: "Spread of fold changes",
            metrics: &[Tdr, Power],
            axes: &["fold_change_spread"],
            settings: || {
                let at = |spread| {
                    setting(format!("Spread {spread}"), Scenario { fold_change_spread: spread, ..assessed() })
                };
                [0.2, 0.4, 0.6, 0.8, 1.0].map(at).into()
            },
            ..ASSESSMENT
        },
        Self {
            id: "genes_and_types",
            title: "Genes and cell types",
            metrics: &[Tdr, Seconds],
            axes: &["genes", "cell_types"],
            settings: || {
                grid([10_000, 20_000, 30_000, 40_000], [4, 5, 6, 7, 8], |genes, types| {
                    setting(
                        format!("{genes} genes, {types} types"),
                        Scenario { genes, cell_types: Some(types), ..assessed() },
                    )
                })
            },
            ..ASSESSMENT
        },
        Self {
            id: "time",
            title: "Run time",
            metrics: &[Seconds],
            axes: &["controls"],
            settings: || {
                [50, 100, 200]
                    .map(|size| setting(format!("{size} a group"), assessed().with_group_size(size)))
                    .into()
            },
            replicates: 3,
            ..ASSESSMENT
        },
        Self {
            id: "scadie_roc",
            title: "SCADIE against the NNLS update, csSAM and TOAST",
            curves: &[Roc],
            contenders: || {
                side_by_side(&[Scadie, Cssam, Toast]).chain([nnls_update(), Contender::new(Sift)]).collect()
            },
            claims: &[claims::FEWER_FALSE_POSITIVES, claims::BEATS_RIVALS],
            ..SCADIE
        },
        Self {
            id: "scadie_proportions",
            title: "Accuracy of SCADIE's proportions",
            metrics: &[StartRmse, Rmse, Divergence],
            axes: &["proportion_noise"],
            settings: || [0.05, 0.1, 0.2, 0.4].map(rough).into(),
            contenders: || {
                let mut all: Vec<Contender> = side_by_side(&[Scadie]).chain([nnls_update()]).collect();
                all.push(variant(
                    "SCADIE, DWLS on signature genes",
                    json!({"proportions": "dwls", "signature_only": true}),
                ));
                all.iter_mut()
                    .for_each(|contender| contender.options.extend([("errors".to_owned(), json!("none"))]));
                all
            },
            ..SCADIE
        },
        Self {
            id: "scadie_penalty",
            title: "SCAD against ridge and no penalty",
            curves: &[Roc],
            contenders: || {
                let penalties = [("Ridge", "ridge"), ("No penalty", "none")];
                side_by_side(&[Scadie])
                    .chain(penalties.map(|(label, penalty)| variant(label, json!({"penalty": penalty}))))
                    .collect()
            },
            ..SCADIE
        },
        Self {
            id: "scadie_zeta",
            title: "SCADIE's threshold ζ",
            contenders: || {
                (1..=8)
                    .map(|zeta| variant(&format!("ζ = {zeta}"), json!({"zeta": zeta})))
                    .chain([Contender::new(Scadie)])
                    .collect()
            },
            claims: &[claims::STABLE_IN_ZETA],
            ..SCADIE
        },
        Self {
            id: "scadie_poor_start",
            title: "SCADIE from poor starting proportions",
            metrics: &[Auc, Fdr, StartRmse, Rmse],
            axes: &["proportion_noise"],
            settings: || [0.1, 0.2, 0.4, 0.8].map(rough).into(),
            contenders: || side_by_side(&[Scadie, Toast]).collect(),
            ..SCADIE
        },
        Self {
            id: "scadie_estimated_start",
            title: "SCADIE from another method's estimates",
            metrics: &[Auc, Fdr, StartRmse, Rmse],
            settings: || vec![setting("SCADIE's simulation", Scenario::scadie())],
            contenders: || {
                grid(
                    [Estimator::Nnls, Estimator::Dwls, Estimator::Svr],
                    [Contender::published, Contender::new],
                    |estimator, make| {
                        let plain = make(Scadie);
                        Contender {
                            label: format!("{}, from {}", plain.label, estimator.about().title),
                            estimator: Some(estimator),
                            ..plain
                        }
                    },
                )
            },
            ..SCADIE
        },
        Self {
            id: "scadie_errors",
            title: "Jackknife against bootstrap",
            metrics: &[Auc, TruePositiveRate, FalsePositiveRate, Fdr, Seconds],
            contenders: || {
                side_by_side(&[Scadie])
                    .chain([variant("Bootstrap", json!({"errors": "bootstrap"}))])
                    .collect()
            },
            ..SCADIE
        },
        Self {
            id: "standard",
            title: "The ten standard scenarios, with default settings",
            settings: || Scenario::STANDARD.map(named).into(),
            contenders: || {
                [Sift].into_iter().chain(ASSESSED).chain([Scadie, Unico]).map(Contender::new).collect()
            },
            ..OURS
        },
        Self {
            id: "repeated",
            title: "Repeated measures",
            metrics: &[Power, FalsePositiveRate, Fdr],
            axes: &["controls"],
            settings: || {
                let at = |size| {
                    setting(
                        format!("{size} subjects a group"),
                        named("repeated").scenario.with_group_size(size),
                    )
                };
                [5, 15, 30].map(at).into()
            },
            contenders: || side_by_side(&[Islet]).chain([Contender::new(Sift)]).collect(),
            ..OURS
        },
        Self {
            id: "three_groups",
            title: "Case against control among three groups",
            settings: || vec![named("three_groups")],
            contenders: || [Scadie, Toast, Sift].map(Contender::new).into(),
            ..OURS
        },
    ];

    pub fn find(id: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|preset| preset.id == id)
    }

    /// At the size of the paper.
    pub fn full(&self) -> BenchmarkPlan {
        BenchmarkPlan {
            settings: (self.settings)(),
            contenders: (self.contenders)(),
            replicates: self.replicates,
            population: None,
        }
    }

    /// The whole grid in about a minute, with fewer genes and replicates.
    pub fn quick(&self) -> BenchmarkPlan {
        self.within(QUICK_SECONDS)
    }

    /// The whole grid, with as many of its genes and replicates as take about `seconds`.
    pub fn within(&self, seconds: f64) -> BenchmarkPlan {
        let mut plan = self.full().shortened(seconds);
        for (quick, full) in plan.settings.iter_mut().zip((self.settings)()) {
            let genes = |setting: &BenchmarkSetting| format!("{} genes", setting.scenario.genes);
            quick.label = full.label.replace(&genes(&full), &genes(quick));
        }
        plan
    }

    /// The paper's claims, each beside the figures so far of one of this preset's plans.
    pub fn check_claims(&self, plan: &BenchmarkPlan, summary: &BenchmarkSummary) -> Vec<ClaimCheck> {
        self.claims.iter().map(|claim| claim.check(&Figures { plan, summary })).collect()
    }
}

fn setting(label: impl Into<String>, scenario: Scenario) -> BenchmarkSetting {
    BenchmarkSetting { label: label.into(), scenario }
}

fn named(name: &str) -> BenchmarkSetting {
    setting(name, Scenario::named(name).expect("a named scenario"))
}

/// The assessment's form of simulation.
fn assessed() -> Scenario {
    Scenario { profiles: ProfileDraw::Group, ..Scenario::default() }
}

fn rough(proportion_noise: f64) -> BenchmarkSetting {
    setting(
        format!("Proportions off by {}%", (100.0 * proportion_noise).round()),
        Scenario { proportion_noise, ..Scenario::scadie() },
    )
}

fn grid<A: Copy, B: Copy, T, const N: usize>(
    rows: impl IntoIterator<Item = A>,
    columns: [B; N],
    cell: impl Fn(A, B) -> T,
) -> Vec<T> {
    rows.into_iter().flat_map(|row| columns.map(|column| cell(row, column))).collect()
}

fn side_by_side(methods: &[Method]) -> impl Iterator<Item = Contender> {
    methods.iter().flat_map(|&method| [Contender::published(method), Contender::new(method)])
}

/// SCADIE as published, but for `options`.
fn variant(label: &str, options: Value) -> Contender {
    let options = options.as_object().cloned().unwrap_or_default();
    Contender { label: label.to_owned(), options, ..Contender::published(Scadie) }
}

fn nnls_update() -> Contender {
    variant(NNLS_UPDATE, json!(scadie::Options::nnls_update()))
}
