//! Bulk studies with known answers, added up from real people's cell type profiles.

use std::collections::HashMap;
use std::sync::Arc;

use cellsift_math::linalg::Matrix;
use cellsift_math::linalg::simd::{add_scaled, dot, sum};
use cellsift_math::progress::Progress;
use cellsift_math::stats::random::{Stream, stream};
use cellsift_math::stats::tails::student_two_sided;
use cellsift_math::stats::{ascending_order, mean, median, variance};
use cellsift_model::results::Effects;
use cellsift_model::study::{DataKind, Expression, Study};
use cellsift_model::tables::Labelled;
use rand::RngExt;
use rand::seq::SliceRandom;
use rand_distr::{Binomial, LogNormal};

use crate::Reference;
use crate::studies::two_groups;

/// A gene can be changed in a cell type that has this many reads of it a sample.
const EXPRESSED: f64 = 5.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The source's own groups, one sample a donor. The answer is a test of each cell type's own table.
    Real,
    /// Random groups.
    Random,
    /// Random groups, and the cases lose a different share of each cell type's reads.
    Shift,
    /// `Shift`, and 5% of each type's expressed genes change 1.4- to 4-fold.
    Spike,
    /// `Shift`, and 5% of a common type's expressed genes change along one of its principal components.
    Programme,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    /// The given proportions have log-normal errors of 25%.
    Rough,
    /// They lack the second commonest cell type.
    Missing,
    /// Samples are scaled to a million, and a spike raises a fifth of the genes.
    Tpm,
}

#[derive(Clone, Copy, Debug)]
pub struct Remix {
    pub kind: Kind,
    pub flaw: Option<Flaw>,
    /// The fold between the cell types that the cases lose most and least of.
    pub shift: f64,
    /// With only this many samples, the other donors make a reference.
    pub samples: Option<usize>,
}

impl Remix {
    /// A kind and its variations, such as `spike+rough`, `shift+big` or `spike+8`.
    pub fn named(name: &str) -> Self {
        let mut remix = Self { kind: Kind::Random, flaw: None, shift: 2.0, samples: None };
        for part in name.split('+') {
            match part {
                "real" => remix.kind = Kind::Real,
                "random" => remix.kind = Kind::Random,
                "shift" => remix.kind = Kind::Shift,
                "spike" => remix.kind = Kind::Spike,
                "programme" => remix.kind = Kind::Programme,
                "rough" => remix.flaw = Some(Flaw::Rough),
                "missing" => remix.flaw = Some(Flaw::Missing),
                "tpm" => remix.flaw = Some(Flaw::Tpm),
                "big" => remix.shift = 8.0,
                _ => remix.samples = Some(part.parse().expect("a kind, a flaw or a number of samples")),
            }
        }
        remix
    }
}

/// Counts of the same genes and samples in each cell type.
pub struct Profiles {
    pub genes: Vec<String>,
    pub cell_types: Vec<String>,
    pub counts: Vec<Matrix>,
    donors: Vec<String>,
    groups: Vec<String>,
}

pub struct Remixed {
    pub study: Study,
    /// Genes × cell types: the sign that a call must have to be right, or 0.
    pub signs: Matrix,
}

impl Profiles {
    /// A folder under `real-profiles`, with the samples that have every cell type, the deepest first.
    pub fn load(source: &str) -> Option<Self> {
        let folder = Reference::real(&format!("real-profiles/{source}"))?;
        let files = std::fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name());
        let mut cell_types: Vec<String> =
            files.filter_map(|file| Some(file.to_str()?.strip_suffix(".tsv.gz")?.to_owned())).collect();
        cell_types.sort();
        let tables: Vec<_> = cell_types.iter().map(|name| folder.table(&format!("{name}.tsv"))).collect();
        let sheet = folder.table("samples.tsv");
        let of_sample = |row: &Vec<String>| {
            let has = tables.iter().all(|table| table.header.contains(&row[0]));
            let counts: Vec<_> = tables.iter().filter(|_| has).map(|table| table.numbers(&row[0])).collect();
            let least = counts.iter().map(|counts| sum(counts)).reduce(f64::min)?;
            (least > 0.0).then(|| (least, row.clone(), counts))
        };
        let mut samples: Vec<_> = sheet.rows.iter().filter_map(of_sample).collect();
        samples.sort_by(|a, b| b.0.total_cmp(&a.0));
        let genes = tables[0].ids();
        let table = |k: usize| Matrix::from_fn(genes.len(), samples.len(), |g, i| samples[i].2[k][g].round());
        let [donors, groups] = [1, 2].map(|at| samples.iter().map(|sample| sample.1[at].clone()).collect());
        Some(Self { counts: (0..tables.len()).map(table).collect(), genes, cell_types, donors, groups })
    }

    /// None if the source has no real groups, or too few cell types or donors.
    pub fn remix(&self, remix: Remix, seed: u32) -> Option<Remixed> {
        let stream = &mut stream(seed, "remix", remix.kind as usize);
        let (chosen, is_case) = self.choose(remix, stream)?;
        let (genes, types, samples) = (self.genes.len(), self.cell_types.len(), chosen.len());
        let mut counts: Vec<Matrix> = self.counts.iter().map(|all| all.select_columns(&chosen)).collect();
        let mut changes = planted(&counts, remix, stream);
        let mut kept: Vec<f64> =
            (0..types).map(|k| remix.shift.powf(-(k as f64) / (types - 1) as f64)).collect();
        kept.shuffle(stream);
        let kept = |k: usize, i: usize| match remix.kind {
            Kind::Shift | Kind::Spike | Kind::Programme if is_case[i] => kept[k],
            _ => 1.0,
        };
        let mut shares =
            Matrix::from_fn(samples, types, |i, k| counts[k].column(i).sum::<f64>() * kept(k, i));

        // Reads are only ever thinned, which keeps them counts: a rise in cases is a fall in controls.
        let mut bulk = Matrix::zeros(genes, samples);
        for (k, counts) in counts.iter_mut().enumerate() {
            for (gene, i) in (0..genes).flat_map(|gene| (0..samples).map(move |i| (gene, i))) {
                let fall = changes[(k, gene)] * if is_case[i] { -1.0 } else { 1.0 };
                let reads = Binomial::new(counts[(gene, i)] as u64, kept(k, i) * (-fall.max(0.0)).exp2());
                counts[(gene, i)] = stream.sample(reads.unwrap()) as f64;
            }
            add_scaled(bulk.values_mut(), 1.0, counts.values());
            if remix.kind == Kind::Real {
                changes.row_mut(k).copy_from_slice(&own_test(counts, &is_case));
            }
        }

        let (mut listed, mut kind): (Vec<usize>, _) = ((0..types).collect(), DataKind::Counts);
        match remix.flaw {
            Some(Flaw::Rough) => {
                let error = LogNormal::new(0.0, 0.25).unwrap();
                shares.values_mut().iter_mut().for_each(|share| *share *= stream.sample(error));
            }
            Some(Flaw::Missing) if types < 3 => return None,
            Some(Flaw::Missing) => drop(listed.remove(ascending_order(&column_sums(&shares))[types - 2])),
            Some(Flaw::Tpm) => (bulk, kind) = (per_million(&bulk), DataKind::Continuous),
            None => {}
        }
        let mut values = shares.select_columns(&listed);
        values.values_mut().chunks_exact_mut(listed.len()).for_each(crate::studies::make_shares);
        let columns = listed.iter().map(|&k| self.cell_types[k].clone()).collect();
        let proportions =
            Labelled { rows: chosen.iter().map(|i| format!("S{i}")).collect(), columns, values };
        let expression = Expression::new(bulk.into(), self.genes.clone().into());
        let study = Study::new(expression, kind, proportions, two_groups(&is_case)).unwrap();
        let mut study = study.prepared(&Progress::silent()).unwrap();

        let places: HashMap<&str, usize> = self.genes.iter().map(String::as_str).zip(0..).collect();
        let tested: Vec<usize> = study.expression.gene_names().map(|name| places[name]).collect();
        let of_study = |all: &Matrix| all.select_rows(&tested).select_columns(&listed);
        if remix.samples.is_some() {
            study.reference = Some(Arc::new(of_study(&self.reference(&chosen)?)));
        }
        let mut signs = of_study(&changes.transposed());
        signs
            .values_mut()
            .iter_mut()
            .filter(|change| **change != 0.0)
            .for_each(|change| *change = change.signum());
        Some(Remixed { study, signs })
    }

    /// The samples, and which are cases.
    fn choose(&self, remix: Remix, stream: &mut Stream) -> Option<(Vec<usize>, Vec<bool>)> {
        let mut chosen: Vec<usize> = (0..self.donors.len()).collect();
        if remix.kind == Kind::Real {
            chosen.retain(|&i| self.groups[i] != "unused" && !self.donors[..i].contains(&self.donors[i]));
            let is_case: Vec<bool> = chosen.iter().map(|&i| self.groups[i] == "case").collect();
            return is_case.contains(&true).then_some((chosen, is_case));
        }
        chosen.shuffle(stream);
        chosen.truncate(remix.samples.unwrap_or(usize::MAX));
        let is_case = (0..chosen.len()).map(|i| i < chosen.len() / 2).collect();
        Some((chosen, is_case))
    }

    /// The levels in the donors who were not `chosen`, if there are three.
    fn reference(&self, chosen: &[usize]) -> Option<Matrix> {
        let is_other = |&i: &usize| chosen.iter().all(|&j| self.donors[j] != self.donors[i]);
        let others: Vec<usize> = (0..self.donors.len()).filter(is_other).collect();
        let donors = others.iter().filter(|&&i| !self.donors[..i].contains(&self.donors[i])).count();
        let reads = |gene: usize, k: usize| others.iter().map(|&i| self.counts[k][(gene, i)]).sum();
        (donors >= 3).then(|| per_million(&Matrix::from_fn(self.genes.len(), self.counts.len(), reads)))
    }
}

fn column_sums(matrix: &Matrix) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.cols()];
    matrix.iter_rows().for_each(|row| add_scaled(&mut sums, 1.0, row));
    sums
}

fn per_million(counts: &Matrix) -> Matrix {
    let totals = column_sums(counts);
    Matrix::from_fn(counts.rows(), counts.cols(), |gene, i| 1e6 * counts[(gene, i)] / totals[i])
}

/// Cell types × genes: the log2 fold changes to add.
fn planted(counts: &[Matrix], remix: Remix, stream: &mut Stream) -> Matrix {
    let (mut changes, rises) = (Matrix::zeros(counts.len(), counts[0].rows()), remix.flaw == Some(Flaw::Tpm));
    let expressed =
        |k: usize| (0..counts[k].rows()).filter(move |&gene| mean(counts[k].row(gene)) >= EXPRESSED);
    if remix.kind == Kind::Spike {
        for (k, gene) in (0..counts.len()).flat_map(|k| expressed(k).map(move |gene| (k, gene))) {
            let sign = if rises || stream.random_bool(0.5) { 1.0 } else { -1.0 };
            if stream.random_bool(if rises { 0.2 } else { 0.05 }) {
                changes[(k, gene)] = sign * stream.random_range(0.5..2.0);
            }
        }
    } else if remix.kind == Kind::Programme {
        let reads: Vec<f64> = counts.iter().map(|counts| sum(counts.values())).collect();
        let least = reads.iter().copied().fold(0.0, f64::max).min(0.15 * sum(&reads));
        let common: Vec<usize> = (0..reads.len()).filter(|&k| reads[k] >= least).collect();
        let k = common[stream.random_range(0..common.len())];
        let genes: Vec<usize> = expressed(k).collect();
        for (row, change) in programme(&log_levels(&counts[k]).select_rows(&genes), stream.random_range(0..3))
        {
            changes[(k, genes[row])] = change;
        }
    }
    changes
}

/// The 5% of rows that follow a principal `component` most, each with a change in proportion to its slope.
fn programme(logs: &Matrix, component: usize) -> Vec<(usize, f64)> {
    let scores = logs.iter_rows().map(|row| {
        let (centre, spread) = (mean(row), variance(row).sqrt().max(f64::MIN_POSITIVE));
        row.iter().map(|value| (value - centre) / spread).collect::<Vec<_>>()
    });
    let scores = Matrix::from_rows(logs.cols(), scores);
    let eigen = scores.transposed().times_transposed(&scores.transposed()).to_nalgebra().symmetric_eigen();
    let column = ascending_order(eigen.eigenvalues.as_slice())[logs.cols() - 1 - component];
    let pattern: Vec<f64> = eigen.eigenvectors.column(column).iter().copied().collect();
    let distances: Vec<f64> = scores.iter_rows().map(|row| -dot(row, &pattern).abs()).collect();
    let closest = &ascending_order(&distances)[..logs.rows() / 20];
    let slope = |row: usize| dot(logs.row(row), &pattern);
    let typical = median(&mut closest.iter().map(|&row| slope(row).abs()).collect::<Vec<_>>());
    closest
        .iter()
        .map(|&row| (row, (slope(row).abs() / typical).clamp(0.5, 2.0).copysign(slope(row))))
        .collect()
}

/// One cell type's log2 levels, with depths from the median ratio of its best expressed fifth.
fn log_levels(counts: &Matrix) -> Matrix {
    let (scaled, totals) = (per_million(counts), column_sums(counts));
    let means: Vec<f64> = scaled.iter_rows().map(mean).collect();
    let common = &ascending_order(&means)[means.len() * 4 / 5..];
    let ratio = |i: usize| median(&mut common.iter().map(|&g| scaled[(g, i)] / means[g]).collect::<Vec<_>>());
    let depths: Vec<f64> = (0..counts.cols()).map(|i| totals[i] * ratio(i).max(0.2)).collect();
    let typical = median(&mut depths.clone());
    Matrix::from_fn(counts.rows(), counts.cols(), |gene, i| {
        (counts[(gene, i)] / depths[i] * typical + 1.0).log2()
    })
}

/// Welch's statistic for each gene of one cell type's own table, or 0 unless p is under 0.05.
fn own_test(counts: &Matrix, is_case: &[bool]) -> Vec<f64> {
    let test = |(logs, counts): (&[f64], &[f64])| {
        let [(high, a, m), (low, b, n)] = [true, false].map(|side| {
            let values: Vec<f64> = (0..logs.len()).filter(|&i| is_case[i] == side).map(|i| logs[i]).collect();
            (mean(&values), variance(&values) / values.len() as f64, values.len() as f64 - 1.0)
        });
        let (t, df) = ((high - low) / (a + b).sqrt(), (a + b).powi(2) / (a * a / m + b * b / n));
        let is_seen = 4 * counts.iter().filter(|&&count| count > 0.0).count() >= counts.len();
        if is_seen && student_two_sided(t, df) < 0.05 { t } else { 0.0 }
    };
    log_levels(counts).iter_rows().zip(counts.iter_rows()).map(test).collect()
}

/// Counts at an FDR of 5%.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Calls of a gene in a cell type, and those with the right sign there.
    pub calls: usize,
    pub right: usize,
    /// The right rows in the longest top list that is 90% right.
    pub r#yield: usize,
    /// Genes said to change inside cells, and those that do.
    pub cells: usize,
    pub truly: usize,
    /// Of the latter, those whose place holds a changed type, and those placed in that one alone.
    pub holds: usize,
    pub single: usize,
}

impl Remixed {
    pub fn tally(&self, effects: &Effects) -> Tally {
        let (rows, mut tally) = (&effects.estimates, Tally::default());
        let mut order: Vec<usize> = (0..rows.len()).filter(|&i| !rows[i].fdr.is_nan()).collect();
        order.sort_by(|&a, &b| {
            rows[a].fdr.total_cmp(&rows[b].fdr).then(rows[a].p_value.total_cmp(&rows[b].p_value))
        });
        let mut right = 0;
        for (i, length) in order.into_iter().zip(1..) {
            right += usize::from(rows[i].effect * self.signs.values()[i] > 0.0);
            if rows[i].fdr < 0.05 {
                (tally.calls, tally.right) = (length, right);
            }
            if 10 * right >= 9 * length {
                tally.r#yield = right;
            }
        }
        let causes = effects.causes.iter().zip(self.signs.iter_rows());
        for (cause, signs) in causes.filter(|(cause, _)| cause.within_fdr < 0.05) {
            let place = cause.cell_types.map(|set| set.members().collect::<Vec<_>>());
            let changed = |types: &[usize]| types.iter().any(|&k| signs[k] != 0.0);
            let is_true = signs.iter().any(|&sign| sign != 0.0);
            tally.cells += 1;
            tally.truly += usize::from(is_true);
            tally.holds += usize::from(place.as_deref().map_or(is_true, changed));
            tally.single += usize::from(place.is_some_and(|types| types.len() == 1 && changed(&types)));
        }
        tally
    }
}
