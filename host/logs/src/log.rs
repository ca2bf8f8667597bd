//! The observations of some logs, held in memory.

use crate::arrange::{Added, Held};
use crate::head::SEARCHED;
use crate::lines::{Line, Lines};
use crate::rows::{Observed, Rows};
use crate::table::Table;
use crate::timeline::Timeline;
use anyhow::{Context, Error, Result, anyhow, ensure};
use std::{collections::HashSet, fs::File, mem::take};
use uhmm_trainer::model::MAX_CLASSES;
use uhmm_trainer::text::count;
use uhmm_trainer::{DataSet, Finding, Labels, Place, Sequence};

/// The most rows, and the most cells, that are held in memory.
const MAX_ROWS: usize = 100_000_000;
const MAX_VALUES: usize = 1 << 30;
const UNLIMITED: &str = "To decode a log of any length, use --method stream or --method filter";
const UNSORTED: &str =
    "is also the name of an earlier sequence. Sort the rows so that each sequence is together";

#[derive(Default)]
pub struct Log {
    /// Its columns are spelt as the first file has them.
    pub data: DataSet,
    pub places: Places,
    /// Whether a damaged row counts even where it would start a sequence, whose labels it lacks.
    pub is_decoded: bool,
    /// For a log that is decoded, where each of the file's rows lies in the data, unless all lie in their own place.
    pub order: Vec<usize>,
    /// A lower limit on rows.
    pub most: Option<usize>,
}

/// Where each row of a [`Log`] came from.
#[derive(Default)]
pub struct Places {
    files: Vec<Origin>,
    lines: Vec<u32>,
}

struct Origin {
    name: String,
    unit: &'static str,
    first_row: usize,
}

impl Places {
    fn origin(&self, row: usize) -> &Origin {
        &self.files[self.files.partition_point(|file| file.first_row <= row) - 1]
    }

    /// The name of a row's file.
    pub fn file_of(&self, row: usize) -> &str {
        &self.origin(row).name
    }

    /// A finding, with its file and its line.
    pub fn describe(&self, finding: &Finding) -> String {
        match finding.place {
            Place::General => finding.to_string(),
            Place::Data => {
                let others = if self.files.len() > 1 { " and others" } else { "" };
                finding.located(format_args!("{}{others}", self.file_of(0)))
            }
            Place::Cells { row, .. } => {
                let Origin { name, unit, .. } = self.origin(row);
                finding.located(format_args!("{name}, {unit} {}", self.lines[row]))
            }
        }
    }

    /// The same for an error, if it is a finding.
    pub fn locate(&self, error: Error) -> Error {
        error.downcast_ref().map(|finding| anyhow!(self.describe(finding))).unwrap_or(error)
    }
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
    /// Adds a file's rows, as steps along its `timeline`. They start a sequence. `class` is for a file
    /// without a column of them.
    pub fn append(
        &mut self,
        mut rows: Rows,
        class: Option<&str>,
        mut timeline: Timeline,
    ) -> Result<()> {
        let Self { data, places, is_decoded, order, most } = self;
        let (first_row, mut steps) = (places.lines.len(), Vec::new());
        let (file, first) = (rows.table.name.clone(), data.sequences.len());
        if places.files.is_empty() {
            data.columns = rows.columns.iter().map(|&at| rows.table.columns[at].clone()).collect();
            data.label_column = rows.label_column.clone();
        }
        places.files.push(Origin { name: file.clone(), unit: rows.table.unit(), first_row });
        let most = most.unwrap_or(MAX_ROWS).min(MAX_VALUES / data.columns.len());
        let limit = format!("{most} rows of {}", count(data.columns.len(), "observed column"));
        let too_long = format!("{file}: at most {limit} are held in memory. {UNLIMITED}");
        ensure!(
            !is_longer(&rows.table, most - places.lines.len()).context(file.clone())?,
            too_long
        );
        let classes = take(&mut rows.spellings[1]);
        rows.labels = take(&mut data.labels);
        for (observed, so_far) in rows.observed.iter_mut().zip(data.symbols.drain(..)) {
            if let Observed::NewSymbols(symbols) = observed {
                *symbols = so_far;
            }
        }
        let (mut seen, mut starts) = (HashSet::new(), false);
        while rows.advance()? {
            let (row, Rows { table, texts: [_, key @ ..], others, .. }) =
                (places.lines.len(), &rows);
            let [name, own] = key;
            ensure!(row < most, too_long);
            let is_back = rows.starts_sequence
                && others[1].is_some()
                && !seen.insert(key.clone())
                && data.sequences.last().is_some_and(|last| last.name != *name);
            ensure!(!is_back, table.fault(others[1].as_slice(), format!("{name:?} {UNSORTED}")));
            if !table.is_damaged {
                timeline.sensors.check(table, &table.cells)?;
            }
            starts |= rows.starts_sequence;
            if starts && table.is_damaged && !*is_decoded {
                continue;
            }
            if let Some(clock) = &mut timeline.clock {
                let step = if table.is_damaged { f64::NAN } else { clock.step(&table.cells) };
                steps.push(if starts { f64::NAN } else { step });
            }
            if take(&mut starts) {
                let class = class.or(others[2].map(|_| &**own)).map(|name| classes.spell(name));
                let class = class.map(|name| data.classes.find_or_add(name, MAX_CLASSES));
                ensure!(class != Some(None), table.fault(&[], "there are over 1024 classes"));
                let number = data.sequences.len() - first + 1;
                let name = if name.is_empty() { number.to_string() } else { name.clone() };
                data.sequences.push(Sequence { name, class: class.flatten(), rows: row..row });
            }
            let line = u32::try_from(table.line.number).unwrap_or(u32::MAX);
            data.values.extend(&rows.values);
            data.row_labels.extend(others[0].map(|_| rows.label.map(|label| label as u16)));
            // The first row has started a sequence. With no clock to end that, all the others may follow at once.
            let may_take_rest = row == first_row && timeline.columns().next().is_none();
            let more = if may_take_rest { rows.take_rest(&mut data.values) } else { 0 };
            ensure!(row + more < most, too_long);
            places.lines.extend(line..=line + more as u32);
            data.sequences.last_mut().expect("the first row starts one").rows.end += 1 + more;
        }
        data.labels = rows.labels;
        data.symbols.extend(rows.observed.into_iter().map(|observed| match observed {
            Observed::Symbols(symbols) | Observed::NewSymbols(symbols) => symbols,
            _ => Labels::default(),
        }));
        let clock = timeline.clock.as_ref().map(|clock| &*rows.table.columns[clock.columns[0]]);
        let added = Added {
            name: &file,
            unit: rows.table.unit(),
            clock_name: clock.unwrap_or_default(),
            listener: &rows.table.account.listener,
            first_row,
            first_sequence: first,
            names_sequences: rows.others[1].is_some(),
            steps,
            room: most - places.lines.len(),
        };
        Held { data, lines: &mut places.lines, order, is_decoded: *is_decoded }
            .arrange(added, &timeline);
        Ok(())
    }
}
