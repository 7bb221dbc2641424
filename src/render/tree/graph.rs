//! Events that need others: how late each comes, or a cycle that keeps some from ever coming.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub struct Graph<T> {
    events: Vec<Event<T>>,
}

struct Event<T> {
    /// Any one of its needs is enough.
    is_choice: bool,
    /// How much later than its needs it comes.
    delay: usize,
    needs: Vec<(usize, T)>,
}

impl<T> Graph<T> {
    pub fn new() -> Self {
        Self { events: Vec::new() }
    }

    /// An event that comes `delay` after all its needs.
    pub fn after_all(&mut self, delay: usize) -> usize {
        self.events.push(Event {
            is_choice: false,
            delay,
            needs: Vec::new(),
        });
        self.events.len() - 1
    }

    /// An event that comes with the first of its needs, or at once if it has none.
    pub fn after_any(&mut self) -> usize {
        let event = self.after_all(0);
        self.events[event].is_choice = true;
        event
    }

    pub fn need(&mut self, event: usize, needed: usize, why: T) {
        self.events[event].needs.push((needed, why));
    }

    /// When each event comes, or the reasons along a cycle.
    pub fn solve(&self) -> Result<Vec<usize>, Vec<&T>> {
        let (mut followers, mut lacking) = (vec![Vec::new(); self.events.len()], Vec::new());
        let mut ready = BinaryHeap::new();
        for (index, event) in self.events.iter().enumerate() {
            for (needed, _) in &event.needs {
                followers[*needed].push(index);
            }
            lacking.push(if event.is_choice {
                1
            } else {
                event.needs.len()
            });
            if event.needs.is_empty() {
                ready.push(Reverse((event.delay, index)));
            }
        }
        let mut times = vec![None; self.events.len()];
        while let Some(Reverse((time, index))) = ready.pop() {
            times[index] = Some(time);
            for &follower in &followers[index] {
                if lacking[follower] == 1 {
                    ready.push(Reverse((time + self.events[follower].delay, follower)));
                }
                lacking[follower] = lacking[follower].saturating_sub(1);
            }
        }
        let Some(mut event) = times.iter().position(Option::is_none) else {
            return Ok(times.into_iter().flatten().collect());
        };
        // An event that never comes needs another such event, so this walk meets itself.
        let (mut path, mut met_at) = (Vec::new(), vec![None; self.events.len()]);
        while met_at[event].is_none() {
            met_at[event] = Some(path.len());
            let mut needs = self.events[event].needs.iter();
            if let Some((needed, why)) = needs.find(|(needed, _)| times[*needed].is_none()) {
                path.push(why);
                event = *needed;
            }
        }
        Err(path.split_off(met_at[event].unwrap_or_default()))
    }
}
