about: Local Gabor binary patterns with the nearest neighbour.
features: lgbp
classifier: nearest
