//! From a line to its cells.

use crate::form::pair;
use std::{collections::HashMap, ops::Index, ops::Range};

/// The delimiter of a file with one column, where a comma may be a decimal mark. UTF-8 never has it.
pub const NO_DELIMITER: u8 = 0xFF;

#[derive(Clone, Default)]
pub struct Cells {
    text: String,
    spans: Vec<Range<usize>>,
    /// The number of cells, and that number without the empty ones that pad a row.
    pub count: usize,
    pub filled: usize,
}

impl Cells {
    pub fn iter(&self) -> impl Iterator<Item = &str> + Clone {
        self.spans.iter().map(|span| &self.text[span.clone()])
    }

    /// Whether this has a cell for each of the first `named` columns, and nothing beyond `all`.
    pub fn fits(&self, (named, all): (usize, usize)) -> bool {
        self.count >= named && (self.filled <= named || self.count <= all)
    }
}

/// A cell beyond the last is empty.
impl Index<usize> for Cells {
    type Output = str;

    fn index(&self, index: usize) -> &str {
        self.spans.get(index).map_or("", |span| &self.text[span.clone()])
    }
}

/// A field without stray spaces, the quotes that those hid from the parser, or a `;` that ends a row.
fn clean(field: &str, ends_row: bool) -> &str {
    if let [b'#'..=b'~', .., b'#'..=b':' | b'<'..=b'~'] | [b'0'..=b'9'] = field.as_bytes() {
        return field;
    }
    let field = if ends_row { field.trim().trim_end_matches(';').trim() } else { field.trim() };
    let quoted = field.strip_prefix('"').and_then(|field| field.strip_suffix('"'));
    quoted.filter(|cell| !cell.contains('"')).map_or(field, str::trim)
}

#[derive(Default)]
pub struct Splitter {
    /// A space stands for any run of spaces and tabs.
    pub delimiter: u8,
    /// Whether a `;` that ends a line is part of a label there.
    pub keeps_semicolon: bool,
    /// For rows of `name:value`, the column of each name.
    pub keys: HashMap<String, usize>,
    parser: Option<csv_core::Reader>,
    /// The parser's fields, and where each ends.
    output: (Vec<u8>, Vec<usize>),
}

impl Splitter {
    /// Divides a line. Returns whether its quotes are closed: a cell in an open one is left out.
    pub fn split(&mut self, line: &str, Cells { text, spans, count, filled }: &mut Cells) -> bool {
        let Self { delimiter, keys, output: (bytes, ends), .. } = self;
        let build = || csv_core::ReaderBuilder::new().delimiter(*delimiter).build();
        let (parser, is_spaced) = (self.parser.get_or_insert_with(build), *delimiter == b' ');
        let line = if is_spaced { &line.replace('\t', " ") } else { line };
        bytes.resize(bytes.len().max(line.len() + 2), 0);
        ends.resize(bytes.len(), 0);
        // A fresh parser drops the byte-order mark that a file brings when it is joined to another.
        parser.reset();
        let (.., len, fields) = parser.read_record(line.as_bytes(), bytes, ends);
        let (.., closed) = parser.read_record(b"\n", &mut bytes[len..], &mut ends[fields..]);
        str::from_utf8(&bytes[..len]).expect("the parser drops whole characters").clone_into(text);
        spans.clear();
        for at in 0..fields + closed {
            let field = &text[at.checked_sub(1).map_or(0, |at| ends[at])..ends[at]];
            let is_label = || field.starts_with(|c: char| !matches!(c, ' ' | '-'..='9'));
            let cell = clean(field, at == fields && !(self.keeps_semicolon && is_label()));
            let from = cell.as_ptr().addr() - text.as_ptr().addr();
            match spans.last_mut().filter(|_| is_spaced) {
                _ if is_spaced && cell.is_empty() => {}
                // "name: value" is one cell.
                Some(name) if text[name.clone()].ends_with(':') => name.end = from + cell.len(),
                _ => spans.push(from..from + cell.len()),
            }
        }
        if !keys.is_empty() {
            // Values go in their names' order. A row that lacks one, or has one twice, is short.
            let place = |(span, at): (Range<usize>, usize)| match pair(&text[span.clone()]) {
                Some((name, value)) => Some((keys.get(name)?, span.end - value.len(), span.end)),
                None => Some((keys.get(&format!("column{at}"))?, span.start, span.end)),
            };
            let mut placed = Vec::from_iter(spans.drain(..).zip(1..).filter_map(place));
            placed.sort();
            placed.truncate(if placed.is_sorted_by(|a, b| a.0 < b.0) { keys.len() } else { 1 });
            spans.extend(placed.into_iter().map(|(_, start, end)| start..end));
        }
        *count = spans.len();
        *filled = spans.iter().rposition(|span| !span.is_empty()).map_or(0, |last| last + 1);
        closed > 0
    }

    pub fn cells(&mut self, line: &str) -> Cells {
        let mut cells = Cells::default();
        self.split(line, &mut cells);
        cells
    }
}
