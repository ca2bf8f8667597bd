//! The time of a log's rows.

use crate::cells::Cells;
use crate::form::Form;
use crate::names::{is_clock_name, is_time_name, is_total_name};
use crate::number::Numbers;
use crate::stamp::{DAY, Stamp, days};
use crate::survey::{Steps, Survey};
use crate::table::Table;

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

/// A time under three readings of it: the orders of a date's parts, or with no date, three days running.
type Time = [f64; 3];

#[derive(Clone)]
enum Dial {
    Numbers {
        numbers: Numbers,
        unit: String,
    },
    /// The last stamps as far as their hour, and the time at which that hour began.
    Stamps {
        hours: Vec<String>,
        start: Time,
        has_date: bool,
    },
}

#[derive(Clone)]
pub struct Clock {
    /// One column, or one of dates and one of times of day.
    pub columns: Vec<usize>,
    /// Whether it surely tells the time, and does not just count.
    pub is_time: bool,
    pub runs_backwards: bool,
    dial: Dial,
    last: Option<Time>,
}

/// Whether a number could be a Unix time of this century, in seconds or a thousandth part of them.
fn is_epoch(number: f64) -> bool {
    [1.0, 1e3, 1e6, 1e9].iter().any(|unit| (1e9..4e9).contains(&(number / unit)))
}

impl Clock {
    /// Of the free columns that could be a clock, one that surely is, and of those the finest.
    pub fn find(table: &Table, survey: &Survey) -> Option<Self> {
        let numbers = survey.free.iter().filter_map(|&at| Self::of_numbers(table, survey, at));
        let clocks = numbers.chain(Self::of_stamps(table, survey));
        let clocks = Vec::from_iter(clocks.map(|clock| (Steps(clock.steps(survey)), clock)));
        // Beside a time that rises, one that falls is a countdown.
        let one_rises = clocks.iter().any(|(steps, own)| own.is_time && steps.mostly_rise());
        let clocks = clocks.into_iter().filter(|(steps, _)| !(one_rises && steps.mostly_fall()));
        let (steps, clock) =
            clocks.max_by_key(|(steps, clock)| (clock.is_time, steps.rises() + steps.falls()))?;
        Some(Self { runs_backwards: clock.is_time && steps.mostly_fall(), ..clock })
    }

    fn new(columns: Vec<usize>, is_time: bool, dial: Dial) -> Self {
        Self { columns, is_time, runs_backwards: false, dial, last: None }
    }

    fn of_numbers(table: &Table, survey: &Survey, column: usize) -> Option<Self> {
        let (Form::Number(Some(unit)), name) = (&table.forms[column], &table.columns[column])
        else {
            return None;
        };
        let values = survey.numbers(table, column);
        let steps = survey.steps(&values);
        let is_named = is_time_name(name) || values.first().is_some_and(|&first| is_epoch(first));
        // A `t` that falls unevenly is something that cools.
        let runs_back = steps.mostly_fall() && (name != "t" || steps.are_even());
        let is_time = is_named && (steps.mostly_rise() || runs_back);
        let counts = steps.are_even() || (is_clock_name(name) && steps.mostly_rise());
        let mut numbers = table.numbers.clone();
        (is_time || (counts && !is_total_name(name))).then(|| {
            numbers.foresee(survey.cells(column).take(1000));
            Self::new(vec![column], is_time, Dial::Numbers { numbers, unit: unit.clone() })
        })
    }

    /// A column with only dates or only times of day goes with the first that has the other.
    fn of_stamps(table: &Table, survey: &Survey) -> Vec<Self> {
        let first = |at: usize| Some((at, survey.cells(at).find_map(Stamp::of)?));
        let columns = survey.free.iter().copied().filter(|&at| table.forms[at] == Form::Time);
        let stamps = Vec::from_iter(columns.filter_map(first));
        let clock = |&(at, own): &(usize, Stamp)| {
            let completes = |(_, other): &&(usize, Stamp)| match own.date {
                None => other.date.is_some() && other.time.is_none(),
                Some(_) => own.time.is_none() && other.date.is_none(),
            };
            let other = stamps.iter().find(completes).map(|(other, _)| *other);
            let has_date = own.date.is_some() || other.is_some();
            let dial = Dial::Stamps { hours: Vec::new(), start: [0.0; 3], has_date };
            Self::new([at].into_iter().chain(other).collect(), true, dial)
        };
        stamps.iter().map(clock).collect()
    }

    /// Whether it has dates, and so never shows one time twice.
    pub fn has_date(&self) -> bool {
        matches!(self.dial, Dial::Stamps { has_date: true, .. })
    }

    fn read(&mut self, row: &Cells) -> Option<Time> {
        let cells = self.columns.iter().map(|&column| &row[column]);
        let (hours, start) = match &mut self.dial {
            Dial::Numbers { numbers, unit } => {
                return numbers.parse(&row[self.columns[0]], unit).ok().map(|time| [time; 3]);
            }
            Dial::Stamps { hours, start, .. } => (hours, start),
        };
        // Most stamps are in the same hour as the last, and what follows it is far quicker to read.
        let (mut past, mut is_same) = (None, !hours.is_empty());
        for (index, (hour, own)) in cells.clone().map(split_hour).enumerate() {
            (past, is_same) = (past.or(own), is_same && hour == hours[index]);
        }
        let past = past.unwrap_or(0.0);
        if !is_same {
            let (mut date, mut seconds) = (None, None);
            for stamp in cells.clone().map(Stamp::of) {
                (date, seconds) = (date.or(stamp?.date), seconds.or(stamp?.seconds()));
            }
            *start =
                date.map_or([0.0; 3], days).map(|day| day * DAY + seconds.unwrap_or(0.0) - past);
            *hours = cells.map(|cell| split_hour(cell).0.into()).collect();
        }
        Some(start.map(|time| time + past))
    }

    /// Takes the next row. Returns the shortest time that can have passed since the last, or NaN.
    pub fn step(&mut self, row: &Cells) -> f64 {
        let Some(now) = self.read(row) else { return f64::NAN };
        let Some(last) = self.last.replace(now) else { return f64::NAN };
        let midnights = match self.dial {
            Dial::Stamps { has_date: false, .. } => [0.0, DAY, -DAY],
            _ => [0.0; 3],
        };
        let steps = (0..3).map(|at| now[at] - last[at] + midnights[at]);
        steps.min_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(f64::NAN)
    }

    /// The step to each row of a survey. It is NaN where a sequence starts.
    pub fn steps(&self, survey: &Survey) -> Vec<f64> {
        let mut clock = self.clone();
        let step = |(row, cells)| Some(clock.step(cells)).filter(|_| survey.continues(row));
        survey.rows.iter().enumerate().map(step).map(|step| step.unwrap_or(f64::NAN)).collect()
    }
}
