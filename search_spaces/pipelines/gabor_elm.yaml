about: Whole-face Gabor magnitudes, within-class PCA, pseudo-inverse ELM (Wang, 2014).
features: {gabor: {size: 128, sigma: 6.283185307179586, grid: 8}}
reduce: within_class_pca
# A pseudo-inverse ELM is worst with as many neurons as images, and levels off at about ten times that.
classifier: {elm: {ridge: 0, hidden: [25, 50, 100, 200, 400, 800, 1600, 2400, 3200, 4800, 6400]}}
