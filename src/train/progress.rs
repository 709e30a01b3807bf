//! A progress bar on standard error.

use std::io::Write;

use indicatif::ProgressStyle;

use super::{History, Observer, Plan, Verdict};
use crate::error::Result;

/// Shows each stage's progress, its time left and its latest figures. When standard error is not a
/// terminal, it prints a line at every tenth of a stage instead.
#[derive(Debug, Default)]
pub struct ProgressBar {
    stage: Option<(Plan, indicatif::ProgressBar)>,
}

impl ProgressBar {
    /// A bar that appears when training starts.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Observer for ProgressBar {
    fn begin(&mut self, plan: &Plan) -> Result<()> {
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}% {eta:>4} left  {msg}");
        let bar =
            indicatif::ProgressBar::new(plan.updates).with_style(style.expect("a valid template"));
        self.stage = Some((*plan, bar));
        Ok(())
    }

    fn update(&mut self, done: u64) {
        self.stage.iter().for_each(|(_, bar)| bar.set_position(done));
    }

    fn epoch(&mut self, history: &History) -> Verdict {
        if let Some(((plan, bar), epoch)) = self.stage.as_ref().zip(history.epochs.last()) {
            bar.set_message(epoch.to_string());
            let tenth = |number: usize| number * 10 / plan.epochs;
            if bar.is_hidden() && tenth(epoch.number) > tenth(epoch.number - 1) {
                // A closed or full stream must not end the run.
                _ = writeln!(
                    std::io::stderr(),
                    "{:>3}% {:>4.0}s left  {epoch}",
                    epoch.number * 100 / plan.epochs,
                    bar.eta().as_secs_f32()
                );
            }
        }
        Verdict::Continue
    }

    fn end(&mut self) {
        self.stage.take().iter().for_each(|(_, bar)| bar.abandon());
    }
}
