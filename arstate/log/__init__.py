"""The experiment log: a strict writer and a tolerant reader. It knows nothing of git or of measuring."""
