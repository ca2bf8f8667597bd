//! The names of columns, in a header and on the command line.

use anyhow::{Result, ensure};
use std::collections::HashMap;
use uhmm_trainer::text::{folded, same_name, some_of};

const TIMES: &str = "time timestamp ts datetime date clock epoch uptime elapsed tick ms us millis \
    micros millisecond microsecond sec second minute hour day month year";
/// These go with a word for time, and do not change its meaning.
const TIME_UNITS: &str = "t s ns min h stamp unix utc local";
const COUNTS: &str = "counter index idx row sample frame seq";
const TOTALS: &str = "total cumulative energy kwh wh odometer";
const PARTS: &str = "session run trial take recording experiment test batch subject person \
    participant user file table";
const SENSORS: &str =
    "sensor entity device topic field channel metric measurement variable parameter";
const NUMBERS: &str = "id no nr num number name";

/// The words of a name, without its units.
struct Words(Vec<String>);

impl Words {
    fn of(name: &str) -> Self {
        let name = name.split(['(', '[', '/']).next().unwrap_or(name);
        let mut spaced = String::new();
        for c in name.chars() {
            // As in `sessionId`, but not in `kWh`.
            let is_hump =
                c.is_uppercase() && spaced.len() > 1 && spaced.ends_with(char::is_lowercase);
            spaced.extend(is_hump.then_some(' ').into_iter().chain([c]));
        }
        let words = spaced.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        Self(words.map(str::to_lowercase).collect())
    }

    fn count(&self, lists: &[&str]) -> usize {
        let listed = || lists.iter().flat_map(|list| list.split(' '));
        let is_listed = |word: &&String| {
            listed().any(|own| *word == own || word.strip_suffix('s') == Some(own))
        };
        self.0.iter().filter(is_listed).count()
    }

    /// Whether one is in the `list`, and any other is among the `extras`.
    fn are_just(&self, list: &str, extras: &str) -> bool {
        self.count(&[list]) > 0 && self.count(&[list, extras]) == self.0.len()
    }
}

/// Whether a name has a word for time or for counting. "T" is a temperature.
pub fn is_clock_name(name: &str) -> bool {
    is_time_name(name) || Words::of(name).count(&[TIMES, COUNTS]) > 0
}

/// Whether it says nothing but time, as `time_ms` does and `time_left` does not.
pub fn is_time_name(name: &str) -> bool {
    name.split(['(', '[', '/']).next().is_some_and(|name| ["t", "t_s"].contains(&name.trim()))
        || Words::of(name).are_just(TIMES, TIME_UNITS)
}

pub fn is_total_name(name: &str) -> bool {
    Words::of(name).count(&[TOTALS]) > 0
}

/// Whether it names a part of a log, as `session` and `take_no` do. InfluxDB's is `table`.
pub fn is_numbering_name(name: &str) -> bool {
    let words = Words::of(name);
    words.are_just(PARTS, NUMBERS) || words.0.last().is_some_and(|last| last == "id")
}

/// Whether it could be that of a column that names sensors, as `channel` and `device_id` could.
pub fn may_name_sensors(name: &str) -> bool {
    let is_usual = Words::of(name).are_just(SENSORS, NUMBERS) && !name.ends_with(char::is_numeric);
    is_usual || same_name(name, "name")
}

/// Whether it is that of a column which may hold any sensor's readings.
pub fn is_value_name(name: &str) -> bool {
    ["value", "_value", "reading", "payload"].iter().any(|own| same_name(own, name))
}

pub fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|own| same_name(own, name))
}

/// A list of names, for looking up many: a log may have thousands of columns, and all may be wanted.
#[derive(Default)]
pub struct NameIndex(HashMap<String, Vec<usize>>);

impl NameIndex {
    pub fn new(names: &[String]) -> Self {
        let mut places = HashMap::<_, Vec<_>>::new();
        for (at, name) in names.iter().enumerate() {
            places.entry(Self::key(name)).or_default().push(at);
        }
        Self(places)
    }

    /// Two names have one key just when `same_name` holds.
    fn key(name: &str) -> String {
        folded(name.trim().trim_end_matches(';'))
    }

    /// Where the list has this name, in any letter case.
    pub fn places(&self, name: &str) -> &[usize] {
        self.0.get(&Self::key(name)).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, name: &str) -> bool {
        !self.places(name).is_empty()
    }
}

/// The first of the `wanted` names that is not among `names`.
pub fn first_missing<'a>(wanted: &'a [String], names: &[String]) -> Option<&'a String> {
    let index = NameIndex::new(names);
    wanted.iter().find(|name| !index.has(name))
}

/// Divides a list at its commas, except those in a name that is in double quotes.
pub fn split_list(list: &str) -> Vec<String> {
    // After a comma, an empty list is one empty name. A space would hide a quote from the parser.
    let line = format!(",{list}").replace(", \"", ",\"");
    let mut parser = csv::Reader::from_reader(line.as_bytes());
    parser.headers().into_iter().flatten().skip(1).map(|name| name.trim().into()).collect()
}

/// A list in which the parts of a column's name with commas are one again, unless each is a column.
pub fn rejoin(list: &[String], columns: &[String]) -> Vec<String> {
    let mut list = list.to_vec();
    for column in columns.iter().filter(|column| column.contains(',')) {
        let parts: Vec<&str> = column.split(',').collect();
        let is_column = |run: &[String]| {
            run.iter().zip(&parts).all(|(name, part)| same_name(name, part))
                && !run.iter().all(|name| has(columns, name))
        };
        if let Some(start) = list.windows(parts.len()).position(is_column) {
            list.splice(start..start + parts.len(), [column.clone()]);
        }
    }
    list
}

/// Whether a name fits a pattern, in any letter case. A `*` stands for any text.
fn fits(name: &str, pattern: &str) -> bool {
    let (name, pattern) = (folded(name), folded(pattern));
    let mut parts = pattern.split('*');
    let ends = parts.next().zip(parts.next_back());
    let middle = ends.and_then(|(first, last)| name.strip_prefix(first)?.strip_suffix(last));
    middle
        .and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

/// A list in which each pattern that is no column's own name has become the columns that fit it, in their order.
/// Those that are `taken`, or are in the list already, do not.
pub fn expand(list: &[String], columns: &[String], taken: &[String]) -> Result<Vec<String>> {
    let (mut names, listed) = (Vec::new(), NameIndex::new(list));
    for entry in list {
        if !entry.contains('*') || has(columns, entry) {
            names.push(entry.clone());
            continue;
        }
        let fitting = columns
            .iter()
            .filter(|name| !name.is_empty() && fits(name, entry) && !has(taken, name));
        ensure!(
            fitting.clone().count() > 0,
            "no column matches {entry:?}. The columns are: {}",
            some_of(columns)
        );
        let earlier = NameIndex::new(&names);
        names.extend(fitting.filter(|name| !listed.has(name) && !earlier.has(name)).cloned());
    }
    Ok(names)
}
