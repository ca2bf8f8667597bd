//! The names of states, symbols and classes.

use crate::text::{same_name, unescaped};
use std::{borrow::Cow, collections::HashMap};
use unicode_normalization::UnicodeNormalization;

/// The longest name of a state, symbol, class or column.
pub const MAX_LABEL_BYTES: usize = 1000;

/// Names, numbered in order.
#[derive(Clone, Debug, Default)]
pub struct Labels {
    pub names: Vec<String>,
    numbers: HashMap<String, usize>,
}

/// A label as it was before a spreadsheet or a script saved it: "1.0" and "1,00" are "1", an accent is
/// joined to its letter, and the apostrophe that kept it from being a formula is gone.
fn plain(label: &str) -> Cow<'_, str> {
    let label = unescaped(label);
    let looks_numeric = |text: &str| text.replace(',', ".").parse().is_ok_and(f64::is_finite);
    match label.split_once(['.', ',']).filter(|_| looks_numeric(label)) {
        // Three zeros may be thousands.
        Some((whole, "" | "0" | "00")) if looks_numeric(whole) => whole.into(),
        Some(_) => label.replace(',', ".").into(),
        None if label.is_ascii() => label.into(),
        None => label.nfc().collect(),
    }
}

impl Labels {
    pub fn new(names: &[String]) -> Self {
        let numbered = || names.iter().enumerate().rev();
        // The reader may have taken a last semicolon for the end of the row.
        let bare = |name: &str| plain(name.strip_suffix(';').unwrap_or(name)).into_owned();
        let spellings = numbered().map(|(number, name)| (bare(name.trim()), number));
        let spellings = spellings.filter(|(name, _)| !name.is_empty());
        let numbers = spellings.chain(numbered().map(|(number, name)| (name.clone(), number)));
        Self { names: names.to_vec(), numbers: numbers.collect() }
    }

    /// The names as numbers, if they all are.
    pub(crate) fn values(&self) -> Option<Vec<f64>> {
        let value = |name: &String| name.parse().ok().filter(|value: &f64| value.is_finite());
        self.names.iter().map(value).collect()
    }

    /// Puts names that are all numbers in order; others stay as they were first met. Returns each one's
    /// new number.
    pub(crate) fn sort(&mut self) -> Vec<usize> {
        let old = self.names.clone();
        if let Some(values) = self.values() {
            let mut order: Vec<usize> = (0..old.len()).collect();
            order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
            *self = Self::new(&Vec::from_iter(order.iter().map(|&index| old[index].clone())));
        }
        old.iter().filter_map(|name| self.find(name)).collect()
    }

    pub fn find(&self, label: &str) -> Option<usize> {
        // Comparing a few names is quicker than hashing one.
        let hashed = || self.numbers.get(label).or_else(|| self.numbers.get(&*plain(label)));
        self.names.iter().take(4).position(|name| name == label).or_else(|| hashed().copied())
    }

    /// The number of a label, which is added if it is new and there are fewer than `most`.
    pub fn find_or_add(&mut self, label: &str, most: usize) -> Option<usize> {
        self.find(label).or_else(|| {
            let number = Some(self.names.len()).filter(|&number| number < most)?;
            self.names.push(plain(label).into());
            Some(*self.numbers.entry(plain(label).into()).or_insert(number))
        })
    }

    /// The name that a label has here: its own, or else the only one that differs just in case.
    pub fn spell<'a>(&'a self, label: &'a str) -> &'a str {
        let mut twins = self.names.iter().filter(|name| same_name(name, label));
        let twin = (!self.names.is_empty() && self.find(label).is_none()).then(|| twins.next());
        twin.flatten().filter(|_| twins.next().is_none()).map_or(label, String::as_str)
    }
}
