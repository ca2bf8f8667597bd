//! The core's front end, for rows.

use super::number::to_whole;
use uhmm::fixed::MISSING_FEATURE;
use uhmm::raw::front_end::{Due, FrontEnd, Number};

/// A front end's record, and in fixed point what 1 stands for in each column.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub words: &'a [u32],
    pub units: &'a [f64],
}

/// A front end's part of a stream. Without a record it passes each row on as it is.
#[derive(Default)]
pub struct Extractor<'a> {
    record: Option<Record<'a>>,
    words: Vec<u32>,
    /// In fixed point they are whole numbers, which an f32 holds exactly.
    features: Vec<f32>,
    whole_reading: Vec<i32>,
    whole_features: Vec<i32>,
}

impl<'a> Record<'a> {
    fn front_end<S: Number>(self) -> FrontEnd<'a, Option<&'a [u32]>, S> {
        FrontEnd::read(Some(self.words)).expect("the record is sound")
    }

    /// The readings to a step.
    pub fn stride(self) -> usize {
        self.front_end::<i32>().outline().stride as usize
    }

    /// The columns of a row.
    pub fn width(self) -> usize {
        self.front_end::<i32>().outline().columns as usize
    }
}

impl<'a> Extractor<'a> {
    pub fn new(record: Option<Record<'a>>) -> Self {
        let Some(outline) = record.map(|own| own.front_end::<i32>().outline()) else {
            return Self::default();
        };
        let (words, count) = (vec![0; outline.words as usize], outline.features as usize);
        Self {
            record,
            words,
            features: vec![0.0; count],
            whole_features: vec![0; count],
            ..Self::default()
        }
    }

    /// Starts a sequence.
    pub fn reset(&mut self) {
        self.words.fill(0);
    }

    /// Takes in a row, and gives the features if a step is due.
    pub fn push<'r>(&'r mut self, row: &'r [f32]) -> Option<&'r [f32]> {
        let Self { record, words, features, whole_reading, whole_features } = self;
        let Some(record) = *record else { return Some(row) };
        if record.units.is_empty() {
            let due = record.front_end().push_by_stages(words, row, features);
            return (due == Some(Due::Step)).then_some(features);
        }
        to_whole(row, record.units, whole_reading);
        record
            .front_end()
            .push_by_stages(words, whole_reading, whole_features)
            .filter(|&due| due == Due::Step)?;
        for (feature, &whole) in features.iter_mut().zip(&*whole_features) {
            *feature = if whole == MISSING_FEATURE { f32::NAN } else { whole as f32 };
        }
        Some(features)
    }

    /// Takes in so many gaps, and returns the steps that they make.
    pub fn skip(&mut self, readings: u32) -> u32 {
        let skip = |record: Record| record.front_end::<i32>().skip(&mut self.words, readings);
        self.record.and_then(skip).unwrap_or(readings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{FrontEnd, measurements};
    use uhmm::Random;

    const FLOOR: f64 = 2.0;

    fn front_end(features: &str, block: u32) -> FrontEnd {
        let reads = measurements(
            ["x", "y", "z"].map(String::from).to_vec(),
            vec![[-9000.0, 9000.0]; 3],
            vec![1.0; 3],
        );
        let (origins, floors) = (vec![0.0; 3], vec![FLOOR as f32; 3]);
        FrontEnd { reads, origins, floors, features: features.parse().unwrap(), block }
    }

    fn readings(count: usize) -> Vec<[f32; 3]> {
        let mut random = Random::new(1);
        let reading = |step: usize| {
            let swing = [5.0, 900.0, 60.0][step / 40 % 3] * (random.uniform() - 0.5);
            [swing + 20.0 * random.uniform(), 1000.0 - swing, 300.0 * random.uniform()]
                .map(f32::round)
        };
        (0..count).map(reading).collect()
    }

    /// The features of each step, which must be alike in both arithmetics. Readings above 20,000 are plausible.
    fn features(front_end: &FrontEnd, readings: &[[f32; 3]]) -> Vec<Vec<f64>> {
        let plausible = vec![vec![[20_000.0, 30_000.0]]; 3];
        let run = |words: Vec<u32>, units| {
            let mut extractor = Extractor::new(Some(Record { words: &words, units }));
            Vec::from_iter(
                readings.iter().filter_map(|row| extractor.push(row).map(<[f32]>::to_vec)),
            )
        };
        let floats = run(front_end.record::<f32>(&plausible).unwrap(), &[]);
        let fixed = run(front_end.record::<i32>(&plausible).unwrap(), &[1.0; 3]).concat();
        let signals = front_end.signals().unwrap();
        for ((&float, whole), own) in
            floats.concat().iter().zip(fixed).zip(signals.latest().iter().cycle())
        {
            let gap = f64::from(float) - f64::from(whole) * own.unit;
            assert!(
                gap.abs() < own.floor || float.is_nan() && whole.is_nan(),
                "{}: {gap}",
                own.name
            );
        }
        floats.into_iter().map(|row| row.into_iter().map(f64::from).collect()).collect()
    }

    #[track_caller]
    fn assert_near(found: &[f64], expected: &[f64], tolerance: f64) {
        assert_eq!(found.len(), expected.len());
        assert!(
            found.iter().zip(expected).all(|(a, b)| (a - b).abs() < tolerance),
            "{found:?} for {expected:?}"
        );
    }

    #[test]
    fn a_block_has_the_statistics_of_its_formulas() {
        let (readings, len) = (readings(400), 20);
        let found = features(
            &front_end("+magnitude,mean,spread,change,roughness,correlation", len as u32),
            &readings,
        );
        let signal = |index: usize, step: usize| {
            let axes = readings[step].map(f64::from);
            axes.get(index).copied().unwrap_or(axes.iter().map(|own| own * own).sum::<f64>().sqrt())
        };
        let slope = |index, step: usize| signal(index, step) - signal(index, step.max(1) - 1);
        assert_eq!(found.len(), readings.len() / len);
        for (block, found) in found.iter().enumerate() {
            let mean = |of: &dyn Fn(usize) -> f64| {
                (block * len..(block + 1) * len).map(of).sum::<f64>() / len as f64
            };
            let level = |index| mean(&|step| signal(index, step));
            let shared =
                |a, b| mean(&|step| (signal(a, step) - level(a)) * (signal(b, step) - level(b)));
            let raised = |index| shared(index, index) + FLOOR * FLOOR;
            let each = |of: &dyn Fn(usize) -> f64| Vec::from_iter((0..4).map(of));
            let others = [
                each(&|own| 0.5 * (raised(own) / (FLOOR * FLOOR)).ln()),
                each(&|own| (mean(&|step| slope(own, step).abs()) / FLOOR).ln_1p()),
                each(&|own| {
                    (mean(&|step| (slope(own, step) - slope(own, step.max(1) - 1)).abs()) / FLOOR)
                        .ln_1p()
                }),
                each(&|own| {
                    shared(own, (own + 1) % 4) / (raised(own) * raised((own + 1) % 4)).sqrt()
                }),
            ];
            assert_near(&found[..4], &each(&level), 0.1);
            assert_near(&found[4..], &others.concat(), 0.01);
        }
    }

    #[test]
    fn levels_start_at_the_first_reading_and_follow_their_formulas() {
        let readings = readings(300);
        let log = |step: usize| (f64::from(readings[step][2]) / FLOOR).ln_1p();
        let (mut smooth, mut slow) = (log(0), log(0));
        for (step, found) in
            features(&front_end("log,smooth:3,+residual:10", 1), &readings).iter().enumerate()
        {
            smooth += (log(step) - smooth) / 3.0;
            assert_near(&[found[2], found[5]], &[smooth, smooth - slow], 0.01);
            slow += (smooth - slow) / 10.0;
        }
    }

    #[test]
    fn a_glitch_counts_as_the_reading_before_and_a_long_gap_as_missing() {
        let (front_end, mut held) = (front_end("smooth:2,mean,spread", 10), readings(60));
        held[14][0] = held[13][0];
        for glitch in [f32::NAN, f32::INFINITY, -1e9, 25_000.0] {
            let mut readings = held.clone();
            readings[14][0] = glitch;
            assert_eq!(features(&front_end, &readings), features(&front_end, &held));
        }
        held[22..30].iter_mut().for_each(|reading| reading[1] = -32768.0);
        let are_missing = |row: &Vec<f64>| Vec::from_iter((0..6).filter(|&own| row[own].is_nan()));
        assert_eq!(
            Vec::from_iter(features(&front_end, &held)[1..4].iter().map(are_missing)),
            [vec![], vec![1, 4], vec![]]
        );
    }

    #[test]
    fn a_plausible_reading_that_lasts_counts_as_the_end_of_the_range() {
        let mut readings = readings(40);
        readings[10..].iter_mut().for_each(|reading| reading[0] = 25_000.0);
        assert_near(&features(&front_end("mean", 10), &readings)[3][..1], &[9000.0], 0.1);
    }

    #[test]
    fn to_skip_is_to_push_gaps() {
        let (words, readings) =
            (front_end("mean,spread", 10).record::<f32>(&[]).unwrap(), readings(43));
        for gaps in 0..35 {
            let [mut skipped, mut pushed] =
                [(); 2].map(|()| Extractor::new(Some(Record { words: &words, units: &[] })));
            readings[..13].iter().for_each(|row| assert_eq!(skipped.push(row), pushed.push(row)));
            let steps = (0..gaps).filter(|_| pushed.push(&[f32::NAN; 3]).is_some()).count();
            assert_eq!(skipped.skip(gaps) as usize, steps);
            for row in &readings[13..] {
                assert_eq!(
                    format!("{:?}", skipped.push(row)),
                    format!("{:?}", pushed.push(row)),
                    "{gaps}"
                );
            }
        }
    }
}
