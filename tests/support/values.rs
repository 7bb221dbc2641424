//! Seeded random values, rich in text that YAML could mistake for something else.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(20_260_105),
        failure_persistence: None,
        ..Config::default()
    }
}

fn any_text() -> impl Strategy<Value = String> {
    prop_oneof![
        "(y|N|on|OFF|null|~|<<|=|0644|0x1F|0b-1|1e3|1_000|\\.5|\\.inf|1\\.10|2001-12-14|1:30|---|\\.\\.\\.|--a)",
        "[-+._0-9eExXob]{1,6}",
        r#"[-:?,\[\]{}#&*!|>'"%@`$ \n\t\ra1\\]{0,10}"#,
        "([a ]{0,4}\n){1,4}a?",
        "[a\u{0}\u{1b}\u{a0}\u{2028}\u{2029}\u{feff}é😀 ]{1,5}",
    ]
}

pub fn any_value() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        1 => any::<i32>().prop_map(Value::from),
        1 => (any::<i32>(), 0..3).prop_map(|(whole, scale)| Value::from((f64::from(whole) + 0.3) / 1e9_f64.powi(scale))),
        8 => any_text().prop_map(Value::from),
    ];
    leaf.prop_recursive(4, 32, 5, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
            prop::collection::vec((any_text(), inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}
