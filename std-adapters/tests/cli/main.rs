//! The `graflow` command, run as a user runs it.

mod exported;
mod flow;
mod hetero;
#[cfg(target_os = "linux")]
mod limits;
mod model;
mod onnx;
mod sparse;
mod track;
mod tree;
#[cfg(target_os = "linux")]
mod writing;

use std::path::PathBuf;
use std::process::{Command, Output};

/// An empty folder to run commands in. In their arguments, `@x` is the file `x` of `tests/data`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn run(&self, line: &str) -> Output {
        self.start(Command::new(env!("CARGO_BIN_EXE_graflow")), line)
    }

    /// Runs a command after a shell has run `prelude`, under `prlimit`'s `limit`.
    #[cfg(target_os = "linux")]
    fn run_limited(&self, prelude: &str, limit: &str, line: &str) -> Output {
        let mut shell = Command::new("sh");
        let script = format!("{prelude}\nexec prlimit --core=0 {limit} \"$0\" \"$@\"");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_graflow"), "--threads", "1"]);
        self.start(shell, line)
    }

    fn start(&self, mut command: Command, line: &str) -> Output {
        let data = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/data/");
        let arguments = line.split_whitespace().map(|word| word.replace('@', data));
        command.args(arguments).current_dir(&self.0).output().unwrap()
    }

    /// The report of a command that must succeed.
    #[track_caller]
    fn ok(&self, line: &str) -> serde_json::Value {
        let output = self.run(&format!("{line} --json"));
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        serde_json::from_slice(&output.stdout).unwrap()
    }

    /// The message of a command that must fail on its input and leave no file behind.
    #[track_caller]
    fn fails(&self, line: &str) -> String {
        let files = || std::fs::read_dir(&self.0).unwrap().count();
        let before = files();
        let output = self.run(line);
        assert_eq!((output.status.code(), files()), (Some(1), before), "{line}");
        String::from_utf8(output.stderr).unwrap()
    }
}

#[test]
fn wrong_usage_and_a_missing_file_have_their_own_statuses() {
    let folder = Folder::new();
    assert_eq!(folder.run("inspect").status.code(), Some(2));
    assert!(folder.fails("inspect absent.flo").contains("absent.flo"));
}
