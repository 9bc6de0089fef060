about: Adaptive Gabor windows in five channels, in-channel PCA, autoencoder, RBF SVM (Liang, Zhang and Wang).
features: adaptive_gabor
reduce: [channel_pca, autoencoder]
classifier: svm
