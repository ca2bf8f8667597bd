//! A log's first lines as one delimiter divides them: which are rows, and which is the header.

use crate::cells::{Cells, NO_DELIMITER, Splitter};
use crate::form::{Form, commonest, is_gap_in_numbers, is_value, pair};
use crate::lines::{Line, is_remark};
use crate::names::{first_missing, has, rejoin};
use anyhow::{Result, bail, ensure};
use std::{cmp::Reverse, collections::HashSet, iter::repeat};
use uhmm_trainer::text::{excerpt, unescaped};

/// How many lines are searched for the header. As many more may bear it out.
pub const SEARCHED: usize = 100;

/// What makes a line the header, rather than a title, an annotation or units. The first field counts most.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    /// It lies right above rows that leave off its last name.
    tops_short_rows: bool,
    /// Units, types and serial numbers repeat themselves, or leave some columns out.
    different_names: usize,
    /// InfluxDB keeps an empty first column for marks such as `#datatype`.
    is_not_marked: bool,
    is_plain: bool,
    /// Titles lie above the header, and units below it. Any title may be as wide as spaced rows.
    place: Option<Reverse<usize>>,
}

#[derive(Default)]
pub struct Head {
    pub splitter: Splitter,
    pub lines: Vec<Line>,
    pub cells: Vec<Cells>,
}

impl Head {
    pub fn is_whole(&self) -> bool {
        self.splitter.delimiter == NO_DELIMITER
    }

    pub fn is_spaced(&self) -> bool {
        self.splitter.delimiter == b' '
    }

    pub fn is_quoted(&self, at: usize) -> bool {
        self.lines[at].text.trim_start().starts_with('"')
    }

    pub fn names(&self, at: usize) -> Vec<String> {
        self.cells[at].iter().map(|name| unescaped(name).into()).collect()
    }

    /// Whether a line reads as a comment or a sentence.
    pub fn is_prose(&self, at: usize) -> bool {
        let (text, commas) = (&self.lines[at].text, self.cells[at].filled.max(2) - 1);
        is_remark(text) || text.ends_with(['.', '!', ':']) || text.matches(", ").count() == commas
    }

    /// Whether nearly all the rows leave off a header's last name, as they do LabVIEW's `Comment`.
    pub fn leaves_off_last(&self, header: usize) -> bool {
        let (named, below) = (self.cells[header].filled, &self.cells[header + 1..]);
        let is_short = |row: &Cells| row.count + 1 == named && row.iter().any(is_value);
        named > 2
            && !self.is_spaced()
            && !self.cells[header].iter().take(named).skip(1).any(str::is_empty)
            && !self.is_prose(header)
            && below.first().is_some_and(|row| is_short(row) || row.count == named)
            && below.first().is_some_and(|row| row.iter().any(is_value))
            && 5 * below.iter().filter(|row| is_short(row)).count() >= 4 * below.len()
    }

    /// The lines under a header that are as wide. They may have one field more, but only R's quotes
    /// tell that from a decimal comma under one name, or from a title over spaces.
    fn as_wide(&self, header: usize) -> impl Iterator<Item = usize> + Clone {
        let Cells { filled, count, .. } = self.cells[header];
        let filled = filled - usize::from(self.leaves_off_last(header));
        (header + 1..self.lines.len()).filter(move |&at| match &self.cells[at] {
            row if row.count == count + 1 => self.is_quoted(at) || (count > 1 && !self.is_spaced()),
            row => self.is_whole() || (count > 1 && row.fits((filled, count))),
        })
    }

    /// Those that do not repeat it. In one column, a symbol may be spelt like the name.
    pub fn under(&self, header: usize) -> impl Iterator<Item = usize> + Clone {
        let (text, is_lone) = (&self.lines[header].text, self.cells[header].count < 2);
        self.as_wide(header).filter(move |&at| is_lone || self.lines[at].text != *text)
    }

    /// How far a line speaks for this delimiter: values do, and values run together speak against it.
    pub fn weight(&self, at: usize) -> isize {
        let weigh = |cell: &str| match (Form::of(cell), cell.contains([',', ';', '\t'])) {
            (Form::Time, false) => isize::from(!self.is_whole()),
            (form, _) if form != Form::Time && is_value(cell) && !cell.ends_with(',') => 1,
            (_, is_run) => -isize::from(is_run && !cell.starts_with(char::is_alphabetic)),
        };
        self.cells[at].iter().map(|cell| weigh(pair(cell).map_or(cell, |pair| pair.1))).sum()
    }

    /// The lines that hold values and have the commonest shape, or on a `live` pipe the latest.
    pub fn rows(&self, live: bool) -> Option<Vec<usize>> {
        let shape = |at: usize| {
            let mut keys = Vec::from_iter(self.cells[at].iter().map(|cell| Some(pair(cell)?.0)));
            keys.sort();
            ((keys.len() > 1 || self.is_whole()) && self.weight(at) > 0).then_some(keys)
        };
        let (all, shapes) = (self.lines.len(), Vec::from_iter((0..self.lines.len()).map(shape)));
        let (usual, _) = commonest(shapes[if live { all - 1 } else { 0 }..].iter().flatten())?;
        let rows = Vec::from_iter((0..all).filter(|&at| shapes[at].as_ref() == Some(usual)));
        // A few such lines are titles, or labels like "Pump 2".
        let (share, below) =
            (if self.is_whole() || self.is_spaced() { 2 } else { 5 }, all - rows[0]);
        (below == 1 || (rows.len() > 1 && (live || share * rows.len() > below))).then_some(rows)
    }

    /// The first line that has all the `wanted` names, unless it is a title: more lines are as wide
    /// as a later one. A row or a repeat of the header never has more than the header above it.
    pub fn header_by_name(&self, wanted: &[String]) -> Option<usize> {
        let has_rows = |at: usize| 2 * self.as_wide(at).count() + at + 1 >= self.lines.len();
        // A line left whole is not the list of its own columns.
        let joins = |at: usize| !self.is_whole() || self.lines[at].text.contains('"');
        let list = |at, names: &[String]| rejoin(wanted, if joins(at) { names } else { &[] });
        let has_all = |at, names: &[String]| first_missing(&list(at, names), names).is_none();
        // A row has the name too, after `--state idle`.
        let is_row = |at: usize, own: &Cells| {
            let is_name = |(a, b): (&str, &str)| a == b && !is_value(a) && has(wanted, a);
            let is_like = |row: &Cells| row.count == own.count && row.iter().ne(own.iter());
            let mut rows = self.cells.iter().zip(0..).filter(|(row, _)| row.iter().any(is_value));
            let shares = |row: &Cells| row.iter().zip(own.iter()).any(is_name);
            own.iter().any(is_value)
                && rows.any(|(row, to)| is_like(row) && (to < at || shares(row)))
        };
        (0..self.lines.len().min(SEARCHED))
            .filter(|&at| !wanted.is_empty() && has_all(at, &self.names(at)))
            .filter(|&at| !is_row(at, &self.cells[at]) && (!self.is_spaced() || has_rows(at)))
            .max_by_key(|&at| (self.as_wide(at).count(), Reverse(at)))
    }

    /// The first line that is as wide as the `rows`, has a word above a value, and is no title.
    pub fn header_by_shape(&self, rows: &[usize]) -> Option<usize> {
        let cells = || rows.iter().map(|&row| &self.cells[row]);
        let width = cells().map(|row| row.filled).max()?;
        // A header with a value in it is the first of the rows.
        let form = |column: usize| {
            Form::of_column(cells().skip(usize::from(rows.len() > 1)).map(|row| &row[column]))
        };
        let forms = Vec::from_iter((0..width).map(form));
        let is_word = |(name, form): (&str, &Form)| {
            let is_other = *form != Form::Text && *form != Form::of(name);
            is_other && name.contains(char::is_alphabetic) && !is_gap_in_numbers(name)
        };
        let has_word = |row: &Cells| row.iter().zip(&forms).any(is_word);
        // "Rate,100" has the shape of a row, but its label never comes again.
        let recurs =
            |label: &str| label.is_empty() || cells().filter(|row| &row[0] == label).count() > 1;
        // Nor has a line of means a time.
        let is_timed =
            |row: &Cells| (0..width).all(|at| forms[at] != Form::Time || is_value(&row[at]));
        let is_row =
            |row: &Cells| !has_word(row) && is_timed(row) && (is_value(&row[0]) || recurs(&row[0]));
        let first = rows[cells().position(is_row).unwrap_or(0)];
        // "0.5um" may name a column whose numbers have another unit.
        let is_reading = |cell @ (name, _): (&str, &Form)| match (pair(name), Form::of(name)) {
            (Some((_, value)), _) => value.starts_with(char::is_numeric),
            (_, Form::Number(_)) if is_word(cell) => false,
            (_, Form::Time) if name.starts_with(char::is_alphabetic) => false,
            _ => (name.contains(['.', ':']) || name.starts_with("0x")) && is_value(name),
        };
        let has_words = |at: usize| self.cells[at].iter().any(|name| name.contains(' '));
        let is_title = |at| self.is_prose(at) && (has_words(at) || !self.is_prose(first));
        let is_header = |&at: &usize| {
            let (names, named) = (&self.cells[at], self.cells[at].filled);
            let is_near =
                names.count >= width || !has_words(at) || self.is_quoted(first) || !is_title(at);
            // Without names, pandas numbers its columns.
            let is_numbered = named > 2 && names.iter().eq((0..named).map(|at| at.to_string()));
            (named == width
                || (is_near && 2 * named >= width && self.under(at).any(|row| row == first)))
                && (is_numbered || (has_word(names) && names[0].parse::<u64>().is_err()))
                && !names.iter().zip(forms.iter().chain(repeat(&Form::Text))).any(is_reading)
        };
        let is_empty =
            |column: usize| cells().skip(rows.len() / 2).all(|row| row[column].is_empty());
        let empty = Vec::from_iter((0..width).map(is_empty));
        let rank = |&at: &usize| {
            let names = &self.cells[at];
            let most = width - usize::from(self.is_quoted(first));
            let over_values =
                names.iter().zip(&empty).filter(|(name, empty)| !name.is_empty() && !**empty);
            let different = HashSet::<&str>::from_iter(over_values.map(|(name, _)| name));
            let has_units = self.is_spaced() && self.lines[at].text.contains(['/', '[', '(']);
            let is_setting = names.iter().any(|name| name.contains('.') && is_value(name));
            let may_be_title = is_title(at) || self.is_spaced() || names.filled == 1;
            Candidate {
                tops_short_rows: at + 1 == first && self.leaves_off_last(at),
                different_names: different.len().min(most),
                is_not_marked: !(self.lines[at].text.starts_with('#') && empty[0]),
                is_plain: !has_units && !is_setting,
                place: (!may_be_title).then_some(Reverse(at)),
            }
        };
        (0..first.clamp(1, SEARCHED)).filter(is_header).max_by_key(rank)
    }

    /// In one column, a title, a name and a symbol have the same shape. A line is taken for a title on
    /// two signs and for the header on none.
    pub fn header_of_one_column(&self) -> Result<Option<usize>> {
        const ADVICE: &str = "Name the column with --observe or, with no header, with --columns";
        let (lines, last) = (&self.lines, self.lines.len() - 1);
        let text = |at: usize| self.cells[at][0].trim_end_matches([',', ';', '\t']);
        let place = |at: usize| format!("line {}: {}", lines[at].number, excerpt(text(at)));
        // Symbols and units come again, and titles and names, even "5V", do not.
        let form =
            |at| Some(Form::of(text(at))).filter(|form| *form > Form::Number(Some("".into())));
        let is_reading = |at| {
            is_value(text(at))
                && (form(at).is_none() || (at + 1..=last).any(|to| form(to) == form(at)))
        };
        let is_row = |at| is_reading(at) || (at + 1..=last).any(|to| text(to) == text(at));
        let Some(header) = (0..last.max(1)).take_while(|&at| !is_row(at)).last() else {
            ensure!(
                is_value(text(0)),
                "{} appears again below, so it may be a reading and not a header. {ADVICE}",
                place(0)
            );
            return Ok(None);
        };
        let has_blank_below = |at: usize| lines[at + 1].number > lines[at].number + 1;
        let over_numbers = (header + 1..=last).all(|at| is_value(text(at)))
            && (header + 1..=last).any(|at| text(at).contains(char::is_numeric));
        for at in (0..header).filter(|&at| !is_remark(&lines[at].text)) {
            let parted = (at..header).any(has_blank_below) && !(header..last).any(has_blank_below);
            match u8::from(text(at).contains(' ')) + u8::from(parted) + u8::from(over_numbers) {
                0 => return Ok(Some(at)),
                1 => bail!("{} could be the header, or a title above it. {ADVICE}", place(at)),
                _ => {}
            }
        }
        Ok(Some(header))
    }
}
