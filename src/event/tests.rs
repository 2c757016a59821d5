//! Whole event lists against literal encodings.
