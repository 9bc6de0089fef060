about: Gabor, dense SIFT, LPQ and LBP, each reduced and weighted, with mirrored training images and LDA or an SVM.
features:
  - gabor: {power: 0.5, grid: 8}
  - sift: {weight: 1.4}
  - lpq: {radius: 2, weight: 0.8}
  - lbp: {weight: 0.7}
fuse: {n_components: 200}
mirror: true
classifier: lda_or_svm
