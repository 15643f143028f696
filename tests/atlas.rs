//! Two files to an answer: recognising the tissue, the built-in references, lineages and gene names.

use std::path::Path;
use std::process::Command;
use std::rc::Rc;

use cellsift::analysis::{Host, Ready, Recipe, Session, Shares};
use cellsift::atlas::{Tissue, TissueProfiles, bundled};
use cellsift::genes::{GeneMap, Species};
use cellsift::io::{DiskFile, Labelled, MemoryFile};
use cellsift::linalg::Matrix;
use cellsift::linalg::simd::dot;
use cellsift::methods::Method;
use cellsift::notice::NoticeLevel;
use cellsift::progress::Progress;
use cellsift::stats::random::stream;
use cellsift::stats::{correlation, mean};
use cellsift::study::dataset::{FileChoices, Merge, Role};
use cellsift::study::{Lineages, Study, ancestry};
use cellsift_testing::{Reference, Tsv, with_threads};
use rand::RngExt;
use rand_distr::StandardNormal;

const LM22: &str = "B cells naive,B cells memory,Plasma cells,T cells CD8,T cells CD4 naive,T cells CD4 memory resting,\
T cells CD4 memory activated,T cells follicular helper,T cells regulatory (Tregs),T cells gamma delta,NK cells resting,\
NK cells activated,Monocytes,Macrophages M0,Macrophages M1,Macrophages M2,Dendritic cells resting,\
Dendritic cells activated,Mast cells resting,Mast cells activated,Eosinophils,Neutrophils";

fn names(list: &str) -> Vec<String> {
    list.split(',').map(str::to_owned).collect()
}

fn profiles(name: &str) -> TissueProfiles {
    let tissue = Tissue::named(name).unwrap();
    TissueProfiles::from_gzip(tissue, bundled(&tissue.files()[0]).unwrap()).unwrap()
}

struct Files(Session);

impl Files {
    fn example(name: &str) -> Self {
        let mut files = Self(Session::new(Host::NATIVE));
        for (file, role) in [("counts.tsv.gz", Role::Expression), ("samples.tsv", Role::Samples)] {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("www/data/{name}-{file}"));
            let source = Rc::new(DiskFile::new(&path).unwrap());
            files.0.add_file(source, FileChoices::with_role(role), &Progress::silent()).unwrap();
        }
        files
    }

    /// Samples alternate between two groups.
    fn of(bulk: &Labelled) -> Self {
        let rows = bulk.columns.iter().zip(["control", "case"].iter().cycle());
        let sheet = String::from_iter(rows.map(|(sample, group)| format!("{sample}\t{group}\n")));
        Self(Session::new(Host::NATIVE))
            .with(Role::Expression, bulk)
            .with_text(Role::Samples, format!("sample\tgroup\n{sheet}").into_bytes())
    }

    fn with(self, role: Role, table: &Labelled) -> Self {
        let mut text = Vec::new();
        table.write_tsv("id", &mut text).unwrap();
        self.with_text(role, text)
    }

    fn with_text(mut self, role: Role, text: Vec<u8>) -> Self {
        let source = Rc::new(MemoryFile::new(&format!("{role:?}.tsv"), text));
        self.0.add_file(source, FileChoices::with_role(role), &Progress::silent()).unwrap();
        self
    }

    fn ready(&mut self, change: impl FnOnce(&mut Recipe)) -> Ready {
        let mut recipe = Recipe::default();
        change(&mut recipe);
        self.0.ready(&recipe, &Progress::silent()).unwrap()
    }
}

fn study(ready: &Ready) -> &Study {
    &ready.prepared.value.studies[0]
}

/// Shares that vary about `typical`.
fn shares(samples: usize, cell_types: &[String], typical: impl Fn(usize) -> f64) -> Labelled {
    let mut random = stream(1, "shares", 0);
    let values = Matrix::from_fn(samples, cell_types.len(), |_, k| {
        typical(k) * (0.4 * random.sample::<f64, _>(StandardNormal)).exp()
    });
    let rows = (1..=samples).map(|sample| format!("S{sample}")).collect();
    Labelled { rows, columns: cell_types.to_vec(), values: cellsift::atlas::reweighted(&values, |_| 1.0) }
}

/// Read counts on another platform: in proportion to length, with a bias of each gene and noise. The first
/// cell type is the commonest.
fn mixed(profiles: &TissueProfiles, samples: usize) -> (Labelled, Labelled) {
    let table = &profiles.table;
    let truth = shares(samples, &table.columns, |k| if k == 0 { 8.0 } else { 1.0 });
    let mut random = stream(1, "platform", 0);
    let mut fold = |spread: f64| (spread * random.sample::<f64, _>(StandardNormal)).exp();
    let biases = Vec::from_iter(profiles.lengths.iter().map(|length| 5.0 * length * fold(0.5)));
    let count = |gene: usize, sample: usize| {
        (biases[gene] * fold(0.2) * dot(table.values.row(gene), truth.values.row(sample))).round()
    };
    let values = Matrix::from_fn(table.rows.len(), samples, count);
    (Labelled { rows: table.rows.clone(), columns: truth.rows.clone(), values }, truth)
}

fn estimated_shares(ready: &Ready) -> Matrix {
    let estimated = &ready.cell_types.as_ref().unwrap().estimated.as_ref().unwrap().value;
    estimated.rna_shares.as_ref().unwrap_or(&estimated.proportions.values).clone()
}

fn rmse(a: &Matrix, b: &Matrix) -> f64 {
    mean(&Vec::from_iter(a.values().iter().zip(b.values()).map(|(a, b)| (a - b).powi(2)))).sqrt()
}

#[test]
fn tuberculosis_is_human_blood_with_more_neutrophils_in_the_cases() {
    let ready = Files::example("tuberculosis").ready(|_| {});
    assert_eq!(ready.origin.tissue.as_deref(), Some("human-blood"));
    assert!(ready.origin.fit.unwrap() > 0.8 && ready.origin.caveats.is_empty());
    let study = study(&ready);
    assert_eq!(study.cell_types, names("B cells,CD4 T cells,CD8 T cells,NK cells,Monocytes,Neutrophils"));
    let neutrophils =
        |side: &Vec<usize>| mean(&Vec::from_iter(side.iter().map(|&i| study.proportions[(i, 5)])));
    let [controls, cases] = study.design.sides().unwrap().each_ref().map(neutrophils);
    assert!(cases > controls + 0.1, "{cases} against {controls}");

    let gene = study.expression.gene_names().position(|gene| gene == "FCGR3B").unwrap();
    let levels = study.reference.as_ref().unwrap().row(gene);
    assert!(levels[..5].iter().all(|level| 20.0 * level < levels[5]));
    assert_eq!(study.lineages.name(&[1, 2, 3], &study.cell_types), "T or NK cells");

    let on_one_thread = with_threads(1, || estimated_shares(&Files::example("tuberculosis").ready(|_| {})));
    assert_eq!(on_one_thread, estimated_shares(&ready));
}

#[test]
fn influenza_is_mouse_brain_with_symbols_and_mouse_gene_sets() {
    let mut files = Files::example("influenza");
    let ready = files.ready(|recipe| recipe.design.group = "time".into());
    assert_eq!(ready.origin.tissue.as_deref(), Some("mouse-brain"));
    let genes = ready.into_outcome(Vec::new(), Vec::new(), Vec::new()).genes;
    let plp1 = genes.ids.iter().position(|id| id == "ENSMUSG00000031425").unwrap();
    assert_eq!(genes.symbols.as_ref().unwrap()[plp1], "Plp1");
    assert!(files.0.bundled_sets("hallmark", &genes).unwrap().genes.contains(&"Trp53".to_owned()));
}

#[test]
fn each_reference_is_recognised_and_recovers_its_mixtures_across_platforms() {
    for tissue in Tissue::ALL.iter().filter(|tissue| !tissue.methylation && tissue.rest.is_none()) {
        let (bulk, truth) = mixed(&profiles(tissue.name), 6);
        let ready = Files::of(&bulk).ready(|_| {});
        assert_eq!(ready.origin.tissue.as_deref(), Some(tissue.name), "{}", ready.origin.sentence);
        let error = rmse(&estimated_shares(&ready), &truth.values);
        assert!(error < 0.03, "{}: {error}", tissue.name);
        let unplaced = Vec::from_iter(truth.columns.iter().filter(|name| ancestry(name).is_empty()));
        assert!(unplaced.iter().all(|name| *name == "Melanocytes"), "{unplaced:?}");
    }
}

#[test]
fn no_common_cell_type_holds_the_markers_of_a_rare_one() {
    for (tissue, markers, rare, common) in [
        ("mouse-brain", ["P2ry12", "Itgam", "Cx3cr1"], "Microglia", "Oligodendrocyte precursors"),
        ("human-lung", ["CD3D", "NKG7", "CCL5"], "T and NK cells", "Alveolar epithelium"),
        ("human-muscle", ["DCN", "LUM", "CFD"], "Fibroblasts", "Muscle fibres"),
        ("human-skin", ["DCN", "LUM", "COL1A2"], "Fibroblasts", "Keratinocytes"),
    ] {
        let table = profiles(tissue).table;
        let place = |names: &[String], name: &str| names.iter().position(|own| own == name).unwrap();
        let level =
            |gene, cell_type| table.values[(place(&table.rows, gene), place(&table.columns, cell_type))];
        let stray = mean(&markers.map(|gene| level(gene, common) / level(gene, rare)));
        assert!(stray < 0.025, "{tissue}: {stray}");
    }
}

#[test]
fn errors_cover_what_strays_from_sample_to_sample() {
    let (bulk, truth) = mixed(&profiles("human-blood"), 40);
    let ready = Files::of(&bulk).ready(|_| {});
    let (study, errors) = (study(&ready), study(&ready).proportion_errors.as_ref().unwrap());
    for k in 0..truth.columns.len() {
        let gaps =
            Vec::from_iter(study.proportions.column(k).zip(truth.values.column(k)).map(|(a, b)| a - b));
        let ratio = cellsift::stats::variance(&gaps).sqrt() / mean(&Vec::from_iter(errors.column(k)));
        // These genes are independent, and the errors allow for twice their noise.
        assert!((0.15..1.5).contains(&ratio), "{}: {ratio}", truth.columns[k]);
    }
}

#[test]
fn no_reference_is_used_on_what_the_atlas_lacks() {
    let refusal = |bulk: &Labelled| {
        let ready = Files::of(bulk).ready(|_| {});
        assert!(ready.cell_types.is_none() && ready.origin.tissue.is_none(), "{}", ready.origin.sentence);
        ready.origin.sentence
    };
    let (blood, _) = mixed(&profiles("human-blood"), 4);
    let numbered = (0..blood.rows.len()).map(|gene| format!("gene{gene}")).collect();
    assert!(refusal(&Labelled { rows: numbered, ..blood.clone() }).contains("not those of human or mouse"));
    let reversed = blood.rows.iter().rev().cloned().collect();
    assert!(refusal(&Labelled { rows: reversed, ..blood }).contains("none of its tissues"));

    let (mut kidney, _) = mixed(&profiles("mouse-kidney"), 4);
    kidney.rows.iter_mut().for_each(|gene| gene.make_ascii_uppercase());
    assert!(refusal(&kidney).contains("human kidney, which the atlas lacks"));

    let ready = Files::of(&kidney).ready(|recipe| recipe.estimation.tissue = Some("human-lung".into()));
    assert!(ready.origin.caveats[0].contains("look like human kidney"), "{:?}", ready.origin);
}

#[test]
fn a_human_reference_serves_mouse_data_through_orthologues() {
    let map = GeneMap::bundled();
    assert_eq!(map.gene("Trp53"), map.gene("ENSG00000141510.17"));
    assert_eq!([map.symbol("22059"), map.symbol("7157")], [Some("Trp53"), Some("TP53")]);

    let (mut heart, truth) = mixed(&profiles("human-heart"), 4);
    heart.rows.iter_mut().for_each(|gene| gene[1..].make_ascii_lowercase());
    let ready = Files::of(&heart).ready(|_| {});
    assert!(ready.origin.sentence.contains("mouse heart") && ready.origin.sentence.contains("orthologues"));
    assert_eq!(Tissue::named(ready.origin.tissue.as_ref().unwrap()).unwrap().species, Species::Human);
    assert!(rmse(&estimated_shares(&ready), &truth.values) < 0.03);
}

#[test]
fn a_tumour_has_a_share_for_the_cells_without_a_profile() {
    let mut tumour = profiles("human-tumour");
    let (table, types) = (&mut tumour.table, 8);
    let cancer = |gene: usize| if tumour.can_mark[gene] { 0.0 } else { mean(table.values.row(gene)) };
    let scale = 1e6 / (0..table.rows.len()).map(cancer).sum::<f64>();
    let level = |gene, k| if k == 0 { scale * cancer(gene) } else { table.values[(gene, k - 1)] };
    table.values = Matrix::from_fn(table.rows.len(), types + 1, level);
    table.columns.insert(0, "Cancer".into());
    let (bulk, truth) = mixed(&tumour, 6);
    let ready = Files::of(&bulk).ready(|recipe| recipe.estimation.tissue = Some("human-tumour".into()));
    let error = rmse(&estimated_shares(&ready).select_columns(&[types]), &truth.values.select_columns(&[0]));
    assert!(error < 0.1, "{error}");
    assert_eq!(study(&ready).reference.as_ref().unwrap().cols(), study(&ready).cell_types.len());
}

#[test]
fn blood_methylation_is_recognised_by_its_fit() {
    let table = profiles("human-blood-methylation").table;
    let truth = shares(20, &table.columns, |k| if k == 5 { 6.0 } else { 1.0 });
    let values = table.values.times_transposed(&truth.values);
    let bulk = Labelled { rows: table.rows.clone(), columns: truth.rows.clone(), values };
    let ready = Files::of(&bulk).ready(|_| {});
    assert_eq!(ready.origin.tissue.as_deref(), Some("human-blood-methylation"));
    assert!(rmse(&estimated_shares(&ready), &truth.values) < 1e-3);

    let other = Labelled { rows: table.rows.into_iter().rev().collect(), ..bulk };
    assert!(Files::of(&other).ready(|_| {}).cell_types.is_none());
}

#[test]
fn a_whole_profile_gives_markers_and_levels_whatever_its_units() {
    let reference = profiles("human-brain");
    let (bulk, truth) = mixed(&reference, 8);
    let mut deeper = reference.table.clone();
    deeper.values.values_mut().iter_mut().step_by(5).for_each(|level| *level *= 7.0);
    let ready = Files::of(&bulk)
        .with(Role::Signature, &deeper)
        .ready(|recipe| recipe.estimation.most_cell_types = Some(5));
    assert!(rmse(&study(&ready).proportions, &truth.values) < 0.03);
    assert!(study(&ready).signature_genes.as_ref().unwrap().len() < 1000);

    let mut files = Files::of(&bulk).with(Role::Signature, &deeper).with(Role::Proportions, &truth);
    let merged = files.ready(|recipe| {
        recipe.estimation.most_cell_types = Some(5);
        recipe.data.merged_cell_types = vec![Merge::of(names("Astrocytes,Oligodendrocytes"))];
    });
    let study = study(&merged);
    let gene = study.expression.gene_names().position(|gene| gene == "AQP4").unwrap();
    let own =
        reference.table.values.row(reference.table.rows.iter().position(|gene| gene == "AQP4").unwrap());
    let [astrocytes, oligodendrocytes] = [1, 2].map(|k| truth.values.column(k).sum::<f64>());
    let expected = (astrocytes * own[1] + oligodendrocytes * own[2]) / (astrocytes + oligodendrocytes);
    assert!((study.reference.as_ref().unwrap()[(gene, 1)] / expected - 1.0).abs() < 0.01);
    assert!(study.proportion_errors.is_none());
}

#[test]
fn the_usual_names_find_their_lineages() {
    let kind = |name: &str| ancestry(name).first().copied().unwrap_or_default();
    for (expected, written) in [
        ("CD4 T cells", "CD4_Tcells;T.cells.CD4;Tregs;CD4T;NaiveCD4;CD4-positive, alpha-beta T cell"),
        ("B cells", "Bcells;B.cells;Bcell;B cells memory;naive B cell;MemoryB"),
        ("NK cells", "NKcells;NK.cells;NK cells resting;natural killer cell"),
        ("Dendritic cells", "pDC;mDCs;Dendritic.cells;plasmacytoid dendritic cell"),
        ("Unconventional T cells", "T cells gamma delta;mature NK T cell;mucosal invariant T cell"),
        ("Fibroblasts", "CAFs;fibroblast of lung"),
        ("", "otherCells;Component 1;Celltype2"),
    ] {
        written.split(';').for_each(|name| assert_eq!(kind(name), expected, "{name}"));
    }
    let blood = profiles("human-blood").table;
    let by_likeness = Lineages::of(&names("U,V,W,X,Y,Z"), Some(&blood.values));
    assert_eq!(by_likeness.0[0].cell_types, [1, 2]);
}

#[test]
fn given_types_are_kept_if_the_study_supports_them_and_else_merged_along_the_tree() {
    let types = names(LM22);
    let given = |samples: usize| {
        let mut given = shares(samples, &types, |k| [3.0, 0.1, 0.1, 8.0][k % 4] + 30.0 * f64::from(k == 21));
        let mut files = if samples == 31 {
            Files::example("tuberculosis")
        } else {
            Files::of(&mixed(&profiles("human-blood"), samples).0)
        };
        given.rows = files.0.dataset(&Recipe::default(), &Progress::silent()).unwrap().value.samples.clone();
        files.with(Role::Proportions, &given)
    };
    let mut files = given(31);
    let ready = files.ready(|_| {});
    let tested = &study(&ready).cell_types;
    assert!((4..=10).contains(&tested.len()) && tested.contains(&"CD4 T cells".to_owned()), "{tested:?}");
    assert!(ready.origin.level.as_ref().unwrap().starts_with("The 22 cell types are tested as"));
    let review = files.0.review(&Recipe::default(), &Progress::silent()).unwrap();
    let warnings =
        review.cell_types.unwrap().notices.into_iter().filter(|notice| notice.level == NoticeLevel::Warning);
    assert!(review.findings.len() + warnings.count() <= 3, "{:?}", review.findings);

    let coarse = files.ready(|recipe| recipe.estimation.most_cell_types = Some(2));
    assert_eq!(study(&coarse).cell_types, ["Lymphocytes", "Myeloid cells"]);
    let without = files.ready(|recipe| recipe.data.dropped_cell_types = names("Granulocytes"));
    assert!(study(&without).cell_types.iter().all(|name| !ancestry(name).contains(&"Granulocytes")));

    assert_eq!(study(&given(60).ready(|_| {})).cell_types, types);
}

#[test]
fn published_methods_get_no_more_types_than_they_can_fit() {
    let mut files = Files::of(&mixed(&profiles("human-blood"), 10).0);
    let ready = files.ready(|recipe| recipe.methods = vec![Method::Toast]);
    assert!(study(&ready).cell_types.len() <= 3 && Method::Toast.obstacle(study(&ready)).is_none());
}

#[test]
fn shares_of_cells_that_are_written_are_read_back_as_the_same_rna() {
    let bulk = Path::new(env!("CARGO_MANIFEST_DIR")).join("www/data/tuberculosis-counts.tsv.gz");
    let written = proportions_command(&bulk);
    let mut files = Files::example("tuberculosis");
    let rna = study(&files.ready(|_| {})).proportions.clone();
    assert!(rmse(&written.values, &rna) > 0.05);
    let ready = files
        .with(Role::Proportions, &written)
        .ready(|recipe| recipe.estimation.given_shares = Shares::Cells);
    assert!(rmse(&study(&ready).proportions, &rna) < 1e-6);
}

fn proportions_command(bulk: &Path) -> Labelled {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out.tsv");
    let mut command = Command::new(env!("CARGO_BIN_EXE_cellsift"));
    let output = command.args(["proportions", "--bulk"]).arg(bulk).arg("--out").arg(&out).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let table = Tsv::parse(&std::fs::read_to_string(out).unwrap());
    Labelled { rows: table.ids(), columns: table.header[1..].to_vec(), values: table.matrix() }
}

#[test]
fn estimates_follow_measured_cell_counts() {
    let Some(measured) = Reference::real("real-measured") else { return };
    // In the six mice, the T cells' own genes fall where their count rises, so only the other four types follow.
    for (name, least, most) in
        [("pbmc-abis", 0.78, 0.07), ("blood-gse20300", 0.78, 0.1), ("mouse-petitprez", 0.6, 0.08)]
    {
        let estimated = proportions_command(&measured.path(&format!("{name}/bulk.tsv")));
        let truth = measured.table(&format!("{name}/proportions.tsv"));
        assert_eq!(truth.ids(), estimated.rows);
        let summed = |sample: usize, k: usize| {
            let wanted = &truth.header[k + 1];
            let is_part =
                |name: &String| name.starts_with(wanted) || ancestry(name).contains(&wanted.as_str());
            let parts =
                estimated.columns.iter().zip(estimated.values.row(sample)).filter(|(name, _)| is_part(name));
            parts.map(|(_, share)| share).sum()
        };
        let summed = Matrix::from_fn(estimated.rows.len(), truth.header.len() - 1, summed);
        let truth = truth.matrix();
        let (by_type, true_by_type) = (summed.transposed(), truth.transposed());
        let follows = by_type.iter_rows().zip(true_by_type.iter_rows()).map(|(a, b)| correlation(a, b));
        let (follows, error) = (mean(&Vec::from_iter(follows)), rmse(&summed, &truth));
        println!("{name}: {follows:.2} / {error:.3}");
        assert!(follows >= least && error <= most, "{name}: {follows} / {error}");
    }
}

#[test]
fn real_cortex_is_human_brain() {
    let Some(files) = Reference::real("real-ad") else { return };
    assert_eq!(proportions_command(&files.path("bulk.tsv")).columns, profiles("human-brain").table.columns);
}

#[test]
fn a_method_that_stands_in_for_sift_is_announced() {
    let bulk = mixed(&profiles("human-blood"), 90).0;
    let rows = bulk.rows[..200].to_vec();
    let bulk = Labelled { rows, values: bulk.values.select_rows(&Vec::from_iter(0..200)), ..bulk };
    let unknown = Vec::from_iter((0..26).map(|k| format!("Kind{k}")));
    let mut files = Files::of(&bulk).with(Role::Proportions, &shares(90, &unknown, |_| 1.0));
    let outcome = files.0.run(&Recipe::default(), &Progress::silent()).unwrap();
    assert!(outcome.notices.iter().any(|notice| notice.text.ends_with("has 26. TOAST takes its place.")));
}
