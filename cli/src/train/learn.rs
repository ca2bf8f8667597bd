//! Training one model, by the library's counting and its Baum-Welch.

use super::data::Data;
use crate::compiled::{Built, Compiled, Learnt, build, write_back};
use crate::input::Sequence;
use crate::model_file::Spec;
use anyhow::{Result, anyhow};
use bumpalo::Bump;
use indicatif::ProgressBar;
use std::ops::Range;
use uhmm::parts::ProductMut;
use uhmm::raw::{
    CountsView, Dimensions, Estimate, Gather, GaussianView, Inputs, Model, ModelMut, Symbols,
    Tally, Work, sizes,
};
use uhmm::{Error, Fit, MISSING, Note, Training};

pub struct Outcome {
    /// There is none for counting.
    pub fit: Option<Fit>,
    pub notes: Vec<Note>,
}

/// Runs of rows, each with a state for every row.
pub type Paths = Vec<(Range<usize>, Vec<u8>)>;

/// The sequences that one model learns from.
#[derive(Clone, Copy)]
pub struct Learner<'a> {
    pub data: &'a Data<'a>,
    pub sequences: &'a [Sequence],
    pub progress: &'a ProgressBar,
}

/// Lets `learn` change the library's form of a model, with empty counts, and writes it back.
fn update<T>(
    spec: &mut Spec,
    learn: impl FnOnce(&mut CountsView, &mut ModelMut, &mut Learnt, &mut [Note]) -> Result<T, Error>,
) -> Result<(T, Vec<Note>), Error> {
    let arena = Bump::new();
    let (mut built, states) = (build(spec, &arena)?, spec.states.len());
    let dimensions @ Dimensions { symbols, features, .. } = match &built.learnt {
        Learnt::Gaussians(gaussians) => gaussians.dimensions(),
        _ => built.model.symbols.dimensions(),
    };
    let mut sums = vec![0.0; sizes::counts_words(states, symbols, features)];
    let mut notes = vec![Note::default(); states];
    let Built { model, learnt } = &mut built;
    let result = learn(&mut CountsView::new(dimensions, &mut sums)?, model, learnt, &mut notes)?;
    write_back(spec, &built).map(|()| (result, notes))
}

/// The expectation step for one sequence, of whose states some may be `known`.
fn expect<'x, E: Gather>(
    counts: &mut CountsView,
    model: &Model<E>,
    inputs: impl Inputs<E::Input<'x>>,
    known: Option<&[Option<u8>]>,
    work: &mut [f32],
) -> Result<f32, Error> {
    let Some(known) = known else {
        return counts.add_expected(model, inputs, Work::<0>::new(work));
    };
    let expected = counts.expect_given(model, inputs.clone().zip(known.iter().copied()), work)?;
    let log_likelihood = expected.log_likelihood;
    counts.add_weighted(model.emission(), inputs, expected);
    Ok(log_likelihood)
}

impl Learner<'_> {
    /// The runs of rows that have labels.
    pub fn labelled(&self) -> Paths {
        let mut paths = Vec::new();
        for Sequence { rows, .. } in self.sequences {
            let mut first = rows.start;
            for run in self.data.known[rows.clone()].split(Option::is_none) {
                paths.extend(
                    (!run.is_empty()).then(|| {
                        (first..first + run.len(), run.iter().flatten().copied().collect())
                    }),
                );
                first += run.len() + 1;
            }
        }
        paths
    }

    /// Learns from rows whose states are given.
    pub fn count(&self, spec: &mut Spec, paths: &Paths, training: &Training) -> Result<Outcome> {
        let Data { log, symbols, .. } = self.data;
        let (_, notes) = update(spec, |counts, model, learnt, notes| {
            for (rows, path) in paths {
                match learnt {
                    Learnt::Gaussians(_) => {
                        counts.add_labelled::<GaussianView>(log.observations(rows), path)?
                    }
                    // Without symbols, these teach only the chain.
                    _ => counts.add_labelled::<Symbols>(
                        rows.clone().map(|row| *symbols.get(row).unwrap_or(&MISSING)),
                        path,
                    )?,
                }
            }
            match learnt {
                Learnt::Gaussians(gaussians) => {
                    counts.commit(training, &mut model.chain, gaussians, notes)
                }
                Learnt::Nothing => {
                    counts.commit(training, &mut model.chain, &mut model.symbols, notes)
                }
                Learnt::Parts(parts) => {
                    let mut parts = ProductMut::new(parts)?;
                    for (row, &state) in
                        paths.iter().flat_map(|(rows, path)| log.observations(rows).zip(path))
                    {
                        row.map_or(Ok(()), |reading| parts.count(state, reading))?;
                    }
                    counts.commit(training, &mut model.chain, &mut parts, notes)
                }
            }
        })?;
        Ok(Outcome { fit: None, notes })
    }

    /// Learns by Baum-Welch, from the model as it is. No path goes against a label.
    pub fn fit(&self, spec: &mut Spec, training: &Training) -> Result<Outcome> {
        let (Data { log, symbols, known }, states) = (self.data, spec.states.len());
        let longest = self.sequences.iter().map(|sequence| sequence.rows.len()).max().unwrap_or(0);
        let scores = if known.is_empty() { 0 } else { longest * states };
        let work = &mut vec![
            0.0;
            sizes::expect_words(states, spec.emission.symbol_table().0, longest)
                + scores
        ];
        let (arena, mut refused) = (Bump::new(), None);
        let start = spec.clone();
        let compiled = Compiled::new(&start, &arena)?;
        // One pass over the sequences, whose rows `add` gives the counts.
        let mut pass =
            |tally: &mut Tally, add: &mut dyn FnMut(&Range<usize>) -> Result<f32, Error>| {
                self.progress.inc(1);
                self.sequences.iter().try_for_each(|sequence| {
                    let added = add(&sequence.rows).inspect_err(|_| refused = Some(sequence));
                    added.map(|log_likelihood| tally.add(sequence.rows.len(), log_likelihood))
                })
            };
        let labels = |rows: &Range<usize>| known.get(rows.clone());
        let updated =
            update(
                spec,
                |counts, ModelMut { chain, symbols: table }, learnt, notes| match learnt {
                    Learnt::Gaussians(gaussians) => counts.fit(
                        training,
                        chain,
                        gaussians,
                        notes,
                        |counts, chain, own, tally| {
                            let model = Model::new(chain, own.view())?;
                            pass(tally, &mut |rows| {
                                expect(counts, &model, log.observations(rows), labels(rows), work)
                            })
                        },
                    ),
                    Learnt::Parts(parts) => {
                        let parts = &mut ProductMut::new(parts)?;
                        counts.fit(training, chain, parts, notes, |counts, chain, own, tally| {
                            pass(tally, &mut |rows| {
                                let inputs = log.observations(rows);
                                let Some(known) = labels(rows) else {
                                    return counts.add_expected_parts(
                                        chain,
                                        own,
                                        inputs,
                                        Work::new(work),
                                    );
                                };
                                let steps = inputs.clone().zip(known.iter().copied());
                                let expected = counts.expect_given(
                                    &Model::new(chain, own.view().view())?,
                                    steps,
                                    work,
                                )?;
                                own.count_expected(inputs, expected.posteriors);
                                Ok(expected.log_likelihood)
                            })
                        })
                    }
                    Learnt::Nothing => {
                        counts.fit(training, chain, table, notes, |counts, chain, own, tally| {
                            let model = Model::new(chain, own.view())?;
                            pass(tally, &mut |rows| match compiled.classifier() {
                                Some(classifier) => expect(
                                    counts,
                                    &model.with(classifier)?,
                                    log.observations(rows),
                                    labels(rows),
                                    work,
                                ),
                                None => {
                                    let inputs = symbols[rows.clone()].iter().copied();
                                    expect(counts, &model, inputs, labels(rows), work)
                                }
                            })
                        })
                    }
                },
            );
        match (updated, refused) {
            (Ok((fit, notes)), _) => Ok(Outcome { fit: Some(fit), notes }),
            (Err(Error::Impossible), Some(sequence)) if !known.is_empty() => Err(log.fault(
                sequence.rows.start,
                format_args!(
                    "in sequence {:?}, no path of the model agrees with the labels",
                    sequence.name
                ),
            )),
            (Err(error), Some(sequence)) => Err(compiled.locate(log, sequence, error)),
            (Err(error), None) => Err(anyhow!("{}: training failed: {error}", log.file)),
        }
    }
}
