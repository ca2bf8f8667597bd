//! The surprise above which a row is an anomaly.

use super::data::Data;
use crate::compiled::Compiled;
use crate::model_file::{Alarm, Spec};
use crate::sample::Sampler;
use anyhow::Result;
use bumpalo::Bump;

pub const DEFAULT_RATE: f32 = 0.001;
/// A log speaks for itself if so many of its rows would be alarms. It is thinned to about the second number.
const ALARMS: [f32; 2] = [10.0, 50.0];
/// A shorter one is helped out by rows that the model draws: for so many alarms, up to so many products.
const DRAWN: f32 = 30.0;
const PRODUCTS: usize = 200_000_000;

/// The value that only `rate` of them exceed.
fn quantile(values: &mut [f32], rate: f32) -> f32 {
    let above = (rate * values.len() as f32) as usize;
    *values.select_nth_unstable_by(above, |a, b| b.total_cmp(a)).1
}

pub fn choose(spec: &Spec, data: &Data, rate: f32) -> Result<Option<Alarm>> {
    let arena = Bump::new();
    let model = Compiled::new(spec, &arena)?;
    let (mut filter, mut seen) = (model.filter(), Vec::new());
    let thinned =
        data.thinned(&data.log.sequences, (ALARMS[1] / rate).max(50_000.0) as usize, 1024);
    let thinned = thinned.filter(|_| model.mixes());
    for sequence in thinned.as_ref().unwrap_or(&data.log.sequences) {
        for (step, row) in data.log.observations(&sequence.rows).enumerate() {
            // A piece starts in a state that is unknown.
            let counts = filter.push(row, step == 0).is_ok()
                && row.is_some()
                && (step > 0 || thinned.is_none());
            seen.extend(counts.then(|| filter.surprise()));
        }
    }
    let alarms = rate * seen.len() as f32;
    let mut surprise = if alarms >= 2.0 { quantile(&mut seen, rate) } else { f32::MIN };
    if alarms < ALARMS[0] {
        let (states, mut sampler, mut drawn) =
            (model.states(), Sampler::new(spec, 0, &arena)?, Vec::new());
        for step in 0..((DRAWN / rate) as usize)
            .min(PRODUCTS / (states * (states + spec.emission.columns().len())))
        {
            let pushed = filter.push(Some(&sampler.draw()?.values), step == 0);
            drawn.extend(pushed.ok().map(|()| filter.surprise()));
        }
        surprise =
            if drawn.is_empty() { f32::NAN } else { surprise.max(quantile(&mut drawn, rate)) };
    }
    // Up to a hundredth, so that rows which tie with it are no alarms in fixed point either.
    let surprise = (surprise * 100.0 + 0.2).ceil() / 100.0;
    Ok(surprise.is_finite().then_some(Alarm { surprise, rate }))
}
