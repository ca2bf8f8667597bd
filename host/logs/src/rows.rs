//! A log's rows as observations, one at a time and in constant memory.

use crate::damage::Fault::{self, Damaged, Refused};
use crate::form::{Form, is_gap, is_gap_in_numbers};
use crate::table::Table;
use anyhow::{Result, bail};
use std::{collections::HashSet, mem::replace};
use uhmm_trainer::kinds::{Emission, Quantised};
use uhmm_trainer::model::MAX_CLASSES;
use uhmm_trainer::text::some_of;
use uhmm_trainer::{Labels, MAX_LABEL_BYTES, Row, RowSource};

const NOT_SYMBOLS: &str = ". If these are measurements, train with --emission gaussian or codebook";

/// What an observed column holds.
#[derive(Clone, Default)]
pub enum Observed {
    #[default]
    Numbers,
    /// A classifier's, which become probabilities.
    Outputs(Quantised),
    /// A model's symbols.
    Symbols(Labels),
    /// The symbols met so far.
    NewSymbols(Labels),
}

impl Observed {
    pub fn of(emission: &Emission) -> Vec<Self> {
        let each = emission.by_column().map(|(part, _)| match (part.symbols(), part.outputs()) {
            ([], None) => Self::Numbers,
            ([], Some(outputs)) => Self::Outputs(outputs),
            (symbols, _) => Self::Symbols(Labels::new(symbols)),
        });
        each.collect()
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
    /// A model's states and classes, which stand for labels that differ only in case.
    pub spellings: [&'a [String]; 2],
    /// Whether blank lines part sequences, if no column does.
    pub left_right: bool,
    /// Whether the log is a spotter's. The readings of gestures never hold.
    pub is_spotted: bool,
}

impl Columns<'_> {
    pub fn names(&self) -> Vec<String> {
        let others = [self.label, self.sequence, self.class].into_iter().flatten();
        self.observed.iter().cloned().chain(others.map(String::from)).collect()
    }
}

#[derive(Default)]
pub struct Rows {
    pub table: Table,
    pub(crate) observed: Vec<Observed>,
    pub columns: Vec<usize>,
    /// The columns of the label, the sequence and the class.
    pub(crate) others: [Option<usize>; 3],
    /// The name that the label's column was asked for by.
    pub(crate) label_column: Option<String>,
    pub(crate) spellings: [Labels; 2],
    /// Where blank lines part sequences, the fewest that lie between two rows.
    spacing: Option<u64>,
    /// The last label that was not UTF-8.
    garbled: String,
    /// The current row's numbers, or its symbol's number. NaN is a missing one.
    pub values: Vec<f32>,
    /// The label of the last row that was not damaged.
    pub label: Option<usize>,
    pub labels: Labels,
    /// The label, the sequence and the class, as the last sound row spelt them.
    pub(crate) texts: [String; 3],
    pub starts_sequence: bool,
}

impl Rows {
    /// Columns beyond those in `observed` hold numbers.
    pub fn new(mut table: Table, names: Columns, mut observed: Vec<Observed>) -> Result<Self> {
        observed.resize(names.observed.len(), Observed::Numbers);
        let columns = names.observed.iter().map(|name| table.column(name));
        let (columns, mut seen) = (columns.collect::<Result<Vec<_>>>()?, HashSet::new());
        let find = |name: Option<&str>| name.map(|name| table.column(name)).transpose();
        let others = [find(names.label)?, find(names.sequence)?, find(names.class)?];
        if let Some(&twice) = columns.iter().find(|&column| !seen.insert(column)) {
            bail!("{}: column {:?} would be observed twice", table.name, table.columns[twice]);
        }
        if !columns.is_empty() {
            table.observed = columns.clone();
        }
        others.iter().flatten().for_each(|&at| table.forms[at] = Form::Text);
        for (&at, observed) in columns.iter().zip(&observed) {
            let (cells, form) = (table.sample.iter().map(|row| &row[at]), &mut table.forms[at]);
            *form = match observed {
                Observed::Numbers | Observed::Outputs(_) => {
                    table.numbers.foresee(cells);
                    form.clone().max(Form::Number(None))
                }
                Observed::NewSymbols(_) if *form > Form::Number(None) => Form::Word,
                Observed::NewSymbols(_) => Form::Text,
                Observed::Symbols(Labels { names, .. }) => {
                    table.may_spell_header = names.contains(&table.columns[at]);
                    table.words.extend(names.iter().cloned());
                    if names.concat().contains(' ') { Form::Text } else { Form::Word }
                }
            };
        }
        // The last row may be cut short.
        let rows = table.sample.iter().rev().skip(1).filter(|row| table.is_whole(row));
        let cells = Vec::from_iter(rows).into_iter().flat_map(|row| row.iter().zip(&table.forms));
        table.words.extend(cells.filter(|cell| *cell.1 == Form::Text).map(|cell| cell.0.into()));
        let spacing = (names.left_right && names.sequence.is_none()).then_some(u64::MAX);
        let (values, spellings) = (vec![0.0; columns.len()], names.spellings.map(Labels::new));
        let label_column = names.label.map(String::from);
        Ok(Self {
            table,
            observed,
            columns,
            others,
            label_column,
            spellings,
            spacing,
            values,
            ..Self::default()
        })
    }

    /// Has a frame spell only the cells whose text is read: by these rows, or as one of the columns `also`.
    pub(crate) fn spell_only(&mut self, also: impl Iterator<Item = usize>) {
        let Some(cursor) = &mut self.table.frame else { return };
        cursor.is_spelt.fill(false);
        for (&at, observed) in self.columns.iter().zip(&self.observed) {
            let has_numbers = cursor.frame.columns[at].values.number(0).is_some();
            cursor.is_spelt[at] = !(has_numbers && matches!(observed, Observed::Numbers));
        }
        self.others.into_iter().flatten().chain(also).for_each(|at| cursor.is_spelt[at] = true);
    }

    /// The current row's observation, unless it is a gap.
    pub fn observation(&self) -> Option<&[f32]> {
        Some(&self.values[..]).filter(|values| !uhmm_trainer::is_gap(values))
    }

    /// The current row's number in a column, or `None` if it is missing.
    fn number(&mut self, at: usize) -> Result<Option<f32>, Fault> {
        if let Some(number) = self.table.frame.as_ref().and_then(|frame| frame.number(at)) {
            return Ok(self.table.reading(number));
        }
        let (text, form) = (&self.table.cells[at], &mut self.table.forms[at]);
        if *form == Form::Number(None) {
            *form = Form::of(text).max(Form::Number(None));
        }
        let unit = if let Form::Number(Some(unit)) = form { unit } else { "" };
        match self.table.numbers.parse(text, unit) {
            Err(_) if is_gap_in_numbers(text) => Ok(None),
            number => number.map(|x| Some(x).filter(|x| !self.table.missing.contains(x))),
        }
    }

    /// The same for a quantised output.
    fn output(&mut self, at: usize, outputs: Quantised) -> Result<Option<f32>, Fault> {
        let [least, greatest] = outputs.range();
        let cause = || {
            Damaged(format!(
                "is not a whole number from {least} to {greatest}, as this model's outputs are"
            ))
        };
        self.number(at)?.map(|output| outputs.probability(output).ok_or_else(cause)).transpose()
    }

    /// The same for a symbol. A model's own may be spelt like a gap, and among levels `ovf` is one.
    fn symbol(&mut self, index: usize, at: usize) -> Result<Option<f32>, Fault> {
        let number = |symbol: Option<usize>| symbol.map(|symbol| symbol as f32);
        if self.table.missing.iter().any(|&code| self.table.cells[at].parse() == Ok(code)) {
            return Ok(None);
        } else if let Observed::Symbols(known) | Observed::NewSymbols(known) = &self.observed[index]
            && let symbol @ Some(_) = known.find(&self.table.cells[at])
        {
            return Ok(number(symbol));
        }
        self.check_text(at)?;
        let (text, is_word) = (&self.table.cells[at], self.table.forms[at] == Form::Word);
        let is_gap = || is_gap(text) || (is_word && is_gap_in_numbers(text));
        let known = match &mut self.observed[index] {
            Observed::NewSymbols(symbols) if !is_gap() => {
                let cause = || {
                    Refused(format!(
                        "takes the column over its limit of 255 different symbols{NOT_SYMBOLS}"
                    ))
                };
                return symbols
                    .find_or_add(text, uhmm::MAX_SYMBOLS)
                    .ok_or_else(cause)
                    .map(|symbol| number(Some(symbol)));
            }
            Observed::Symbols(known) => known,
            _ => return Ok(None),
        };
        let symbol = known.find(known.spell(text));
        if symbol.is_some() || is_gap() {
            return Ok(number(symbol));
        }
        // Beside other columns, a number that no symbol has is out of range, as on a device.
        let is_wild = |value: &f32| {
            value.is_finite() && !(0.0..=known.names.len() as f32 - 1.0).contains(value)
        };
        if let wild @ Some(_) =
            text.parse().ok().filter(|value| self.columns.len() > 1 && is_wild(value))
        {
            return Ok(wild);
        }
        let advice = if Form::of(text) == Form::Text { "" } else { NOT_SYMBOLS };
        let cause = format!("is not one of the model's symbols: {}{advice}", some_of(&known.names));
        let is_torn = known.names.iter().any(|name| name.starts_with(text));
        Err(if is_torn || self.table.account.live { Damaged(cause) } else { Refused(cause) })
    }

    /// Checks that a cell could be a label. Noise does not repeat itself, as another encoding does.
    fn check_text(&mut self, at: usize) -> Result<(), Fault> {
        const GARBLED: &str = "is not UTF-8 text: save the file as UTF-8";
        Err(match &self.table.cells[at] {
            text if text.len() > MAX_LABEL_BYTES => Refused("has over 1000 bytes".into()),
            text if text.contains('\n') => Refused("has a line break. Is a quote open?".into()),
            text if !text.contains(['\u{FFFD}', '\0']) => return Ok(()),
            text if replace(&mut self.garbled, text.into()) == text => Refused(GARBLED.into()),
            _ => Damaged(GARBLED.into()),
        })
    }

    /// Takes a change in the label, the sequence or the class.
    fn change(&mut self, which: usize, at: usize) -> Result<(), Fault> {
        self.check_text(at)?;
        let text = &self.table.cells[at];
        match (which, is_gap(text)) {
            (0, true) => self.label = None,
            (0, false) => {
                let label = self.labels.find_or_add(self.spellings[0].spell(text), MAX_CLASSES);
                self.label = Some(label.ok_or_else(|| {
                    Refused("takes the column over its limit of 1024 labels".into())
                })?);
            }
            (1, true) => return Err(Refused("is empty or NA".into())),
            (_, true) => {
                return Err(Refused("is empty or NA. Give it a class, such as none".into()));
            }
            (_, false) => self.starts_sequence = true,
        }
        text.clone_into(&mut self.texts[which]);
        Ok(())
    }

    /// Reads the current row's cells, as far as the first that has a fault.
    fn read(&mut self) -> Result<(), (usize, Fault)> {
        for index in 0..self.columns.len() {
            let at = self.columns[index];
            let value = match self.observed[index] {
                Observed::Numbers => self.number(at),
                Observed::Outputs(outputs) => self.output(at, outputs),
                _ => self.symbol(index, at),
            };
            self.values[index] = value.map_err(|fault| (at, fault))?.unwrap_or(f32::NAN);
        }
        for (which, at) in (0..).zip(self.others).filter_map(|(which, at)| Some((which, at?))) {
            if self.texts[which].is_empty() || self.texts[which] != self.table.cells[at] {
                self.change(which, at).map_err(|fault| (at, fault))?;
            }
        }
        Ok(())
    }

    /// Moves to the next row. Returns whether there was one.
    pub fn advance(&mut self) -> Result<bool> {
        if !self.table.advance()? {
            return Ok(false);
        }
        self.starts_sequence = self.table.account.rows == 1;
        if let Some(usual) = self.spacing.as_mut().filter(|_| !self.starts_sequence) {
            *usual = self.table.blanks.min(*usual);
            self.starts_sequence = self.table.blanks > *usual;
            self.table.account.parts += usize::from(self.starts_sequence);
        }
        if let Some(Err((at, fault))) = (!self.table.is_damaged).then(|| self.read()) {
            self.table.note(&[at], fault)?;
        }
        if self.table.is_damaged {
            self.values.fill(f32::NAN);
        } else {
            self.table.account.count_gaps(&self.values);
        }
        Ok(true)
    }
}

impl RowSource for Rows {
    fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        let has_one = self.advance()?;
        Ok(has_one.then_some(Row {
            values: &self.values,
            starts_sequence: self.starts_sequence,
            label: self.label,
        }))
    }

    fn labels(&self) -> &Labels {
        &self.labels
    }

    fn is_live(&self) -> bool {
        self.table.account.live
    }
}
