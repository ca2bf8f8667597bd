//! Ends, the spotter and rejection, through the command.

mod harness;

use harness::{Folder, assert_has};
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use uhmm::Random;

/// A single tap and a double one, as levels of `x`.
const SHAPES: [(&str, &[f32]); 2] =
    [("single", &[1.0, 4.0, 1.0]), ("double", &[1.0, 4.0, 1.0, 4.0, 1.0])];
const SPOTTER: &str = "train log.csv --class tap --background rest -o m.json";

/// Each row's level and label: gestures by turns, with rest between them.
fn taps(seed: u64, count: usize) -> Vec<(f32, &'static str)> {
    let (mut random, mut rows) = (Random::new(seed), Vec::new());
    for (name, levels) in SHAPES.into_iter().cycle().take(count) {
        let rest = [(-2.0, "rest", 30.0)].into_iter();
        for (level, label, spread) in rest.chain(levels.iter().map(|&level| (level, name, 5.0))) {
            let len = 8 + (spread * random.uniform()) as usize;
            rows.extend((0..len).map(|_| (level + random.uniform() - random.uniform(), label)));
        }
    }
    rows
}

fn log(rows: &[(f32, &str)], header: &str, cells: impl Fn(usize, f32, &str) -> String) -> String {
    let lines = rows
        .iter()
        .enumerate()
        .map(|(row, &(x, label))| format!("{},{label}\n", cells(row, x, label)));
    format!("{header},tap\n{}", String::from_iter(lines))
}

fn plain(rows: &[(f32, &str)]) -> String {
    log(rows, "x", |_, x, _| format!("{x:.2}"))
}

fn trained() -> Folder {
    let folder = Folder::new();
    folder.write("log.csv", plain(&taps(1, 30)));
    folder.write("new.csv", plain(&taps(2, 20)));
    assert_has(&folder.run(SPOTTER).err, &["An event is reported once", "over 30 events"]);
    folder
}

#[test]
fn every_kind_of_emission_spots_what_it_learnt() {
    type Cells = fn(usize, f32, &str) -> String;
    let keywords: Cells = |row, _, label| {
        let heard = if row % 9 == 4 { ["rest", "single", "double"][row % 2] } else { label };
        ["rest", "single", "double"]
            .map(|word| if word == heard { "0.9" } else { "0.05" })
            .join(",")
    };
    let glitching: Cells =
        |row, x, _| if row % 40 == 0 { "-999,".into() } else { format!("{x},{}", -x) };
    let kinds: [(&str, Cells, &str); 4] = [
        (
            "x,y",
            |row, x, _| if row % 17 == 0 { format!(",{}", -x) } else { format!("{x},{}", -x) },
            "",
        ),
        ("x", |_, x, _| format!("{x}"), " --symbols 6"),
        (
            "x",
            |_, x, _| format!("level{}", (x / 3.0 + 0.7).round().abs()),
            " --states 5 --left-right",
        ),
        ("p_rest,p_single,p_double", keywords, " --emission classifier"),
    ];
    for (index, (header, cells, flags)) in kinds.into_iter().enumerate() {
        let folder = Folder::new();
        folder.write("log.csv", log(&taps(1, 30), header, cells));
        folder.write(
            "new.csv",
            log(&taps(2, 20), header, if index == 0 { glitching } else { cells }),
        );
        folder.run(&format!("{SPOTTER}{flags}"));
        let report = folder.run("spot m.json new.csv --truth tap").err;
        assert_has(&report, &["F1 1.000: hits 20, misses 0, false alarms 0", "end of a gesture"]);
    }
}

#[test]
fn the_price_trades_misses_for_false_alarms() {
    let folder = trained();
    let scores = |flags: &str| -> Vec<f32> {
        let events = folder.run(&format!("spot m.json new.csv{flags}")).out;
        assert!(events.starts_with("class,start,end,decided,score\n"));
        events.lines().skip(1).map(|row| row.rsplit(',').next().unwrap().parse().unwrap()).collect()
    };
    let mut all = scores("");
    all.sort_by(f32::total_cmp);
    let [low, high] = [all[0] - 1.0, all[12]].map(|price| scores(&format!(" --price {price}")));
    assert_eq!((all.len(), low.len()), (20, 20));
    assert!((1..=7).contains(&high.len()) && high.iter().all(|&score| score > all[12]), "{high:?}");
    folder.refuses("spot m.json new.csv --price 0", &["--price"]);
}

#[test]
fn a_pipe_gets_each_event_before_the_input_ends() {
    let folder = trained();
    let (expected, log) = (folder.run("spot m.json new.csv").out, folder.read("new.csv"));
    let mut child = folder
        .command("spot m.json -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, output) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    input.write_all(log.as_bytes()).unwrap();
    // The last gesture ends with the input, so only the flush reports it.
    let mut lines = BufReader::new(output).lines().map(Result::unwrap);
    let mut actual = Vec::from_iter(lines.by_ref().take(20));
    drop(input);
    actual.extend(lines);
    assert!(child.wait().unwrap().success());
    assert_eq!(actual, Vec::from_iter(expected.lines()));
}

#[test]
fn sequences_are_spotted_apart_and_rows_count_through_the_log() {
    let (folder, rows) = (trained(), taps(2, 20));
    let twice = log(&[&rows[..], &rows].concat(), "day,x", |row, x, _| {
        format!("{},{x:.2}", row / rows.len())
    });
    folder.write("days.csv", twice);
    let starts = |arguments: &str| -> Vec<usize> {
        folder
            .run(arguments)
            .out
            .lines()
            .skip(1)
            .map(|row| row.split(',').nth(1).unwrap().parse().unwrap())
            .collect()
    };
    let once = starts("spot m.json new.csv");
    let expected = Vec::from_iter(
        [0, rows.len()].iter().flat_map(|first| once.iter().map(move |start| first + start)),
    );
    assert_eq!(starts("spot m.json days.csv --sequence day"), expected);
    folder.run("train days.csv --sequence day --class tap --background rest -o days.json");
}

#[test]
fn the_plot_frames_mistakes_and_keeps_labels_as_text() {
    let folder = trained();
    folder.write("odd.csv", folder.read("new.csv").replace("double", "<b>&"));
    let report = folder.run("spot m.json odd.csv --truth tap --plot p.svg").err;
    assert_has(&report, &["not the model's", "hits 10, misses 10, false alarms 10"]);
    assert_has(&folder.read("p.svg"), &["false alarms (10) and misses (10)", "&lt;b&gt;&amp;"]);
    folder.write("short.csv", "x\n-2\n");
    folder.run("spot m.json short.csv --plot p.svg");
}

#[test]
fn slips_are_refused_by_their_cause() {
    let folder = trained();
    folder.refuses("spot pump.json new.csv", &["not a spotter", "--background"]);
    folder.refuses("train log.csv --class tap --background none -o n.json", &["\"none\"", "rest"]);
    folder.refuses("train log.csv --observe x --background rest -o n.json", &["--class"]);
    folder.refuses("score pump.json new.csv --reject", &["--reject", "thresholds"]);
    let model: Value = serde_json::from_str(&folder.read("m.json")).unwrap();
    for (pointer, value, message) in [
        ("/spotter/price", json!(-1), "\"price\""),
        ("/spotter/lengths", json!([[1, 2]]), "\"lengths\""),
        ("/spotter/lengths/0", json!([9, 3]), "fewest"),
        ("/models/0/end", json!([1]), "\"end\""),
        ("/models/0/end/0", json!(1), "\"end\" does not sum to 1"),
    ] {
        let mut broken = model.clone();
        *broken.pointer_mut(pointer).unwrap() = value;
        folder.write("n.json", broken.to_string());
        folder.refuses("show n.json", &[message]);
    }
    assert_has(
        &folder.run("show m.json").out,
        &["A spotter of 2 gestures", "RAM for the spotter", "end"],
    );
}

#[test]
fn a_bank_knows_a_prefix_and_rejects_what_fits_no_class() {
    let (folder, rows) = (Folder::new(), taps(1, 30));
    folder.write("log.csv", plain(&Vec::from_iter(rows.into_iter().filter(|row| row.1 != "rest"))));
    folder.run("train log.csv --class tap --states 5 --left-right -o m.json");
    let classes = |rows: &[(f32, &str)]| -> Vec<String> {
        folder.write("new.csv", plain(rows));
        let out = folder.run("score m.json new.csv --truth tap --reject").out;
        out.lines().skip(1).map(|row| row.rsplit(',').next().unwrap().into()).collect()
    };
    let rows = taps(2, 20);
    assert_eq!(classes(&rows), ["", "single", "", "double"].repeat(10));
    for level in [1.0, 4.0, 32767.0] {
        assert_eq!(classes(&[(level, "single"); 30]), [""]);
    }

    folder.write("new.csv", plain(&[(1.0, "single"); 3]));
    assert_has(
        &folder.run("score m.json new.csv").err,
        &["too short: it has 3 rows, and it takes 5"],
    );
    folder.refuses("decode m.json new.csv --class single", &["too short"]);
    folder.run("train new.csv --class tap --states 5 --left-right -o short.json");
}

#[test]
fn a_slip_of_the_button_is_left_out_and_a_frozen_sensor_is_no_gesture() {
    let (folder, mut rows) = (Folder::new(), taps(1, 30));
    rows[3].1 = "double";
    folder.write("log.csv", plain(&rows));
    assert_has(&folder.run(SPOTTER).err, &["line 5", "with only 1 row", "over 30 events"]);
    let frozen = [vec![(4.0, "rest"); 2000], vec![(-2.0, "rest"); 50]].concat();
    folder.write("frozen.csv", plain(&frozen));
    // The last stretch before the sensor recovers may pass for one.
    assert!(folder.run("spot m.json frozen.csv").out.lines().count() <= 2);
    let again = folder.run("train log.csv --class tap --from m.json -o again.json");
    assert_has(&again.err, &["An event is reported once"]);
}
