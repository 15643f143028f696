//! Each sample's estimated level in each cell type, as one matrix a cell type.

use std::io::{self, Write};

use super::{Export, safe_name};
use crate::analysis::Outcome;
use crate::linalg::Matrix;
use crate::methods::{Method, ProfileFn};
use crate::notice::list;
use crate::progress::Progress;
use crate::results::{Profiler, write_genes, write_header};
use crate::study::Study;

const CAUTION: &str = "\
Each table holds one cell type's estimated levels: genes in rows, and samples (for ISLET, subjects) in columns.

They are estimates, not measurements, and are not fit for a t test or any other test between the groups.
Each was made from a model that already knew the sample's group, and is pulled towards that group's mean,
so such a test would find differences that are not there. The tests are in results.tsv.
";

/// Says what to do if none of `methods` estimates profiles.
pub fn check_profiles(methods: &[Method]) -> Result<(), String> {
    let is_able = |method: &&Method| method.about().profile.is_some();
    if methods.iter().any(|method| is_able(&method)) {
        return Ok(());
    }
    let able = list(Method::ALL.iter().filter(is_able).map(|method| method.about().name));
    Err(format!("only {able} estimate each sample's profile; add one of them to the methods"))
}

/// The files of `profiles/`, or why there are none. Only a few thousand genes are in memory at a time.
pub fn profiles<'a>(outcome: &'a Outcome, progress: &Progress) -> Result<Vec<Export<'a>>, String> {
    check_profiles(&outcome.recipe.methods)?;
    // Every comparison's model holds all the groups, so the first serves for all.
    let comparison = &outcome.comparisons[0];
    let study = &comparison.study;
    let fits =
        Vec::from_iter(comparison.fits.iter().filter_map(|fit| {
            Some((fit.method, fit.method.about().profile?, fit.effects.parameters.as_ref()?))
        }));
    let share = 1.0 / (fits.len() * study.cell_types.len()) as f64;
    let mut files = vec![Export::new("profiles/README.txt", |out| out.write_all(CAUTION.as_bytes()))];
    for (method, profile, parameters) in fits {
        for (k, cell_type) in study.cell_types.iter().enumerate() {
            let name = format!("profiles/{}/{}-{}.tsv", method.id(), k + 1, safe_name(cell_type));
            let progress = progress.part(share);
            files.push(Export::new(&name, move |out| {
                progress.stage(&format!("{}: profiles of {cell_type}", method.about().name));
                write_matrix(study, profile, parameters, k, &progress, out)
            }));
        }
    }
    Ok(files)
}

fn write_matrix(
    study: &Study,
    profile: ProfileFn,
    parameters: &Matrix,
    cell_type: usize,
    progress: &Progress,
    out: &mut dyn Write,
) -> io::Result<()> {
    let Profiler { units, levels, .. } = profile(study, parameters);
    write_header(["gene"].into_iter().chain(units.iter().map(String::as_str)), out)?;
    const BATCH: usize = 1 << 14;
    for start in (0..study.genes()).step_by(BATCH) {
        let genes = BATCH.min(study.genes() - start);
        write_genes(genes, out, &|gene, lines| {
            let mut values = vec![0.0; units.len()];
            levels(start + gene, cell_type, &mut values);
            lines.text(study.expression.gene_name(start + gene)).numbers(values).end();
        })?;
        progress.advance(genes as f64 / study.genes() as f64).map_err(io::Error::other)?;
    }
    Ok(())
}
