//! Events: from what a user types to what the kernel is asked for.
