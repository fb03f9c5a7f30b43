//! The heading and totals of `scan`.
