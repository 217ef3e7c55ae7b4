"""A Kafka-compatible cluster for a test to break. With pytest, ask for the fixture `klamm_lab`."""

from .lab import Audit, Lab, LabError

__all__ = ["Audit", "Lab", "LabError"]
