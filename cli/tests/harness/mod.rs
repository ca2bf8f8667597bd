//! Runs the command in a folder of its own.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// Two states and three symbols.
pub const PUMP: &str = r#"{"format": 1, "states": ["idle", "busy"], "start": [0.5, 0.5],
    "transition": [[0.9, 0.1], [0.25, 0.75]],
    "emission": {"kind": "categorical", "columns": ["sound"], "symbols": ["hum", "click", "roar"],
        "probabilities": [[0.7, 0.3, 0], [0, 0.2, 0.8]]}}"#;

pub struct Folder(tempfile::TempDir);

/// What a command wrote.
pub struct Said {
    pub out: String,
    pub err: String,
}

impl Folder {
    /// A folder that holds pump.json.
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        folder.write("pump.json", PUMP);
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The arguments are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_uhmm"));
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    /// The same for a command that a test waits on. If it hangs it is stopped, and so its output ends.
    #[allow(dead_code, reason = "only the tests of live pipes use it")]
    pub fn limited(&self, arguments: &str) -> Command {
        let mut command =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../ffi-examples/board/limit"));
        command.args(["60", env!("CARGO_BIN_EXE_uhmm")]);
        command.args(arguments.split(' ')).current_dir(self.0.path());
        command
    }

    #[track_caller]
    fn expect(&self, arguments: &str, status: i32) -> Said {
        let output = self.command(arguments).output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert_eq!(output.status.code(), Some(status), "uhmm {arguments}\n{err}");
        Said { out, err }
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Said {
        self.expect(arguments, 0)
    }

    /// Checks that the command fails, with a message that has all these parts.
    #[track_caller]
    pub fn refuses(&self, arguments: &str, parts: &[&str]) {
        assert_has(&self.expect(arguments, 1).err, parts);
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}
