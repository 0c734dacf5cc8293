"""Tell which texts mean the same, in any language, on an ordinary CPU."""
