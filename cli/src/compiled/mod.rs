//! A model file's model as the library takes it. All of the command's HMM arithmetic is the library's.

mod build;
mod encoder;
mod fixed;
mod follow;

use crate::input::{Log, Sequence};
use crate::model_file::{Emission, Spec};
use crate::output::count;
use anyhow::Result;
use bumpalo::Bump;
use uhmm::Error;
use uhmm::parts::{Part, PartMut, Product};
use uhmm::raw::{self, Chain, ClassifierView, CodebookView, Inputs, Logs, Model, Quantised, Score};

pub use build::{Learnt, build, check, write_back};
pub use encoder::{Encoder, OfRows, Row};
pub use fixed::{Fixed, Integers, Number, integers, units};
pub use follow::Follow;

/// The most steps times states that a batch call is given: 8 GB of posteriors and work memory.
const MAX_CELLS: usize = 1 << 30;

/// Rows as a model takes them. Symbols are found once, however many passes read them.
pub enum Observations<R> {
    Symbols(Vec<u8>),
    Rows(R),
}

/// Evaluates `$body` with the emission and the inputs of some [`Observations`].
macro_rules! with_inputs {
    ($compiled:expr, $observations:expr, |$emission:ident, $inputs:ident| $body:expr) => {{
        match ($observations, $compiled.encoder) {
            (Observations::Symbols(symbols), _) => {
                let ($emission, $inputs) = ($compiled.model.symbols, symbols.iter().copied());
                $body
            }
            (Observations::Rows(rows), Encoder::Gaussians($emission)) => {
                let $inputs = rows.clone();
                $body
            }
            (Observations::Rows(rows), $emission) => {
                let $inputs = rows.clone();
                $body
            }
        }
    }};
}

/// The most probable path, in either arithmetic.
pub fn viterbi<'x, S: Score, E: raw::Emission<S>>(
    model: (Chain<0, Logs<S>>, E),
    inputs: impl Inputs<E::Input<'x>>,
) -> Result<Vec<u8>, Error> {
    let (states, steps) = (model.0.states(), inputs.len());
    let (mut work, mut pointers, mut path) =
        (vec![S::ZERO; 5 * states], vec![0; steps * states], vec![0; steps]);
    raw::viterbi(model, inputs, (&mut work, &mut pointers), &mut path).map(|_| path)
}

/// Refuses a sequence that is too long for a batch call.
pub fn check_cells(log: &Log, sequence: &Sequence, states: usize) -> Result<()> {
    let rows = sequence.rows.len();
    anyhow::ensure!(
        rows.saturating_mul(states) <= MAX_CELLS,
        "{}: sequence {:?} has {rows} rows, too many for {states} states: rows times states is at most {MAX_CELLS}. Split it with --sequence. Only decode --method stream or filter has no limit",
        log.file,
        sequence.name
    );
    Ok(())
}

/// Says so if a sequence has too few rows for any of the models to reach its end.
pub fn too_short(models: &[Compiled], sequence: &Sequence) -> Option<String> {
    let (fewest, rows) =
        (models.iter().filter_map(Compiled::fewest_rows).min()?, sequence.rows.len());
    (rows < fewest).then(|| {
        format!(
            "the recording is too short: it has {}, and it takes {fewest} to reach a model's end",
            count(rows, "row")
        )
    })
}

/// A model that is ready for use. Its tables lie in an arena.
#[derive(Clone, Copy)]
pub struct Compiled<'a> {
    pub model: Model<'a>,
    pub encoder: Encoder<'a>,
    /// Those of the encoder, if it has any, with their parameters.
    pub parts: &'a [PartMut<'a>],
}

impl<'a> Compiled<'a> {
    pub fn new(spec: &Spec, arena: &'a Bump) -> Result<Self, Error> {
        let (model, learnt) = &*arena.alloc(build(spec, arena)?);
        let (model, keep) = (model.view(), |table: &[f32]| &*arena.alloc_slice_copy(table));
        let parts: &[PartMut] = if let Learnt::Parts(parts) = learnt { parts } else { &[] };
        let encoder = match (&spec.emission, learnt) {
            (_, Learnt::Gaussians(gaussians)) => Encoder::Gaussians(gaussians.view()),
            (_, Learnt::Parts(_)) => Encoder::Parts(Product::new(
                spec.states.len(),
                arena.alloc_slice_fill_iter(parts.iter().map(Part::view)),
            )),
            (Emission::Codebook { centres, weights, ranges, .. }, _) => {
                let mut codebook =
                    CodebookView::new(centres.len(), keep(&centres.concat()), keep(weights))?;
                if !ranges.is_empty() {
                    codebook = codebook.with_ranges(arena.alloc_slice_copy(ranges))?;
                }
                Encoder::Codebook(Quantised(codebook, model.symbols))
            }
            (Emission::Classifier { priors, floor, .. }, _) => {
                Encoder::Classifier(ClassifierView::build(
                    priors,
                    *floor,
                    arena.alloc_slice_fill_default(1 + priors.len()),
                )?)
            }
            _ => Encoder::Symbols(model.symbols),
        };
        Ok(Self { model, encoder, parts })
    }

    /// Each model of a file.
    pub fn all(specs: &[Spec], arena: &'a Bump) -> Result<Vec<Self>, Error> {
        specs.iter().map(|spec| Self::new(spec, arena)).collect()
    }

    pub fn states(&self) -> usize {
        self.model.chain.states()
    }

    /// The fewest rows in which a path gets from the start to an end, if one ever does.
    pub fn fewest_rows(&self) -> Option<usize> {
        let (states, end) = (self.states(), self.model.chain.end());
        let (mut reached, mut transition) = (vec![0.0; states], vec![0.0; states * states]);
        let emission = &mut vec![0.0; states * self.model.symbols.symbols()];
        self.model.probabilities([&mut reached, &mut transition, emission]).ok()?;
        (1..=states).find(|_| {
            let sources = Vec::from_iter((0..states).filter(|&state| reached[state] > 0.0));
            for (source, state) in
                sources.iter().flat_map(|&source| (0..states).map(move |state| (source, state)))
            {
                reached[state] = reached[state].max(transition[source * states + state]);
            }
            sources.iter().any(|&state| end.get(state) != Some(&0.0))
        })
    }

    /// The symbol of a row, for a model that has symbols.
    pub fn symbol(&self, row: Row) -> Result<u8, Error> {
        match (row, self.encoder) {
            (Some(values), Encoder::Codebook(codebook)) => Ok(codebook.0.nearest(values)?.0),
            _ => Ok(encoder::symbol(row)),
        }
    }

    /// Checks rows, and makes them observations. A fault comes with its row.
    pub fn encode<'r, R: Inputs<Row<'r>>>(
        &self,
        rows: R,
    ) -> Result<Observations<R>, (usize, Error)> {
        let mut each = rows.clone().enumerate();
        match self.encoder {
            Encoder::Gaussians(_) | Encoder::Parts(_) => {}
            Encoder::Classifier(classifier) => each.try_for_each(|(index, row)| {
                raw::Emission::admit(&classifier, row).map(drop).map_err(|error| (index, error))
            })?,
            _ => {
                let symbols =
                    each.map(|(index, row)| self.symbol(row).map_err(|error| (index, error)));
                return symbols.collect::<Result<_, _>>().map(Observations::Symbols);
            }
        }
        Ok(Observations::Rows(rows))
    }

    /// One of a log's sequences as observations.
    pub fn encode_sequence<'l>(
        &self,
        log: &'l Log,
        sequence: &Sequence,
    ) -> Result<Observations<impl Inputs<Row<'l>> + use<'l>>> {
        self.encode(log.observations(&sequence.rows))
            .map_err(|(row, error)| log.fault(sequence.rows.start + row, self.explain(error)))
    }

    /// Five rows, which is all that any pass needs besides what grows with its steps.
    fn work(&self, steps: usize) -> Vec<f32> {
        vec![0.0; (steps + 5) * self.states()]
    }

    /// The most probable path.
    pub fn viterbi<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<Vec<u8>, Error> {
        with_inputs!(self, observations, |emission, inputs| viterbi(
            (self.model.logs, emission),
            inputs
        ))
    }

    /// Each state's probability at each step.
    pub fn posteriors<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<Vec<f32>, Error> {
        with_inputs!(self, observations, |emission, inputs| {
            let (mut work, mut gamma) =
                (self.work(inputs.len()), vec![0.0; inputs.len() * self.states()]);
            raw::posteriors((self.model.chain, emission), inputs, &mut work, &mut gamma)
                .map(|_| gamma)
        })
    }

    pub fn log_likelihood<'r>(
        &self,
        observations: &Observations<impl Inputs<Row<'r>>>,
    ) -> Result<f32, Error> {
        with_inputs!(self, observations, |emission, inputs| {
            raw::log_likelihood((self.model.chain, emission), inputs, &mut self.work(0))
        })
    }

    /// Places an error that the library gave for a whole sequence at the row that causes it, or else
    /// at the sequence's first.
    pub fn locate(&self, log: &Log, sequence: &Sequence, error: Error) -> anyhow::Error {
        let arena = Bump::new();
        let mut filter = self.filter(&arena);
        let row = log.observations(&sequence.rows).position(|row| filter.push(row, false).is_err());
        let cause = match (row, error) {
            (None, Error::Impossible) => too_short(&[*self], sequence)
                .unwrap_or("the model gives its rows probability 0".into()),
            _ => self.explain(error),
        };
        let row = sequence.rows.start + row.unwrap_or(0);
        log.fault(row, format_args!("in sequence {:?}, {cause}", sequence.name))
    }

    /// Why the library refused a row, in the terms of a log.
    pub fn explain(&self, error: Error) -> String {
        match (error, self.encoder) {
            (Error::Reading, Encoder::Classifier(_)) => {
                "a classifier's outputs must be probabilities, from 0 to 1".into()
            }
            (Error::Reading, Encoder::Codebook(_)) => {
                "this reading is too far from every centre".into()
            }
            (Error::Impossible, _) => {
                "the model gives this row probability 0, after the rows before it".into()
            }
            (error, _) => error.to_string(),
        }
    }
}
