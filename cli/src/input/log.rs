//! The observations of some logs, held in memory.

use super::lines::{Line, Lines};
use super::{Labels, Observed, Rows, Table, head::SEARCHED, table::fault};
use crate::{model_file::MAX_CLASSES, output::count};
use anyhow::{Context, Error, Result, ensure};
use std::{collections::HashSet, fmt::Display, fs::File, mem::take, ops::Range};
use uhmm::raw::Inputs;

/// The most rows, and the most cells, that are held in memory.
const MAX_ROWS: usize = 100_000_000;
const MAX_VALUES: usize = 1 << 30;
const UNLIMITED: &str = "Only decode --method stream or filter has no limit";
const UNSORTED: &str = "ended further up. Sort the rows so that each sequence is together";

/// Takes each sound row, and whether it starts a sequence anyway.
type Jumps<'a> = &'a mut dyn FnMut(&Table, bool) -> bool;

#[derive(Clone)]
pub struct Sequence {
    pub name: String,
    pub class: Option<usize>,
    pub rows: Range<usize>,
}

#[derive(Default)]
pub struct Log {
    /// The file's name, or that of the first of several.
    pub file: String,
    /// The observed columns, as the first file spells them.
    pub columns: Vec<String>,
    /// A row for each row, as in [`Rows::values`].
    pub values: Vec<f32>,
    /// Each file's first row and name, and each row's line.
    files: Vec<(usize, String)>,
    lines: Vec<u32>,
    pub row_labels: Vec<Option<u16>>,
    pub sequences: Vec<Sequence>,
    /// For each column. One of numbers has none.
    pub symbols: Vec<Labels>,
    pub labels: Labels,
    pub classes: Labels,
    /// Whether a damaged row counts even where it would start a sequence, whose labels it lacks.
    pub is_decoded: bool,
    /// A lower limit on rows.
    pub most: Option<usize>,
}

/// Whether a file has too many lines for `most` rows. That is far quicker than parsing it.
fn is_longer(table: &Table, most: usize) -> Result<bool> {
    let Some(file) = table.path.as_ref().map(File::open).transpose()? else { return Ok(false) };
    // A row has at least two bytes.
    let is_big = file.metadata()?.len() > 2 * most as u64;
    let (mut lines, mut line, mut count) = (Lines::new(Box::new(file)), Line::default(), 0);
    while is_big && count <= most + SEARCHED && lines.next(&mut line)? {
        count += 1;
    }
    Ok(count > most + SEARCHED)
}

impl Log {
    /// Adds a file's rows. They start a sequence, as does a row at which time `jumps`. `class` is for
    /// a file without a column of them.
    pub fn append(&mut self, mut rows: Rows, class: Option<&str>, jumps: Jumps) -> Result<()> {
        let (file, first) = (rows.table.name.clone(), self.sequences.len());
        if first == 0 {
            self.columns = rows.columns.iter().map(|&at| rows.table.columns[at].clone()).collect();
        }
        self.file = if first == 0 { file.clone() } else { self.files[0].1.clone() + " and others" };
        self.files.push((self.count(), file.clone()));
        let most = self.most.unwrap_or(MAX_ROWS).min(MAX_VALUES / self.columns.len());
        let limit = format!("{most} rows of {}", count(self.columns.len(), "observed column"));
        let too_long = format!("{file}: at most {limit} are held in memory. {UNLIMITED}");
        ensure!(!is_longer(&rows.table, most - self.count()).context(file)?, too_long);
        let classes = take(&mut rows.spellings[1]);
        rows.labels = take(&mut self.labels);
        for (observed, so_far) in rows.observed.iter_mut().zip(self.symbols.drain(..)) {
            if let Observed::NewSymbols(symbols) = observed {
                *symbols = so_far;
            }
        }
        let (mut seen, mut starts) = (HashSet::new(), false);
        while rows.advance()? {
            let (row, Rows { table, texts: [_, key @ ..], others, .. }) = (self.count(), &rows);
            let [name, own] = key;
            ensure!(row < most, too_long);
            let is_back = rows.starts_sequence
                && others[1].is_some()
                && !seen.insert(key.clone())
                && self.sequences.last().is_some_and(|last| last.name != *name);
            ensure!(!is_back, table.fault(others[1].as_slice(), format!("{name:?} {UNSORTED}")));
            starts |= rows.starts_sequence;
            starts |= !table.is_damaged && jumps(table, starts);
            if starts && table.is_damaged && !self.is_decoded {
                continue;
            } else if take(&mut starts) {
                let class = class.or(others[2].map(|_| &**own)).map(|name| classes.spell(name));
                let class = class.map(|name| self.classes.find_or_add(name, MAX_CLASSES));
                ensure!(class != Some(None), table.fault(&[], "there are over 1024 classes"));
                let number = self.sequences.len() - first + 1;
                let name = if name.is_empty() { number.to_string() } else { name.clone() };
                self.sequences.push(Sequence { name, class: class.flatten(), rows: row..row });
            }
            self.sequences.last_mut().expect("the first row starts one").rows.end += 1;
            self.values.extend(&rows.values);
            self.lines.push(u32::try_from(table.line.number).unwrap_or(u32::MAX));
            self.row_labels.extend(others[0].map(|_| rows.label.map(|label| label as u16)));
        }
        self.labels = rows.labels;
        self.symbols.extend(rows.observed.into_iter().map(|observed| match observed {
            Observed::Symbols(symbols) | Observed::NewSymbols(symbols) => symbols,
            _ => Labels::default(),
        }));
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.lines.len()
    }

    /// The values of one column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f32> + Clone {
        self.values.iter().skip(column).step_by(self.columns.len()).copied()
    }

    /// Puts the columns in another order.
    pub fn reorder(&mut self, order: &[usize]) {
        self.columns = order.iter().map(|&old| self.columns[old].clone()).collect();
        self.symbols = order.iter().map(|&old| self.symbols[old].clone()).collect();
        for row in self.values.chunks_mut(order.len()) {
            row.copy_from_slice(&Vec::from_iter(order.iter().map(|&old| row[old])));
        }
    }

    /// Gives a column's symbols new numbers.
    pub fn renumber(&mut self, column: usize, numbers: &[usize]) {
        let values = self.values.iter_mut().skip(column).step_by(self.columns.len());
        values
            .filter(|value| !value.is_nan())
            .for_each(|value| *value = numbers[*value as usize] as f32);
    }

    /// The observations of some rows, where `None` is a gap.
    pub fn observations(&self, rows: &Range<usize>) -> impl Inputs<Option<&[f32]>> + use<'_> {
        let width = self.columns.len();
        let rows = self.values[rows.start * width..rows.end * width].chunks(width);
        rows.map(super::rows::observation)
    }

    /// The name of a row's file.
    pub fn file_of(&self, row: usize) -> &str {
        &self.files[self.files.partition_point(|(first, _)| *first <= row) - 1].1
    }

    /// An error in a row's observation.
    pub fn fault(&self, row: usize, cause: impl Display) -> Error {
        fault(self.file_of(row), self.lines[row].into(), &self.columns, cause)
    }

    /// An error in one cell.
    pub fn fault_in(&self, row: usize, column: &str, cause: impl Display) -> Error {
        fault(self.file_of(row), self.lines[row].into(), &[column.into()], cause)
    }
}
