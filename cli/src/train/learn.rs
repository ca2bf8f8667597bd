//! Training one model, by the library's counting and its Baum-Welch.

use super::k_means::{Ranks, guess_paths};
use crate::compiled::{Compiled, Encoder, Observations, build, check_cells};
use crate::input::{Log, Sequence};
use crate::model_file::{Emission, Rows, Spec};
use anyhow::{Result, anyhow};
use bumpalo::Bump;
use indicatif::ProgressBar;
use uhmm::raw::{
    CountsView, GaussianView, GaussiansMut, ModelMut, Symbols, Tally, Topology, random_tables,
    sizes,
};
use uhmm::{Error, Fit, MISSING, Note, PerTable, Random, Training};

pub struct Outcome {
    /// There is none for counting.
    pub fit: Option<Fit>,
    pub notes: Vec<Note>,
    pub log_likelihood: f64,
    pub bic: f64,
}

impl Outcome {
    pub fn objective(&self) -> f32 {
        self.fit.map_or(0.0, |fit| fit.objective)
    }
}

/// The sequences that one model learns from.
pub struct Learner<'a> {
    log: &'a Log,
    sequences: &'a [&'a Sequence],
    /// The symbols of each, if the model has any.
    symbols: Vec<Vec<u8>>,
    progress: &'a ProgressBar,
}

fn rows(table: &[f32], count: usize) -> Rows {
    table.chunks(table.len() / count).map(<[f32]>::to_vec).collect()
}

/// The free parameters, for the Bayesian information criterion. A zero of the chain is not one.
fn parameters(spec: &Spec) -> usize {
    let chain: usize = spec
        .transition
        .iter()
        .chain([&spec.start, &spec.end])
        .map(|row| row.iter().filter(|&&p| p > 0.0).count().saturating_sub(1))
        .sum();
    chain
        + spec.states.len()
            * match &spec.emission {
                Emission::Gaussian { columns, .. } => 2 * columns.len(),
                other => other.symbol_table().0.saturating_sub(1),
            }
}

impl<'a> Learner<'a> {
    pub fn new(
        log: &'a Log,
        sequences: &'a [&'a Sequence],
        spec: &Spec,
        progress: &'a ProgressBar,
    ) -> Result<Self> {
        sequences.iter().try_for_each(|sequence| check_cells(log, sequence, spec.states.len()))?;
        let (arena, mut symbols) = (Bump::new(), Vec::new());
        let compiled = Compiled::new(spec, &arena)?;
        for sequence in sequences {
            if let Observations::Symbols(own) = compiled.encode_sequence(log, sequence)? {
                symbols.push(own);
            }
        }
        Ok(Self { log, sequences, symbols, progress })
    }

    /// Lets `learn` change the library's form of a model, with empty counts, and writes it back.
    fn update<T>(
        spec: &mut Spec,
        learn: impl FnOnce(
            &mut CountsView,
            &mut ModelMut,
            Option<&mut GaussiansMut>,
            &mut [Note],
        ) -> Result<T, Error>,
    ) -> Result<(T, Vec<Note>), Error> {
        let arena = Bump::new();
        let (mut model, mut gaussians) = build(spec, &arena)?;
        let (states, symbols, features) = (
            spec.states.len(),
            model.view().symbols.symbols(),
            gaussians.as_ref().map_or(0, |gaussians| gaussians.view().features()),
        );
        let (mut sums, mut notes) = (
            vec![0.0; sizes::counts_words(states, symbols, features)],
            vec![Note::default(); states],
        );
        let result = learn(
            &mut CountsView::new((states, symbols, features), &mut sums)?,
            &mut model,
            gaussians.as_mut(),
            &mut notes,
        )?;

        let (mut transition, mut emission) =
            (vec![0.0; states * states], vec![0.0; states * symbols]);
        model.view().probabilities([&mut spec.start, &mut transition, &mut emission])?;
        (spec.transition, spec.end) =
            (rows(&transition, states), model.view().chain.end().to_vec());
        match (&mut spec.emission, gaussians.as_ref().map(GaussiansMut::parameters)) {
            (
                Emission::Categorical { probabilities, .. }
                | Emission::Codebook { probabilities, .. },
                _,
            ) => *probabilities = rows(&emission, states),
            (Emission::Gaussian { means, variances, .. }, Some(learnt)) => {
                [*means, *variances] = learnt.map(|table| rows(table, states))
            }
            _ => {}
        }
        Ok((result, notes))
    }

    fn commit_paths(
        &self,
        spec: &mut Spec,
        paths: &[Vec<u8>],
        training: &Training,
    ) -> Result<Vec<Note>> {
        let updated = Self::update(spec, |counts, model, gaussians, notes| {
            for (index, (sequence, path)) in self.sequences.iter().zip(paths).enumerate() {
                if gaussians.is_some() {
                    counts.add_labelled::<GaussianView>(
                        self.log.observations(&sequence.rows),
                        path,
                    )?;
                } else {
                    // A classifier's outputs teach only the chain.
                    let symbol = |step| self.symbols.get(index).map_or(MISSING, |own| own[step]);
                    counts.add_labelled::<Symbols>((0..path.len()).map(symbol), path)?;
                }
            }
            match gaussians {
                Some(gaussians) => counts.commit(training, (&mut model.chain, gaussians), notes),
                None => counts.commit(training, (&mut model.chain, &mut model.symbols), notes),
            }
        });
        Ok(updated?.1)
    }

    fn outcome(
        &self,
        spec: &Spec,
        fit: Option<Fit>,
        notes: Vec<Note>,
        log_likelihood: f64,
    ) -> Outcome {
        let observed: usize = self
            .sequences
            .iter()
            .map(|sequence| self.log.observations(&sequence.rows).flatten().count())
            .sum();
        Outcome {
            fit,
            notes,
            log_likelihood,
            bic: parameters(spec) as f64 * (observed.max(1) as f64).ln() - 2.0 * log_likelihood,
        }
    }

    /// Learns from a path for each sequence.
    pub fn count(
        &self,
        spec: &mut Spec,
        paths: &[Vec<u8>],
        training: &Training,
    ) -> Result<Outcome> {
        let notes = self.commit_paths(spec, paths, training)?;
        let arena = Bump::new();
        let compiled = Compiled::new(spec, &arena)?;
        let score = |sequence: &&Sequence| {
            Ok(f64::from(compiled.log_likelihood(&compiled.encode_sequence(self.log, sequence)?)?))
        };
        Ok(self.outcome(spec, None, notes, self.sequences.iter().map(score).sum::<Result<f64>>()?))
    }

    /// Learns by Baum-Welch, from the model as it is.
    pub fn fit(&self, spec: &mut Spec, training: &Training) -> Result<Outcome> {
        let (states, longest) = (
            spec.states.len(),
            self.sequences.iter().map(|sequence| sequence.rows.len()).max().unwrap_or(0),
        );
        let mut work =
            vec![0.0; sizes::expect_words(states, spec.emission.symbol_table().0, longest)];
        let (arena, mut passes, mut refused) = (Bump::new(), 0, None);
        let encoder = Compiled::new(spec, &arena)?.encoder;
        // One pass over the sequences, which `add` gives the counts by their places.
        let mut pass = |tally: &mut Tally, add: &mut dyn FnMut(usize) -> Result<f32, Error>| {
            passes += 1;
            self.progress.set_message(format!(", iteration {passes}"));
            self.sequences.iter().enumerate().try_for_each(|(index, &sequence)| {
                let added = add(index).inspect_err(|_| refused = Some(sequence));
                added.map(|log_likelihood| tally.add(sequence.rows.len(), log_likelihood))
            })
        };
        let rows = |index: usize| self.log.observations(&self.sequences[index].rows);
        let updated =
            Self::update(spec, |counts, ModelMut { chain, symbols }, gaussians, notes| {
                match gaussians {
                    Some(gaussians) => counts.fit(
                        training,
                        (chain, gaussians),
                        notes,
                        |counts, (chain, own), tally| {
                            pass(tally, &mut |index| {
                                counts.add_expected((chain, own.view()), rows(index), &mut work)
                            })
                        },
                    ),
                    None => counts.fit(
                        training,
                        (chain, symbols),
                        notes,
                        |counts, (chain, own), tally| {
                            pass(tally, &mut |index| match encoder {
                                Encoder::Classifier(classifier) => {
                                    counts.add_expected((chain, classifier), rows(index), &mut work)
                                }
                                _ => counts.add_expected(
                                    (chain, own.view()),
                                    self.symbols[index].iter().copied(),
                                    &mut work,
                                ),
                            })
                        },
                    ),
                }
            });
        match (updated, refused) {
            (Ok((fit, notes)), _) => {
                Ok(self.outcome(spec, Some(fit), notes, fit.log_likelihood.into()))
            }
            (Err(error), Some(sequence)) => {
                Err(Compiled::new(spec, &Bump::new())?.locate(self.log, sequence, error))
            }
            (Err(error), None) => Err(anyhow!("{}: training failed: {error}", self.log.file)),
        }
    }

    /// A model for Baum-Welch to start from. Most kinds guess a state for each row, and count.
    pub fn starting_point(
        &self,
        blank: &Spec,
        left_right: bool,
        attempt: u32,
        random: &mut Random,
    ) -> Result<Spec> {
        let (mut spec, states) = (blank.clone(), blank.states.len());
        let all = || {
            self.sequences
                .iter()
                .flat_map(|sequence| self.log.observations(&sequence.rows))
                .flatten()
        };
        let paths: Vec<Vec<u8>> = match &mut spec.emission {
            _ if left_right => {
                // Equal slices of time at first, and uneven ones for later attempts.
                let mut ends: Vec<f32> = (1..states)
                    .map(|end| end as f32 + if attempt == 0 { 0.0 } else { random.uniform() - 0.5 })
                    .collect();
                ends.iter_mut().for_each(|end| *end /= states as f32);
                let path = |len: usize| {
                    (0..len)
                        .map(|step| {
                            ends.partition_point(|&end| end <= step as f32 / len as f32).min(step)
                                as u8
                        })
                        .collect()
                };
                self.sequences.iter().map(|sequence| path(sequence.rows.len())).collect()
            }
            Emission::Gaussian { .. } | Emission::Codebook { .. } if all().next().is_some() => {
                let rows =
                    self.sequences.iter().map(|sequence| self.log.observations(&sequence.rows));
                // By their ranks, small levels lie as far apart as large ones.
                let ranks = (attempt % 2 == 1).then(|| Ranks::new(all(), random));
                guess_paths(rows, states.min(uhmm::MAX_SYMBOLS), ranks, random)?
            }
            emission => {
                let symbols = emission.symbol_table().0;
                let (mut transition, mut table) =
                    (vec![0.0; states * states], vec![0.0; states * symbols]);
                random_tables(
                    Topology::Dense,
                    symbols,
                    &mut spec.start,
                    &mut transition,
                    &mut table,
                    random,
                );
                if let Emission::Categorical { probabilities, .. }
                | Emission::Codebook { probabilities, .. } = emission
                {
                    *probabilities = rows(&table, states);
                }
                spec.transition = rows(&transition, states);
                return Ok(spec);
            }
        };
        // Whatever the user's pseudocount is, a guess must not rule anything out.
        self.commit_paths(
            &mut spec,
            &paths,
            &Training { pseudocounts: PerTable::all(0.1), ..Training::DEFAULT },
        )?;
        Ok(spec)
    }
}
