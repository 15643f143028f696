//! The reference's levels of every gene of the bulk data, for methods that predict what a change in the mix does.

use super::matched::{Shared, WHOLE_PROFILE, tidy, with_equal_totals};
use super::signature::Profiles;
use super::{Mixtures, Reference};
use crate::linalg::Matrix;
use crate::study::DataKind;

#[derive(Clone, Debug, PartialEq)]
pub struct Levels {
    pub cell_types: Vec<String>,
    /// The bulk data's genes × cell types, which mix by shares of RNA. NaN for a gene that the reference lacks.
    pub values: Matrix,
}

impl Levels {
    /// None for methylation, whose references have only a few sites, and for a reference that cannot be used.
    pub fn of(mixtures: &Mixtures, reference: &Reference) -> Option<Self> {
        if mixtures.kind == DataKind::Methylation {
            return None;
        }
        let made;
        let (table, symbols) = match *reference {
            Reference::None => return None,
            Reference::Atlas { profiles, .. } => (&profiles.table, None),
            Reference::Signature { signature, .. } => {
                let table = tidy(signature, mixtures.kind, &mut Vec::new()).ok()?;
                made = if table.rows.len() >= WHOLE_PROFILE { with_equal_totals(table) } else { table };
                (&made, None)
            }
            Reference::Cells { cells, .. } => {
                made = Profiles::of(cells).ok()?.table;
                (&made, cells.symbols.as_ref())
            }
        };
        let namings = Vec::from_iter([&table.rows].into_iter().chain(symbols));
        let pairs = Shared::find(mixtures, &namings, reference.map()).pairs;
        let mut values = Matrix::filled(mixtures.expression.genes(), table.columns.len(), f64::NAN);
        pairs.iter().for_each(|&(gene, row)| values.row_mut(row).copy_from_slice(table.values.row(gene)));
        (!pairs.is_empty()).then(|| Self { cell_types: table.columns.clone(), values })
    }

    /// Whether these are levels of genes at large, and not only of a signature's markers.
    pub fn are_broad(&self) -> bool {
        let known = self.values.column(0).filter(|level| !level.is_nan()).count();
        known >= WHOLE_PROFILE.min(self.values.rows() / 2)
    }
}
