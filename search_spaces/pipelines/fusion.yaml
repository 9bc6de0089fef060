about: Gabor, dense SIFT and LBP, each reduced and weighted, with mirrored training images and LDA or an SVM.
features:
  - gabor: {power: 0.5, grid: 8}
  - sift: {weight: 1.4}
  - lbp: {weight: 0.7}
fuse: {n_components: 300, whiten: 0.3, unit_length: true}
mirror: true
classifier:
  lda_or_svm:
    method: [lda, svm]
    shrinkage: [0.02, 0.1, 0.3, 0.6, 0.9, 0.99]
    C: [0.25, 1, 4, 16, 64]
    gamma: [0.25, 0.5, 1, 2]
