"""The agent programs that arstate installs into, answers and drives."""
