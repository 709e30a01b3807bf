//! Ending a run at Ctrl-C, so that the model so far can be saved.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use beliefnet::train::{History, Observer, Verdict};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

/// `timeout` and job schedulers send a signal twice at once, which is not a second Ctrl-C.
const ECHO: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
pub struct Interrupt {
    raised: Arc<AtomicBool>,
    /// Whether another Ctrl-C ends the program at once.
    is_armed: Arc<AtomicBool>,
    trained: Arc<AtomicBool>,
    noticed: Option<Instant>,
}

impl Interrupt {
    pub fn watch() -> std::io::Result<Self> {
        let interrupt = Self::default();
        flag::register_conditional_shutdown(SIGINT, 130, interrupt.is_armed.clone())?;
        for signal in [SIGINT, SIGTERM] {
            flag::register(signal, interrupt.raised.clone())?;
        }
        Ok(interrupt)
    }

    pub fn is_raised(&self) -> bool {
        self.raised.load(Relaxed)
    }

    pub fn has_trained(&self) -> bool {
        self.trained.load(Relaxed)
    }
}

impl Observer for Interrupt {
    fn update(&mut self, _: u64) {
        match self.noticed {
            Some(time) => self.is_armed.store(time.elapsed() > ECHO, Relaxed),
            None if self.is_raised() => {
                super::say(
                    "stopping after this epoch; another Ctrl-C stops now, and saves nothing",
                );
                self.noticed = Some(Instant::now());
            }
            None => {}
        }
    }

    fn epoch(&mut self, _: &History) -> Verdict {
        self.trained.store(true, Relaxed);
        if self.is_raised() { Verdict::Stop } else { Verdict::Continue }
    }
}
