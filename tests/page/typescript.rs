//! The page's types are generated from Rust's. `./dev types` rewrites them; this checks that they are current.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

fn contents(folder: &Path) -> BTreeMap<String, String> {
    let files = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap());
    files
        .map(|file| (file.file_name().into_string().unwrap(), fs::read_to_string(file.path()).unwrap()))
        .collect()
}

#[test]
fn the_generated_types_are_current() {
    let fresh = tempfile::tempdir().unwrap();
    cellsift::page::write_typescript(fresh.path()).unwrap();
    let (fresh, folder) =
        (contents(fresh.path()), Path::new(env!("CARGO_MANIFEST_DIR")).join("www/generated"));
    if std::env::var_os("UPDATE_TYPES").is_some() {
        contents(&folder).keys().for_each(|name| fs::remove_file(folder.join(name)).unwrap());
        fresh.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    }
    let kept = contents(&folder);
    let stale =
        Vec::from_iter(fresh.keys().chain(kept.keys()).filter(|&name| fresh.get(name) != kept.get(name)));
    assert!(stale.is_empty(), "run `./dev types` to update {stale:?}");
}
