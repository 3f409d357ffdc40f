"""Working with agent programs: installing into them, answering their hooks, and starting them unattended."""
