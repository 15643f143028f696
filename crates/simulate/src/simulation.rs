//! One simulated study, as a [`Study`] or as files.

use std::sync::Arc;

use super::genes::{Mixer, draw_changes};
use super::samples::Cohort;
use super::{Population, Scenario, SimulationError, SimulationModel};
use crate::linalg::Matrix;
use crate::parallel;
use crate::progress::{Cancelled, Progress};
use crate::stats::random::{Stream, stream};
use crate::stats::{ascending_order, varies};
use crate::study::{Contrast, DataKind, Design, DesignRecipe, Expression, Study, Values, Variable};
use crate::tables::CellSummary;
use crate::tables::{Labelled, MemoryFile, TsvLines};

#[derive(Clone, Debug)]
pub struct Simulation {
    pub kind: DataKind,
    pub genes: Arc<[String]>,
    pub samples: Vec<String>,
    pub cell_types: Vec<String>,
    /// Genes × samples.
    pub bulk: Arc<Matrix>,
    /// The sample sheet: group, age and batch, and with repeated measures subject and time.
    pub variables: Vec<Variable>,
    /// What methods are given, samples in rows: the true proportions with any error added.
    pub proportions: Matrix,
    pub true_proportions: Matrix,
    /// Each sample's true size factor.
    pub depths: Vec<f64>,
    /// The controls' mean expression at a depth of 1, genes × cell types.
    pub profiles: Matrix,
    /// The log2 fold change of case over control, genes × cell types; 0 where there is none.
    pub truth: Matrix,
    /// The same for the third group, if there is one.
    pub other_truth: Option<Matrix>,
}

const BLOCK: usize = 64;

impl Scenario {
    pub fn draw(&self, progress: &Progress) -> Result<Simulation, SimulationError> {
        self.check()?;
        self.draw_from(&self.population(), progress)
    }

    /// Draws from `cells` or from `population` if either is given, and else from the scenario's tissue.
    pub fn draw_with(
        &self,
        population: Option<&Population>,
        cells: Option<&CellSummary>,
        progress: &Progress,
    ) -> Result<Simulation, SimulationError> {
        match (cells, population) {
            (Some(cells), _) => self.draw_from_cells(cells, progress),
            (None, Some(population)) => self.draw_from(population, progress),
            (None, None) => self.draw(progress),
        }
    }

    /// Draws from `population` in place of the scenario's tissue.
    pub fn draw_from(
        &self,
        population: &Population,
        progress: &Progress,
    ) -> Result<Simulation, SimulationError> {
        self.check()?;
        population.check()?;
        let types = self.cell_types.map_or(population.cell_types.len(), |types| types as usize);
        let population = population.with_cell_types(types);
        let cohort = Cohort::draw(self, [&population.alpha_control, &population.alpha_case])?;
        let genes = (1..=self.genes).map(|gene| format!("G{gene:05}")).collect();
        Ok(self.assemble(
            genes,
            &population.cell_types,
            &cohort,
            progress,
            || Mixer::new(self, &population, &cohort),
            |mixer, _, stream, changes, profile, bulk| mixer.draw(stream, changes, profile, bulk),
        )?)
    }

    /// Draws each gene's changes, and has `mix` turn them into the gene's profile and bulk values.
    pub(super) fn assemble<S>(
        &self,
        genes: Arc<[String]>,
        cell_types: &[String],
        cohort: &Cohort,
        progress: &Progress,
        scratch: impl Fn() -> S + Sync + Send,
        mix: impl Fn(&mut S, usize, &mut Stream, &[f64], &mut [f64], &mut [f64]) + Sync + Send,
    ) -> Result<Simulation, Cancelled> {
        progress.stage("Simulating");
        let (samples, types, groups) = (cohort.depths.len(), cell_types.len(), cohort.groups.len());
        let [mut bulk, mut profiles, mut changes] =
            [samples, types, groups * types].map(|width| Matrix::zeros(genes.len(), width));
        let [bulk_blocks, profile_blocks, change_blocks] =
            [&mut bulk, &mut profiles, &mut changes].map(|all| {
                let width = all.cols();
                all.values_mut().chunks_mut(BLOCK * width)
            });
        parallel::try_for_each(
            bulk_blocks.zip(profile_blocks).zip(change_blocks).enumerate(),
            scratch,
            |scratch, (block, ((bulk, profiles), changes))| {
                let rows = bulk.chunks_mut(samples).zip(profiles.chunks_mut(types));
                let rows = rows.zip(changes.chunks_mut(groups * types));
                let fraction = rows.len() as f64 / genes.len() as f64;
                for (gene, ((bulk, profile), changes)) in (block * BLOCK..).zip(rows) {
                    let stream = &mut stream(self.seed, "gene", gene);
                    changes.chunks_mut(types).skip(1).for_each(|group| draw_changes(self, stream, group));
                    mix(scratch, gene, stream, changes, profile, bulk);
                }
                progress.advance(fraction)
            },
        )?;
        let truth = |group| Matrix::from_fn(genes.len(), types, |gene, k| changes[(gene, group * types + k)]);
        Ok(Simulation {
            kind: if self.model == SimulationModel::Scadie { DataKind::Continuous } else { DataKind::Counts },
            samples: (1..=samples).map(|sample| format!("S{sample:03}")).collect(),
            cell_types: cell_types.to_vec(),
            bulk: Arc::new(bulk),
            variables: cohort.variables(self),
            proportions: cohort.measured_proportions(self),
            true_proportions: cohort.proportions.clone(),
            depths: cohort.depths.clone(),
            profiles,
            truth: truth(1),
            other_truth: (groups > 2).then(|| truth(2)),
            genes,
        })
    }
}

impl Simulation {
    /// Case against control, with a depth of 1 and every gene, so that rows match those of `truth`.
    ///
    /// A very weak gene can be 0 in every sample; [`Self::varying_genes`] are the others.
    pub fn study(&self) -> Study {
        self.study_of(self.design().contrast).expect("every simulation has cases and controls")
    }

    /// Case against control, by subject if subjects have several samples.
    pub fn design(&self) -> DesignRecipe {
        DesignRecipe {
            group: "group".to_owned(),
            contrast: Contrast::Level("case".to_owned()),
            subject: Variable::find(&self.variables, "subject").ok().map(|column| column.name.clone()),
            ..DesignRecipe::default()
        }
    }

    /// The first comparison of `contrast` with the controls; None if it names no simulated group.
    pub fn study_of(&self, contrast: Contrast) -> Option<Study> {
        let recipe = DesignRecipe { contrast, ..self.design() };
        Some(Study {
            expression: Expression::new(self.bulk.clone(), self.genes.clone()),
            kind: self.kind,
            samples: self.samples.clone(),
            cell_types: self.cell_types.clone(),
            proportions: self.proportions.clone(),
            design: Design::comparisons(&self.variables, &recipe).ok()?.into_iter().next()?,
            signature_genes: Some(self.marker_genes()),
            reference: None,
            proportion_errors: None,
            lineages: Default::default(),
        })
    }

    pub fn varying_genes(&self) -> Vec<usize> {
        (0..self.genes.len()).filter(|&gene| varies(self.bulk.row(gene))).collect()
    }

    /// Every gene's reference profile: the controls' for counts, and else the mean of both groups'.
    fn reference_profiles(&self) -> Matrix {
        Matrix::from_fn(self.genes.len(), self.cell_types.len(), |gene, k| match self.kind {
            DataKind::Counts => self.profiles[(gene, k)],
            _ => self.profiles[(gene, k)] * (1.0 + libm::exp2(self.truth[(gene, k)])) / 2.0,
        })
    }

    /// The 5% of genes in which one cell type most exceeds the runner-up, equally many for each type.
    fn marker_genes(&self) -> Vec<usize> {
        let (profiles, types) = (self.reference_profiles(), self.cell_types.len());
        let mut markers = Vec::new();
        for k in 0..types {
            let rival = |row: &[f64]| (0..types).filter(|&j| j != k).map(|j| row[j]).fold(0.0, f64::max);
            let ratios = profiles.iter_rows().map(|row| rival(row) / row[k]);
            let ratios: Vec<f64> = ratios.map(|ratio| if ratio < 1.0 { ratio } else { f64::NAN }).collect();
            markers.extend(ascending_order(&ratios).into_iter().take((profiles.rows() / 20 / types).max(5)));
        }
        markers.sort_unstable();
        markers
    }

    /// The reference profiles of the marker genes.
    pub fn signature(&self) -> Labelled {
        let markers = self.marker_genes();
        Labelled {
            rows: markers.iter().map(|&gene| self.genes[gene].clone()).collect(),
            columns: self.cell_types.clone(),
            values: self.reference_profiles().select_rows(&markers),
        }
    }

    /// bulk.tsv, samples.tsv, proportions.tsv, signature.tsv, truth.tsv, and truth.other.tsv for a third group.
    pub fn files(&self) -> Vec<MemoryFile> {
        let (signature, types) = (self.signature(), &self.cell_types);
        let truth = |name, truth| table(name, "gene", &self.genes, types, truth);
        let mut files = vec![
            table("bulk.tsv", "gene", &self.genes, &self.samples, &self.bulk),
            self.sample_sheet(),
            table("proportions.tsv", "sample", &self.samples, types, &self.proportions),
            table("signature.tsv", "gene", &signature.rows, types, &signature.values),
            truth("truth.tsv", &self.truth),
        ];
        files.extend(self.other_truth.iter().map(|other| truth("truth.other.tsv", other)));
        files
    }

    fn sample_sheet(&self) -> MemoryFile {
        let mut lines = TsvLines::default();
        lines.text("sample").texts(self.variables.iter().map(|variable| &variable.name)).end();
        for (sample, name) in self.samples.iter().enumerate() {
            lines.text(name);
            for variable in &self.variables {
                match &variable.values {
                    Values::Numbers(numbers) => lines.number(numbers[sample]),
                    Values::Groups(factor) => lines.text(&factor.levels[factor.codes[sample]]),
                };
            }
            lines.end();
        }
        MemoryFile::new("samples.tsv", lines.bytes())
    }
}

fn table(name: &str, corner: &str, rows: &[String], columns: &[String], values: &Matrix) -> MemoryFile {
    let blocks = parallel::map(rows.chunks(4 * BLOCK).enumerate(), |(block, names)| {
        let mut lines = TsvLines::default();
        if block == 0 {
            lines.text(corner).texts(columns).end();
        }
        for (row, name) in (block * 4 * BLOCK..).zip(names) {
            lines.text(name).numbers(values.row(row).iter().copied()).end();
        }
        lines
    });
    MemoryFile::new(name, blocks.iter().map(TsvLines::bytes).collect::<Vec<_>>().concat())
}
