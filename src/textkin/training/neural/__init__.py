"""Everything that imports torch. What is trained here is saved as a checkpoint or as ONNX, and runs without it."""

from textkin.runtime.extras import require

require("torch", "train", "Training a network")
