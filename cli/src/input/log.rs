//! A log's rows as observations, one at a time or all together.

use super::cell::is_gap;
use super::number::looks_numeric;
use super::table::fault;
use super::{Labels, Table};
use crate::model_file::{Emission, MAX_CLASSES};
use crate::output::{count, excerpt, some_of, tell};
use anyhow::{Error, Result, bail, ensure};
use std::collections::HashSet;
use std::ops::Range;

/// The most rows, and the most cells, that are held in memory.
const MAX_ROWS: usize = 100_000_000;
const MAX_VALUES: usize = 1 << 30;
const MAX_LABELS: usize = MAX_CLASSES;

/// What the observed columns hold.
pub enum Observed {
    Numbers,
    /// A model's symbols.
    Symbols(Labels),
    /// The symbols met so far.
    NewSymbols(Labels),
}

impl Observed {
    pub fn of(emission: &Emission) -> Self {
        match emission {
            Emission::Categorical { symbols, .. } => Self::Symbols(Labels::new(symbols)),
            _ => Self::Numbers,
        }
    }
}

/// The names of the columns to read.
#[derive(Clone, Copy, Default)]
pub struct Columns<'a> {
    pub observed: &'a [String],
    /// A state for each row.
    pub label: Option<&'a str>,
    pub sequence: Option<&'a str>,
    /// A class for each sequence. Where it changes, so does the sequence.
    pub class: Option<&'a str>,
}

impl Columns<'_> {
    pub fn names(&self) -> Vec<&str> {
        self.observed
            .iter()
            .map(String::as_str)
            .chain(self.label)
            .chain(self.sequence)
            .chain(self.class)
            .collect()
    }
}

/// Reads one row at a time, in constant memory.
pub struct Rows {
    pub table: Table,
    /// Whether each row is to be answered before the next is read.
    awaited: bool,
    observed: Observed,
    columns: Vec<usize>,
    label_column: Option<usize>,
    key_columns: [Option<usize>; 2],
    /// The current row's numbers, or its symbol's number. The first is NaN in a gap.
    pub values: Vec<f32>,
    pub label: Option<usize>,
    pub labels: Labels,
    /// The current row's sequence and class.
    pub key: [String; 2],
    pub starts_sequence: bool,
    pub count: usize,
    pub gaps: usize,
}

impl Rows {
    pub fn new(mut table: Table, names: Columns, observed: Observed) -> Result<Self> {
        let columns =
            names.observed.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        let find = |name: Option<&str>| name.map(|name| table.column(name)).transpose();
        let (label_column, key_columns) =
            (find(names.label)?, [find(names.sequence)?, find(names.class)?]);
        let mut seen = HashSet::new();
        if let Some(&twice) = columns.iter().find(|&column| !seen.insert(column)) {
            bail!("{}: column {:?} would be observed twice", table.name, table.columns[twice]);
        }
        if let Observed::Symbols(symbols) = &observed
            && symbols.find(&table.columns[columns[0]]).is_some()
        {
            table.repeats = None;
        }
        let (values, labels, key) =
            (vec![0.0; columns.len()], Labels::default(), Default::default());
        Ok(Self {
            awaited: table.is_live(),
            table,
            observed,
            columns,
            label_column,
            key_columns,
            values,
            label: None,
            labels,
            key,
            starts_sequence: true,
            count: 0,
            gaps: 0,
        })
    }

    /// The current row's observation, unless it is a gap.
    pub fn observation(&self) -> Option<&[f32]> {
        present(&self.values)
    }

    /// An error in the current row's observation.
    pub fn fault(&self, cause: impl std::fmt::Display) -> Error {
        fault(&self.table.name, self.table.line(), &self.column_names(), cause)
    }

    /// The observed columns, as the file spells them.
    fn column_names(&self) -> Vec<String> {
        self.columns.iter().map(|&column| self.table.columns[column].clone()).collect()
    }

    /// The current row's number or symbol in a column, or `None` if it is missing.
    fn value(&mut self, column: usize) -> Result<Option<f32>> {
        const ADVICE: &str =
            ". If these are measurements, train with --emission gaussian or --emission codebook";
        let cause = match &mut self.observed {
            Observed::Numbers => return self.table.number(column),
            Observed::Symbols(symbols) => {
                let text = self.table.text(column)?;
                // A model's own symbol may be spelt like a gap.
                let symbol = symbols.find(text);
                if symbol.is_some() || is_gap(text) {
                    return Ok(symbol.map(|symbol| symbol as f32));
                }
                let advice = if looks_numeric(text) { ADVICE } else { "" };
                let known = some_of(&symbols.names);
                format!("{} is not one of the model's symbols: {known}{advice}", excerpt(text))
            }
            Observed::NewSymbols(symbols) => {
                let text = self.table.text(column)?;
                if is_gap(text) {
                    return Ok(None);
                } else if let Some(symbol) = symbols.find_or_add(text, uhmm::MAX_SYMBOLS) {
                    return Ok(Some(symbol as f32));
                }
                format!("there are over 255 different symbols{ADVICE}")
            }
        };
        Err(self.table.fault(column, cause))
    }

    /// Moves to the next row. Returns whether there was one.
    pub fn advance(&mut self) -> Result<bool> {
        if self.count == 0 && !self.awaited && matches!(self.observed, Observed::Numbers) {
            self.table.foresee(&self.columns)?;
        }
        if !self.table.advance()? {
            ensure!(self.count > 0, "{}: there are no rows under the header", self.table.name);
            return Ok(false);
        }
        let mut gap = false;
        for index in 0..self.columns.len() {
            let value = self.value(self.columns[index])?;
            gap |= value.is_none();
            self.values[index] = value.unwrap_or(f32::NAN);
        }
        if gap {
            self.values.fill(f32::NAN);
        }
        if let Some(column) = self.label_column {
            let text = self.table.text(column)?;
            let too_many = || {
                self.table
                    .fault(column, format_args!("there are over {MAX_LABELS} different labels"))
            };
            self.label = if is_gap(text) {
                None
            } else {
                Some(self.labels.find_or_add(text, MAX_LABELS).ok_or_else(too_many)?)
            };
        }
        self.starts_sequence = self.count == 0;
        for (key, column) in self
            .key
            .iter_mut()
            .zip(self.key_columns)
            .filter_map(|(key, column)| Some((key, column?)))
        {
            match self.table.text(column)? {
                text if is_gap(text) => {
                    return Err(self.table.fault(column, "the cell is empty or NA"));
                }
                text if text != key => (*key, self.starts_sequence) = (text.to_owned(), true),
                _ => {}
            }
        }
        (self.count, self.gaps) = (self.count + 1, self.gaps + usize::from(gap));
        Ok(true)
    }

    /// Says how many gaps and repeats of the header there were, if any.
    pub fn report(&self) {
        if let Some(repeats @ 1..) = self.table.repeats {
            let repeats = count(repeats, "repeat");
            tell(format_args!("{}: skipped {repeats} of the header", self.table.name));
        }
        if self.gaps > 0 {
            tell(format_args!(
                "{}: {} in {}, where a cell is empty or NA",
                self.table.name,
                count(self.gaps, "gap"),
                count(self.count, "row")
            ));
        }
    }

    /// Reads every row into memory.
    pub fn collect(self) -> Result<Log> {
        let most = MAX_ROWS.min(MAX_VALUES / self.columns.len());
        self.collect_at_most(most)
    }

    fn collect_at_most(mut self, most: usize) -> Result<Log> {
        let mut log =
            Log { file: self.table.name.clone(), columns: self.column_names(), ..Log::default() };
        let too_long = format!(
            "{}: at most {most} rows of {} are held in memory. Split the file. Only decode --method stream or filter has no limit",
            log.file,
            count(log.columns.len(), "observed column")
        );
        ensure!(!self.table.is_longer_than(most)?, too_long);
        let mut seen = HashSet::new();
        self.awaited = false;
        while self.advance()? {
            let row = self.count - 1;
            ensure!(row < most, too_long);
            if self.starts_sequence {
                let [name, class] = &self.key;
                if let Some(column) = self.key_columns[0].filter(|_| !seen.insert(self.key.clone()))
                {
                    return Err(self.table.fault(column, format_args!("sequence {name:?} ended further up. Sort the rows so that each sequence is together")));
                }
                let too_many = |column| {
                    self.table.fault(column, format_args!("there are over {MAX_CLASSES} classes"))
                };
                let class = self.key_columns[1]
                    .map(|column| {
                        log.classes.find_or_add(class, MAX_CLASSES).ok_or_else(|| too_many(column))
                    })
                    .transpose()?;
                let name = if name.is_empty() {
                    (log.sequences.len() + 1).to_string()
                } else {
                    name.clone()
                };
                log.sequences.push(Sequence { name, class, rows: row..row });
            }
            if let Some(sequence) = log.sequences.last_mut() {
                sequence.rows.end += 1;
            }
            log.values.extend(&self.values);
            log.lines.push(u32::try_from(self.table.line()).unwrap_or(u32::MAX));
            log.row_labels.extend(self.label_column.map(|_| self.label.map(|label| label as u16)));
        }
        self.report();
        (log.labels, log.gaps) = (self.labels, self.gaps);
        if let Observed::Symbols(symbols) | Observed::NewSymbols(symbols) = self.observed {
            log.symbols = symbols;
        }
        Ok(log)
    }
}

fn present(values: &[f32]) -> Option<&[f32]> {
    (!values[0].is_nan()).then_some(values)
}

#[derive(Clone)]
pub struct Sequence {
    pub name: String,
    pub class: Option<usize>,
    pub rows: Range<usize>,
}

/// A whole log.
#[derive(Default)]
pub struct Log {
    pub file: String,
    /// The observed columns, as the file spells them.
    pub columns: Vec<String>,
    /// A row for each row, as in [`Rows::values`].
    pub values: Vec<f32>,
    lines: Vec<u32>,
    pub row_labels: Vec<Option<u16>>,
    pub sequences: Vec<Sequence>,
    pub symbols: Labels,
    pub labels: Labels,
    pub classes: Labels,
    pub gaps: usize,
}

impl Log {
    pub fn count(&self) -> usize {
        self.lines.len()
    }

    /// The observations of some rows, where `None` is a gap.
    pub fn observations(
        &self,
        rows: &Range<usize>,
    ) -> impl uhmm::raw::Inputs<Option<&[f32]>> + use<'_> {
        let width = self.columns.len();
        self.values[rows.start * width..rows.end * width].chunks(width).map(present)
    }

    /// An error in a row's observation.
    pub fn fault(&self, row: usize, cause: impl std::fmt::Display) -> Error {
        fault(&self.file, self.lines[row].into(), &self.columns, cause)
    }

    /// An error in one cell.
    pub fn fault_in(&self, row: usize, column: &str, cause: impl std::fmt::Display) -> Error {
        fault(&self.file, self.lines[row].into(), &[column.into()], cause)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_is_refused_at_the_first_row_past_the_limit() {
        let collect = |most| {
            let table = Table::new("pipe".into(), &b"x\n1\n2\n3\n"[..], &["x"], None)?;
            let columns = Columns { observed: &["x".into()], ..Columns::default() };
            Rows::new(table, columns, Observed::Numbers)?
                .collect_at_most(most)
                .map(|log| log.values)
        };
        assert_eq!(collect(3).unwrap(), [1.0, 2.0, 3.0]);
        assert!(collect(2).unwrap_err().to_string().starts_with("pipe: at most 2 rows"));
    }
}
