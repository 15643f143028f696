//! An edit is made to the current recipe, and a choice holds for as long as what it names exists.

use std::rc::Rc;

use cellsift::analysis::{Edit, Host, Recipe, Review, Settled};
use cellsift::io::MemoryFile;
use cellsift::methods::Method;
use cellsift::page::{Engine, PageFile, Partial};
use cellsift::progress::Progress;
use cellsift::study::check::Remedy;
use cellsift::study::dataset::{ColumnType, FileChoices, Merge, Role, Scale};
use cellsift::study::{Contrast, CovariateChoice, Stratum};

const SAMPLES: usize = 36;

fn table(header: &str, rows: impl Iterator<Item = String>) -> String {
    rows.fold(format!("{header}\n"), |text, row| text + &row + "\n")
}

fn bulk(value: impl Fn(usize) -> f64) -> String {
    let cells = |cell: &dyn Fn(usize) -> String| Vec::from_iter((0..SAMPLES).map(cell)).join("\t");
    let row = |gene: usize| {
        let reads = |sample: usize| 50 + 40 * gene + (gene * 31 + sample * sample * 17) % 97;
        format!("G{gene}\t{}", cells(&|sample| value(reads(sample)).to_string()))
    };
    table(&format!("gene\t{}", cells(&|sample| format!("S{sample}"))), (0..200).map(row))
}

fn sheet(header: &str) -> String {
    let row = |s: usize| {
        format!("S{s}\t{}\t{}\t{}", ["control", "mild", "severe"][s % 3], ["F", "M"][s % 2], 30 + s * 7 % 31)
    };
    table(header, (0..SAMPLES).map(row))
}

fn proportions(header: &str) -> String {
    let row = |s: usize| {
        let (a, b) = (0.2 + (s * 5 % 11) as f64 / 50.0, 0.1 + (s * s % 13) as f64 / 60.0);
        format!("S{s}\t{a}\t{b}\t{}", 1.0 - a - b)
    };
    table(header, (0..SAMPLES).map(row))
}

/// The page's part: it keeps every choice, and shows what the files allow.
struct Page {
    engine: Engine,
    chosen: Recipe,
}

impl Page {
    fn loaded() -> Self {
        let mut page =
            Self { engine: Engine::new(Host::NATIVE, Progress::silent()), chosen: Recipe::default() };
        page.add("bulk.tsv", bulk(|reads| reads as f64), Some(Role::Expression));
        page.add("samples.tsv", sheet("sample\tgroup\tsex\tage"), Some(Role::Samples));
        page.add("mix.tsv", proportions("sample\tB\tT\tNK"), Some(Role::Proportions));
        page
    }

    fn add(&mut self, name: &str, text: String, role: Option<Role>) -> Vec<String> {
        let file = PageFile(Rc::new(MemoryFile::new(name, text.into_bytes())));
        self.engine.add_file(file, Partial(FileChoices { role, ..Default::default() })).unwrap();
        self.engine.prefer_files(vec![name.to_owned()]).unwrap()
    }

    fn review(&mut self) -> (Settled, Review) {
        self.engine.review(self.chosen.clone()).unwrap()
    }

    fn shown(&mut self) -> Recipe {
        self.review().0.recipe
    }

    fn send(&mut self, edit: Edit) -> Vec<String> {
        let edited = self.engine.edited(self.chosen.clone(), edit).unwrap();
        self.chosen = edited.recipe;
        edited.dropped
    }

    fn change_from(&mut self, from: Recipe, change: impl FnOnce(&mut Recipe)) {
        let mut to = from.clone();
        change(&mut to);
        self.send(Edit::Form { from: from.into(), to: to.into() });
    }

    fn change(&mut self, change: impl FnOnce(&mut Recipe)) {
        let from = self.shown();
        self.change_from(from, change);
    }

    fn choose_much(&mut self) {
        self.change(|Recipe { data, design, .. }| {
            (design.group, design.reference) = ("group".into(), Some("mild".into()));
            design.contrast = Contrast::Level("severe".into());
            design.covariates = vec![CovariateChoice { column: "age".into(), role: None }];
            data.dropped_samples = vec!["S1".into()];
            data.merged_cell_types = vec![Merge::of(vec!["T".into(), "NK".into()])];
        });
    }
}

#[test]
fn a_form_that_is_behind_undoes_nothing() {
    let mut page = Page::loaded();
    let before = page.shown();
    page.send(Edit::Remedy(Remedy::DropSamples { samples: vec!["S1".into()] }));
    page.change_from(before.clone(), |recipe| recipe.as_published = true);
    page.change_from(before.clone(), |recipe| recipe.data.dropped_samples.push("S2".into()));
    page.change_from(before, |recipe| recipe.methods = vec![Method::Toast]);

    let mut expected = Recipe { methods: vec![Method::Toast], ..Recipe::default() }.with_preset(true);
    expected.data.dropped_samples = vec!["S1".into(), "S2".into()];
    assert_eq!(page.shown(), expected);
}

#[test]
fn corrected_files_keep_every_choice() {
    let mut page = Page::loaded();
    page.choose_much();
    let before = page.shown();
    assert_eq!(page.add("samples-2.tsv", sheet("sample\tgroup\tsex\tage"), None), ["samples.tsv"]);
    assert_eq!(page.add("mix-2.tsv", proportions("sample\tB\tT\tNK"), None), ["mix.tsv"]);
    assert_eq!(page.add("bulk-2.tsv", bulk(|reads| reads as f64 + 1.0), None), ["bulk.tsv"]);
    assert!(page.send(Edit::NewExpression).is_empty());
    let (settled, review) = page.review();
    assert_eq!((settled.recipe, settled.set_aside), (before, vec![]));
    assert!(review.study.is_some());
}

#[test]
fn a_choice_is_named_while_its_subject_is_gone_and_returns_with_it() {
    let mut page = Page::loaded();
    page.choose_much();
    let before = page.shown();
    page.add("samples.tsv", sheet("sample\tgroup\tsex\tyears"), Some(Role::Samples));
    page.add("mix.tsv", proportions("sample\tB\tT\tMono"), Some(Role::Proportions));
    let (settled, review) = page.review();
    assert_eq!(settled.set_aside, ["adjusting for age", "merging NK into T+NK"]);
    assert!(review.study.is_some());

    page.change(|recipe| recipe.methods = vec![Method::Toast]);
    page.add("samples.tsv", sheet("sample\tgroup\tsex\tage"), Some(Role::Samples));
    page.add("mix.tsv", proportions("sample\tB\tT\tNK"), Some(Role::Proportions));
    assert_eq!(page.shown(), Recipe { methods: vec![Method::Toast], ..before });
}

#[test]
fn no_edit_leaves_the_design_naming_what_is_gone() {
    type Change = fn(&mut Recipe);
    let changes: [(Change, &str); 3] = [
        (
            |recipe| recipe.data.dropped_samples.extend((2..SAMPLES).step_by(3).map(|s| format!("S{s}"))),
            "testing only severe",
        ),
        (
            |recipe| {
                recipe
                    .data
                    .merged_cell_types
                    .push(Merge { name: "B".into(), cell_types: vec!["T+NK".into()] })
            },
            "making B of T+NK",
        ),
        (|recipe| recipe.data.dropped_samples.push("S99".into()), "leaving out S99"),
    ];
    for (change, named) in changes {
        let mut page = Page::loaded();
        page.choose_much();
        page.change(change);
        let (settled, review) = page.review();
        assert_eq!(settled.set_aside, [named]);
        assert!(review.study.is_some(), "{named}: {:?}", review.findings);
    }
}

#[test]
fn a_column_of_numbers_has_no_reference() {
    let mut page = Page::loaded();
    page.change(|Recipe { data, design, .. }| {
        data.column_types.insert("age".into(), ColumnType::Groups);
        (design.group, design.reference) = ("age".into(), Some("30".into()));
    });
    page.change(|recipe| _ = recipe.data.column_types.insert("age".into(), ColumnType::Numbers));
    let (settled, review) = page.review();
    assert_eq!(settled.set_aside, ["30 as the reference"]);
    assert!(review.study.is_some());
}

#[test]
fn a_renamed_level_is_still_the_one_that_was_chosen() {
    let mut page = Page::loaded();
    page.choose_much();
    page.change(|recipe| recipe.design.within = Some(Stratum { column: "sex".into(), level: "F".into() }));
    for (column, level, name) in [("sex", "F", "women"), ("group", "mild", "early"), ("group", "mild", "I")] {
        page.change(|recipe| {
            recipe.data.renamed_levels.entry(column.into()).or_default().insert(level.into(), name.into());
        });
    }
    let design = page.shown().design;
    assert_eq!(design.reference.as_deref(), Some("I"));
    assert_eq!(
        (design.contrast, &design.within.unwrap().level[..]),
        (Contrast::Level("severe".into()), "women")
    );
}

#[test]
fn a_column_has_one_use() {
    let mut page = Page::loaded();
    page.choose_much();
    page.change(|recipe| recipe.design.group = "age".into());
    let (settled, _) = page.review();
    let design = settled.recipe.design;
    assert_eq!((design.covariates, design.reference, design.contrast), (vec![], None, Contrast::EachLevel));
    assert!(settled.set_aside.is_empty());
}

#[test]
fn a_scale_stays_only_for_a_table_that_looks_the_part() {
    let mut page = Page::loaded();
    let logs = || bulk(|reads| (reads as f64).log2());
    page.add("bulk.tsv", logs(), Some(Role::Expression));
    page.change(|recipe| recipe.data.scale = Some(Scale::Log2));
    page.add("bulk.tsv", logs(), Some(Role::Expression));
    assert!(page.send(Edit::NewExpression).is_empty());
    assert_eq!(page.shown().data.scale, Some(Scale::Log2));

    page.add("bulk.tsv", bulk(|reads| reads as f64), Some(Role::Expression));
    assert_eq!(page.send(Edit::NewExpression), ["that the file holds log2 values"]);
    assert_eq!(page.shown().data.scale, None);
}
