about: The strongest pipeline that downloads nothing, as a baseline for your own.
datasets: {jaffe: {}, ckplus: {}, fer2013: {}}
pipelines: [fusion]
samplers: [grid]
# On a large set, candidates first race on a quarter of a fold. Any less would favour LDA over the SVM.
pruner: {halving: {rounds: 1, least_images: 2000}}
