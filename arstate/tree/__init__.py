"""The files of the project: git, whose each file is, and switching between versions of them."""
