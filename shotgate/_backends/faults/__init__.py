"""Trying every set of faults on Selene. docs/fault-sweeps.md says why none is missed."""
