//! Numbers: with either decimal mark, in hex, or before a unit.

use crate::damage::Fault::{self, Damaged, Refused};
use std::str::FromStr;

/// The decimal mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
}

impl Mark {
    /// A number in Rust's spelling, if it is one under this mark. The other may group thousands.
    fn respell(self, number: &str) -> Option<String> {
        if let Some(digits) = number.strip_prefix("0x").or(number.strip_prefix("0X")) {
            return u64::from_str_radix(digits, 16).ok().map(|whole| whole.to_string());
        }
        let number = number.replace('\u{2212}', "-");
        let (decimal, other) = if self == Self::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = number.split_at(number.find(decimal).unwrap_or(number.len()));
        let separators = [other, '\u{A0}', '\u{202F}'];
        let mut groups = whole.trim_start_matches(['-', '+']).split(separators);
        let is_top = groups.next().is_some_and(|top| top.len() <= 3 && top >= "1");
        let is_group = |group: &str| is_top && group.len() == 3 && group.parse::<u16>().is_ok();
        let plain = whole.replace(separators, "") + &fraction.replacen(decimal, ".", 1);
        (groups.all(is_group) && plain.parse::<f64>().is_ok()).then_some(plain)
    }
}

/// A number's text, and the unit after it, which may be empty.
pub fn split_unit(cell: &str) -> Option<(&str, &str)> {
    let is_part = |c| matches!(c, '0'..='9' | '+'..='.') || "eE\u{2212}\u{A0}\u{202F}".contains(c);
    let digits = cell.split(|c| !is_part(c)).next()?.trim_end_matches(['e', 'E']);
    let number = if matches!(cell.get(..2), Some("0x" | "0X")) { cell } else { digits.trim_end() };
    let unit = cell[number.len()..].trim_start();
    let is_unit = unit.starts_with(|c: char| c.is_alphabetic() || "%°℃℉‰*\u{FFFD}".contains(c))
        && !["ovf", "inf", "nan", "NaN"].contains(&unit)
        && !(number.ends_with(',') || unit.contains([' ', '\t', ',', ';', ':', '=']));
    let reads = |mark: Mark| number.parse::<f64>().is_ok() || mark.respell(number).is_some();
    let is_number = (unit.is_empty() || is_unit) && (reads(Mark::Point) || reads(Mark::Comma));
    is_number.then_some((number, unit))
}

/// Reads a file's numbers, and holds them to one decimal mark.
#[derive(Clone, Default)]
pub struct Numbers {
    /// The mark that the user gave, or that a number has shown beyond doubt.
    mark: Option<Mark>,
    given: bool,
    delimiter: u8,
    /// Whether a column has numbers like 987 beside numbers like 1.002, which may then be thousands.
    suspect: bool,
    /// The mark that numbers were read by before any showed it.
    presumed: Option<Mark>,
}

impl Numbers {
    pub fn new(given: Option<Mark>, delimiter: u8) -> Self {
        Self { mark: given, given: given.is_some(), delimiter, ..Self::default() }
    }

    /// The only mark under which this is a number, if there is just one.
    fn shown_by(number: &str) -> Option<Mark> {
        let reads = |mark: Mark| mark.respell(number).map(|_| mark);
        reads(Mark::Point).xor(reads(Mark::Comma))
    }

    /// Takes hints from the first cells of a column.
    pub fn foresee<'a>(&mut self, cells: impl Iterator<Item = &'a str>) {
        let (mut hundreds, mut marked) = (false, false);
        for (number, _) in cells.filter_map(split_unit) {
            self.mark = self.mark.or_else(|| Self::shown_by(number));
            marked |= number.contains(['.', ',']);
            hundreds |= number.parse::<i32>().is_ok_and(|whole| (100..1000).contains(&whole));
        }
        self.suspect |= hundreds && marked && self.delimiter != b',';
    }

    /// The mark to read a number by.
    fn mark_for(&mut self, number: &str) -> Result<Mark, Fault> {
        const ADVICE: &str = "give --decimal point or --decimal comma";
        const OTHER_MARK: &str = "has a different decimal mark from the file's other numbers";
        let own = if number.contains(',') { Mark::Comma } else { Mark::Point };
        let is_usual = !self.suspect && (own == Mark::Point || self.delimiter == b';');
        match (Self::shown_by(number), self.mark) {
            _ if !number.contains(['.', ',']) => Ok(own),
            (Some(shown), Some(known)) if shown != known => Err(Damaged(OTHER_MARK.into())),
            (Some(new), _) if self.presumed.unwrap_or(new) == new => Ok(*self.mark.insert(new)),
            (Some(_), _) => Err(Refused(format!(
                "has a different decimal mark from the one assumed for the rows above: {ADVICE}"
            ))),
            (None, Some(known)) if self.given || own == known => Ok(known),
            (None, None) if is_usual && *self.presumed.get_or_insert(own) == own => Ok(own),
            _ => Err(Refused(format!(
                "is ambiguous, since its mark could separate thousands or decimals: {ADVICE}"
            ))),
        }
    }

    /// Reads a cell of a column that has this `unit`.
    pub fn parse<T>(&mut self, cell: &str, unit: &str) -> Result<T, Fault>
    where
        T: FromStr + Copy + Into<f64>,
    {
        let finite = |text: &str| text.parse().ok().filter(|&value: &T| value.into().is_finite());
        let bare = if unit.is_empty() { Some(cell) } else { cell.strip_suffix(unit) };
        let plain = match (bare.map(str::trim_ascii_end), self.mark) {
            (Some(bare), Some(Mark::Point)) => finite(bare),
            (Some(bare), Some(_)) if !bare.contains('.') => finite(&bare.replace(',', ".")),
            (bare, _) => bare.filter(|bare| !bare.contains('.')).and_then(finite),
        };
        plain.map(Ok).unwrap_or_else(|| match split_unit(cell) {
            Some((number, own)) if own == unit => {
                let value = self.mark_for(number)?.respell(number).and_then(|plain| finite(&plain));
                value.ok_or_else(|| Damaged("is too large for a 32-bit float".into()))
            }
            Some(_) => Err(Damaged("is not a number in its column's unit. Hex needs 0x".into())),
            None => Err(Damaged("is not a number".into())),
        })
    }
}

/// A number as a user types it in an option.
pub fn parse_number(text: &str) -> Option<f32> {
    Numbers::new(Some(Mark::Point), b',').parse(text.trim(), "").ok()
}
