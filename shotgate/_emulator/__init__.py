"""The only importer of Guppy, HUGR and Selene: load, build, sample and solve exactly."""
