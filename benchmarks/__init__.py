"""Speed and quality on public data, beside the peers."""
