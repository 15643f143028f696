use std::io::{self, Read, Write};

use serde_json::json;

use super::FORMAT_VERSION;
use super::stored::{self, Manifest, Number};
use crate::analysis::share::archive::Archive;
use crate::analysis::share::{VERSION, safe_name};
use crate::analysis::{Outcome, Recipe, Session};
use crate::io::Source;
use crate::progress::Progress;
use crate::results::{Effects, Extra, Status};

/// Bytes between two looks at the progress.
const PIECE: usize = 1 << 20;

impl Session {
    /// Writes the files that are in use, the settings in `recipe`, and the latest results if there are any.
    pub fn save_project(&self, recipe: &Recipe, progress: &Progress, out: &mut dyn Write) -> io::Result<()> {
        let used = Vec::from_iter(self.inputs.files().iter().filter_map(|file| Some((file, file.role?))));
        let bytes = used.iter().map(|(file, _)| file.source.size() as f64).sum::<f64>()
            + self.outcome.as_deref().map_or(0.0, rough_size);
        let mut writer = Writer { archive: Archive::new(out), per_byte: progress.part(1.0 / bytes.max(1.0)) };
        let mut files = Vec::new();
        for (number, (file, role)) in (1..).zip(used) {
            let (name, entry) =
                (file.name().to_owned(), format!("inputs/{number}-{}", safe_name(file.name())));
            writer.input(&entry, &*file.source)?;
            files.push(stored::File { name, entry, role, choices: file.choices.clone() });
        }
        let manifest = Manifest {
            format: stored::FORMAT.to_owned(),
            format_version: FORMAT_VERSION,
            written_by: self.outcome.as_ref().map_or(VERSION, |outcome| &outcome.version).to_owned(),
            files,
            recipe: recipe.clone(),
            view: self.view.clone(),
            results: self.outcome.as_deref().map(|outcome| writer.results(outcome)).transpose()?,
        };
        writer.bytes(stored::MANIFEST, format!("{:#}\n", json!(manifest)).as_bytes())?;
        writer.archive.finish()
    }
}

fn rough_size(outcome: &Outcome) -> f64 {
    let fits = outcome.comparisons.iter().flat_map(|comparison| &comparison.fits);
    fits.map(|fit| size_of_val(&fit.effects.estimates[..]) as f64).sum()
}

struct Writer<'a> {
    archive: Archive<'a>,
    per_byte: Progress,
}

impl Writer<'_> {
    /// Adds to the entry that was started last.
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.archive.current().write_all(bytes)?;
        self.per_byte.advance(bytes.len() as f64).map_err(io::Error::other)
    }

    fn bytes(&mut self, entry: &str, bytes: &[u8]) -> io::Result<()> {
        self.archive.entry(entry)?;
        bytes.chunks(PIECE).try_for_each(|piece| self.append(piece))
    }

    fn input(&mut self, entry: &str, source: &dyn Source) -> io::Result<()> {
        let named = |error: io::Error| io::Error::other(format!("{}: {error}", source.name()));
        self.archive.entry(entry)?;
        let (mut content, mut piece) = (source.open().map_err(named)?, vec![0; PIECE]);
        loop {
            match content.read(&mut piece).map_err(named)? {
                0 => return Ok(()),
                length => self.append(&piece[..length])?,
            }
        }
    }

    fn numbers(&mut self, entry: &str, values: &[f64]) -> io::Result<()> {
        self.archive.entry(entry)?;
        values.chunks(PIECE / size_of::<f64>()).try_for_each(|piece| {
            self.append(Vec::from_iter(piece.iter().map(|value| value.to_le_bytes())).as_flattened())
        })
    }

    fn results(&mut self, outcome: &Outcome) -> io::Result<stored::Results> {
        let (genes, study) = (&outcome.genes, &outcome.comparisons[0].study);
        let names = stored::Genes {
            ids: genes.ids.clone(),
            symbols: genes.symbols.clone(),
            in_signature: study.signature_genes.clone(),
        };
        self.bytes(stored::GENES, json!(names).to_string().as_bytes())?;
        let status = genes.tested.iter().map(|tested| tested.err().unwrap_or(Status::Ok) as u8);
        self.bytes(stored::GENE_STATUS, &Vec::from_iter(status))?;
        self.numbers(stored::DEPTH, study.expression.depth())?;
        self.numbers(stored::PROPORTIONS, study.proportions.values())?;
        for (entry, matrix) in [
            (stored::PROPORTION_ERRORS, study.proportion_errors.as_ref()),
            (stored::REFERENCE, study.reference.as_deref()),
        ] {
            matrix.map(|matrix| self.numbers(entry, matrix.values())).transpose()?;
        }

        let mut comparisons = Vec::new();
        for (position, comparison) in outcome.comparisons.iter().enumerate() {
            let mut fits = Vec::new();
            for fit in &comparison.fits {
                let effects = self.effects(&stored::folder(position, fit.method.id()), &fit.effects)?;
                fits.push(stored::Fit { method: fit.method, seconds: fit.seconds, effects });
            }
            let bulk =
                comparison.bulk.as_ref().map(|bulk| self.effects(&stored::folder(position, "bulk"), bulk));
            comparisons.push(stored::Comparison {
                label: comparison.label.clone(),
                composition: comparison.composition.as_ref().map(stored::Composition::of),
                bulk: bulk.transpose()?,
                fits,
            });
        }
        Ok(stored::Results {
            recipe: outcome.recipe.clone(),
            kind: study.kind,
            samples: study.samples.clone(),
            variables: outcome.variables.iter().map(stored::Column::of).collect(),
            cell_types: study.cell_types.clone(),
            origin: outcome.origin.clone(),
            lineages: Some(study.lineages.clone()),
            has_proportion_errors: study.proportion_errors.is_some(),
            has_reference: study.reference.is_some(),
            absent_cell_types: outcome.absent_cell_types.clone(),
            statuses: Status::ALL.to_vec(),
            comparisons,
            notices: outcome.notices.clone(),
            seconds: outcome.timings.iter().map(|timing| (timing.step.clone(), timing.seconds)).collect(),
        })
    }

    fn effects(&mut self, folder: &str, effects: &Effects) -> io::Result<stored::Effects> {
        let Effects {
            cell_types,
            estimates,
            extras,
            gene_extras,
            causes,
            programmes,
            scalars,
            proportions,
            tree,
            parameters,
            notices,
        } = effects;
        for (name, field) in stored::COLUMNS {
            let values = Vec::from_iter(estimates.iter().copied().map(|mut estimate| *field(&mut estimate)));
            self.numbers(&format!("{folder}/{name}.f64"), &values)?;
        }
        self.bytes(
            &format!("{folder}/status.u8"),
            &Vec::from_iter(estimates.iter().map(|e| e.status as u8)),
        )?;
        for (name, matrix) in [("proportions", proportions), ("parameters", parameters)] {
            if let Some(matrix) = matrix {
                self.numbers(&format!("{folder}/{name}.f64"), matrix.values())?;
            }
        }
        if !causes.is_empty() {
            let rows = Vec::from_iter(causes.iter().map(stored::cause_row));
            self.numbers(&format!("{folder}/causes.f64"), rows.as_flattened())?;
        }
        Ok(stored::Effects {
            has_causes: !causes.is_empty(),
            programmes: programmes.iter().map(stored::Programme::of).collect(),
            cell_types: cell_types.clone(),
            extras: self.extras(&format!("{folder}/extras"), extras)?,
            gene_extras: self.extras(&format!("{folder}/gene_extras"), gene_extras)?,
            scalars: scalars.iter().map(|(name, value)| (name.clone(), Number(*value))).collect(),
            has_proportions: proportions.is_some(),
            parameters_per_gene: parameters.as_ref().map(|matrix| matrix.cols()),
            tree: tree.as_ref().map(stored::Node::of),
            notices: notices.clone(),
        })
    }

    fn extras(&mut self, folder: &str, extras: &[Extra]) -> io::Result<Vec<(String, String)>> {
        for (number, extra) in (1..).zip(extras) {
            self.numbers(&format!("{folder}/{number}.f64"), &extra.values)?;
        }
        Ok(extras.iter().map(|extra| (extra.name.clone(), extra.meaning.clone())).collect())
    }
}
