about: 1,440 Gabor features, PCA from 5 dimensions upward, RBF SVM (Zhang et al.).
features: gabor
reduce: {pca: {n_components: {int: [5, 200], step: 5, up_to_rank: true}}}
classifier: svm
