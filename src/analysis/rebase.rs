//! A form's change, made to a recipe other than the one that the form showed.

use serde_json::Value;

use super::Recipe;

// Seldom needed and large, so it stays a function that `www/engine/split.mjs` can leave for later.
#[inline(never)]
pub fn rebased(current: &Recipe, from: &Recipe, to: &Recipe) -> serde_json::Result<Recipe> {
    let mut current = serde_json::to_value(current)?;
    rebase(&mut current, &serde_json::to_value(from)?, &serde_json::to_value(to)?);
    serde_json::from_value(current)
}

/// Makes in `current` the changes that lead from `from` to `to`. Lists count as sets.
fn rebase(current: &mut Value, from: &Value, to: &Value) {
    match (current, from, to) {
        _ if from == to => {}
        (Value::Object(current), Value::Object(from), Value::Object(to)) => {
            current.retain(|key, _| to.contains_key(key) || !from.contains_key(key));
            for (key, new) in to.iter().filter(|&(key, new)| from.get(key) != Some(new)) {
                rebase(current.entry(key).or_insert(Value::Null), from.get(key).unwrap_or(&Value::Null), new);
            }
        }
        (Value::Array(current), Value::Array(from), Value::Array(to)) if current != from => {
            current.retain(|item| to.contains(item) || !from.contains(item));
            let added = to.iter().filter(|item| !from.contains(item) && !current.contains(item));
            current.extend(Vec::from_iter(added.cloned()));
        }
        (current, _, to) => *current = to.clone(),
    }
}
