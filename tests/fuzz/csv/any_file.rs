//! Whatever a file holds, each of its lines is accounted for, and how its bytes arrive does not matter.

use std::io::{self, Cursor, Read};
use uhmm_logs::{Columns, Rows, Source};

/// What the reader made of a file.
#[derive(Debug, Default, PartialEq)]
struct Reading {
    columns: Vec<String>,
    /// The header's line, and then each row's.
    lines: Vec<u64>,
    /// Each row's cells, and the number in the first named one, unless the row is damaged.
    rows: Vec<Option<(Vec<String>, String)>>,
    /// The lines under the header that were reported as skipped, or joined to a row.
    skipped: usize,
    refusal: Option<String>,
}

/// Gives one byte at a time, as a serial port may.
struct Trickle(Cursor<Vec<u8>>);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.by_ref().take(1).read(buffer)
    }
}

fn message(error: anyhow::Error) -> String {
    let message = format!("{error:#}");
    assert!(message.starts_with("log.csv"), "no file is named: {message}");
    message
}

fn read(input: impl Read + 'static, wanted: &[String], live: bool) -> Reading {
    let mut reading = Reading::default();
    let fill = || {
        let table = Source::default().read("log.csv", Box::new(input), wanted, live)?;
        reading.columns = table.columns.clone();
        reading.lines.push(table.line.number);
        let above = table.account.stray_lines.count;
        let first = table.columns.iter().find(|name| !name.is_empty()).cloned();
        let columns = Columns { observed: first.as_slice(), ..Columns::default() };
        let mut rows = Rows::new(table, columns, Vec::new())?;
        while rows.advance()? {
            assert!(!rows.values.iter().any(|value| value.is_infinite()));
            let cells = rows.table.cells.iter().map(String::from).collect();
            let row = (!rows.table.is_damaged).then(|| (cells, format!("{:?}", rows.values)));
            assert!(row.is_some() || rows.values.iter().all(|value| value.is_nan()));
            reading.lines.push(rows.table.line.number);
            reading.rows.push(row);
        }
        let account = &rows.table.account;
        assert_eq!(
            account.damaged_rows.count,
            reading.rows.iter().filter(|row| row.is_none()).count()
        );
        reading.skipped = account.stray_lines.count - above + account.repeats + account.joined;
        Ok(())
    };
    let refusal = fill().err().map(message);
    Reading { refusal, ..reading }
}

/// Under the header, each line is a row, is reported as skipped, or is empty or a fence.
fn assert_no_line_is_lost(text: &str, reading: &Reading) {
    let is_empty = |line: &str| {
        line.trim_matches(|c: char| c.is_whitespace() || ",;\u{FEFF}".contains(c)).is_empty()
    };
    let below = (1..).zip(text.lines()).skip(reading.lines[0] as usize);
    let lost = below.filter(|(number, line)| {
        !is_empty(line) && !line.contains("```") && !reading.lines.contains(number)
    });
    assert!(lost.count() <= reading.skipped, "a line is lost: {reading:?}");
}

/// The cells of a row that is not reported are its line's fields, in their order, by one delimiter.
fn assert_no_column_shifts(text: &str, wanted: &[String], reading: &Reading) {
    let lines: Vec<&str> = text.lines().collect();
    let is_split_by = |delimiter: &[char]| {
        reading.lines[1..].iter().zip(&reading.rows).all(|(&line, row)| {
            let fields = lines[line as usize - 1].split(delimiter).map(str::trim);
            let bare = |cell: &str| cell.trim_end_matches(';').trim().to_owned();
            let fields = fields.map(bare).filter(|cell| delimiter.len() < 2 || !cell.is_empty());
            row.as_ref().is_none_or(|(cells, _)| {
                let cells = cells.iter().map(|cell| bare(cell));
                cells.filter(|cell| delimiter.len() < 2 || !cell.is_empty()).eq(fields)
            })
        })
    };
    let delimiters: [&[char]; 5] = [&[','], &[';'], &['\t'], &[' ', '\t'], &[]];
    assert!(delimiters.into_iter().any(is_split_by), "{reading:?}");
    let named = reading.columns.iter().rposition(|name| !name.is_empty()).unwrap_or(0);
    // Of three names or more, the rows may leave off the last, unless it is wanted.
    let named = named - usize::from(named > 1 && !wanted.contains(&reading.columns[named]));
    for (cells, _) in reading.rows.iter().flatten() {
        let mut beyond = cells.iter().skip(reading.columns.len());
        assert!(cells.len() > named && beyond.all(String::is_empty), "{reading:?}");
    }
}

pub fn check(file: &[u8]) {
    let wanted = &["x", "mode"].map(String::from)[..file.len() % 3];
    let live = !wanted.is_empty() && file.len().is_multiple_of(2);
    let reading = read(Cursor::new(file.to_vec()), wanted, live);
    assert!(reading.lines.is_sorted_by(|a, b| a < b), "{reading:?}");
    assert_eq!(read(Trickle(Cursor::new(file.to_vec())), wanted, live), reading);

    super::timelines::check_file(file, wanted);

    let Ok(text) = str::from_utf8(file) else { return };
    if !text.contains(['\r', '\u{FEFF}']) {
        let windows = format!("\u{FEFF}\0\0{}\0", text.replace('\n', "\r\n"));
        assert_eq!(read(Cursor::new(windows), wanted, live), reading);
    }
    // Without quotes, a serial monitor's times or a JSON document, a row is a line.
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
    let is_stamped =
        start.trim_start_matches(|c: char| c == '[' || c.is_numeric()).starts_with(':');
    let is_document = start.starts_with(['{', '[']) && !is_stamped;
    if reading.refusal.is_none()
        && !is_document
        && !text.contains(['"', '\r', '\0'])
        && !text.contains(" -> ")
    {
        assert_no_line_is_lost(text, &reading);
        // Values with names of their own, and JSON lists, are checked by the recipes.
        let has_lists = text.lines().any(|line| line.trim_start().starts_with('['));
        if !has_lists && !text.contains([':', '=', '\u{FEFF}']) {
            assert_no_column_shifts(text, wanted, &reading);
        }
    }
}
