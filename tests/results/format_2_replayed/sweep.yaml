name: replayed
datasets:
  faces: {synthetic: {people: 4, takes: 1}}
protocol: {subject_kfold: {folds: 2, inner_folds: 2}}
features: {hog: {grid: 3}}
reduce: {pca: {n_components: [4, 500]}}
classifiers: {svm: {C: [1, 8], gamma: [0.1, 1], kernel: [linear, rbf]}}
samplers: [grid, random]
budget: 8
replay: true
