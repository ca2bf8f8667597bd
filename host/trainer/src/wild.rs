//! The account of readings that lie outside a model's valid ranges.

use crate::finding::Finding;
use crate::kinds::{Emission, Range};
use crate::text::count;

struct Column<'a> {
    name: &'a str,
    range: Range,
    /// How many readings were outside it, and the first of those.
    outside: usize,
    first: f32,
}

impl Column<'_> {
    fn finding(&self) -> Finding {
        let Self { name, range: [least, greatest], first, .. } = self;
        Finding::general(format_args!(
            "Column {name:?} has {} outside the model's range of {least} to {greatest}, counted as missing. The first is {first}.",
            count(self.outside, "reading"),
        ))
    }
}

pub struct Wild<'a>(Vec<Column<'a>>);

impl<'a> Wild<'a> {
    pub fn new(emission: &'a Emission) -> Self {
        let each = emission.columns().iter().zip(emission.valid());
        Self(each.map(|(name, range)| Column { name, range, outside: 0, first: 0.0 }).collect())
    }

    /// Takes in a row. It shows `tell` each column's first at once, for a stream that may never end.
    pub fn see(&mut self, row: &[f32], mut tell: impl FnMut(Finding)) {
        for (column, &value) in self.0.iter_mut().zip(row) {
            if value < column.range[0] || value > column.range[1] {
                column.outside += 1;
                if column.outside == 1 {
                    column.first = value;
                    tell(column.finding());
                }
            }
        }
    }

    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        self.0.iter().filter(|column| column.outside > 0).map(Column::finding)
    }
}
