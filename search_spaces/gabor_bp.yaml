about: Identity from Gabor features and a BP network, by training images a person, against LG and LGBP.
citation: "Xu and Li: face detection and recognition with Gabor wavelets and a BP network."
datasets:
  orl:
    protocol: {n_per_class: {train: 4, repeats: 5}}
  yaleb:
    protocol:
      - n_per_class: {train: 2, repeats: 5}
      - n_per_class: {train: 4, repeats: 5}
      - n_per_class: {train: 8, repeats: 5}
      - n_per_class: {train: 16, repeats: 5}
      - n_per_class: {train: 32, repeats: 5}
  jaffe: {}
  ckplus: {}
  fer2013: {}
# Other sets keep their own labels.
protocol: [{n_per_class: {train: 4, repeats: 5}}, default]
pipelines: [gabor_bp, lg, lgbp]
samplers: [default]
seeds: [0, 1, 2, 3, 4]
claims:
  - {dataset: orl, pipeline: gabor_bp, protocol: {n_per_class: {train: 4, test: null}}, accuracy: 0.925,
     note: "The claim is the mean of the paper's five test runs; its 'above 93%' mixes in training accuracy."}
orderings:
  - {name: BP beats LG, better: gabor_bp, worse: lg, margin: 0.0687, dataset: yaleb,
     protocol: {n_per_class: {train: 32}}}
  - {name: BP beats LGBP, better: gabor_bp, worse: lgbp, margin: 0.0391, dataset: yaleb,
     protocol: {n_per_class: {train: 32}}}
