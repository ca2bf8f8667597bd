//! What kind of thing a cell holds, and so a column.

use crate::number::split_unit;
use crate::stamp::Stamp;
use std::collections::BTreeMap;

const GAPS: [&str; 7] = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan"];

/// Whether a cell is a gap where it could be a label. "Na" and "null" are labels.
pub fn is_gap(cell: &str) -> bool {
    GAPS.contains(&cell)
}

/// Whether a cell is a gap where only a number could stand, as `printf`, Arduino, Python and Home
/// Assistant write one.
pub fn is_gap_in_numbers(cell: &str) -> bool {
    let more = ["null", "-nan", "inf", "+inf", "-inf", "infinity", "-infinity", "ovf", "-ovf"];
    GAPS.iter().chain(&more).any(|gap| cell.eq_ignore_ascii_case(gap))
        || ["None", "unavailable", "unknown"].contains(&cell)
}

/// Whether a cell is a number, a time, or a word for a gap.
pub fn is_value(cell: &str) -> bool {
    !cell.is_empty() && (is_gap_in_numbers(cell) || Form::of(cell) != Form::Text)
}

/// The name and the value in `name:value` or `name=value`. A colon in brackets or in a time, as in
/// `Temp (S/N: 7)` or `GMT-06:00`, makes no pair.
pub fn pair(cell: &str) -> Option<(&str, &str)> {
    let (name, value) = cell.split_once([':', '='])?;
    let hours = name.trim_end_matches(char::is_numeric);
    let is_time = hours != name && (hours.ends_with(['+', '-']) || Stamp::of(cell).is_some());
    let is_bracketed = name.rfind(['(', '[']) > name.rfind([')', ']']);
    let is_pair = name.starts_with(char::is_alphabetic) && !is_time && !is_bracketed;
    is_pair.then(|| (name.trim(), value.trim_start()))
}

/// The commonest item, if there are any, and how often it comes.
pub fn commonest<T: Ord>(items: impl Iterator<Item = T>) -> Option<(T, usize)> {
    let mut counts = BTreeMap::new();
    items.for_each(|item| *counts.entry(item).or_insert(0) += 1);
    counts.into_iter().max_by_key(|(_, count)| *count)
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Text,
    /// A label that is known to have no space. The forms after this are values.
    Word,
    Time,
    /// A number and its unit, which may be empty, or not yet known.
    Number(Option<String>),
}

impl Form {
    pub fn of(cell: &str) -> Self {
        let number = split_unit(cell).map(|(_, unit)| Self::Number(Some(unit.into())));
        number.or_else(|| Stamp::of(cell).map(|_| Self::Time)).unwrap_or(Self::Text)
    }

    /// The form that most of a column's cells have, or else text. Gaps alone stand for numbers.
    pub fn of_column<'a>(cells: impl Iterator<Item = &'a str> + Clone) -> Self {
        let cells = cells.filter(|cell| !is_gap_in_numbers(cell));
        let (form, count) =
            commonest(cells.clone().map(Self::of)).unwrap_or((Self::Number(None), 1));
        if 2 * count > cells.count() { form } else { Self::Text }
    }

    /// Whether a cell could stand in a column of this form. Most pass at a glance at their ends.
    pub fn holds(&self, cell: &str) -> bool {
        match (self, cell.as_bytes()) {
            (Self::Text | Self::Word, bytes) => *self == Self::Text || !bytes.contains(&b' '),
            (Self::Time, [b'0'..=b'9', ..])
            | (_, [b'-'..=b'9', .., b'0'..=b'9'] | [b'0'..=b'9']) => true,
            (Self::Time, _) => Stamp::of(cell).is_some() || is_gap_in_numbers(cell),
            (Self::Number(_), _) => split_unit(cell).is_some() || is_gap_in_numbers(cell),
        }
    }
}
