"""Texts to vectors: lexical, static and transformer."""
