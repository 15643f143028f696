//! Saving and opening projects.

use super::*;

/// The project with one entry's content changed.
fn edited(project: &[u8], name: &str, edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut entries = entries(project);
    edit(&mut entries.iter_mut().find(|(other, _)| other == name).unwrap().1);
    let files =
        Vec::from_iter(entries.iter().map(|(name, bytes)| Export::new(name, |out| out.write_all(bytes))));
    written(|out| share::write_zip(&files, out))
}

fn with_manifest(project: &[u8], pointer: &str, value: Value) -> Vec<u8> {
    edited(project, "project.json", |bytes| {
        let mut manifest: Value = serde_json::from_slice(bytes).unwrap();
        *manifest.pointer_mut(pointer).unwrap() = value;
        *bytes = manifest.to_string().into_bytes();
    })
}

#[test]
fn a_project_opens_with_every_bit_that_was_saved() {
    let before = analysed(json!({
        "design": { "group": "batch", "covariates": [{ "column": "age" }] },
        "data": { "dropped_samples": [FORMULA] },
        "methods": ["toast", "cedar", "tca"],
    }));
    let mut after = Session::new(Host::NATIVE);
    let settings = open_bytes(&mut after, &saved(&before)).unwrap();

    let [old, new] = [&before, &after].map(|session| session.outcome().unwrap());
    assert_eq!((&settings, new.comparisons.len()), (&old.recipe, 2));
    // Debug prints every field, and each number with all its digits.
    assert!(format!("{old:?}") == format!("{new:?}"));
    for (file, (role, original)) in after.inputs().files().iter().zip(study_files()) {
        let content = written(|out| std::io::copy(&mut file.source.open()?, out).map(drop));
        assert_eq!((file.name(), file.role, &content[..]), (original.name(), Some(role), original.bytes()));
    }
    assert_eq!(after.inputs().files()[2].choices.orientation, Some(Orientation::Usual));
}

#[test]
fn opening_a_project_recomputes_nothing() {
    let project = saved(&analysed(json!({ "methods": ["toast"] })));
    let first_is_seven = |bytes: &mut Vec<u8>| bytes[..8].copy_from_slice(&7_f64.to_le_bytes());
    let project = edited(&project, "results/depth.f64", first_is_seven);
    let project = edited(&project, "results/1/toast/effect.f64", first_is_seven);
    let mut session = Session::new(Host::NATIVE);
    open_bytes(&mut session, &with_manifest(&project, "/written_by", json!("0.0.1"))).unwrap();

    let outcome = session.outcome().unwrap();
    let comparison = &outcome.comparisons[0];
    assert_eq!(
        (comparison.study.expression.depth()[0], comparison.fits[0].effects.get(0, 0).effect),
        (7.0, 7.0)
    );
    assert!(outcome.notices.iter().any(|notice| notice.text.contains("made by cellsift 0.0.1")));
}

fn fixture(name: &str) -> Vec<u8> {
    fs::read(Reference::simulated("project").path(name)).unwrap()
}

/// Never write these files again: they stand for the projects that users have saved.
#[test]
fn projects_of_format_1_open_with_their_numbers() {
    for project in ["format-1", "format-1-subjects"] {
        let session = assert_opens_as_saved(project);
        assert!(share::profiles(session.outcome().unwrap(), &Progress::silent()).is_ok());
    }
}

/// Never write these again either. They hold some genes of the two examples, and the page saved the second.
#[test]
fn a_project_of_format_2_opens_with_its_verdicts_programmes_and_view() {
    let factorial = assert_opens_as_saved("format-2-reference");
    let study = &factorial.outcome().unwrap().comparisons[0].study;
    assert!(study.reference.is_some() && study.design.interaction.is_some());

    let session = assert_opens_as_saved("format-2");
    let programme = &session.outcome().unwrap().comparisons[0].with_causes().unwrap().programmes[0];
    assert!(programme.cell_types.is_some() && programme.scores.len() == 31);
    assert_eq!(
        (&session.view["thresholds"]["fdr"], &session.view["known_genes"]),
        (&json!(0.1), &json!("GBP1 up"))
    );
}

#[test]
fn a_project_of_format_1_saved_again_is_of_format_2_and_loses_nothing() {
    let [mut old, mut new] = [(); 2].map(|()| Session::new(Host::NATIVE));
    let settings = open_bytes(&mut old, &fixture("format-1.cellsift")).unwrap();
    let project = written(|out| old.save_project(&settings, &Progress::silent(), out));
    let (_, manifest) = entries(&project).into_iter().find(|(name, _)| name == "project.json").unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&manifest).unwrap()["format_version"], 2);
    assert_eq!(open_bytes(&mut new, &project).unwrap(), settings);
    let [before, after] = [&old, &new].map(|session| {
        let mut tables = texts(&share::tables(session.outcome().unwrap()));
        // The record gains a notice that an earlier version made the results.
        tables.retain(|(name, _)| name != "run.json");
        tables
    });
    assert!(before == after);
}

fn assert_opens_as_saved(project: &str) -> Session {
    let mut session = Session::new(Host::NATIVE);
    open_bytes(&mut session, &fixture(&format!("{project}.cellsift"))).unwrap();
    let outcome = session.outcome().unwrap();
    let mut files = share::tables(outcome);
    files.extend(share::profiles(outcome, &Progress::silent()).unwrap_or_default());

    let expected = entries(&fixture(&format!("{project}.expected.zip")));
    assert!(expected.iter().any(|(name, _)| name == "results.tsv"));
    for (name, expected) in expected {
        let expected = Tsv::parse(std::str::from_utf8(&expected).unwrap());
        let actual = Tsv::parse(&text_of(files.iter().find(|file| file.name == name).unwrap()));
        for column in &expected.header[usize::from(name.starts_with("profiles/"))..] {
            if name.starts_with("profiles/") {
                // These are rebuilt from the stored parameters and the input, so rounding may differ.
                let tolerance = Tolerance::RelativeAbove(1e-8, 1.0);
                assert_close(&name, &actual.numbers(column), &expected.numbers(column), tolerance);
            } else {
                assert!(actual.texts(column).eq(expected.texts(column)), "{column} of {name}");
            }
        }
    }
    drop(files);
    session
}

#[test]
fn a_project_without_results_keeps_its_files_and_settings() {
    let settings = recipe(json!({ "design": { "group": "age" } }));
    let project = written(|out| loaded().save_project(&settings, &Progress::silent(), out));
    let mut session = analysed(json!({ "methods": ["toast"] }));
    assert_eq!(open_bytes(&mut session, &project).unwrap(), settings);
    assert_eq!((session.inputs().files().len(), session.outcome().is_none()), (3, true));
}

#[test]
fn a_damaged_or_newer_project_is_refused_and_changes_nothing() {
    let mut session = analysed(json!({ "methods": ["toast"] }));
    let (project, results) = (saved(&session), results_of(session.outcome().unwrap()));
    let flipped = |position: usize| {
        let mut bytes = project.clone();
        bytes[position] ^= 0x10;
        bytes
    };
    let set = |pointer, value| with_manifest(&project, pointer, value);
    let first_entry = entries(&project).swap_remove(0).0;
    let cases = [
        (Vec::new(), "not a cellsift project"),
        (b"gene\tS1\n".to_vec(), "not a cellsift project"),
        (project[..project.len() / 2].to_vec(), "cut short"),
        (
            written(|out| share::write_excel(session.outcome().unwrap(), &Progress::silent(), out)),
            "not a cellsift",
        ),
        (flipped(500), "damaged"),
        (set("/format_version", json!(share::FORMAT_VERSION + 1)), "newer cellsift"),
        (set("/files/1/entry", json!(first_entry)), "listed twice"),
        (set("/files/0/entry", json!("../elsewhere")), "is missing"),
        (set("/results/samples/5", json!("nobody")), "genes or samples"),
        (set("/results/comparisons", json!([])), "comparisons"),
        (set("/results/comparisons/0/fits", json!([])), "methods"),
        (set("/results/comparisons/0/bulk/cell_types", json!([])), "estimates"),
        (set("/results/comparisons/0/composition/groups", json!([])), "tests of the mix"),
        (set("/results/variables/0/values/0", json!(9)), "sample columns"),
        (set("/results/statuses", json!([])), "statuses"),
        (set("/results/recipe/design/group", json!("absent")), "damaged"),
        (edited(&project, "project.json", |bytes| bytes.truncate(99)), "damaged"),
        (edited(&project, "results/1/toast/fdr.f64", |bytes| bytes.truncate(8)), "fdr.f64"),
    ];
    for (bytes, words) in cases {
        let message = open_bytes(&mut session, &bytes).unwrap_err().to_string();
        assert!(message.starts_with("study.cellsift: ") && message.contains(words), "{words}: {message}");
        assert_eq!(results_of(session.outcome().unwrap()), results);
    }
    // A flipped bit is either found, or in a part of the zip that means nothing.
    for position in (0..project.len()).step_by(project.len() / 60) {
        let _ = open_bytes(&mut session, &flipped(position));
        assert_eq!(results_of(session.outcome().unwrap()), results, "byte {position}");
    }
}

#[test]
fn a_project_that_unpacks_past_the_limit_is_refused() {
    let project = saved(&loaded());
    let first_entry = entries(&project).swap_remove(0).0;
    let mut swollen = edited(&project, &first_entry, |bytes| bytes.resize(2_000_000, b'\n'));
    let limits = Limits { unpacked_size: 1_000_000, ..Limits::PAGE };
    let mut session = Session::new(Host { limits, ..Host::NATIVE });
    let message = open_bytes(&mut session, &swollen).unwrap_err().to_string();
    assert!(message.contains("unpacks to more than 1 MB"), "{message}");

    // The same, with the zip claiming that the entry is small.
    for position in 0..swollen.len() - 4 {
        if swollen[position..position + 4] == 2_000_000_u32.to_le_bytes() {
            swollen[position..position + 4].copy_from_slice(&100_u32.to_le_bytes());
        }
    }
    let message = open_bytes(&mut session, &swollen).unwrap_err().to_string();
    assert!(message.contains("damaged") && session.inputs().files().is_empty(), "{message}");
}

#[test]
fn saving_and_opening_can_be_cancelled() {
    let (mut session, progress) = (analysed(json!({ "methods": ["toast"] })), Progress::silent());
    let project = MemoryFile::new("study.cellsift", saved(&session));
    progress.cancel();
    let saving = session.save_project(&Recipe::default(), &progress, &mut Vec::new());
    assert_eq!(saving.unwrap_err().to_string(), "cancelled");
    assert!(open_into(&mut session, &project, &progress).unwrap_err().is_interruption());
}
