use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use super::reader::{Reader, Unpack};
use super::stored;
use crate::analysis::share::VERSION;
use crate::analysis::{AnalysisError, Comparison, Fit, Outcome, Recipe, Session, Timed, Timing};
use crate::io::{Limit, ReadError, Source};
use crate::linalg::Matrix;
use crate::notice::Notice;
use crate::progress::Progress;
use crate::results::{AMBIGUOUS_WITH, Effects, Estimate, Extra, GeneList, Status};
use crate::study::dataset::{DataError, Dataset, FileChoices};
use crate::study::{Design, Lineages, Study};

impl Session {
    /// Replaces the files and results with a project's, and returns its settings. If that fails, nothing changes.
    pub fn open_project(
        &mut self,
        source: &dyn Source,
        unpack: &mut Unpack,
        progress: &Progress,
    ) -> Result<Recipe, AnalysisError> {
        let mut reader = Reader::new(source, self.host.limits, &progress.part(0.6))?;
        let stored::Manifest { written_by, files, recipe, view, results, .. } = reader.manifest()?;
        self.host.limits.check(Limit::Samples, files.len() as u64, source.name())?;
        let mut session = Self { library: self.library.clone(), ..Self::new(self.host) };
        for file in &files {
            let choices = FileChoices { role: Some(file.role), ..file.choices.clone() };
            let progress = progress.part(0.4 / files.len() as f64);
            session.add_file(reader.input(file, unpack)?, choices, &progress)?;
        }
        if let Some(mut results) = results {
            let bulk = session.bulk_values(&results, &progress.part(0.0))?;
            results.notices.extend(origin(&written_by, &results.notices));
            session.outcome = Some(Arc::new(reader.outcome(written_by, results, &bulk.value)?));
        }
        *self = Self { view, ..session };
        Ok(recipe)
    }

    /// The input's values and samples, as the kind of data that the results took them for.
    fn bulk_values(
        &mut self,
        results: &stored::Results,
        progress: &Progress,
    ) -> Result<Arc<Timed<Dataset>>, AnalysisError> {
        let mut recipe = results.recipe.clone();
        let mut dataset = self.dataset(&recipe, progress)?;
        if dataset.value.kind != results.kind {
            recipe.data.kind = Some(results.kind);
            dataset = self.dataset(&recipe, progress)?;
        }
        Ok(dataset)
    }
}

impl From<ReadError> for AnalysisError {
    fn from(error: ReadError) -> Self {
        DataError::from(error).into()
    }
}

/// Says which version made the results, if not this one and if an earlier opening has not said it already.
fn origin(written_by: &str, notices: &[Notice]) -> Option<Notice> {
    const START: &str = "These results were made by cellsift";
    let is_news = written_by != VERSION && !notices.iter().any(|notice| notice.text.starts_with(START));
    is_news.then(|| Notice::info(format!("{START} {written_by}, and are shown as they were saved.")))
}

impl Reader<'_> {
    fn outcome(
        &mut self,
        version: String,
        results: stored::Results,
        Dataset { expression: bulk, samples: bulk_samples, loci, .. }: &Dataset,
    ) -> Result<Outcome, ReadError> {
        let stored::Results { recipe, kind, samples, cell_types, statuses, .. } = results;
        let (genes, signature_genes) = self.genes(&statuses)?;
        let rows = positions(&genes.ids, &mut bulk.gene_names());
        let loci = loci.as_ref().map(|loci| rows.iter().map(|&row| loci[row?]).collect());
        let rows = rows.into_iter().zip(&genes.tested);
        let rows: Option<Vec<usize>> =
            rows.filter(|(_, tested)| tested.is_ok()).map(|(row, _)| row).collect();
        let columns: Option<Vec<usize>> =
            positions(&samples, &mut bulk_samples.iter().map(String::as_str)).into_iter().collect();
        let found = rows.zip(columns).filter(|(rows, columns)| !rows.is_empty() && !columns.is_empty());
        let (rows, columns) = found.ok_or_else(|| self.misfit("genes or samples"))?;
        self.require(signature_genes.iter().flatten().all(|&gene| gene < rows.len()), "signature genes")?;
        self.require(!cell_types.is_empty(), "cell types")?;
        let depth = self.numbers(stored::DEPTH, samples.len(), 1)?;
        let expression = bulk.select_genes(&rows).select_samples(&columns).with_depth(&depth);
        let proportions = self.matrix(stored::PROPORTIONS, samples.len(), cell_types.len())?;
        let mut optional = |is_there: bool, entry, rows| {
            is_there.then(|| self.matrix(entry, rows, cell_types.len())).transpose()
        };
        let proportion_errors =
            optional(results.has_proportion_errors, stored::PROPORTION_ERRORS, samples.len())?;
        let reference = optional(results.has_reference, stored::REFERENCE, rows.len())?.map(Arc::new);
        let lineages = results.lineages.unwrap_or_else(|| Lineages::of(&cell_types, None));
        let mut members = lineages.0.iter().flat_map(|lineage| &lineage.cell_types);
        self.require(members.all(|&k| k < cell_types.len()), "lineages")?;

        let variables = results.variables.into_iter().map(|column| column.restore(samples.len()));
        let variables = variables.collect::<Option<Vec<_>>>().ok_or_else(|| self.misfit("sample columns"))?;
        let designs = Design::comparisons(&variables, &recipe.design).map_err(|error| self.damaged(error))?;
        self.require(designs.len() == results.comparisons.len(), "comparisons")?;
        let mut comparisons = Vec::new();
        for (position, (comparison, design)) in results.comparisons.into_iter().zip(designs).enumerate() {
            let methods = comparison.fits.iter().map(|fit| &fit.method);
            self.require(methods.eq(&recipe.methods), "methods")?;
            let study = Study {
                expression: expression.clone(),
                kind,
                samples: samples.clone(),
                cell_types: cell_types.clone(),
                proportions: proportions.clone(),
                design,
                signature_genes: signature_genes.clone(),
                reference: reference.clone(),
                proportion_errors: proportion_errors.clone(),
                lineages: lineages.clone(),
            };
            comparisons.push(self.comparison(position, comparison, study, &statuses)?);
        }
        let timings = results.seconds.into_iter().map(|(step, seconds)| Timing { step, seconds }).collect();
        let (absent_cell_types, notices) = (results.absent_cell_types, results.notices);
        Ok(Outcome {
            version,
            recipe,
            genes,
            loci,
            origin: results.origin,
            absent_cell_types,
            variables,
            comparisons,
            notices,
            timings,
        })
    }

    /// All genes, and the positions of the signature's among those tested.
    fn genes(&mut self, statuses: &[Status]) -> Result<(GeneList, Option<Vec<usize>>), ReadError> {
        let stored::Genes { ids, symbols, in_signature } = self.json(stored::GENES)?;
        self.require(symbols.as_ref().is_none_or(|symbols| symbols.len() == ids.len()), "gene symbols")?;
        let mut count = 0;
        let position = |status| {
            count += usize::from(status == Status::Ok);
            if status == Status::Ok { Ok(count - 1) } else { Err(status) }
        };
        let tested =
            self.statuses(stored::GENE_STATUS, ids.len() as u64, statuses)?.into_iter().map(position);
        Ok((GeneList { tested: tested.collect(), ids, symbols }, in_signature))
    }

    fn comparison(
        &mut self,
        position: usize,
        stored::Comparison { label, composition, bulk, fits: stored_fits }: stored::Comparison,
        study: Study,
        statuses: &[Status],
    ) -> Result<Comparison, ReadError> {
        let composition = composition
            .map(|test| {
                test.restore(&label, &study.cell_types).ok_or_else(|| self.misfit("tests of the mix"))
            })
            .transpose()?;
        let bulk = bulk.map(|bulk| self.effects(&stored::folder(position, "bulk"), bulk, &study, statuses));
        let (bulk, mut fits) = (bulk.transpose()?, Vec::new());
        for stored::Fit { method, seconds, effects } in stored_fits {
            let own_types = !method.about().needs_proportions;
            self.require(own_types || effects.cell_types == study.cell_types, "cell types")?;
            let effects = self.effects(&stored::folder(position, method.id()), effects, &study, statuses)?;
            fits.push(Fit { method, effects, seconds });
        }
        Ok(Comparison { label, study, composition, bulk, fits })
    }

    fn effects(
        &mut self,
        folder: &str,
        stored: stored::Effects,
        study: &Study,
        statuses: &[Status],
    ) -> Result<Arc<Effects>, ReadError> {
        let (genes, types) = (study.genes(), stored.cell_types.len());
        self.require(types > 0 && stored.parameters_per_gene != Some(0), "estimates")?;
        let entry = |name: &str| format!("{folder}/{name}.f64");
        // Every column is there in full before any room is made for the estimates.
        for (name, _) in stored::COLUMNS {
            self.check_numbers(&entry(name), genes, types)?;
        }
        let status = self.statuses(&format!("{folder}/status.u8"), genes as u64 * types as u64, statuses)?;
        let mut estimates = Vec::from_iter(status.into_iter().map(Estimate::untested));
        for (name, field) in stored::COLUMNS {
            let values = self.numbers(&entry(name), genes, types)?;
            estimates.iter_mut().zip(values).for_each(|(estimate, value)| *field(estimate) = value);
        }
        let proportions =
            stored.has_proportions.then(|| self.matrix(&entry("proportions"), study.samples.len(), types));
        let parameters =
            stored.parameters_per_gene.map(|width| self.matrix(&entry("parameters"), genes, width));
        let programmes =
            stored.programmes.into_iter().map(|own| own.restore([genes, study.samples.len(), types]));
        let programmes = programmes.collect::<Option<Vec<_>>>().ok_or_else(|| self.misfit("programmes"))?;
        let causes = stored.has_causes.then(|| self.numbers(&entry("causes"), genes, stored::CAUSE_WIDTH));
        let causes = causes.transpose()?.unwrap_or_default();
        let causes =
            causes.as_chunks().0.iter().map(|row| stored::restore_cause(row, types, programmes.len()));
        let effects = Effects {
            causes: causes.collect::<Option<_>>().ok_or_else(|| self.misfit("causes"))?,
            programmes,
            cell_types: stored.cell_types,
            estimates,
            extras: self.extras(&format!("{folder}/extras"), stored.extras, genes, types)?,
            gene_extras: self.extras(&format!("{folder}/gene_extras"), stored.gene_extras, genes, 1)?,
            scalars: stored.scalars.into_iter().map(|(name, value)| (name, value.0)).collect(),
            proportions: proportions.transpose()?,
            tree: stored.tree.map(stored::Node::restore),
            parameters: parameters.transpose()?,
            notices: stored.notices,
        };
        let rivals = effects.extra(AMBIGUOUS_WITH).unwrap_or_default();
        self.require(rivals.iter().all(|&rival| (rival as usize) < types), "estimates")?;
        Ok(Arc::new(effects))
    }

    fn extras(
        &mut self,
        folder: &str,
        columns: Vec<(String, String)>,
        genes: usize,
        width: usize,
    ) -> Result<Vec<Extra>, ReadError> {
        let mut extras = Vec::new();
        for (number, (name, meaning)) in (1..).zip(columns) {
            extras.push(Extra {
                name,
                meaning,
                values: self.numbers(&format!("{folder}/{number}.f64"), genes, width)?,
            });
        }
        Ok(extras)
    }

    fn matrix(&mut self, entry: &str, rows: usize, columns: usize) -> Result<Matrix, ReadError> {
        Ok(Matrix::new(rows, columns, self.numbers(entry, rows, columns)?))
    }

    fn statuses(&mut self, entry: &str, length: u64, meanings: &[Status]) -> Result<Vec<Status>, ReadError> {
        let codes = self.bytes(entry, length)?;
        let statuses = codes.into_iter().map(|code| meanings.get(usize::from(code)).copied());
        statuses.collect::<Option<_>>().ok_or_else(|| self.misfit("statuses"))
    }
}

/// Where each of `wanted` is among `names`. One that repeats, as a date in place of a gene may, is taken in order.
fn positions<'a>(wanted: &'a [String], names: &mut dyn Iterator<Item = &'a str>) -> Vec<Option<usize>> {
    let mut places: HashMap<&str, VecDeque<usize>> = HashMap::new();
    names.enumerate().for_each(|(position, name)| places.entry(name).or_default().push_back(position));
    wanted.iter().map(|name| places.get_mut(&name[..])?.pop_front()).collect()
}
