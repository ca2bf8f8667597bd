//! What a call has to tell its user.

use crate::text::some_of;
use anyhow::Result;
use std::fmt::{self, Display};

/// A remark on the data or the model. As an error, it is the reason for a refusal.
#[derive(Clone, Debug, PartialEq)]
pub struct Finding {
    pub place: Place,
    pub message: String,
}

/// What a [`Finding`] is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// The model, or the job as a whole.
    General,
    /// The whole data set.
    Data,
    /// Some cells of one row, which counts from 0.
    Cells { row: usize, columns: Vec<String> },
}

impl Finding {
    pub fn general(message: impl Display) -> Self {
        Self { place: Place::General, message: message.to_string() }
    }

    pub fn of_data(message: impl Display) -> Self {
        Self { place: Place::Data, message: message.to_string() }
    }

    pub fn in_row(row: usize, columns: &[String], message: impl Display) -> Self {
        Self {
            place: Place::Cells { row, columns: columns.to_vec() },
            message: message.to_string(),
        }
    }

    pub fn in_cell(row: usize, column: &str, message: impl Display) -> Self {
        Self::in_row(row, &[column.into()], message)
    }

    /// The message, after a caller's own name for its row, such as a file and a line.
    pub fn located(&self, row: impl Display) -> String {
        let message = &self.message;
        match &self.place {
            Place::Cells { columns, .. } if !columns.is_empty() => match &columns[..] {
                [column] => format!("{row}, column {column:?}: {message}"),
                _ => format!("{row}, columns {}: {message}", some_of(columns)),
            },
            _ => format!("{row}: {message}"),
        }
    }
}

impl Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.place {
            Place::Cells { row, .. } => {
                formatter.write_str(&self.located(format_args!("row {row}")))
            }
            _ => formatter.write_str(&self.message),
        }
    }
}

impl std::error::Error for Finding {}

/// Where a job that works row by row puts its results and its findings, as soon as it has them.
pub trait Sink<T> {
    fn take(&mut self, result: T) -> Result<()>;
    fn tell(&mut self, finding: Finding);
}
