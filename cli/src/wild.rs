//! The account of readings that lie outside a model's valid ranges.

use crate::model_file::{Emission, Range};
use crate::output::{count, tell};

/// For each column: its range, how many readings were outside it, and the first of those.
pub struct Wild<'a> {
    columns: &'a [String],
    each: Vec<(Range, usize, f32)>,
}

impl<'a> Wild<'a> {
    pub fn new(emission: &'a Emission) -> Self {
        let each =
            (0..emission.columns().len()).map(|column| (emission.valid(column), 0, 0.0)).collect();
        Self { columns: emission.columns(), each }
    }

    /// Takes in whole rows. A `live` pipe may never end, so each column's first is told at once.
    pub fn see(&mut self, values: &[f32], live: bool) {
        for row in values.chunks(self.columns.len()) {
            for (index, &value) in row.iter().enumerate().take(self.each.len()) {
                let ([least, greatest], seen, first) = &mut self.each[index];
                if value < *least || value > *greatest {
                    (*seen, *first) = (*seen + 1, if *seen == 0 { value } else { *first });
                    (live && *seen == 1).then(|| self.report_column(index));
                }
            }
        }
    }

    fn report_column(&self, index: usize) {
        if let ([least, greatest], seen @ 1.., first) = self.each[index] {
            tell(format_args!(
                "Column {:?} has {} outside the model's range of {least} to {greatest}, counted as missing. The first is {first}.",
                self.columns[index],
                count(seen, "reading"),
            ));
        }
    }

    pub fn report(&self) {
        (0..self.each.len()).for_each(|index| self.report_column(index));
    }
}
