about: A one-minute tour on rendered faces, with no download.
datasets:
  synthetic:
    synthetic: {people: 20, takes: 2}
    protocol: {subject_kfold: {folds: 4}}
features: [gabor, lbp]
reduce: {pca: {n_components: 40}}
classifiers:
  svm: {C: {log2: [-8, 8], step: 0.4}, gamma: {log2: [-8, 8], step: 0.4}}
pipelines:
  - {features: hog, reduce: {pca: {n_components: 40}}, classifier: elm}
samplers: [ssa, random, grid]
budget: 100
