about: Gabor, dense SIFT, LPQ and LBP, each reduced and weighted, with mirrored training images and an RBF SVM.
features:
  - gabor: {power: 0.5, grid: 8}
  - sift: {grid: 8, stride: 1, weight: 1.4}
  - lpq: {radius: 2, weight: 0.8}
  - lbp: {weight: 0.7}
fuse: {n_components: 200}
mirror: true
# A small gamma suits small posed sets, and a large one FER2013, whose largest pair of classes needs the cache.
classifier: {svm: {C: [2, 8, 32], gamma: [0.125, 0.5, 1, 1.5], cache_size: 3000}}
