about: GAAES-Net with a GA-tuned SVM, its kernel and softmax comparisons, the full Gabor bank, and no autoencoder.
citation: >-
  Liang, Zhang and Wang (2020): Expression recognition method for adaptive Gabor convolution kernel coding network.
  Computer Engineering and Applications 56(10), 149-156.
datasets: {jaffe: {}, ckplus: {}, orl: {}, yaleb: {}, fer2013: {}}
protocol: [{holdout: {test_size: 0.2, repeats: 5}}, default]
pipelines:
  - gaaes_net
  - gaaes_net: {name: gabor_softmax, classifier: softmax}
  - gaaes_net: {name: lbp_kernel_softmax, features: window_lbp, classifier: softmax}
  - gaaes_net:
      name: weight_kernel_softmax
      features: pixels
      reduce: [{window_kernels: {learn: softmax}}, channel_pca, autoencoder]
      classifier: softmax
  - gaaes_net:
      name: pca_kernel_knn
      features: pixels
      reduce: [{window_kernels: {learn: pca}}, channel_pca, autoencoder]
      classifier: knn
  - gaaes_net: {name: full_bank, features: {adaptive_gabor: {select: all, grid: 4}}}
  - gaaes_net: {name: without_autoencoder, reduce: channel_pca}
samplers: [{ga: {population: 20}}]
claims:
  - {dataset: ckplus, pipeline: gaaes_net, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.9934}
  - {dataset: jaffe, pipeline: gaaes_net, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.9486}
  - {dataset: ckplus, pipeline: gabor_softmax, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.9285}
  - {dataset: jaffe, pipeline: gabor_softmax, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.9032}
  - {dataset: ckplus, pipeline: weight_kernel_softmax, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.9157}
  - {dataset: jaffe, pipeline: weight_kernel_softmax, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.8942}
  - {dataset: ckplus, pipeline: lbp_kernel_softmax, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.9024}
  - {dataset: jaffe, pipeline: lbp_kernel_softmax, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.8859}
  - {dataset: ckplus, pipeline: pca_kernel_knn, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.8912}
  - {dataset: jaffe, pipeline: pca_kernel_knn, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.7214}
  - {dataset: fer2013, pipeline: gaaes_net, protocol: {holdout: {test_size: 0.2}}, accuracy: 0.9716,
     note: "The FER2013 claim is implausible: the best deep networks reach about 76%."}
orderings:
  - {name: SVM beats softmax, better: gaaes_net, worse: gabor_softmax,
     dataset: [ckplus, jaffe], protocol: {holdout: {test_size: 0.2}}}
  - {name: Gabor beats weight kernels, better: gabor_softmax, worse: weight_kernel_softmax,
     dataset: [ckplus, jaffe], protocol: {holdout: {test_size: 0.2}}}
  - {name: Gabor beats LBP kernels, better: gabor_softmax, worse: lbp_kernel_softmax,
     dataset: [ckplus, jaffe], protocol: {holdout: {test_size: 0.2}}}
  - {name: Gabor beats PCA kernels, better: gabor_softmax, worse: pca_kernel_knn,
     dataset: [ckplus, jaffe], protocol: {holdout: {test_size: 0.2}}}
  # The paper says this without figures, and its analysis is of its own set, which is private.
  - {name: The autoencoder helps, better: gaaes_net, worse: without_autoencoder,
     dataset: chd2018, protocol: {holdout: {test_size: 0.2}}}
