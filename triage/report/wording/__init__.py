"""The sentences that all the formats share, so that they say the same."""
