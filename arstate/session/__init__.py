"""A session on disk: recording to its log, the copy in git's refs, and the journal of an unfinished step."""
