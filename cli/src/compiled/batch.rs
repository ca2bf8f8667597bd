//! The library's calls on whole sequences.

use super::rows::{Models, Row, with_models};
use super::{Compiled, Number};
use crate::input::{Log, Sequence};
use anyhow::{Result, ensure};
use uhmm::Error;
use uhmm::raw::{self, Emission, Inputs, Model, Work, sizes};

/// The most steps times states that a batch call is given: 8 GB of posteriors and work memory.
const MAX_CELLS: usize = 1 << 30;

/// Rows as a model takes them. Symbols are found once, however many passes read them.
pub enum Observations<R> {
    Symbols(Vec<u8>),
    Rows(R),
}

/// A row that is no observation.
pub struct Refused {
    pub row: usize,
    pub error: Error,
}

/// Refuses a sequence that is too long for a batch call.
pub fn check_cells(log: &Log, sequence: &Sequence, states: usize) -> Result<()> {
    let rows = sequence.rows.len();
    ensure!(
        rows.saturating_mul(states) <= MAX_CELLS,
        "{}: sequence {:?} has {rows} rows, too many for {states} states: rows times states is at most {MAX_CELLS}. Split it with --sequence. Only decode --method stream or filter has no limit",
        log.file,
        sequence.name
    );
    Ok(())
}

/// Calls `$run` with the first model and the inputs of some [`Observations`]. It passes `fixed` on to
/// [`with_models`].
macro_rules! run {
    ($run:ident($compiled:expr, $observations:expr) $(, $($fixed:tt)*)?) => {
        match ($observations, $compiled.models) {
            (Observations::Symbols(symbols), Models::Symbols([model, ..])) => {
                $run(&model.with(model.emission().symbols)?, symbols.iter().copied())
            }
            (Observations::Symbols(_), _) => Err(Error::Size),
            (Observations::Rows(rows), all) => {
                with_models!(all, |models| $run(&models[0], rows.clone()) $(, $($fixed)*)?)
            }
        }
    };
}

fn viterbi<'x, S: Number, E: Emission<S>>(
    model: &Model<E, S>,
    inputs: impl Inputs<E::Input<'x>>,
) -> Result<Vec<u8>, Error> {
    let (states, steps) = (model.states(), inputs.len());
    let mut work = vec![0_u32; sizes::viterbi_words(states) + states];
    let (mut pointers, mut path) = (vec![0; steps * states], vec![0; steps]);
    raw::viterbi(model, inputs, Work::<0>::new(&mut work), &mut pointers, &mut path)?;
    Ok(path)
}

fn posteriors<'x, E: Emission>(
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
) -> Result<Vec<f32>, Error> {
    let (states, steps) = (model.states(), inputs.len());
    let mut work = vec![0_u32; sizes::posteriors_words(states, steps)];
    let mut posteriors = vec![0.0; steps * states];
    raw::posteriors(model, inputs, Work::<0>::new(&mut work), &mut posteriors)?;
    Ok(posteriors)
}

/// A log-probability from either arithmetic.
struct LogProb {
    nats: f32,
    exact: i64,
}

fn log_likelihood<'x, S: Number, E: Emission<S>>(
    model: &Model<E, S>,
    inputs: impl Inputs<E::Input<'x>>,
) -> Result<LogProb, Error> {
    let mut work = vec![0_u32; sizes::likelihood_words(model.states())];
    let own = raw::log_likelihood(model, inputs, Work::<0>::new(&mut work))?;
    Ok(LogProb { nats: S::nats(own), exact: S::exact(own) })
}

impl Compiled<'_> {
    /// Checks rows, and makes them observations for any of the models.
    pub fn encode<'r, R: Inputs<Row<'r>>>(&self, rows: R) -> Result<Observations<R>, Refused> {
        let mut each = rows.clone().enumerate();
        if let Models::Symbols([model, ..]) = self.models {
            let emission = model.emission();
            let symbols = each.map(|(row, values)| {
                emission.symbol(values).map_err(|error| Refused { row, error })
            });
            return symbols.collect::<Result<_, _>>().map(Observations::Symbols);
        }
        // In fixed point a codebook takes any reading, and a search would be wasted.
        if !matches!(self.models, Models::FixedSymbols(_)) {
            with_models!(self.models, |models| each.try_for_each(|(row, values)| {
                models[0].emission().admit(values).map(drop).map_err(|error| Refused { row, error })
            }))?;
        }
        Ok(Observations::Rows(rows))
    }

    /// One of a log's sequences as observations.
    pub fn encode_sequence<'l>(
        &self,
        log: &'l Log,
        sequence: &Sequence,
    ) -> Result<Observations<impl Inputs<Row<'l>> + use<'l>>> {
        self.encode(log.observations(&sequence.rows)).map_err(|Refused { row, error }| {
            log.fault(sequence.rows.start + row, self.explain(error))
        })
    }

    /// The most probable path.
    pub fn viterbi<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<Vec<u8>, Error> {
        run!(viterbi(self, observations))
    }

    /// Each state's probability at each step. Fixed point has none.
    pub fn posteriors<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<Vec<f32>, Error> {
        run!(posteriors(self, observations), fixed: |_| Err(Error::Setting))
    }

    /// In nats.
    pub fn log_likelihood<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<f32, Error> {
        Ok(run!(log_likelihood(self, observations))?.nats)
    }

    /// The same as [`Number::exact`] has it.
    pub fn exact_log_likelihood<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<i64, Error> {
        Ok(run!(log_likelihood(self, observations))?.exact)
    }
}
