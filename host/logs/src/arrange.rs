//! Making the rows of the file that was last read into steps forward in time.

use crate::changes::{busy_step, holds};
use crate::damage::Listener;
use crate::jumps::Timed;
use crate::timeline::Timeline;
use std::iter::repeat_n;
use uhmm_trainer::text::{count, some_of};
use uhmm_trainer::{DataSet, Labels, Sequence};

/// The steps that holding may add to a file, or as many as it has rows if that is more.
const MOST_ADDED: usize = 500_000;

/// The file that was last added to a log.
pub struct Added<'a> {
    pub name: &'a str,
    /// What its rows' numbers count.
    pub unit: &'a str,
    pub clock_name: &'a str,
    pub listener: &'a Listener,
    pub first_row: usize,
    pub first_sequence: usize,
    pub names_sequences: bool,
    /// The time to each row from the one above, or NaN. With no clock there are none.
    pub steps: Vec<f64>,
    /// How many more rows the log may hold.
    pub room: usize,
}

/// The parts of a log that have an entry for each row.
pub struct Held<'a> {
    pub data: &'a mut DataSet,
    pub lines: &'a mut Vec<u32>,
    /// Where each of the file's rows lies in the data. Only a log that is decoded keeps this.
    pub order: &'a mut Vec<usize>,
    pub is_decoded: bool,
}

impl Held<'_> {
    pub fn arrange(&mut self, mut file: Added, timeline: &Timeline) {
        let name = file.name;
        if self.is_decoded && !timeline.is_plain() {
            *self.order = (0..self.data.rows()).collect();
        }
        if timeline.is_newest_first {
            self.reverse(&mut file);
            if file.first_row == 0 {
                self.renumber_labels();
            }
            file.listener
                .tell(format_args!("{name}: the newest row is first, so it is read from the end"));
        }
        if timeline.cuts && !file.steps.is_empty() {
            let timed = Timed { data: self.data, steps: &file.steps };
            self.cut(&file, &timed.jumps(timeline.holds, timeline.left_right));
        }
        if let Some(step) = timeline.holds.then(|| busy_step(&file.steps)).flatten() {
            let rows = file.steps.len();
            self.repeat(&file, &holds(&file.steps, step, file.room.min(rows.max(MOST_ADDED))));
            let (steps, step) = (self.data.rows() - file.first_row, format!("{step:.3e}"));
            file.listener.tell(format_args!(
                "{name}: rows were logged only on a change, so the log is resampled: each reading holds until the next. Its {rows} rows make {steps} steps of {} in {:?}",
                step.parse().unwrap_or(0.0),
                file.clock_name
            ));
        }
    }

    /// Turns each sequence round, in its place.
    fn reverse(&mut self, file: &mut Added) {
        let Self { data, lines, order, .. } = self;
        let width = data.columns.len();
        for Sequence { rows, .. } in &data.sequences[file.first_sequence..] {
            let values = &mut data.values[rows.start * width..rows.end * width];
            values.reverse();
            values.chunks_mut(width).for_each(<[f32]>::reverse);
            lines[rows.clone()].reverse();
            data.row_labels.get_mut(rows.clone()).unwrap_or_default().reverse();
            order.get_mut(rows.clone()).unwrap_or_default().reverse();
            let between = rows.start + 1 - file.first_row..rows.end - file.first_row;
            file.steps.get_mut(between).unwrap_or_default().reverse();
        }
        file.steps.iter_mut().for_each(|step| *step = -*step);
    }

    /// Numbers the labels as they first come in time.
    fn renumber_labels(&mut self) {
        let DataSet { labels, row_labels, .. } = self.data;
        let (mut names, mut numbers) = (Vec::new(), vec![None; labels.names.len()]);
        for label in row_labels.iter_mut().flatten() {
            let old = usize::from(*label);
            *label = *numbers[old].get_or_insert_with(|| {
                names.push(labels.names[old].clone());
                names.len() as u16 - 1
            });
        }
        *labels = Labels::new(&names);
    }

    /// Starts a sequence at each of these rows of the file.
    fn cut(&mut self, file: &Added, jumps: &[usize]) {
        let mut starts = jumps.iter().map(|row| file.first_row + row).peekable();
        let sequences = &mut self.data.sequences;
        for mut rest in sequences.split_off(file.first_sequence) {
            while !rest.rows.is_empty() {
                let end = starts.next_if(|row| rest.rows.contains(row)).unwrap_or(rest.rows.end);
                if !file.names_sequences {
                    rest.name = (sequences.len() - file.first_sequence + 1).to_string();
                }
                sequences.push(Sequence { rows: rest.rows.start..end, ..rest.clone() });
                rest.rows.start = end;
            }
        }
        if !jumps.is_empty() {
            let line = |row: &usize| self.lines[file.first_row + row].to_string();
            let lines = some_of(&Vec::from_iter(jumps.iter().take(5).map(line)));
            let (more, jumps) =
                (if jumps.len() > 5 { ", ..." } else { "" }, count(jumps.len(), "jump"));
            file.listener.tell(format_args!(
                "{}: {:?} has {jumps} in time, at {} {lines}{more}. A new sequence starts there",
                file.name, file.clock_name, file.unit
            ));
        }
    }

    /// Repeats each row of the file so many times. Only training needs the copies' labels.
    fn repeat(&mut self, file: &Added, holds: &[usize]) {
        let Self { data, lines, order, is_decoded } = self;
        let (first, width) = (file.first_row, data.columns.len());
        let (values, own_lines) = (data.values.split_off(first * width), lines.split_off(first));
        let labels = data.row_labels.split_off(first.min(data.row_labels.len()));
        data.has_holds = true;
        let mut starts = Vec::new();
        for (row, &hold) in holds.iter().enumerate() {
            starts.push(lines.len());
            data.values.extend(repeat_n(&values[row * width..][..width], hold).flatten());
            lines.extend(repeat_n(own_lines[row], hold));
            if let Some(&label) = labels.get(row) {
                data.row_labels.push(label);
                data.row_labels.extend(repeat_n(label.filter(|_| !*is_decoded), hold - 1));
            }
        }
        starts.push(lines.len());
        for Sequence { rows, .. } in &mut data.sequences[file.first_sequence..] {
            *rows = starts[rows.start - first]..starts[rows.end - first];
        }
        order.iter_mut().skip(first).for_each(|row| *row = starts[*row - first]);
    }
}
