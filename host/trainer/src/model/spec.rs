//! One model's chain and emission.

use super::front_end::FrontEnd;
use super::monitor::Monitor;
use crate::kinds::{Emission, Range, Rows, even, read};
use serde::{Deserialize, Serialize};

/// The greatest ceiling of an alarm, which fixed point can hold.
pub const MAX_CEILING: f32 = 30_000.0;

/// One hidden Markov model.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Spec {
    #[serde(default, rename = "format", skip_serializing)]
    pub(super) _format: serde::de::IgnoredAny,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub front_end: Option<FrontEnd>,
    pub states: Vec<String>,
    /// Each state's label, which is all that users see of it. With none, each state is its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<String>,
    /// For each state, the copies that a visit passes through. More make its length more regular.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub copies: Vec<u16>,
    #[serde(deserialize_with = "read")]
    pub start: Vec<f32>,
    #[serde(deserialize_with = "read")]
    pub transition: Rows,
    /// Empty if a sequence may end in any state.
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub end: Vec<f32>,
    pub emission: Emission,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    /// For each column of a reading, the readings that a sensor could give. Beyond its valid range, they favour the nearest states.
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub plausible: Vec<Vec<Range>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alarm: Option<Alarm>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub monitor: Option<Monitor>,
    /// For each state, the labelled steps that it has learnt from, or their worth. Without them, training on replaces its estimates.
    #[serde(default, deserialize_with = "read", skip_serializing_if = "Vec::is_empty")]
    pub rests_on: Vec<f32>,
}

/// How much a reading's evidence counts: see [`uhmm::raw::Tempered`].
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Evidence {
    /// What each log-density is multiplied by.
    pub scale: f32,
    /// The degrees of freedom of Student's t. With none, the tails are Gaussian.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tails: Option<f32>,
}

impl Evidence {
    /// As the emission gives it.
    pub const WHOLE: Self = Self { scale: 1.0, tails: None };
}

/// A surprise that only this share of ordinary rows exceed.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Alarm {
    pub surprise: f32,
    pub rate: f32,
    /// The greatest surprise, which any reading with a wild feature has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ceiling: Option<f32>,
    /// What each missing feature adds to a surprise, if that is negative.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<f32>,
}

impl Spec {
    /// One with no optional member. See [`check`](Self::check).
    pub fn new(states: Vec<String>, start: Vec<f32>, transition: Rows, emission: Emission) -> Self {
        let (front_end, labels, copies, end, evidence, plausible) = Default::default();
        Self {
            _format: serde::de::IgnoredAny,
            front_end,
            states,
            labels,
            copies,
            evidence,
            start,
            transition,
            end,
            emission,
            plausible,
            alarm: None,
            monitor: None,
            rests_on: Vec::new(),
        }
    }

    /// One in which any state is as likely as any other to come next.
    pub(crate) fn with_even_chain(states: Vec<String>, emission: Emission) -> Self {
        let transition = even(states.len(), states.len());
        Self::new(states, transition[0].clone(), transition, emission)
    }

    /// Whether it starts in its first state, and can only stay or move on to the next.
    pub fn is_left_right(&self) -> bool {
        let stays_or_steps = |(from, row): (usize, &Vec<f32>)| {
            row.iter().enumerate().all(|(to, &odds)| odds == 0.0 || to == from || to == from + 1)
        };
        self.states.len() > 1
            && self.start.iter().skip(1).all(|&odds| odds == 0.0)
            && self.transition.iter().enumerate().all(stays_or_steps)
    }

    /// Makes it so.
    pub(crate) fn make_left_right(&mut self) {
        let last = self.states.len() - 1;
        let only = |state: usize| (0..=last).map(move |other| f32::from(other == state));
        let row = |state| {
            only(state).zip(only(last.min(state + 1))).map(|(stay, on)| stay.midpoint(on)).collect()
        };
        (self.start, self.transition) = (only(0).collect(), (0..=last).map(row).collect());
    }

    /// Lets a left-to-right chain end in its last state, and in any that `rows` cannot get beyond.
    pub(crate) fn make_end(&mut self, rows: usize) {
        let (states, first) = (self.states.len(), rows.clamp(1, self.states.len()) - 1);
        self.end =
            (0..states).map(|state| f32::from(state >= first) / (states - first) as f32).collect();
    }

    /// The fewest rows in which a path gets from the start to an end, if one ever does.
    pub(crate) fn fewest_rows(&self) -> Option<usize> {
        let (states, mut reached) = (self.states.len(), self.start.clone());
        (1..=states).find(|_| {
            let sources = Vec::from_iter((0..states).filter(|&state| reached[state] > 0.0));
            for &source in &sources {
                for (own, &probability) in reached.iter_mut().zip(&self.transition[source]) {
                    *own = own.max(probability);
                }
            }
            sources.iter().any(|&state| self.end.get(state) != Some(&0.0))
        })
    }

    /// Its free parameters. A zero of the chain is not one.
    pub(crate) fn parameters(&self) -> usize {
        let free =
            |row: &Vec<f32>| row.iter().filter(|&&odds| odds > 0.0).count().saturating_sub(1);
        let chain: usize = self.transition.iter().chain([&self.start, &self.end]).map(free).sum();
        let of_state: usize = self.emission.parts().iter().map(|part| part.parameters()).sum();
        chain + self.states.len() * of_state
    }

    /// Whether so many rows hold at least as many numbers as it has parameters.
    pub(crate) fn is_settled_by(&self, rows: usize) -> bool {
        let width =
            if self.emission.symbol_count() > 0 { 1 } else { self.emission.columns().len() };
        rows * width >= self.parameters()
    }
}
