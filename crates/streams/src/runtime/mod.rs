//! Running a topology on a cluster.
