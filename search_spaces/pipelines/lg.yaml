about: Local Gabor, which is block-pooled magnitudes with the nearest neighbour.
features: {gabor: {size: 32, sigma: 6.283185307179586, grid: 8}}
classifier: nearest
