//! A job's rows of results, gathered by column.

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use std::{collections::HashMap, io};
use uhmm_cli::sheet::Sheet;

#[derive(Default)]
struct Column {
    name: String,
    /// numpy's name for the type in `bytes`.
    dtype: &'static str,
    bytes: Vec<u8>,
    /// A column of text holds each cell's number among these.
    words: Vec<String>,
    numbers: HashMap<String, usize>,
    last_word: usize,
}

/// One column, as `uhmm._native.Result` has it.
#[derive(IntoPyObject)]
pub struct Finished<'py> {
    name: String,
    dtype: &'static str,
    bytes: Bound<'py, PyByteArray>,
    words: Vec<String>,
}

#[derive(Default)]
pub struct Columns {
    all: Vec<Column>,
    /// That of the next cell.
    place: usize,
}

impl Columns {
    fn push<const N: usize>(&mut self, dtype: &'static str, bytes: [u8; N]) -> io::Result<()> {
        let column = &mut self.all[self.place];
        column.dtype = dtype;
        column.bytes.extend(bytes);
        self.place += 1;
        Ok(())
    }

    /// The next cell's column, which holds numbers among these `words`.
    fn of_choices(&mut self, words: &[String]) -> &mut Column {
        let column = &mut self.all[self.place];
        if column.words.is_empty() {
            (column.dtype, column.words) = ("u1", words.into());
        }
        column
    }

    pub fn finish(self, py: Python) -> Vec<Finished> {
        let finish = |Column { name, dtype, bytes, words, .. }| Finished {
            name,
            dtype,
            bytes: PyByteArray::new(py, &bytes),
            words,
        };
        self.all.into_iter().map(finish).collect()
    }
}

impl Sheet for Columns {
    fn begin(&mut self, header: &[&str], _: bool) -> io::Result<()> {
        let column = |&name: &&str| Column { name: name.into(), dtype: "i8", ..Column::default() };
        self.all = header.iter().map(column).collect();
        Ok(())
    }

    fn text(&mut self, text: &str) -> io::Result<()> {
        let Column { words, numbers, last_word, .. } = &mut self.all[self.place];
        // Most rows have the state of the row before.
        if words.get(*last_word).is_none_or(|last| last != text) {
            *last_word = *numbers.entry(text.into()).or_insert_with(|| {
                words.push(text.into());
                words.len() - 1
            });
        }
        let number = *last_word as u32;
        self.push("u4", number.to_ne_bytes())
    }

    fn choice(&mut self, words: &[String], chosen: u8) -> io::Result<()> {
        self.of_choices(words).bytes.push(chosen);
        self.place += 1;
        Ok(())
    }

    fn choices(&mut self, words: &[String], chosen: &[u8]) -> io::Result<()> {
        self.of_choices(words).bytes.extend_from_slice(chosen);
        Ok(())
    }

    fn number(&mut self, number: f32) -> io::Result<()> {
        self.push("f4", number.to_ne_bytes())
    }

    fn whole(&mut self, number: u64) -> io::Result<()> {
        self.push("i8", number.to_ne_bytes())
    }

    fn end_row(&mut self) -> io::Result<()> {
        self.place = 0;
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
