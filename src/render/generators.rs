//! From an ApplicationSet's generator to its parameter sets, as far as they are certain.
//!
//! <https://github.com/argoproj/argo-cd/tree/v3.4.3/applicationset/generators>

mod git;
mod parameters;
mod template;

use serde_json::Value;

pub use git::{Checkout, left_out};
pub use parameters::{Parameters, Style};

use crate::util::json::{items, text};

/// The first word of every parameter that the cluster generator gives.
const CLUSTER_PARAMETERS: [&str; 6] = [
    "name",
    "nameNormalized",
    "server",
    "project",
    "metadata",
    "values",
];

/// The generator gives at least one app for each of `sets`, and maybe others.
#[derive(Debug, Default)]
pub struct Expansion {
    pub sets: Vec<Parameters>,
    /// Or it gives none at all: a factor that cannot be seen from here may be empty.
    pub or_none: bool,
}

impl Expansion {
    fn of(sets: Vec<Parameters>) -> Self {
        Self {
            sets,
            or_none: false,
        }
    }
}

/// Matrices multiply, so their size does not follow that of the input.
const MOST_SETS: usize = 20_000;

/// `generator` is an item of `generators`.
pub fn expand(generator: &Value, style: Style, checkout: &dyn Checkout) -> Expansion {
    let mut expansion = match kind_of(generator) {
        Some(("list", list)) => Expansion::of(elements(list, style)),
        Some(("git", git)) => Expansion::of(git::expand(git, style, checkout)),
        Some(("matrix", body)) => matrix(body, style, checkout),
        Some(("merge", body)) => merge(body, style, checkout),
        _ => Expansion::default(),
    };
    let selector = &generator["selector"];
    expansion
        .sets
        .retain(|set| set.is_surely_selected(selector));
    expansion
}

/// The name of the generator's kind, and its settings.
pub fn kind_of(generator: &Value) -> Option<(&str, &Value)> {
    let mut fields = generator.as_object()?.iter();
    let (kind, body) = fields.find(|(key, body)| *key != "selector" && body.is_object())?;
    Some((kind, body))
}

fn elements(list: &Value, style: Style) -> Vec<Parameters> {
    let written = crate::yaml::parse_value("elementsYaml", text(list, &["elementsYaml"]));
    let written = written.unwrap_or_default();
    let all = items(list, &["elements"])
        .iter()
        .chain(items(&written, &[]));
    all.filter_map(Value::as_object)
        .map(|element| Parameters::new(style, element))
        .collect()
}

fn is_expandable(generator: &Value) -> bool {
    matches!(
        kind_of(generator),
        Some(("list" | "git" | "matrix" | "merge", _))
    )
}

fn matrix(matrix: &Value, style: Style, checkout: &dyn Checkout) -> Expansion {
    let [first, second] = items(matrix, &["generators"]) else {
        return Expansion::default();
    };
    let is_dependent = without_values(second).to_string().contains("{{");
    // What a selector keeps of an unseen factor is the same for every set of the other.
    match (is_expandable(first), is_expandable(second)) {
        (true, true) => product(first, second, is_dependent, style, checkout),
        (true, false) if !is_dependent => Expansion {
            or_none: true,
            ..expand(first, style, checkout)
        },
        (false, true) if !is_dependent => {
            let mut sets = expand(&without_values(second), style, checkout).sets;
            // In the plain style, a clash between the factors is an error rather than an override.
            if style == Style::Go {
                forget_overridden(&mut sets, first, &[], style);
            }
            Expansion {
                sets,
                or_none: true,
            }
        }
        _ => Expansion::default(),
    }
}

fn product(
    first: &Value,
    second: &Value,
    is_dependent: bool,
    style: Style,
    checkout: &dyn Checkout,
) -> Expansion {
    let outer = expand(first, style, checkout);
    let second = without_values(second);
    let shared = (!is_dependent).then(|| expand(&second, style, checkout));
    let mut product = Expansion {
        sets: Vec::new(),
        or_none: outer.or_none || shared.as_ref().is_some_and(|inner| inner.or_none),
    };
    // The first factor wins a clash, also with parameters of its own that are not known here.
    let may_hide_some = outer.or_none || matches!(kind_of(first), Some(("merge", _)));
    let combine = |left: &Parameters, right: &Parameters| {
        let mut right = right.clone();
        right.forget(|_, _| style == Style::Go && may_hide_some);
        left.over(&right)
    };
    for left in &outer.sets {
        let own = || {
            let inner = expand(&left.fill_all(&second)?, style, checkout);
            // It may be empty for this set and not for the next.
            (!inner.or_none).then_some(inner)
        };
        let own = if is_dependent { own() } else { None };
        let rights = shared.iter().chain(&own).flat_map(|inner| &inner.sets);
        product
            .sets
            .extend(rights.map(|right| combine(left, right)));
        if product.sets.len() >= MOST_SETS {
            break;
        }
    }
    product
}

/// Templated `values` decide no app's existence, and in a second factor they are filled twice. They become unknown.
fn without_values(generator: &Value) -> Value {
    let mut generator = generator.clone();
    let bodies = generator.as_object_mut().into_iter().flatten();
    let values = bodies.filter_map(|(_, body)| body.get_mut("values")?.as_object_mut());
    for (_, value) in values.flatten() {
        if value.as_str().is_some_and(|text| text.contains("{{")) {
            *value = Value::Null;
        }
    }
    generator
}

/// The first generator decides which apps there are. The others only override parameters.
fn merge(merge: &Value, style: Style, checkout: &dyn Checkout) -> Expansion {
    let [base, overrides @ ..] = items(merge, &["generators"]) else {
        return Expansion::default();
    };
    let keys = items(merge, &["mergeKeys"]).iter();
    let keys: Vec<_> = keys.filter_map(Value::as_str).collect();
    let mut expansion = expand(base, style, checkout);
    for generator in overrides {
        forget_overridden(&mut expansion.sets, generator, &keys, style);
    }
    expansion
}

/// Makes unknown every parameter that `generator` could give, except those in `kept`.
fn forget_overridden(sets: &mut [Parameters], generator: &Value, kept: &[&str], style: Style) {
    let given: Option<std::collections::HashSet<String>> = match kind_of(generator) {
        Some(("clusters", _)) => Some(CLUSTER_PARAMETERS.map(Into::into).into()),
        Some(("list", list)) => {
            let elements = elements(list, style);
            let words = elements.iter().flat_map(Parameters::first_words);
            Some(words.map(Into::into).collect())
        }
        _ => None,
    };
    for set in sets {
        set.forget(|key, word| {
            !kept.contains(&key) && given.as_ref().is_none_or(|given| given.contains(word))
        });
    }
}
