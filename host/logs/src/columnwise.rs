//! Reading a frame a column at a time, which is many times quicker than row by row. It needs cells that are all numbers.

use crate::rows::{Observed, Rows};
use uhmm_trainer::Labels;

/// The symbol that each small whole number spells, if the model has it.
fn symbols_by_number(known: &Labels, gaps: &[String]) -> Vec<Option<f32>> {
    let symbol = |number: u8| {
        let text = Some(number.to_string()).filter(|text| !gaps.contains(text))?;
        known.find(&text).map(|symbol| symbol as f32)
    };
    let greatest = known.names.iter().filter_map(|name| name.parse::<u8>().ok()).max();
    (0..=greatest.unwrap_or(0)).map(symbol).collect()
}

impl Rows {
    /// Appends the values of all the rows that are left, and returns how many rows those are. That is 0 if any must be
    /// read as text, as those of a file must.
    pub(crate) fn take_rest(&mut self, values: &mut Vec<f32>) -> usize {
        let (first, width) = (values.len(), self.columns.len());
        if self.copy_rest(values).is_none() {
            values.truncate(first);
            return 0;
        }
        let (taken, rows) = (&values[first..], (values.len() - first) / width);
        if taken.iter().fold(false, |any, value| any | value.is_nan()) {
            taken.chunks(width).for_each(|row| self.table.account.count_gaps(row));
        }
        self.table.account.rows += rows;
        self.table.frame.iter_mut().for_each(|cursor| cursor.next += rows);
        rows
    }

    fn copy_rest(&self, values: &mut Vec<f32>) -> Option<()> {
        let cursor = self.table.frame.as_ref().filter(|own| own.next < own.frame.rows)?;
        let (first, width) = (values.len(), self.columns.len());
        if self.others.iter().any(Option::is_some) {
            return None;
        }
        values.resize(first + (cursor.frame.rows - cursor.next) * width, 0.0);
        let values = &mut values[first..];
        for (place, &at) in self.columns.iter().enumerate() {
            let places = values[place..].iter_mut().step_by(width);
            cursor.frame.columns[at].values.copy_numbers(cursor.next, places)?;
        }
        for value in values.iter_mut() {
            *value = self.table.reading(*value).unwrap_or(f32::NAN);
        }
        for (place, observed) in self.observed.iter().enumerate() {
            let symbols = match observed {
                Observed::Numbers => continue,
                Observed::Symbols(known) => symbols_by_number(known, &cursor.gaps),
                Observed::Outputs(_) | Observed::NewSymbols(_) => return None,
            };
            for value in values[place..].iter_mut().step_by(width).filter(|own| !own.is_nan()) {
                let number = Some(*value as u8).filter(|&number| f32::from(number) == *value)?;
                *value = (*symbols.get(usize::from(number))?)?;
            }
        }
        Some(())
    }
}
