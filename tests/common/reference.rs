//! The textbook algorithms, in log-space f64, on the same f32 inputs.

use super::{Sequence, Spec};

/// A decoder's way back to the best path meets it within this many steps.
pub const LONGEST_DETOUR: usize = 8;

/// A model and a sequence, as logarithms.
#[derive(Clone)]
pub struct Reference {
    pub states: usize,
    pub start: Vec<f64>,
    pub transition: Vec<f64>,
    /// ln b(k, xₜ), one row a step.
    pub scores: Vec<f64>,
}

pub fn log_sum(terms: impl Iterator<Item = f64> + Clone) -> f64 {
    let greatest = terms.clone().fold(f64::NEG_INFINITY, f64::max);
    if greatest == f64::NEG_INFINITY {
        return greatest;
    }
    greatest + terms.map(|term| (term - greatest).exp()).sum::<f64>().ln()
}

/// Takes the logarithm of the sum out of a row, and returns it.
fn normalise(row: &mut [f64]) -> f64 {
    let sum = log_sum(row.iter().copied());
    row.iter_mut().filter(|log| log.is_finite()).for_each(|log| *log -= sum);
    sum
}

impl Reference {
    pub fn new(spec: &Spec, sequence: impl Sequence) -> Self {
        let logs = |table: &[f32]| table.iter().map(|&p| f64::from(p).ln()).collect::<Vec<_>>();
        let (states, scores) = (spec.states(), sequence.logs(spec));
        Self { states, start: logs(&spec.start), transition: logs(&spec.transition), scores }
    }

    pub fn steps(&self) -> usize {
        self.scores.len() / self.states
    }

    /// The same, with only these steps.
    pub fn only(self, steps: &[usize]) -> Self {
        let scores = steps
            .iter()
            .flat_map(|t| &self.scores[t * self.states..][..self.states])
            .copied()
            .collect();
        Self { scores, ..self }
    }

    /// The states that are possible at step `t` after one of `reached`.
    pub fn successors(&self, reached: &[usize], t: usize) -> Vec<usize> {
        let n = self.states;
        let follows =
            |i: usize, k: usize| (self.transition[i * n + k] + self.scores[t * n + k]).is_finite();
        (0..n).filter(|&k| reached.iter().any(|&i| follows(i, k))).collect()
    }

    /// The best score among the paths that no detour meets, if it starts at step `t` after state `from`.
    /// A break there is needed only if that is the best score of all.
    pub fn best_out_of_reach(&self, from: usize, t: usize) -> f64 {
        let (mut others, mut reached) = (self.clone(), vec![from]);
        for step in t..self.steps().min(t + LONGEST_DETOUR) {
            reached = self.successors(&reached, step);
            reached.iter().for_each(|k| others.scores[step * self.states + k] = f64::NEG_INFINITY);
        }
        others.viterbi().1
    }

    pub fn joint(&self, path: &[u8]) -> f64 {
        let n = self.states;
        let term = |(t, &state): (usize, &u8)| {
            let k = usize::from(state);
            let entering = if t == 0 {
                self.start[k]
            } else {
                self.transition[usize::from(path[t - 1]) * n + k]
            };
            entering + self.scores[t * n + k]
        };
        path.iter().enumerate().map(term).sum()
    }

    /// Every path, with its joint log-probability.
    pub fn enumerate(&self) -> Vec<(Vec<u8>, f64)> {
        let (n, steps) = (self.states, self.steps() as u32);
        let path =
            |number: usize| (0..steps).map(|t| (number / n.pow(t) % n) as u8).collect::<Vec<_>>();
        (0..n.pow(steps)).map(path).map(|path| (path.clone(), self.joint(&path))).collect()
    }

    /// The log-belief after each step, and ln P(xₜ | earlier observations).
    pub fn forward(&self) -> (Vec<f64>, Vec<f64>) {
        let n = self.states;
        let (mut alpha, mut steps) = (self.scores.clone(), Vec::new());
        for t in 0..self.steps() {
            for k in 0..n {
                alpha[t * n + k] += match t {
                    0 => self.start[k],
                    _ => {
                        log_sum((0..n).map(|i| alpha[(t - 1) * n + i] + self.transition[i * n + k]))
                    }
                };
            }
            steps.push(normalise(&mut alpha[t * n..][..n]));
        }
        (alpha, steps)
    }

    pub fn log_likelihood(&self) -> f64 {
        self.forward().1.iter().sum()
    }

    /// ln β, with each row scaled to sum to 1 if `scaled`.
    pub fn backward(&self, scaled: bool) -> Vec<f64> {
        let n = self.states;
        let mut beta = vec![0.0; self.scores.len()];
        for t in (1..self.steps()).rev() {
            for k in 0..n {
                let terms = (0..n)
                    .map(|i| self.transition[k * n + i] + self.scores[t * n + i] + beta[t * n + i]);
                beta[(t - 1) * n + k] = log_sum(terms);
            }
            if scaled {
                normalise(&mut beta[(t - 1) * n..][..n]);
            }
        }
        beta
    }

    pub fn posteriors(&self) -> Vec<f64> {
        self.posteriors_from(&self.forward().0, &self.backward(true))
    }

    fn posteriors_from(&self, alpha: &[f64], beta: &[f64]) -> Vec<f64> {
        let mut gamma: Vec<f64> =
            alpha.iter().zip(beta).map(|(alpha, beta)| alpha + beta).collect();
        gamma.chunks_mut(self.states).for_each(|row| _ = normalise(row));
        gamma.iter().map(|log| log.exp()).collect()
    }

    /// Adds γ₀ to `start` and each ξₜ to `transition`. Returns every γ.
    pub fn add_expected(&self, start: &mut [f64], transition: &mut [f64]) -> Vec<f64> {
        let (n, alpha, beta) = (self.states, self.forward().0, self.backward(true));
        let mut xi = vec![0.0; n * n];
        for t in 1..self.steps() {
            for (index, xi) in xi.iter_mut().enumerate() {
                let later = t * n + index % n;
                *xi = alpha[(t - 1) * n + index / n]
                    + self.transition[index]
                    + self.scores[later]
                    + beta[later];
            }
            let sum = log_sum(xi.iter().copied());
            transition.iter_mut().zip(&xi).for_each(|(count, xi)| *count += (xi - sum).exp());
        }
        let gamma = self.posteriors_from(&alpha, &beta);
        start.iter_mut().zip(&gamma).for_each(|(count, gamma)| *count += gamma);
        gamma
    }

    pub fn viterbi(&self) -> (Vec<u8>, f64) {
        let n = self.states;
        let best = |scores: &mut dyn Iterator<Item = f64>| {
            scores.enumerate().fold((0, f64::NEG_INFINITY), |best, next| {
                if next.1 > best.1 { next } else { best }
            })
        };
        let mut delta: Vec<f64> = (0..n).map(|k| self.start[k] + self.scores[k]).collect();
        let (mut from, mut next, mut total) = (vec![0; self.scores.len()], delta.clone(), 0.0);
        for t in 1..self.steps() {
            for k in 0..n {
                let (source, score) =
                    best(&mut (0..n).map(|i| delta[i] + self.transition[i * n + k]));
                (from[t * n + k], next[k]) = (source as u8, score + self.scores[t * n + k]);
            }
            let top = best(&mut next.iter().copied()).1.max(f64::MIN);
            total += top;
            delta.iter_mut().zip(&next).for_each(|(delta, next)| *delta = next - top);
        }
        let (mut state, score) = best(&mut delta.into_iter());
        let mut path = vec![0; self.steps()];
        for t in (0..self.steps()).rev() {
            path[t] = state as u8;
            state = from[t * n + state].into();
        }
        (path, total + score)
    }
}
