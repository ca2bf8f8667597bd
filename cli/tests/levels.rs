//! Which readings count, and which states training finds.

mod harness;

use harness::{Folder, assert_has};
use serde_json::Value;
use std::cell::RefCell;
use std::iter::repeat_n;
use uhmm::Random;

thread_local!(static RANDOM: RefCell<Random> = const { RefCell::new(Random::new(7)) });

fn uniform() -> f32 {
    RANDOM.with_borrow_mut(Random::uniform)
}

fn normal(mean: f32, deviation: f32) -> f32 {
    mean + deviation * ((0..12).map(|_| uniform()).sum::<f32>() - 6.0)
}

fn poisson(mean: f32) -> f32 {
    let mut left = mean;
    let is_in_time = |_: &u32| {
        left += (1.0 - uniform()).ln();
        left > 0.0
    };
    if mean > 500.0 {
        normal(mean, mean.sqrt()).round()
    } else {
        (0..).take_while(is_in_time).count() as f32
    }
}

/// States that each last for so many rows, so many times over.
fn path(stays: &[(usize, usize)], times: usize) -> Vec<usize> {
    Vec::from_iter(stays.iter().flat_map(|&(state, rows)| repeat_n(state, rows))).repeat(times)
}

/// A log of `mode` and `x`.
fn log(path: &[usize], x: impl Fn(usize) -> f32) -> String {
    format!(
        "mode,x\n{}",
        String::from_iter(path.iter().map(|&state| format!("m{state},{}\n", x(state))))
    )
}

/// Trains m.json on log.csv, and returns the report.
fn train(folder: &Folder, log: String, flags: &str) -> String {
    folder.write("log.csv", log);
    folder.run(&format!("train log.csv --observe x {flags} -o m.json")).err
}

/// The states that m.json gives a log, by the last digits of their names.
fn decoded(folder: &Folder, arguments: &str) -> Vec<usize> {
    let out = folder.run(&format!("decode m.json {arguments}")).out;
    out.lines().skip(1).map(|row| row[1..2].parse().unwrap()).collect()
}

fn errors(folder: &Folder, arguments: &str, path: &[usize]) -> usize {
    decoded(folder, arguments).iter().zip(path).filter(|(a, b)| a != b).count()
}

#[test]
fn a_brief_code_is_left_out_however_often_it_comes() {
    let (folder, path) = (Folder::new(), path(&[(0, 100), (1, 100)], 10));
    for (code, share) in [(-127.0, 0.08), (-999.0, 0.4), (85.0, 0.15), (0.0, 0.1)] {
        let x = |state| if uniform() < share { code } else { normal([50.0, 54.0][state], 0.5) };
        assert_has(&train(&folder, log(&path, x), "--state mode"), &[&format!("left out {code} ")]);
        assert!(errors(&folder, "log.csv", &path) < 20);
    }
}

#[test]
fn a_reading_that_looks_like_a_code_stays() {
    let (folder, path) = (Folder::new(), path(&[(0, 300), (1, 300), (0, 300), (2, 20)], 4));
    let thirds = |_| match (normal(123.0, 1.5) * 3.0).round().min(381.0) / 3.0 {
        127.0 => 127.0,
        x => x - 0.001 * (4.0 * uniform()).floor(),
    };
    assert!(!train(&folder, log(&path, thirds), "--states 2").contains("left out"));
    for top in [255.0, 4095.0, 400.5] {
        let x = |state| [normal(20.0, 2.0).round(), normal(45.0, 3.0).round(), top][state];
        assert!(!train(&folder, log(&path, x), "--states 3").contains("left out"), "{top}");
        assert_eq!(errors(&folder, "log.csv", &path), 0);
    }
}

#[test]
fn a_stuck_code_is_no_reading() {
    let (folder, path) = (Folder::new(), path(&[(0, 100), (2, 12), (0, 50), (1, 150)], 5));
    for (code, flags) in [
        (85.0, "--states 2"),
        (4095.0, "--states 2"),
        (255.0, "--state mode"),
        (0.0, "--state mode"),
    ] {
        let log = log(&path, |state| [normal(20.0, 0.2), normal(21.0, 0.2), code][state]);
        assert_has(
            &train(&folder, log.replace("m2", "m0"), flags),
            &[&format!("left out {code} ")],
        );
    }
}

#[test]
fn quick_changes_of_rate_are_no_bursts_and_brief_pulses_are_no_flicker() {
    let (folder, quick) = (Folder::new(), path(&[(0, 3), (1, 2), (0, 4), (1, 4)], 120));
    let report = train(
        &folder,
        log(&quick, |state| poisson([5.0, 15.0][state])),
        "--states 2 --emission poisson",
    );
    assert!(!report.contains("bursts"));
    let pulses = [path(&[(0, 30), (1, 1)], 60), path(&[(2, 60), (0, 60)], 2)].concat();
    train(
        &folder,
        log(&pulses, |state| [0.0, 40.0, normal(1400.0, 15.0).round()][state]),
        "--states 3",
    );
    assert_eq!(errors(&folder, "log.csv", &pulses), 0);
}

#[test]
fn a_class_may_be_brief_and_saturated() {
    let (folder, path) = (Folder::new(), path(&[(0, 100), (1, 2)], 10));
    let x = |state| [normal(1000.0, 15.0), 2047.0][state];
    assert!(!train(&folder, log(&path, x), "--class mode --states 1").contains("left out"));
}

#[test]
fn a_lasting_reading_beyond_the_range_is_the_nearest_state_and_a_glitch_is_not() {
    let folder = Folder::new();
    // The healthy state is the wider, so its Gaussian would take any far reading.
    let x = |state| normal([2.0, 2.6][state], [0.15, 0.03][state]);
    train(&folder, log(&path(&[(0, 200), (1, 30)], 10), x), "--state mode");
    for (beyond, rows, is_jam) in [
        (7.0, 100, true),
        (20.0, 100, true),
        (7.0, 2, false),
        (-1.0, 100, false),
        (-999.0, 100, false),
        (65535.0, 100, false),
    ] {
        let path = path(&[(0, 50), (1, rows), (0, 50)], 1);
        folder.write("new.csv", log(&path, |state| [2.0, beyond][state]));
        for flags in ["", " --method filter", " --method stream --fixed-point"] {
            let jammed: usize = decoded(&folder, &format!("new.csv{flags}")).iter().sum();
            assert!(
                if is_jam { (92..=101).contains(&jammed) } else { jammed == 0 },
                "{beyond}{flags}: {jammed}"
            );
        }
    }
}

#[test]
fn a_state_that_is_exactly_zero_exports_in_fixed_point() {
    let (folder, path) = (Folder::new(), path(&[(0, 50), (1, 50), (2, 50)], 20));
    let x = |state| {
        [
            0.0,
            normal(1.0, 0.3).abs() / (1.0 + 1e5 * f32::from(uniform() < 0.01)),
            normal(500.0, 100.0),
        ][state]
    };
    train(&folder, log(&path, x), "--state mode --emission gaussian");
    folder.run("export m.json -o m.h --fixed-point");
    let mut model: Value = serde_json::from_str(&folder.read("m.json")).unwrap();
    model["emission"]["resolutions"][0] = 1000.into();
    folder.write("coarse.json", model.to_string());
    folder.refuses("export coarse.json -o m.h --fixed-point", &["whole units of 1000"]);
    assert!(errors(&folder, "log.csv --fixed-point", &path) < 30);
}

#[test]
fn a_flickering_digit_takes_no_state() {
    let (folder, path) = (Folder::new(), path(&[(0, 3000), (1, 50), (2, 30), (1, 30)], 3));
    for stickiness in [0.0, 0.7] {
        let standby = RefCell::new(0.0);
        let x = |state| {
            if uniform() >= stickiness {
                standby.replace(if uniform() < 0.33 { 2.0 } else { 0.0 });
            }
            [*standby.borrow(), normal(25.0, 2.0).round(), normal(1380.0, 15.0).round()][state]
        };
        for states in ["--states 3", "--states 2..4"] {
            train(&folder, log(&path, x), states);
            assert!(errors(&folder, "log.csv", &path) < 5, "{stickiness} {states}");
        }
    }
}

#[test]
fn a_level_that_comes_once_gets_a_state() {
    let (folder, usual) = (Folder::new(), path(&[(0, 50), (1, 50)], 8));
    for once in [20, 150, 900] {
        let path = [&usual[..], &vec![2; once], &usual].concat();
        train(&folder, log(&path, |state| normal(10.0 * state as f32, 1.0)), "--states 1..4");
        assert_eq!(errors(&folder, "log.csv", &path), 0, "{once}");
    }
}

#[test]
fn rates_far_apart_are_all_found_and_stay_poisson() {
    let folder = Folder::new();
    for stays in [[20, 25, 90], [90, 20, 60], [30, 90, 20]] {
        let path = path(&[(0, stays[0]), (1, stays[1]), (2, stays[2])], 12);
        let x = |state: usize| poisson([1.0, 20.0, 5000.0][state]);
        assert!(!train(&folder, log(&path, x), "--states 3 --emission poisson").contains("bursts"));
        assert!(errors(&folder, "log.csv", &path) < 5);
    }
}

#[test]
fn counts_that_come_in_bursts_do_not_flicker() {
    let (folder, path) = (Folder::new(), path(&[(0, 100), (1, 100)], 15));
    let gamma = || -(0..3).map(|_| (1.0 - uniform()).ln()).sum::<f32>() / 3.0;
    for how in ["--state mode", "--states 2"] {
        let x = |state: usize| poisson([20.0, 60.0][state] * gamma());
        assert_has(
            &train(&folder, log(&path, x), &format!("{how} --emission poisson")),
            &["bursts"],
        );
        let changes =
            decoded(&folder, "log.csv").windows(2).filter(|pair| pair[0] != pair[1]).count();
        assert!((29..=35).contains(&changes), "{changes}");
        let model: Value = serde_json::from_str(&folder.read("m.json")).unwrap();
        assert!((2.0..=4.0).contains(&model["emission"]["shapes"][0].as_f64().unwrap()));
    }
}

#[test]
fn a_codebook_scores_a_wild_reading_as_its_surprise_does() {
    let (folder, path) = (Folder::new(), path(&[(0, 50), (1, 50)], 4));
    train(&folder, log(&path, |state| normal(5.0 * state as f32, 1.0)), "--state mode --symbols 4");
    folder.write("new.csv", "x\n0.3\n5000\n4.1\n");
    let last = |arguments| {
        let out = folder.run(arguments).out;
        out.lines()
            .skip(1)
            .map(|row| row.rsplit(',').next().unwrap().parse::<f32>().unwrap())
            .sum::<f32>()
    };
    let (score, surprise) =
        (last("score m.json new.csv"), last("decode m.json new.csv --surprise"));
    assert!(surprise > 50.0 && (score + surprise).abs() < 1e-3, "{score} and {surprise}");
}

#[test]
fn a_state_that_one_fold_hardly_sees_does_not_lift_the_alarm() {
    let (folder, path) = (Folder::new(), path(&[(0, 199), (1, 20), (0, 281)], 1));
    let x = |state| normal(10.0 * state as f32, 1.0);
    train(&folder, log(&path, x), "--state mode --false-alarms 0.01");
    let model: Value = serde_json::from_str(&folder.read("m.json")).unwrap();
    assert!(model["alarm"]["surprise"].as_f64().unwrap() < 8.0);
}
