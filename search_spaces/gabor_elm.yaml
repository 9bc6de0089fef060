about: Whole-face and region-wise Gabor with an ELM, with and without PCA, and against an SVM.
citation: "Wang Shuailing (2014): expression recognition with Gabor wavelets and an extreme learning machine."
datasets:
  jaffe: {align: {intensity: standardize}}
  ckplus: {}
  orl: {}
  yaleb: {}
  fer2013: {}
protocol: [stratified_kfold, default]
pipelines:
  - gabor_elm
  - region_gabor_elm
  - gabor_elm: {name: gabor_elm_without_pca, reduce: []}
  - gabor_elm: {name: gabor_elm_global_pca, reduce: {pca: {n_components: [15, 30, 60, 100]}}}
  - gabor_elm: {name: gabor_svm, classifier: svm}
samplers: [random]
claims:
  - {dataset: jaffe, pipeline: gabor_elm, protocol: stratified_kfold, accuracy: 0.80,
     note: "The paper gives no split; stratified 10-fold is our reading. It also claims that ELM is ahead of SVM."}
  - {dataset: jaffe, pipeline: gabor_elm_without_pca, protocol: stratified_kfold, accuracy: 0.68}
