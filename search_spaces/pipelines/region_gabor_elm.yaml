about: Gabor magnitudes of the brows, eyes and mouth, within-class PCA, pseudo-inverse ELM (Wang, 2014).
features: region_gabor
reduce: {within_class_pca: {n_components: [2, 5, 10, 20]}}
classifier: {elm: {ridge: 0, hidden: [25, 50, 100, 200, 400]}}
