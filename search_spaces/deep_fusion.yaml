about: The strongest pipeline here. It needs the extra `deep`, and downloads its networks.
datasets: {jaffe: {}, ckplus: {}, fer2013: {}}
pipelines: [deep_fusion]
samplers: [grid]
# On a large set, candidates first race on a quarter of a fold. Any less would favour LDA over the SVM.
pruner: {halving: {rounds: 1, least_images: 2000}}
