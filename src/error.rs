//! Why a call was refused.

use core::fmt;

/// One of a model's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[repr(usize)] // An `Error` of whole words leaves a `Result` in registers.
pub enum Table {
    /// The start probabilities, π. They are one row.
    Start,
    /// The transition probabilities, a.
    Transition,
    /// The emission parameters, b.
    Emission,
    /// The end probabilities. They are one row.
    End,
}

/// Why a call was refused. Rows and positions count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum Error {
    /// A size is out of range, or two sizes that must agree do not.
    Size,
    /// A buffer is too short.
    Buffer,
    /// A probability is negative, infinite or NaN.
    Probability {
        /// The table that holds it.
        table: Table,
        /// The row that holds it.
        row: usize,
    },
    /// A row of probabilities does not sum to within 0.01 of 1.
    RowSum {
        /// The table that holds it.
        table: Table,
        /// The row.
        row: usize,
    },
    /// A precomputed logarithm is not the logarithm of its probability.
    Logarithm {
        /// The table that holds it.
        table: Table,
        /// The row that holds it.
        row: usize,
    },
    /// A symbol is neither one of the model's nor [`MISSING`](crate::MISSING).
    Symbol {
        /// The symbol's place in the sequence.
        position: usize,
    },
    /// A path holds a state that the model does not have.
    State {
        /// The state's place in the path.
        position: usize,
    },
    /// A score is NaN or +∞.
    Score {
        /// The place of its observation in the sequence.
        position: usize,
    },
    /// The observations have probability 0 under the model.
    Impossible,
    /// A reading is NaN, infinite, or outside what its emission takes.
    Reading,
    /// A mean, variance, centre, class prior or feature's range is not valid.
    Parameter {
        /// The state, symbol, class or feature that has it.
        row: usize,
    },
    /// A floor, scale, weight, pseudocount or other setting is out of range.
    Setting,
    /// Counts to merge are negative, NaN or too large.
    Counts,
    /// An image is damaged, or was written for another layout.
    Image,
}

impl Error {
    /// Says that the fault is in the observation at `position`.
    pub(crate) fn at(self, position: usize) -> Self {
        match self {
            Self::Symbol { .. } => Self::Symbol { position },
            Self::State { .. } => Self::State { position },
            Self::Score { .. } => Self::Score { position },
            other => other,
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Start => "start",
            Self::Transition => "transition",
            Self::Emission => "emission",
            Self::End => "end",
        })
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Size => f.write_str("a size is out of range, or sizes do not agree"),
            Self::Buffer => f.write_str("a buffer is too short"),
            Self::Probability { table, row } => {
                write!(f, "{table} row {row} has a negative, infinite or NaN entry")
            }
            Self::RowSum { table, row } => write!(f, "{table} row {row} does not sum to 1"),
            Self::Logarithm { table, row } => {
                write!(f, "the logarithms of {table} row {row} do not match its probabilities")
            }
            Self::Symbol { position } => {
                write!(f, "the symbol at position {position} is out of range")
            }
            Self::State { position } => {
                write!(f, "the state at position {position} is out of range")
            }
            Self::Score { position } => {
                write!(f, "a score at position {position} is NaN or +infinity")
            }
            Self::Reading => f.write_str("a reading is NaN, infinite or out of range"),
            Self::Parameter { row } => {
                write!(
                    f,
                    "row {row} has a mean, variance, centre, prior or range that is not valid"
                )
            }
            Self::Counts => f.write_str("the counts to merge are corrupt"),
            Self::Image => {
                f.write_str("the image is damaged or from another version: export it again")
            }
            Self::Setting => f.write_str("a setting is out of range"),
            Self::Impossible => f.write_str("the observations are impossible under the model"),
        }
    }
}

impl core::error::Error for Error {}
