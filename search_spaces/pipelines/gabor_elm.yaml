about: Whole-face Gabor magnitudes, within-class PCA, pseudo-inverse ELM (Wang, 2014).
features: {gabor: {size: 128, sigma: 6.283185307179586, grid: 8}}
reduce: {within_class_pca: {n_components: [2, 5, 10, 20]}}
classifier: {elm: {ridge: 0, hidden: [25, 50, 100, 200, 400]}}
