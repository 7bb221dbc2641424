//! What an unquoted scalar means to go-yaml v2, the parser under Argo CD and kubectl.

use serde_json::{Number, Value};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Plain {
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text,
}

pub fn resolve(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Plain::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Plain::Bool(false)
        }
        ".nan" | ".NaN" | ".NAN" => Plain::Float(f64::NAN),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Plain::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Plain::Float(f64::NEG_INFINITY),
        _ => match text.as_bytes()[0] {
            b'.' if underscores_part_digits(text) => float(&text.replace('_', "")),
            b'0'..=b'9' | b'+' | b'-' => {
                let bare = text.replace('_', "");
                integer(&bare).map_or_else(|| float(&bare), Plain::Int)
            }
            _ => Plain::Text,
        },
    }
}

fn underscores_part_digits(text: &str) -> bool {
    let bytes = text.as_bytes();
    let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    text.match_indices('_')
        .all(|(at, _)| is_digit(at - 1) && is_digit(at + 1))
}

fn integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let (radix, digits) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &unsigned[2..]),
        [b'0', b'o' | b'O', ..] => (8, &unsigned[2..]),
        // go-yaml hands what follows `0b` to a parser that takes a sign of its own.
        [b'0', b'b', b'+' | b'-', ..] if unsigned == text => {
            return i64::from_str_radix(&text[2..], 2).ok().map(i128::from);
        }
        [b'0', b'b' | b'B', ..] => (2, &unsigned[2..]),
        [b'0', _, ..] => (8, &unsigned[1..]),
        _ => (10, unsigned),
    };
    if digits.starts_with('+') {
        return None;
    }
    let magnitude = i128::from(u64::from_str_radix(digits, radix).ok()?);
    let value = if text.starts_with('-') {
        -magnitude
    } else {
        magnitude
    };
    (unsigned == text || i64::try_from(value).is_ok()).then_some(value)
}

fn float(text: &str) -> Plain {
    let is_decimal = text
        .bytes()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-'));
    match text.parse::<f64>() {
        Ok(value) if is_decimal && value.is_finite() => Plain::Float(value),
        _ => Plain::Text,
    }
}

/// A whole float becomes an integer, as it does on its way through Go's JSON. `None` for NaN and infinity.
pub fn float_value(value: f64) -> Option<Value> {
    match value.to_string().parse::<i64>() {
        Ok(whole) => Some(whole.into()),
        Err(_) => Number::from_f64(value).map(Value::Number),
    }
}

/// A float that is used as a key, as Go prints it: the shortest 32-bit form.
pub fn float_key(value: f64) -> String {
    #[expect(
        clippy::cast_possible_truncation,
        reason = "Go narrows the key in the same way"
    )]
    let narrow = value as f32;
    let scientific = format!("{narrow:e}");
    match scientific
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((_, -4..6)) => narrow.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => scientific
            .to_lowercase()
            .replace("inf", ".inf")
            .replace("nan", ".nan"),
    }
}
