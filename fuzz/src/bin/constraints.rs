//! Constraint text and DDL.

#![no_main]

#[path = "../../../tests/invariants/mod.rs"]
mod invariants;

libfuzzer_sys::fuzz_target!(|text: &str| invariants::constraint_text(text));
