//! Training one model, by the core's counting and its Baum-Welch.

use super::lessons::Lessons;
use crate::data::Sequence;
use crate::finding::Finding;
use crate::image::Compiled;
use crate::model::Spec;
use crate::model::build::{Built, Storage};
use crate::run::locate;
use crate::sized::sized;
use anyhow::Result;
use std::ops::Range;
use uhmm::parts::{PartMut, ProductMut};
use uhmm::raw::{
    Chain, ClassifierView, CountsView, Estimate, Gather, Image, Input, Inputs, Model, ModelMut,
    Symbols, Tally, Work, sizes,
};
use uhmm::{Error, Fit, MISSING, Note, Training};

/// How far training has got.
#[derive(Clone, Copy, Debug)]
pub enum Progress {
    /// It has begun to look at the data.
    Preparing,
    /// It has begun to try its choices on held-out data.
    Choosing,
    /// It has begun to learn from all the data.
    Learning,
    /// It has begun to set the rules and thresholds of what it has learnt.
    Finishing,
    /// It has begun to try another design.
    Candidate,
    /// One model has begun another pass over its rows.
    Pass,
    /// It is over, for better or worse.
    Ended,
}

#[derive(Default)]
pub struct Outcome {
    /// There is none for counting.
    pub fit: Option<Fit>,
    pub notes: Vec<Note>,
    /// That of each of the fit's passes.
    pub log_likelihoods: Vec<f64>,
}

/// A run of rows, with a state for each.
pub struct Path {
    pub rows: Range<usize>,
    pub states: Vec<u8>,
}

/// The sequences that one model learns from.
#[derive(Clone, Copy)]
pub struct Learner<'a> {
    pub lessons: &'a Lessons<'a>,
    pub sequences: &'a [Sequence],
    pub progress: &'a (dyn Fn(Progress) + Sync),
}

/// Lets `learn` change the core's form of a model, with empty counts, and takes on the result.
fn update(
    spec: &mut Spec,
    learn: impl FnOnce(&mut CountsView, &mut Built, &mut [Note]) -> Result<Option<Fit>, Error>,
) -> Result<Outcome, Error> {
    let (mut storage, states) = (Storage::default(), spec.states.len());
    let mut built = spec.build(&mut storage)?;
    let dimensions = built.model.symbols.dimensions();
    let mut sums = vec![0.0; sizes::counts_words(states, dimensions.symbols, 0)];
    let mut notes = vec![Note::default(); states];
    let fit = learn(&mut CountsView::new(dimensions, &mut sums)?, &mut built, &mut notes)?;
    spec.update(&built).map(|()| Outcome { fit, notes, log_likelihoods: Vec::new() })
}

/// The expectation steps of one fit.
struct Passes<'a> {
    learner: Learner<'a>,
    work: Vec<f32>,
    log_likelihoods: Vec<f64>,
    /// The sequence that the core refused.
    refused: Option<&'a Sequence>,
}

/// One sequence's part in a pass.
struct Lesson<'a> {
    rows: &'a Range<usize>,
    /// The states of those rows that have a label.
    known: Option<&'a [Option<u8>]>,
    work: &'a mut [f32],
}

impl Passes<'_> {
    /// One pass. `expect` adds a sequence to the counts, and returns its log-likelihood.
    fn pass(
        &mut self,
        tally: &mut Tally,
        mut expect: impl FnMut(Lesson) -> Result<f32, Error>,
    ) -> Result<(), Error> {
        (self.learner.progress)(Progress::Pass);
        let mut sum = 0.0;
        for sequence @ Sequence { rows, .. } in self.learner.sequences {
            let lesson = Lesson {
                rows,
                known: self.learner.lessons.known.get(rows.clone()),
                work: &mut self.work,
            };
            let log_likelihood = expect(lesson).inspect_err(|_| self.refused = Some(sequence))?;
            tally.add(rows.len(), log_likelihood);
            sum += f64::from(log_likelihood);
        }
        self.log_likelihoods.push(sum);
        Ok(())
    }
}

impl Lesson<'_> {
    /// For an emission whose statistics lie in the counts.
    fn expect<'x, E: Gather>(
        self,
        counts: &mut CountsView,
        model: &Model<E>,
        inputs: impl Inputs<E::Input<'x>>,
    ) -> Result<f32, Error> {
        let Some(known) = self.known else {
            // Only symbols are so cheap to score that the number of states decides the speed.
            return sized!(E::HAS_FACTORS, model.states(), N => {
                counts.add_expected(model, inputs, Work::<N>::new(self.work))
            });
        };
        let expected =
            counts.expect_given(model, inputs.clone().zip(known.iter().copied()), self.work)?;
        let log_likelihood = expected.log_likelihood;
        counts.add_weighted(model.emission(), inputs, expected);
        Ok(log_likelihood)
    }

    /// For parts, which keep their own.
    fn expect_parts<'x>(
        self,
        counts: &mut CountsView,
        chain: Chain,
        parts: &mut ProductMut<PartMut>,
        inputs: impl Inputs<Option<&'x [f32]>>,
    ) -> Result<f32, Error> {
        let Some(known) = self.known else {
            return counts.add_expected_parts(chain, parts, inputs, Work::new(self.work));
        };
        let steps = inputs.clone().zip(known.iter().copied());
        let expected =
            counts.expect_given(&Model::new(chain, parts.view().view())?, steps, self.work)?;
        parts.count_expected(inputs, expected.posteriors);
        Ok(expected.log_likelihood)
    }
}

impl Learner<'_> {
    /// The runs of rows that have labels.
    pub fn labelled(&self) -> Vec<Path> {
        let path = |Sequence { rows, .. }| Path {
            states: self.lessons.known[rows.clone()].iter().flatten().copied().collect(),
            rows,
        };
        self.lessons.data.labelled_runs(self.sequences).into_iter().map(path).collect()
    }

    /// Learns from rows whose states are given.
    pub fn count(&self, spec: &mut Spec, paths: &[Path], training: &Training) -> Result<Outcome> {
        let Lessons { data, symbols, .. } = self.lessons;
        Ok(update(spec, |counts, Built { model, parts }, notes| {
            for Path { rows, states } in paths {
                // Without symbols, these teach only the chain.
                let symbols = rows.clone().map(|row| *symbols.get(row).unwrap_or(&MISSING));
                counts.add_labelled::<Symbols>(symbols, states)?;
            }
            if parts.is_empty() {
                return counts
                    .commit(training, &mut model.chain, &mut model.symbols, notes)
                    .map(|()| None);
            }
            let mut parts = ProductMut::new(parts)?;
            for Path { rows, states } in paths {
                parts.count_labelled(data.observations(rows), states)?;
            }
            counts.commit(training, &mut model.chain, &mut parts, notes).map(|()| None)
        })?)
    }

    /// Learns by Baum-Welch, from the model as it is. No path goes against a label.
    pub fn fit(&self, spec: &mut Spec, training: &Training) -> Result<Outcome> {
        let (Lessons { data, symbols, .. }, states) = (self.lessons, spec.states.len());
        let longest = self.sequences.iter().map(|sequence| sequence.rows.len()).max().unwrap_or(0);
        let scores = if self.lessons.has_labels() { longest * states } else { 0 };
        let words = sizes::expect_words(states, spec.emission.symbol_count(), longest) + scores;
        let mut passes = Passes {
            learner: *self,
            work: vec![0.0; words],
            log_likelihoods: Vec::new(),
            refused: None,
        };
        let compiled = (spec.emission.input() == Input::Classifier)
            .then(|| Compiled::one(spec))
            .transpose()?;
        let classifier = match &compiled {
            Some(own) => Image::<f32>::check(&own.words)?.models::<ClassifierView>()?.next(),
            None => None,
        };
        let fitted = update(spec, |counts, Built { model, parts }, notes| {
            let ModelMut { chain, symbols: table } = model;
            let fit = if parts.is_empty() {
                counts.fit(training, chain, table, notes, |counts, chain, table, tally| {
                    let model = Model::new(chain, table.view())?;
                    passes.pass(tally, |lesson @ Lesson { rows, .. }| match classifier {
                        Some(own) => lesson.expect(
                            counts,
                            &model.with(own.emission())?,
                            data.observations(rows),
                        ),
                        None => {
                            lesson.expect(counts, &model, symbols[rows.clone()].iter().copied())
                        }
                    })
                })
            } else {
                counts.fit(
                    training,
                    chain,
                    &mut ProductMut::new(parts)?,
                    notes,
                    |counts, chain, parts, tally| {
                        passes.pass(tally, |lesson @ Lesson { rows, .. }| {
                            lesson.expect_parts(counts, chain, parts, data.observations(rows))
                        })
                    },
                )
            };
            fit.map(Some)
        });
        match fitted {
            Ok(outcome) => Ok(Outcome { log_likelihoods: passes.log_likelihoods, ..outcome }),
            Err(error) => Err(self.refusal(spec, passes.refused, error)?.into()),
        }
    }

    fn refusal(&self, spec: &Spec, sequence: Option<&Sequence>, error: Error) -> Result<Finding> {
        let data = self.lessons.data;
        Ok(match sequence {
            Some(Sequence { name, rows, .. })
                if error == Error::Impossible && self.lessons.has_labels() =>
            {
                data.finding(
                    rows.start,
                    format_args!(
                        "in sequence {name:?}, no path of the model agrees with the labels"
                    ),
                )
            }
            Some(sequence) => locate(spec, &*Compiled::one(spec)?.runner()?, data, sequence, error),
            None => Finding::of_data(format_args!("training failed: {error}")),
        })
    }
}
