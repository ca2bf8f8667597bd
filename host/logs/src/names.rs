//! The names of columns, in a header and on the command line.

use uhmm_trainer::text::same_name;

const CLOCKS: &str = "time timestamp datetime date clock epoch uptime elapsed tick ms us millis \
    micros millisecond microsecond sec second minute hour day counter index idx row sample frame seq";

/// Whether a name, without its units, has a word for time or for counting. "T" is a temperature.
pub fn is_clock_name(name: &str) -> bool {
    let name = name.split(['(', '[', '/']).next().unwrap_or(name);
    let is_in = |word: &str, listed| word == listed || word.strip_suffix('s') == Some(listed);
    let is_listed = |word: &str| CLOCKS.split(' ').any(|listed| is_in(word, listed));
    name.trim() == "t" || name.to_lowercase().split(|c: char| !c.is_alphabetic()).any(is_listed)
}

pub fn has(names: &[String], name: &str) -> bool {
    names.iter().any(|own| same_name(own, name))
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
