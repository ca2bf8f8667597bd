//! Symbols or rows of scores, as the emission and the inputs that the library takes.

use super::Spec;
use uhmm::raw::{Emission, Gather, Inputs, Model, ModelView, Score, Scores, Symbols};

pub type Input<'x, Q, S = f32> = <<Q as Sequence<S>>::Emission as Emission<S>>::Input<'x>;

pub trait Sequence<S: Score = f32>: Copy {
    type Emission: Gather<S>;

    /// What explains it, in a model with these symbols.
    fn emission(&self, symbols: Symbols<'static, S>) -> Self::Emission;
    fn inputs(&self) -> impl Inputs<Input<'_, Self, S>>;
    /// ln b(k, xₜ), one row a step.
    fn logs(&self, spec: &Spec) -> Vec<f64>;

    /// A model's chain with that emission.
    fn model(&self, model: &ModelView<'static, S>) -> Model<'static, Self::Emission, S> {
        model.with(self.emission(model.emission())).unwrap()
    }

    fn steps(&self) -> usize {
        self.inputs().len()
    }
}

impl<S: Score> Sequence<S> for &[u8] {
    type Emission = Symbols<'static, S>;

    fn emission(&self, symbols: Symbols<'static, S>) -> Self::Emission {
        symbols
    }

    fn inputs(&self) -> impl Inputs<Input<'_, Self, S>> {
        self.iter().copied()
    }

    fn logs(&self, spec: &Spec) -> Vec<f64> {
        let logs = &Vec::from_iter(spec.emission.iter().map(|&p| f64::from(p).ln()));
        let row = |&symbol: &u8| {
            (0..spec.states()).map(move |k| match symbol {
                uhmm::MISSING => 0.0,
                _ => logs[k * spec.symbols + usize::from(symbol)],
            })
        };
        self.iter().flat_map(row).collect()
    }
}

/// A row of scores for each step.
#[derive(Clone, Copy)]
pub struct ScoreRows<'a, S = f32> {
    scores: &'a [S],
    states: usize,
}

impl<'a, S> ScoreRows<'a, S> {
    pub fn new(scores: &'a [S], states: usize) -> Self {
        Self { scores, states }
    }

    pub fn of<const N: usize>(rows: &'a [[S; N]]) -> Self {
        Self::new(rows.as_flattened(), N)
    }
}

impl<S: Score + Into<f64>> Sequence<S> for ScoreRows<'_, S> {
    type Emission = Scores;

    fn emission(&self, _: Symbols<'static, S>) -> Scores {
        Scores { states: self.states }
    }

    fn inputs(&self) -> impl Inputs<Input<'_, Self, S>> {
        self.scores.chunks(self.states)
    }

    fn logs(&self, _: &Spec) -> Vec<f64> {
        self.scores.iter().map(|&score| score.into()).collect()
    }
}
