about: Optimisers choose among 64 cells of the face, against keeping them all, a random mask and a filter.
datasets: {jaffe: {}, ckplus: {}}
features: {gabor: {scales: 3, orientations: 4, grid: 8, power: 0.5}}
reduce: {mask: {units: cells, penalty: 0.01}}
classifiers: svm
samplers: [random, ssa, ga, pso, gwo, woa, de]
budget: 200
runs: 10
