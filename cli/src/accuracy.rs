//! How often the answers match a column of true ones.

use crate::input::Labels;
use crate::output::{aligned, count, tell};
use std::collections::BTreeMap;

/// How often each true label got each answer. No answer is `None`.
#[derive(Default)]
pub struct Confusions(BTreeMap<(usize, Option<usize>), usize>);

impl Confusions {
    pub fn add(&mut self, truth: Option<usize>, answer: Option<usize>) {
        if let Some(truth) = truth {
            *self.0.entry((truth, answer)).or_default() += 1;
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
            self.0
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
        let is_right = |&(truth, answer): &(usize, Option<usize>)| {
            answer.is_some_and(|answer| meanings[answer] == Some(truth))
        };
        let total: usize = self.0.values().sum();
        let right: usize =
            self.0.iter().filter(|(pair, _)| is_right(pair)).map(|(_, count)| count).sum();
        if total == 0 {
            return tell("The column of true answers is empty.");
        } else if !by_name {
            tell(
                "No true label has the name of an answer, so each answer counts as the label that it meets most.",
            );
        }
        tell(format_args!(
            "accuracy {:.2}% ({right} of {})",
            100.0 * right as f64 / total as f64,
            count(total, unit)
        ));

        let name = |answer: Option<usize>| {
            answer.map_or("(no class)".to_owned(), |answer| answers[answer].clone())
        };
        let mut rows = Vec::new();
        if truths.names.len().max(answers.len()) <= 8
            && self.0.keys().all(|(_, answer)| answer.is_some())
        {
            rows.push([vec!["true \\ given".to_owned()], answers.to_vec()].concat());
            let mut order: Vec<usize> = (0..truths.names.len()).collect();
            order.sort_by_key(|&truth| {
                meanings.iter().position(|&meaning| meaning == Some(truth)).unwrap_or(usize::MAX)
            });
            for truth in order {
                let counts = (0..answers.len())
                    .map(|answer| self.0.get(&(truth, Some(answer))).unwrap_or(&0).to_string());
                rows.push([truths.names[truth].clone()].into_iter().chain(counts).collect());
            }
        } else if right < total {
            let mut wrong: Vec<_> = self.0.iter().filter(|(pair, _)| !is_right(pair)).collect();
            wrong.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
            rows.push(["true", "given", "times"].map(String::from).to_vec());
            rows.extend(wrong.iter().take(15).map(|((truth, answer), count)| {
                vec![truths.names[*truth].clone(), name(*answer), count.to_string()]
            }));
        }
        if !rows.is_empty() {
            tell(aligned(&rows));
        }
    }
}
