//! Trying a spotter on the stream that it will meet, and on what only looks like a gesture.

use crate::accuracy::Tally;
use crate::data::{DataSet, Sequence};
use crate::events::{Found, Span, hits};
use crate::model::Spotting;
use crate::run::Run;
use crate::spot::Search;
use anyhow::Result;
use std::iter::{Cycle, repeat_n};
use std::ops::Range;

/// Impostors are made of at most so many of a trial's examples.
const MOST_COPIED: usize = 24;

/// An event that was found.
#[derive(Clone, Copy)]
pub struct Event {
    pub class: usize,
    pub score: f32,
    pub is_hit: bool,
}

/// What a spotter found.
#[derive(Clone, Default)]
pub struct Trial {
    pub events: Vec<Event>,
    /// The examples that it should have found, or else the impostors that it should not.
    pub truths: usize,
}

impl Trial {
    /// What a higher price would have left.
    pub fn tally(&self, price: f32) -> Tally {
        let events = self.events.iter().filter(|own| own.score > price);
        let hits = events.clone().filter(|own| own.is_hit).count();
        Tally { hits, found: events.count(), truths: self.truths }
    }

    /// Its hits of one class that score over a price.
    pub fn hits(&self, class: usize, price: f32) -> usize {
        self.events
            .iter()
            .filter(|own| own.is_hit && own.class == class && own.score > price)
            .count()
    }

    pub fn join(each: Vec<Self>) -> Self {
        let truths = each.iter().map(|own| own.truths).sum();
        Self { events: each.into_iter().flat_map(|own| own.events).collect(), truths }
    }
}

/// Rows of a data set in a new order, and the gestures among them.
#[derive(Default)]
pub struct Stream {
    rows: Vec<usize>,
    truths: Vec<Span>,
    impostors: usize,
}

/// The rows of the longest stretch of background, again and again.
fn spare(sequences: &[Sequence], background: usize) -> Cycle<Range<usize>> {
    let rests =
        sequences.iter().filter(|own| own.model() == background).map(|own| own.rows.clone());
    rests.max_by_key(Range::len).unwrap_or_default().cycle()
}

impl Stream {
    /// Sequences end to end. Examples that followed each other in the log do so here, and others get a pause.
    pub fn real(sequences: &[Sequence], background: usize) -> Self {
        let (mut this, mut spare) = (Self::default(), spare(sequences, background));
        let mut last = None::<&Sequence>;
        for sequence @ Sequence { rows, .. } in sequences {
            let is_example = sequence.model() != background;
            if is_example && last.is_some_and(|last| last.rows.end != rows.start) {
                this.rows.extend(spare.by_ref().take(rows.len()));
            }
            if is_example {
                let first = this.rows.len();
                this.truths.push(Span { class: sequence.model(), rows: first..first + rows.len() });
            }
            this.rows.extend(rows.clone());
            last = is_example.then_some(sequence);
        }
        this
    }

    /// Each half of some examples, and one of its poses frozen, with background between them.
    pub fn impostors(sequences: &[Sequence], background: usize) -> Self {
        let (mut this, mut spare) = (Self::default(), spare(sequences, background));
        let examples = Vec::from_iter(sequences.iter().filter(|own| own.model() != background));
        let copied = examples.iter().step_by(examples.len().div_ceil(MOST_COPIED).max(1));
        for (index, Sequence { rows, .. }) in copied.enumerate() {
            let (middle, pose) =
                (rows.start + rows.len() / 2, rows.start + rows.len() * (index * 3 % 8) / 8);
            let frozen = repeat_n(pose, rows.len()).collect();
            for part in
                [Vec::from_iter(rows.start..middle), Vec::from_iter(middle..rows.end), frozen]
            {
                this.rows.extend(spare.by_ref().take(rows.len()).chain(part));
                this.impostors += 1;
            }
        }
        this
    }

    pub fn spot(&self, run: &dyn Run, rules: &Spotting, data: &DataSet) -> Result<Trial> {
        let (mut search, mut found) = (Search::new(run, rules), Vec::<Found>::new());
        let gap = vec![f32::NAN; data.columns.len()];
        for &row in &self.rows {
            // Without pseudocounts, held-out rows may be impossible. They then count as gaps.
            found.extend(search.push(data.slice(&(row..row + 1))).or_else(|_| search.push(&gap))?);
        }
        found.extend(search.finish());
        let events = found.iter().zip(hits(&found, &self.truths)).map(|(event, hit)| Event {
            class: event.span.class,
            score: event.score,
            is_hit: hit.is_some(),
        });
        Ok(Trial { events: events.collect(), truths: self.truths.len() + self.impostors })
    }
}
