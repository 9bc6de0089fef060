name: mixed
citation: An invented paper.
datasets:
  faces: {synthetic: {people: 4, takes: 1}}
protocol: {subject_kfold: {folds: 2, inner_folds: 2}}
pipelines:
  - name: fused
    features: [{hog: {grid: 2}}, {pixels: {size: 8}}]
    fuse: {n_components: 4}
    classifier: {svm: {C: {log: [0.1, 100]}, gamma: 0.1}}
    mirror: true
  - {name: untuned, features: {hog: {grid: 3}}, classifier: nearest}
  - {name: failing, features: {hog: {grid: 3}}, classifier: {knn: {n_neighbors: [400, 500]}}}
samplers: [{ssa: {population: 4}}]
budget: 8
pruner: folds
claims:
  - {dataset: faces (synthetic), pipeline: fused, protocol: subject_kfold, accuracy: 0.5, note: Invented.}
orderings:
  - {name: fusion helps, better: fused, worse: untuned, dataset: faces (synthetic), protocol: subject_kfold}
