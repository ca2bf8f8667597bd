//! How often the answers match true ones, in words and tables.

use crate::figures::{by_class, of_tally};
use crate::output::{aligned, tell, warn};
use serde_json::{Value, json};
use uhmm_trainer::Labels;
use uhmm_trainer::accuracy::{Changes, Confusions, Meanings, Pair, Tally, macro_f1};
use uhmm_trainer::events::{Found, Span, hits};
use uhmm_trainer::text::count;

/// Answers beside their true labels.
pub struct Report<'a> {
    confusions: &'a Confusions,
    truths: &'a Labels,
    answers: &'a [String],
    meanings: Meanings,
}

impl<'a> Report<'a> {
    pub fn new(confusions: &'a Confusions, truths: &'a Labels, answers: &'a [String]) -> Self {
        Self { confusions, truths, answers, meanings: confusions.meanings(truths, answers) }
    }

    /// The true labels, in the order of the answers that stand for them.
    fn in_order(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.truths.names.len());
        order.sort_by_key(|&truth| {
            self.meanings.labels.iter().position(|&own| own == Some(truth)).unwrap_or(usize::MAX)
        });
        order
    }

    fn tallies(&self) -> Vec<Tally> {
        self.confusions.tallies(self.truths.names.len(), &self.meanings)
    }

    fn accuracy(&self, unit: &str) -> String {
        let Tally { hits: right, truths: total, .. } = self.tallies().into_iter().sum();
        format!(
            "{:.2}% ({right} of {})",
            100.0 * right as f64 / total.max(1) as f64,
            count(total, unit)
        )
    }

    /// A matrix if it is small, and otherwise the commonest mistakes.
    fn mistakes(&self) -> Vec<Vec<String>> {
        let (Self { truths, answers, .. }, pairs) = (self, &self.confusions.pairs);
        if truths.names.len().max(answers.len()) <= 8
            && pairs.keys().all(|pair| pair.answer.is_some())
        {
            let row = |truth: usize| {
                let times = |answer| {
                    pairs.get(&Pair { truth, answer: Some(answer) }).unwrap_or(&0).to_string()
                };
                [truths.names[truth].clone()]
                    .into_iter()
                    .chain((0..answers.len()).map(times))
                    .collect()
            };
            let header = [vec!["true \\ predicted".to_owned()], answers.to_vec()].concat();
            return [header].into_iter().chain(self.in_order().into_iter().map(row)).collect();
        }
        let mut wrong =
            Vec::from_iter(pairs.iter().filter(|(pair, _)| !self.meanings.is_right(**pair)));
        wrong.sort_by_key(|(_, times)| std::cmp::Reverse(**times));
        let header =
            (!wrong.is_empty()).then(|| ["true", "predicted", "times"].map(String::from).to_vec());
        let rows = wrong.iter().take(15).map(|(Pair { truth, answer }, times)| {
            let answer = answer.map_or("(no class)", |answer| &answers[answer]);
            vec![truths.names[*truth].clone(), answer.into(), times.to_string()]
        });
        header.into_iter().chain(rows).collect()
    }

    /// Tells each class's precision, recall and F1, and for rows the changes of state.
    fn tell_classes(&self) {
        let tallies = self.tallies();
        let mut rows = vec![["", "precision", "recall", "F1"].map(String::from).to_vec()];
        for truth in self.in_order() {
            let tally @ Tally { hits, found, truths } = tallies[truth];
            let share = |of: usize| {
                if of == 0 { "-".into() } else { format!("{:.3}", hits as f64 / of as f64) }
            };
            rows.push(vec![
                self.truths.names[truth].clone(),
                share(found),
                share(truths),
                format!("{:.3}", tally.f1()),
            ]);
        }
        tell(aligned(&rows));
        if let Some(Changes { truth, answer }) = self.confusions.changes {
            tell(format_args!("{} of state, and {truth} in the truth", count(answer, "change")));
        }
        if let Some(events) = self.confusions.events(&self.meanings) {
            tell(format_args!("By events, {}", summary(events)));
        }
        tell(format_args!("macro-F1 {:.3}", macro_f1(&tallies)));
    }

    /// Tells the accuracy, and the confusions. Each answer is for one `unit`.
    pub fn tell(&self, unit: &str) {
        if self.confusions.pairs.is_empty() {
            return warn("The column of true labels is empty.");
        } else if !self.meanings.are_by_name {
            warn(
                "The true labels match none of the model's names, so each prediction counts as the label that it most often coincides with.",
            );
        }
        tell(format_args!("accuracy {}", self.accuracy(unit)));
        if let rows @ [_, ..] = &self.mistakes()[..] {
            tell(aligned(rows));
        }
        self.tell_classes();
    }

    /// The same figures for a program.
    pub fn figures(&self) -> Value {
        let tallies = self.tallies();
        let Tally { hits, truths, .. } = tallies.iter().copied().sum();
        let mut figures = json!({
            "count": truths,
            "accuracy": hits as f64 / truths.max(1) as f64,
            "macro_f1": macro_f1(&tallies),
            "labels": by_class(&self.truths.names, &tallies),
        });
        if let Some((events, changes)) =
            self.confusions.events(&self.meanings).zip(self.confusions.changes)
        {
            figures["events"] = of_tally(events);
            figures["changes"] = json!({ "given": changes.answer, "true": changes.truth });
        }
        figures
    }

    /// Tells how a classifier does by its own greatest output.
    pub fn tell_before_smoothing(&self) {
        if !self.confusions.pairs.is_empty() {
            tell(format_args!("\nBefore smoothing, the classifier got {}", self.accuracy("row")));
            self.tell_classes();
        }
    }
}

fn summary(all @ Tally { hits, found, truths }: Tally) -> String {
    format!(
        "F1 {:.3}: hits {hits}, misses {}, false alarms {}",
        all.f1(),
        truths - hits,
        found - hits
    )
}

/// A spotter's events beside the true ones.
pub struct EventReport<'a> {
    classes: &'a [String],
    tallies: Vec<Tally>,
    /// The rows from each hit's last to its report, in order.
    delays: Vec<i64>,
}

impl<'a> EventReport<'a> {
    pub fn new(found: &[Found], truths: &[Span], classes: &'a [String]) -> Self {
        let (mut tallies, mut delays) = (vec![Tally::default(); classes.len()], Vec::new());
        truths.iter().for_each(|truth| tallies[truth.class].truths += 1);
        for (event, hit) in found.iter().zip(hits(found, truths)) {
            tallies[event.span.class].found += 1;
            tallies[event.span.class].hits += usize::from(hit.is_some());
            delays
                .extend(hit.map(|truth| event.decided as i64 + 1 - truths[truth].rows.end as i64));
        }
        delays.sort_unstable();
        Self { classes, tallies, delays }
    }

    fn median_delay(&self) -> Option<&i64> {
        self.delays.get(self.delays.len() / 2)
    }

    /// Tells the hits, misses and false alarms of each class, F1, and the delay.
    pub fn tell(&self) {
        let row = |(tally, name): (&Tally, &String)| {
            let counts = [tally.hits, tally.truths - tally.hits, tally.found - tally.hits];
            let cells = counts.into_iter().map(|count| count.to_string());
            [name.clone()].into_iter().chain(cells).chain([format!("{:.3}", tally.f1())]).collect()
        };
        let mut rows =
            vec![["class", "hits", "misses", "false alarms", "F1"].map(String::from).to_vec()];
        let seen = self
            .tallies
            .iter()
            .zip(self.classes)
            .filter(|(tally, _)| tally.found + tally.truths > 0);
        rows.extend(seen.map(row));
        tell(aligned(&rows));
        tell(format_args!("macro-F1 {:.3}", macro_f1(&self.tallies)));
        tell(summary(self.tallies.iter().copied().sum()));
        if let Some((median, longest)) = self.median_delay().zip(self.delays.last()) {
            tell(format_args!(
                "Rows from the end of a gesture to its report: median {median}, longest {longest}"
            ));
        }
    }

    /// The same figures for a program.
    pub fn figures(&self) -> Value {
        json!({
            "events": of_tally(self.tallies.iter().copied().sum()),
            "macro_f1": macro_f1(&self.tallies),
            "labels": by_class(self.classes, &self.tallies),
            "delay": { "median": self.median_delay(), "longest": self.delays.last() },
        })
    }
}
