"""The stages, which turn raw columns into readings and lab results."""
