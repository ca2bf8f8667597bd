//! Telling a counter or a clock from a sensor, and seeing it jump.

use crate::cells::Cells;
use crate::form::{Form, stamp};
use crate::names::is_clock_name;
use crate::number::Numbers;
use crate::rows::Columns;
use crate::table::Table;
use anyhow::Result;
use std::collections::HashSet;
use uhmm_trainer::text::{count, some_of};

const DAY: f64 = 86_400.0;

/// The seconds in `h:mm` or `h:mm:ss.sss`, less those of any offset from UTC. The rest of the `cell`
/// may say AM or PM.
fn time_of_day(word: &str, cell: &str) -> Option<f64> {
    let seconds = |time: &str| {
        let part = |(part, scale): (&str, f64)| Some(part.parse::<f64>().ok()? * scale);
        time.split(':').zip([3600.0, 60.0, 1.0]).map(part).sum::<Option<f64>>()
    };
    let word = word.trim_end_matches(char::is_alphabetic).split(',').next()?;
    let (time, offset) = word.split_at(word.find(['+', '-']).unwrap_or(word.len()));
    let sign = if offset.starts_with('-') { -1.0 } else { 1.0 };
    let offset = offset.get(1..).filter(|offset| offset.contains(':')).and_then(seconds);
    let time = match ["AM", "PM"].iter().position(|half| cell.contains(half)) {
        Some(half) => seconds(time)? % (DAY / 2.0) + half as f64 * DAY / 2.0,
        None => seconds(time)?,
    };
    Some(time - sign * offset.unwrap_or(0.0))
}

/// A stamp as far as its hour, and the seconds past that hour, if no other number follows them.
fn split_hour(cell: &str) -> (&str, Option<f64>) {
    let colon = |text: &str| text.bytes().position(|byte| byte == b':');
    let past = |at: usize| {
        let rest = cell[at + 1..].trim_end_matches(['Z', ' ', 'A', 'P', 'M']);
        let (minutes, seconds) =
            colon(rest).map_or((rest, "0"), |at| (&rest[..at], &rest[at + 1..]));
        let minutes = f64::from(minutes.parse::<u8>().ok()?);
        Some((&cell[..at], Some(60.0 * minutes + seconds.parse::<f64>().ok()?)))
    };
    colon(cell).and_then(past).unwrap_or((cell, None))
}

/// Whether numbers, each with its sequence, move as a counter does.
fn counts(name: &str, values: &[(usize, f64)]) -> bool {
    let within = values.windows(2).filter(|pair| pair[0].0 == pair[1].0);
    let mut steps: Vec<f64> = within.map(|pair| pair[1].1 - pair[0].1).collect();
    steps.sort_by(f64::total_cmp);
    let Some(&usual) = steps.get(steps.len() / 2) else { return false };
    let number = |test: &dyn Fn(f64) -> bool| steps.iter().filter(|&&step| test(step)).count();
    let (rises, falls) = (number(&|step| step > 0.0), number(&|step| step < 0.0));
    // The slack is for jitter, lost rows, and counters that wrap.
    let even = number(&|step| (step - usual).abs() < 0.1 * usual.abs());
    let rises_or_restarts = |pair: &[(usize, f64)]| {
        pair[1].1 >= pair[0].1
            || (pair[0].0 == pair[1].0 && (0.0..pair[0].1 / 2.0).contains(&pair[1].1))
    };
    // Fewer steps may be even by chance, and a name is evidence too.
    (even >= 10 && 10 * even >= 9 * steps.len())
        || (rises >= 100.max(50 * falls) && values.windows(2).all(rises_or_restarts))
        || (rises >= 3.max(10 * falls) && is_clock_name(name))
}

/// A time, as year-month-day, day-month-year and month-day-year would have it.
type Time = [f64; 3];

/// The shortest step that two times allow, which may pass midnight.
fn step(from: Time, to: Time) -> f64 {
    let steps = (0..3).map(|order| to[order] - from[order]).chain([to[0] - from[0] + DAY]);
    steps.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
}

pub struct Clock {
    /// One column of numbers, or all those of dates and times of day.
    pub columns: Vec<usize>,
    numbers: Option<(Numbers, String)>,
    /// The steps that are no jump.
    usual: std::ops::RangeInclusive<f64>,
    last: Option<Time>,
    /// The last stamps as far as their hour, and the time at which that hour began.
    hour: (Vec<String>, Time),
}

impl Clock {
    fn read(&mut self, row: &Cells) -> Option<Time> {
        if let Some((numbers, unit)) = &mut self.numbers {
            return numbers.parse(&row[self.columns[0]], unit).ok().map(|time| [time; 3]);
        }
        // Most stamps are in the same hour as the last, and what follows it is far quicker to read.
        let (mut seconds, mut is_same) = (None, !self.hour.0.is_empty());
        for (index, &column) in self.columns.iter().enumerate() {
            let (hour, past) = split_hour(&row[column]);
            (seconds, is_same) = (seconds.or(past), is_same && hour == self.hour.0[index]);
        }
        let seconds = seconds.unwrap_or(0.0);
        if !is_same {
            let hours = self.columns.iter().map(|&column| split_hour(&row[column]).0.into());
            self.hour = (hours.collect(), self.read_stamps(row)?.map(|time| time - seconds));
        }
        Some(self.hour.1.map(|time| time + seconds))
    }

    fn read_stamps(&self, row: &Cells) -> Option<Time> {
        let (mut day, mut seconds) = (None, None);
        for &column in &self.columns {
            let (date, time) = stamp(&row[column])?;
            (day, seconds) = (day.or(date), seconds.or_else(|| time_of_day(time?, &row[column])));
        }
        let mut parts = day.unwrap_or_default().split(['-', '/', '.']).flat_map(str::parse::<i64>);
        let [a, b, c] = [(); 3].map(|()| parts.next().unwrap_or(0));
        Some([(a, b, c), (c, b, a), (c, a, b)].map(|(year, month, day)| {
            // A year that starts in March has its leap day last.
            let (year, month) = (year - i64::from(month < 3), (month + 9) % 12);
            (year * 1461 / 4 + (153 * month + 2) / 5 + day) as f64 * DAY + seconds.unwrap_or(0.0)
        }))
    }

    /// Takes the next row, and returns whether the clock has jumped.
    fn jumps(&mut self, row: &Cells) -> bool {
        let Some(now) = self.read(row) else { return false };
        self.last.replace(now).is_some_and(|last| !self.usual.contains(&step(last, now)))
    }

    /// Learns the usual steps. A counter wraps if it goes back more than once, always as far.
    fn learn(&mut self, times: &[(usize, Time)]) {
        let steps: Vec<f64> = times.windows(2).map(|pair| step(pair[0].1, pair[1].1)).collect();
        let mut sizes: Vec<f64> =
            steps.iter().map(|step| step.abs()).filter(|&size| size > 0.0).collect();
        sizes.sort_by(f64::total_cmp);
        let most = sizes.get(sizes.len() * 3 / 4).map_or(f64::MAX, |size| 20.0 * size);
        let falls: Vec<f64> = steps.into_iter().filter(|&step| step < -most).collect();
        let wraps = falls.len() > 1 && falls.iter().all(|fall| (fall - falls[0]).abs() < most);
        self.usual = if wraps { falls[0] - most..=most } else { -most..=most };
    }
}

/// The counters and clocks, by a log's first rows, among the columns that are not `named`.
pub fn clocks(table: &mut Table, named: Columns) -> Result<Vec<Clock>> {
    let find = |columns: Columns| -> Result<HashSet<usize>> {
        columns.names().into_iter().map(|name| table.column(&name)).collect()
    };
    let (taken, keys) = (find(named)?, find(Columns { observed: &[], label: None, ..named })?);
    let is_free = |column: &usize| !taken.contains(column) && !table.columns[*column].is_empty();
    let columns: Vec<usize> = (0..table.columns.len()).filter(is_free).collect();
    let stamps =
        columns.iter().copied().filter(|&column| table.forms[column] == Form::Time).collect();
    let numeric = columns.iter().filter_map(|&column| match &table.forms[column] {
        Form::Number(unit) => Some((vec![column], Some((table.numbers.clone(), unit.clone()?)))),
        _ => None,
    });
    let mut clocks: Vec<Clock> = (numeric.chain([(stamps, None)]))
        .map(|(columns, numbers)| Clock {
            columns,
            numbers,
            usual: 0.0..=0.0,
            last: None,
            hour: Default::default(),
        })
        .filter(|clock| !clock.columns.is_empty())
        .collect();
    let rows = if clocks.is_empty() { Vec::new() } else { table.survey()? };
    clocks.retain_mut(|clock| {
        if let Some((numbers, _)) = &mut clock.numbers {
            numbers.foresee(rows.iter().take(1000).map(|row| &row[clock.columns[0]]));
        }
        let sequences = rows.chunk_by(|a, b| keys.iter().all(|&key| a[key] == b[key])).enumerate();
        let rows =
            sequences.flat_map(|(sequence, rows)| rows.iter().map(move |row| (sequence, row)));
        let times: Vec<_> =
            rows.filter_map(|(sequence, row)| Some((sequence, clock.read(row)?))).collect();
        let values: Vec<_> = times.iter().map(|&(sequence, time)| (sequence, time[0])).collect();
        let is_clock = clock.numbers.is_none() || counts(&table.columns[clock.columns[0]], &values);
        is_clock.then(|| clock.learn(&times)).is_some()
    });
    Ok(clocks)
}

/// Ends a sequence where time jumps, because no transition was seen there.
#[derive(Default)]
pub struct Watch {
    clocks: Vec<Clock>,
    /// The column of the first jump, the lines of the first few, and the number of all.
    column: String,
    lines: Vec<String>,
    count: usize,
}

impl Watch {
    pub fn new(table: &mut Table, named: Columns) -> Result<Self> {
        // A recording that the user has marked out cannot start again from its first state.
        let is_marked = named.left_right && named.sequence.is_some();
        let clocks = if is_marked { Vec::new() } else { clocks(table, named)? };
        Ok(Self { clocks, ..Self::default() })
    }

    /// Takes the next row, and returns whether it ends a sequence that would have gone on.
    pub fn jumps(&mut self, table: &Table, starts: bool) -> bool {
        // Every clock must see every row.
        let jumped = self.clocks.iter_mut().fold(None, |first, clock| {
            first.or(clock.jumps(&table.cells).then_some(clock.columns[0]))
        });
        let Some(column) = jumped.filter(|_| !starts) else { return false };
        self.count += 1;
        if self.count == 1 {
            self.column = table.columns[column].clone();
        }
        self.lines.extend((self.count <= 5).then(|| table.line.number.to_string()));
        true
    }

    pub fn remark(&self, file: &str) -> Option<String> {
        if let Self { column, lines, count: jumps @ 1.., .. } = self {
            let more = if *jumps > lines.len() { ", ..." } else { "" };
            let (jumps, lines) = (count(*jumps, "jump"), some_of(lines));
            return Some(format!(
                "{file}: {column:?} has {jumps} in time, at line {lines}{more}. A new sequence starts there"
            ));
        }
        None
    }
}
