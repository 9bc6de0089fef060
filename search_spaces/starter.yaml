about: A first look at your own faces, with the common features and classifiers.
features: [gabor, lbp, hog]
reduce: pca
classifiers: [svm, elm]
