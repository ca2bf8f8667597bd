//! From a line to its cells.

use crate::keys::Keys;
use std::ops::{Index, Range};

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

    pub fn clear(&mut self) {
        self.text.clear();
        self.spans.clear();
        (self.count, self.filled) = (0, 0);
    }

    /// Adds a cell, with what `spell` appends to a text.
    pub fn push(&mut self, spell: impl FnOnce(&mut String)) {
        let start = self.text.len();
        spell(&mut self.text);
        self.spans.push(start..self.text.len());
        self.count += 1;
        if self.text.len() > start {
            self.filled = self.count;
        }
    }

    /// Reads each cell that is one of the user's words for a missing reading as `NA`.
    pub fn mark_gaps(&mut self, gaps: &[String]) {
        for gap in gaps {
            for span in &mut self.spans {
                if self.text[span.clone()] == *gap {
                    *span = self.text.len()..self.text.len() + 2;
                    self.text += "NA";
                }
            }
        }
    }

    /// Takes the cells that it lacks from another row of the same width.
    pub fn complete(&mut self, other: &Self) {
        for (span, cell) in self.spans.iter_mut().zip(other.iter()) {
            if span.start == span.end {
                *span = self.text.len()..self.text.len() + cell.len();
                self.text += cell;
            }
        }
        self.filled = self.filled.max(other.filled);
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
    /// The columns of lines that name their own values, and so need no delimiter.
    pub keys: Option<Keys>,
    /// The user's words for a missing reading.
    pub gaps: Vec<String>,
    parser: Option<csv_core::Reader>,
    /// The parser's fields, and where each ends.
    output: (Vec<u8>, Vec<usize>),
}

impl Splitter {
    /// Divides a line. Returns whether its quotes are closed: a cell in an open one is left out.
    pub fn split(&mut self, line: &str, cells: &mut Cells) -> bool {
        let mut is_closed = true;
        if let Some(keys) = &self.keys {
            cells.clear();
            for cell in keys.cells(line).unwrap_or_default() {
                cells.push(|text| *text += &cell);
            }
        } else {
            is_closed = self.delimit(line, cells);
        }
        cells.mark_gaps(&self.gaps);
        let Cells { spans, count, filled, .. } = cells;
        *count = spans.len();
        *filled = spans.iter().rposition(|span| !span.is_empty()).map_or(0, |last| last + 1);
        is_closed
    }

    fn delimit(&mut self, line: &str, Cells { text, spans, .. }: &mut Cells) -> bool {
        let Self { delimiter, output: (bytes, ends), .. } = self;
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
        closed > 0
    }

    pub fn cells(&mut self, line: &str) -> Cells {
        let mut cells = Cells::default();
        self.split(line, &mut cells);
        cells
    }
}
