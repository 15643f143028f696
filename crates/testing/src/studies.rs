//! Studies with known truth that break Sift's assumptions.

use cellsift_math::linalg::simd::dot;
use cellsift_math::linalg::{Matrix, Nnls};
use cellsift_math::progress::Progress;
use cellsift_math::stats::mean;
use cellsift_math::stats::random::{Stream, stream};
use cellsift_model::study::{
    DataKind, Design, DesignRecipe, Expression, Factor, Study, Values, Variable, depth,
};
use cellsift_model::tables::Labelled;
use cellsift_simulate::Scenario;
use rand::RngExt;
use rand_distr::{Exp1, Gamma, Poisson, StandardNormal, StudentT};

/// A study, normalised if it holds counts, and the change of each of its genes in each cell type: the log2
/// fold change, or for methylation the difference.
pub struct Known {
    pub study: Study,
    pub truth: Matrix,
}

impl Known {
    pub fn new(study: Study, truth: &Matrix) -> Self {
        let values = study.expression.to_matrix();
        let varies = |&gene: &usize| values.row(gene).iter().any(|&value| value != values[(gene, 0)]);
        let genes: Vec<usize> = (0..study.genes()).filter(varies).collect();
        Self { study: normalised(study.select_genes(&genes)), truth: truth.select_rows(&genes) }
    }

    pub fn simulated(scenario: &Scenario) -> Self {
        let simulation = scenario.draw(&Progress::silent()).unwrap();
        Self::new(simulation.study(), &simulation.truth)
    }
}

pub fn normalised(study: Study) -> Study {
    if study.kind != DataKind::Counts {
        return study;
    }
    let depth = depth::composition_aware(&study, &Progress::silent()).unwrap();
    Study { expression: study.expression.with_depth(&depth), ..study }
}

/// The same study with other values and a depth of 1.
pub fn with_values(study: &Study, values: Matrix) -> Study {
    let names = study.expression.gene_names().map(String::from).collect();
    Study { expression: Expression::new(values.into(), names), ..study.clone() }
}

/// Scales `amounts` to sum to 1.
pub fn make_shares(amounts: &mut [f64]) {
    let total: f64 = amounts.iter().sum();
    amounts.iter_mut().for_each(|amount| *amount /= total);
}

fn design_of(values: Values) -> Design {
    let reference = matches!(values, Values::Groups(_)).then(|| "control".into());
    let recipe = DesignRecipe { group: "group".into(), reference, ..Default::default() };
    Design::comparisons(&[Variable { name: "group".into(), values }], &recipe).unwrap().remove(0)
}

pub fn two_groups(is_case: &[bool]) -> Design {
    let labels = is_case.iter().map(|&is_case| if is_case { "case" } else { "control" });
    design_of(Values::Groups(Factor::from_labels(labels)))
}

/// The same study with a random log-normal number as its phenotype.
pub fn skewed_phenotype(study: &Study, seed: u32) -> Study {
    let stream = &mut stream(seed, "skewed phenotype", 0);
    let values = study.samples.iter().map(|_| (1.5 * normal(stream)).exp()).collect();
    normalised(Study { design: design_of(Values::Numbers(values)), ..study.clone() })
}

fn normal(stream: &mut Stream) -> f64 {
    stream.sample(StandardNormal)
}

fn heavy(stream: &mut Stream, df: f64) -> f64 {
    stream.sample(StudentT::new(df).unwrap()).clamp(-6.0, 6.0)
}

fn sign(stream: &mut Stream, chance_of_plus: f64) -> f64 {
    if stream.random_bool(chance_of_plus) { 1.0 } else { -1.0 }
}

/// Counts of five cell types with log-Student noise, marker genes, exponential fold changes that mostly rise,
/// three outlying samples, stray values, and four hidden factors, the largest of which differs between groups.
///
/// With `paired`, each subject has a sample in both groups, and levels of their own.
pub fn harsh(genes: usize, per_group: usize, changed: f64, paired: bool, seed: u32) -> Known {
    const TYPES: usize = 5;
    const FACTORS: [f64; 4] = [0.1, 0.08, 0.05, 0.03];
    let (stream, samples) = (&mut stream(seed, "harsh study", 0), 2 * per_group);
    let case = |sample: usize| f64::from(sample >= per_group);
    let shifts = [(); TYPES].map(|()| 0.4 * normal(stream));
    let mut proportions = Matrix::from_fn(samples, TYPES, |i, k| {
        (0.5 * (normal(stream) - k as f64) + case(i) * shifts[k]).exp()
    });
    proportions.values_mut().chunks_exact_mut(TYPES).for_each(make_shares);
    let factors =
        Matrix::from_fn(samples, 4, |i, j| normal(stream) + if j == 0 { 0.5 * case(i) } else { 0.0 });
    let depths: Vec<f64> = (0..samples).map(|_| 0.3 * normal(stream)).collect();
    let truth = Matrix::from_fn(genes, TYPES, |_, _| {
        let size = sign(stream, 0.65) * (0.3 + 0.9 * stream.sample::<f64, _>(Exp1));
        if stream.random_bool(changed) { size } else { 0.0 }
    });

    let mut counts = Matrix::zeros(genes, samples);
    for (gene, changes) in truth.iter_rows().enumerate() {
        let (level, noise) = (stream.random_range(2.0..8.0), -1.9 + 0.4 * normal(stream));
        let mut levels = [(); TYPES].map(|()| level + 0.4 * heavy(stream, 3.0));
        if stream.random_bool(0.1) {
            levels = levels.map(|level| level - 3.0);
            levels[stream.random_range(0..TYPES)] += 4.0;
        }
        let noise = [(); TYPES].map(|()| (noise + 0.3 * normal(stream)).exp());
        let loadings = FACTORS.map(|size| size * sign(stream, 0.5) * stream.sample::<f64, _>(Exp1));
        let own = Matrix::from_fn(per_group, TYPES, |_, _| f64::from(paired) * 0.3 * normal(stream));
        for i in 0..samples {
            let spread = if [0, 1, per_group].contains(&i) { 3.0 } else { 1.0 };
            let part = |k: usize| {
                let log = levels[k] + own[(i % per_group, k)] + spread * noise[k] * heavy(stream, 5.0);
                proportions[(i, k)] * log.exp() * (case(i) * changes[k]).exp2()
            };
            let mixed =
                (0..TYPES).map(part).sum::<f64>() * (depths[i] + dot(&loadings, factors.row(i))).exp();
            let stray = if stream.random_bool(0.003) { stream.random_range(3.0..10.0) } else { 1.0 };
            counts[(gene, i)] = stream.sample(Poisson::new(mixed * stray).unwrap());
        }
    }

    let column = |name: &str, label: &dyn Fn(usize) -> String| Variable {
        name: name.to_owned(),
        values: Values::Groups(Factor::from_labels((0..samples).map(label))),
    };
    let variables = [
        column("group", &|i| ["control", "case"][i / per_group].to_owned()),
        column("subject", &|i| format!("P{}", i % per_group)),
    ];
    let recipe = DesignRecipe {
        group: "group".into(),
        subject: paired.then(|| "subject".into()),
        ..Default::default()
    };
    let study = Study {
        expression: Expression::new(counts.into(), (0..genes).map(|gene| format!("G{gene}")).collect()),
        kind: DataKind::Counts,
        samples: (0..samples).map(|i| format!("S{i:04}")).collect(),
        cell_types: (0..TYPES).map(|k| format!("Type{k}")).collect(),
        proportions,
        design: Design::comparisons(&variables, &recipe).unwrap().remove(0),
        signature_genes: None,
        reference: None,
        proportion_errors: None,
        lineages: Default::default(),
    };
    Known::new(study, &truth)
}

/// Counts of 40 + 40 samples in which only the mix changes, by a lot. Each of six cell types has 50 markers.
///
/// The proportions get log-normal errors of this size, and only the first `listed` types are given.
pub fn markers(error: f64, listed: usize, seed: u32) -> Study {
    const TYPES: usize = 6;
    const MARKERS: usize = 50;
    const MIXES: [[f64; TYPES]; 2] = [[8.0, 6.0, 5.0, 4.0, 3.5, 3.5], [1.8, 1.8, 2.7, 5.4, 6.3, 12.0]];
    let (stream, genes, samples) = (&mut stream(seed, "markers", 0), 1500, 80);
    let is_case: Vec<bool> = (0..samples).map(|i| 2 * i >= samples).collect();
    let mut mixes = Matrix::from_fn(samples, TYPES, |i, k| {
        stream.sample(Gamma::new(0.6 * MIXES[usize::from(is_case[i])][k], 1.0).unwrap())
    });
    mixes.values_mut().chunks_exact_mut(TYPES).for_each(make_shares);
    let depths: Vec<f64> = (0..samples).map(|_| 0.2 * normal(stream)).collect();
    let mut counts = Matrix::zeros(genes, samples);
    for gene in 0..genes {
        let (level, noise) = (4.7 + 1.4 * normal(stream), (-1.6 + 0.5 * normal(stream)).exp());
        let contrast = |k: usize| match gene / MARKERS {
            own if own == k => 1.8,
            own if own < TYPES => -2.8,
            _ => 0.0,
        };
        let levels: Vec<f64> = (0..TYPES).map(|k| level + contrast(k) + 0.6 * normal(stream)).collect();
        for (i, mix) in mixes.iter_rows().enumerate() {
            let part = |k: usize| mix[k] * (depths[i] + levels[k] + noise * normal(stream)).exp();
            let mixed: f64 = (0..TYPES).map(part).sum();
            counts[(gene, i)] = stream.sample(Poisson::new(mixed).unwrap());
        }
    }
    let mut values = Matrix::from_fn(samples, listed, |i, k| mixes[(i, k)] * (error * normal(stream)).exp());
    values.values_mut().chunks_exact_mut(listed).for_each(make_shares);
    let names = |prefix: &str, count: usize| (0..count).map(|i| format!("{prefix}{i}")).collect::<Vec<_>>();
    let proportions = Labelled { rows: names("S", samples), columns: names("Type", listed), values };
    let expression = Expression::new(counts.into(), names("G", genes).into());
    let study = Study::new(expression, DataKind::Counts, proportions, two_groups(&is_case)).unwrap();
    study.prepared(&Progress::silent()).unwrap()
}

/// Adds to a tenth of the genes of a study without changes a 2- to 4-fold change in one cell type (of the odds,
/// for methylation). The cell types' levels come from a ridge regression on the proportions.
pub fn spiked(study: &Study, seed: u32) -> Known {
    let (stream, types) = (&mut stream(seed, "added changes", 0), study.cell_types.len());
    let (mut values, by_type) = (study.expression.to_matrix(), study.proportions.transposed());
    let mut gram = by_type.times_transposed(&by_type);
    let ridge = 0.02 * (0..types).map(|k| gram[(k, k)]).sum::<f64>() / types as f64;
    (0..types).for_each(|k| gram[(k, k)] += ridge);
    let (mut truth, mut solver, mut levels) =
        (Matrix::zeros(values.rows(), types), Nnls::new(types), vec![0.0; types]);
    for gene in 0..values.rows() {
        let (k, change) = (stream.random_range(0..types), sign(stream, 0.5) * stream.random_range(1.0..2.0));
        if stream.random_bool(0.1) {
            let (row, level) = (values.row(gene), mean(values.row(gene)));
            let overlaps: Vec<f64> = by_type.iter_rows().map(|p| dot(p, row) + ridge * level).collect();
            solver.solve(gram.values(), &overlaps, &mut levels);
            levels.iter_mut().for_each(|own| *own = own.max(0.05 * level));
            let before = levels[k].clamp(0.02, 0.98);
            let after = 1.0 / (1.0 + (1.0 - before) / before * (-change).exp2());
            let methylation = study.kind == DataKind::Methylation;
            truth[(gene, k)] = if methylation { after - before } else { change };
            for &i in &study.design.sides().unwrap()[1] {
                let (value, proportions) = (&mut values[(gene, i)], study.proportions.row(i));
                if methylation {
                    *value = (*value + proportions[k] * (after - before)).clamp(0.0, 1.0);
                } else {
                    *value *=
                        1.0 + proportions[k] * levels[k] / dot(proportions, &levels) * (change.exp2() - 1.0);
                }
            }
        }
        values
            .row_mut(gene)
            .iter_mut()
            .zip(study.expression.depth())
            .for_each(|(value, depth)| *value *= depth);
    }
    Known::new(with_values(study, values), &truth)
}
