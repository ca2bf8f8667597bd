//! The monitor, and the alarm on one reading's surprise.

mod harness;

use harness::{Folder, assert_has};
use serde_json::Value;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::process::Stdio;
use uhmm::Random;

const FAULT: Range<usize> = 2000..2300;

/// A machine that idles and works, and warms all the while. `fault` changes the rows of [`FAULT`].
fn log(seed: u64, first: usize, rows: usize, fault: impl Fn(usize, &mut [f32; 3])) -> String {
    let mut random = Random::new(seed);
    let row = |t: usize| {
        let mut noise = |size: f32| size * ((0..12).map(|_| random.uniform()).sum::<f32>() - 6.0);
        let works = (t / 110 % 2) as f32;
        let mut reading = [
            0.3 + 2.7 * works + noise(0.1),
            0.1 + 0.4 * works + noise(0.05),
            20.0 + (first + t) as f32 / 2000.0 + noise(0.02),
        ];
        if FAULT.contains(&t) {
            fault(t - FAULT.start, &mut reading);
        }
        format!(
            "{:.3},{:.3},{:.3},{}\n",
            reading[0],
            reading[1],
            reading[2],
            u8::from(FAULT.contains(&t))
        )
    };
    "amps,shake,celsius,fault\n".to_owned() + &String::from_iter((0..rows).map(row))
}

fn trained(flags: &str, fault: impl Fn(usize, &mut [f32; 3])) -> (Folder, String) {
    let folder = Folder::new();
    folder.write("train.csv", log(1, 0, 6000, fault));
    let said = folder.run(&format!("train train.csv {flags} -o m.json")).err;
    (folder, said)
}

/// The cause at each row of a later log, which is empty where there is no alarm.
fn causes(folder: &Folder, flag: &str, fault: impl Fn(usize, &mut [f32; 3])) -> Vec<String> {
    folder.write("log.csv", log(2, 6000, 3000, fault));
    let out = folder.run(&format!("watch m.json log.csv{flag}")).out;
    assert!(out.starts_with("score,alarm,cause\n"));
    let each = out.lines().skip(1).map(|row| {
        let [score, alarm, cause] = Vec::from_iter(row.split(','))[..] else { panic!("{row}") };
        assert_eq!(
            (score.parse::<f32>().unwrap() > 1.0, !cause.is_empty()),
            (alarm == "1", alarm == "1")
        );
        cause.to_owned()
    });
    each.collect()
}

const NORMAL: &str = "--normal --observe amps,shake,celsius";

#[test]
fn each_kind_of_fault_is_caught_and_named_and_the_alarm_stands_down() {
    // A fault in the training log hides none.
    let (folder, said) = trained(NORMAL, |t, reading| reading[1] += f32::from(t < 30));
    assert_has(
        &said,
        &["2 states", "the level of amps, shake", "drift", "celsius", "held-out healthy data"],
    );
    type Fault = fn(usize, &mut [f32; 3]);
    let faults: [(Fault, &str, usize); 5] = [
        (|_, reading| reading[0] = -40.0, "amps", 0),
        (|_, reading| reading[1] += 0.125, "shake", 30),
        (|t, reading| reading[0] += t as f32 / 500.0, "amps", 150),
        (|_, reading| reading[2] = 24.0, "celsius", 30),
        (|t, reading| reading[2] += (t % 2) as f32 * 0.12, "celsius", 30),
    ];
    for ((fault, cause, delay), flag) in
        faults.into_iter().flat_map(|own| [(own, ""), (own, " --fixed-point")])
    {
        let causes = causes(&folder, flag, fault);
        let (during, after) = (&causes[FAULT.start + delay..FAULT.end], &causes[FAULT.end + 40..]);
        assert!(during.iter().all(|own| own == cause), "{cause} after {delay}{flag}: {during:?}");
        assert!(
            causes[..FAULT.start].iter().chain(after).filter(|own| !own.is_empty()).count() <= 3
        );
    }
}

#[test]
fn a_gap_raises_nothing_and_a_glitch_only_its_own_row() {
    let (folder, _) = trained(NORMAL, |_, _| {});
    let causes = causes(&folder, "", |t, reading| match t {
        0..100 => reading[t % 2] = f32::NAN,
        100..200 => reading.fill(f32::NAN),
        250 => reading[2] += 3.0,
        270 => reading[0] = 65535.0,
        _ => {}
    });
    let raised = (0..causes.len()).filter(|&row| !causes[row].is_empty());
    assert_eq!(Vec::from_iter(raised), [FAULT.start + 250, FAULT.start + 270]);
}

#[test]
fn watch_reports_and_plots_and_follows_a_pipe() {
    let (folder, _) = trained(NORMAL, |_, _| {});
    folder.write("log.csv", log(2, 6000, 3000, |_, reading| reading[1] += 0.2));
    let said = folder.run("watch m.json log.csv --truth fault --report r.json --plot p.svg").err;
    assert_has(&said, &["Caught 1 of 1 fault, after a median of", "0 false alarms", "F1 0.9"]);
    assert_has(&folder.read("p.svg"), &["celsius", "score, and its limit", "alarms"]);
    let report: Value = serde_json::from_str(&folder.read("r.json")).unwrap();
    assert!(report["caught"] == 1 && report["delay"]["median"].as_u64().unwrap() < 10);
    assert_has(&folder.run("show m.json").out, &["The monitor's limits", "RAM for the monitor"]);
    folder.refuses("watch pump.json log.csv", &["--normal"]);
    folder.refuses("train train.csv --from m.json -o m.json", &["trained afresh"]);

    let mut child = folder
        .command("watch m.json -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut pipe = child.stdin.take().unwrap();
    pipe.write_all(b"amps,shake,celsius\n0.3,0.1,23.0\n0.31,0.1,23.01\n0.3,7.5,23.0\n").unwrap();
    let row = BufReader::new(child.stdout.take().unwrap()).lines().nth(3).unwrap().unwrap();
    assert!(row.ends_with(",1,shake"), "{row}");
    drop(pipe);
    child.wait().unwrap();
}

#[test]
fn a_short_log_is_said_to_be_so() {
    let folder = Folder::new();
    folder.write("train.csv", log(1, 0, 500, |_, _| {}));
    assert_has(
        &folder.run(&format!("train train.csv {NORMAL} -o m.json")).err,
        &["too short", "5000 rows"],
    );
    folder.write("train.csv", log(1, 0, 20, |_, _| {}));
    folder.refuses(&format!("train train.csv {NORMAL} -o m.json"), &["at least 40"]);
}

#[test]
fn a_surprise_never_falls_as_a_reading_worsens_and_a_gap_is_below_the_alarm() {
    let (folder, said) = trained("--states 2 --observe amps,shake --false-alarms 0.3", |_, _| {});
    assert_has(&said, &["(-ln p of a reading) of -", "were above it"]);
    let alarm = serde_json::from_str::<Value>(&folder.read("m.json")).unwrap()["alarm"]["surprise"]
        .as_f64()
        .unwrap();
    let rows = String::from_iter(
        ["", "", "3", "4", "6", "9", "12", "60", "1e6"].map(|amps| format!("{amps},0.5\n")),
    );
    folder.write("log.csv", format!("amps,shake\n3,0.5\nNaN,NaN\n{rows}"));
    for flag in ["", " --fixed-point"] {
        let out = folder.run(&format!("decode m.json log.csv --surprise{flag}")).out;
        let surprises =
            Vec::from_iter(out.lines().skip(2).map(|row| row[3..].parse::<f64>().unwrap()));
        assert!(surprises[..4].iter().all(|&own| own < alarm), "{surprises:?}");
        assert!(surprises[3..].is_sorted() && surprises[4] > alarm, "{surprises:?}");
    }
}

#[test]
fn a_fault_in_the_training_log_does_not_lift_the_alarm() {
    let (folder, said) =
        trained("--states 2 --observe amps,shake", |t, reading| reading[1] += f32::from(t < 40));
    assert_has(&said, &["line 2002", "looks like a fault"]);
    let model: Value = serde_json::from_str(&folder.read("m.json")).unwrap();
    assert!(model["alarm"]["surprise"].as_f64().unwrap() < 8.0);
}

/// A pump whose flow is exactly 0 when it is off, and whose pressure is logged at every fourth row.
fn pump(seed: u64, rows: usize, fault: impl Fn(usize, &mut [f32; 4])) -> String {
    let mut random = Random::new(seed);
    let row = |t: usize| {
        let mut noise = |size: f32| size * ((0..12).map(|_| random.uniform()).sum::<f32>() - 6.0);
        let on = (t / 100 % 2) as f32;
        let mut reading = [
            on * (20.0 + noise(1.0)),
            5.0 * on + noise(0.2),
            on + noise(0.05),
            if t.is_multiple_of(4) { 3.0 + noise(0.1) } else { f32::NAN },
        ];
        fault(t, &mut reading);
        reading.map(|own| format!("{own:.2}")).join(",") + "\n"
    };
    "flow,amps,shake,bar\n".to_owned() + &String::from_iter((0..rows).map(row))
}

#[test]
fn a_dead_sensor_and_a_slow_one_are_blamed_and_switching_off_is_no_fault() {
    let folder = Folder::new();
    let shift = |rows: Range<usize>| {
        move |t, reading: &mut [f32; 4]| reading[1] += 2.0 * f32::from(rows.contains(&t))
    };
    folder.write("train.csv", pump(1, 6000, shift(1120..1180)));
    folder.run("train train.csv --normal -o m.json");
    let blamed = |name: &str, log: String| {
        folder.write("log.csv", log);
        folder.run("watch m.json log.csv").out.matches(&format!(",1,{name}")).count()
    };
    assert!(blamed("", pump(2, 20_000, |_, _| {})) <= 20);
    assert!(blamed("amps", pump(2, 200, shift(120..180))) >= 60);
    assert!(blamed("flow", pump(2, 200, |_, reading| reading[0] = 0.0)) >= 98);
    assert!(blamed("bar", pump(2, 1000, |_, reading| reading[3] += 0.3)) >= 950);
    folder.refuses("watch m.json log.csv --truth bar", &["cannot be its --truth"]);
}

#[test]
fn a_slight_fault_in_a_healthy_log_is_told() {
    let told =
        |fault: fn(usize, &mut [f32; 3])| trained(NORMAL, fault).1.contains("may hold a fault");
    assert!(told(|t, reading| reading[0] += 0.4 * f32::from(t < 60)));
    assert!(!told(|_, _| ()));
}
