# Programs for the launchers tests.
