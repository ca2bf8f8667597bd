//! Whatever a file holds, each of its lines is accounted for, and how its bytes arrive does not matter.

use std::io::{self, Cursor, Read};
use uhmm_cli::input::Table;

/// What the reader made of a file.
#[derive(Debug, Default, PartialEq)]
struct Reading {
    columns: Vec<String>,
    /// The header's line, and then each row's.
    lines: Vec<u64>,
    /// Each cell as text and as a number, or the refusal of either.
    cells: Vec<[String; 2]>,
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

fn read(input: impl Read + 'static, wanted: &[&str]) -> Reading {
    let mut reading = Reading::default();
    let fill = || {
        let mut table = Table::new("log.csv".into(), input, wanted, None)?;
        reading.columns = table.columns.clone();
        reading.lines.push(table.line());
        while table.advance()? {
            reading.lines.push(table.line());
            for column in 0..table.columns.len().min(4) {
                let text = table.text(column).map_or_else(message, str::to_owned);
                let number = table.number(column).map_err(message);
                assert!(!number.as_ref().is_ok_and(|n| n.is_some_and(|n| !n.is_finite())));
                reading.cells.push([text, format!("{number:?}")]);
            }
        }
        Ok(())
    };
    let refusal = fill().err().map(message);
    Reading { refusal, ..reading }
}

/// Under the header, only lines that are empty, fences or the header again are passed over.
fn assert_no_line_is_lost(text: &str, reading: &Reading) {
    let bare =
        |text: &str| text.replace(|c: char| c.is_whitespace() || ",;'\u{FEFF}".contains(c), "");
    let header = bare(&reading.columns.concat());
    for (number, line) in (1..).zip(text.lines()).skip(reading.lines[0] as usize) {
        let line = bare(line);
        let may_skip = line.is_empty() || line.starts_with("```") || line == header;
        assert!(may_skip || reading.lines.contains(&number), "line {number} is lost: {reading:?}");
    }
}

pub fn check(file: &[u8]) {
    let wanted: &[&str] = [&[][..], &["x"], &["x", "mode"]][file.len() % 3];
    let reading = read(Cursor::new(file.to_vec()), wanted);
    assert!(reading.lines.is_sorted_by(|a, b| a < b), "{reading:?}");
    assert_eq!(read(Trickle(Cursor::new(file.to_vec())), wanted), reading);

    let Ok(text) = str::from_utf8(file) else { return };
    if !text.contains(['\r', '\u{FEFF}']) {
        let windows = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        assert_eq!(read(Cursor::new(windows), wanted), reading);
    }
    // Without quotes, a row is a line.
    if reading.refusal.is_none() && !text.contains(['"', '\r']) {
        assert_no_line_is_lost(text, &reading);
    }
}
