//! A log's rows, told from its other lines.

use crate::cells::{Cells, Splitter};
use crate::damage::{Account, Fault, Fault::*, Listener};
use crate::form::{Form, is_gap_in_numbers, is_value};
use crate::frame::{Cursor, Frame};
use crate::keys::Syntax;
use crate::layout::{Ask, Layout, find};
use crate::lines::{Input, Line, Lines, MAX_LINE_BYTES, is_empty_row, is_remark};
use crate::names::{NameIndex, first_missing, rejoin, split_list};
use crate::number::{Mark, Numbers};
use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use std::{collections::BTreeSet, fmt::Display, fs::File, io, path::Path, path::PathBuf};
use uhmm_trainer::Finding;
use uhmm_trainer::text::{count, excerpt, same_name, some_of, unescaped};

/// How logs are read.
#[derive(Clone, Default)]
pub struct Source {
    /// A name for each field, with commas between, for a log that has no header or the wrong one.
    pub columns: Option<String>,
    /// A column whose value changes where a new sequence starts.
    pub sequence: Option<String>,
    /// The decimal mark, for a file whose numbers leave it in doubt.
    pub decimal: Option<Mark>,
    /// Numbers that stand for a missing reading.
    pub missing: Vec<f32>,
    /// Words that do so.
    pub missing_words: Vec<String>,
    /// Whether to refuse a log at its first stray line or damaged row.
    pub strict: bool,
    pub listener: Listener,
}

impl Source {
    /// Opens a log, or standard input for `-`. With `row_by_row`, a pipe or a device is live.
    pub fn open(&self, path: &Path, wanted: &[String], row_by_row: bool) -> Result<Table> {
        let (name, is_file) = (path.display().to_string(), path.is_file());
        if name == "-" {
            return self.read("standard input", Box::new(io::stdin()), wanted, row_by_row);
        }
        let file = File::open(path).with_context(|| name.clone())?;
        let table = self.read(&name, Box::new(file), wanted, row_by_row && !is_file)?;
        Ok(Table { path: is_file.then(|| path.into()), ..table })
    }

    /// Reads as far as the rows. If they are `live`, each is answered before the next is written.
    pub fn read(&self, name: &str, input: Input, wanted: &[String], live: bool) -> Result<Table> {
        let (mut lines, given) = (Lines::new(input), self.columns.as_deref().map(split_list));
        let ask = Ask { wanted, given: &given.unwrap_or_default(), live };
        let Layout { mut splitter, names, header, last_is_optional, caution } =
            find(&mut lines, &self.missing_words, ask).context(name.to_owned())?;
        splitter.gaps = self.missing_words.clone();
        if !caution.is_empty() {
            self.listener.tell(format_args!("{name}: {caution}"));
        }
        let named = names.iter().rposition(|name| !name.is_empty()).map_or(1, |last| last + 1);
        let mut table = Table {
            width: (named - usize::from(last_is_optional), names.len()),
            numbers: Numbers::new(self.decimal, splitter.delimiter),
            splitter,
            lines,
            ..self.table(name, names, live)
        };
        while table.line.number < header && table.lines.next(&mut table.line)? {
            // Unlike a title, a row has a value or a label that comes again.
            let (own, below) = (table.splitter.cells(&table.line.text), table.look_ahead(20, 0)?);
            let is_same = |(a, b): (&str, &str)| a == b && !a.is_empty() && !table.index.has(a);
            let recurs = |row: &Cells| own.iter().zip(row.iter()).any(is_same);
            let is_row = own.iter().any(is_value) || below.iter().any(recurs);
            if table.line.number < header && own.fits(table.width) && is_row {
                table.note(&[], Stray("this row is above the header".into()))?;
            }
        }
        table.with_sample()
    }

    /// Opens a frame, which must have the `wanted` columns.
    pub(crate) fn open_frame(&self, frame: Frame, wanted: &[String]) -> Result<Table> {
        let name = &frame.name;
        let names = Vec::from_iter(frame.columns.iter().map(|column| column.name.clone()));
        if let Some(missing) = first_missing(&rejoin(wanted, &names), &names) {
            bail!("{name}: there is no column {missing:?}. The columns are: {}", some_of(&names));
        }
        ensure!(frame.rows > 0 && !names.is_empty(), "{name} is empty");
        let mut table = self.table(name, names, false);
        table.numbers = Numbers::new(self.decimal.or(Some(Mark::Point)), b',');
        table.frame = Some(Cursor::new(frame, self.missing_words.clone()));
        table.with_sample()
    }

    /// A table with no rows yet.
    fn table(&self, name: &str, columns: Vec<String>, live: bool) -> Table {
        let Self { listener, strict, missing, .. } = self.clone();
        Table {
            name: name.into(),
            width: (columns.len(), columns.len()),
            observed: (0..columns.len()).collect(),
            index: NameIndex::new(&columns),
            columns,
            account: Account { listener, strict, live, ..Account::default() },
            missing,
            ..Table::default()
        }
    }
}

#[derive(Default)]
pub struct Table {
    pub name: String,
    /// The file, unless the rows come from a pipe or a device.
    pub path: Option<PathBuf>,
    pub columns: Vec<String>,
    pub forms: Vec<Form>,
    pub numbers: Numbers,
    /// The numbers that stand for a missing reading.
    pub missing: Vec<f32>,
    pub account: Account,
    /// The first rows, and the labels in them or in the model, by which a piece of a row is known.
    pub sample: Vec<Cells>,
    pub words: BTreeSet<String>,
    /// The current row, whether it is damaged, and the most empty lines in a run above it.
    pub line: Line,
    pub cells: Cells,
    pub is_damaged: bool,
    pub blanks: u64,
    /// Whether a column has a symbol of its own name.
    pub may_spell_header: bool,
    /// The observed columns. A line that names its values is a row only if it has one of these.
    pub(crate) observed: Vec<usize>,
    /// The rows come from a frame, or else from lines.
    pub(crate) frame: Option<Cursor>,
    index: NameIndex,
    lines: Lines,
    splitter: Splitter,
    /// The number of columns up to the last that has a name, and of all.
    width: (usize, usize),
}

impl Table {
    /// A number from a frame, unless it stands for a missing reading.
    #[inline]
    pub fn reading(&self, number: f32) -> Option<f32> {
        Some(number).filter(|own| own.is_finite() && !self.missing.contains(own))
    }

    /// Takes its first rows as its sample, and finds each column's form there.
    fn with_sample(mut self) -> Result<Self> {
        let sample = self.look_ahead(1000, 4 << 20)?;
        let form = |at: usize| {
            let mut cells = sample.iter().map(move |row| &row[at]);
            if self.frame.as_ref().is_some_and(|own| own.holds_numbers(at)) {
                // In an array of numbers, one stands for all.
                Form::of_column(cells.find(|own| !is_gap_in_numbers(own)).into_iter())
            } else {
                Form::of_column(cells)
            }
        };
        Ok(Self { forms: (0..self.width.1).map(form).collect(), sample, ..self })
    }

    /// What its rows' numbers count: a file's lines from 1, or a frame's rows from 0.
    pub(crate) fn unit(&self) -> &'static str {
        if self.frame.is_some() { "row" } else { "line" }
    }

    /// The next rows of the right width. Of a live pipe, only those that have been read.
    pub fn look_ahead(&mut self, rows: usize, bytes: usize) -> Result<Vec<Cells>> {
        if let Some(frame) = &self.frame {
            return Ok(frame.look_ahead(rows, bytes));
        }
        let Self { lines, splitter, width, account, name, .. } = self;
        lines.look_ahead(if account.live { 0 } else { rows }, bytes).context(name.clone())?;
        let rows = lines.ahead.iter().take(rows).map(|line| splitter.cells(&line.text));
        Ok(rows.filter(|row| row.filled > 0 && row.fits(*width)).collect())
    }

    /// The rows by which a column is judged.
    pub fn survey(&mut self) -> Result<Vec<Cells>> {
        self.look_ahead(50_000, 16 << 20)
    }

    /// Whether the rows must have a cell for a column.
    pub(crate) fn is_required(&self, column: usize) -> bool {
        column < self.width.0
    }

    /// Whether a column comes from a logger's prefix, or is a frame's index.
    pub(crate) fn is_prefix(&self, column: usize) -> bool {
        self.splitter.keys.as_ref().is_some_and(|keys| column >= keys.own)
            || self.frame.as_ref().is_some_and(|own| own.frame.columns[column].is_index)
    }

    /// The column of a name: in its own letter case if there is one, or else in any.
    pub fn column(&self, name: &str) -> Result<usize> {
        let alike = self.index.places(name);
        let exact = alike.iter().copied().filter(|&at| self.columns[at] == name);
        match (&Vec::from_iter(exact)[..], alike) {
            ([index], _) | ([], [index]) => Ok(*index),
            _ => bail!("{}: more than one column is called {name:?}", self.name),
        }
    }

    /// An error in some columns of the current row.
    pub fn fault(&self, columns: &[usize], cause: impl Display) -> Error {
        let names = Vec::from_iter(columns.iter().map(|&column| self.columns[column].clone()));
        self.locate(&Finding::in_row(0, &names, cause))
    }

    /// A finding on the current row, with its file and its line.
    pub fn locate(&self, finding: &Finding) -> Error {
        anyhow!(finding.located(format_args!(
            "{}, {} {}",
            self.name,
            self.unit(),
            self.line.number
        )))
    }

    /// Accounts for a fault in the current line, or refuses the log for it.
    pub fn note(&mut self, columns: &[usize], fault: Fault) -> Result<()> {
        self.is_damaged = matches!(fault, Damaged(_));
        let (Stray(cause) | Damaged(cause) | Refused(cause)) = &fault;
        let shown = columns.first().map_or(String::new(), |&at| excerpt(&self.cells[at]) + " ");
        self.account.add(&fault, self.fault(columns, shown + cause))
    }

    /// Whether a row is as wide as the table, and each of its cells has its column's form.
    pub fn is_whole(&self, row: &Cells) -> bool {
        row.fits(self.width) && row.iter().zip(&self.forms).all(|(cell, form)| form.holds(cell))
    }

    /// The shortest known label that starts so.
    fn word_from(&self, start: &str) -> Option<&String> {
        self.words.range(start.to_owned()..).next().filter(|word| word.starts_with(start))
    }

    /// Takes in the lines that a quoted cell runs over. A row with values shows that it was torn.
    fn close_quote(&mut self) -> Result<()> {
        let (mut next, mut more, mut is_closed) = (Line::default(), String::new(), false);
        while !is_closed && more.len() < MAX_LINE_BYTES && self.lines.next(&mut next)? {
            let row = self.splitter.cells(&next.text);
            let has_values =
                self.forms.iter().any(|form| matches!(form, Form::Time | Form::Number(Some(_))));
            if has_values && self.is_whole(&row) && next.text.matches('"').count() % 2 == 0 {
                self.lines.ahead.push_front(next);
                return Ok(());
            }
            is_closed = self.splitter.split(&format!("\"{}", next.text), &mut Cells::default());
            more.extend(["\n", &next.text]);
        }
        self.cells = self.splitter.cells(&(self.line.text.clone() + &more));
        let is_row = more.is_empty() || (is_closed && self.cells.fits(self.width));
        if is_row { Ok(()) } else { Err(self.fault(&[], "a quote is not closed")) }
    }

    /// Whether a line that is no whole row is not even a damaged one: words outweigh its readings.
    fn is_stray(&self) -> bool {
        let (fits, number) = (self.cells.fits(self.width), Form::Number(None));
        let cells = self.cells.iter().zip(self.forms.iter().chain(std::iter::repeat(&number)));
        let (mut readings, mut words, first) = (0, 0, &self.cells[0]);
        for (cell, form) in cells.filter(|(cell, _)| !cell.is_empty()) {
            let is_digits = cell.contains(char::is_numeric) && !cell.contains(char::is_lowercase);
            let is_time = fits && *form == Form::Time && form.holds(cell);
            let is_label = [cell, unescaped(cell)].iter().any(|own| self.word_from(own).is_some());
            let is_reading = is_digits || is_time || number.holds(cell) || is_label;
            readings += usize::from(is_reading);
            words += usize::from(!is_reading && (*form > Form::Word || cell.contains(' ')));
        }
        // Only where spaces divide it is a sentence often as wide as a row.
        let is_cut_up = !fits || self.splitter.delimiter == b' ';
        let is_word = is_cut_up && words > 0 && first.starts_with(char::is_alphabetic);
        let is_aside = (is_word || same_name(first, "total")) && self.forms[0] > Form::Word;
        let is_sentence = readings == 0 || (is_cut_up && words >= readings + usize::from(fits));
        (is_sentence && self.line.text != "-") || is_aside || is_remark(&self.line.text)
    }

    /// What is wrong with the current row as a whole. One that lacks its line's end is cut short if
    /// its last cell is shorter than any other in that column, or is the start of a label.
    fn damage(&self) -> Option<Fault> {
        const HINT: &str =
            ". Is there an unquoted decimal comma, or an unquoted delimiter in a label?";
        let (fields, (named, all)) = (self.cells.count, self.width);
        let named = self.splitter.keys.as_ref().map_or(named, |keys| keys.own);
        let (last, others) = (&self.cells[named - 1], self.sample.iter().rev().skip(1));
        let is_short = || match self.forms[named - 1] > Form::Word {
            true => others.len() >= 20 && { others }.all(|row| row[named - 1].len() > last.len()),
            false => !last.is_empty() && self.word_from(last).is_some_and(|word| word != last),
        };
        if self.cells.fits(self.width) {
            return (self.line.is_cut && is_short()).then(|| Damaged("it is cut short".into()));
        }
        let hint = if fields > all { HINT } else { "" };
        Some(Damaged(format!("the row has {} instead of {all}{hint}", count(fields, "field"))))
    }

    /// Takes in the lines that go on with the current row, until it is whole or a name comes again.
    fn join_lines(&mut self) -> Result<()> {
        let mut next = Line::default();
        while self.observed.iter().any(|&at| self.cells[at].is_empty())
            && self.lines.next(&mut next).with_context(|| self.name.clone())?
        {
            let more = self.splitter.cells(&next.text);
            let mut given = self.observed.iter().filter(|&&at| !more[at].is_empty()).peekable();
            if given.peek().is_none() || given.any(|&at| !self.cells[at].is_empty()) {
                self.lines.ahead.push_front(next);
                break;
            }
            self.cells.complete(&more);
            self.account.joined += 1;
        }
        Ok(())
    }

    /// Accounts for a line that names its values. Returns whether it is a row.
    fn take_record(&mut self) -> Result<bool> {
        let is_torn = self.cells.count == 0;
        if !is_torn && self.observed.iter().all(|&at| self.cells[at].is_empty()) {
            self.note(&[], Stray(format!("{} is not a row", excerpt(&self.line.text))))?;
            return Ok(false);
        }
        self.account.rows += 1;
        if !is_torn && self.splitter.keys.as_ref().is_some_and(|keys| keys.spreads(&self.observed))
        {
            self.join_lines()?;
        }
        // An object shows its own end.
        let is_json = self.splitter.keys.as_ref().is_some_and(|keys| keys.syntax == Syntax::Json);
        let fault = match is_torn {
            true => Some(Damaged(format!("{} is not a whole row", excerpt(&self.line.text)))),
            false => self.damage().filter(|_| !is_json),
        };
        fault.map_or(Ok(()), |fault| self.note(&[], fault)).map(|()| true)
    }

    /// Moves to the next row, which may be damaged. Returns whether there was one.
    pub fn advance(&mut self) -> Result<bool> {
        let (mut run, repeats) = (0, self.account.repeats);
        (self.blanks, self.is_damaged) = (0, false);
        if let Some(cursor) = self.frame.as_mut().filter(|own| own.next < own.frame.rows) {
            cursor.spell(cursor.next, &mut self.cells);
            self.line.number = cursor.next as u64;
            cursor.next += 1;
            self.account.rows += 1;
            return Ok(true);
        }
        while self.lines.next(&mut self.line).with_context(|| self.name.clone())? {
            if !self.splitter.split(&self.line.text, &mut self.cells) {
                self.close_quote()?;
            }
            run += self.line.blanks + 1;
            // A line of just "" is how pandas writes a gap in a file of one column.
            let (row, is_lone) = (&self.cells, self.width.1 == 1 && self.cells.count == 1);
            if row.filled == 0 && !is_lone && is_empty_row(&self.line.text) {
                continue;
            }
            self.blanks = self.blanks.max(std::mem::take(&mut run) - 1);
            if self.splitter.keys.is_some() {
                if self.take_record()? {
                    return Ok(true);
                }
                continue;
            }
            let cells = || row.iter().filter(|cell| !cell.is_empty()).map(unescaped);
            let names = || self.columns.iter().map(String::as_str).filter(|name| !name.is_empty());
            // "ERR,ERR" is a reading that failed, unless it lies where a header's units would.
            let may_be_units = self.account.rows == 0 || self.account.repeats > repeats;
            let is_uniform = || row.filled > 1 && cells().all(|cell| cell == &row[0]);
            let has_failed = || !may_be_units && row.fits(self.width) && is_uniform();
            if self.width.1 > 1 && !self.may_spell_header && cells().eq(names()) {
                self.account.repeats += 1;
            } else if self.is_whole(row) || has_failed() || !self.is_stray() {
                self.account.rows += 1;
                return self.damage().map_or(Ok(()), |fault| self.note(&[], fault)).map(|()| true);
            } else if self.width.1 > 1 && BTreeSet::from_iter(cells()) == names().collect() {
                bail!(self.fault(&[], "the columns change their order here: split the file"));
            } else {
                self.note(&[], Stray(format!("{} is not a row", excerpt(&self.line.text))))?;
            }
        }
        self.account.close(&self.name).map(|()| false)
    }
}
