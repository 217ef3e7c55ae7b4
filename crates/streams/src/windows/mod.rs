//! Windows on event time, and the operators that use them.
