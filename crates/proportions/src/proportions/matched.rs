//! A reference and the bulk samples on the same genes, checked and ready to fit.

use std::collections::HashMap;

use super::signature::{self, Profiles};
use super::{EstimatorOptions, Mixtures, ProportionsError, SampleFit, close, markers};
use crate::atlas::TissueProfiles;
use crate::genes::{GeneIndex, GeneMap, GeneOverlap, IdKind, Species};
use crate::linalg::simd::{add_scaled, sum};
use crate::linalg::{LeastSquares, Matrix, combine_rows};
use crate::notice::{Notice, count, list};
use crate::order::Order;
use crate::parallel::map_blocks;
use crate::progress::{Cancelled, Progress};
use crate::study::DataKind;
use crate::tables::CellSummary;
use crate::tables::Labelled;

/// A table with this many genes has nearly all of a cell's RNA, so its columns' totals mean something.
pub(super) const WHOLE_PROFILE: usize = 5000;

/// Genes as pairs of a reference row and a bulk row.
pub(super) struct Shared {
    pub pairs: Vec<(usize, usize)>,
    pub overlap: GeneOverlap,
}

impl Shared {
    /// Matches by whichever of the two sides' namings shares the most genes.
    pub fn find(mixtures: &Mixtures, namings: &[&Vec<String>], map: Option<&GeneMap>) -> Self {
        let mut best: Option<Self> = None;
        let strength = |row: usize| {
            let mut values = vec![0.0; mixtures.samples.len()];
            mixtures.expression.read_raw(row, &mut values);
            values.iter().map(|value| value.max(0.0)).sum()
        };
        for bulk in mixtures.gene_namings() {
            let index = GeneIndex::by_strength(bulk, map, &strength);
            for names in namings {
                let pairs = index.pairs(names);
                if best.as_ref().is_none_or(|best| pairs.len() > best.pairs.len()) {
                    best = Some(Self { overlap: index.overlap(names, &pairs), pairs });
                }
            }
        }
        best.expect("genes have at least one naming")
    }

    /// The genes that both the cells and the bulk data express, in the order of their ids.
    pub fn with_cells(
        mixtures: &Mixtures,
        cells: &CellSummary,
        map: Option<&GeneMap>,
    ) -> Result<Self, ProportionsError> {
        if cells.methylation != (mixtures.kind == DataKind::Methylation) {
            return Err(ProportionsError::Unsuitable(format!(
                "the bulk data are {}, and the reference is not; give a reference of the same kind",
                mixtures.kind.describe()
            )));
        }
        let namings: Vec<_> = [&cells.genes].into_iter().chain(&cells.symbols).collect();
        let mut shared = Self::find(mixtures, &namings, map);
        shared.require(cells.genes.len().min(mixtures.expression.genes()) / 5)?;
        let mut values = vec![0.0; mixtures.samples.len()];
        shared.pairs.retain(|&(gene, row)| {
            mixtures.expression.read_raw(row, &mut values);
            values.iter().any(|&value| value > 0.0) && cells.sums.column(gene).any(|value| value > 0.0)
        });
        shared.pairs.order_by_key(|&(gene, _)| &cells.genes[gene]);
        shared.require(2 * cells.cell_types.len())?;
        Ok(shared)
    }

    /// Returns the markers' log lengths. A gene whose length is NaN cannot be one.
    fn keep_markers(&mut self, profiles: &Matrix, lengths: Option<&[f64]>) -> Option<Vec<f64>> {
        self.pairs.retain(|&(gene, _)| lengths.is_none_or(|lengths| !lengths[gene].is_nan()));
        let chosen =
            markers::choose(&profiles.select_rows(&Vec::from_iter(self.pairs.iter().map(|pair| pair.0))));
        // Cell types that no gene marks clearly may still be told apart by all genes together.
        if chosen.len() > 5 * profiles.cols() {
            self.pairs = chosen.into_iter().map(|at| self.pairs[at]).collect();
        }
        lengths.map(|lengths| self.pairs.iter().map(|pair| lengths[pair.0].ln()).collect())
    }

    fn require(&self, needed: usize) -> Result<(), ProportionsError> {
        if self.pairs.len() >= needed {
            return Ok(());
        }
        let overlap = Box::new(GeneOverlap { shared: self.pairs.len(), ..self.overlap.clone() });
        Err(ProportionsError::TooFewSharedGenes { overlap, needed })
    }
}

pub(super) struct Matched {
    pub cell_types: Vec<String>,
    /// The reference's names of the genes.
    pub genes: Vec<String>,
    pub bulk_rows: Vec<usize>,
    /// Cell types × genes.
    pub columns: Matrix,
    /// Samples × genes, with NaN where a value is missing.
    pub samples: Matrix,
    /// Of the genes, where they are known.
    pub log_lengths: Option<Vec<f64>>,
    pub overlap: GeneOverlap,
    pub notices: Vec<Notice>,
}

impl Matched {
    pub fn from_signature(
        mixtures: &Mixtures,
        signature: &Labelled,
        map: Option<&GeneMap>,
        options: &EstimatorOptions,
    ) -> Result<Self, ProportionsError> {
        let mut notices = Vec::new();
        let mut signature = tidy(signature, mixtures.kind, &mut notices)?;
        let mut shared = Shared::find(mixtures, &[&signature.rows], map);
        let smaller = signature.rows.len().min(mixtures.expression.genes());
        shared.require((signature.columns.len() + 1).max(smaller / 10))?;
        if 2 * shared.pairs.len() < smaller.max(signature.rows.len().min(WHOLE_PROFILE)) {
            notices.push(Notice::warning(format!(
                "Most of the signature's genes are not in the bulk data, such as {}.",
                list(&shared.overlap.missing_examples)
            )));
        }
        let is_large = shared.pairs.len() > markers::most_markers(signature.columns.len());
        let chooses = options.choose_markers && is_large && mixtures.kind != DataKind::Methylation;
        if options.sort_genes || chooses {
            shared.pairs.order_by_key(|&(gene, _)| &signature.rows[gene]);
        }
        if !chooses {
            return Self::new(mixtures, &signature, shared, notices);
        }
        if signature.rows.len() >= WHOLE_PROFILE {
            signature = with_equal_totals(signature);
        }
        let lengths = marker_lengths(&signature.rows, map);
        let log_lengths = shared.keep_markers(&signature.values, lengths.as_deref());
        notices
            .push(Notice::info(format!("{} were chosen among them.", count(shared.pairs.len(), "marker"))));
        Ok(Self { log_lengths, ..Self::new(mixtures, &signature, shared, notices)? })
    }

    pub fn from_atlas(
        mixtures: &Mixtures,
        profiles: &TissueProfiles,
        map: Option<&GeneMap>,
    ) -> Result<Self, ProportionsError> {
        /// With fewer for each cell type, some are left without a marker.
        const GENES_A_TYPE: usize = 15;
        let TissueProfiles { tissue, table, lengths, can_mark } = profiles;
        if tissue.methylation != (mixtures.kind == DataKind::Methylation) {
            let (title, kind) = (tissue.title, mixtures.kind.describe());
            return Err(ProportionsError::Unsuitable(format!(
                "the reference of {title} cannot serve {kind}"
            )));
        }
        let mut shared = Shared::find(mixtures, &[&table.rows], map);
        let mut log_lengths = None;
        if !tissue.methylation {
            let usable =
                lengths.iter().zip(can_mark).map(|(&length, &can)| if can { length } else { f64::NAN });
            log_lengths = shared.keep_markers(&table.values, Some(&usable.collect::<Vec<_>>()));
        }
        shared.require(GENES_A_TYPE * table.columns.len())?;
        Ok(Self { log_lengths, ..Self::new(mixtures, table, shared, Vec::new())? })
    }

    /// Builds a signature from the genes that the bulk data have, and puts both in counts per million.
    pub fn from_cells(
        mixtures: &Mixtures,
        cells: &CellSummary,
        map: Option<&GeneMap>,
    ) -> Result<Self, ProportionsError> {
        let mut shared = Shared::with_cells(mixtures, cells, map)?;
        let profiles = Profiles::of(cells)?;
        let (genes, bulk_rows): (Vec<usize>, Vec<usize>) = shared.pairs.iter().copied().unzip();
        let lengths = marker_lengths(&cells.genes, map);
        let can_mark = |gene: &usize| lengths.as_ref().is_none_or(|lengths| !lengths[*gene].is_nan());
        let (markers, mut notices) =
            profiles.choose_markers(&Vec::from_iter(genes.iter().copied().filter(can_mark)));
        shared.pairs.retain(|(gene, _)| markers.binary_search(gene).is_ok());
        let log_lengths =
            lengths.map(|lengths| shared.pairs.iter().map(|pair| lengths[pair.0].ln()).collect());
        shared.require(cells.cell_types.len() + 1)?;
        notices.push(Notice::info(format!("A signature of {} was built.", count(markers.len(), "marker"))));
        let mut matched = Self { log_lengths, ..Self::new(mixtures, &profiles.table, shared, notices)? };
        if !cells.methylation {
            let totals = sample_totals(mixtures, &bulk_rows);
            let shares: Vec<f64> = genes.iter().map(|&gene| sum(profiles.table.values.row(gene))).collect();
            let wanted = sum(&shares) / cells.cell_types.len() as f64;
            for (sample, total) in totals.iter().enumerate() {
                matched.samples.row_mut(sample).iter_mut().for_each(|value| *value *= wanted / total);
            }
        }
        Ok(matched)
    }

    pub fn new(
        mixtures: &Mixtures,
        reference: &Labelled,
        shared: Shared,
        mut notices: Vec<Notice>,
    ) -> Result<Self, ProportionsError> {
        let (genes, bulk_rows): (Vec<usize>, Vec<usize>) = shared.pairs.into_iter().unzip();
        let all = reference.values.select_rows(&genes).transposed();
        let (kept, silent): (Vec<usize>, Vec<usize>) = (0..all.rows()).partition(|&k| sum(all.row(k)) > 0.0);
        let names = |types: &[usize]| types.iter().map(|&k| reference.columns[k].clone()).collect::<Vec<_>>();
        if !silent.is_empty() {
            let silent = list(names(&silent));
            notices.push(Notice::warning(format!("Left out {silent}: 0 for every shared gene.")));
        }
        if kept.len() < 2 {
            return Err(ProportionsError::TooFewCellTypes(kept.len()));
        }
        let (cell_types, columns) = (names(&kept), all.select_rows(&kept));
        LeastSquares::factor(&columns).map_err(|dependent| ProportionsError::DependentCellTypes {
            cell_types: list(dependent.0.iter().map(|&k| &cell_types[k])),
        })?;

        let samples = mixtures.expression.select_genes(&bulk_rows).to_matrix().transposed();
        if let Some(samples) = mixtures.name_samples(|i| !samples.row(i).iter().any(|&value| value > 0.0)) {
            return Err(ProportionsError::EmptySamples { samples });
        }
        if let Some(samples) = mixtures.name_samples(|i| samples.row(i).iter().any(|value| value.is_nan())) {
            notices.push(Notice::repair(format!(
                "The proportions of {samples} were estimated without the genes that each has no value for."
            )));
        }
        notices.insert(0, describe(&shared.overlap));
        let own = IdKind::of(reference.rows.iter().map(String::as_str)).species();
        notices.extend(Species::borrowing("the reference", own, mixtures.species()));
        let genes = genes.iter().map(|&gene| reference.rows[gene].clone()).collect();
        Ok(Self {
            cell_types,
            genes,
            bulk_rows,
            columns,
            samples,
            log_lengths: None,
            overlap: shared.overlap,
            notices,
        })
    }

    /// Fits every sample on the genes that it has values for; None where those are too few.
    ///
    /// `prepare` is given those genes' positions. It runs once for all complete samples.
    pub fn fit_each<M: Sync, T: Send>(
        &self,
        progress: &Progress,
        prepare: impl Fn(&[usize]) -> M + Sync,
        fit: impl Fn(&M, usize, &[f64]) -> Option<T> + Sync,
    ) -> Result<Vec<Option<T>>, Cancelled> {
        let all = 0..self.genes.len();
        let complete = prepare(&all.clone().collect::<Vec<_>>());
        let fit_sample = |sample: usize| {
            let values = self.samples.row(sample);
            if !values.iter().any(|value| value.is_nan()) {
                return fit(&complete, sample, values);
            }
            let present: Vec<usize> = all.clone().filter(|&gene| !values[gene].is_nan()).collect();
            let values: Vec<f64> = present.iter().map(|&gene| values[gene]).collect();
            (present.len() > self.cell_types.len()).then(|| fit(&prepare(&present), sample, &values))?
        };
        map_blocks(self.samples.rows(), 1, progress, || (), |(), samples| fit_sample(samples.start))
    }

    pub fn sample_fit(&self, sample: usize, amounts: &[f64]) -> SampleFit {
        let mut fitted = vec![0.0; self.genes.len()];
        combine_rows(amounts, self.columns.values(), &mut fitted);
        SampleFit::of(self.samples.row(sample), &fitted)
    }

    pub fn report(&self) -> signature::SignatureReport {
        signature::SignatureReport::of(&self.columns, &self.genes, &self.cell_types)
    }
}

/// Each sample's amounts as proportions, or an error that names the samples with none.
pub(super) fn closed_rows(
    amounts: impl IntoIterator<Item = Option<Vec<f64>>>,
    mixtures: &Mixtures,
    estimator: super::Estimator,
) -> Result<Matrix, ProportionsError> {
    let closed = |mut row: Vec<f64>| close(&mut row).then_some(row);
    let rows: Vec<Option<Vec<f64>>> = amounts.into_iter().map(|row| row.and_then(closed)).collect();
    match mixtures.name_samples(|sample| rows[sample].is_none()) {
        Some(samples) => Err(ProportionsError::NoFit { estimator: estimator.about().title, samples }),
        None => {
            Ok(Matrix::from_rows(rows.iter().flatten().next().map_or(0, Vec::len), rows.iter().flatten()))
        }
    }
}

/// Each gene's length, or NaN if it cannot be a marker. None if few can: those are not real genes.
fn marker_lengths(genes: &[String], map: Option<&GeneMap>) -> Option<Vec<f64>> {
    let map = map?;
    let lengths = Vec::from_iter(genes.iter().map(|gene| map.marker_length(gene).unwrap_or(f64::NAN)));
    let usable = lengths.iter().filter(|length| !length.is_nan()).count();
    (usable >= WHOLE_PROFILE.min(genes.len() / 2)).then_some(lengths)
}

/// With a million in each column, so that amounts of the cell types are shares of RNA.
pub(super) fn with_equal_totals(mut table: Labelled) -> Labelled {
    let totals = Vec::from_iter((0..table.columns.len()).map(|k| table.values.column(k).sum::<f64>()));
    let levels = table.values.values_mut().iter_mut().zip(totals.iter().cycle());
    levels.filter(|(_, total)| **total > 0.0).for_each(|(level, total)| *level *= 1e6 / total);
    table
}

fn sample_totals(mixtures: &Mixtures, genes: &[usize]) -> Vec<f64> {
    let (mut totals, mut values) = (vec![0.0; mixtures.samples.len()], vec![0.0; mixtures.samples.len()]);
    for &gene in genes {
        mixtures.expression.read(gene, &mut values);
        totals.iter_mut().zip(&values).for_each(|(total, value)| *total += value.max(0.0));
    }
    totals
}

fn describe(overlap: &GeneOverlap) -> Notice {
    let GeneOverlap { shared, reference_genes, mapped, .. } = *overlap;
    let through =
        if mapped > 0 { format!(", {mapped} of them through the table of gene ids") } else { String::new() };
    Notice::info(format!(
        "The bulk data have {shared} of the reference's {}{through}.",
        count(reference_genes, "gene")
    ))
}

/// Averages repeated cell types and genes, and drops the genes that say nothing.
pub(super) fn tidy(
    signature: &Labelled,
    kind: DataKind,
    notices: &mut Vec<Notice>,
) -> Result<Labelled, ProportionsError> {
    /// Linear expression goes far beyond this, and its logarithm never does.
    const LARGEST_LOG: f64 = 30.0;
    let Labelled { rows, columns, values } = signature;
    if let Some(at) = values.values().iter().position(|&value| value < 0.0 || value.is_infinite()) {
        let (gene, cell_type) = (rows[at / columns.len()].clone(), columns[at % columns.len()].clone());
        return Err(ProportionsError::BadSignatureValue { gene, cell_type, value: values.values()[at] });
    }
    let largest = values.values().iter().copied().fold(0.0, f64::max);
    if kind == DataKind::Methylation && largest > 1.0 {
        notices.push(Notice::warning(
            "The bulk data are methylation levels, but the signature has values above 1.",
        ));
    } else if kind != DataKind::Methylation && largest > 1.0 && largest < LARGEST_LOG {
        notices.push(Notice::warning(format!(
            "No value of the signature reaches {LARGEST_LOG}. If these are logs, the proportions are wrong: give the signature on a linear scale."
        )));
    }
    let (columns, values) = average_repeats(columns, &values.transposed(), "columns", notices);
    let (rows, values) = average_repeats(rows, &values.transposed(), "rows", notices);
    let (kept, dropped): (Vec<usize>, Vec<usize>) =
        (0..rows.len()).partition(|&gene| sum(values.row(gene)) > 0.0);
    if !dropped.is_empty() {
        notices.push(Notice::repair(format!(
            "Left out {} of the signature with a missing value or nothing but zeros: {}.",
            count(dropped.len(), "gene"),
            list(dropped.iter().map(|&gene| &rows[gene]))
        )));
    }
    Ok(Labelled {
        rows: kept.iter().map(|&gene| rows[gene].clone()).collect(),
        columns,
        values: values.select_rows(&kept),
    })
}

fn average_repeats(
    names: &[String],
    rows: &Matrix,
    what: &str,
    notices: &mut Vec<Notice>,
) -> (Vec<String>, Matrix) {
    let (mut positions, mut groups) = (HashMap::new(), Vec::<Vec<usize>>::new());
    for (row, name) in names.iter().enumerate() {
        let position = *positions.entry(name).or_insert(groups.len());
        groups.resize_with(positions.len(), Vec::new);
        groups[position].push(row);
    }
    let mut means = Matrix::zeros(groups.len(), rows.cols());
    for (position, group) in groups.iter().enumerate() {
        group
            .iter()
            .for_each(|&row| add_scaled(means.row_mut(position), 1.0 / group.len() as f64, rows.row(row)));
    }
    if groups.len() < names.len() {
        let repeated = list(groups.iter().filter(|group| group.len() > 1).map(|group| &names[group[0]]));
        notices.push(Notice::repair(format!("Averaged the signature's repeated {what} for {repeated}.")));
    }
    (groups.iter().map(|group| names[group[0]].clone()).collect(), means)
}
