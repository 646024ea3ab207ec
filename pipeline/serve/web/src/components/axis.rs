//! The range of a chart's values, and the round numbers that label it.

/// The range always includes zero, so that a bar's length is proportional to its value.
pub(super) struct Axis {
    low: f64,
    high: f64,
    step: f64,
}

impl Axis {
    pub(super) fn over(values: impl Iterator<Item = f64> + Clone) -> Self {
        let (low, high) = (values.clone().fold(0.0, f64::min), values.clone().fold(0.0, f64::max));
        let rough = (high / 4.0 - low / 4.0).max(f64::MIN_POSITIVE);
        let power = 10_f64.powf(rough.log10().floor());
        let step =
            [1.0, 2.0, 5.0].map(|first| first * power).into_iter().find(|&step| step >= rough).unwrap_or(10.0 * power);
        let step = if values.into_iter().all(|value| value.fract() == 0.0) { step.max(1.0) } else { step };
        let low = (low / step).floor() * step;
        Self { low, high: ((high / step).ceil() * step).max(low + step), step }
    }

    /// A value's position on the axis, from 0 to 1.
    pub(super) fn fraction(&self, value: f64) -> f64 {
        (value / self.step - self.low / self.step) / (self.high / self.step - self.low / self.step)
    }

    pub(super) fn ticks(&self) -> impl Iterator<Item = (f64, String)> {
        let ticks = (0..8).map(|at| self.low + f64::from(at) * self.step);
        ticks.take_while(|&tick| self.fraction(tick) < 1.001).map(|tick| (tick, self.label(tick)))
    }

    fn label(&self, tick: f64) -> String {
        match self.step {
            _ if tick.abs() < self.step / 2.0 => "0".to_owned(),
            ..1e-4 | 1e12.. => format!("{tick:.1e}"),
            1e9.. => format!("{}G", tick / 1e9),
            1e6.. => format!("{}M", tick / 1e6),
            1e3.. => format!("{}k", tick / 1e3),
            step => format!("{tick:.*}", (-step.log10()).ceil().max(0.0) as usize),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ticks_are_round_and_reach_every_value() {
        for (values, wanted) in [
            (&[0.0][..], "0 1"),
            (&[1.0, 2.0], "0 1 2"),
            (&[0.25, 0.7], "0 0.2 0.4 0.6 0.8"),
            (&[-3.0, 14.0], "-5 0 5 10 15"),
            (&[73_000.0], "0 20k 40k 60k 80k"),
        ] {
            let labels: Vec<_> = Axis::over(values.iter().copied()).ticks().map(|(_, label)| label).collect();
            assert_eq!(labels.join(" "), wanted);
        }
    }
}
