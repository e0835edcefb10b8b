"""The running parts of a pot line: a Kalman filter of the alumina in each bath."""
