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
  - gabor_elm:
      name: gabor_elm_global_pca
      reduce: {pca: {n_components: {choice: [20, 40, 80, 160, 320, 640], up_to_rank: true}}}
  - gabor_elm: {name: gabor_svm, classifier: svm}
claims:
  - {dataset: jaffe, pipeline: gabor_elm, protocol: stratified_kfold, accuracy: 0.80,
     note: "The paper gives no split; stratified 10-fold is our reading."}
  - {dataset: jaffe, pipeline: gabor_elm_without_pca, protocol: stratified_kfold, accuracy: 0.68}
orderings:
  - {name: PCA helps, better: gabor_elm, worse: gabor_elm_without_pca, dataset: jaffe, protocol: stratified_kfold}
  - {name: ELM beats SVM, better: gabor_elm, worse: gabor_svm, dataset: jaffe, protocol: stratified_kfold}
