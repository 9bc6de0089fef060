about: Gabor, PCA and an SVM tuned by sparrow search, on the paper's random splits and across subjects.
citation: "Zhang, Wang, Wang, Zhu and Zhang: expression recognition with Gabor features and an SSA-tuned SVM."
datasets: {jaffe: {}, ckplus: {}, orl: {}, yaleb: {}, fer2013: {}}
protocol:
  - holdout: {test_size: 0.3, repeats: 5, inner_folds: 5}
  - holdout: {test_size: 0.2, repeats: 5, inner_folds: 5}
  - default
pipelines: [gabor_ssa_svm]
samplers: [{ssa: {population: 20}}]
claims:
  - {dataset: jaffe, pipeline: gabor_ssa_svm, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.90,
     note: "The paper fixes the PCA size at 30 for JAFFE, where its best run has 90.69%; here it is tuned."}
  - {dataset: ckplus, pipeline: gabor_ssa_svm, protocol: {holdout: {test_size: 0.3}}, accuracy: 0.97,
     note: "The paper fixes the PCA size at 15 (70:30) and 25 (80:20) for CK+; here it is tuned."}
  - {dataset: ckplus, pipeline: gabor_ssa_svm, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.99}
