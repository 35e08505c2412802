//! What every command shares: the global options, timing, progress and the report.

use graflow::text::printable;
use graflow::{Cpu, Result, Threads};
use indicatif::ProgressBar;
use serde_json::Value;
use std::cell::Cell;
use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;
use std::time::{Duration, Instant};

/// What a command found, as a JSON object. Without `--json` it prints as indented `key: value` lines.
pub type Report = Value;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Options {
    /// Print one JSON object
    #[arg(long, global = true)]
    json: bool,
    /// Run the computation N times, files already loaded, and report the fastest as min_us
    #[arg(long, global = true, value_name = "N")]
    repeat: Option<NonZeroUsize>,
    /// Use at most N threads [default: one per core]
    #[arg(long, global = true, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

pub struct Session {
    options: Options,
    threads: Threads,
    fastest: Cell<Option<Duration>>,
}

impl Session {
    pub fn new(options: Options) -> Result<Self> {
        let threads = options.threads.map_or(Ok(Threads::default()), |n| Threads::new(n.get()))?;
        Ok(Self { options, threads, fastest: Cell::new(None) })
    }

    pub fn cpu(&self) -> Cpu<'_> {
        self.threads.cpu()
    }

    /// Runs a command's computation as often as `--repeat` asks, with a spinner on a terminal.
    pub fn compute<T>(
        &self,
        label: &'static str,
        mut work: impl FnMut() -> Result<T>,
    ) -> Result<T> {
        let spinner = ProgressBar::new_spinner().with_message(label);
        if !spinner.is_hidden() {
            spinner.enable_steady_tick(Duration::from_millis(200));
        }
        let mut timed = || {
            let start = Instant::now();
            let result = work();
            let elapsed = start.elapsed();
            self.fastest.set(Some(self.fastest.get().map_or(elapsed, |best| best.min(elapsed))));
            result
        };
        let reruns = self.options.repeat.map_or(0, |repeat| repeat.get() - 1);
        let result = (0..reruns).try_for_each(|_| timed().map(drop)).and_then(|()| timed());
        spinner.finish_and_clear();
        result
    }

    pub fn print(&self, mut report: Report) -> Result {
        if let (Some(_), Some(fastest)) = (self.options.repeat, self.fastest.get()) {
            report["min_us"] = (fastest.as_nanos() as f64 / 1e3).into();
        }
        let mut text = String::new();
        if self.options.json {
            text = format!("{report}\n");
        } else {
            outline(&report, 0, &mut text);
        }
        match std::io::stdout().write_all(text.as_bytes()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}

/// Writes an object as one field a line, and a list of objects as one object a line.
fn outline(report: &Value, depth: usize, text: &mut String) {
    let indent = "  ".repeat(depth);
    for (key, value) in report.as_object().into_iter().flatten() {
        *text += &format!("{indent}{}:", printable(key));
        match value {
            Value::Object(_) => {
                *text += "\n";
                outline(value, depth + 1, text);
            }
            Value::Array(items) if items.iter().any(Value::is_object) => {
                *text += "\n";
                items.iter().for_each(|item| *text += &format!("{indent}  {}\n", inline(item)));
            }
            _ => *text += &format!(" {}\n", inline(value)),
        }
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Vec<_>>().join(", "))
        }
        Value::Object(fields) => {
            let field =
                |(key, value): (&String, _)| format!("{}: {}", printable(key), inline(value));
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}
