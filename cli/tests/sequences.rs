//! Where sequences end: at the end of a file, a jump in time or a blank line. And labels' twins.

mod harness;

use harness::{Folder, assert_has};
use serde_json::{Value, json};

fn model(folder: &Folder) -> Value {
    serde_json::from_str(&folder.read("m.json")).unwrap()
}

/// A log of 400 rows, whose state changes only in the middle.
fn timed(name: &str, time: impl Fn(usize) -> String) -> Folder {
    let row = |row: usize| format!("{},{}.5,{}\n", time(row), row * row % 7, ["a", "b"][row / 200]);
    let folder = Folder::new();
    folder.write("log.csv", format!("{name},x,mode\n{}", (0..400).map(row).collect::<String>()));
    folder
}

const TRAIN: &str = "train log.csv --state mode --pseudocount 0 -o m.json";

type Time = fn(usize) -> String;

fn uneven(row: usize) -> usize {
    500 * row + row * row * 37 % 450
}

fn clock(seconds: usize) -> String {
    format!("{:02}:{:02}:{:02}", seconds / 3600 % 24, seconds / 60 % 60, seconds % 60)
}

#[test]
fn a_jump_in_time_ends_a_sequence() {
    let clocks: [(&str, Time); 7] = [
        ("time", |row| (row + row / 200 * 86_400).to_string()),
        ("ts", |row| uneven(row % 200).to_string()),
        ("a", |row| (1_800_000_000_000 + 10 * row as u64 + row as u64 / 200 * 9000).to_string()),
        ("a", |row| format!("2026-03-0{}T{}Z", 1 + row / 200, clock(row))),
        ("a", |row| format!("0{}/03/2026 {}", 1 + row / 200, clock(row))),
        ("a", |row| clock(row + row / 200 * 7200)),
        ("a,b", |row| format!("3/{}/26,{}", 1 + row / 200, clock(row))),
    ];
    for (name, time) in clocks {
        let folder = timed(name, time);
        for flags in ["", " --observe x"] {
            let report = folder.run(&format!("{TRAIN}{flags}")).err;
            assert_has(&report, &["1 jump in time, at line 202", "400 rows in 2 sequences"]);
            assert_eq!(model(&folder)["transition"][0][1].as_f64(), Some(0.0));
            assert_eq!(model(&folder)["emission"]["columns"], json!(["x"]));
        }
    }
}

#[test]
fn a_clock_that_wraps_or_loses_a_few_rows_does_not_jump() {
    let clocks: [Time; 8] = [
        |row| uneven(row).to_string(),
        |row| (row % 128).to_string(),
        |row| (row + row / 200 * 5).to_string(),
        |row| clock(86_200 + row),
        |row| format!("{} {}", ["2025-12-31", "2026-01-01"][row / 200], clock(86_200 + row)),
        |row| format!("{} {}", ["02/28/2026", "03/01/2026"][row / 200], clock(86_200 + row)),
        |row| format!("3/1/2026 {} PM", clock([46_600 + row, 3400 + row][row / 200])),
        |row| format!("2026-03-08T{}-0{}:00", clock(7000 + row + row / 200 * 3600), 5 - row / 200),
    ];
    for time in clocks {
        assert_has(&timed("a", time).run(TRAIN).err, &["Observing x.", "in 1 sequence"]);
    }
}

/// A recording that goes up or down, with `end` after each line.
fn take(take: usize, is_up: bool, end: &str) -> String {
    let level = |step: usize| if is_up { step } else { 11 - step };
    (0..12).map(|step| format!("{}.{}{end}", level(step), (take * 7 + step * 3) % 10)).collect()
}

#[test]
fn blank_lines_part_the_recordings_of_a_left_to_right_model() {
    let (folder, train) = (Folder::new(), "train log.csv --states 3 --left-right -o m.json");
    let numbered = (0..4).map(|at| take(at, true, &format!(",{at}\n"))).collect::<Vec<_>>();
    folder.write("log.csv", format!("x,take\n{}", numbered.join("\n")));
    folder.run(&format!("{train} --sequence take"));
    let results = |flags: &str| {
        ["decode", "score"].map(|job| folder.run(&format!("{job} m.json log.csv{flags}")).out)
    };
    let (expected, [states, _]) = (model(&folder), results(" --sequence take"));
    for (end, blank) in [("\n", "\n"), ("\r\r\n", "\r\r\n"), (",\n", ",\n")] {
        let takes = (0..4).map(|at| take(at, true, end) + blank).collect::<String>();
        folder.write("log.csv", format!("x{end}{takes}"));
        assert_has(
            &folder.run(train).err,
            &["blank lines divide it into 4 recordings", "in 4 sequences"],
        );
        assert_eq!(model(&folder), expected);
        let [decoded, scores] = results("");
        assert_eq!((&decoded, scores.lines().count()), (&states, 5));
        assert_has(&folder.run("train log.csv --states 3 -o m.json").err, &["in 1 sequence"]);
    }
}

#[test]
fn each_log_is_a_sequence_whatever_its_form() {
    let folder = Folder::new();
    folder.write("log.csv", "day,sound,mode\n1,hum,idle\n1,roar,busy\n2,roar,busy\n2,click,idle\n");
    folder.run(&format!("{TRAIN} --sequence day"));
    let expected = model(&folder);
    let joined = folder.run("score pump.json log.csv --sequence day").out;
    folder.write("a.csv", "sound,mode\r\nhum,idle\r\nroar,busy\r\n");
    folder.write("b.csv", "Day 2\nMode;Sound\nbusy;roar\nidle;click");
    let train = TRAIN.replace("log.csv", "a.csv b.csv");
    assert_has(&folder.run(&train).err, &["4 rows in 2 sequences"]);
    assert_eq!(model(&folder), expected);
    let named = joined.replace("\n1,", "\na.csv,").replace("\n2,", "\nb.csv,");
    assert_eq!(folder.run("score pump.json a.csv b.csv").out, named);
    assert_has(&folder.run("score pump.json a.csv b.csv --sequence mode").out, &["b.csv:busy,"]);

    folder.refuses("score pump.json a.csv b.csv -o b.csv", &["is an input"]);
    folder.write("b.csv", "sound,mode\nhum,idle\nhum,idle,3\n");
    folder.refuses(&train, &["b.csv, line 3"]);
    folder.write("b.csv", "noise,mode\nhum,idle\n");
    folder.refuses(&train, &["b.csv", "no column \"sound\""]);
}

#[test]
fn a_class_can_come_from_the_name_of_its_file() {
    let folder = Folder::new();
    std::fs::create_dir(folder.path("v1.0")).unwrap();
    let names = ["up.csv", "v1.0/up.3fa9.csv", "down.1.csv", "down.2.csv", "=1+1.csv"];
    for (at, name) in names.into_iter().enumerate() {
        folder.write(name, format!("x\n{}", take(at, at < 2, "\n")));
    }
    let logs = names[..4].join(" ");
    folder.run(&format!("train {logs} --class-from-name --states 3 --left-right -o m.json"));
    assert_eq!(model(&folder)["classes"], json!(["up", "down"]));
    let said = folder.run(&format!("score m.json {logs} --truth-from-name"));
    assert_has(&said.err, &["100.00% (4 of 4 sequences)"]);
    assert_has(&folder.run("score m.json up.csv =1+1.csv").out, &["\n'=1+1.csv,"]);
    let again = "train =1+1.csv --class-from-name --from m.json -o n.json";
    assert_has(&folder.run(again).err, &["Adding =1+1 to the bank"]);
}

#[test]
fn a_rare_twin_in_another_case_is_the_same_label() {
    let folder = Folder::new();
    let log = format!("sound,mode\n{}", "hum,idle\nhum,idle\nroar,busy\n".repeat(5));
    let run = |log: &str| {
        folder.write("log.csv", log);
        let report = folder.run(TRAIN).err;
        let said = folder.run("decode pump.json log.csv --truth mode");
        let trained = model(&folder);
        folder.run(&format!("{TRAIN} --from pump.json"));
        ((trained, model(&folder), said.out, said.err), report)
    };
    let (found, report) = run(&log.replacen("hum,idle", "HUM,Idle", 1));
    assert_eq!(found, run(&log).0);
    assert_has(&report, &["reading \"Idle\" as \"idle\"", "reading \"HUM\" as \"hum\""]);
}

#[test]
fn common_twins_are_refused_until_the_user_chooses() {
    let folder = Folder::new();
    folder.write("log.csv", format!("x,letter\n{}", "a,d\nb,d\nb,D\n".repeat(5)));
    for (flags, field) in [("--state letter", "states"), ("--class letter --states 1", "classes")] {
        let train = format!("train log.csv {flags} -o m.json");
        folder.refuses(&train, &["\"d\"", "\"D\"", "--letter-case ignore", "--letter-case keep"]);
        folder.run(&format!("{train} --letter-case keep"));
        assert_eq!(model(&folder)[field], json!(["d", "D"]));
        folder.run(&format!("{train} --letter-case ignore"));
        assert_eq!(model(&folder)[field], json!(["d"]));
    }
}
