//! How often the answers match true ones.

use crate::labels::Labels;
use crate::visits::{Ends, Visits};
use std::{collections::BTreeMap, iter::Sum};

/// The counts that precision, recall and F1 come from.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub hits: usize,
    pub found: usize,
    pub truths: usize,
}

impl Tally {
    pub fn f1(self) -> f64 {
        (2 * self.hits) as f64 / (self.found + self.truths).max(1) as f64
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(each: I) -> Self {
        each.fold(Self::default(), |all, own| Self {
            hits: all.hits + own.hits,
            found: all.found + own.found,
            truths: all.truths + own.truths,
        })
    }
}

/// The mean F1 of the labels that came.
pub fn macro_f1(tallies: &[Tally]) -> f64 {
    let each = tallies.iter().filter(|own| own.truths > 0).map(|own| own.f1());
    each.clone().sum::<f64>() / each.count().max(1) as f64
}

/// A true label, and the answer that it got, if any.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pair {
    pub truth: usize,
    pub answer: Option<usize>,
}

/// How often the truth and the answer changed, along the rows that have a label.
#[derive(Clone, Copy, Default)]
pub struct Changes {
    pub truth: usize,
    pub answer: usize,
}

/// For each answer, the true label that it stands for.
pub struct Meanings {
    pub labels: Vec<Option<usize>>,
    /// Whether that is the label of the same name. Otherwise, as after training without labels, it is the
    /// one that the answer meets most often.
    pub are_by_name: bool,
}

impl Meanings {
    pub fn is_right(&self, Pair { truth, answer }: Pair) -> bool {
        answer.is_some_and(|answer| self.labels[answer] == Some(truth))
    }
}

#[derive(Default)]
pub struct Confusions {
    /// How often each pair came.
    pub pairs: BTreeMap<Pair, usize>,
    /// There are none unless it has followed rows.
    pub changes: Option<Changes>,
    /// The runs of rows with a label that it has followed, and how often each pair of visits matched.
    sequences: usize,
    matches: BTreeMap<Pair, usize>,
    /// The latest row, which the visits have yet to take in.
    latest: Option<Pair>,
    visits: Visits,
}

impl Confusions {
    pub(crate) fn add(&mut self, truth: Option<usize>, answer: Option<usize>) {
        if let Some(truth) = truth {
            *self.pairs.entry(Pair { truth, answer }).or_default() += 1;
        }
    }

    /// The same for the next row of a sequence, or for one that `starts` another.
    pub(crate) fn follow(&mut self, starts: bool, truth: Option<usize>, answer: Option<usize>) {
        self.add(truth, answer);
        if starts {
            self.end();
        }
        let Some(truth) = truth else { return };
        let changes = self.changes.get_or_insert_default();
        let Some(before) = self.latest.replace(Pair { truth, answer }) else {
            self.sequences += 1;
            return;
        };
        let ends = Ends { truth: before.truth != truth, answer: before.answer != answer };
        changes.truth += usize::from(ends.truth);
        changes.answer += usize::from(ends.answer);
        self.visit(before, ends);
    }

    fn visit(&mut self, Pair { truth, answer }: Pair, ends: Ends) {
        let matched = |truth, answer| *self.matches.entry(Pair { truth, answer }).or_default() += 1;
        self.visits.take(truth, answer, ends, matched);
    }

    /// Ends the sequence that it follows.
    pub(crate) fn end(&mut self) {
        if let Some(last) = self.latest.take() {
            self.visit(last, Ends { truth: true, answer: true });
        }
    }

    /// Adds another's counts, for labels with the same numbers.
    pub fn merge(&mut self, mut other: Self) {
        other.end();
        for (own, more) in [(&mut self.pairs, other.pairs), (&mut self.matches, other.matches)] {
            more.into_iter().for_each(|(pair, times)| *own.entry(pair).or_default() += times);
        }
        self.sequences += other.sequences;
        if let Some(more) = other.changes {
            let changes = self.changes.get_or_insert_default();
            changes.truth += more.truth;
            changes.answer += more.answer;
        }
    }

    /// If it has followed rows, how their visits to a state compare. One is a hit if it overlaps a true one of its
    /// label by over half of their union.
    pub fn events(&self, meanings: &Meanings) -> Option<Tally> {
        let Changes { truth, answer } = self.changes?;
        let hits =
            self.matches.iter().filter(|(pair, _)| meanings.is_right(**pair)).map(|own| own.1);
        Some(Tally {
            hits: hits.sum(),
            found: self.sequences + answer,
            truths: self.sequences + truth,
        })
    }

    pub fn meanings(&self, truths: &Labels, answers: &[String]) -> Meanings {
        let labels = Vec::from_iter(answers.iter().map(|name| truths.find(name)));
        if labels.iter().any(Option::is_some) {
            return Meanings { labels, are_by_name: true };
        }
        let commonest = |answer| {
            let own = self.pairs.iter().filter(|(pair, _)| pair.answer == Some(answer));
            own.max_by_key(|(_, times)| **times).map(|(pair, _)| pair.truth)
        };
        Meanings { labels: (0..answers.len()).map(commonest).collect(), are_by_name: false }
    }

    /// One for each of so many true labels.
    pub fn tallies(&self, labels: usize, meanings: &Meanings) -> Vec<Tally> {
        let mut tallies = vec![Tally::default(); labels];
        for (&pair, &times) in &self.pairs {
            tallies[pair.truth].truths += times;
            tallies[pair.truth].hits += if meanings.is_right(pair) { times } else { 0 };
            if let Some(meant) = pair.answer.and_then(|answer| meanings.labels[answer]) {
                tallies[meant].found += times;
            }
        }
        tallies
    }
}
