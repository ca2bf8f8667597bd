//! Any kind of emission as one, which takes a log's rows.

use uhmm::parts::{PartView, Product};
use uhmm::raw::{
    ClassifierView, Emission, Evidence, GaussianView, LogRow, Quantised, Score, Symbols,
};
use uhmm::{Error, MISSING};

/// A row of a log, or `None` for a gap. A symbol comes as its number.
pub type Row<'r> = Option<&'r [f32]>;

/// An emission that takes rows, in floating or in fixed point.
pub trait OfRows<S: Score>: for<'x> Emission<S, Input<'x> = Row<'x>> {}
impl<S: Score, E: for<'x> Emission<S, Input<'x> = Row<'x>>> OfRows<S> for E {}

/// The symbol in a row of one column.
pub fn symbol(row: Row) -> u8 {
    row.map_or(MISSING, |values| values[0] as u8)
}

#[derive(Clone, Copy)]
pub enum Encoder<'a> {
    Symbols(Symbols<'a>),
    Codebook(Quantised<'a>),
    Gaussians(GaussianView<'a>),
    Classifier(ClassifierView<'a>),
    Parts(Product<'a, PartView<'a>>),
}

#[derive(Clone, Copy)]
pub enum Admitted<'x> {
    /// Its row of the tables, and how many features were out of range.
    Symbol(usize, u16),
    Reading((&'x [f32], usize)),
    Outputs(Result<&'x [f32], u16>),
}

/// Calls a method of whichever emission it is. Another kind's observation gives `None`.
macro_rules! weigh {
    ($encoder:ident.$method:ident($admitted:ident, $work:ident)) => {
        match ($encoder, $admitted) {
            (Self::Symbols(own) | Self::Codebook(Quantised(_, own)), Admitted::Symbol(row, _)) => {
                own.$method((row, false), $work)
            }
            (Self::Gaussians(own), Admitted::Reading(reading)) => own.$method(reading, $work),
            (Self::Parts(own), Admitted::Reading(reading)) => own.$method(reading, $work),
            (Self::Classifier(own), Admitted::Outputs(outputs)) => own.$method(outputs, $work),
            _ => None,
        }
    };
}

/// The command keeps its own account of what is ignored.
impl Emission for Encoder<'_> {
    type Input<'x> = Row<'x>;
    type Admitted<'x> = Admitted<'x>;
    const ROWS: usize = 1;

    fn states(&self) -> usize {
        match self {
            Self::Symbols(own) | Self::Codebook(Quantised(_, own)) => own.states(),
            Self::Gaussians(own) => own.states(),
            Self::Classifier(own) => own.states(),
            Self::Parts(own) => own.states(),
        }
    }

    fn admit<'x>(&self, row: Self::Input<'x>) -> Result<Self::Admitted<'x>, Error> {
        match (self, row) {
            (Self::Codebook(own), Some(reading)) => own
                .admit(reading)
                .map(|admitted| Admitted::Symbol(admitted.0, Quantised::<0>::wild(admitted))),
            (Self::Symbols(own) | Self::Codebook(Quantised(_, own)), _) => {
                own.admit(symbol(row)).map(|(row, _)| Admitted::Symbol(row, 0))
            }
            (Self::Gaussians(own), _) => own.admit(row).map(Admitted::Reading),
            (Self::Parts(own), _) => own.admit(row).map(Admitted::Reading),
            (Self::Classifier(own), _) => own.admit(row).map(Admitted::Outputs),
        }
    }

    fn wild(admitted: Self::Admitted<'_>) -> u16 {
        if let Admitted::Symbol(_, wild) = admitted { wild } else { 0 }
    }

    fn logs<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [f32],
    ) -> Option<LogRow<'a>> {
        weigh!(self.logs(admitted, work))
    }

    fn evidence<'a, 'x: 'a>(
        &'a self,
        admitted: Self::Admitted<'x>,
        work: &'a mut [f32],
    ) -> Option<Evidence<'a>> {
        weigh!(self.evidence(admitted, work))
    }

    fn is_moderate(&self) -> bool {
        match self {
            Self::Symbols(own) | Self::Codebook(Quantised(_, own)) => own.is_moderate(),
            Self::Classifier(own) => own.is_moderate(),
            _ => true,
        }
    }
}
