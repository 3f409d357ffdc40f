"""Running commands and reading their metrics. It knows nothing of git, the log or verdicts."""
