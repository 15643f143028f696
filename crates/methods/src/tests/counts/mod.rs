//! DESeq2, CARseq and ISLET.

mod carseq;
mod deseq2;
mod designs;
mod islet;

use crate::study::Study;
use cellsift_testing::Tolerance;

fn first_genes(study: &Study, genes: usize) -> Study {
    Study { expression: study.expression.select_genes(&(0..genes).collect::<Vec<_>>()), ..study.clone() }
}

/// At least `share` of the values that the reference has must agree. Prints the agreement reached.
#[track_caller]
fn assert_mostly_close(what: &str, actual: &[f64], expected: &[f64], tolerance: Tolerance, share: f64) {
    assert_eq!(actual.len(), expected.len(), "{what}: lengths differ");
    let pairs: Vec<_> = actual.iter().zip(expected).filter(|(_, expected)| expected.is_finite()).collect();
    let reached =
        pairs.iter().filter(|(a, e)| tolerance.allows(**a, **e)).count() as f64 / pairs.len() as f64;
    let worst = pairs.iter().map(|(a, e)| (*a - *e).abs()).fold(0.0, f64::max);
    println!("{what}: {reached:.4} of {} within {tolerance:?}; largest difference {worst:.1e}", pairs.len());
    assert!(reached >= share, "{what}: only {reached} are within {tolerance:?}");
}
