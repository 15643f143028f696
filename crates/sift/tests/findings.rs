//! What Sift says beyond each row: causes, places and programmes, and how it bears flawed inputs.

use cellsift_math::linalg::Matrix;
use cellsift_math::progress::Progress;
use cellsift_math::stats::random::stream;
use cellsift_math::stats::{correlation, mean};
use cellsift_model::results::{CellTypeSet, Effects, Status};
use cellsift_model::study::{DataKind, Study, Values, Variable};
use cellsift_simulate::Scenario;
use cellsift_simulate::score::score;
use cellsift_testing::Reference;
use cellsift_testing::remix::{Profiles, Remix};
use cellsift_testing::studies::{self, Known, harsh, with_values};
use rand::RngExt;

fn sift(study: &Study) -> Effects {
    cellsift_sift::run(study, &Default::default(), &Progress::silent()).unwrap()
}

fn simulated(name: &str, genes: u32, each: u32) -> Known {
    Known::simulated(&Scenario { genes, seed: 12, ..Scenario::named(name).unwrap() }.with_group_size(each))
}

fn calls(effects: &Effects) -> usize {
    effects.estimates.iter().filter(|estimate| estimate.fdr < 0.05).count()
}

fn says(effects: &Effects, words: &str) -> bool {
    effects.notices.iter().any(|notice| notice.text.contains(words))
}

#[test]
fn markers_that_follow_the_mix_are_put_down_to_it() {
    for (error, listed) in [(0.0, 6), (0.3, 6), (0.0, 5)] {
        let effects = sift(&studies::markers(error, listed, 21));
        assert!(calls(&effects) <= 2, "{error}, {listed}: {}", calls(&effects));
        assert_eq!(says(&effects, "seems to be missing"), listed < 6);
        let mix = effects.causes[..50].iter().filter(|cause| cause.mix_fdr < 0.05 && cause.mix.upper < 0.0);
        assert!(mix.count() >= 25, "{error}, {listed}");
    }
}

#[test]
fn a_change_inside_cells_is_placed_and_not_put_down_to_the_mix() {
    let Known { study, truth } = simulated("brain", 1000, 40);
    let effects = sift(&study);
    let genes = || effects.causes.iter().zip(truth.iter_rows());
    let holds = |set: CellTypeSet, changes: &[f64]| set.members().any(|k| changes[k] != 0.0);
    let cells = genes().filter(|(cause, _)| cause.within_fdr < 0.05);
    let placed: Vec<f64> =
        cells.filter_map(|(cause, changes)| Some(f64::from(holds(cause.cell_types?, changes)))).collect();
    assert!(placed.len() > 80 && mean(&placed) > 0.88, "{} of {}", mean(&placed), placed.len());

    let unchanged = genes().filter(|(_, changes)| changes.iter().all(|&change| change == 0.0));
    let covers: Vec<f64> =
        unchanged.map(|(cause, _)| f64::from(cause.within.lower * cause.within.upper < 0.0)).collect();
    assert!(mean(&covers) > 0.92, "{}", mean(&covers));
    for row in effects.estimates.iter().filter(|row| row.fdr < 0.05 && row.p_value > 0.05) {
        assert_ne!(row.status, Status::Ok);
    }
}

/// Some genes follow a score inside the last cell type, and the score is higher in the cases.
fn with_programme() -> (Study, Vec<usize>, Vec<f64>) {
    let study = studies::markers(0.0, 6, 22);
    let study = Study { design: studies::two_groups(&[false, true].repeat(40)), ..study };
    let scores: Vec<f64> = (0..80).map(|i| f64::from(i * 37 % 80) / 80.0 + f64::from(i % 2)).collect();
    let (mut values, genes) = (study.expression.to_matrix(), Vec::from_iter((400..1400).step_by(12)));
    for &gene in &genes {
        let folds =
            scores.iter().zip(study.proportions.column(5)).map(|(score, share)| 1.0 + 3.0 * score * share);
        values.row_mut(gene).iter_mut().zip(folds).for_each(|(value, fold)| *value *= fold);
    }
    (with_values(&study, values), genes, scores)
}

#[test]
fn a_programme_is_kept_listed_and_placed() {
    let (study, genes, scores) = with_programme();
    let effects = sift(&study);
    let programme = &effects.programmes[0];
    assert_eq!(programme.cell_types, Some(CellTypeSet::of([5])));
    assert!(programme.shift > 0.0 && correlation(&programme.scores, &scores) > 0.7);
    assert!(programme.genes.iter().take(10).all(|(gene, _)| genes.contains(gene)));
    let called = genes.iter().filter(|&&gene| effects.estimates[gene * 6 + 5].fdr < 0.05);
    assert!(2 * called.count() > genes.len());
    assert!(effects.causes.iter().filter(|cause| cause.programme == Some(0)).count() >= 10);
    assert!(says(&effects, "unrecorded batch"));
}

#[test]
fn a_factor_that_follows_a_recorded_column_is_adjusted_for() {
    let Known { mut study, .. } = harsh(1000, 30, 0.0, false, 12);
    let cases = &study.design.tested[0].values;
    let quality: Vec<f64> =
        cases.iter().zip(0..).map(|(case, i)| 0.6 * case + f64::from(i * 7 % 30) / 30.0).collect();
    let mut values = study.expression.to_matrix();
    for gene in (0..values.rows()).step_by(3) {
        let sign = if gene % 2 == 0 { 1.0 } else { -1.0 };
        values
            .row_mut(gene)
            .iter_mut()
            .zip(&quality)
            .for_each(|(value, quality)| *value *= (sign * quality).exp());
    }
    study = with_values(&study, values);
    assert!(calls(&sift(&study)) > 20);
    study.design.unused = vec![Variable { name: "quality".into(), values: Values::Numbers(quality) }];
    let effects = sift(&study);
    assert!(calls(&effects) <= 2 && says(&effects, "follows quality"), "{}", calls(&effects));
}

#[test]
fn a_reference_is_trusted_as_far_as_the_data_bear_it_out() {
    let simulation = Scenario { genes: 600, seed: 12, ..Scenario::named("brain").unwrap() };
    let study = Known::simulated(&simulation.with_group_size(40)).study;
    let (types, plain) = (study.cell_types.len(), sift(&study));
    let levels = |offset: usize| {
        let level = |gene: usize, k: usize| {
            plain.estimates[(gene + offset) % study.genes() * types + k].mean_reference
        };
        Some(Matrix::from_fn(study.genes(), types, level).into())
    };
    let trust = |offset| {
        sift(&Study { reference: levels(offset), ..study.clone() }).scalar("reference_trust").unwrap()
    };
    let (right, scrambled) = (trust(0), trust(301));
    assert!(right > 0.8 && scrambled.abs() < 0.3, "{right}, {scrambled}");
}

#[test]
fn a_gene_with_missing_values_is_tested_on_the_rest() {
    let Known { study, truth } = simulated("brain", 600, 40);
    let mut values = study.expression.to_matrix();
    let whole = score(&sift(&with_values(&study, values.clone())), &truth);
    values.values_mut().iter_mut().step_by(31).for_each(|value| *value = f64::NAN);
    let effects = sift(&with_values(&study, values));
    let holed = score(&effects, &truth);
    assert!(effects.estimates.iter().all(|row| row.fdr.is_finite()));
    assert!(holed.power > 0.9 * whole.power && holed.fdr < 0.11, "{holed:?} against {whole:?}");
}

#[test]
fn one_far_out_phenotype_decides_nothing() {
    let Some(real) = Reference::real("real-asd") else { return };
    let effects = sift(&studies::skewed_phenotype(&real.study(DataKind::Counts, &[]), 23));
    assert!(calls(&effects) <= 2 && says(&effects, "far-out values"));
}

#[test]
fn real_disease_is_found_and_a_real_shift_in_the_mix_is_not() {
    let Some(profiles) = Profiles::load("covid-liu") else { return };
    let tally = |name: &str| {
        let remixed = profiles.remix(Remix::named(name), 24).unwrap();
        remixed.tally(&sift(&remixed.study))
    };
    for (name, least) in [("real", 250), ("spike", 30), ("spike+missing", 8), ("programme", 3)] {
        let tally = tally(name);
        assert!(tally.right >= least && 100 * tally.right >= 85 * tally.calls, "{name}: {tally:?}");
    }
    assert!(["shift", "shift+rough", "shift+big"].map(|name| tally(name).calls).iter().sum::<usize>() <= 2);
}

#[test]
fn rough_proportions_make_places_less_sure() {
    let Some(profiles) = Profiles::load("onek1k") else { return };
    for (name, is_rough) in [("spike", false), ("spike+rough", true)] {
        let effects = sift(&profiles.remix(Remix::named(name), 25).unwrap().study);
        assert_eq!(says(&effects, "less readily"), is_rough, "{name}");
    }
}

#[test]
fn a_missing_cell_type_is_noticed_among_few_shallow_genes() {
    let Some(profiles) = Profiles::load("onek1k") else { return };
    for seed in 5001..5007 {
        for (name, is_missing) in [("spike", false), ("spike+missing", true)] {
            let effects = sift(&profiles.remix(Remix::named(name), seed).unwrap().study);
            assert_eq!(says(&effects, "seems to be missing"), is_missing, "{name} {seed}");
        }
    }
}

#[test]
fn proportions_that_the_genes_do_not_show_are_doubted() {
    let Some(profiles) = Profiles::load("primates") else { return };
    let remixed = profiles.remix(Remix::named("spike+rough"), 3).unwrap();
    let effects = sift(&remixed.study);
    let tally = remixed.tally(&effects);
    assert!(
        says(&effects, "less readily") && tally.right > 10 && 4 * tally.right > 3 * tally.calls,
        "{tally:?}"
    );
}

#[test]
fn rough_proportions_do_not_teach_that_changes_are_shared() {
    let Some(profiles) = Profiles::load("primates") else { return };
    let remixed = profiles.remix(Remix::named("spike+rough"), 7047).unwrap();
    let tally = remixed.tally(&sift(&remixed.study));
    assert!(tally.right > 50 && 4 * tally.calls < 5 * tally.cells, "{tally:?}");
}

#[test]
fn a_large_chance_imbalance_is_not_taken_for_many_small_changes() {
    let Some(profiles) = Profiles::load("primates") else { return };
    let remixed = profiles.remix(Remix::named("spike"), 116).unwrap();
    let tally = remixed.tally(&sift(&remixed.study));
    assert!(tally.truly > 10 && 10 * tally.truly >= 9 * tally.cells, "{tally:?}");
}

/// Every third gene follows a score that the groups share, some closely. The closest rise in the cases' last cell type.
fn with_faint_programme(rise: f64) -> (Study, Vec<usize>) {
    let study = studies::markers(0.0, 6, 26);
    let study = Study { design: studies::two_groups(&[false, true].repeat(40)), ..study };
    let (mut values, genes) = (study.expression.to_matrix(), Vec::from_iter((300..1400).step_by(21)));
    let stream = &mut stream(26, "faint", 0);
    let scores: Vec<f64> = (0..40).flat_map(|_| [stream.random_range(-0.5..0.5); 2]).collect();
    for gene in (300..1400).step_by(3) {
        let (own, rise) = if genes.contains(&gene) { (0.0, rise) } else { (0.5, 0.0) };
        let loading = if gene % 2 == 0 { 1.0 } else { -1.0 };
        for ((value, share), i) in values.row_mut(gene).iter_mut().zip(study.proportions.column(5)).zip(0..) {
            let change = (1.0 + rise * (i % 2) as f64 * share).powf(loading);
            *value *= change * (loading * scores[i] + own * stream.random_range(-1.0..1.0)).exp();
        }
    }
    (with_values(&study, values), genes)
}

#[test]
fn hits_that_are_one_programme_lend_strength_to_its_other_genes() {
    let (study, genes) = with_faint_programme(0.8);
    let effects = sift(&study);
    let called = Vec::from_iter((0..study.genes()).filter(|&gene| effects.causes[gene].within_fdr < 0.05));
    let right = called.iter().filter(|gene| genes.contains(gene)).count();
    assert!(effects.scalar("leading_programme_genes").is_some());
    assert!(2 * right > genes.len() && 100 * right >= 85 * called.len(), "{right} of {}", called.len());
    assert!(effects.programmes[0].cell_types.is_none_or(|types| types.has(5)));
    assert!(
        2 * called.iter().filter(|&&gene| effects.causes[gene].programme.is_some()).count() > called.len()
    );

    let again = cellsift_sift::rerun(&study, &Default::default(), &effects, &Progress::silent()).unwrap();
    assert_eq!(calls(&again), calls(&effects));
    assert_eq!(calls(&sift(&with_faint_programme(0.0).0)), 0);
}

#[test]
fn a_rerun_of_the_likely_genes_makes_the_same_calls() {
    let study = simulated("brain", 800, 40).study;
    let whole = sift(&study);
    let again = cellsift_sift::rerun(&study, &Default::default(), &whole, &Progress::silent()).unwrap();
    let rows = || whole.estimates.iter().zip(&again.estimates);
    assert!(calls(&whole) > 50 && 2 * rows().filter(|(_, row)| row.fdr.is_nan()).count() > rows().count());
    assert!(rows().filter(|(row, _)| row.fdr < 0.05).all(|(a, b)| (a.fdr - b.fdr).abs() < 1e-9));
}
