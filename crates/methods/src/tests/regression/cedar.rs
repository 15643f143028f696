use crate::Method::Cedar;
use crate::MethodOptions;
use crate::cedar::TreeShape;
use crate::results::{Effects, Tree};
use crate::study::{Contrast, CovariateRole, DataKind, DesignRecipe, Study};

use super::support::*;
use cellsift_testing::{Reference, Tolerance};

fn check(reference: &Reference, name: &str, study: &Study, tree: TreeShape) -> Effects {
    let mut options = MethodOptions::published();
    options.cedar.tree = tree;
    let effects = run(Cedar, study, &options);
    Comparison(reference.expected(name), study, &effects)
        .field("effect", |e| e.effect, VALUES)
        .field("p_value", |e| e.p_value, PROBABILITIES)
        .extra("posterior", Tolerance::Absolute(1e-6));
    effects
}

fn inner_nodes(tree: &Tree) -> Vec<usize> {
    let own = tree.cell_type.is_none().then_some(tree.genes);
    tree.children.iter().flat_map(inner_nodes).chain(own).collect()
}

#[test]
fn it_matches_its_package() {
    let mut nodes = inner_nodes(&check(&counts(), "cedar", &plain_study(), TreeShape::Learned).tree.unwrap());
    nodes.sort_unstable();
    assert_eq!(nodes, [26, 32, 55, 75, 91]);
    check(&counts(), "cedar.single", &plain_study(), TreeShape::Single);

    let mut study = counts().study(DataKind::Counts, &["age", "batch"]);
    check(&counts(), "cedar.covariates", &study, TreeShape::Learned);
    study
        .design
        .covariates
        .iter_mut()
        .for_each(|covariate| covariate.role = Some(CovariateRole::PerCellType));
    check(&counts(), "cedar.covariates-interaction", &study, TreeShape::Learned);
}

#[test]
fn it_matches_its_package_on_real_methylation() {
    let Some(reference) = Reference::real("real-ra") else { return };
    let study = reference.study(DataKind::Methylation, &[]);
    check(&reference, "cedar", &study, TreeShape::Learned);
    check(&reference, "cedar.single", &study, TreeShape::Single);
}

#[test]
fn without_signal_it_falls_back_on_a_single_layer_and_says_so() {
    let overall = DesignRecipe { contrast: Contrast::AnyLevel, ..recipe("batch") };
    let mut options = MethodOptions::default();
    (options.cedar.tree_cutoff, options.cedar.prior_cutoff) = (1e-30, 1e-30);
    let effects = run(Cedar, &counts().study_with(DataKind::Counts, &overall), &options);
    assert_eq!((inner_nodes(effects.tree.as_ref().unwrap()), effects.notices.len()), (vec![0], 1));
    assert!(effects.extra("posterior").unwrap().iter().all(|&posterior| posterior < 1e-12));
}
