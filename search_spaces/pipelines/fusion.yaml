about: Gabor, dense SIFT and LBP, each reduced and weighted, with mirrored training images and LDA or an SVM.
features:
  - gabor: {power: 0.5, grid: 8}
  - sift: {weight: 1.4}
  - lbp: {weight: 0.7}
fuse: {n_components: 300, whiten: 0.3, unit_length: true}
mirror: true
classifier: lda_or_svm
