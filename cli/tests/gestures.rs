//! Spotters and banks, on poses that are held, halves, repetitions, glitches and classes that join later.

mod harness;

use harness::Folder;
use serde_json::Value;
use std::f32::consts::TAU;
use uhmm::Random;

/// Writes a log of `take`, `x`, `y` and `g`.
struct Recorder {
    random: Random,
    text: String,
    takes: usize,
}

type Pose = [f32; 2];

impl Recorder {
    fn new(seed: u64) -> Self {
        Self { random: Random::new(seed), text: "take,x,y,g\n".into(), takes: 0 }
    }

    fn take(&mut self, label: &str, poses: &[Pose], noise: f32) {
        self.takes += 1;
        for pose in poses {
            let [x, y] =
                pose.map(|own| own + noise * (self.random.uniform() - self.random.uniform()));
            self.text += &format!("{},{x:.0},{y:.0},{label}\n", self.takes);
        }
    }

    fn rest(&mut self) {
        let rows = 60 + (60.0 * self.random.uniform()) as usize;
        self.take("none", &vec![[0.0; 2]; rows], NOISE);
    }

    /// The poses of one example of a class.
    fn poses(&mut self, class: &str) -> Vec<Pose> {
        let (turns, rows, size) = match class {
            "cw" => (1.0, 50.0, 600.0),
            "ccw" => (-1.0, 50.0, 600.0),
            "flick" => (0.5, 11.0, 350.0),
            "press" => (0.0, 20.0, -900.0),
            "knock" => (0.0, 3.0, 30000.0),
            _ => (2.0, 90.0, 600.0),
        };
        let rows = (rows * (1.0 + 0.4 * self.random.uniform())) as usize;
        let angles = (0..rows).map(|row| turns * TAU * row as f32 / rows as f32);
        angles.map(|angle| [size * angle.sin(), size * angle.cos()]).collect()
    }

    /// So many examples of each class, each of which `record` writes.
    fn each(
        mut self,
        classes: &[&str],
        count: usize,
        record: impl Fn(&mut Self, &str, Vec<Pose>),
    ) -> String {
        for class in classes.repeat(count) {
            let poses = self.poses(class);
            record(&mut self, class, poses);
        }
        self.text
    }
}

const NOISE: f32 = 120.0;
const BOTH: [&str; 2] = ["cw", "ccw"];

fn alone(log: &mut Recorder, class: &str, poses: Vec<Pose>) {
    log.take(class, &poses, NOISE);
}

fn after_rest(log: &mut Recorder, class: &str, poses: Vec<Pose>) {
    log.rest();
    alone(log, class, poses);
}

fn spotter() -> Folder {
    let folder = Folder::new();
    folder.write("log.csv", Recorder::new(1).each(&BOTH, 10, after_rest));
    folder.run("train log.csv --observe x,y --class g --background none -o m.json");
    folder
}

/// The classes of the events in a log, which are the same in fixed point.
fn spotted(folder: &Folder, log: String) -> Vec<String> {
    folder.write("new.csv", log);
    let [floats, fixed] = ["", " --fixed-point"].map(|flag| {
        let out = folder.run(&format!("spot m.json new.csv{flag}")).out;
        Vec::from_iter(out.lines().skip(1).map(|row| row.split(',').next().unwrap().to_owned()))
    });
    assert_eq!(floats, fixed);
    floats
}

#[test]
fn only_a_whole_gesture_is_an_event() {
    let folder = spotter();
    let held = Recorder::new(2).each(&BOTH, 5, |log, class, poses| {
        after_rest(log, class, poses.clone());
        log.take("none", &[poses[poses.len() - 1]; 150], 40.0);
    });
    assert_eq!(spotted(&folder, held), BOTH.repeat(5));
    let parts = Recorder::new(3).each(&BOTH, 8, |log, _, poses| {
        let (first, second) = poses.split_at(poses.len() / 2);
        after_rest(log, "none", first.to_vec());
        after_rest(log, "none", second.to_vec());
        log.rest();
        let pose = poses[log.takes % poses.len()];
        log.take("none", &vec![pose; 40 + log.takes * 7 % 300], 0.0);
    });
    assert_eq!(spotted(&folder, parts), [""; 0]);
}

#[test]
fn a_class_that_is_one_pose_fires_and_does_not_spoil_the_others() {
    for classes in [&["cw", "press"][..], &["knock"]] {
        let folder = Folder::new();
        folder.write("log.csv", Recorder::new(1).each(classes, 10, after_rest));
        folder.run("train log.csv --observe x,y --class g --background none -o m.json");
        let log = Recorder::new(2).each(classes, 5, |log, class, poses| {
            after_rest(log, class, poses.clone());
            log.take("none", &vec![poses[0]; if class == "cw" { 150 } else { 0 }], 40.0);
        });
        assert_eq!(spotted(&folder, log), classes.repeat(5));
    }
}

#[test]
fn repetitions_that_follow_at_once_all_count() {
    assert_eq!(spotted(&spotter(), Recorder::new(2).each(&["cw"], 30, alone)), ["cw"; 30]);
}

#[test]
fn a_short_class_that_joins_later_fires_and_so_do_the_others() {
    let folder = spotter();
    folder.write("more.csv", Recorder::new(2).each(&["flick"], 12, after_rest));
    folder.run("train more.csv --class g --from m.json -o m.json");
    let all = ["cw", "flick", "ccw"];
    assert_eq!(spotted(&folder, Recorder::new(3).each(&all, 8, after_rest)), all.repeat(8));
}

#[test]
fn a_price_that_fixed_point_cannot_reach_is_refused() {
    let folder = spotter();
    folder.refuses("spot m.json log.csv --price 40000 --fixed-point", &["at most 16384"]);
}

fn bank() -> Folder {
    let folder = Folder::new();
    folder.write("log.csv", Recorder::new(1).each(&BOTH, 12, alone));
    folder.run("train log.csv --class g --sequence take --states 6 --left-right -o m.json");
    folder
}

fn accepted(folder: &Folder, log: String) -> Vec<String> {
    folder.write("new.csv", log);
    let out = folder.run("score m.json new.csv --sequence take --reject").out;
    out.lines().skip(1).map(|row| row.rsplit(',').next().unwrap().into()).collect()
}

#[test]
fn a_glitch_rejects_no_gesture_and_a_stuck_sensor_does() {
    let folder = bank();
    for (rows, expected) in [(10..13, BOTH), (0..40, [""; 2])] {
        let log = Recorder::new(2).each(&BOTH, 5, |log, class, mut poses| {
            poses[rows.clone()].fill([-32768.0; 2]);
            alone(log, class, poses);
        });
        assert_eq!(accepted(&folder, log), expected.repeat(5));
    }
}

#[test]
fn a_bank_accepts_its_old_classes_and_those_that_join() {
    let folder = bank();
    folder.write("more.csv", Recorder::new(2).each(&["spin", "flick"], 12, alone));
    folder.run("train more.csv --class g --sequence take --from m.json -o m.json");
    let all = ["cw", "spin", "ccw", "flick"];
    assert_eq!(accepted(&folder, Recorder::new(3).each(&all, 6, alone)), all.repeat(6));
}

#[test]
fn frozen_emissions_are_not_widened_again() {
    let folder = spotter();
    folder.run("train log.csv --class g --from m.json --freeze emission -o again.json");
    let [before, after] = ["m.json", "again.json"]
        .map(|name| serde_json::from_str::<Value>(&folder.read(name)).unwrap());
    assert!(before["widening"][0].as_f64().unwrap() > 0.0);
    assert_eq!(before["models"][0]["emission"], after["models"][0]["emission"]);
}
