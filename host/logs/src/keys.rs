//! The columns of a log whose lines name their own values.

use crate::form::is_value;
use crate::json::json_start;
use crate::lines::Line;
use crate::names::has;
use crate::pairs::{Field, Record};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap};

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Json,
    Pairs,
}

/// A line without a terminal's codes, such as the colours of ESP-IDF and Zephyr.
fn uncoloured(line: &str) -> Cow<'_, str> {
    let Some((plain, coded)) = line.split_once("\x1B[") else { return line.into() };
    let after_code = |piece| str::split_once(piece, |c: char| c.is_ascii_alphabetic());
    let pieces = coded.split("\x1B[").filter_map(after_code).map(|(_, rest)| rest);
    [plain].into_iter().chain(pieces).collect()
}

impl Syntax {
    /// A name that comes again in a line gets a number, as in `x_2`.
    fn parse(self, line: &str) -> Option<Record> {
        let line = uncoloured(line);
        if self == Self::Json {
            return Record::of_json(&line);
        }
        let mut record = Record::of_pairs(&line)?;
        let mut counts = BTreeMap::new();
        for Field { name, .. } in &mut record.fields {
            let count = *counts.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            if count > 1 {
                *name = format!("{name}_{count}");
            }
        }
        Some(record)
    }
}

/// The names in one line.
type Shape<'a> = BTreeSet<&'a str>;

fn shape(record: &Record) -> Shape<'_> {
    record.fields.iter().map(|field| &*field.name).collect()
}

/// The records whose shape is at least half as common as any. One that comes once must be the `last` line.
fn usual(records: &[(usize, Record)], last: usize) -> Vec<&(usize, Record)> {
    let mut counts = BTreeMap::new();
    records.iter().for_each(|(_, record)| *counts.entry(shape(record)).or_insert(0) += 1);
    let most = counts.values().copied().max().unwrap_or(0);
    let is_usual = |(at, record): &&(usize, Record)| match counts[&shape(record)] {
        1 => most == 1 && *at == last,
        count => 2 * count >= most,
    };
    records.iter().filter(is_usual).collect()
}

pub struct Keys {
    pub syntax: Syntax,
    /// Those of the lines' own values, and then those of their prefix.
    pub names: Vec<String>,
    /// How many are the lines' own.
    pub own: usize,
    /// Which of the first lines are rows.
    pub rows: Vec<usize>,
    columns: HashMap<String, usize>,
    /// The columns that the usual lines have.
    shapes: BTreeSet<BTreeSet<usize>>,
}

impl Keys {
    /// The names in the usual ones of a log's first lines, or of those that have a `wanted` name.
    pub fn find(lines: &[Line], wanted: &[String]) -> Option<Self> {
        [Syntax::Json, Syntax::Pairs].into_iter().find_map(|syntax| Self::by(syntax, lines, wanted))
    }

    fn by(syntax: Syntax, lines: &[Line], wanted: &[String]) -> Option<Self> {
        let counts = |Field { name, value }: &Field| match wanted {
            [] => syntax == Syntax::Json || is_value(value),
            _ => has(wanted, name),
        };
        let parse = |(at, line): (usize, &Line)| {
            let is_own = json_start(&line.text).is_some() == (syntax == Syntax::Json);
            let record = is_own.then(|| syntax.parse(&line.text))??;
            record.fields.iter().any(counts).then_some((at, record))
        };
        let records = Vec::from_iter(lines.iter().enumerate().filter_map(parse));
        let usual = usual(&records, lines.len() - 1);
        let (first, _) = usual.first()?;
        let known: Shape = usual.iter().flat_map(|(_, record)| shape(record)).collect();

        let (names, columns, shapes) = Default::default();
        let rows = usual.iter().map(|(at, _)| *at).collect();
        let mut keys = Self { syntax, names, own: 0, rows, columns, shapes };
        usual.iter().for_each(|(_, record)| keys.add_shape(record));
        for (at, record) in &records {
            let is_new =
                |field: &Field| !keys.columns.contains_key(&field.name) && has(wanted, &field.name);
            // An object cannot be torn, so a name that only some rows have is still a column.
            let is_row = syntax == Syntax::Json && at >= first && known.is_subset(&shape(record));
            if is_row || record.fields.iter().any(is_new) {
                keys.add_shape(record);
            }
        }
        keys.own = keys.names.len();
        for (name, _) in usual[0].1.of_prefix() {
            if !has(&keys.names, name) {
                keys.add(name);
            }
        }
        Some(keys)
    }

    fn add_shape(&mut self, record: &Record) {
        let columns = record.fields.iter().map(|field| self.add(&field.name)).collect();
        self.shapes.insert(columns);
    }

    fn add(&mut self, name: &str) -> usize {
        *self.columns.entry(name.into()).or_insert_with(|| {
            self.names.push(name.into());
            self.names.len() - 1
        })
    }

    /// Whether no usual line has all these columns, so that a row is spread over several.
    pub fn spreads(&self, columns: &[usize]) -> bool {
        let is_usual = |at: &&usize| self.shapes.iter().any(|shape| shape.contains(at));
        let has_all =
            |shape: &BTreeSet<usize>| columns.iter().filter(is_usual).all(|at| shape.contains(at));
        !self.shapes.iter().any(has_all)
    }

    /// A line's value for each column: empty if it lacks the name, and `NA` if it lacks just the value.
    /// A torn line has none.
    pub fn cells(&self, line: &str) -> Option<Vec<String>> {
        let mut cells = vec![String::new(); self.names.len()];
        let Some(record) = self.syntax.parse(line) else {
            let is_torn = self.names.iter().any(|name| line.contains(&format!("\"{name}\"")));
            return Some(cells).filter(|_| !is_torn && !line.starts_with('{'));
        };
        let own = |name: &str| self.columns.get(name).copied().filter(|&at| at < self.own);
        for (name, value) in record.of_prefix() {
            if let Some(&at) = self.columns.get(name).filter(|&&at| at >= self.own) {
                cells[at] = value;
            }
        }
        let (mut found, mut runs_on) = (BTreeSet::new(), false);
        for Field { name, value } in record.fields {
            if let Some(at) = own(&name) {
                cells[at] = if value.is_empty() { "NA".into() } else { value };
                found.insert(at);
            } else {
                runs_on |= name.strip_suffix("_2").and_then(own).is_some();
            }
        }
        let is_short = !found.is_empty()
            && !self.shapes.contains(&found)
            && self.shapes.iter().any(|shape| found.is_subset(shape));
        Some(cells).filter(|_| self.syntax == Syntax::Json || !(is_short || runs_on))
    }
}
