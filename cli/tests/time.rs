//! What a log's clock means for its rows, and which columns count rather than measure.

mod harness;

use harness::{Folder, assert_has};
use serde_json::Value;

/// From 0 to 1, and the same on every run.
fn noise(row: usize) -> f64 {
    let mixed = (row as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    ((mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9) >> 40) as f64 / f64::from(1 << 24)
}

fn stamp(second: usize) -> String {
    let (day, hour) = (1 + second / 86_400, second / 3600 % 24);
    format!("2026-03-{day:02}T{hour:02}:{:02}:{:02}Z", second / 60 % 60, second % 60)
}

/// Three states in turn, for 37 rows each.
fn cycle(row: usize) -> String {
    let state = row / 37 % 3;
    format!("{},{:.3}", ["a", "b", "c"][state], state as f64 + 1.5 * noise(row))
}

fn log(header: &str, rows: impl Iterator<Item = String>) -> String {
    format!("{header}\n{}", String::from_iter(rows.map(|row| row + "\n")))
}

fn timed(name: &str, time: impl Fn(usize) -> String) -> String {
    log(&format!("mode,x,{name}"), (0..1200).map(|row| format!("{},{}", cycle(row), time(row))))
}

/// The rows below the header, last first.
fn reversed(text: &str) -> String {
    let (header, rows) = text.split_once('\n').unwrap();
    log(header, rows.lines().rev().map(String::from))
}

/// Returns the report and the model.
fn train(folder: &Folder, log: &str, flags: &str) -> (String, Value) {
    folder.write("log.csv", log);
    let report = folder.run(&format!("train log.csv {flags} -o m.json")).err;
    (report, serde_json::from_str(&folder.read("m.json")).unwrap())
}

type Time = fn(usize) -> String;

#[test]
fn a_log_with_its_newest_row_first_is_read_from_its_end() {
    let folder = Folder::new();
    let clocks: [(&str, Time); 7] = [
        ("at", |row| format!("Feb {} 2026 {}:{:02}:00", 1 + row / 100, row / 5 % 20, row % 5 * 12)),
        ("at", |row| format!("{}-3-26 {}:{}", 5 + row / 600, row / 60 % 10, row % 60)),
        ("at", |row| stamp(row + row / 600 * 9000)),
        ("at", |row| stamp(86_000 + row)[11..19].into()),
        ("at", |row| format!("{}/{}/{}", 1 + row % 28, 1 + row / 28 % 12, 2020 + row / 336)),
        ("time_ms", |row| (100 * row + row * row % 71).to_string()),
        ("a", |row| (1_800_000_000 + row).to_string()),
    ];
    for (name, time) in clocks {
        let log = timed(name, time);
        let results = |log: &str| {
            let (_, model) = train(&folder, log, "--state mode");
            let decode = |method| {
                folder
                    .run(&format!(
                        "decode m.json log.csv --surprise --truth mode --method {method}"
                    ))
                    .out
            };
            let score = folder.run("score m.json log.csv").out;
            (model, score, ["viterbi", "posterior", "filter", "stream"].map(decode))
        };
        let (model, score, decoded) = results(&log);
        assert!(
            results(&reversed(&log)) == (model, score, decoded.map(|text| reversed(&text))),
            "{}",
            time(0)
        );
    }
}

#[test]
fn events_in_such_a_log_have_the_files_own_rows() {
    let folder = Folder::new();
    let row = |row: usize| {
        let (class, level) = if row % 60 < 40 { ("none", 0) } else { ("up", row % 20 + 3) };
        format!("{class},{:.2},{}", level as f64 + noise(row), stamp(row))
    };
    let log = log("class,x,at", (0..1220).map(row));
    train(&folder, &reversed(&log), "--class class --background none --states 3 --left-right");
    let spans = |log: &str| {
        folder.write("log.csv", log);
        let events = folder.run("spot m.json log.csv").out;
        let span = |line: &str| {
            [1, 2].map(|at| line.split(',').nth(at).unwrap().parse::<usize>().unwrap())
        };
        Vec::from_iter(events.lines().skip(1).map(span))
    };
    let mirrored =
        Vec::from_iter(spans(&log).into_iter().map(|[start, end]| [1220 - end, 1220 - start]));
    assert_eq!((mirrored.len(), spans(&reversed(&log))), (20, mirrored));
}

#[test]
fn what_is_not_time_neither_turns_nor_cuts_nor_holds_a_log() {
    let folder = Folder::new();
    let (_, expected) = train(&folder, &timed("a", |_| String::new()), "--state mode --observe x");
    let others: [(&str, Time); 9] = [
        ("time_left", |row| (5000 - row).to_string()),
        ("a", |row| (5000 - row).to_string()),
        ("time,seconds", |row| format!("{},{}", stamp(row / 3), 5000 - row)),
        // Meters that run for 20 rows in 400.
        ("a", |row| (row + 300 * (row / 400 * 20 + (row % 400).min(20))).to_string()),
        ("watt_hours,second", |row| {
            format!("{},{row}", row + 300 * (row / 400 * 20 + (row % 400).min(20)))
        }),
        // Bursts, and uneven sampling.
        ("ms", |row| (row / 10 * 5000 + row % 10).to_string()),
        ("ms", |row| {
            (row / 50 * 5000 + (noise(row / 50) * 2000.0) as usize + row % 50).to_string()
        }),
        ("at", |row| stamp(row / 8 * 60)),
        ("at", |row| stamp((0..row).map(|row| 1 + (-9.0 * noise(row + 7777).ln()) as usize).sum())),
    ];
    for (name, cell) in others {
        let (report, model) = train(&folder, &timed(name, cell), "--state mode --observe x");
        assert!(
            model == expected && report.contains("1200 rows in 1 sequence"),
            "{name}: {report}"
        );
    }
}

#[test]
fn gaps_between_recordings_cut_and_do_not_hold() {
    let folder = Folder::new();
    for (length, sequences) in [(37, 33), (111, 11), (400, 3)] {
        let log = timed("at", |row| stamp(row + row / length * 3600));
        for flags in ["--state mode", "--states 3 --observe x --restarts 1"] {
            assert_has(
                &train(&folder, &log, flags).0,
                &[&format!("1200 rows in {sequences} sequences")],
            );
        }
    }
    let bursts =
        timed("ms", |row| (row / 10 * 1000 + row % 10 + row / 600 * 3_600_000).to_string());
    assert_has(&train(&folder, &bursts, "--state mode").0, &["1 jump in time, at line 602"]);
}

/// Washes of 60 rows, 10 s apart, each after one row of a standby that lasts so many seconds.
fn plug(clock: &str, washes: usize, standby: usize) -> String {
    let row = |row: usize| {
        let (state, watts) = if row.is_multiple_of(61) {
            ("standby", 1.0)
        } else {
            ("wash", 100.0 + 60.0 * noise(row))
        };
        format!("{state},{watts:.1},{}", 10 * row + row.div_ceil(61) * (standby - 10))
    };
    log(&format!("mode,watts,{clock}"), (0..61 * washes).map(row))
}

#[test]
fn a_reading_holds_until_the_next_if_only_changes_are_reported() {
    let (folder, log) = (Folder::new(), plug("second", 6, 3600));
    for log in [reversed(&log), log] {
        let (report, model) = train(&folder, &log, "--state mode --pseudocount 0");
        assert_has(&report, &["366 rows make 2520 steps of 10", "in 1 sequence"]);
        assert!((model["transition"][0][0].as_f64().unwrap() - 359.0 / 360.0).abs() < 1e-6);
        let truths =
            Vec::from_iter(log.lines().skip(1).map(|line| line.split(',').next().unwrap()));
        for method in ["viterbi", "posterior", "filter", "stream"] {
            let said = folder
                .run(&format!("decode m.json log.csv --truth mode --plot p.svg --method {method}"));
            assert!(
                said.out
                    .lines()
                    .skip(1)
                    .map(|line| line.split(',').next().unwrap())
                    .eq(truths.iter().copied())
            );
            assert_has(&said.err, &["2520 steps", "(366 of 366 rows)"]);
        }
    }
}

#[test]
fn a_switch_or_a_coarse_sensor_shows_that_it_reports_only_changes() {
    let folder = Folder::new();
    let second = |row: usize| (0..row).map(|row| 10 + (900.0 * noise(row).powi(4)) as usize).sum();
    let forms: [(&str, Time); 3] = [
        ("at", |row| ["on", "off"][row % 2].into()),
        ("at", |row| format!("21.{}", row % 2 + row / 20 % 5)),
        ("last_changed", |row| format!("{:.4}", noise(row + 999))),
    ];
    for (clock, cell) in forms {
        let log = log(
            &format!("x,{clock}"),
            (0..200).map(|row| format!("{},{}", cell(row), stamp(second(row)))),
        );
        assert_has(&train(&folder, &log, "--states 2 --restarts 1").0, &["each reading holds"]);
    }
}

#[test]
fn a_last_digit_that_flickers_is_one_state_however_long_it_holds() {
    let mut second = 0;
    let row = |row: usize| {
        let (watts, lasts) = match row % 110 {
            0..10 => (0.9 + 0.1 * [0.0, 1.0, 0.0, 2.0, 1.0, 2.0][row % 6], 3000),
            10..40 => (2000.0 + 60.0 * noise(row), 10),
            _ => (100.0 + 60.0 * noise(row), 10),
        };
        second += lasts;
        format!("{watts:.1},{}", second - lasts)
    };
    let (_, model) = train(&Folder::new(), &log("watts,second", (0..220).map(row)), "--states 3");
    let means = [0, 1, 2].map(|state| model["emission"]["means"][state][0].as_f64().unwrap());
    assert!(means[0] < 2.0 && (100.0..160.0).contains(&means[1]) && means[2] > 2000.0, "{means:?}");
}

#[test]
fn a_sensor_that_is_sampled_slowly_in_one_state_does_not_hold() {
    let ms = |row: usize| {
        (0..row).map(|row| if row / 37 % 3 == 0 { 1000 + row % 99 } else { 20 }).sum::<usize>()
    };
    let (report, _) =
        train(&Folder::new(), &timed("ms", |row| ms(row).to_string()), "--state mode");
    assert!(!report.contains("holds"), "{report}");
}

#[test]
fn noisy_readings_do_not_hold_though_long_steps_follow_them() {
    let wait =
        |row: usize| 1 + (if row % 111 < 37 { 900.0 } else { 9.0 } * noise(row + 99)) as usize;
    let sparse = timed("at", |row| stamp((0..row).map(wait).sum()));
    // Each recording ends when the oven is hot.
    let oven = timed("celsius,at", |row| {
        format!("{},{}", 20 + row % 100 * 2, stamp(row + row / 100 * 50_000))
    });
    for log in [sparse, oven] {
        let (report, _) = train(&Folder::new(), &log, "--state mode");
        assert!(!report.contains("holds"), "{report}");
    }
}

#[test]
fn a_level_that_warms_or_fills_is_no_running_total() {
    let levels: [Time; 3] = [
        |row| format!("{:.2}", 220.0 - 200.0 * (row as f64 / -500.0).exp()),
        |row| format!("{:.3}", 3.3 + row as f64 / 2700.0),
        |row| format!("{:.2}", (row % 300 + (row % 300).saturating_sub(200)) as f64 + noise(row)),
    ];
    for level in levels {
        train(&Folder::new(), &timed("y", level), "--state mode --observe y");
    }
}

#[test]
fn a_sensor_may_be_named_like_a_number_or_a_time() {
    let sensors: [(&str, Time); 3] = [
        ("Id (A)", |row| noise(row).to_string()),
        ("user", |row| noise(row).to_string()),
        ("t", |row| format!("{:.2}", 90.0 * (row as f64 / -500.0).exp())),
    ];
    for (name, cell) in sensors {
        let (report, _) = train(&Folder::new(), &timed(name, cell), "--state mode");
        assert!(!report.contains("Leaving out") && !report.contains("newest"), "{report}");
    }
}

#[test]
fn a_switch_that_takes_turns_names_no_sensors() {
    let log = timed("relay", |row| ["ON", "OFF"][row % 2].into());
    assert_has(&train(&Folder::new(), &log, "--state mode").0, &["Observing x, relay."]);
}

#[test]
fn holding_adds_a_bounded_number_of_steps() {
    let folder = Folder::new();
    assert_has(
        &train(&folder, &plug("second", 5, 1 << 40), "--state mode").0,
        &["305 rows make 5300 steps"],
    );
    assert_has(
        &train(&folder, &plug("second", 1000, 1 << 30), "--state mode").0,
        &["make 481000 steps"],
    );
}

#[test]
fn a_short_date_is_a_date() {
    let dates: [Time; 4] = [
        |row| format!("26/3/{},{}:{}:0", 5 + row / 600, row / 60 % 10, row % 60),
        |row| format!("{}/3/6 {}:{}:0,", 5 + row / 600, row / 60 % 10, row % 60),
        |row| format!("26.3.{},", 5 + row / 100),
        |row| format!("{}-Mar-26,", 5 + row / 100),
    ];
    for date in dates {
        assert_has(
            &train(&Folder::new(), &timed("a,b", date), "--state mode").0,
            &["Observing x."],
        );
    }
}

#[test]
fn a_running_total_is_refused_unless_it_is_called_a_level() {
    let folder = Folder::new();
    let total = |row: usize| (0..row).map(|row| row / 37 % 3 * 4 + row % 3).sum::<usize>();
    let both = timed("pulses,at", |row| format!("{},{}", total(row), stamp(row)));
    let lone = log("pulses", (0..500).map(|row| total(row).to_string()));
    let beside_time = log("time,pulses", (0..500).map(|row| format!("{row},{}", total(row))));
    for (log, flags) in [
        (&both, "--observe x,pulses "),
        (&reversed(&both), "--observe pulses "),
        (&lone, ""),
        (&beside_time, ""),
    ] {
        folder.write("log.csv", log);
        folder.refuses(
            &format!("train log.csv --states 2 {flags}-o m.json"),
            &["\"pulses\" is a running total", "increase"],
        );
    }
    train(&folder, &lone, "--states 2 --emission pulses=gaussian");
    assert_has(&train(&folder, &reversed(&both), "--state mode").0, &["Observing x."]);
}

#[test]
fn the_number_of_a_session_is_left_out() {
    let folder = Folder::new();
    let cases: [(&str, Time, bool); 8] = [
        ("ms", |row| noise(row).to_string(), false),
        ("session", |row| (7 + row / 400).to_string(), true),
        ("subjectId", |row| ["ann", "bo", "cy"][row / 400].into(), true),
        ("trial_no", |row| [3, 1, 7][row / 400].to_string(), true),
        ("a", |row| (1 + row / 200).to_string(), true),
        ("celsius", |row| (20 + row / 200).to_string(), false),
        ("gear", |row| (1 + row / 100 % 6).to_string(), false),
        ("run", |row| (row / 200 % 2).to_string(), false),
    ];
    for (name, cell, is_left_out) in cases {
        let (report, _) = train(&folder, &timed(name, cell), "--state mode");
        assert_eq!(report.contains("Observing x."), is_left_out, "{report}");
    }
}

#[test]
fn whole_numbers_are_measurements_if_they_lie_along_a_scale() {
    fn bell(row: usize) -> i64 {
        (0..4).map(|part| 3.0 * noise(4 * row + part)).sum::<f64>() as i64
    }
    let cases: [(Time, &str); 10] = [
        (|row| [200, 404, 201, 403][(4.0 * noise(row)) as usize].to_string(), "categorical"),
        (|row| (if row % 400 == 9 { 11 } else { row * 7 % 11 }).to_string(), "categorical"),
        (|row| (15 + bell(row)).to_string(), "gaussian"),
        (|row| (bell(row) - 20).to_string(), "gaussian"),
        (|row| bell(row).to_string(), "gaussian"),
        (|row| (20 + row / 50 % 3).to_string(), "gaussian"),
        (|row| (1 + (6.0 * noise(row)) as usize).to_string(), "categorical"),
        (|row| (2 + row / 50 % 3).to_string(), "categorical"),
        (|row| ((16.0 * noise(row)) as usize).to_string(), "categorical"),
        (|row| [10, 20, 404][row / 50 % 3].to_string(), "categorical"),
    ];
    let folder = Folder::new();
    for (cell, kind) in cases {
        let (_, model) = train(&folder, &timed("y", cell), "--state mode --observe y");
        assert_eq!(model["emission"]["kind"], kind, "{}", cell(0));
    }
    let guesses = (0..300).map(|row| format!("{},{}", 11 + row / 20 % 3, 11 + (row + 2) / 20 % 3));
    let (_, model) = train(&folder, &log("mode,guess", guesses), "--state mode");
    assert_eq!(model["emission"]["kind"], "categorical");
}
