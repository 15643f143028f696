//! The equivalent command, and projects on the command line.

use super::*;

/// A folder with the study's files in it.
fn study_folder() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    study_files()
        .iter()
        .for_each(|(_, file)| fs::write(folder.path().join(file.name()), file.bytes()).unwrap());
    folder
}

fn shell(folder: &Path, command: &str) -> Output {
    let programs = Path::new(env!("CARGO_BIN_EXE_cellsift")).parent().unwrap();
    Command::new("/bin/sh").args(["-c", command]).env("PATH", programs).current_dir(folder).output().unwrap()
}

fn succeeds(folder: &Path, command: &str) -> String {
    let output = shell(folder, command);
    assert!(output.status.success(), "{command}\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_equivalent_command_repeats_the_analysis() {
    let by_flags = json!({
        "design": {
            "group": "batch", "contrast": { "level": "b" }, "reference": "a",
            "covariates": [{ "column": "age" }, { "column": "group", "role": "shared" }],
        },
        "data": {
            "kind": "counts", "scale": "linear", "column_types": { "age": "numbers" },
            "dropped_samples": [IMAGE, FORMULA, QUOTE], "dropped_cell_types": ["NK"],
            "merged_cell_types": [{ "name": "-T `cells`", "cell_types": ["CD4", "CD8"] }],
            "filter_low_counts": false, "normalisation": "median_of_ratios",
        },
        "methods": ["toast", "celldmc"],
        "options": { "toast": { "shrink_variance": false } },
    });
    let published = json!(recipe(json!({ "methods": ["toast"] })).with_preset(true));
    let renamed =
        json!({ "methods": ["toast"], "data": { "renamed_levels": { "group": { "case": "ill" } } } });
    for (changes, needs_recipe) in [(by_flags, false), (published, false), (renamed, true)] {
        let (session, folder) = (analysed(changes), study_folder());
        let outcome = session.outcome().unwrap();
        let command = EquivalentCommand::new(session.inputs(), &outcome.recipe);
        assert_eq!((command.recipe.is_some(), command.caveat), (needs_recipe, None), "{}", command.text);
        command
            .recipe
            .iter()
            .for_each(|recipe| fs::write(folder.path().join("recipe.json"), recipe).unwrap());

        succeeds(folder.path(), &command.text);
        let read =
            |name: &str| fs::read_to_string(folder.path().join("cellsift-results").join(name)).unwrap();
        assert!(read("results.tsv") == results_of(outcome), "{}", command.text);
        assert_eq!(
            serde_json::from_str::<Value>(&read("run.json")).unwrap()["recipe"],
            json!(outcome.recipe)
        );
    }
}

#[test]
fn estimated_proportions_survive_the_command_and_a_project() {
    let (case, folder) = (Reference::simulated("sim-singlecell"), tempfile::tempdir().unwrap());
    let bulk = case.table("bulk.tsv");
    let groups = bulk.header[1..].iter().zip(["control", "case"].into_iter().cycle());
    let sheet = String::from_iter(groups.map(|(sample, group)| format!("{sample}\t{group}\n")));
    let mut session = Session::new(Host::NATIVE);
    // The roles are left to be guessed, as when files are dropped on the page.
    for name in ["bulk.tsv", "cells.tsv", "cell_labels.tsv", "samples.tsv"] {
        let text = if name == "samples.tsv" { format!("sample\tgroup\n{sheet}") } else { case.text(name) };
        fs::write(folder.path().join(name), &text).unwrap();
        let file = Rc::new(MemoryFile::new(name, text.into_bytes()));
        session.add_file(file, FileChoices::default(), &Progress::silent()).unwrap();
    }
    let estimation =
        json!({ "options": { "estimator": "nnls", "seed": 7 }, "cells": { "pool_subjects": true } });
    let settings = recipe(json!({ "methods": ["toast"], "estimation": estimation }));
    let outcome = session.run(&settings, &Progress::silent()).unwrap();

    let command = EquivalentCommand::new(session.inputs(), &outcome.recipe);
    assert_eq!(command.recipe, None);
    succeeds(folder.path(), &format!("{} --report", command.text));
    let read = |name: &str| fs::read_to_string(folder.path().join("cellsift-results").join(name)).unwrap();
    assert!(read("results.tsv") == results_of(&outcome), "{}", command.text);
    assert!(read("report.html").contains("estimated from labelled reference cells by NNLS [4]"));

    let mut reopened = Session::new(Host::NATIVE);
    open_bytes(&mut reopened, &saved(&session)).unwrap();
    assert!(format!("{outcome:?}") == format!("{:?}", reopened.outcome().unwrap()));
}

#[test]
fn the_command_line_saves_a_project_and_exports_it_again() {
    let (session, folder) = (analysed(json!({ "methods": ["tca"] })), study_folder());
    let (folder, outcome) = (folder.path(), session.outcome().unwrap());
    let run = EquivalentCommand::new(session.inputs(), &outcome.recipe).text;
    let printed = succeeds(folder, &format!("{run} --excel --report --profiles --project study.cellsift"));
    assert!(printed.contains(&answer(outcome, 0, Method::Tca, &Thresholds::default()).unwrap().headline));

    assert_eq!(
        succeeds(folder, "cellsift open study.cellsift --out again --excel --report --profiles"),
        printed
    );
    for name in share::TABLES.into_iter().chain(["results.xlsx", "report.html", "profiles/tca/6-NK.tsv"]) {
        let [first, second] =
            ["cellsift-results", "again"].map(|out| fs::read(folder.join(out).join(name)).unwrap());
        assert!(first == second, "{name}");
    }

    let run = run.replace("cellsift-results", "refused");
    for (command, words) in [
        ("cellsift open =1+1.tsv --out refused".to_owned(), "not a cellsift project"),
        (format!("{run} --project =1+1.tsv"), "is an input"),
        (format!("{run} --project refused/results.tsv"), "another name"),
        (format!("{} --profiles", run.replace("--method tca", "--method toast")), "add one of them"),
    ] {
        let Output { status, stderr, .. } = shell(folder, &command);
        assert!(!status.success() && String::from_utf8_lossy(&stderr).contains(words), "{command}");
        assert!(!folder.join("refused").exists());
    }
}
