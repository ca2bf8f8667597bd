//! Training a monitor on a healthy log.

mod habits;

mod states;

mod limits;

use super::alarm::{self, DEFAULT_RATE};
use super::fit::{Fitted, Job};
use super::learn::Progress;
use super::lessons::Lessons;
use super::ranges;
use super::trainer::Trainer;
use crate::data::DataSet;
use crate::finding::Finding;
use crate::kinds::Range;
use crate::model::{ModelFile, Spec};
use crate::text::{count, percent, some_of};
use anyhow::{Result, ensure};
use limits::Calibrated;
use states::Healthy;

/// The stretches of the log that are held out in turn, and the fewest rows of each.
const PARTS: usize = 4;
const FEWEST_ROWS: usize = 10;
/// A log shows a rate of false alarms if so many of its rows would be alarms.
const TELLING_ALARMS: f32 = 5.0;
/// Heavy tails do not explain so many times the false alarms that were asked for.
const FAR_OVER: f64 = 4.0;
/// The range of a column that drifts reaches so many times its width further on each side, where no code stops it.
const DRIFT: f32 = 8.0;
/// The most faults that are left out of a healthy log.
const MOST_FAULTS: usize = 2;

/// Widens the ranges of the columns that drift, since their levels say nothing.
fn allow_drift(spec: &mut Spec, drifts: &[bool]) {
    let resolutions = spec.emission.parts()[0].resolutions().to_vec();
    let widened = |(column, [least, greatest]): (usize, Range)| {
        let beyond =
            spec.plausible.get(column).filter(|_| drifts[column]).map_or(&[][..], Vec::as_slice);
        let (low, high) = (
            beyond.first().map_or(least, |own| own[0]),
            beyond.last().map_or(greatest, |own| own[1]),
        );
        let reach = DRIFT * (greatest - least);
        // A temperature may drift through 0. A sensor that dies there shows as a step, and then as stuck.
        let low = if drifts[column] && low > 0.0 { -greatest } else { low };
        // A constant may be read a little off, as fixed point would not see.
        let slack = if least == greatest { 0.5 * resolutions[column] } else { 0.0 };
        [low.clamp(least - reach, least) - slack, high.clamp(greatest, greatest + reach) + slack]
    };
    let ranges = Vec::from_iter(spec.emission.valid().into_iter().enumerate().map(widened));
    spec.emission.set_scales(&ranges, &resolutions);
    spec.plausible.clear();
}

fn describe(
    spec: &Spec,
    Calibrated { monitor, seen_rate }: &Calibrated,
    rows: usize,
) -> Vec<Finding> {
    let names = |is_steady: bool| {
        let each = spec.emission.columns().iter().zip(&monitor.columns);
        Vec::from_iter(
            each.filter(|(_, own)| own.level.is_some() == is_steady).map(|(name, _)| name.clone()),
        )
    };
    let (steady, drifting, rate) = (names(true), names(false), percent(monitor.rate.into()));
    let is_telling = monitor.rate * (rows as f32) >= TELLING_ALARMS;
    let said = [
        (!steady.is_empty()).then(|| format!("Watching the level of {}.", some_of(&steady))),
        (!drifting.is_empty()).then(|| format!("These columns drift, so only their valid ranges and their changes from row to row are watched: {}.", some_of(&drifting))),
        Some(format!("The monitor's limits are set for a false alarm rate of {rate}. On held-out healthy data, the alarm was on in {} of the rows.", percent(*seen_rate))),
        (is_telling && *seen_rate > FAR_OVER * f64::from(monitor.rate)).then(|| {
            "That is far more, so the log may hold a fault. To see where, watch the log with this monitor.".into()
        }),
        (!is_telling).then(|| {
            let needed = (TELLING_ALARMS / monitor.rate).round();
            format!("The log is too short to confirm that rate, which takes {needed} rows. So the limits are set wide, and small faults may be missed.")
        }),
    ];
    said.into_iter().flatten().map(Finding::general).collect()
}

pub fn train(job: Job, data: &DataSet, findings: &mut Vec<Finding>) -> Result<Fitted> {
    let rows = data.rows();
    ensure!(
        rows >= PARTS * FEWEST_ROWS,
        Finding::of_data(format_args!(
            "a monitor needs at least {} healthy rows, and the log has {}",
            PARTS * FEWEST_ROWS,
            count(rows, "row")
        ))
    );
    ensure!(
        data.label_column.is_none() && data.classes.names.is_empty(),
        "--normal learns from a healthy log, with no --state and no --class"
    );
    learn(job, data, findings.len() + MOST_FAULTS, findings)
}

/// Each fault that it leaves out is a finding, up to `most_findings`.
fn learn(
    job: Job,
    data: &DataSet,
    most_findings: usize,
    findings: &mut Vec<Finding>,
) -> Result<Fitted> {
    let (Job { columns, options, progress, .. }, rows) = (job, data.rows());
    let parts =
        Vec::from_iter((0..PARTS).map(|part| part * rows / PARTS..(part + 1) * rows / PARTS));
    let strays =
        Vec::from_iter((0..data.columns.len()).map(|column| habits::strays(data, column, &parts)));
    let floors = ranges::Measured::new(data, &columns.codes, None).roundings();
    let healthy = Healthy { job, data, parts, floors, strays };
    progress(Progress::Choosing);
    let mut states = healthy.choose_states()?;
    if let Some(fault) = states.lone_visit().filter(|_| findings.len() < most_findings) {
        let (mut rest, width) = (data.clone(), data.columns.len());
        rest.values[fault.start * width..fault.end * width].fill(f32::NAN);
        let cause = format!(
            "a stretch of {} starting here is unlike the rest of the log, so it was left out as a fault. If it is a healthy mode, record that mode several times",
            count(fault.len(), "row")
        );
        findings.push(data.finding(fault.start, cause));
        return learn(job, &rest, most_findings, findings);
    }

    progress(Progress::Finishing);
    let mut file = ModelFile::new(Vec::new(), vec![states.spec.clone()]);
    ranges::record(&mut file, data, &columns.codes, None);
    states.spec = file.models.remove(0);
    let calibrated = healthy.calibrate(&states, options.false_alarms.unwrap_or(DEFAULT_RATE));
    let mut spec = states.spec;
    allow_drift(
        &mut spec,
        &Vec::from_iter(calibrated.monitor.columns.iter().map(|own| own.level.is_none())),
    );
    findings.extend(describe(&spec, &calibrated, rows));
    let lessons = &Lessons::new(data, std::slice::from_ref(&spec))?;
    let trainer = Trainer { options, lessons, is_new: &[false], is_spotter: false, progress };
    spec.alarm = alarm::choose(&trainer, &spec, job.finish, &mut Vec::new())?;
    spec.monitor = Some(calibrated.monitor);
    spec.check()?;
    Ok(Fitted::of(ModelFile::new(Vec::new(), vec![spec])))
}
