//! The built-in references. `data/build.py` makes their files, and `docs/atlas.md` describes them.

mod profiles;
mod recognise;
mod sizes;

use serde::Serialize;
use ts_rs::TS;

pub use profiles::*;
pub use recognise::*;
pub use sizes::*;

use crate::genes::Species::{self, Human, Mouse};
use crate::notice::list;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(rename = "AtlasTissue")]
pub struct Tissue {
    /// As `--tissue` takes it.
    pub name: &'static str,
    /// For the middle of a sentence.
    pub title: &'static str,
    pub species: Species,
    pub credit: &'static str,
    /// What the tissue holds and the reference does not, as a sentence.
    pub lacks: &'static str,
    /// How it was tried on real bulk data, as a sentence.
    pub checked: &'static str,
    /// A last cell type that stands for all RNA which the others leave unexplained.
    pub rest: Option<&'static str>,
    pub methylation: bool,
}

const UNCHECKED: &str = "Its estimates have not been checked against measured proportions.";
const MOUSE_CELL_ATLAS: &str = "Han et al. 2018, through NanoString's CellProfileLibrary";

const fn tissue(
    name: &'static str,
    title: &'static str,
    species: Species,
    credit: &'static str,
    lacks: &'static str,
) -> Tissue {
    Tissue { name, title, species, credit, lacks, checked: UNCHECKED, rest: None, methylation: false }
}

impl Tissue {
    pub const ALL: &[Self] = &[
        Self {
            checked: "It was checked against cell counts in real PBMC and whole blood.",
            ..tissue(
                "human-blood",
                "human blood",
                Human,
                "Linsley et al. 2014; Finotello et al. 2019; the Human Cell Atlas and Danaher et al. 2022, through NanoString's CellProfileLibrary",
                "It has no red cells, platelets, eosinophils, dendritic cells or plasma cells.",
            )
        },
        Self {
            rest: Some("Cancer and other cells"),
            ..tissue(
                "human-tumour",
                "human tumour",
                Human,
                "Danaher et al. 2022 and Madissoon et al. 2019, through NanoString's CellProfileLibrary; and the sources of human blood",
                "It has no cancer cells: their share is whatever the immune and stromal cells leave unexplained.",
            )
        },
        Self {
            checked: "In real cortex its estimates followed cell counts from stained sections only weakly.",
            ..tissue(
                "human-brain",
                "human brain",
                Human,
                "Darmanis et al. 2015; Zhang et al. 2016",
                "It is of cortex, with one kind of neuron and no oligodendrocyte precursors.",
            )
        },
        tissue(
            "human-pancreas",
            "human pancreas",
            Human,
            "Enge et al. 2017, through NanoString's CellProfileLibrary",
            "It has no immune, endothelial or gamma cells.",
        ),
        tissue(
            "human-liver",
            "human liver",
            Human,
            "MacParland et al. 2018, through NanoString's CellProfileLibrary",
            "It has no neutrophils, and its levels were recovered from means of logarithms.",
        ),
        tissue(
            "human-lung",
            "human lung",
            Human,
            "Madissoon et al. 2019, through NanoString's CellProfileLibrary",
            "It has no neutrophils, basal cells or club cells.",
        ),
        tissue(
            "human-heart",
            "human heart",
            Human,
            "Litviňuková et al. 2020, through NanoString's CellProfileLibrary",
            "It is largely of nuclei, so it understates the RNA of cardiomyocytes.",
        ),
        tissue(
            "human-muscle",
            "human skeletal muscle",
            Human,
            "De Micheli et al. 2020, through NanoString's CellProfileLibrary",
            "It does not tell fast fibres from slow ones, and has no fat cells.",
        ),
        tissue(
            "human-skin",
            "human skin",
            Human,
            "Solé-Boldo et al. 2020, through NanoString's CellProfileLibrary",
            "It has no glands, hair follicles or fat, and its levels were recovered from means of logarithms.",
        ),
        tissue(
            "human-gut",
            "human gut",
            Human,
            "Wang et al. 2020 and Madissoon et al. 2019, through NanoString's CellProfileLibrary",
            "Only its epithelium is from the gut: its stromal and immune cells are those of the lung.",
        ),
        Self {
            checked: "It was checked against cell counts in six real samples of blood and spleen.",
            ..tissue(
                "mouse-blood",
                "mouse blood",
                Mouse,
                MOUSE_CELL_ATLAS,
                "It has no red cells or platelets, and does not tell CD4 from CD8 T cells.",
            )
        },
        Self {
            checked: "It was checked against cell counts in six real samples of blood and spleen.",
            ..tissue(
                "mouse-spleen",
                "mouse spleen",
                Mouse,
                MOUSE_CELL_ATLAS,
                "It has no red cells, plasma cells or stroma, and does not tell CD4 from CD8 T cells.",
            )
        },
        tissue(
            "mouse-brain",
            "mouse brain",
            Mouse,
            "Zhang et al. 2014",
            "It is of the cortex of young mice, with one kind of neuron.",
        ),
        tissue(
            "mouse-liver",
            "mouse liver",
            Mouse,
            MOUSE_CELL_ATLAS,
            "It is shallow, so rare genes are noisy.",
        ),
        tissue(
            "mouse-lung",
            "mouse lung",
            Mouse,
            MOUSE_CELL_ATLAS,
            "It has no eosinophils or dendritic cells, and is shallow, so rare genes are noisy.",
        ),
        tissue(
            "mouse-kidney",
            "mouse kidney",
            Mouse,
            MOUSE_CELL_ATLAS,
            "It has no podocytes, and is shallow, so rare genes are noisy.",
        ),
        Self::BLOOD_METHYLATION,
    ];

    pub const BLOOD_METHYLATION: Self = Self {
        methylation: true,
        ..tissue(
            "human-blood-methylation",
            "human blood (methylation)",
            Human,
            "Reinius et al. 2012 and Salas et al. 2018, through biolearn",
            "It is of adults, so not for cord blood, and has no eosinophils.",
        )
    };

    /// What `--tissue` takes for no reference.
    pub const NONE: &str = "none";

    pub fn named(name: &str) -> Result<&'static Self, String> {
        let names = || Vec::from_iter(Self::ALL.iter().map(|tissue| tissue.name)).join(", ");
        (Self::ALL.iter().find(|tissue| tissue.name.eq_ignore_ascii_case(name))).ok_or_else(|| {
            format!("there is no tissue {name:?}; the tissues are {}", list([&names(), Self::NONE]))
        })
    }

    /// Its files among the site's data: one, or for methylation one for each array.
    pub fn files(&self) -> Vec<String> {
        let stems =
            if self.methylation { &["human-blood-450k", "human-blood-epic"][..] } else { &[self.name] };
        stems.iter().map(|stem| format!("{stem}.tsv.gz")).collect()
    }
}

/// One of the atlas's files, from inside the program. The page fetches them instead.
#[cfg(not(target_arch = "wasm32"))]
pub fn bundled(file: &str) -> Option<&'static [u8]> {
    macro_rules! among {
        ($($stem:literal)*) => {
            match file.strip_suffix(".tsv.gz")? {
                $($stem => Some(include_bytes!(concat!("../../data/", $stem, ".tsv.gz"))),)*
                _ => None,
            }
        };
    }
    among!(
        "human-blood" "human-tumour" "human-brain" "human-pancreas" "human-liver" "human-lung" "human-heart"
        "human-muscle" "human-skin" "human-gut" "human-blood-450k" "human-blood-epic"
        "mouse-blood" "mouse-spleen" "mouse-brain" "mouse-liver" "mouse-lung" "mouse-kidney"
    )
}
