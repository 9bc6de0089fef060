"""A network that is trained in each fold. `trainer` and `augmentation` import torch, and are imported late."""
