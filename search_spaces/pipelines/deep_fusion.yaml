about: Gabor and dense SIFT on faces aligned by the mesh, its landmarks, and a middle layer of DINOv2, with LDA or an SVM.
features:
  - gabor: {power: 0.5, grid: 8, view: {detector: mesh}, weight: 1}
  - sift: {view: {detector: mesh}, weight: 1.4}
  # Pose and the face's outline take most of the landmarks' variance, and whitening lets the expression count.
  - landmarks: {reduce: {pca: {n_components: 0.999999, whiten: 0.4}}, weight: 1.4}
  - embedding: {model: facebook/dinov2-small, layers: 5, pooling: 4, size: 112, weight: 1.6}
  # The set's own framing is steadier than the mesh on small posed crops.
  - sift: {weight: 2}
fuse: {n_components: 400, whiten: 0.3, unit_length: true}
mirror: true
classifier:
  lda_or_svm:
    method: [lda, svm]
    shrinkage: [0.02, 0.1, 0.3, 0.6, 0.9, 0.99]
    C: [0.25, 1, 4, 16, 64]
    gamma: [0.25, 0.5, 1, 2]
