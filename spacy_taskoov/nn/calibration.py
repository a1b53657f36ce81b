"""Moved to runtime/calibration.py."""

from spacy_taskoov.runtime.calibration import Calibration as Calibration
