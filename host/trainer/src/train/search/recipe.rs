//! The designs that a search can reach, and the ways from one to its neighbours.
//!
//! Every length comes from how long the log's labels last.

use crate::decode::DEFAULT_LAG;
use crate::kinds::Covariance;
use crate::model::{Evidence, Features, LEAST_SCALE, MAX_LENGTH, Statistic, Transform};
use crate::train::design::{Design, Hidden};
use crate::train::options::Options;
use crate::train::timing::Duration;
use Statistic::{Change, Correlation, Mean, Roughness, Spread};
use uhmm::raw::front_end::MAX_STRIDE;

/// The most hidden states that a search gives a model.
const MOST_HIDDEN: f64 = 64.0;
/// Visits may be regular only because they were recorded so, and a chain of more states than this would end one that
/// goes on. So a label that lasts gets no more, and a brief level then gets a rest too.
const MOST_OF_LASTING: f64 = 4.0;
/// The usual visit to the briefest label has at least so many blocks.
const FEWEST_BLOCKS: f64 = 4.0;
const SMALLEST_BLOCK: u32 = 4;
const WIDENINGS: [f32; 5] = [0.0, 0.001, 0.01, 0.03, 0.1];
const TAILS: [Option<f32>; 3] = [None, Some(8.0), Some(3.0)];

/// What a search knows of a log.
pub struct Space<'a> {
    pub options: &'a Options,
    pub columns: usize,
    /// One for each label.
    pub durations: Vec<Duration>,
    /// Likewise, whether it has overlong visits.
    pub may_rest: Vec<bool>,
    /// Whether every column is a number. If not, only phases are tried.
    pub is_measured: bool,
    /// Whether a front end can read them all, whether they could be the axes of one sensor, and whether none is negative.
    pub has_front_end: bool,
    pub has_magnitude: bool,
    pub has_logarithm: bool,
    /// Whether the labels are parts of a rhythm, and not levels. Only then may a running level be taken away, after
    /// which a long visit would soon look like any other.
    pub is_rhythmic: bool,
    /// Whether the held-out rows have the log's own visits.
    pub has_visits: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Magnitude {
    Without,
    Beside,
    Alone,
}

/// A design, by the choices that lead to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    magnitude: Magnitude,
    is_log: bool,
    /// The lengths of a level that replaces each signal, and of one that is then taken from it. 1 is none.
    smoothing: u32,
    baseline: u32,
    /// The length of a residual that joins each signal, or each statistic of a block. 0 is none.
    trend: u32,
    block: u32,
    statistics: Vec<Statistic>,
    covariance: Covariance,
    widening: f32,
    /// A label's states, over those that would give its durations their variance. With 0 it has just its phases.
    regularity: f64,
    /// The most phases of a label.
    phases: u16,
    rests: bool,
    evidence: Evidence,
}

/// The nearest of 1, 2, 3, 4, 6, 8, 12 and so on.
fn rounded(length: f64) -> u32 {
    let all = (0..13).flat_map(|power| [1 << power, 3 << power]).filter(|&own| own <= MAX_LENGTH);
    let distance = |own: &u32| (f64::from(*own) / length).max(length / f64::from(*own));
    all.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(1)
}

/// Lengths on either side of one.
fn around(length: u32) -> [u32; 4] {
    [0.5, 0.71, 1.41, 2.0].map(|factor| rounded(factor * f64::from(length)))
}

impl Space<'_> {
    /// The rows of the usual visit to the briefest label.
    pub fn briefest(&self) -> f64 {
        self.durations.iter().map(|own| own.median).fold(f64::MAX, f64::min)
    }

    fn allows_block(&self, block: u32) -> bool {
        (SMALLEST_BLOCK..=MAX_STRIDE).contains(&block)
            && f64::from(block) * FEWEST_BLOCKS <= self.briefest()
    }

    fn blocks(&self) -> Vec<u32> {
        let each = [128.0, 40.0, 12.0]
            .map(|parts| rounded(self.briefest() / parts).clamp(SMALLEST_BLOCK, MAX_STRIDE));
        self.options.block.map_or_else(
            || each.into_iter().filter(|&own| self.allows_block(own)).collect(),
            |own| vec![own],
        )
    }

    /// The one that has only what the options ask for.
    pub fn simplest(&self) -> Recipe {
        let has_blocks = self
            .options
            .features
            .as_ref()
            .map_or(self.options.block.is_some(), Features::has_blocks);
        Recipe {
            magnitude: Magnitude::Without,
            is_log: false,
            smoothing: 1,
            baseline: 1,
            trend: 0,
            block: if has_blocks {
                self.blocks().last().copied().unwrap_or(SMALLEST_BLOCK)
            } else {
                1
            },
            statistics: vec![Mean, Spread],
            covariance: self.options.covariance.unwrap_or_default(),
            widening: 0.0,
            regularity: 0.0,
            rests: false,
            phases: self.options.states.as_ref().map_or(1, |range| *range.start()),
            evidence: Evidence::WHOLE,
        }
    }

    /// A few of each sort, from which a search may go on.
    pub fn starts(&self) -> Vec<Recipe> {
        let (plain, briefest) = (self.simplest(), self.briefest());
        let tempered = |scale: f32| Recipe {
            evidence: Evidence { scale, tails: TAILS[1] },
            widening: WIDENINGS[1],
            ..plain.clone()
        };
        let phased = Recipe {
            regularity: 1.0,
            rests: true,
            phases: u16::MAX,
            covariance: Covariance::Full,
            ..tempered(1.0)
        };
        let mut all = vec![
            Recipe { phases: 3, ..plain.clone() },
            Recipe { regularity: 1.0, ..tempered(1.0) },
            phased.clone(),
        ];
        for scale in [1.0 / 4.0, 1.0 / 32.0] {
            let smoothing = rounded(briefest / 128.0);
            all.extend([tempered(scale), Recipe { is_log: true, ..tempered(scale) }]);
            all.push(Recipe { is_log: self.has_logarithm, smoothing, trend: 0, ..tempered(scale) });
        }
        all.push(Recipe { trend: 1, covariance: Covariance::Full, ..tempered(0.5) });
        let period: f64 = self.durations.iter().map(|own| own.median).sum();
        for baseline in [1, rounded(period)] {
            all.push(Recipe {
                baseline,
                trend: 1,
                evidence: Evidence { scale: 0.35, ..phased.evidence },
                ..phased.clone()
            });
        }
        for magnitude in [Magnitude::Without, Magnitude::Alone] {
            let (smoothing, baseline) = (rounded(period / 6.0), rounded(period / 4.0));
            all.push(Recipe {
                magnitude,
                smoothing,
                baseline,
                trend: 1,
                phases: 4,
                evidence: Evidence { scale: 0.25, ..phased.evidence },
                ..phased.clone()
            });
        }
        for block in self.blocks() {
            let blocked = Recipe { block, ..tempered(0.5) };
            let statistics = vec![Mean, Spread, Roughness, Correlation];
            all.push(Recipe { statistics, covariance: Covariance::Full, ..blocked.clone() });
            all.extend([Recipe { is_log: true, ..blocked.clone() }, blocked]);
        }
        all
    }

    /// Each changes one choice, to each of its other values.
    pub const CHOICES: [fn(&Self, &Recipe) -> Vec<Recipe>; 12] = [
        |_, own| {
            let scales = [0.25, 0.5, 0.7, 1.4, 2.0, 4.0]
                .map(|factor| (own.evidence.scale * factor).clamp(LEAST_SCALE, 1.0));
            let tidy = |scale: f32| {
                format!("{scale:.1e}").parse::<f32>().unwrap_or(scale).max(LEAST_SCALE)
            };
            own.vary(scales, |own, scale| own.evidence.scale = tidy(scale))
        },
        |_, own| own.vary([0.0, 0.25, 0.5, 1.0, 2.0], |own, value| own.regularity = value),
        |_, own| own.vary([!own.rests], |own, value| own.rests = value),
        |space, own| match space.options.states.clone() {
            Some(range) => own.vary(range.filter(|&own| own <= 8 || own % 4 == 0), |own, value| {
                own.phases = value
            }),
            None => own.vary([1, 2, 3, 4, u16::MAX], |own, value| own.phases = value),
        },
        |_, own| {
            own.vary([Covariance::Diagonal, Covariance::Full], |own, value| own.covariance = value)
        },
        |_, own| {
            let each = own
                .vary([Magnitude::Without, Magnitude::Beside, Magnitude::Alone], |own, value| {
                    own.magnitude = value
                });
            [each, own.vary([!own.is_log], |own, value| own.is_log = value)].concat()
        },
        |_, own| {
            own.vary([Spread, Change, Roughness, Correlation], |own, statistic| {
                match own.statistics.binary_search(&statistic) {
                    Ok(place) => drop(own.statistics.remove(place)),
                    Err(place) => own.statistics.insert(place, statistic),
                }
            })
        },
        |space, own| {
            own.vary(
                around(own.block).into_iter().filter(|&own| space.allows_block(own)),
                |own, value| own.block = value,
            )
        },
        |space, own| {
            let others = [1, rounded(space.briefest() / 64.0)];
            own.vary(around(own.smoothing).into_iter().chain(others), |own, value| {
                own.smoothing = value
            })
        },
        |space, own| {
            let lengths = if own.baseline > 1 {
                around(own.baseline).to_vec()
            } else {
                vec![rounded(4.0 * space.briefest())]
            };
            let each = own.vary(lengths.into_iter().chain([1]), |own, value| own.baseline = value);
            [each, own.vary([0, 1, 4], |own, value| own.trend = value)].concat()
        },
        |_, own| own.vary(TAILS, |own, value| own.evidence.tails = value),
        |_, own| own.vary(WIDENINGS, |own, value| own.widening = value),
    ];

    fn features(&self, recipe: &Recipe) -> Option<Features> {
        let &Recipe { magnitude, is_log, smoothing, baseline, trend, block, .. } = recipe;
        let mut own = Features::default();
        own.before.extend(match magnitude {
            Magnitude::Without => None,
            Magnitude::Beside => Some(Transform::Magnitude.beside()),
            Magnitude::Alone => Some(Transform::Magnitude.instead()),
        });
        own.before.extend(is_log.then_some(Transform::Log.instead()));
        // One level alone would let too much noise through to a residual.
        let levels = usize::from(smoothing > 1) * (1 + usize::from(baseline > 1));
        own.before.extend(std::iter::repeat_n(Transform::Smooth(smoothing).instead(), levels));
        own.before.extend((baseline > 1).then_some(Transform::Residual(baseline).instead()));
        own.statistics = if block > 1 { recipe.statistics.clone() } else { Vec::new() };
        let is_alone = self.columns == 1 || magnitude == Magnitude::Alone;
        own.statistics.retain(|&own| own != Correlation || !is_alone);
        let last = if block > 1 { &mut own.after } else { &mut own.before };
        last.extend((trend > 0).then_some(Transform::Residual(trend).beside()));
        let is_allowed = (self.has_front_end || own.is_raw())
            && (baseline == 1 || self.is_rhythmic)
            && (self.has_magnitude || magnitude == Magnitude::Without)
            && (self.has_logarithm || !is_log || magnitude == Magnitude::Alone);
        let given = self.options.features.clone();
        given.or(is_allowed.then_some(own)).filter(|own| own.has_blocks() == (block > 1))
    }

    fn hidden(&self, recipe: &Recipe) -> Option<Vec<Hidden>> {
        if let Some(range) = &self.options.states {
            let own = Hidden { phases: recipe.phases, ..Hidden::ONE };
            return range.contains(&own.phases).then(|| vec![own; self.durations.len()]);
        }
        let steps = |own: &Duration| own.median / f64::from(recipe.block);
        let wanted = |own: &Duration| {
            let most = if own.median > DEFAULT_LAG as f64 { MOST_OF_LASTING } else { f64::MAX };
            (recipe.regularity * own.states(recipe.block)).min(steps(own)).min(most)
        };
        let shrink = (MOST_HIDDEN / self.durations.iter().map(wanted).sum::<f64>()).min(1.0);
        let each =
            Vec::from_iter(self.durations.iter().zip(&self.may_rest).map(|(own, &may_rest)| {
                let states = (wanted(own) * shrink).round().max(1.0);
                let most =
                    if recipe.phases == u16::MAX { states } else { steps(own).floor().max(1.0) };
                let phases = most.min(recipe.phases.into());
                let copies = (states / phases).round().min((steps(own) / phases).floor()).max(1.0);
                Hidden {
                    phases: phases as u16,
                    copies: if self.is_measured { copies as u16 } else { 1 },
                    rests: recipe.rests && may_rest
                        || states > MOST_OF_LASTING && !self.is_rhythmic,
                }
            }));
        (self.has_visits || each.iter().all(|&own| own == Hidden::ONE)).then_some(each)
    }

    /// That of a recipe, if it suits the log and the options.
    pub fn design(&self, recipe: &Recipe) -> Option<Design> {
        let &Recipe { block, covariance, widening, evidence, .. } = recipe;
        self.options.block.is_none_or(|own| own == block).then_some(())?;
        let (features, hidden) = (self.features(recipe)?, self.hidden(recipe)?);
        // One feature has no correlations.
        let is_alone = (self.columns == 1 || recipe.magnitude == Magnitude::Alone)
            && self.options.features.is_none()
            && !features.has_blocks()
            && recipe.trend == 0;
        let covariance = if is_alone && self.options.covariance.is_none() {
            Covariance::Diagonal
        } else {
            covariance
        };
        Some(match self.is_measured {
            true => Design { features, block, covariance, hidden, widening, evidence },
            false => Design {
                features,
                block,
                hidden,
                covariance: self.simplest().covariance,
                ..Design::plain(0)
            },
        })
    }
}

impl Recipe {
    fn vary<T>(
        &self,
        values: impl IntoIterator<Item = T>,
        set: impl Fn(&mut Self, T),
    ) -> Vec<Self> {
        let each = values.into_iter().map(|value| {
            let mut own = self.clone();
            set(&mut own, value);
            own
        });
        each.collect()
    }
}
