# Programs for the audit tests.
