//! Where a command's rows of results go.

use crate::output::warn;
use std::borrow::Cow;
use std::io::{self, Write};
use uhmm_trainer::Finding;
use uhmm_trainer::text::is_formula;

/// A table that is written cell by cell.
pub trait Sheet {
    /// Names the columns. If the rows are `live`, someone is waiting for each.
    fn begin(&mut self, header: &[&str], live: bool) -> io::Result<()>;
    fn text(&mut self, text: &str) -> io::Result<()>;
    fn number(&mut self, number: f32) -> io::Result<()>;
    fn whole(&mut self, number: u64) -> io::Result<()>;
    fn end_row(&mut self) -> io::Result<()>;
    /// Passes on the rows so far.
    fn flush(&mut self) -> io::Result<()>;

    /// A cell that holds one of some `words`. Its whole column has the same ones.
    fn choice(&mut self, words: &[String], chosen: u8) -> io::Result<()> {
        self.text(&words[usize::from(chosen)])
    }

    /// A row for each of the `chosen`, in a sheet of one column.
    fn choices(&mut self, words: &[String], chosen: &[u8]) -> io::Result<()> {
        chosen.iter().try_for_each(|&own| {
            self.choice(words, own)?;
            self.end_row()
        })
    }

    /// Tells something after the rows so far. If those cannot be written, the next write says so.
    fn tell(&mut self, finding: Finding) {
        let _ = self.flush();
        warn(finding);
    }
}

/// A user's text as a CSV cell. An apostrophe keeps it text, and our own reader takes that off.
fn cell(text: &str) -> Cow<'_, str> {
    if is_formula(text.trim_start_matches('\'')) { format!("'{text}").into() } else { text.into() }
}

/// Results as CSV.
pub struct Csv<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    live: bool,
    /// Whether to carry on once nobody reads it, as after `| head`, and whether that has happened.
    outlasts: bool,
    reader_gone: bool,
}

impl<'a> Csv<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        let writer = csv::Writer::from_writer(out);
        Self { writer, live: false, outlasts: false, reader_gone: false }
    }

    /// Says whether there is more to do than this, such as a plot.
    pub fn outlast_reader(&mut self, outlasts: bool) {
        self.outlasts = outlasts;
    }

    fn write(
        &mut self,
        write: impl FnOnce(&mut csv::Writer<&'a mut dyn Write>) -> csv::Result<()>,
    ) -> io::Result<()> {
        if !self.reader_gone {
            match write(&mut self.writer).map_err(to_io) {
                Err(error) if self.outlasts && error.kind() == io::ErrorKind::BrokenPipe => {
                    self.reader_gone = true
                }
                result => result?,
            }
        }
        Ok(())
    }
}

impl Sheet for Csv<'_> {
    fn begin(&mut self, header: &[&str], live: bool) -> io::Result<()> {
        self.live = live;
        header.iter().try_for_each(|name| self.text(name))?;
        self.end_row()
    }

    fn text(&mut self, text: &str) -> io::Result<()> {
        self.write(|writer| writer.write_field(cell(text).as_bytes()))
    }

    /// The shortest digits that give back the same bits.
    fn number(&mut self, number: f32) -> io::Result<()> {
        self.write(|writer| writer.write_field(ryu::Buffer::new().format(number)))
    }

    fn whole(&mut self, number: u64) -> io::Result<()> {
        self.write(|writer| writer.write_field(itoa::Buffer::new().format(number)))
    }

    fn end_row(&mut self) -> io::Result<()> {
        self.write(|writer| writer.write_record(None::<&[u8]>))?;
        if self.live { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write(|writer| Ok(writer.flush()?))
    }
}

/// Keeps the kind of an I/O error, so that a closed pipe is known for one.
fn to_io(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    }
}
