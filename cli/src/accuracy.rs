//! How often the answers match a column of true ones.

use crate::events::Tally;
use crate::input::Labels;
use crate::output::{aligned, count, tell};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Confusions {
    /// How often each true label got each answer. No answer is `None`.
    pairs: BTreeMap<Pair, usize>,
    /// Along rows that have a label: the latest pair, and how often the truth and the answer changed.
    latest: Option<Pair>,
    changes: [usize; 2],
}

type Pair = (usize, Option<usize>);

fn is_right(&(truth, answer): &Pair, meanings: &[Option<usize>]) -> bool {
    answer.is_some_and(|answer| meanings[answer] == Some(truth))
}

/// The true labels, in the order of the answers that stand for them.
fn in_order(truths: &Labels, meanings: &[Option<usize>]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..truths.names.len()).collect();
    order.sort_by_key(|&truth| {
        meanings.iter().position(|&meaning| meaning == Some(truth)).unwrap_or(usize::MAX)
    });
    order
}

impl Confusions {
    pub fn add(&mut self, truth: Option<usize>, answer: Option<usize>) {
        if let Some(truth) = truth {
            *self.pairs.entry((truth, answer)).or_default() += 1;
        }
    }

    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// The same for the next row of a sequence, or for one that `starts` another.
    pub fn follow(&mut self, starts: bool, truth: Option<usize>, answer: Option<usize>) {
        self.add(truth, answer);
        let before = self.latest.filter(|_| !starts);
        if let Some((before, truth)) = before.zip(truth) {
            self.changes[0] += usize::from(before.0 != truth);
            self.changes[1] += usize::from(before.1 != answer);
        }
        self.latest = truth.map(|truth| (truth, answer)).or(before);
    }

    /// The accuracy, given what each answer means.
    fn accuracy(&self, meanings: &[Option<usize>], unit: &str) -> String {
        let right = self.pairs.iter().filter(|(pair, _)| is_right(pair, meanings));
        let (right, total) =
            (right.map(|(_, count)| count).sum::<usize>(), self.pairs.values().sum::<usize>());
        format!(
            "{:.2}% ({right} of {})",
            100.0 * right as f64 / total.max(1) as f64,
            count(total, unit)
        )
    }

    /// Tells each class's precision, recall and F1, and for rows the changes of state.
    fn report_classes(&self, truths: &Labels, meanings: &[Option<usize>]) {
        let mut tallies = vec![Tally::default(); truths.names.len()];
        for (pair @ &(truth, answer), times) in &self.pairs {
            tallies[truth].truths += times;
            tallies[truth].hits += if is_right(pair, meanings) { *times } else { 0 };
            answer
                .and_then(|answer| meanings[answer])
                .into_iter()
                .for_each(|meant| tallies[meant].found += times);
        }
        let mut rows = vec![["", "precision", "recall", "F1"].map(String::from).to_vec()];
        for truth in in_order(truths, meanings) {
            let tally @ Tally { hits, found, truths: all } = tallies[truth];
            let share = |of: usize| {
                if of == 0 { "-".into() } else { format!("{:.3}", hits as f64 / of as f64) }
            };
            rows.push(vec![
                truths.names[truth].clone(),
                share(found),
                share(all),
                format!("{:.3}", tally.f1()),
            ]);
        }
        tell(aligned(&rows));
        if let (Some(_), [truth, own]) = (self.latest, self.changes) {
            tell(format_args!("{} of state, and {truth} in the truth", count(own, "change")));
        }
    }

    /// Tells how a classifier does by its own greatest output.
    pub fn report_before_smoothing(&self, truths: &Labels, answers: &[String]) {
        let meanings = self.meanings(truths, answers).0;
        if !self.is_empty() {
            tell(format_args!(
                "\nBefore smoothing, the classifier got {}",
                self.accuracy(&meanings, "row")
            ));
            self.report_classes(truths, &meanings);
        }
    }

    /// For each of the `answers`, the label that it stands for. That is the one of the same name or,
    /// if no name is the same, as after training without labels, the one that it meets most often.
    pub fn meanings(&self, truths: &Labels, answers: &[String]) -> (Vec<Option<usize>>, bool) {
        let by_name: Vec<_> = answers.iter().map(|name| truths.find(name)).collect();
        if by_name.iter().any(Option::is_some) {
            return (by_name, true);
        }
        let commonest = |answer| {
            self.pairs
                .iter()
                .filter(|((_, given), _)| *given == Some(answer))
                .max_by_key(|(_, count)| **count)
                .map(|((truth, _), _)| *truth)
        };
        ((0..answers.len()).map(commonest).collect(), false)
    }

    /// Tells the accuracy, and the confusions: a matrix if it is small, and otherwise the commonest.
    pub fn report(&self, truths: &Labels, answers: &[String], unit: &str) {
        let (meanings, by_name) = self.meanings(truths, answers);
        if self.is_empty() {
            return tell("The column of true answers is empty.");
        } else if !by_name {
            tell(
                "No true label has the name of an answer, so each answer counts as the label that it meets most.",
            );
        }
        tell(format_args!("accuracy {}", self.accuracy(&meanings, unit)));
        let name = |answer: Option<usize>| {
            answer.map_or("(no class)".to_owned(), |answer| answers[answer].clone())
        };
        let mut rows = Vec::new();
        if truths.names.len().max(answers.len()) <= 8
            && self.pairs.keys().all(|(_, answer)| answer.is_some())
        {
            rows.push([vec!["true \\ given".to_owned()], answers.to_vec()].concat());
            for truth in in_order(truths, &meanings) {
                let counts = (0..answers.len())
                    .map(|answer| self.pairs.get(&(truth, Some(answer))).unwrap_or(&0).to_string());
                rows.push([truths.names[truth].clone()].into_iter().chain(counts).collect());
            }
        } else if !self.pairs.keys().all(|pair| is_right(pair, &meanings)) {
            let mut wrong: Vec<_> =
                self.pairs.iter().filter(|(pair, _)| !is_right(pair, &meanings)).collect();
            wrong.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            rows.push(["true", "given", "times"].map(String::from).to_vec());
            rows.extend(wrong.iter().take(15).map(|((truth, answer), count)| {
                vec![truths.names[*truth].clone(), name(*answer), count.to_string()]
            }));
        }
        if !rows.is_empty() {
            tell(aligned(&rows));
        }
        self.report_classes(truths, &meanings);
    }
}
