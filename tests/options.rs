//! Forms and flags made from an options struct.

use cellsift::options::{OptionControl, check, differences, fields, set};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Update {
    /// # Least squares
    /// No penalty.
    #[default]
    LeastSquares,
    /// # Ridge
    /// A penalty.
    Ridge,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
struct Options {
    /// # Profile update
    /// How profiles
    /// are fitted.
    update: Option<Update>,
    /// # Rounds
    /// How many.
    #[schemars(range(max = 9))]
    rounds: u32,
    /// # Penalty
    /// How strong.
    #[schemars(range(min = 0.5))]
    penalty: Option<f64>,
}

#[test]
fn doc_comments_become_labels_help_and_choices() {
    let field = fields::<Options>().remove(0);
    assert_eq!(
        (&field.label[..], &field.help[..], field.optional),
        ("Profile update", "How profiles are fitted.", true)
    );
    let OptionControl::Choice { choices } = field.control else { panic!("not a choice") };
    assert_eq!(Vec::from_iter(choices.iter().map(|choice| &choice.label)), ["Least squares", "Ridge"]);
}

#[test]
fn differences_set_on_the_base_give_the_options_back() {
    let base = Options { update: Some(Update::Ridge), ..Options::default() };
    let wanted = Options { update: None, rounds: 3, penalty: Some(1.0) };
    let mut options = base.clone();
    differences(&wanted, &base).iter().for_each(|(name, text)| set(&mut options, name, text).unwrap());
    assert_eq!(options, wanted);
}

#[test]
fn a_bad_value_is_refused_with_the_good_ones() {
    let message = |name, text| set(&mut Options::default(), name, text).unwrap_err().to_string();
    assert_eq!(message("rounds", "2.5"), "option rounds must be a whole number from 0 up to 9, not 2.5");
    assert_eq!(
        message("update", "lasso"),
        r#"option update must be one of least_squares, ridge, not "lasso""#
    );
    assert_eq!(message("penalty", "NaN"), r#"option penalty must be a number from 0.5, not "NaN""#);
    assert!(message("speed", "1").ends_with("the options are update, rounds and penalty"));
    assert!(check(&Options { rounds: 10, ..Options::default() }).is_err());
}
