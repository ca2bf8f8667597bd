//! The one way to try models on what they did not learn from. Every choice that training makes is judged here.

pub use super::design::widening;
use super::trainer::{Trainer, in_order};
use crate::data::Sequence;
use crate::image::{Arithmetic, Compiled};
use crate::model::Spec;
use crate::run::Run;
use anyhow::Result;
use rayon::prelude::*;

/// The shares of each column's variance that may be added to every state's.
pub const WIDENINGS: [f32; 6] = [0.0, 0.01, 0.03, 0.1, 0.3, 1.0];

/// Models that learnt from all but some sequences, and those.
#[derive(Clone)]
pub struct Fold {
    pub models: Vec<Spec>,
    /// For each model, whether there was anything left for it to learn from.
    pub has_learnt: Vec<bool>,
    pub held_out: Vec<Sequence>,
}

/// The share of the held-out examples that a bank got right, or a spotter's F1 on them.
#[derive(Clone, Copy)]
pub struct Merit {
    pub score: f64,
    pub examples: usize,
}

/// How sequences are shared among folds.
#[derive(Clone, Copy)]
pub enum Split {
    /// Each fold is another time, as new data would be. A background is cut into blocks. So is a model with fewer
    /// sequences than folds, unless it is of whole ones.
    Apart { folds: usize },
    /// Blocks of so many rows are dealt in turn, so that every fold meets a state that comes only once.
    Dealt { folds: usize, rows: usize },
}

/// Trains copies of some models, each without one fold.
pub fn hold_out(trainer: &Trainer, starts: &[Spec], split: Split) -> Result<Vec<Fold>> {
    let (sequences, mut each) = (&trainer.lessons.data.sequences, vec![0; starts.len()]);
    sequences.iter().for_each(|sequence| each[sequence.model()] += 1);
    let is_cut = |model: usize, folds: usize| match trainer.is_spotter {
        true => model == starts.len() - 1,
        false => each[model] < folds && !starts[model].is_left_right(),
    };
    let all = match split {
        Split::Apart { folds } => share_out(
            sequences,
            folds,
            &Vec::from_iter((0..starts.len()).map(|model| is_cut(model, folds))),
        ),
        Split::Dealt { folds, rows } => deal(sequences, folds, rows),
    };
    let folds = all.par_iter().enumerate().map(|(index, held_out)| {
        let rest = if held_out.is_empty() {
            Vec::new()
        } else {
            [&all[..index], &all[index + 1..]].concat().concat()
        };
        let mut models = starts.to_vec();
        let has_learnt = trainer.learn(&mut models, &rest)?.iter().map(Option::is_some).collect();
        Ok(Fold { models, has_learnt, held_out: held_out.clone() })
    });
    in_order(folds)
}

/// What `assess` makes of each fold, once `adapt` has changed a copy of it into the candidate that is on trial.
pub fn judge<T: Send>(
    folds: &[Fold],
    arithmetic: Arithmetic,
    adapt: impl Fn(&mut Fold) + Sync,
    assess: impl Fn(&dyn Run, &[Sequence]) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    in_order(folds.par_iter().map(|fold| {
        let mut fold = fold.clone();
        adapt(&mut fold);
        let compiled = Compiled::all(&fold.models, arithmetic)?;
        assess(&*compiled.runner()?, &fold.held_out)
    }))
}

/// Shares each model's sequences among `count` folds, in order. Those of one that `is_cut` go by rows, in
/// blocks of one size. Any other's stay whole.
pub fn share_out(sequences: &[Sequence], count: usize, is_cut: &[bool]) -> Vec<Vec<Sequence>> {
    let mut totals = vec![0; is_cut.len()];
    for sequence in sequences {
        totals[sequence.model()] += if is_cut[sequence.model()] { sequence.rows.len() } else { 1 };
    }
    let (mut folds, mut done) = (vec![Vec::new(); count], vec![0; totals.len()]);
    for sequence in sequences {
        let (model, mut rest) = (sequence.model(), sequence.rows.clone());
        while !rest.is_empty() {
            let fold = done[model] * count / totals[model];
            let room = ((fold + 1) * totals[model]).div_ceil(count) - done[model];
            let len = if is_cut[model] { room.min(rest.len()) } else { rest.len() };
            folds[fold].push(Sequence { rows: rest.start..rest.start + len, ..sequence.clone() });
            rest.start += len;
            done[model] += if is_cut[model] { len } else { 1 };
        }
    }
    folds
}

/// Deals blocks of at most `len` rows to `count` folds in turn.
fn deal(sequences: &[Sequence], count: usize, len: usize) -> Vec<Vec<Sequence>> {
    let mut folds = vec![Vec::new(); count];
    for (index, piece) in sequences.iter().flat_map(|sequence| sequence.pieces(len)).enumerate() {
        folds[index % count].push(piece);
    }
    folds
}
