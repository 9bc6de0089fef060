about: Nine optimisers against the 6,561-point grid, in 30 replayed runs each, with the statistics over them.
datasets: {jaffe: {}, ckplus: {}, fer2013: {subset: 1000, protocol: {duplicate_kfold: {folds: 5}}}}
pipelines:
  - gabor_ssa_svm: {reduce: {pca: {n_components: 35}}}
samplers: [grid, random, ssa, ga, pso, gwo, woa, de, cmaes, auto]
budget: 200
runs: 30
replay: true
