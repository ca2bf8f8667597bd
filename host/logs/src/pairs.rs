//! The values in a line of `name=value` or `name:value`, behind whatever a logger put before them.

use crate::number::split_unit;
use crate::stamp::{Stamp, is_time};
use std::ops::Range;

const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];
const QUOTES: [char; 2] = ['"', '\''];

/// A value and its name.
pub struct Field {
    pub name: String,
    pub value: String,
}

/// A line whose values have names.
#[derive(Default)]
pub struct Record {
    pub prefix: String,
    pub fields: Vec<Field>,
}

/// A name in a line, and the text from its `:` or `=` to the next name.
struct Pair<'a> {
    name: Range<usize>,
    mark: usize,
    rest: &'a str,
}

/// Text without the spaces, quotes and brackets around it.
fn bare(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || QUOTES.contains(&c) || "()[]{}".contains(c))
}

/// Whether a word could be a name. `[I][main.c` and `(hh` are pieces of something else.
fn is_name(word: &str) -> bool {
    let is_closed = |open, close| match (word.find(open), word.find(close)) {
        (Some(open), Some(close)) => open < close,
        (open, close) => open == close,
    };
    word.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && is_closed('(', ')')
        && is_closed('[', ']')
}

/// The name that ends at `mark`, and starts no earlier than `from`. After a delimiter it may have several words.
fn name_before(line: &str, from: usize, mark: usize) -> Option<Range<usize>> {
    let text = line[from..mark].trim_end_matches(' ').trim_end_matches(QUOTES);
    let cell = text.rsplit(DELIMITERS).next()?;
    let starts_cell = from == 0 || cell.len() < text.len();
    let word = cell.rsplit([' ', ':']).next()?;
    if is_time(&line[from + text.len() - word.len()..]) {
        return None;
    }
    // The unit in "Speed (m/s)" goes with the word before it.
    let with_unit = cell.rsplit_once(' ').filter(|_| word.ends_with([')', ']']));
    let word = with_unit
        .filter(|_| word.starts_with(['(', '[']))
        .map_or(word, |(before, _)| &cell[before.rfind(' ').map_or(0, |space| space + 1)..]);
    let [cell, word] =
        [cell, word].map(|name| name.trim_start_matches([' ', '(', '[', '{', '>', '"', '\'']));
    // A topic comes first, and `(312)` is a logger's time.
    let is_ticks = |word: &str| word.starts_with(['(', '[']) && bare(word).parse::<u64>().is_ok();
    let is_topic = from == 0 && cell.split(' ').next().is_some_and(|first| first.contains('/'));
    let is_phrase = starts_cell && is_name(cell) && !is_topic && !cell.split(' ').any(is_ticks);
    let name = if is_phrase { cell } else { Some(word).filter(|word| is_name(word))? };
    Some(from + text.len() - name.len()..from + text.len())
}

fn find_pairs(line: &str) -> Vec<Pair<'_>> {
    let mut pairs: Vec<Pair> = Vec::new();
    // No name reaches back past a mark, so the line is searched only once.
    let (mut from, mut is_value) = (0, false);
    for (mark, sign) in line.match_indices([':', '=']) {
        let name = name_before(line, from, mark);
        is_value &= !line[from..mark].contains(|c| c == ' ' || DELIMITERS.contains(&c));
        from = mark + 1;
        let Some(name) = name else { continue };
        // The colons of `mac=AA:BB` are the value's, and that of `[main.c:20]` is the logger's.
        let is_place = line[..name.start].ends_with('[')
            && line[from..].trim_start_matches(char::is_numeric).starts_with(']');
        if sign == ":" && (is_value || is_place) {
            continue;
        }
        if let Some(last) = pairs.last_mut() {
            last.rest = &line[last.mark + 1..name.start];
        }
        is_value = sign == "=";
        pairs.push(Pair { name, mark, rest: &line[from..] });
    }
    pairs
}

/// How many of the first pairs are a logger's tags, such as `pump:` or `pump: stored`.
fn count_tags(line: &str, pairs: &[Pair]) -> usize {
    let has_colon = |pair: &Pair| line[pair.mark..].starts_with(':');
    let is_wordy = |pair: &&Pair| has_colon(pair) && split_unit(value(pair.rest)).is_none();
    let is_tag = |at: usize| {
        let Pair { name, rest, .. } = &pairs[at];
        let runs_on = !rest.trim_end_matches(' ').ends_with(DELIMITERS);
        let is_logged = at == 0 && line[..name.start].ends_with(' ') && rest.starts_with(' ');
        bare(rest).is_empty() || (runs_on && (is_logged || !has_colon(&pairs[at + 1])))
    };
    let wordy = pairs[..pairs.len() - 1].iter().take_while(is_wordy).count();
    (0..wordy).rfind(|&at| is_tag(at)).map_or(0, |last| last + 1)
}

/// The value in a cell: a number with its unit and without any words after that, or else all of it.
fn value(cell: &str) -> &str {
    let cell = bare(bare(cell).trim_end_matches(DELIMITERS));
    let ends = cell.match_indices(' ').map(|(end, _)| end).chain([cell.len()]).take(2);
    ends.map(|end| &cell[..end]).filter(|start| split_unit(start).is_some()).last().unwrap_or(cell)
}

impl Record {
    /// The pairs in a line. A cell without a name is named by its position.
    pub fn of_pairs(line: &str) -> Option<Self> {
        let mut pairs = find_pairs(line);
        let tags = count_tags(line, Some(&pairs).filter(|pairs| !pairs.is_empty())?);
        let words = pairs.drain(..tags).next_back().map_or("", |tag| tag.rest.trim_start());
        // Nothing else shows how a lone name starts, as in `main: Gyro X: 1`.
        if let [Pair { name, .. }] = &mut pairs[..]
            && words.split_terminator(' ').all(|word| word.chars().all(char::is_alphabetic))
        {
            name.start -= words.len();
        }
        // In `pump amps=1, shake=2`, the first word is no part of a name.
        let has_phrases = pairs[1..].iter().any(|pair| line[pair.name.clone()].contains(' '));
        let are_spaced = pairs.len() > 1 && !pairs[0].rest.contains(DELIMITERS);
        let Pair { name, mark, .. } = &mut pairs[0];
        if !has_phrases && (are_spaced || line[*mark..].starts_with('=')) {
            let word = line[name.clone()].rsplit(' ').next().filter(|word| is_name(word));
            name.start = word.map_or(name.start, |word| name.end - word.len());
        }

        let (before, mut record) = (line[..name.start].trim_end_matches(' '), Self::default());
        match before.strip_suffix(DELIMITERS).filter(|_| tags == 0) {
            Some(cells) => cells.split(DELIMITERS).for_each(|cell| record.push(None, bare(cell))),
            None => record.prefix = before.into(),
        }
        let has_commas = before.ends_with(',') || pairs.iter().any(|pair| pair.rest.ends_with(','));
        for (at, Pair { name, rest, .. }) in pairs.iter().enumerate() {
            // A heading among the pairs, as `gyro:` is before `x=1`.
            if bare(rest).is_empty() && at + 1 < pairs.len() {
                continue;
            }
            let rest = bare(rest).trim_end_matches(DELIMITERS);
            let is_one_number = !has_commas && split_unit(rest).is_some();
            // In `x:1 y:2 idle`, the last word is a cell and no unit.
            let has_words =
                are_spaced && at + 1 == pairs.len() && !bare(pairs[0].rest).contains(' ');
            let divides =
                |c| (has_words && c == ' ') || (!is_one_number && DELIMITERS.contains(&c));
            let mut name = Some(&line[name.clone()]);
            for cell in rest.split(divides) {
                if name.is_some() || !bare(cell).is_empty() {
                    record.push(name.take(), value(cell));
                }
            }
        }
        Some(record)
    }

    pub fn push(&mut self, name: Option<&str>, value: &str) {
        let name = name.map_or_else(|| format!("column{}", self.fields.len() + 1), String::from);
        self.fields.push(Field { name, value: value.into() });
    }

    /// What the prefix tells: a `time`, as in `[10:42:07]` or `I (312)`, an MQTT `topic`, and its words.
    pub fn of_prefix(&self) -> impl Iterator<Item = (&'static str, String)> {
        let words =
            Vec::from_iter(self.prefix.split([' ', '[', ']']).filter(|word| !word.is_empty()));
        let is_stamp = |word: &&str| Stamp::of(word).is_some() || ["AM", "PM"].contains(word);
        let stamp = Vec::from_iter(words.iter().copied().filter(is_stamp)).join(" ");
        let bracketed = words.iter().filter(|word| word.starts_with('('));
        let mut ticks = words.first().into_iter().chain(bracketed).map(|word| bare(word));
        let ticks = ticks.find(|word| word.parse().is_ok_and(f64::is_finite)).map(String::from);
        let time = Some(stamp).filter(|stamp| !stamp.is_empty()).or(ticks);
        let topic =
            words.iter().find(|word| word.contains('/') && !is_stamp(word) && !word.ends_with(':'));
        let is_word = |word: &&str| {
            word.len() > 1 && word.starts_with(char::is_alphabetic) && !is_stamp(word)
        };
        let text = Vec::from_iter(words.iter().copied().filter(is_word)).join(" ");
        [
            ("time", time),
            ("prefix", Some(text).filter(|text| !text.is_empty())),
            ("topic", topic.map(|topic| topic.to_string())),
        ]
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
    }
}
