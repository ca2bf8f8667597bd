//! Chooses the front end for a bank or a spotter. Each candidate is trained in full, which holds data out anyway.

use crate::data::DataSet;
use crate::model::{Features, Statistic, Transform};
use crate::train::design::Design;
use crate::train::held_out::Merit;
use crate::train::options::Options;
use crate::train::plan::lengths;
use uhmm::raw::front_end::MAX_STRIDE;

/// A plain model that gets so much right is kept at once.
pub const GOOD_ENOUGH: f64 = 0.95;
/// Another must gain so much, and so many standard errors.
const CLEAR_GAIN: f64 = 0.02;
const ERRORS: f64 = 2.0;
/// A block leaves the usual example at least so many steps.
const FEWEST_STEPS: usize = 16;

impl Merit {
    /// Whether it is above the plain model's by more than chance would explain.
    pub fn beats(self, plain: Self) -> bool {
        let error = (plain.score * (1.0 - plain.score) / plain.examples.max(1) as f64).sqrt();
        self.score > plain.score + CLEAR_GAIN.max(ERRORS * error)
    }
}

/// The designs to try beside the plain one, the simplest first.
pub fn candidates(log: &DataSet, options: &Options) -> Vec<Design> {
    let background =
        options.background.as_ref().and_then(|name| log.classes.find(log.classes.spell(name)));
    let each = lengths(&log.sequences, log.classes.names.len()).into_iter().enumerate();
    let each = each.filter(|(class, _)| Some(*class) != background);
    let briefest = each.filter_map(|(_, own)| own.get(own.len() / 2).copied()).min().unwrap_or(1);
    let design = |features, block| Design { features, block, ..Design::plain(0) };
    let trend = |length: usize| Transform::Residual(length.max(1) as u32).beside();
    let mut all = Vec::new();
    for before in [
        vec![trend(1)],
        vec![trend(briefest / 6)],
        vec![trend(briefest / 3)],
        vec![Transform::Smooth(2).instead(), trend(1)],
    ] {
        all.push(design(Features { before, ..Features::default() }, 1));
    }
    let block = (briefest / FEWEST_STEPS).min(MAX_STRIDE as usize) as u32;
    for statistics in [vec![Statistic::Mean], vec![Statistic::Mean, Statistic::Spread]] {
        for after in [vec![], vec![trend(1)]].into_iter().filter(|_| block >= 3) {
            all.push(design(
                Features { before: Vec::new(), statistics: statistics.clone(), after },
                block,
            ));
        }
    }
    all.dedup();
    all
}
