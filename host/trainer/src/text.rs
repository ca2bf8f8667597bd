//! Users' text: how names compare, and how they appear in messages.

use unicode_normalization::UnicodeNormalization;

/// Text with its control characters spelt out, for a terminal or a drawing.
pub fn printable(text: &str) -> String {
    let hidden = |c: char| c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}');
    text.chars()
        .map(|c| if hidden(c) { c.escape_default().to_string() } else { c.into() })
        .collect()
}

/// "1 gap", "2 gaps".
pub fn count(number: usize, thing: &str) -> String {
    format!("{number} {thing}{}", if number == 1 { "" } else { "s" })
}

/// A share as a percentage, to two significant digits.
pub fn percent(share: f64) -> String {
    format!("{}%", format!("{:.1e}", 100.0 * share).parse::<f64>().unwrap_or(f64::NAN))
}

/// Printable text of at most so many characters.
pub fn short(text: &str, most: usize) -> String {
    let text = printable(text);
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text,
    }
}

/// The beginning of a user's text, in quotes, for a message.
pub fn excerpt(text: &str) -> String {
    format!("\"{}\"", short(text, 60))
}

/// A few of some names, for a message. One with a comma is in quotes, as `--observe` takes it.
pub fn some_of(names: &[String]) -> String {
    const SHOWN: usize = 30;
    let quoted = |name: String| match name.contains(',') || name.starts_with('"') {
        true => format!("\"{}\"", name.replace('"', "\"\"")),
        false => name,
    };
    let shown: Vec<String> = names.iter().take(SHOWN).map(|name| quoted(short(name, 60))).collect();
    shown.join(", ") + if names.len() > SHOWN { ", ..." } else { "" }
}

/// Whether a spreadsheet would run this text as a formula.
pub fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
        && !text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// A cell without the apostrophe that kept a spreadsheet from running it as a formula.
pub fn unescaped(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|rest| is_formula(rest.trim_start_matches('\''))).unwrap_or(cell)
}

/// What is left of a name when letter case does not count.
pub fn folded(name: &str) -> String {
    name.trim().nfc().flat_map(char::to_lowercase).collect()
}

/// A last semicolon does not count either, as the reader may have taken it for the end of the row.
pub fn same_name(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|name| name.trim().trim_end_matches(';').trim_end());
    if a.is_ascii() && b.is_ascii() { a.eq_ignore_ascii_case(b) } else { folded(a) == folded(b) }
}
