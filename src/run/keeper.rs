//! Decides whether the gate is open. It opens only on what a fresh look confirms.

use jiff::Timestamp;

use super::clock::Clock;
use crate::gate::{Assessment, Span, Spec, State};
use crate::judge::Judge;

pub struct Keeper {
    pub judge: Judge,
    pub clock: Clock,
    /// How often the readers have been asked to list afresh.
    pub confirmations: u64,
    is_confirming: bool,
}

impl Keeper {
    pub fn new(spec: Spec, now: Timestamp) -> Result<Self, String> {
        Ok(Self { judge: Judge::new(spec)?, clock: Clock::new(now), confirmations: 0, is_confirming: false })
    }

    /// Whether a bad moment matters even when it is over by the next look.
    pub fn needs_every_change(&self) -> bool {
        self.judge.spec().expectations.iter().any(|expectation| expectation.policy.stable_for > Span::default())
    }

    pub fn assess(&mut self, now: Timestamp) -> Assessment {
        let started = self.clock.started;
        let mut verdicts = self.judge.verdicts(now, started);
        let decision = self.clock.decide(&self.judge.spec().expectations, &mut verdicts, now);
        // A quiet watch proves nothing over time: its connection may be dead.
        let is_doubtful = decision.state == State::Open && (self.judge.needs_confirming() || self.needs_every_change());
        if is_doubtful && !self.is_confirming {
            self.confirmations += 1;
        }
        self.is_confirming = is_doubtful;
        let state =
            if is_doubtful && !self.judge.is_confirmed(self.confirmations) { State::Closed } else { decision.state };
        Assessment {
            state,
            verdicts,
            waived: decision.waived,
            now,
            started,
            deadline: decision.deadline,
            wake: decision.wake,
        }
    }
}
