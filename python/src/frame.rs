//! A table from Python, as the log reader takes it.

use crate::arrays::Strided;
use pyo3::buffer::PyBuffer;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use std::{path::PathBuf, sync::Arc};
use uhmm_logs::{Recording, Series, Values};

/// A float that is whole has no point, since pandas turns integers into floats if one is missing.
fn spell_float(number: impl ryu::Float + Into<f64>, text: &mut String) {
    if number.into() == 0.0 {
        text.push('0'); // Not -0, which would be another symbol.
    } else if number.into().is_finite() {
        text.push_str(ryu::Buffer::new().format_finite(number).trim_end_matches(".0"));
    }
}

fn spell_integer(number: i64, text: &mut String) {
    text.push_str(itoa::Buffer::new().format(number));
}

macro_rules! numbers {
    ($($number:ty => $spell:ident),*) => {$(
        impl Values for Strided<$number> {
            fn spell(&self, row: usize, text: &mut String) {
                $spell(self.get(row), text);
            }

            fn number(&self, row: usize) -> Option<f32> {
                Some(self.get(row) as f32)
            }
        }
    )*};
}
numbers!(f32 => spell_float, f64 => spell_float, i64 => spell_integer);

/// Cells of any other type, by their text.
struct Texts {
    all: String,
    /// Where each starts, and where the last ends.
    bounds: Vec<usize>,
}

impl Texts {
    fn new(cells: &Bound<PyList>) -> PyResult<Self> {
        let (mut all, mut bounds) = (String::new(), vec![0]);
        for cell in cells {
            if let Ok(text) = cell.cast::<PyString>() {
                all.push_str(text.to_str()?.trim());
            } else if !cell.is_none() {
                all.push_str(cell.str()?.to_str()?);
            }
            bounds.push(all.len());
        }
        Ok(Self { all, bounds })
    }
}

impl Values for Texts {
    fn spell(&self, row: usize, text: &mut String) {
        text.push_str(&self.all[self.bounds[row]..self.bounds[row + 1]]);
    }

    fn number(&self, _: usize) -> Option<f32> {
        None
    }
}

/// One column, as `uhmm._tables.Column` has it.
#[derive(FromPyObject)]
pub struct Column<'py> {
    name: String,
    /// A list, or an array of one of the types above.
    cells: Bound<'py, PyAny>,
    is_index: bool,
}

impl Column<'_> {
    fn into_series(self, rows: usize) -> PyResult<Series> {
        let Self { name, cells, is_index } = self;
        if cells.len()? != rows {
            let cause = format!("{name:?} has {} values, and there are {rows} rows", cells.len()?);
            return Err(PyValueError::new_err(cause));
        }
        let values: Arc<dyn Values> = if let Ok(list) = cells.cast::<PyList>() {
            Arc::new(Texts::new(list)?)
        } else if let Ok(array) = PyBuffer::<f64>::get(&cells) {
            Arc::new(Strided::new(array, rows)?)
        } else if let Ok(array) = PyBuffer::<f32>::get(&cells) {
            Arc::new(Strided::new(array, rows)?)
        } else {
            Arc::new(Strided::new(PyBuffer::<i64>::get(&cells)?, rows)?)
        };
        Ok(Series { name, values, is_index })
    }
}

#[pyclass(frozen, module = "uhmm._native")]
pub struct Frame(uhmm_logs::Frame);

#[pymethods]
impl Frame {
    #[new]
    fn new(name: String, rows: usize, columns: Vec<Column>) -> PyResult<Self> {
        let columns = columns.into_iter().map(|column| column.into_series(rows));
        Ok(Self(uhmm_logs::Frame { name, rows, columns: columns.collect::<PyResult<_>>()? }))
    }
}

/// Logs, of which each is a [`Frame`] or the path of a file.
pub fn recordings(logs: &[Bound<PyAny>]) -> PyResult<Vec<Recording>> {
    if logs.is_empty() {
        return Err(PyValueError::new_err("there is no log"));
    }
    let recording = |log: &Bound<PyAny>| match log.cast::<Frame>() {
        Ok(frame) => Ok(Recording::Frame(frame.get().0.clone())),
        Err(_) => log.extract::<PathBuf>().map(Recording::File),
    };
    logs.iter().map(recording).collect()
}
