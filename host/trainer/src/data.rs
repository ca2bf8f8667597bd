//! Observations, held in memory or coming one at a time.

use crate::finding::Finding;
use crate::labels::Labels;
use anyhow::{Context, Result, bail, ensure};
use std::{fmt::Display, ops::Range};
use uhmm::raw::Inputs;

/// Rows that follow each other in time. No transition is learnt from one sequence to the next.
#[derive(Clone, Debug)]
pub struct Sequence {
    pub name: String,
    /// Its number among the data set's classes.
    pub class: Option<usize>,
    pub rows: Range<usize>,
}

/// A table of observations.
#[derive(Clone, Debug, Default)]
pub struct DataSet {
    /// The names of the observed columns.
    pub columns: Vec<String>,
    /// Row after row. NaN is a missing value, and a symbol is its number.
    pub values: Vec<f32>,
    /// The names of each column's symbols. A column of numbers has none.
    pub symbols: Vec<Labels>,
    /// The name of the column of true states, if there is one.
    pub label_column: Option<String>,
    pub labels: Labels,
    /// If there is such a column, each row's number among the `labels`.
    pub row_labels: Vec<Option<u16>>,
    pub classes: Labels,
    pub sequences: Vec<Sequence>,
    /// Whether a run of equal rows is one reading, held until the next.
    pub has_holds: bool,
}

/// Whether all of a row's values are missing.
pub fn is_gap(values: &[f32]) -> bool {
    values.iter().all(|value| value.is_nan())
}

impl Sequence {
    /// The model that learns from it: that of its class, or else the only one.
    pub fn model(&self) -> usize {
        self.class.unwrap_or(0)
    }

    /// Its rows, `len` at a time.
    pub(crate) fn pieces(&self, len: usize) -> impl Iterator<Item = Self> {
        let piece = move |first: usize| first..self.rows.end.min(first.saturating_add(len));
        self.rows.clone().step_by(len).map(move |first| Self { rows: piece(first), ..self.clone() })
    }
}

impl DataSet {
    /// One sequence of numbers, row after row.
    pub fn new(columns: &[impl AsRef<str>], values: Vec<f32>) -> Result<Self> {
        let columns = Vec::from_iter(columns.iter().map(|name| name.as_ref().to_owned()));
        let rows = values.len().checked_div(columns.len()).context("there are no columns")?;
        let this = Self {
            symbols: vec![Labels::default(); columns.len()],
            sequences: vec![Sequence { name: "1".into(), class: None, rows: 0..rows }],
            columns,
            values,
            ..Self::default()
        };
        this.check().map(|()| this)
    }

    /// Adds a column with the true state of each row. An empty label is none.
    pub fn with_labels(
        mut self,
        column: &str,
        labels: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        (self.label_column, self.labels, self.row_labels) =
            (Some(column.into()), Labels::default(), Vec::new());
        for label in labels {
            let number = Some(label.as_ref()).filter(|label| !label.is_empty()).map(|label| {
                let number = self.labels.find_or_add(label, uhmm::MAX_STATES);
                number.map(|number| number as u16).context("there are over 256 labels")
            });
            self.row_labels.push(number.transpose()?);
        }
        self.check().map(|()| self)
    }

    /// Refuses members that do not agree with each other.
    pub fn check(&self) -> Result<()> {
        let width = self.columns.len();
        ensure!(width > 0 && !self.values.is_empty(), "the data set is empty");
        ensure!(
            self.values.len().is_multiple_of(width) && self.symbols.len() == width,
            "each row needs a value for each of the {width} columns"
        );
        let labelled = if self.label_column.is_some() { self.rows() } else { 0 };
        let is_label = |&label: &u16| usize::from(label) < self.labels.names.len();
        ensure!(
            self.row_labels.len() == labelled && self.row_labels.iter().flatten().all(is_label),
            "there must be a label for each of the {labelled} rows"
        );
        let fits = |Sequence { rows, class, .. }: &Sequence| {
            let classes = self.classes.names.len();
            let is_known = class.map_or(classes == 0, |class| class < classes);
            !rows.is_empty() && is_known
        };
        let next = |row: usize, own: &Sequence| (own.rows.start == row).then_some(own.rows.end);
        let are_in_order = self.sequences.iter().try_fold(0, next) == Some(self.rows());
        ensure!(
            are_in_order && self.sequences.iter().all(fits),
            "the sequences must cover the rows, in order, and all have a class or none"
        );
        Ok(())
    }

    /// Refuses a value that is none of its column's symbols. A model counts that as wild, but cannot learn it.
    pub(crate) fn check_symbols(&self) -> Result<()> {
        for (column, symbols) in
            self.symbols.iter().enumerate().filter(|own| !own.1.names.is_empty())
        {
            let is_odd = |value: f32| {
                value.fract() != 0.0 || !(0.0..symbols.names.len() as f32).contains(&value)
            };
            if let Some(row) =
                self.column(column).position(|value| !value.is_nan() && is_odd(value))
            {
                bail!(Finding::in_cell(row, &self.columns[column], "no symbol has this number"));
            }
        }
        Ok(())
    }

    /// How many rows it has.
    pub fn rows(&self) -> usize {
        self.values.len().checked_div(self.columns.len()).unwrap_or(0)
    }

    /// The values of some rows.
    pub fn slice(&self, rows: &Range<usize>) -> &[f32] {
        &self.values[rows.start * self.columns.len()..rows.end * self.columns.len()]
    }

    /// The values of one column.
    pub fn column(&self, column: usize) -> impl Iterator<Item = f32> + Clone {
        self.values.iter().skip(column).step_by(self.columns.len()).copied()
    }

    pub(crate) fn column_mut(&mut self, column: usize) -> impl Iterator<Item = &mut f32> {
        self.values.iter_mut().skip(column).step_by(self.columns.len())
    }

    /// Some rows, with `None` for each gap.
    pub(crate) fn observations(
        &self,
        rows: &Range<usize>,
    ) -> impl Inputs<Option<&[f32]>> + use<'_> {
        self.slice(rows).chunks(self.columns.len()).map(|row| Some(row).filter(|row| !is_gap(row)))
    }

    /// The label of one row.
    pub fn label(&self, row: usize) -> Option<usize> {
        self.row_labels.get(row).copied().flatten().map(usize::from)
    }

    /// The same columns, labels and classes, with no rows.
    pub(crate) fn head(&self) -> Self {
        let Self { columns, symbols, label_column, labels, classes, .. } = self;
        Self {
            columns: columns.clone(),
            symbols: symbols.clone(),
            label_column: label_column.clone(),
            labels: labels.clone(),
            classes: classes.clone(),
            has_holds: self.has_holds,
            ..Self::default()
        }
    }

    /// A copy with only some of its columns.
    pub(crate) fn with_columns(&self, kept: &[usize]) -> Self {
        let rows = self.values.chunks(self.columns.len());
        Self {
            columns: kept.iter().map(|&column| self.columns[column].clone()).collect(),
            symbols: kept.iter().map(|&column| self.symbols[column].clone()).collect(),
            values: rows.flat_map(|row| kept.iter().map(|&column| row[column])).collect(),
            row_labels: self.row_labels.clone(),
            sequences: self.sequences.clone(),
            ..self.head()
        }
    }

    /// The runs of rows that have labels, in some of its sequences.
    pub(crate) fn labelled_runs(&self, sequences: &[Sequence]) -> Vec<Sequence> {
        let mut runs = Vec::new();
        for sequence in sequences {
            let mut first = sequence.rows.start;
            for run in self.row_labels[sequence.rows.clone()].split(Option::is_none) {
                runs.extend(
                    (!run.is_empty())
                        .then(|| Sequence { rows: first..first + run.len(), ..sequence.clone() }),
                );
                first += run.len() + 1;
            }
        }
        runs
    }

    /// Numbers its labels as a new model does its states.
    pub(crate) fn sort_labels(&mut self) {
        let numbers = self.labels.sort();
        self.row_labels
            .iter_mut()
            .flatten()
            .for_each(|label| *label = numbers[usize::from(*label)] as u16);
    }

    /// Puts the columns in another order.
    pub(crate) fn reorder(&mut self, order: &[usize]) {
        self.columns = order.iter().map(|&old| self.columns[old].clone()).collect();
        self.symbols = order.iter().map(|&old| self.symbols[old].clone()).collect();
        let mut before = vec![0.0; order.len()];
        for row in self.values.chunks_mut(order.len()) {
            before.copy_from_slice(row);
            row.iter_mut().zip(order).for_each(|(value, &old)| *value = before[old]);
        }
    }

    /// Gives a column's symbols new numbers.
    pub(crate) fn renumber(&mut self, column: usize, numbers: &[usize]) {
        for value in self.column_mut(column).filter(|value| !value.is_nan()) {
            *value = numbers[*value as usize] as f32;
        }
    }

    /// A finding on all the observed cells of a row.
    pub(crate) fn finding(&self, row: usize, message: impl Display) -> Finding {
        Finding::in_row(row, &self.columns, message)
    }

    /// Its sequences' rows, one at a time.
    pub fn source(&self) -> impl RowSource {
        Reader { data: self, sequences: &self.sequences, next: 0 }
    }
}

/// One row of a [`RowSource`].
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// As in [`DataSet::values`].
    pub values: &'a [f32],
    pub starts_sequence: bool,
    /// Its number among the source's labels.
    pub label: Option<usize>,
}

/// Rows that come one at a time, perhaps without end.
pub trait RowSource {
    /// The next row, if there is one.
    fn next_row(&mut self) -> Result<Option<Row<'_>>>;

    /// The labels so far.
    fn labels(&self) -> &Labels;

    /// Whether someone is waiting for the answer to each row.
    fn is_live(&self) -> bool {
        false
    }
}

struct Reader<'a> {
    data: &'a DataSet,
    /// Those that have rows left.
    sequences: &'a [Sequence],
    next: usize,
}

impl RowSource for Reader<'_> {
    fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        let Some((Sequence { rows, .. }, later)) = self.sequences.split_first() else {
            return Ok(None);
        };
        let row = self.next.max(rows.start);
        self.next = row + 1;
        if self.next == rows.end {
            self.sequences = later;
        }
        let (values, label) = (self.data.slice(&(row..row + 1)), self.data.label(row));
        Ok(Some(Row { values, starts_sequence: row == rows.start, label }))
    }

    fn labels(&self) -> &Labels {
        &self.data.labels
    }
}
