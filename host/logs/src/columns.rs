//! Which columns to learn from, and as what, when the user does not say.

use crate::counters::{Counter, is_total};
use crate::form::{Form, is_gap_in_numbers};
use crate::number::{parse_number, split_unit};
use crate::survey::Survey;
use crate::table::Table;
use anyhow::{Result, bail, ensure};
use std::collections::{BTreeMap, HashSet};
use uhmm_trainer::text::some_of;

/// More different numbers than this are measurements.
const MOST_LEVELS: usize = 32;

/// Why a column is not observed.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    Empty,
    Counter(Counter),
    Tag,
    Prefix,
}

impl Reason {
    /// Those that the user is told of.
    const TOLD: [(Self, &str); 6] = [
        (Self::Counter(Counter::Clock), "taken for a counter or clock"),
        (
            Self::Counter(Counter::Total),
            "taken for a running total. To use one, log its increase in each row",
        ),
        (Self::Counter(Counter::Numbering), "taken for an ID or a session number"),
        (Self::Counter(Counter::Rising), "the values only rise, so a later log will have others"),
        (Self::Empty, "empty"),
        (Self::Tag, "text that never changes"),
    ];

    fn of(table: &Table, survey: &Survey, column: usize) -> Option<Self> {
        let mut cells = survey.cells(column).filter(|cell| !cell.is_empty());
        let is_empty = !survey.rows.is_empty() && cells.clone().all(is_gap_in_numbers);
        let is_tag = table.forms[column] != Form::Time
            && cells.next().is_some_and(|first| {
                Form::of(first) == Form::Text && cells.all(|cell| cell == first)
            });
        if table.is_prefix(column) {
            Some(Self::Prefix)
        } else if is_empty || !table.is_required(column) {
            Some(Self::Empty)
        } else if is_tag {
            Some(Self::Tag)
        } else {
            Counter::of(table, survey, column).map(Self::Counter)
        }
    }
}

/// All the free columns that could be a sensor's.
pub fn by_default(table: &Table, survey: &Survey) -> Result<Vec<String>> {
    ensure!(!survey.free.is_empty(), "{}: no column is left to observe", table.name);
    // A file of one column can only be meant for that column.
    let reason = |&at: &usize| Reason::of(table, survey, at).filter(|_| table.columns.len() > 1);
    let reasons = Vec::from_iter(survey.free.iter().map(reason));
    let names = |is_wanted: &dyn Fn(Option<Reason>) -> bool| {
        let columns = survey.free.iter().zip(&reasons).filter(|(_, own)| is_wanted(**own));
        Vec::from_iter(columns.map(|(&at, _)| table.columns[at].clone()))
    };
    let with = |wanted: Option<Reason>| names(&|own| own == wanted);
    let mut kept = None;
    if with(None).is_empty() {
        refuse_totals(table, survey, &survey.free)?;
        // With nothing else, training takes a text that never changes, or says that a column is empty.
        let tags = with(Some(Reason::Tag));
        let counters = names(&|own| matches!(own, Some(Reason::Counter(_))));
        ensure!(
            counters.is_empty() || !tags.is_empty(),
            "{}: every column left to observe looks like a counter or clock, a running total or an ID: {}. If one is a sensor, name it with --observe",
            table.name,
            some_of(&counters)
        );
        kept = Some(if tags.is_empty() { Reason::Empty } else { Reason::Tag });
    }
    let listener = &table.account.listener;
    for (reason, what) in Reason::TOLD.into_iter().filter(|(reason, _)| Some(*reason) != kept) {
        if let names @ [_, ..] = &with(Some(reason))[..] {
            listener.tell(format_args!("Leaving out {}: {what}.", some_of(names)));
        }
    }
    listener.tell(format_args!("Observing {}. To choose, use --observe.", some_of(&with(kept))));
    Ok(with(kept))
}

/// Refuses to learn any of these columns if it is a running total.
pub fn refuse_totals(table: &Table, survey: &Survey, columns: &[usize]) -> Result<()> {
    let Some(&total) = columns.iter().find(|&&at| is_total(table, survey, at)) else {
        return Ok(());
    };
    let (file, name) = (&table.name, &table.columns[total]);
    bail!(
        "{file}: {name:?} is a running total: it only rises, so its value depends on the time and not on the state. \
        Log its increase in each row. If it really is a measurement, give --emission {name}=gaussian"
    )
}

/// What the cells of one column are like.
#[derive(Clone, Default)]
struct Contents {
    cells: usize,
    numbers: usize,
    has_fractions: bool,
    /// How often each whole number comes, until there are too many to be symbols.
    levels: BTreeMap<i64, usize>,
    last: Option<i64>,
    /// How often a number differs from the one before, and how often by just one.
    changes: usize,
    changes_by_one: usize,
}

impl Contents {
    fn add(&mut self, cell: &str) {
        self.cells += 1;
        let Some((number, _)) = split_unit(cell) else { return };
        self.numbers += 1;
        let value =
            parse_number(number).or_else(|| parse_number(&number.replace(',', "."))).unwrap_or(0.0);
        self.has_fractions |=
            number.replace(',', ".").parse::<f64>().is_ok_and(|value| value.fract() != 0.0);
        if self.levels.len() <= MOST_LEVELS {
            *self.levels.entry(value as i64).or_default() += 1;
        }
        let change = self.last.replace(value as i64).map_or(0, |last| last.abs_diff(value as i64));
        self.changes += usize::from(change > 0);
        self.changes_by_one += usize::from(change == 1);
    }

    /// Whether most changes are by one, or clearly more of them than if the rows were shuffled.
    fn move_by_one(&self) -> bool {
        let count = |level: i64| self.levels.get(&level).map_or(0.0, |&count| count as f64);
        let (mut pairs_one_apart, mut unequal_pairs) = (0.0, 0.0);
        for &level in self.levels.keys() {
            pairs_one_apart += 2.0 * count(level) * count(level.saturating_add(1));
            unequal_pairs += count(level) * (self.numbers as f64 - count(level));
        }
        let share = self.changes_by_one as f64 / self.changes as f64;
        share > 0.5 || share > 1.25 * pairs_one_apart / unequal_pairs
    }

    /// Whether whole numbers lie along a scale, which a later reading may go further along. Codes lie
    /// apart, or jump about, or are single digits or numbered from 0 or 1, and do not thin out.
    fn are_on_a_scale(&self) -> bool {
        let levels = &self.levels;
        let Some((&least, &greatest)) = levels.keys().next().zip(levels.keys().next_back()) else {
            return false;
        };
        let has_neighbour = |level: &&i64| {
            [-1, 1].iter().any(|side| levels.contains_key(&level.saturating_add(*side)))
        };
        let are_close = 4 * levels.keys().filter(has_neighbour).count() >= 3 * levels.len();
        let are_numbered = least >= 0 && (least <= 1 || greatest <= 9);
        // One rare number at the top may be the code of a fault.
        let top_two: usize = levels.values().rev().take(2).sum();
        let thin_out = levels.len() > 6 && 3 * top_two * levels.len() < 2 * self.numbers;
        are_close && (thin_out || (!are_numbered && self.move_by_one()))
    }

    /// Whether they are a few codes, or guesses at these `labels`.
    fn are_codes(&self, labels: &HashSet<i64>) -> bool {
        let are_guesses = self.levels.keys().all(|level| labels.contains(level));
        !self.has_fractions
            && self.levels.len() <= MOST_LEVELS
            && (are_guesses || !self.are_on_a_scale())
    }
}

/// Whether each of some columns is mostly words or, if it `is_alone`, a few codes.
pub fn hold_symbols(
    tables: &mut [Table],
    names: &[&String],
    label: Option<&str>,
    is_alone: bool,
) -> Result<Vec<bool>> {
    let (mut each, mut labels) = (vec![Contents::default(); names.len()], HashSet::new());
    for table in tables {
        let columns = names.iter().map(|name| table.column(name)).collect::<Result<Vec<_>>>()?;
        let is_open = |column: usize| {
            is_alone || matches!(table.forms[column], Form::Text | Form::Number(None))
        };
        let open = Vec::from_iter(each.iter_mut().zip(columns).filter(|own| is_open(own.1)));
        let rows = if open.is_empty() { Vec::new() } else { table.survey()? };
        for (contents, column) in open {
            let cells = rows.iter().map(|row| &row[column]);
            cells.filter(|cell| !is_gap_in_numbers(cell)).for_each(|cell| contents.add(cell));
        }
        if let Some(label) = label.map(|name| table.column(name)).transpose()? {
            labels.extend(
                rows.iter().filter_map(|row| parse_number(&row[label])).map(|label| label as i64),
            );
        }
    }
    // Beside other columns, one with many numbers is more likely a damaged measurement.
    let share = if is_alone { 2 } else { 5 };
    let are_words = |own: &Contents| own.cells > 0 && share * own.numbers <= own.cells;
    Ok(each.iter().map(|own| are_words(own) || (is_alone && own.are_codes(&labels))).collect())
}
