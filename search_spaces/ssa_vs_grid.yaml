about: Sparrow search against the 6,561-point grid, with GA, random search and a coarse grid at its budget.
citation: "Zhang, Wang, Wang, Zhu and Zhang: expression recognition with Gabor features and an SSA-tuned SVM."
datasets: {jaffe: {}, ckplus: {}, orl: {}, yaleb: {}, fer2013: {}}
protocol:
  - holdout: {test_size: 0.2, repeats: 5, inner_folds: 5}
  - default
pipelines:
  - gabor_ssa_svm: {reduce: {pca: {n_components: 35}}}
samplers: [ssa, ga, random, grid, {grid: {points: 14}}]
orderings:
  - {name: SSA is quicker than the grid, better: ssa, worse: grid, measure: search_time, dataset: jaffe,
     protocol: {holdout: {test_size: 0.2}}}
