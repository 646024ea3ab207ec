//! Keeps requests for remote inputs in flight ahead of the workers, so that the waits for them overlap.

use std::collections::VecDeque;

/// At 20 ms a request, this allows 1,600 inputs a second.
const IN_FLIGHT: usize = 32;
/// How far to look for them among inputs that need none, such as unchanged ones.
const LEAD: usize = 4096;

/// Inputs are known by their indexes in the round's list.
#[derive(Default)]
pub(super) struct RequestWindow {
    next: usize,
    /// The inputs with a request that no worker has taken.
    sent: VecDeque<usize>,
}

impl RequestWindow {
    /// Call before taking the input `taken` of `count`. `request` returns whether it has sent one.
    pub(super) fn advance(&mut self, taken: usize, count: usize, request: impl Fn(usize) -> bool) {
        while self.sent.pop_front_if(|&mut index| index < taken).is_some() {}
        while self.next <= taken || (self.sent.len() < IN_FLIGHT && self.next < count.min(taken + LEAD)) {
            self.sent.extend(request(self.next).then_some(self.next));
            self.next += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_window_is_full_even_if_few_inputs_need_a_request() {
        let mut window = RequestWindow::default();
        for taken in [0, 1, 500] {
            window.advance(taken, 10_000, |index| index % 100 == 0);
            assert!(window.sent.iter().copied().eq((taken.next_multiple_of(100)..).step_by(100).take(IN_FLIGHT)));
        }
    }
}
