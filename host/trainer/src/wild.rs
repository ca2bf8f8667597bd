//! The account of readings that lie outside a model's valid ranges.

use crate::finding::Finding;
use crate::kinds::Range;
use crate::model::Spec;
use crate::text::count;

/// The readings of one column that a model treats alike.
struct Outliers {
    /// What it does with them.
    fate: &'static str,
    count: usize,
    first: f32,
}

struct Column<'a> {
    name: &'a str,
    valid: Range,
    /// Where a reading beyond the valid range still counts.
    plausible: &'a [Range],
    used: Outliers,
    dropped: Outliers,
}

impl Column<'_> {
    /// Counts a value if it is out of range. Returns a warning for the first with each fate.
    fn see(&mut self, value: f32) -> Option<Finding> {
        let (name, [least, greatest]) = (self.name, self.valid);
        if value.is_nan() || (least..=greatest).contains(&value) {
            return None;
        }
        let is_plausible = self.plausible.iter().any(|&[low, high]| (low..=high).contains(&value));
        let outliers = if is_plausible { &mut self.used } else { &mut self.dropped };
        outliers.count += 1;
        (outliers.count == 1).then(|| {
            outliers.first = value;
            Finding::general(format_args!(
                "Column {name:?} reads {value}, outside the model's valid range of {least} to {greatest}. Such readings are {}.",
                outliers.fate
            ))
        })
    }

    fn summaries(&self) -> impl Iterator<Item = Finding> {
        let (name, [least, greatest]) = (self.name, self.valid);
        [&self.used, &self.dropped].into_iter().filter(|own| own.count > 0).map(move |own| {
            Finding::general(format_args!(
                "Column {name:?} has {} outside the model's valid range of {least} to {greatest}, {}. The first is {}.",
                count(own.count, "reading"),
                own.fate,
                own.first
            ))
        })
    }

    /// How many there were, if the warnings have not shown them all.
    fn total(&self) -> Option<Finding> {
        let (used, dropped) = (self.used.count, self.dropped.count);
        (used > 1 || dropped > 1).then(|| {
            let (name, total) = (self.name, used + dropped);
            Finding::general(format_args!(
                "In all, {total} readings of {name:?} were out of range."
            ))
        })
    }
}

pub struct Wild<'a> {
    columns: Vec<Column<'a>>,
    /// Whether the rows come from a stream that may never end, so that warnings cannot wait.
    is_live: bool,
}

impl<'a> Wild<'a> {
    pub fn new(spec: &'a Spec, is_live: bool) -> Self {
        let (used, dropped) = match spec.front_end {
            Some(_) => {
                ("clamped to the range if they persist", "replaced by the last good reading")
            }
            None => ("taken as weak evidence for the nearest state", "treated as missing"),
        };
        let none = |fate| Outliers { fate, count: 0, first: 0.0 };
        let each = spec.reads().columns().iter().zip(spec.reads().valid()).enumerate();
        let columns = each.map(|(column, (name, valid))| Column {
            name,
            valid,
            plausible: spec.plausible.get(column).map_or(&[], Vec::as_slice),
            used: none(used),
            dropped: none(dropped),
        });
        Self { columns: columns.collect(), is_live }
    }

    /// Takes in a row, and shows `tell` any warning that cannot wait.
    pub fn see(&mut self, row: &[f32], mut tell: impl FnMut(Finding)) {
        for (column, &value) in self.columns.iter_mut().zip(row) {
            if let Some(warning) = column.see(value).filter(|_| self.is_live) {
                tell(warning);
            }
        }
    }

    /// Takes in many rows, of a log that is not live.
    pub fn see_all(&mut self, rows: &[f32]) {
        let width = self.columns.len();
        for (place, column) in self.columns.iter_mut().enumerate() {
            let [least, greatest] = column.valid;
            let values = rows[place..].iter().step_by(width);
            // Testing here too keeps the call out of the loop.
            for &value in values.filter(|&&value| value < least || value > greatest) {
                column.see(value);
            }
        }
    }

    /// What is left to tell when the rows end.
    pub fn findings(&self) -> Vec<Finding> {
        match self.is_live {
            true => self.columns.iter().filter_map(Column::total).collect(),
            false => self.columns.iter().flat_map(Column::summaries).collect(),
        }
    }
}
