//! Logs that are in memory already, with their columns apart.

use crate::cells::Cells;
use std::{iter::StepBy, slice::IterMut, sync::Arc};

/// The cells of one column of a [`Frame`].
pub trait Values: Send + Sync {
    /// Appends a cell as a CSV file would have it. A missing one is empty.
    fn spell(&self, row: usize, text: &mut String);

    /// The same without the text, if the column holds numbers. A missing one is NaN.
    fn number(&self, row: usize) -> Option<f32>;

    /// The same for each row from the `first` on. It is here so that each type has a loop of its own.
    fn copy_numbers(&self, first: usize, places: StepBy<IterMut<f32>>) -> Option<()> {
        for (row, place) in (first..).zip(places) {
            *place = self.number(row)?;
        }
        Some(())
    }
}

#[derive(Clone)]
pub struct Series {
    pub name: String,
    pub values: Arc<dyn Values>,
    /// Whether it tells when a row was taken, and so is never observed unless it is asked for.
    pub is_index: bool,
}

/// A table in memory. It is read as the same table would be from a file.
#[derive(Clone)]
pub struct Frame {
    /// What messages call it.
    pub name: String,
    /// Each column has so many cells.
    pub rows: usize,
    pub columns: Vec<Series>,
}

/// How far a frame has been read.
pub struct Cursor {
    pub frame: Frame,
    pub next: usize,
    /// Whether each column's text is wanted. Numbers are far quicker without it.
    pub is_spelt: Vec<bool>,
    /// The user's words for a missing reading.
    pub gaps: Vec<String>,
}

impl Cursor {
    pub fn new(frame: Frame, gaps: Vec<String>) -> Self {
        Self { is_spelt: vec![true; frame.columns.len()], frame, next: 0, gaps }
    }

    pub fn spell(&self, row: usize, cells: &mut Cells) {
        cells.clear();
        for (column, &is_spelt) in self.frame.columns.iter().zip(&self.is_spelt) {
            cells.push(|text| {
                if is_spelt {
                    column.values.spell(row, text)
                }
            });
        }
        cells.mark_gaps(&self.gaps);
    }

    /// The next rows that are not empty: so many, or about so many `bytes` of them.
    pub fn look_ahead(&self, rows: usize, bytes: usize) -> Vec<Cells> {
        let (mut ahead, mut held) = (Vec::new(), 0);
        for row in (self.next..self.frame.rows).take(rows) {
            let mut cells = Cells::default();
            self.spell(row, &mut cells);
            held += cells.iter().map(|cell| cell.len() + 1).sum::<usize>();
            ahead.extend((cells.filled > 0).then_some(cells));
            if held >= bytes {
                break;
            }
        }
        ahead
    }

    /// Whether a column is an array of numbers. An open frame has a first row.
    pub fn holds_numbers(&self, column: usize) -> bool {
        self.frame.columns[column].values.number(0).is_some()
    }

    /// A number in the current row, if its column holds numbers.
    pub fn number(&self, column: usize) -> Option<f32> {
        self.frame.columns[column].values.number(self.next - 1)
    }
}
