//! What a model is to have beyond a plain one, and the data set that it then learns from.

use super::ranges::Measured;
use super::timing::{Chain, Path, Timing};
use crate::data::{DataSet, Sequence};
use crate::k_means::moments;
use crate::kinds::Covariance;
use crate::labels::Labels;
use crate::model::{Evidence, Features, FrontEnd, Spec};
use crate::run::{Extractor, Record};
use anyhow::Result;
use std::fmt::Display;
use std::iter::{repeat, repeat_n};

/// What ends the name of a state in which a label rests.
pub const REST: &str = "rest";

/// A share of each column's variance over a whole data set.
pub fn widening(data: &DataSet, share: f32) -> Vec<f32> {
    let columns = (0..data.columns.len()).filter(|_| share > 0.0);
    columns.map(|column| share * moments(data.column(column)).variance).collect()
}

/// The hidden states behind one label.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hidden {
    /// Each has its own emission.
    pub phases: u16,
    /// Those of each phase.
    pub copies: u16,
    /// Whether it also has a state for visits that go on far longer than usual.
    pub rests: bool,
}

impl Hidden {
    pub const ONE: Self = Self { phases: 1, copies: 1, rests: false };

    /// Those that have emissions of their own.
    pub fn emissions(self) -> usize {
        usize::from(self.phases) + usize::from(self.rests)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Design {
    pub features: Features,
    /// The readings to a step.
    pub block: u32,
    pub covariance: Covariance,
    /// One for each label.
    pub hidden: Vec<Hidden>,
    /// The share of each feature's variance that is added to every state's.
    pub widening: f32,
    pub evidence: Evidence,
}

impl Design {
    /// The textbook's, for so many labels.
    pub fn plain(labels: usize) -> Self {
        Self {
            features: Features::default(),
            block: 1,
            covariance: Covariance::Diagonal,
            hidden: vec![Hidden::ONE; labels],
            widening: 0.0,
            evidence: Evidence::WHOLE,
        }
    }

    pub fn is_plain(&self) -> bool {
        self.features.is_raw()
            && self.hidden.iter().all(|&own| own == Hidden::ONE)
            && self.evidence == Evidence::WHOLE
    }

    pub fn front_end(&self, measured: &Measured) -> Result<Option<FrontEnd>> {
        let own = (!self.features.is_raw()).then(|| measured.front_end(&self.features, self.block));
        own.map(|own| own.check().map(|()| own)).transpose()
    }

    /// The phases of each of some labels.
    pub fn phases(&self, labels: &[String]) -> Phases {
        let mut mark = String::from("/");
        while labels.iter().any(|label| label.contains(&mark)) {
            mark += "/";
        }
        let mut all = Phases::default();
        for (label, own) in labels.iter().zip(&self.hidden) {
            let name = |phase: &dyn Display| {
                if own.emissions() == 1 { label.clone() } else { format!("{label}{mark}{phase}") }
            };
            let (first, end) = (all.names.len(), all.names.len() + usize::from(own.phases));
            all.paths.push(Path { phases: (first..end).collect(), rest: own.rests.then_some(end) });
            all.names.extend(
                (1..=own.phases).map(|phase| name(&phase)).chain(own.rests.then(|| name(&REST))),
            );
        }
        all
    }

    /// Gives a model that has learnt from a course all the rest, but for its front end.
    pub fn finish(
        &self,
        spec: &mut Spec,
        labels: &[String],
        timing: &Timing,
        added: &[f32],
        pseudocount: f32,
    ) {
        spec.emission.widen(added);
        spec.evidence = Some(self.evidence).filter(|&own| own != Evidence::WHOLE);
        if self.hidden.is_empty() {
            return;
        }
        let Chain { start, transition } = timing.chain(
            &self.phases(labels).paths,
            self.block as usize,
            f64::from(pseudocount).max(1e-6),
        );
        (spec.start, spec.transition) = (start, transition);
        if spec.states.len() > labels.len() {
            let each = labels.iter().zip(&self.hidden);
            spec.labels =
                each.flat_map(|(label, own)| repeat_n(label.clone(), own.emissions())).collect();
        }
        if self.hidden.iter().any(|own| own.copies > 1) {
            let copies = |own: &Hidden| {
                repeat_n(own.copies, own.phases.into()).chain(own.rests.then_some(1))
            };
            spec.copies = self.hidden.iter().flat_map(copies).collect();
        }
    }
}

/// The states that have emissions of their own.
#[derive(Default)]
pub struct Phases {
    pub names: Vec<String>,
    /// One for each label.
    pub paths: Vec<Path>,
}

/// A log as a model's emission and chain see it: a row of features for each step, labelled with its phase.
pub struct Course {
    pub data: DataSet,
    /// For each of its rows and of its sequences, the log's.
    pub rows: Vec<usize>,
    pub sequences: Vec<usize>,
    /// The variance of rounding each feature to its floor.
    rounding: Vec<f32>,
}

impl Course {
    /// If the log `is_one_stream`, as a spotter's is, the front end goes on from each sequence to the next.
    pub fn new(
        log: &DataSet,
        front_end: Option<&FrontEnd>,
        phases: &Phases,
        is_one_stream: bool,
    ) -> Result<Self> {
        let mut this = match front_end {
            Some(front_end) => Self::extract(log, front_end, is_one_stream)?,
            None => Self {
                data: log.clone(),
                rows: (0..log.rows()).collect(),
                sequences: (0..log.sequences.len()).collect(),
                rounding: vec![0.0; log.columns.len()],
            },
        };
        if log.label_column.is_some() {
            let states = Timing::new(log, &log.sequences).states(log.rows(), &phases.paths);
            let phase = |&row: &usize| log.label(row).map(|_| states[row]);
            this.data.row_labels = this.rows.iter().map(phase).collect();
            (this.data.label_column, this.data.labels) =
                (log.label_column.clone(), Labels::new(&phases.names));
        }
        Ok(this)
    }

    /// A step belongs with the middle row of its block.
    fn extract(log: &DataSet, front_end: &FrontEnd, is_one_stream: bool) -> Result<Self> {
        let (signals, words) = (front_end.signals()?, front_end.record::<f32>(&[])?);
        let mut extractor = Extractor::new(Some(Record { words: &words, units: &[] }));
        let mut data = DataSet {
            columns: signals.latest().iter().map(|own| own.name.clone()).collect(),
            symbols: vec![Labels::default(); signals.latest().len()],
            classes: log.classes.clone(),
            ..DataSet::default()
        };
        let (mut rows, mut sequences) = (Vec::new(), Vec::new());
        for sequence in &log.sequences {
            if !is_one_stream {
                extractor.reset();
            }
            for (row, values) in
                sequence.rows.clone().zip(log.slice(&sequence.rows).chunks(log.columns.len()))
            {
                if let Some(features) = extractor.push(values) {
                    data.values.extend(features);
                    rows.push(row - front_end.block as usize / 2);
                }
            }
        }
        for (index, sequence) in log.sequences.iter().enumerate() {
            let [first, end] = [sequence.rows.start, sequence.rows.end]
                .map(|own| rows.partition_point(|&row| row < own));
            if first < end {
                data.sequences.push(Sequence { rows: first..end, ..sequence.clone() });
                sequences.push(index);
            }
        }
        let rounding =
            signals.latest().iter().map(|own| (own.floor.powi(2) / 12.0) as f32).collect();
        Ok(Self { data, rows, sequences, rounding })
    }

    /// What is added to each feature's variances: a share of its own, and that of its rounding.
    pub fn widening(&self, share: f32) -> Vec<f32> {
        let shares = widening(&self.data, share).into_iter().chain(repeat(0.0));
        self.rounding.iter().zip(shares).map(|(rounding, more)| rounding + more).collect()
    }
}
