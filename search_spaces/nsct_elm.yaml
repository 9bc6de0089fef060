about: Contourlets of the eyes and mouth, with an ELM against a BP network in accuracy and time.
citation: "Jia, Wang and Huang (2015): expression recognition with the NSCT and an extreme learning machine."
datasets:
  jaffe:
    align: {size: 130}
    protocol: [{n_per_class: {train: 25, test: 5, repeats: 5}}, default]
  ckplus: {}
  orl: {}
  yaleb: {}
  fer2013: {}
# The paper's 25:5, for sets whose classes have other sizes.
protocol: [{holdout: {test_size: 0.17, repeats: 5}}, default]
pipelines:
  - nsct_elm
  - nsct_elm: {name: nsct_bp, classifier: {bp: {activation: sigmoid}}}
claims:
  - {dataset: jaffe, pipeline: nsct_elm, protocol: {n_per_class: {train: 25, test: 5}}, accuracy: 0.8657}
  - {dataset: jaffe, pipeline: nsct_bp, protocol: {n_per_class: {train: 25, test: 5}}, accuracy: 0.7914}
orderings:
  - {name: ELM beats BP, better: nsct_elm, worse: nsct_bp, dataset: jaffe,
     protocol: {n_per_class: {train: 25, test: 5}}}
  - {name: ELM trains quicker, better: nsct_elm, worse: nsct_bp, measure: fit_time, dataset: jaffe,
     protocol: {n_per_class: {train: 25, test: 5}},
     note: "The paper has 0.92 s against 6.82 s, a ratio of 7.41 that it gives as 11.09. Our times include the PCA."}
