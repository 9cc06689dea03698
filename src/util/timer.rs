//! Logs how long each stage takes, for `-v`.

use std::time::Instant;

/// Logs the time since its start when it is dropped.
pub struct Timer(&'static str, Instant);

impl Timer {
    pub fn start(stage: &'static str) -> Timer {
        Timer(stage, Instant::now())
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        log::debug!("{} {:.1} ms", self.0, self.1.elapsed().as_secs_f64() * 1e3);
    }
}
