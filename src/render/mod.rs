//! Reports to bytes. Nothing here computes a figure.
