//! Reads the arguments of `wait` in our own grammar, in kubectl's, and in that of `argocd app wait`.

use crate::render::config::{Declared, RawExpectation, parse_expectations};
use crate::spec::Kind;
use crate::spec::kinds::find_common;
use crate::util::diagnostic::Result;
use crate::yaml::Origin;

pub struct Item {
    pub declared: Declared,
    /// See `CommandOnly::pool`.
    pub pool: Option<usize>,
}

impl From<Declared> for Item {
    fn from(declared: Declared) -> Self {
        Self {
            declared,
            pool: None,
        }
    }
}

/// Neither `KIND/NAME` nor YAML. A name may hold a colon, as `system:node` does.
pub fn is_bare(word: &str) -> bool {
    !word.contains(['/', '[', '{']) && !word.contains(char::is_whitespace)
}

fn is_kinds(word: &str) -> bool {
    is_bare(word) && !word.contains(':') && word != "children"
}

pub fn is_known_kind(word: &str) -> bool {
    Kind::parse(word, None).is_ok()
}

/// Whether the words have the shape of kubectl's `KIND[,KIND] NAME...`.
pub fn may_be_names(words: &[String]) -> bool {
    matches!(words, [kinds, names @ ..]
        if is_kinds(kinds) && !names.is_empty() && names.iter().all(|name| is_bare(name) && !name.contains(',')))
}

fn is_app_kind(word: &str) -> bool {
    let mut kinds = word.split(',').map(|kind| Kind::parse(kind, None));
    kinds.all(|kind| kind.is_ok_and(|kind| kind.group_kind().is_argocd_app()))
}

fn item(word: &str, kind: &str, namespace: Option<&str>, name: Option<&str>) -> Item {
    Item::from(Declared {
        raw: RawExpectation {
            kind: Some(kind.into()),
            namespace: namespace.map(Into::into),
            name: name.map(Into::into),
            ..RawExpectation::default()
        },
        origin: Origin::new("argument", word),
    })
}

/// `NAME` or `NAMESPACE/NAME`, as argocd takes them.
fn app(word: &str) -> Option<Item> {
    match word.split_once('/') {
        None if is_bare(word) => Some(item(word, "Application", None, Some(word))),
        Some((namespace, name))
            if is_bare(namespace)
                && is_bare(name)
                && !namespace.contains('.')
                && find_common(namespace).is_none() =>
        {
            Some(item(word, "Application", Some(namespace), Some(name)))
        }
        Some(_) | None => None,
    }
}

/// With `is_about_apps`, a flag has said that the words are Applications.
pub fn read(words: &[String], is_about_apps: bool) -> Result<Vec<Item>> {
    let names_apps = is_about_apps && !words.first().is_some_and(|first| is_app_kind(first));
    // `deploy job` was two kinds before a name could stand by itself.
    if !names_apps && may_be_names(words) && !words.iter().all(|word| is_known_kind(word)) {
        let named = words[1..].iter().flat_map(|name| {
            let kinds = words[0].split(',');
            kinds.map(move |kind| item(&format!("{kind}/{name}"), kind, None, Some(name)))
        });
        return Ok(named.collect());
    }
    let mut items = Vec::new();
    for (index, word) in words.iter().enumerate() {
        if let Some(app) = app(word).filter(|_| names_apps) {
            items.push(app);
        } else if is_kinds(word) {
            let kinds: Vec<_> = word.split(',').collect();
            let distinct = (0..kinds.len()).filter(|at| !kinds[..*at].contains(&kinds[*at]));
            items.extend(distinct.map(|at| Item {
                pool: (kinds.len() > 1).then_some(index),
                ..item(word, kinds[at], None, None)
            }));
        } else {
            let all = parse_expectations(&Origin::new("argument", word))?.into_iter();
            items.extend(all.filter(|one| !one.raw.is_none).map(Item::from));
        }
    }
    Ok(items)
}
