//! The figures of `docs/methods/pathways.md`, on published studies: `cargo test --test pathways -- --ignored --nocapture`.

use cellsift::linalg::simd::add_scaled;
use cellsift::stats::mean;
use cellsift::study::dataset::Role;
use cellsift_testing::Reference;
use cellsift_testing::remix::Profiles;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_distr::Binomial;

use super::*;

const DRAWS: u32 = 20;
const NEEDS_DATA: &str = "CELLSIFT_REAL_DATA must name the published studies";

/// Hallmark in `DRAWS` runs with shuffled labels, on all samples or on `2 × each` of them.
fn shuffled(name: &str, bulk: &Path, sheet: &Path, proportions: Option<&Path>, each: Option<usize>) {
    let (mut session, progress) = (Session::new(Host::NATIVE), &Progress::silent());
    let add = |session: &mut Session, text: Vec<u8>, role: Role| {
        let file = Rc::new(MemoryFile::new(&format!("{role:?}"), text));
        session.add_file(file, FileChoices::with_role(role), progress).unwrap();
    };
    add(&mut session, std::fs::read(bulk).unwrap(), Role::Expression);
    proportions.inspect(|path| add(&mut session, std::fs::read(path).unwrap(), Role::Proportions));
    let sheet = Tsv::parse(&std::fs::read_to_string(sheet).unwrap());
    let (mut tissue, mut within, mut placed, mut columns) = (0, 0, 0, 0);
    for draw in 0..DRAWS {
        let (mut samples, mut labels) =
            (sheet.ids(), Vec::from_iter(sheet.texts("group").map(str::to_owned)));
        samples.shuffle(&mut stream(draw, "shuffle", 0));
        each.inspect(|each| labels = (0..2 * each).map(group).collect());
        let lines =
            String::from_iter(samples.iter().zip(labels).map(|(id, label)| format!("{id}\t{label}\n")));
        add(&mut session, format!("sample\tgroup\n{lines}").into_bytes(), Role::Samples);
        let outcome = session.run(&serde_json::from_value(by_group()).unwrap(), progress).unwrap();
        let sets = session.bundled_sets("hallmark", &outcome.genes).unwrap();
        let (_, rows) =
            session.pathways(sets, &PathwayQuestion::default(), progress).unwrap().rows("", 0..50);
        let has_set = |column: usize| usize::from(rows.iter().any(|row| row.shifts[column][1] < 0.05));
        tissue += has_set(0);
        within += usize::from(rows.iter().any(|row| row.within_fdr < 0.05));
        placed += (1..rows[0].shifts.len()).map(has_set).sum::<usize>();
        columns += rows[0].shifts.len() - 1;
    }
    println!(
        "{name}, {each:?} a group: tissue {tissue} and inside cells {within} of {DRAWS}; cell types {placed} of {columns}"
    );
    assert!(10 * placed <= columns);
}

#[test]
#[ignore = "takes minutes, and needs published studies"]
fn shuffled_labels_give_no_sets() {
    for name in ["real-ad", "real-asd"] {
        let study = Reference::real(name).expect(NEEDS_DATA);
        let [bulk, sheet, proportions] =
            ["bulk.tsv", "samples.tsv", "proportions.tsv"].map(|file| study.path(file));
        shuffled(name, &bulk, &sheet, Some(&proportions), None);
    }
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("www/data");
    let [bulk, sheet] =
        ["counts.tsv.gz", "samples.tsv"].map(|file| data.join(format!("tuberculosis-{file}")));
    [None, Some(3), Some(2)].into_iter().for_each(|each| shuffled("tuberculosis", &bulk, &sheet, None, each));
}

/// Each cell type in turn has `size` of its expressed genes changed `fold` times, among 49 random sets.
/// The cases keep from half to all of each type's reads.
fn planted(profiles: &Profiles, size: usize, fold: f64) {
    let Profiles { genes, cell_types, counts, .. } = profiles;
    let (types, samples) = (cell_types.len(), counts[0].cols());
    let (mut found, mut wrong, mut right) = (0, 0, vec![0; types]);
    for draw in 0..DRAWS as usize {
        let (stream, own) = (&mut stream(1, "planted set", draw), draw % types);
        let expressed = Vec::from_iter((0..genes.len()).filter(|&gene| mean(counts[own].row(gene)) >= 5.0));
        let sets = Vec::from_iter((0..50).map(|_| Vec::from_iter(expressed.sample(stream, size).copied())));
        let mut order = Vec::from_iter(0..samples);
        order.shuffle(stream);
        let mut kept = Vec::from_iter((0..types).map(|k| (-(k as f64) / (types - 1) as f64).exp2()));
        kept.shuffle(stream);
        let kept = |k: usize, i: usize| if i % 2 == 1 { kept[k] } else { 1.0 };
        let mut shares =
            Matrix::from_fn(samples, types, |i, k| counts[k].column(order[i]).sum::<f64>() * kept(k, i));
        shares.values_mut().chunks_exact_mut(types).for_each(make_shares);
        let mut bulk = Matrix::zeros(genes.len(), samples);
        for (k, gene) in (0..types).flat_map(|k| (0..genes.len()).map(move |gene| (k, gene))) {
            let is_changed = k == own && sets[0].contains(&gene);
            let reads = |i: usize| {
                let share = kept(k, i) / if is_changed && i % 2 == draw / types % 2 { fold } else { 1.0 };
                stream.sample(Binomial::new(counts[k][(gene, order[i])] as u64, share).unwrap()) as f64
            };
            add_scaled(bulk.row_mut(gene), 1.0, &Vec::from_iter((0..samples).map(reads)));
        }
        let session =
            analysed(files((genes.clone(), bulk), (cell_types, shares), "group", group), by_group());
        let line = |(at, set): (usize, &Vec<usize>)| {
            format!("set{at}.\t\t{}\n", Vec::from_iter(set.iter().map(|&gene| &genes[gene][..])).join("\t"))
        };
        let gmt =
            MemoryFile::new("sets.gmt", String::from_iter(sets.iter().enumerate().map(line)).into_bytes());
        let row = test_sets(&session, &gmt).unwrap().rows("set0.", 0..1).1.remove(0);
        let placed = Vec::from_iter((0..types).filter(|&k| row.shifts[1 + k][1] < 0.05));
        found += usize::from(row.within_fdr < 0.05);
        wrong += usize::from(placed.iter().any(|&k| k != own));
        right[own] += usize::from(placed == [own]);
    }
    let all: usize = right.iter().sum();
    println!(
        "{size} genes, {fold}-fold: found {found}, placed rightly {all} ({cell_types:?}: {right:?}), elsewhere {wrong}"
    );
    assert!(wrong <= 2);
}

#[test]
#[ignore = "takes minutes, and needs published studies"]
fn a_planted_set_is_placed() {
    let profiles = Profiles::load("covid-bonn").expect(NEEDS_DATA);
    [(100, 2.0), (50, 2.0), (200, 1.5)].into_iter().for_each(|(size, fold)| planted(&profiles, size, fold));
}
