"""Text before any encoder reads it: cleaning, folding and words."""
