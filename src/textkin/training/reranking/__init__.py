"""Learning to rerank: the expected metric, the head, and the phrase model."""
