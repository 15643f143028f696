//! An outcome as one workbook: each gene's verdict, programmes, a sheet for each method, the bulk test,
//! the proportions and notes.

use std::io::{self, Write};

use super::Workbook;
use super::answers;
use crate::analysis::explore::{ProgrammeView, Thresholds, View};
use crate::analysis::{GeneTable, Outcome};
use crate::progress::Progress;
use crate::results::{Cell, LongTable, Status};

pub fn write_excel(outcome: &Outcome, progress: &Progress, out: &mut dyn Write) -> io::Result<()> {
    let mut tables = Vec::new();
    for (position, fit) in outcome.comparisons[0].fits.iter().enumerate() {
        let blocks = outcome.comparisons.iter().map(|c| outcome.block(c, &c.fits[position]));
        tables.push((fit.method.about().name, LongTable::new(blocks.collect())));
    }
    tables.push(("Bulk test", outcome.bulk_results()));
    tables.retain(|(_, table)| !table.blocks.is_empty());
    let blocks = tables.iter().flat_map(|(_, table)| &table.blocks);
    let rows: usize = blocks.map(|block| block.genes.ids.len() * block.cell_types().count()).sum();

    let (mut workbook, genes) = (Workbook::new(out), GeneTable::new(outcome));
    write_verdicts(&mut workbook, outcome, &genes)?;
    write_programmes(&mut workbook, outcome)?;
    for (name, table) in &tables {
        write_results(&mut workbook, name, table, &progress.part(1.0 / rows as f64))?;
    }
    write_proportions(&mut workbook, outcome)?;
    write_notes(&mut workbook, outcome, &genes)?;
    workbook.finish()
}

fn write_verdicts(workbook: &mut Workbook, outcome: &Outcome, genes: &GeneTable) -> io::Result<()> {
    workbook.table("Genes", &Vec::from_iter(genes.columns().map(|(name, _)| name)))?;
    let mut cells = Vec::new();
    for comparison in &outcome.comparisons {
        for gene in 0..outcome.genes.ids.len() {
            cells.clear();
            genes.row(comparison, gene, |cell| cells.push(cell));
            workbook.row(&cells)?;
        }
    }
    Ok(())
}

/// A long table: each programme's summary, its genes with their loadings, and its samples with their scores.
fn write_programmes(workbook: &mut Workbook, outcome: &Outcome) -> io::Result<()> {
    let views = (0..outcome.comparisons.len()).flat_map(|position| View::new(outcome, position, None));
    let found = views
        .flat_map(|view| view.programmes(&Thresholds::default()).into_iter().map(move |own| (view, own)));
    for (position, (view, programme)) in found.enumerate() {
        if position == 0 {
            workbook.table("Programmes", &["comparison", "programme", "place", "kind", "name", "value"])?;
        }
        let ProgrammeView { name, place, sentence, genes, loadings, groups, p_value, .. } = &programme;
        let genes =
            genes.iter().zip(loadings).map(|(&gene, value)| ("gene_loading", view.label(gene), value));
        let scores = groups.iter().flat_map(|group| group.samples.iter().zip(&group.scores));
        let scores = scores.map(|(sample, value)| ("sample_score", &sample[..], value));
        for (kind, label, &value) in
            [("p_value", &sentence[..], p_value)].into_iter().chain(genes).chain(scores)
        {
            let [a, b, c, d, e] = [&view.comparison.label, name, place, kind, label].map(Cell::Text);
            workbook.row(&[a, b, c, d, e, Cell::Number(value)])?;
        }
    }
    Ok(())
}

/// `per_row` is the progress that one row makes.
fn write_results(
    workbook: &mut Workbook,
    name: &str,
    table: &LongTable,
    per_row: &Progress,
) -> io::Result<()> {
    const STEP: usize = 256;
    workbook.table(name, &table.header())?;
    let mut cells = Vec::new();
    for block in &table.blocks {
        let types = block.cell_types().count();
        for gene in 0..block.genes.ids.len() {
            for cell_type in 0..types {
                cells.clear();
                table.row(block, gene, cell_type, |cell| cells.push(cell));
                workbook.row(&cells)?;
            }
            if (gene + 1) % STEP == 0 {
                per_row.advance((STEP * types) as f64).map_err(io::Error::other)?;
            }
        }
    }
    Ok(())
}

fn write_proportions(workbook: &mut Workbook, outcome: &Outcome) -> io::Result<()> {
    let table = outcome.proportions();
    let header = Vec::from_iter(["sample"].into_iter().chain(table.columns.iter().map(String::as_str)));
    workbook.table("Proportions", &header)?;
    for (sample, shares) in table.rows.iter().zip(table.values.iter_rows()) {
        let shares = shares.iter().map(|&share| Cell::Number(share));
        workbook.row(&Vec::from_iter([Cell::Text(sample)].into_iter().chain(shares)))?;
    }
    Ok(())
}

fn write_notes(workbook: &mut Workbook, outcome: &Outcome, genes: &GeneTable) -> io::Result<()> {
    workbook.table("Notes", &["topic", "note"])?;
    let mut note = |topic: &str, text: &str| workbook.row(&[Cell::Text(topic), Cell::Text(text)]);
    note("version", &format!("cellsift {}", outcome.version))?;
    note("sheets", "A table too long for one sheet goes on in the next, marked (2), (3) and so on.")?;
    for (position, comparison) in outcome.comparisons.iter().enumerate() {
        note("comparison", &comparison.study.design.sentence())?;
        let answers = answers(outcome, position, &Thresholds::default()).map_err(io::Error::other)?;
        answers.iter().try_for_each(|sentences| note("answer", &sentences.join(" ")))?;
    }
    for notice in outcome.all_notices() {
        note("notice", &notice.text)?;
    }
    genes.columns().try_for_each(|(name, meaning)| note("column", &format!("{name} (Genes): {meaning}")))?;
    for fit in &outcome.comparisons[0].fits {
        for extra in fit.effects.extras.iter().chain(&fit.effects.gene_extras) {
            note("column", &format!("{} ({}): {}", extra.name, fit.method.about().name, extra.meaning))?;
        }
    }
    Status::ALL
        .iter()
        .try_for_each(|status| note("status", &format!("{}: {}", status.code(), status.reason())))
}
